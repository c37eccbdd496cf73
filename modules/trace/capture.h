/* SPDX-License-Identifier: BSD-3-Clause */
/* Workers copy frames into slots, and the control thread writes them out as pcapng. */
#pragma once

#include "pipeline/watch.h"
#include "trace/pcapng.h"
#include "trace/tcpdump.h"

/* The frames that belong to the interface of a capture. */
struct weft_capture_scope {
	char name[WEFT_NAME_SIZE]; /* "" takes all frames */
	unsigned port;
	unsigned iface; /* Without a port, the frames cross this interface. */
	unsigned vlan; /* 0 takes all frames of the port */
};

struct weft_capture {
	struct weft_observer observer;
	struct weft_tcpdump_filter filter;
	bool points[WEFT_CAPTURE_POINTS];
	struct weft_capture_scope scope;
	/* This bit of `ol_flags` marks the interface's frames, as a drop names only their port. */
	uint64_t flag;
	uint32_t snap_length;
	struct rte_ring *empty, *full; /* pointers into `slots` */
	void *slots;
	int64_t wanted; /* the frames that are still to be taken */
	uint64_t missed;

	struct weft_pcapng pcapng; /* only the control thread uses it */
};

struct weft_capture *weft_capture_create(const struct weft_capture_config *config,
					 const struct weft_capture_scope *scope,
					 struct weft_error *error);
void weft_capture_destroy(struct weft_capture *capture);

/* Takes no more frames. Those in the slots can still be written. */
void weft_capture_end(struct weft_capture *capture);

/* The file needs the names behind port indices and drop reasons. Either function may give NULL. */
struct weft_capture_names {
	const char *(*port)(const void *context, unsigned index);
	const char *(*reason)(const void *context, unsigned reason);
	const void *context;
};

/* Writes the frames that are in the slots. */
void weft_capture_write(struct weft_capture *capture, const struct weft_capture_names *names);
