/* SPDX-License-Identifier: BSD-3-Clause */
/* Flow queue CoDel (RFC 8290): deficit round robin over hashed flows, each under its own CoDel. */
#include <stdlib.h>
#include <sys/queue.h>

#include "base/flow_hash.h"
#include "base/memory.h"
#include "qdisc/codel.h"
#include "qdisc/discipline.h"
#include "qdisc/traffic_class.h"

enum {
	MOST_SHED = 64, /* packets, for each search for the fattest flow */
};

struct packet {
	STAILQ_ENTRY(packet) link;
	struct rte_mbuf *mbuf;
	uint64_t arrival;
	uint32_t length;
};

struct flow {
	STAILQ_ENTRY(flow) link;
	STAILQ_HEAD(, packet) packets;
	struct weft_codel codel;
	int32_t credits;
	bool listed;
};

STAILQ_HEAD(flow_list, flow);

struct fq_codel {
	struct weft_discipline base;
	struct flow_list new_flows, old_flows;
	STAILQ_HEAD(, packet) unused;
	uint64_t target, interval;
	uint32_t limit, quantum, flow_count, seed, longest_frame;
	bool ecn;

	struct flow *flows;
	uint64_t *bytes; /* of each flow; apart, so that the search for the fattest is short */
	struct packet *packets;
};

static uint64_t *bytes_of(struct fq_codel *fq, const struct flow *flow)
{
	return &fq->bytes[flow - fq->flows];
}

/* The result is valid until the next enqueue. */
static struct packet *take_head(struct fq_codel *fq, struct flow *flow)
{
	struct packet *packet = STAILQ_FIRST(&flow->packets);

	if (packet) {
		STAILQ_REMOVE_HEAD(&flow->packets, link);
		STAILQ_INSERT_HEAD(&fq->unused, packet, link);
		*bytes_of(fq, flow) -= packet->length;
		fq->base.backlog--;
	}
	return packet;
}

/* Section 4.1: make room from the head of the fattest flow, up to half of it. */
static void fq_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct fq_codel *fq = (struct fq_codel *)self;
	struct rte_mbuf *victims[MOST_SHED];
	unsigned fattest = 0, count = 0;
	uint64_t most = 0;

	for (unsigned i = 0; i < fq->flow_count; i++) {
		if (unlikely(fq->bytes[i] > most)) {
			most = fq->bytes[i];
			fattest = i;
		}
	}
	while (count < MOST_SHED && fq->bytes[fattest] > most / 2)
		victims[count++] = take_head(fq, &fq->flows[fattest])->mbuf;
	weft_qdisc_drop(counters, victims, count, WEFT_DROP_QDISC_FULL);
}

static void fq_enqueue(struct weft_discipline *self, struct rte_mbuf *mbuf, uint64_t now,
		       const struct weft_tx_counters *counters)
{
	struct fq_codel *fq = (struct fq_codel *)self;
	/* Not the NIC's hash: the flows of one RX queue agree in some of its bits. */
	const uint64_t hash =
		weft_flow_hash(rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len, fq->seed);
	struct flow *flow = &fq->flows[hash * fq->flow_count >> 32];
	struct packet *packet = STAILQ_FIRST(&fq->unused);

	STAILQ_REMOVE_HEAD(&fq->unused, link);
	packet->mbuf = mbuf;
	packet->arrival = now;
	packet->length = RTE_MAX(mbuf->pkt_len, 1u); /* so that shedding always finds a victim */
	STAILQ_INSERT_TAIL(&flow->packets, packet, link);
	*bytes_of(fq, flow) += packet->length;
	fq->longest_frame = RTE_MAX(fq->longest_frame, packet->length);
	if (!flow->listed) {
		flow->listed = true;
		flow->credits = fq->quantum;
		STAILQ_INSERT_TAIL(&fq->new_flows, flow, link);
	}
	if (++self->backlog > fq->limit)
		fq_shed(self, counters);
}

/* The flow's first packet that CoDel lets through, marked or not. */
static struct packet *take_judged(struct fq_codel *fq, struct flow *flow, uint64_t now,
				  const struct weft_tx_counters *counters)
{
	struct packet *packet;

	while ((packet = take_head(fq, flow))) {
		const bool late = now >= packet->arrival + fq->target &&
				  *bytes_of(fq, flow) > fq->longest_frame;

		if (!weft_codel_judge(&flow->codel, late, now, fq->interval))
			break;
		if (fq->ecn && weft_ecn_mark(packet->mbuf)) {
			weft_count(&counters->port->marked, 1);
			break;
		}
		weft_qdisc_drop(counters, &packet->mbuf, 1, WEFT_DROP_QDISC_CODEL);
	}
	return packet;
}

/* Section 4.2. */
static struct rte_mbuf *fq_dequeue(struct weft_discipline *self, uint64_t now,
				   const struct weft_tx_counters *counters)
{
	struct fq_codel *fq = (struct fq_codel *)self;

	for (;;) {
		const bool is_new = !STAILQ_EMPTY(&fq->new_flows);
		struct flow_list *list = is_new ? &fq->new_flows : &fq->old_flows;
		struct flow *flow = STAILQ_FIRST(list);

		if (!flow)
			return NULL;
		if (flow->credits > 0) {
			const struct packet *packet = take_judged(fq, flow, now, counters);

			if (packet) {
				flow->credits -= packet->length;
				return packet->mbuf;
			}
			/* An empty new flow takes a turn as an old one, lest it starve those. */
			flow->listed = is_new;
		} else {
			flow->credits += fq->quantum;
		}
		STAILQ_REMOVE_HEAD(list, link);
		if (flow->listed)
			STAILQ_INSERT_TAIL(&fq->old_flows, flow, link);
	}
}

static void fq_destroy(struct weft_discipline *self)
{
	struct fq_codel *fq = (struct fq_codel *)self;

	free(fq->flows);
	free(fq->bytes);
	free(fq->packets);
	free(fq);
}

struct weft_discipline *weft_fq_codel_create(const struct weft_qdisc_config *config,
					     uint64_t ticks_per_second, uint32_t seed)
{
	struct fq_codel *fq = weft_zalloc(sizeof(*fq));

	if (!fq)
		return NULL;
	*fq = (struct fq_codel){
		.base = {fq_enqueue, fq_dequeue, fq_shed, fq_destroy},
		.new_flows = STAILQ_HEAD_INITIALIZER(fq->new_flows),
		.old_flows = STAILQ_HEAD_INITIALIZER(fq->old_flows),
		.unused = STAILQ_HEAD_INITIALIZER(fq->unused),
		.target = config->target_us * ticks_per_second / 1000000,
		.interval = config->interval_us * ticks_per_second / 1000000,
		.limit = config->limit,
		.quantum = config->quantum,
		.flow_count = config->flows,
		.seed = seed,
		.ecn = !config->no_ecn,
		.flows = weft_zalloc(config->flows * sizeof(*fq->flows)),
		.bytes = weft_zalloc(config->flows * sizeof(*fq->bytes)),
		.packets = weft_zalloc((config->limit + 1) * sizeof(*fq->packets)),
	};
	if (!fq->flows || !fq->bytes || !fq->packets) {
		fq_destroy(&fq->base);
		return NULL;
	}
	for (unsigned i = 0; i < fq->flow_count; i++)
		STAILQ_INIT(&fq->flows[i].packets);
	for (unsigned i = 0; i <= fq->limit; i++)
		STAILQ_INSERT_TAIL(&fq->unused, &fq->packets[i], link);
	return &fq->base;
}
