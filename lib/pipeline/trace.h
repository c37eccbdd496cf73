/* SPDX-License-Identifier: BSD-3-Clause */
/* A record for each of a few packets. A mark in the mbuf leads to it, wherever the packet goes. */
#pragma once

#include <pcap/pcap.h>

#include "pipeline/watch.h"

#define WEFT_TRACE_STAGES 24
#define WEFT_TRACE_BYTES 96

/* Written by whichever thread has the packet. */
struct weft_trace_record {
	const char *verdict; /* NULL until the rest can be read */
	unsigned stage_count;
	uint32_t length;
	uint16_t byte_count;
	uint8_t port, egress, reason;
	uint8_t bytes[WEFT_TRACE_BYTES];
	char stages[WEFT_TRACE_STAGES][WEFT_NAME_SIZE];
};

struct weft_trace {
	struct bpf_program filter;
	uint64_t flag; /* in `ol_flags`, which receiving clears: the field is in use */
	int field; /* its offset in the mbuf */
	uint32_t first_number; /* in the field, that of record 0; an earlier trace's are lower */
	unsigned capacity, count;
	struct weft_trace_record records[];
};

struct weft_trace *weft_trace_create(unsigned count, const char *filter, uint32_t first_number,
				     struct weft_error *error);
void weft_trace_destroy(struct weft_trace *trace);

/* A packet that is not followed yet may start to be, if `may_start`. */
void weft_trace_stage(struct weft_trace *trace, struct rte_mbuf *mbuf, unsigned port,
		      const char *name, bool may_start, unsigned egress);
void weft_trace_drop(struct weft_trace *trace, struct rte_mbuf *mbuf, unsigned port,
		     unsigned reason);
void weft_trace_end(struct weft_trace *trace, struct rte_mbuf *mbuf, const char *verdict);
