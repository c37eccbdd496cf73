/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows packets to observers, such as a trace or a capture, while there is one. */
#pragma once

#include <stdarg.h>

#include <weft/trace.h>

#include "pipeline/runner.h"

/* Any thread that has a packet may call these, several at once. Only `dropped` is required. */
struct weft_observer {
	/* A port has received the whole batch. */
	void (*received)(struct weft_observer *observer, const struct weft_batch *batch);
	/* A stage is about to get these lanes. `node` is 0 for a stage on a hook. */
	void (*stage)(struct weft_observer *observer, const struct weft_batch *batch,
		      weft_lanes lanes, const char *name, unsigned node);
	/* These lanes are going to the qdiscs of their egress ports. */
	void (*sent)(struct weft_observer *observer, const struct weft_batch *batch,
		     weft_lanes lanes);
	/* These lanes come in or go out by an interface that has no port, such as a bridge. */
	void (*crossing)(struct weft_observer *observer, const struct weft_batch *batch,
			 weft_lanes lanes, unsigned iface, bool outbound);
	/* These lanes leave the batch as "delivered", "merged" or "held". */
	void (*kept)(struct weft_observer *observer, const struct weft_batch *batch,
		     weft_lanes lanes, const char *verdict);
	/* The mbuf is about to be freed. `port` may be WEFT_NO_PORT. */
	void (*dropped)(struct weft_observer *observer, struct rte_mbuf *mbuf, unsigned port,
			unsigned reason);
	/* These two serve weft_trace_lanes() and weft_trace_note(). */
	bool (*follows)(struct weft_observer *observer, struct rte_mbuf *mbuf);
	void (*note)(struct weft_observer *observer, struct rte_mbuf *mbuf, const char *format,
		     va_list values);
};

/*
 * Replaces `old` with `observer`. Either may be NULL, and there is room for two. It returns once no
 * thread uses `old`.
 */
void weft_watch_replace(struct weft_pipeline *pipeline, struct weft_observer *old,
			struct weft_observer *observer);

/* The runner calls these for a watched batch. `node` is 0 for a stage on a hook. */
void weft_watch_stage(struct weft_runner *runner, weft_lanes lanes, const char *name,
		      unsigned node);
void weft_watch_received(struct weft_runner *runner);
void weft_watch_crossing(struct weft_runner *runner, weft_lanes lanes, unsigned iface,
			 bool outbound);
