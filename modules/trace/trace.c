/* SPDX-License-Identifier: BSD-3-Clause */
#include "trace/trace.h"

#include <stdlib.h>

#include <rte_mbuf_dyn.h>
#include <rte_string_fns.h>

#include "base/time.h"

static uint32_t *number_of(const struct weft_trace *trace, struct rte_mbuf *mbuf)
{
	return RTE_MBUF_DYNFIELD(mbuf, trace->field, uint32_t *);
}

static struct weft_trace_record *find(struct weft_trace *trace, struct rte_mbuf *mbuf)
{
	if (!(mbuf->ol_flags & trace->flag))
		return NULL;

	const uint32_t index = *number_of(trace, mbuf) - trace->first_number;
	return index < trace->capacity ? &trace->records[index] : NULL;
}

static struct weft_trace_record *start(struct weft_trace *trace, struct rte_mbuf *mbuf,
				       unsigned port)
{
	if (weft_observe(trace->count) >= trace->capacity ||
	    !weft_tcpdump_accepts(&trace->filter, mbuf))
		return NULL;

	const unsigned index = __atomic_fetch_add(&trace->count, 1, __ATOMIC_RELAXED);
	if (index >= trace->capacity)
		return NULL;

	struct weft_trace_record *record = &trace->records[index];
	record->time_ns = weft_clock_ns(CLOCK_REALTIME);
	record->port = port;
	record->iif = WEFT_NO_IFACE;
	record->egress = WEFT_NO_PORT;
	record->length = mbuf->pkt_len;
	record->byte_count = RTE_MIN(mbuf->data_len, sizeof(record->bytes));
	memcpy(record->bytes, rte_pktmbuf_mtod(mbuf, const void *), record->byte_count);
	*number_of(trace, mbuf) = trace->first_number + index;
	mbuf->ol_flags |= trace->flag;
	return record;
}

static struct weft_trace *trace_of(struct weft_observer *observer)
{
	return container_of(observer, struct weft_trace, observer);
}

/* On the way out, a tunnel or an answer puts another interface in the lane's column. */
static void follow_iif(struct weft_trace_record *record, const struct weft_batch *batch,
		       unsigned lane, unsigned node)
{
	const struct weft_runner *runner = (const struct weft_runner *)batch;

	record->leaving |= node >= WEFT_NODE_IP_OUTPUT && node <= WEFT_NODE_TRANSMIT;
	if (record->leaving || record->port == WEFT_NO_PORT)
		return;
	weft_publish(record->iif_generation,
		     weft_generation(runner->pipeline, runner->iface[lane]));
	weft_publish(record->iif, runner->iface[lane]);
}

static void on_stage(struct weft_observer *observer, const struct weft_batch *batch,
		     weft_lanes lanes, const char *name, unsigned node)
{
	struct weft_trace *trace = trace_of(observer);

	weft_for_each_lane(lane, lanes) {
		struct weft_trace_record *record = find(trace, batch->mbuf[lane]);

		/* The filter needs an Ethernet header to go by. */
		if (!record && node != WEFT_NODE_IP_OUTPUT)
			record = start(trace, batch->mbuf[lane], batch->port);
		if (!record)
			continue;
		if (record->stage_count < WEFT_TRACE_STAGES) {
			rte_strscpy(record->stages[record->stage_count], name, WEFT_NAME_SIZE);
			weft_publish(record->stage_count, record->stage_count + 1);
		}
		follow_iif(record, batch, lane, node);
		if (weft_trace_route_follow(&record->route, batch, lane, node))
			weft_publish(trace->has_unnamed, true);
		weft_publish(record->verdict, "running");
	}
}

static void on_sent(struct weft_observer *observer, const struct weft_batch *batch,
		    weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		struct weft_trace_record *record = find(trace_of(observer), batch->mbuf[lane]);

		if (record) {
			weft_publish(record->egress, batch->egress[lane]);
			weft_publish(record->verdict, "sent");
		}
	}
}

static void on_kept(struct weft_observer *observer, const struct weft_batch *batch,
		    weft_lanes lanes, const char *verdict)
{
	weft_for_each_lane(lane, lanes) {
		struct weft_trace_record *record = find(trace_of(observer), batch->mbuf[lane]);

		if (record)
			weft_publish(record->verdict, verdict);
	}
}

static void on_drop(struct weft_observer *observer, struct rte_mbuf *mbuf, unsigned port,
		    unsigned reason)
{
	struct weft_trace *trace = trace_of(observer);
	struct weft_trace_record *record = find(trace, mbuf) ?: start(trace, mbuf, port);

	if (!record)
		return;
	weft_publish(record->reason, reason);
	weft_publish(record->verdict, "dropped");
}

static bool follows(struct weft_observer *observer, struct rte_mbuf *mbuf)
{
	return find(trace_of(observer), mbuf);
}

static __attribute__((format(printf, 3, 0))) void
on_note(struct weft_observer *observer, struct rte_mbuf *mbuf, const char *format, va_list values)
{
	struct weft_trace_record *record = find(trace_of(observer), mbuf);

	if (!record || !record->stage_count || record->note_count == WEFT_MAX_NOTES)
		return;

	char *note = record->notes[record->note_count];
	char *text = stpcpy(stpcpy(note, record->stages[record->stage_count - 1]), ": ");
	vsnprintf(text, WEFT_NOTE_SIZE - (text - note), format, values);
	weft_publish(record->note_count, record->note_count + 1);
}

struct weft_trace *weft_trace_create(unsigned count, const char *filter, uint32_t first_number,
				     struct weft_error *error)
{
	const int flag = rte_mbuf_dynflag_register(&(struct rte_mbuf_dynflag){"weft_traced"});
	const int field = rte_mbuf_dynfield_register(
		&(struct rte_mbuf_dynfield){"weft_trace", sizeof(uint32_t), sizeof(uint32_t)});

	if (flag < 0 || field < 0) {
		weft_fail(error, ENOSPC, "the mbuf has no dynamic field left to mark packets in");
		return NULL;
	}

	struct weft_trace *trace = calloc(1, sizeof(*trace) + count * sizeof(*trace->records));
	if (!trace) {
		weft_fail_memory(error, "a trace");
		return NULL;
	}
	*trace = (struct weft_trace){.observer = {.stage = on_stage,
						  .sent = on_sent,
						  .kept = on_kept,
						  .dropped = on_drop,
						  .follows = follows,
						  .note = on_note},
				     .flag = weft_bit(flag),
				     .field = field,
				     .first_number = first_number,
				     .capacity = count};
	if (weft_tcpdump_compile(filter, &trace->filter, error) == 0)
		return trace;
	free(trace);
	return NULL;
}

void weft_trace_destroy(struct weft_trace *trace)
{
	if (trace)
		weft_tcpdump_free(&trace->filter);
	free(trace);
}
