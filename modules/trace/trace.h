/* SPDX-License-Identifier: BSD-3-Clause */
/* A trace keeps a record for each of a few packets. A mark in the mbuf leads to its record. */
#pragma once

#include "pipeline/watch.h"
#include "trace/route.h"
#include "trace/tcpdump.h"

#define WEFT_TRACE_STAGES 24
#define WEFT_TRACE_BYTES 96

/* Whichever thread has the packet writes its record. */
struct weft_trace_record {
	const char *verdict; /* NULL until the rest can be read */
	uint64_t time_ns; /* This is the Unix time at which the packet first matched. */
	unsigned stage_count, note_count;
	uint32_t length;
	uint16_t byte_count;
	uint8_t port, egress, reason;
	bool leaving; /* It has reached the output stages, so `iif` is final. */
	uint16_t iif; /* It last came in by this interface, which then had this generation. */
	uint32_t iif_generation;
	struct weft_trace_route route;
	uint8_t bytes[WEFT_TRACE_BYTES];
	char stages[WEFT_TRACE_STAGES][WEFT_NAME_SIZE];
	char notes[WEFT_MAX_NOTES][WEFT_NOTE_SIZE];
};

struct weft_trace {
	struct weft_observer observer;
	struct weft_tcpdump_filter filter;
	/* A traced mbuf has this bit in `ol_flags`, which a PMD clears when it reuses the mbuf. */
	uint64_t flag;
	int field; /* the offset in the mbuf of its packet's number */
	/* Record 0 has this number. Packets that an earlier trace marked have lower ones. */
	uint32_t first_number;
	unsigned capacity, count;
	bool has_unnamed; /* Some record has a route that waits for its names. */
	struct weft_trace_record records[];
};

struct weft_trace *weft_trace_create(unsigned count, const char *filter, uint32_t first_number,
				     struct weft_error *error);
void weft_trace_destroy(struct weft_trace *trace);

/* These details are not in the public struct, whose size is fixed. */
struct weft_traced_details {
	uint64_t time_ns;
	const char *iif; /* It is NULL if it is the port itself, or has been deleted or moved. */
	const struct weft_trace_route *route; /* It may be all zeros. */
};

/* Returns the details of the packet that weft_trace_walk() is visiting. */
const struct weft_traced_details *weft_traced_details(const struct weft_traced *packet);
