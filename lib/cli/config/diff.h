/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares the running configuration with a wanted one, and marks the lines of both. */
#pragma once

#include "cli/config/listing.h"

/* The wanted lines of one `ordered` setting, for one interface or for none. */
struct weft_config_list {
	const struct weft_added_noun *noun;
	const struct weft_setting *setting;
	char dev[WEFT_NAME_SIZE];
	struct weft_config_line *first, *last;
	bool differs;

	const struct weft_config_line *reached; /* The running lines up to this one are in order. */
	bool broken; /* A wanted line has had to be added, so the rest must follow it. */
};

struct weft_diff {
	struct weft_listing running;
	struct weft_listing *wanted;
	size_t count; /* So many lines of the two differ or are reordered. */
	struct weft_config_list *lists;
	size_t list_count;
};

/* Free the result whether it succeeds or not. The bulk lock must be held. */
int weft_diff_make(struct weft_call *call, struct weft_listing *wanted, struct weft_diff *diff);
void weft_diff_free(struct weft_diff *diff);

/* Answers with the lines that go and come, noun by noun. */
int weft_diff_reply(struct weft_call *call, const struct weft_diff *diff);
