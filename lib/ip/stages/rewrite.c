/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses each frame to its next hop, picks its port, and lowers the TTL of plain packets. */
#include <rte_ip.h>

#include "base/vector.h"
#include "ip/stage.h"

/* Where a row has `amount` at one byte of the IP header. */
#define AT(offset, amount) \
	.words[(WEFT_L3 + (offset)) / 4] = (uint32_t)(amount) << (WEFT_L3 + (offset)) % 4 * 8

enum {
	KEEP,
	AGE_IP4,
	AGE_IP6,
};

/* What ip-forward would do to a plain packet, as sums. The frame is then written only once. */
static const weft_row ageings[] = {
	[AGE_IP4] = {AT(WEFT_IP4_TTL, -1), AT(WEFT_IP4_CHECKSUM, 1)},
	[AGE_IP6] = {AT(WEFT_IP6_HOPS, -1)},
};

/* Each lane's place in `ageings`, in bytes. */
static __rte_always_inline void choose_ageings(uint32_t *places, weft_lanes lanes,
					       const weft_lanes to_age[2])
{
	weft_for_each_vector(at, lanes) {
		const weft_vector ip4 = weft_spread(to_age[false], at) & AGE_IP4 * sizeof(weft_row);
		const weft_vector ip6 = weft_spread(to_age[true], at) & AGE_IP6 * sizeof(weft_row);

		weft_store(&places[at], ip4 | ip6);
	}
}

/* In 32 bits, so that a WEFT_TRIE_NODE left in an unused lane reads next hop 0. */
static __rte_always_inline const struct weft_hop *hop_at(const struct weft_hop *hops, uint32_t hop)
{
	return (const void *)((const char *)hops + (uint32_t)(hop * sizeof(*hops)));
}

/*
 * Writes whole vectors of frames. Returns the lanes above their next hop's limit, which is 0 if it
 * is unusable. The flags are constants, and say what need not be fetched for each lane.
 */
static __rte_always_inline weft_lanes write_frames(struct weft_batch *batch, uint8_t *const *frames,
						   weft_lanes lanes, const struct weft_hop *hops,
						   const weft_lanes to_age[2], bool one_family,
						   bool one_hop)
{
	const uint32_t *next_hop = weft_runner(batch)->next_hop;
	const weft_row ageing = ageings[to_age[true] ? AGE_IP6 : AGE_IP4];
	const struct weft_hop *first = hop_at(hops, next_hop[weft_first_lane(lanes)]);
	weft_vector exits = weft_splat(weft_observe(first->rest.exit));
	const struct weft_hop common = *first;
	uint32_t places[WEFT_LANES];
	weft_lanes over_limit = 0;

	if (!one_family)
		choose_ageings(places, lanes, to_age);
	weft_for_each_vector(at, lanes) {
		const struct weft_hop *hop[WEFT_WIDTH];

#pragma GCC unroll 8
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			hop[n] = one_hop ? &common : hop_at(hops, next_hop[at + n]);
		if (!one_hop)
			exits = weft_collect(n, 0, hop[n]->rest.exit);
		__atomic_thread_fence(__ATOMIC_ACQUIRE); /* a limit vouches for the addresses */
#pragma GCC unroll 8
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			weft_patch(frames[at + n], hop[n],
				   one_family ? &ageing : RTE_PTR_ADD(ageings, places[at + n]));

		const weft_signed limit = (weft_signed)(exits & 0xffff);
		over_limit |= weft_where((weft_signed)weft_load(&batch->length[at]) > limit, at);
		weft_store_byte(&batch->egress[at], exits, 2);
	}
	return over_limit & lanes;
}

/* The same, but the frames of other lanes are spared. */
static __rte_always_inline weft_lanes write_set(struct weft_batch *batch, weft_lanes lanes,
						const struct weft_hop *hops,
						const weft_lanes to_age[2])
{
	const unsigned end = RTE_ALIGN_CEIL(weft_bits_end(lanes), WEFT_WIDTH);
	const weft_lanes gaps = weft_first_bits(end) & ~lanes;
	uint8_t *diverted[WEFT_LANES], **frames = batch->frame;
	weft_row decoy = {0};

	if (gaps) {
		weft_copy_pointers(diverted, frames);
		frames = diverted;
		weft_for_each_lane(lane, gaps)
			frames[lane] = (uint8_t *)&decoy;
	}
	if (lanes != to_age[false] && lanes != to_age[true])
		return write_frames(batch, frames, lanes, hops, to_age, false, false);
	if (weft_is_uniform(weft_runner(batch)->next_hop, lanes)) /* as with a default route */
		return write_frames(batch, frames, lanes, hops, to_age, true, true);
	return write_frames(batch, frames, lanes, hops, to_age, true, false);
}

/* Only its source may fragment an IPv6 packet (RFC 8200 4.5). */
static bool may_fragment(const struct weft_batch *batch, const uint8_t *ip)
{
	if (weft_is_ip4(ip))
		return !(weft_get16(ip + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_DF_FLAG);
	return batch->port == WEFT_NO_PORT;
}

/* Sees to the lanes that need more than their MAC addresses, and returns the others. */
static __rte_noinline weft_lanes sort_out(struct weft_net *net, struct weft_batch *batch,
					  weft_lanes lanes, weft_lanes over_limit)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	const weft_lanes to_segment = lanes & weft_runner(batch)->to_segment;
	weft_lanes waiting = weft_hold_followers(net, batch, lanes), tagged = 0, too_big = 0;

	weft_for_each_lane(lane, (weft_observe(net->vlan_count) ? lanes : over_limit | to_segment) &
					 ~waiting) {
		const uint32_t hop = weft_runner(batch)->next_hop[lane];
		const uint16_t limit = weft_observe(net->hops[hop].rest.limit);
		const weft_lanes self = weft_bit(lane);

		/* The second case: it was resolved just now, after its frame was written. */
		if (!limit || ((over_limit & self) && batch->length[lane] <= limit)) {
			waiting |= self;
			continue;
		}
		if ((over_limit & ~to_segment & self) &&
		    !may_fragment(batch, batch->frame[lane] + WEFT_L3)) {
			weft_reject(net, batch, self, WEFT_DROP_TOO_BIG, limit - WEFT_L3);
			too_big |= self;
			continue;
		}
		columns->limit[lane] = limit;
		columns->vlan[lane] = net->ifaces[weft_hop_iface(net, hop)].vlan;
		tagged |= columns->vlan[lane] ? self : 0;
	}
	lanes &= ~(waiting | too_big);
	weft_pass(batch, waiting, WEFT_NODE_HOLD);
	weft_offer(batch, lanes, WEFT_NODE_EGRESS);
	weft_pass(batch, tagged, WEFT_NODE_VLAN_OUTPUT);
	weft_pass_to_cut(batch, lanes & (over_limit | to_segment) & ~tagged);
	return lanes & ~(over_limit | to_segment | tagged);
}

static void rewrite(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_net *net = context;
	weft_lanes *to_age = weft_columns(net, batch)->to_age;
	const weft_lanes redirected = weft_runner(batch)->stations[WEFT_NODE_TRANSMIT].pending;
	uint8_t egress[WEFT_LANES];

	if (unlikely(redirected))
		memcpy(egress, batch->egress, sizeof(egress));

	const weft_lanes over_limit = write_set(batch, lanes, net->hops, to_age);
	to_age[false] = to_age[true] = 0;
	weft_for_each_lane(lane, redirected)
		batch->egress[lane] = egress[lane];
	if (unlikely(over_limit || weft_runner(batch)->to_segment ||
		     weft_observe(net->vlan_count) || weft_columns(net, batch)->held.count))
		lanes = sort_out(net, batch, lanes, over_limit);
	weft_offer(batch, lanes, WEFT_NODE_EGRESS);
	weft_pass(batch, lanes, WEFT_NODE_TRANSMIT);
}

const struct weft_node WEFT_VARIANT(weft_rewrite) = {
	.name = "rewrite",
	.run = rewrite,
	.next = WEFT_TO(HOLD) | WEFT_TO(EGRESS),
};
