/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Seeing where packets go. Both cost nothing while off, need a started engine, and take a filter
 * in tcpdump's syntax, which may be NULL. A filter that does not mention `vlan` looks inside tags.
 */
#pragma once

#include <weft/stage.h>

WEFT_BEGIN_API

#define WEFT_MAX_TRACED 10000
#define WEFT_MAX_NOTES 8 /* on one traced packet */
#define WEFT_NOTE_SIZE 128 /* with the name of the stage and the final NUL */

/* Follows the next `count` packets that match. Forgets the last trace. */
int weft_trace_start(struct weft *weft, unsigned count, const char *filter,
		     struct weft_error *error);
/* Ends the trace, and forgets it. */
void weft_trace_clear(struct weft *weft);

struct weft_traced {
	const uint8_t *bytes; /* the start of the frame, as it was when it first matched */
	unsigned byte_count, length;
	const char *const *stages; /* the stages that it went through, up to a NULL */
	/* "sent" (to the port's qdisc), "dropped", "delivered", "merged", "held" or "running". */
	const char *verdict;
	const char *reason; /* if dropped; otherwise NULL */
	const char *port, *egress; /* NULL where there is none, or none any more */
};

/* Visits the packets in the order in which they matched. */
int weft_trace_walk(struct weft *weft, int (*visit)(const struct weft_traced *, void *context),
		    void *context);

/* Returns the notes on the packet that is being visited, as "STAGE: TEXT", up to a NULL. */
const char *const *weft_traced_notes(const struct weft_traced *packet);

/*
 * For stages. The first returns those of `lanes` that are being traced, and costs one test while no
 * trace runs. The second adds a line to such a lane's trace; call it before taking or dropping it.
 */
weft_lanes weft_trace_lanes(struct weft_batch *batch, weft_lanes lanes);
void weft_trace_note(struct weft_batch *batch, unsigned lane, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

struct weft_capture_config {
	/* An empty file, open for writing. It is duplicated, so the caller may close it. */
	int fd;
	bool rx, tx, drop; /* where to capture; one at least */
	const char *port; /* any interface, or NULL for all; what a qdisc drops belongs to none */
	const char *filter;
	uint32_t snap_length; /* 0: whole frames */
	uint64_t count; /* 0: no limit */
	uint64_t reserved[4];
};

/* Writes pcapng, with each drop's reason as its comment. One capture runs at a time. */
int weft_capture_start(struct weft *weft, const struct weft_capture_config *config,
		       struct weft_error *error);

struct weft_capture_info {
	uint64_t packets; /* in the file */
	uint64_t missed; /* not written because they came too fast, but still forwarded */
	int write_errno; /* what ended the writing, or 0 */
	uint64_t reserved[4];
};

/*
 * Getting brings the file up to date, and stopping closes it. Both fail with -ENOENT if there is no
 * capture. `info` may be NULL.
 */
int weft_capture_get(struct weft *weft, struct weft_capture_info *info, struct weft_error *error);
int weft_capture_stop(struct weft *weft, struct weft_capture_info *info, struct weft_error *error);

WEFT_END_API
