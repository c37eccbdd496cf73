/* SPDX-License-Identifier: BSD-3-Clause */
/* A file in the pcapng format. The first error ends the writing, and stays in `write_errno`. */
#pragma once

#include <stdio.h>

#include <weft/common.h>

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

struct weft_pcapng {
	FILE *file;
	uint32_t snap_length;
	uint64_t written, start_tsc, start_ns;
	int write_errno;
	unsigned interface_count;
	/* What the file calls each port. The last entry is for packets of no port. */
	struct {
		char name[WEFT_NAME_SIZE]; /* "" until a packet of the port is written */
		unsigned number;
	} interfaces[WEFT_MAX_PORTS + 1];
};

/* Writes the file's header. `file` and `snap_length` must be set. */
void weft_pcapng_begin(struct weft_pcapng *pcapng);
/* `reason` becomes a dropped packet's comment, and may be NULL. */
void weft_pcapng_write(struct weft_pcapng *pcapng, const struct weft_captured *packet,
		       const char *interface, const char *reason);
void weft_pcapng_flush(struct weft_pcapng *pcapng);
