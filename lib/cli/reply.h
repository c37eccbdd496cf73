/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A command's answer on its way out. Nothing goes to the client under the lock, since the client
 * may be slow to read. A short answer waits in memory, and a long one in a temporary file.
 */
#pragma once

#include "cli/text.h"

/* A struct weft_call with the parts that commands do not see. */
struct weft_invocation {
	struct weft_call call;
	FILE *output; /* NULL discards the answers */
	const char *folder; /* of a client on the socket; otherwise NULL */
	struct weft_client *client; /* NULL unless the requester is on the socket */
	bool interruptible; /* The client asks a stream to end by closing its sending side. */

	struct weft_pending_reply {
		enum weft_style style;
		json_t *value; /* the answer, or the items of a list that are not written yet */
		bool is_list;
		size_t items_written;
		struct weft_text_table table;
		FILE *spool; /* the earlier pages of a long list */
	} reply;
};

static inline struct weft_invocation *weft_invocation_of(struct weft_call *call)
{
	return (struct weft_invocation *)call;
}

/* Sends the answer of a command that has succeeded. */
int weft_reply_finish(struct weft_invocation *invocation, bool is_show);
/* Frees what is left of an answer, and makes ready for the next. */
void weft_reply_reset(struct weft_invocation *invocation);
