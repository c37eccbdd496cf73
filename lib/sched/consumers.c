/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A flow is steered to the worker that consumes it, as by Linux's accelerated RFS. A worker only
 * leaves a sample in a small table; the control thread makes the rule, and ages it out.
 */
#include <string.h>

#include "base/flow_hash.h"
#include "sched/state.h"

enum {
	DEFAULT_AGE_MS = 10000,
	MOST_LEARNT = 32, /* No more are learnt in one period, as a device is slow to add a rule. */
};

void weft_sched_consumed_by(struct weft_sched *sched, const struct weft_batch *batch, unsigned lane,
			    unsigned worker)
{
	if (worker >= sched->count || batch->port == WEFT_NO_PORT)
		return;

	/* The seed changes each period, so no two flows hide each other for long. */
	const uint32_t hash = weft_flow_hash(batch->frame[lane], batch->length[lane],
					     weft_observe(sched->sample_seed));
	struct weft_worker_thread *thread = sched->threads[batch->worker];
	struct weft_flow_sample *sample = &thread->samples[hash % RTE_DIM(thread->samples)];

	if (weft_observe(sample->full))
		return;
	weft_key_extract(&sample->key, batch->frame[lane], batch->length[lane]);
	sample->port = batch->port;
	sample->consumer = worker;
	weft_publish(sample->full, true);
}

static struct weft_prefix host(bool ip6, const uint8_t *start, const uint8_t *rest)
{
	struct weft_prefix prefix = {.ip.family = ip6 ? WEFT_IP6 : WEFT_IP4,
				     .length = ip6 ? 128 : 32};

	memcpy(prefix.ip.bytes, start, 4);
	if (ip6)
		memcpy(prefix.ip.bytes + 4, rest, 12);
	return prefix;
}

static struct weft_match match_of(const struct weft_key *key)
{
	const bool ip6 = key->flags & WEFT_KEY_IP6;

	return (struct weft_match){
		.fields = WEFT_MATCH_SRC | WEFT_MATCH_DST | WEFT_MATCH_PROTO |
			  (key->flags & WEFT_KEY_PORTS ? WEFT_MATCH_SPORT | WEFT_MATCH_DPORT : 0),
		.src = host(ip6, key->src, key->src_rest),
		.dst = host(ip6, key->dst, key->dst_rest),
		.proto = key->proto,
		.sport = {key->sport, key->sport},
		.dport = {key->dport, key->dport},
	};
}

/* Returns whether it added a flow, which it does only if `may_add`. */
static bool learn(struct weft_sched *sched, const struct weft_flow_sample *sample, bool may_add,
		  uint64_t now_ms)
{
	struct weft_sched_port *entry = &sched->ports[sample->port];
	const struct weft_match match = match_of(&sample->key);
	const unsigned lcore = sched->threads[sample->consumer]->lcore;

	if (entry->queue_count < 2 || !(sample->key.flags & WEFT_KEY_IP) ||
	    sample->key.flags & (WEFT_KEY_FRAGMENT | WEFT_KEY_EVASIVE))
		return false;

	struct weft_steered *known = weft_steered_find(entry, &match);
	if (known && known->flow.learnt) {
		known->flow.target = lcore;
		known->seen_ms = now_ms;
	}
	if (known || !may_add || entry->steered_count == WEFT_MAX_STEERED_FLOWS)
		return false;
	entry->steered[entry->steered_count++] = (struct weft_steered){
		.flow = {entry->port->config.name, match, true, lcore, WEFT_NOBODY, .learnt = true},
		.pattern = weft_pattern_of(&match),
		.seen_ms = now_ms,
	};
	return true;
}

static void age(struct weft_sched_port *entry, uint64_t age_ms, uint64_t now_ms)
{
	for (unsigned i = entry->steered_count; i-- && entry->steered[i].flow.learnt;)
		if (now_ms > entry->steered[i].seen_ms + age_ms)
			weft_steered_remove(entry, &entry->steered[i]);
}

void weft_sched_learn(struct weft_sched *sched, uint64_t now_ms)
{
	unsigned learnt = 0;

	for (unsigned worker = 0; worker < sched->count; worker++) {
		struct weft_worker_thread *thread = sched->threads[worker];

		for (unsigned i = 0; i < RTE_DIM(thread->samples); i++) {
			struct weft_flow_sample *sample = &thread->samples[i];

			if (!weft_observe(sample->full))
				continue;
			/* A flow that arrives where it is consumed needs no rule. */
			learnt += learn(sched, sample,
					sample->consumer != worker && learnt < MOST_LEARNT, now_ms);
			weft_publish(sample->full, false);
		}
	}
	weft_publish(sched->sample_seed, sched->sample_seed + 1);
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		age(&sched->ports[port], sched->config.steering_age_ms ?: DEFAULT_AGE_MS, now_ms);
}
