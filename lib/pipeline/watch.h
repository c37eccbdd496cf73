/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows packets to the trace and the capture, while there is one. */
#pragma once

#include <weft/trace.h>

#include "pipeline/runner.h"

struct bpf_program;

/* Of pcap_compile(). Release it with pcap_freecode(). */
int weft_tcpdump_compile(const char *text, struct bpf_program *filter, struct weft_error *error);
bool weft_tcpdump_accepts(const struct bpf_program *filter, const struct rte_mbuf *mbuf);

/* Puts these in place, and returns once no thread uses those that were there before. */
void weft_watch_set(struct weft_pipeline *pipeline, struct weft_trace *trace,
		    struct weft_capture *capture);

/* For the runner of a watched batch: before a stage gets lanes. `node` is 0 for an added one. */
void weft_watch_stage(struct weft_runner *runner, weft_lanes lanes, const char *name,
		      unsigned node);
void weft_watch_received(struct weft_runner *runner);
