/* SPDX-License-Identifier: BSD-3-Clause */
/* Workers copy frames into slots; the control thread writes them out as pcapng. */
#pragma once

#include <stdio.h>

#include <pcap/pcap.h>

#include "pipeline/watch.h"

enum weft_capture_point {
	WEFT_CAPTURE_RX,
	WEFT_CAPTURE_TX,
	WEFT_CAPTURE_DROP,
	WEFT_CAPTURE_POINTS,
};

struct weft_captured {
	uint64_t tsc;
	uint32_t length, byte_count;
	uint8_t point, port, reason;
	uint8_t bytes[];
};

struct weft_capture {
	struct bpf_program filter;
	bool points[WEFT_CAPTURE_POINTS];
	unsigned port; /* or WEFT_NO_PORT, for all */
	uint32_t snap_length;
	struct rte_ring *empty, *full; /* of slots */
	void *slots;
	int64_t wanted; /* how many more */
	uint64_t missed;

	/* The control thread's. */
	FILE *file;
	uint64_t written, start_tsc, start_ns;
	int write_errno;
	unsigned interface_count;
	struct {
		char name[WEFT_NAME_SIZE]; /* that the file has for it; "" if none yet */
		unsigned number;
	} interfaces[WEFT_MAX_PORTS + 1];
};

/* How the writer learns names, which the pipeline does not keep. Either may give NULL. */
struct weft_capture_names {
	const char *(*port)(const void *context, unsigned index);
	const char *(*reason)(const void *context, unsigned reason);
	const void *context;
};

struct weft_capture *weft_capture_create(const struct weft_capture_config *config, unsigned port,
					 struct weft_error *error);
void weft_capture_destroy(struct weft_capture *capture);

/* For workers. */
void weft_capture_add(struct weft_capture *capture, const struct rte_mbuf *mbuf,
		      enum weft_capture_point point, unsigned port, unsigned reason);

/* pcapng.c */
void weft_capture_begin_file(struct weft_capture *capture);
void weft_capture_write(struct weft_capture *capture, const struct weft_capture_names *names);
