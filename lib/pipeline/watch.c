/* SPDX-License-Identifier: BSD-3-Clause */
#include "pipeline/watch.h"

#include <sched.h>

#include "pipeline/capture.h"
#include "pipeline/trace.h"

int weft_tcpdump_compile(const char *text, struct bpf_program *filter, struct weft_error *error)
{
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	int status = 0;

	if (!pcap)
		return weft_fail_memory(error, "a filter");
	if (pcap_compile(pcap, filter, text ? text : "", true, PCAP_NETMASK_UNKNOWN) != 0)
		status = weft_fail(error, EINVAL,
				   "'%.200s' is not a filter (%s); expected tcpdump's syntax", text,
				   pcap_geterr(pcap));
	pcap_close(pcap);
	return status;
}

bool weft_tcpdump_accepts(const struct bpf_program *filter, const struct rte_mbuf *mbuf)
{
	const struct pcap_pkthdr header = {.caplen = mbuf->data_len, .len = mbuf->pkt_len};

	return pcap_offline_filter(filter, &header, rte_pktmbuf_mtod(mbuf, const uint8_t *));
}

struct visit {
	struct weft_watch *watch;
	struct weft_trace *trace;
	struct weft_capture *capture;
};

/* A count rather than RCU, since an attached thread can drop a packet between its polls. */
static struct visit arrive(struct weft_watch *watch)
{
	if (weft_observe(watch->changing))
		return (struct visit){0};
	__atomic_fetch_add(&watch->visitors, 1, __ATOMIC_SEQ_CST);
	return (struct visit){watch, __atomic_load_n(&watch->trace, __ATOMIC_SEQ_CST),
			      __atomic_load_n(&watch->capture, __ATOMIC_SEQ_CST)};
}

static void leave(const struct visit *visit)
{
	if (visit->watch)
		__atomic_fetch_sub(&visit->watch->visitors, 1, __ATOMIC_RELEASE);
}

static void dropped(struct weft_drop_watcher *watcher, struct rte_mbuf *mbuf, unsigned port,
		    unsigned reason)
{
	const struct visit visit = arrive(container_of(watcher, struct weft_watch, watcher));

	if (visit.trace)
		weft_trace_drop(visit.trace, mbuf, port, reason);
	if (visit.capture)
		weft_capture_add(visit.capture, mbuf, WEFT_CAPTURE_DROP, port, reason);
	leave(&visit);
}

void weft_watch_received(struct weft_runner *runner)
{
	const struct weft_batch *batch = &runner->batch;
	const struct visit visit = arrive(&runner->pipeline->watch);

	for (unsigned lane = 0; visit.capture && lane < batch->count; lane++)
		weft_capture_add(visit.capture, batch->mbuf[lane], WEFT_CAPTURE_RX, batch->port, 0);
	leave(&visit);
}

void weft_watch_stage(struct weft_runner *runner, weft_lanes lanes, const char *name, unsigned node)
{
	const struct weft_batch *batch = &runner->batch;
	const struct visit visit = arrive(&runner->pipeline->watch);
	const bool leaving = node == WEFT_NODE_TRANSMIT;

	/* What waits for that node has no Ethernet header yet, for a filter to go by. */
	weft_for_each_lane(lane, visit.trace ? lanes : 0)
		weft_trace_stage(visit.trace, batch->mbuf[lane], batch->port, name,
				 node != runner->pipeline->route_entry,
				 leaving ? batch->egress[lane] : WEFT_NO_PORT);
	weft_for_each_lane(lane, visit.capture && leaving ? lanes : 0) {
		for (struct rte_mbuf *frame = batch->mbuf[lane]; frame; frame = frame->next)
			weft_capture_add(visit.capture, frame, WEFT_CAPTURE_TX, batch->egress[lane],
					 0);
	}
	leave(&visit);
}

void weft_watch_kept(struct weft_runner *runner, weft_lanes lanes, const uint64_t *counter)
{
	const struct visit visit = arrive(&runner->pipeline->watch);
	const char *verdict = counter == &runner->counters.held	    ? "held"
			      : counter == &runner->counters.merged ? "merged"
								    : "delivered";

	weft_for_each_lane(lane, visit.trace ? lanes : 0)
		weft_trace_end(visit.trace, runner->batch.mbuf[lane], verdict);
	leave(&visit);
}

void weft_watch_set(struct weft_pipeline *pipeline, struct weft_trace *trace,
		    struct weft_capture *capture)
{
	struct weft_watch *watch = &pipeline->watch;
	struct weft_drop_watcher *watcher = trace || capture ? &watch->watcher : NULL;
	const bool removes = (watch->trace && watch->trace != trace) ||
			     (watch->capture && watch->capture != capture);

	if (!watch->watcher.dropped)
		watch->watcher.dropped = dropped;
	/* Newcomers stay out for a moment, or busy workers might never all be gone at once. */
	weft_publish(watch->changing, removes);
	__atomic_store_n(&watch->trace, trace, __ATOMIC_SEQ_CST);
	__atomic_store_n(&watch->capture, capture, __ATOMIC_SEQ_CST);
	while (removes && __atomic_load_n(&watch->visitors, __ATOMIC_SEQ_CST))
		sched_yield();
	weft_publish(watch->changing, false);

	pipeline->counters->watcher = watcher;
	for (unsigned worker = 0; worker < pipeline->workers; worker++)
		weft_publish(pipeline->runners[worker]->counters.watcher, watcher);
}
