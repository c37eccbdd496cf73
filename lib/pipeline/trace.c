/* SPDX-License-Identifier: BSD-3-Clause */
#include "pipeline/trace.h"

#include <stdlib.h>

#include <rte_mbuf_dyn.h>
#include <rte_string_fns.h>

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
	*trace = (struct weft_trace){.flag = weft_bit(flag),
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
		pcap_freecode(&trace->filter);
	free(trace);
}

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
	record->port = port;
	record->egress = WEFT_NO_PORT;
	record->length = mbuf->pkt_len;
	record->byte_count = RTE_MIN(mbuf->data_len, sizeof(record->bytes));
	memcpy(record->bytes, rte_pktmbuf_mtod(mbuf, const void *), record->byte_count);
	*number_of(trace, mbuf) = trace->first_number + index;
	mbuf->ol_flags |= trace->flag;
	return record;
}

void weft_trace_stage(struct weft_trace *trace, struct rte_mbuf *mbuf, unsigned port,
		      const char *name, bool may_start, unsigned egress)
{
	struct weft_trace_record *record = find(trace, mbuf);

	if (!record && may_start)
		record = start(trace, mbuf, port);
	if (!record)
		return;
	if (record->stage_count < WEFT_TRACE_STAGES) {
		rte_strscpy(record->stages[record->stage_count], name, WEFT_NAME_SIZE);
		weft_publish(record->stage_count, record->stage_count + 1);
	}
	weft_publish(record->egress, egress);
	weft_publish(record->verdict, egress == WEFT_NO_PORT ? "running" : "sent");
}

void weft_trace_drop(struct weft_trace *trace, struct rte_mbuf *mbuf, unsigned port,
		     unsigned reason)
{
	struct weft_trace_record *record = find(trace, mbuf) ?: start(trace, mbuf, port);

	if (!record)
		return;
	weft_publish(record->reason, reason);
	weft_publish(record->verdict, "dropped");
}

void weft_trace_end(struct weft_trace *trace, struct rte_mbuf *mbuf, const char *verdict)
{
	struct weft_trace_record *record = find(trace, mbuf);

	if (record)
		weft_publish(record->verdict, verdict);
}
