/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A trace and a capture show where packets go. Both cost nothing while off, need a started engine,
 * and take a filter in tcpdump's syntax, which may be NULL. A filter that does not mention `vlan`
 * looks inside tags.
 */
#pragma once

#include <weft/stage.h>

WEFT_BEGIN_API

#define WEFT_MAX_TRACED 10000
#define WEFT_MAX_NOTES 8 /* The limit is for one traced packet. */
#define WEFT_NOTE_SIZE 128 /* This includes the stage's name and the final NUL. */

/* Follows the next `count` packets that match. Forgets the last trace. */
int weft_trace_start(struct weft *weft, unsigned count, const char *filter,
		     struct weft_error *error);
/* Ends the trace, and forgets it. */
void weft_trace_clear(struct weft *weft);

struct weft_traced {
	const uint8_t *bytes; /* This is the start of the frame, as it was when it first matched. */
	unsigned byte_count, length;
	const char *const *stages; /* It went through these stages. The list ends with NULL. */
	/* "sent" (to the port's qdisc), "dropped", "delivered", "merged", "held" or "running". */
	const char *verdict;
	const char *reason; /* It is NULL unless the packet was dropped. */
	const char *port, *egress; /* Each is NULL if there is no such port, or it was deleted. */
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
	/* This is an empty file, open for writing. It is duplicated, so the caller may close it. */
	int fd;
	bool rx, tx, drop; /* These say where to capture. At least one must be set. */
	/* This names any interface, or is NULL for all. A qdisc's drops belong to no interface. */
	const char *port;
	const char *filter;
	uint32_t snap_length; /* 0 means whole frames. */
	uint64_t count; /* 0 means no limit. */
	uint64_t reserved[4];
};

/* Writes pcapng, with each drop's reason as its comment. One capture runs at a time. */
int weft_capture_start(struct weft *weft, const struct weft_capture_config *config,
		       struct weft_error *error);

struct weft_capture_info {
	uint64_t packets; /* The file holds this many. */
	uint64_t missed; /* These came too fast to be written, but were still forwarded. */
	int write_errno; /* This error ended the writing, unless it is 0. */
	uint64_t reserved[4];
};

/*
 * Getting brings the file up to date, and stopping closes it. Both fail with -ENOENT if there is no
 * capture. `info` may be NULL.
 */
int weft_capture_get(struct weft *weft, struct weft_capture_info *info, struct weft_error *error);
int weft_capture_stop(struct weft *weft, struct weft_capture_info *info, struct weft_error *error);

WEFT_END_API
