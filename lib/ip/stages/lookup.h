/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ip4-lookup and ip6-lookup share this code. It looks each lane up in the FIB of its VRF, and
 * chooses the next node by the kind of adjacency that it finds.
 */
#pragma once

#include "fib/lookup.h"
#include "fib/slash24.h"
#include "ip/stage.h"

/* A prerouting stage may have changed a packet's destination, its TTL or its checksum. */
static __rte_always_inline void weft_reread_header(struct weft_batch *batch, size_t lane,
						   uint32_t *slash24, bool is_ip6)
{
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const bool slow = is_ip6 ? ip[WEFT_IP6_HOPS] <= 1
				 : ip[WEFT_IP4_TTL] <= 1 ||
					   (weft_get16(ip + WEFT_IP4_CHECKSUM) | 0x100) == 0xffff;

	slash24[lane] =
		weft_get32(ip + (is_ip6 ? WEFT_IP6_DESTINATION : WEFT_IP4_DESTINATION)) >> 8;
	if (unlikely(slow))
		weft_marks(batch)->fast[is_ip6] &= ~weft_bit(lane);
}

/* Returns the lanes whose adjacency is a neighbour. */
static __rte_always_inline weft_lanes weft_lookup_indexed(const struct weft_fib *fib,
							  struct weft_fib_keys keys,
							  weft_lanes lanes, uint32_t *adjacencies,
							  bool is_ip6)
{
	return is_ip6 ? weft_fib_lookup_ip6(fib, keys, lanes, adjacencies, WEFT_ADJ_NEIGHBOR)
		      : weft_fib_lookup_ip4(fib, keys, lanes, adjacencies, WEFT_ADJ_NEIGHBOR);
}

/* Gives a lane its VRF's table and that trie's top entry. Returns the lane if it has an index. */
static __rte_always_inline weft_lanes weft_enter_vrf(const struct weft_router *router,
						     struct weft_runner *runner, size_t lane,
						     const struct weft_fib **fibs, bool is_ip6)
{
	const struct weft_fib *fib = &weft_vrf_of(router, runner->iface[lane])->ribs[is_ip6].fib;

	fibs[lane] = fib;
	runner->adjacency[lane] = weft_observe(fib->tree.trie.top);
	return unlikely(weft_fib_is_indexed(fib)) ? weft_bit(lane) : 0;
}

/* The lanes of all small VRFs walk their tries together. Each large VRF uses its own index. */
static __rte_always_inline void weft_lookup_in_vrfs(const struct weft_router *router,
						    struct weft_runner *runner,
						    struct weft_fib_keys keys, weft_lanes lanes,
						    bool is_ip6)
{
	const struct weft_fib *fibs[WEFT_LANES];
	weft_lanes indexed = 0;

	weft_map_lanes(lane, lanes, indexed |= weft_enter_vrf(router, runner, lane, fibs, is_ip6));
	if (lanes & ~indexed)
		weft_fib_lookup_each(fibs, keys, lanes & ~indexed, runner->adjacency, is_ip6);
	while (indexed) {
		const struct weft_fib *fib = fibs[weft_first_lane(indexed)];
		uint32_t found[WEFT_LANES] = {0};
		weft_lanes same = 0;

		weft_for_each_lane(lane, indexed)
			same |= (weft_lanes)(fibs[lane] == fib) << lane;
		weft_lookup_indexed(fib, keys, same, found, is_ip6);
		weft_for_each_lane(lane, same)
			runner->adjacency[lane] = found[lane];
		indexed &= ~same;
	}
}

/*
 * Finds each lane's adjacency. The default VRF's IPv4 lookup overwrites the column in other lanes
 * too, which does no harm because it comes before every other lookup of the batch.
 */
static __rte_always_inline void weft_route_lanes(const struct weft_router *router,
						 struct weft_batch *batch, weft_lanes lanes,
						 bool is_ip6)
{
	struct weft_runner *runner = weft_runner(batch);
	uint32_t *slash24 = weft_ip_worker(router, batch)->slash24[is_ip6];
	const size_t offset = WEFT_L3 + (is_ip6 ? WEFT_IP6_DESTINATION : WEFT_IP4_DESTINATION);
	const struct weft_fib_keys keys = {slash24, batch->frame, offset};
	const weft_lanes in_vrf = lanes & runner->marks.in_vrf;
	weft_lanes resolved = 0;

	if (unlikely(lanes & runner->marks.prerouted))
		weft_for_each_lane(lane, lanes & runner->marks.prerouted)
			weft_reread_header(batch, lane, slash24, is_ip6);
	if (likely(lanes != in_vrf))
		resolved = weft_lookup_indexed(&router->default_vrf.ribs[is_ip6].fib, keys,
					       lanes & ~in_vrf, runner->adjacency, is_ip6);
	if (unlikely(in_vrf)) {
		weft_lookup_in_vrfs(router, runner, keys, in_vrf, is_ip6);
		resolved |= weft_where_above(runner->adjacency, in_vrf, WEFT_ADJ_NEIGHBOR - 1);
	}
	weft_pass_transit(batch, resolved);
	if (likely(resolved == lanes))
		return;

	const weft_lanes groups =
		weft_where_above(runner->adjacency, lanes & ~resolved, WEFT_ADJ_GROUP - 1);

	weft_pass(batch, groups, WEFT_NODE_ECMP);
	weft_pass(batch, lanes & ~(resolved | groups),
		  runner->hooked & WEFT_TO(TUNNEL_INPUT) ? WEFT_NODE_TUNNEL_INPUT
							 : WEFT_NODE_RESOLVE);
}
