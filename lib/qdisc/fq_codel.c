/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * FQ-CoDel (RFC 8290) serves hashed flows by deficit round robin, each under its own CoDel. A
 * flow's queue is a linked list of slots, each of which holds one packet.
 */
#include "qdisc/fq_codel.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "qdisc/codel.h"
#include "qdisc/traffic_class.h"

/* One search for the fattest flow drops at most this many packets, as in Linux. */
#define DROP_BATCH 64

/* A list ends with slot 0, which is never used. */
#define NO_SLOT 0

struct fq_slot {
	struct weft_qdisc_packet packet;
	uint64_t arrival;
};

/* The links have an array of their own, so that following a list stays in the first-level cache. */
struct weft_slot_pool {
	uint32_t free;
	uint32_t *next;
	struct fq_slot slots[];
};

struct fq_flow {
	STAILQ_ENTRY(fq_flow) link;
	uint32_t *tail; /* It points to the NO_SLOT that ends the flow's list. */
	struct weft_codel codel;
	uint32_t head;
	int32_t deficit;
	bool listed; /* The flow is among the new or the old flows. */
};

STAILQ_HEAD(fq_flow_list, fq_flow);

struct fq_codel {
	struct weft_discipline base;
	struct fq_flow_list new_flows, old_flows;
	uint64_t target, interval;
	uint32_t limit, quantum, flow_count, longest_frame;
	bool ecn;

	struct weft_slot_pool *pool, *own_pool;
	struct fq_flow *flows;
	/* The flows' backlogs have an array of their own, which keeps the search in it short. */
	uint64_t *bytes;
};

struct weft_slot_pool *weft_slot_pool_create(unsigned slots)
{
	struct weft_slot_pool *pool = weft_zalloc(
		sizeof(*pool) + (slots + 1) * (sizeof(*pool->slots) + sizeof(*pool->next)));

	if (!pool)
		return NULL;
	pool->next = (uint32_t *)&pool->slots[slots + 1];
	pool->free = 1;
	for (unsigned slot = 1; slot < slots; slot++)
		pool->next[slot] = slot + 1;
	return pool;
}

/* Frees a flow's first `count` slots, of which `last` is the last. */
static void free_slots(struct fq_codel *fq, struct fq_flow *flow, uint32_t last, unsigned count)
{
	struct weft_slot_pool *pool = fq->pool;
	const uint32_t first = flow->head;

	flow->head = pool->next[last];
	if (flow->head == NO_SLOT)
		flow->tail = &flow->head;
	pool->next[last] = pool->free;
	pool->free = first;
	fq->base.backlog -= count;
}

/* Drops from the head of the fattest flow, up to half of it (RFC 8290 section 4.1). */
static void fq_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct fq_codel *fq = (struct fq_codel *)self;
	struct rte_mbuf *victims[DROP_BATCH];
	unsigned fattest = 0, count = 0;
	uint64_t most = 0;

	for (unsigned i = 0; i < fq->flow_count; i++) {
		if (unlikely(fq->bytes[i] > most)) {
			most = fq->bytes[i];
			fattest = i;
		}
	}
	for (struct fq_flow *flow = &fq->flows[fattest];
	     count < DROP_BATCH && fq->bytes[fattest] > most / 2;) {
		const struct weft_qdisc_packet *packet = &fq->pool->slots[flow->head].packet;

		victims[count++] = packet->mbuf;
		fq->bytes[fattest] -= packet->length;
		free_slots(fq, flow, flow->head, 1);
	}
	weft_qdisc_drop(counters, victims, count, WEFT_DROP_QDISC_FULL);
}

static uint32_t flow_index(const struct fq_codel *fq, const struct weft_qdisc_packet *packet)
{
	return packet->flow_hash * fq->flow_count >> 16;
}

/*
 * A packet's flow is worked out one turn of the loop early, and its link is written one turn late,
 * so that no store waits for its address. Where speculative store bypass is disabled, as on many
 * virtual machines, such a store would hold up every later load. `count` is not 0.
 */
static __rte_noinline void append(struct fq_codel *fq, const struct weft_qdisc_packet *packet,
				  unsigned count, uint64_t now)
{
	const struct weft_qdisc_packet *last = packet + count - 1;
	struct weft_slot_pool *pool = fq->pool;
	uint32_t *next = pool->next, *link = &next[NO_SLOT], linked = NO_SLOT;
	uint32_t slot = pool->free, index = flow_index(fq, packet);

	for (; packet <= last; packet++) {
		const uint32_t next_index = flow_index(fq, packet + (packet < last));
		const uint32_t next_slot = next[slot], length = packet->length;
		struct fq_flow *flow = &fq->flows[index];

		*link = linked;
		link = flow->tail;
		linked = slot;
		fq->bytes[index] += length;
		memcpy(&pool->slots[slot].packet, packet, sizeof(*packet));
		pool->slots[slot].arrival = now;
		next[slot] = NO_SLOT;
		flow->tail = &next[slot];
		if (unlikely(length > fq->longest_frame))
			fq->longest_frame = length;
		if (!flow->listed) {
			flow->listed = true;
			flow->deficit = fq->quantum;
			STAILQ_INSERT_TAIL(&fq->new_flows, flow, link);
		}
		index = next_index;
		slot = next_slot;
	}
	*link = linked;
	pool->free = slot;
	fq->base.backlog += count;
}

static void fq_enqueue(struct weft_discipline *self, const struct weft_qdisc_packet *packets,
		       unsigned count, uint64_t now, const struct weft_tx_counters *counters)
{
	struct fq_codel *fq = (struct fq_codel *)self;

	/* The backlog never exceeds the limit by more than the one packet that overflows it. */
	for (unsigned done = 0, step; done < count; done += step) {
		step = RTE_MIN(count - done, fq->limit + 1 - self->backlog);
		append(fq, packets + done, step, now);
		if (unlikely(self->backlog > fq->limit))
			fq_shed(self, counters);
	}
}

/* CoDel leaves a packet alone if it was quick, or if at most one frame waits behind it. */
static bool is_above_target(const struct fq_codel *fq, const struct fq_slot *slot,
			    uint64_t bytes_behind, uint64_t now)
{
	return now >= slot->arrival + fq->target && bytes_behind > fq->longest_frame;
}

/* Takes at least one packet from a flow, and more while its deficit and the budget last. */
static __rte_noinline unsigned take_packets(struct fq_codel *fq, struct fq_flow *flow,
					    struct weft_qdisc_packet *packets, unsigned room,
					    struct weft_tx_budget *budget, uint64_t now)
{
	const struct fq_slot *slots = fq->pool->slots;
	const uint32_t *links = fq->pool->next;
	const int64_t allowed = RTE_MIN(budget->bytes, (int64_t)flow->deficit);
	struct weft_tx_budget left = {allowed, budget->wire_bytes};
	struct weft_qdisc_packet *out = packets, *end = packets + room;
	uint32_t last, next = flow->head;

	do {
		last = next;
		next = links[last];
		weft_budget_spend(&left, slots[last].packet.length);
		memcpy(out++, &slots[last].packet, sizeof(*out));
	} while (next != NO_SLOT && out < end && weft_budget_allows(&left));

	const int64_t spent = allowed - left.bytes;
	const uint64_t behind = fq->bytes[flow - fq->flows] -= spent;

	if (!is_above_target(fq, &slots[last], behind, now))
		weft_codel_below_target(&flow->codel);
	flow->deficit -= spent;
	*budget = (struct weft_tx_budget){budget->bytes - spent, left.wire_bytes};
	free_slots(fq, flow, last, out - packets);
	return out - packets;
}

/*
 * CoDel judges only the flow's first packet. Those behind it have waited no longer and have less
 * behind them, so if the first one passes, they would all pass at the same instant.
 */
static unsigned serve_flow(struct fq_codel *fq, struct fq_flow *flow,
			   struct weft_qdisc_packet *packets, unsigned room,
			   struct weft_tx_budget *budget, uint64_t now,
			   const struct weft_tx_counters *counters)
{
	struct fq_slot *first = &fq->pool->slots[flow->head];
	uint64_t *bytes = &fq->bytes[flow - fq->flows];

	if (!is_above_target(fq, first, *bytes - first->packet.length, now) ||
	    !weft_codel_above_target(&flow->codel, now, fq->interval))
		return take_packets(fq, flow, packets, room, budget, now);
	if (fq->ecn && weft_ecn_mark(first->packet.mbuf)) {
		weft_qdisc_count_mark(counters);
		return take_packets(fq, flow, packets, 1, budget, now);
	}
	*bytes -= first->packet.length;
	weft_qdisc_drop(counters, &first->packet.mbuf, 1, WEFT_DROP_QDISC_CODEL);
	free_slots(fq, flow, flow->head, 1);
	return 0;
}

/* This is the scheduler of RFC 8290 section 4.2. */
static unsigned fq_dequeue(struct weft_discipline *self, struct weft_qdisc_packet *packets,
			   unsigned room, struct weft_tx_budget *budget, uint64_t now,
			   const struct weft_tx_counters *counters)
{
	struct fq_codel *fq = (struct fq_codel *)self;
	unsigned count = 0;

	while (count < room && self->backlog && weft_budget_allows(budget)) {
		const bool is_new = !STAILQ_EMPTY(&fq->new_flows);
		struct fq_flow_list *list = is_new ? &fq->new_flows : &fq->old_flows;
		struct fq_flow *flow = STAILQ_FIRST(list);

		if (flow->deficit <= 0) {
			flow->deficit += fq->quantum;
		} else if (flow->head != NO_SLOT) {
			count += serve_flow(fq, flow, packets + count, room - count, budget, now,
					    counters);
			continue;
		} else {
			/* An empty new flow takes a turn as an old one, or it could starve them. */
			flow->listed = is_new;
		}
		STAILQ_REMOVE_HEAD(list, link);
		if (flow->listed)
			STAILQ_INSERT_TAIL(&fq->old_flows, flow, link);
	}
	return count;
}

static void fq_destroy(struct weft_discipline *self)
{
	struct fq_codel *fq = (struct fq_codel *)self;

	free(fq->flows);
	free(fq->bytes);
	free(fq->own_pool);
	free(fq);
}

struct weft_discipline *weft_fq_codel_create(const struct weft_qdisc_config *config,
					     uint64_t ticks_per_second,
					     struct weft_slot_pool *shared)
{
	struct fq_codel *fq = weft_zalloc(sizeof(*fq));

	if (!fq)
		return NULL;
	*fq = (struct fq_codel){
		.base = {fq_enqueue, fq_dequeue, fq_shed, fq_destroy},
		.new_flows = STAILQ_HEAD_INITIALIZER(fq->new_flows),
		.old_flows = STAILQ_HEAD_INITIALIZER(fq->old_flows),
		.target = config->target_us * ticks_per_second / 1000000,
		.interval = config->interval_us * ticks_per_second / 1000000,
		.limit = config->limit,
		.quantum = config->quantum,
		.flow_count = config->flows,
		.ecn = !config->no_ecn,
		.own_pool = shared ? NULL : weft_slot_pool_create(config->limit + 1),
		.flows = weft_zalloc(config->flows * sizeof(*fq->flows)),
		.bytes = weft_zalloc(config->flows * sizeof(*fq->bytes)),
	};
	fq->pool = shared ?: fq->own_pool;
	if (!fq->flows || !fq->bytes || !fq->pool) {
		fq_destroy(&fq->base);
		return NULL;
	}
	for (unsigned i = 0; i < fq->flow_count; i++)
		fq->flows[i].tail = &fq->flows[i].head;
	return &fq->base;
}
