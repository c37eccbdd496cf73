/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An input is batches of frames. One router takes them whole and the other one frame at a time; one
 * has the vector primitives and the other the portable ones. They must send and drop the same.
 */
#include <string.h>

#include <rte_ether.h>
#include <rte_hexdump.h>
#include <rte_jhash.h>
#include <rte_mbuf.h>

#include "base/time.h"
#include "core/core.h"
#include "fuzz.h"
#include "ip/reachability.h"
#include "ip/stage.h"
#include "script.h"

enum {
	MAX_FRAMES = 4 * WEFT_LANES,
	MAX_FLOWS = MAX_FRAMES * 4, /* a fragment may pass for one */
	REASSEMBLY_PATIENCE_MS = 2000,
};

struct outcome {
	bool merging;
	struct flow {
		uint32_t key, digest; /* of its forwarded frames, in order */
	} flows[MAX_FLOWS];
	unsigned flow_count;
	uint32_t own; /* a digest, in any order, of what the router says */
	uint64_t drops[WEFT_MAX_DROP_REASONS];
	const char *reasons[WEFT_MAX_DROP_REASONS];
	unsigned reason_count;
};

static struct rig *rigs[2];
static struct rte_mempool *pool;

static struct rig *open_router(bool portable)
{
	struct rig *rig = rig_open((struct rig_options){portable, .hash_seed = 1});

	samples_configure(rig);
	rig_run(rig, "route add 198.19.5.0/24 nexthop via 198.18.1.9 nexthop via 198.18.2.9");
	rig_run(rig, "filter add p2 drop proto udp dport 4000-4001 dscp 0");
	rig_run(rig, "filter add p2 drop proto tcp tcp-flags syn");
	rig_run(rig, "neighbor timers retransmit 1000000");
	for (unsigned port = 0; port < PORTS; port++)
		rig_exchange(rig, packet(.port = port));
	/* For good: the control thread would teach one router a neighbour before the other. */
	weft_lock(rig->weft);
	demand(rig_answer(rig, packet(0))->port == 1, "the router does not forward");
	return rig;
}

void fuzz_prepare(void)
{
	demand(rig_eal(NULL) == 0, "there is no pool");
	pool = rte_mempool_lookup("fed");
	rigs[0] = open_router(false);
	rigs[1] = open_router(true);
}

/* ASan cannot see inside a pool, so what follows a frame differs between the routers instead. */
static void feed(struct rig *rig, const struct frame *frame)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	assert_non_null(mbuf);
	memset(mbuf->buf_addr, rig == rigs[0] ? 0 : 0xff, mbuf->buf_len);
	memcpy(rte_pktmbuf_append(mbuf, frame->length), frame->bytes, frame->length);
	assert_int_equal(rte_ring_enqueue(rig->rx[frame->port], mbuf), 0);
}

static uint8_t *ip_of(struct frame *frame)
{
	return frame->bytes + L3 + (get16(frame->bytes + 12) == RTE_ETHER_TYPE_VLAN ? 4 : 0);
}

/* All that goes from one port to another keeps its order; but GRO lets a TCP flow pass others. */
static struct flow *flow_of(struct outcome *outcome, struct frame *frame, unsigned from)
{
	const uint8_t *ip = ip_of(frame);
	const bool ip4 = get16(ip - 2) == RTE_ETHER_TYPE_IPV4;
	uint32_t key = from * PORTS + frame->port;
	struct flow *flow = outcome->flows;

	if (outcome->merging && ip[ip4 ? 9 : 6] == IPPROTO_TCP) {
		const uint8_t *ports = ip + (ip4 ? ip[0] % 16 * 4 : 40);

		for (unsigned at = ip4 ? 12 : 8; at < (ip4 ? 20 : 40); at += 4)
			key = rte_jhash_1word(get32(ip + at), key);
		if (ports + 4 <= frame->bytes + frame->length)
			key = rte_jhash_1word(get32(ports), key);
	}
	while (flow < outcome->flows + outcome->flow_count && flow->key != key)
		flow++;
	if (flow == outcome->flows + outcome->flow_count) {
		demand(outcome->flow_count < MAX_FLOWS, "too many flows");
		outcome->flow_count++;
		*flow = (struct flow){key, key};
	}
	return flow;
}

static uint32_t forwarded(const struct outcome *outcome)
{
	uint32_t sum = 0;

	for (unsigned n = 0; n < outcome->flow_count; n++)
		sum += outcome->flows[n].digest;
	return sum;
}

/* The router's packets are numbered in the order of their making. Wipes that, if it is one. */
static bool wipe_own(struct frame *frame)
{
	uint8_t *ip = ip_of(frame);

	if (get16(ip - 2) == RTE_ETHER_TYPE_IPV4) {
		if (ip[9] != IPPROTO_ICMP)
			return false;
		put16(ip + 4, 0);
		put16(ip + 10, 0);
	} else if (get16(ip - 2) == RTE_ETHER_TYPE_IPV6) {
		if (ip[6] == IPPROTO_FRAGMENT && ip[40] == IPPROTO_ICMPV6)
			memset(ip + 44, 0, 4);
		else if (ip[6] != IPPROTO_ICMPV6)
			return false;
	}
	return true;
}

static void poll_and_note(struct rig *rig, unsigned from, struct outcome *outcome)
{
	rig_poll(rig);
	for (struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++) {
		if (getenv("WEFT_FUZZ_VERBOSE"))
			rte_hexdump(stderr, weft_primitives(rig->weft), frame->bytes,
				    frame->length);
		if (wipe_own(frame)) {
			outcome->own += rte_jhash(frame->bytes, frame->length, frame->port);
			continue;
		}

		struct flow *flow = flow_of(outcome, frame, from);
		flow->digest = rte_jhash(frame->bytes, frame->length, flow->digest);
	}
}

static int note_drops(const struct weft_drop_stats *stats, void *context)
{
	struct outcome *outcome = context;

	outcome->reasons[outcome->reason_count] = stats->reason;
	outcome->drops[outcome->reason_count] =
		stats->packets - outcome->drops[outcome->reason_count];
	outcome->reason_count++;
	return 0;
}

/* Every input finds the router as the first did. */
static void forget(struct rig *rig)
{
	struct weft_net *net = rig->weft->net;

	weft_pipeline_discard(rig->weft->pipeline);
	/* Otherwise the clock would decide when a router may ask for more neighbours. */
	rig->weft->router->workers[0].held.asked = 0;
	for (uint32_t hop = 0; (hop = weft_neighbor_next(net, hop));)
		if (weft_neighbor_at(net, hop)->state != WEFT_NEIGHBOR_PERMANENT)
			weft_neighbor_remove(net, hop);
	weft_rcu_synchronize(&rig->weft->rcu);

	const struct weft_totals totals = rig_totals(rig);
	assert_int_equal(totals.held, 0);
	assert_int_equal(totals.received + totals.generated,
			 totals.sent + totals.delivered + totals.merged + totals.dropped);
	assert_true(rte_mempool_full(pool));
}

static void end_batch(struct rig *rig, unsigned port, struct outcome *outcome)
{
	poll_and_note(rig, port, outcome);
	weft_router_read_reports(rig->weft->router);
	poll_and_note(rig, port, outcome);
}

static void play(struct rig *rig, struct script script, bool batched, struct outcome *outcome)
{
	struct script_step step;
	unsigned port = 0, fed = 0;

	weft_drop_walk(rig->weft, WEFT_ALL_WORKERS, note_drops, outcome);
	while (script_next(&script, &step) && (fed += step.copies) <= MAX_FRAMES) {
		if (step.frame.port != port)
			end_batch(rig, port, outcome);
		port = step.frame.port;
		while (step.copies--) {
			feed(rig, &step.frame);
			if (!batched)
				poll_and_note(rig, port, outcome);
		}
		if (step.ends_batch)
			end_batch(rig, port, outcome);
	}
	end_batch(rig, port, outcome);
	forget(rig);
	outcome->reason_count = 0;
	weft_drop_walk(rig->weft, WEFT_ALL_WORKERS, note_drops, outcome);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct script script = {data, data + size};
	const uint8_t mode = script_byte(&script);
	const bool portable_batches = mode % 4 == 3;
	const uint64_t start_ms = weft_now_ms();
	struct outcome batched = {.merging = mode & 4}, single = batched;

	/* Any forward stage takes all packets off the quick way. */
	for (unsigned n = 0; n < 2; n++)
		assert_ok(weft_forward_gro_set(rigs[n]->weft, "p1", batched.merging, &error));
	play(rigs[portable_batches], script, true, &batched);
	play(rigs[!portable_batches], script, false, &single);
	if (weft_now_ms() - start_ms >= REASSEMBLY_PATIENCE_MS)
		return; /* fragments may have expired in one router only */
	for (unsigned n = 0; n < batched.reason_count; n++)
		demand(batched.drops[n] == single.drops[n], "%s: %lu in batches, %lu one at a time",
		       batched.reasons[n], batched.drops[n], single.drops[n]);
	demand(forwarded(&batched) == forwarded(&single), "the forwarded frames differ");
	demand(batched.own == single.own, "the router's own frames differ");
}
