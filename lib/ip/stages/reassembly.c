/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage reassembles fragments that are for the router itself, with DPDK's rte_ip_frag. */
#include <rte_cycles.h>
#include <rte_ip_frag.h>

#include "ip/stage.h"

enum {
	DATAGRAMS = WEFT_REASSEMBLY_SIZE / RTE_LIBRTE_IP_FRAG_MAX_FRAG,
	/*
	 * This is far below RFC 8200's 60 s, so that incomplete datagrams soon free the small
	 * table.
	 */
	TIMEOUT_SECONDS = 2,
};

struct rte_ip_frag_tbl *weft_reassembly_create(int node)
{
	return rte_ip_frag_table_create(1, DATAGRAMS, DATAGRAMS, TIMEOUT_SECONDS * rte_get_tsc_hz(),
					node);
}

static void free_expired(struct weft_router *router, struct weft_batch *batch,
			 struct rte_ip_frag_death_row *dead, unsigned reason)
{
	for (unsigned n = 0; n < dead->cnt; n++)
		weft_drop_held(&weft_runner(batch)->counters, dead->row[n], reason);
	weft_ip_worker(router, batch)->fragments_held -= dead->cnt;
	dead->cnt = 0;
}

/*
 * Checks what rte_ip_frag assumes without checking. In IPv6, it needs the fragment header to be the
 * first extension header.
 */
static bool is_valid_fragment(const uint8_t *ip, const struct weft_payload *payload)
{
	const bool ip4 = weft_is_ip4(ip);
	const unsigned offset =
		ip4 ? (weft_get16(ip + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_OFFSET_MASK) * 8
		    : weft_get16(ip + WEFT_IP6_SIZE + 2) & RTE_IPV6_EHDR_FO_MASK;
	const unsigned longest_header = ip4 ? RTE_IPV4_HDR_IHL_MASK * 4 : WEFT_IP6_SIZE;

	return payload->end > payload->start &&
	       longest_header + offset + payload->end - payload->start <= UINT16_MAX &&
	       (ip4 || payload->start == WEFT_IP6_SIZE + WEFT_IP6_FRAGMENT_SIZE);
}

/*
 * rte_ip_frag takes its key from the IP header, and knows nothing of VRFs. It is given a copy of
 * the header whose addresses are XORed with the VRF's salt.
 */
static struct rte_mbuf *reassemble(struct rte_ip_frag_tbl *table,
				   struct rte_ip_frag_death_row *dead, struct rte_mbuf *mbuf,
				   const uint8_t *ip, uint64_t salt)
{
	_Alignas(8) uint8_t copy[WEFT_IP6_SIZE + WEFT_IP6_FRAGMENT_SIZE];
	const bool ip4 = weft_is_ip4(ip);
	uint8_t *addresses = copy + (ip4 ? WEFT_IP4_SOURCE : WEFT_IP6_SOURCE);

	memcpy(copy, ip, ip4 ? WEFT_IP4_SIZE : sizeof(copy));
	for (unsigned at = 0; at < sizeof(salt); at++)
		addresses[at] ^= salt >> 8 * at;
	if (ip4)
		return rte_ipv4_frag_reassemble_packet(table, dead, mbuf, rte_rdtsc(),
						       (void *)copy);
	return rte_ipv6_frag_reassemble_packet(table, dead, mbuf, rte_rdtsc(), (void *)copy,
					       (void *)(copy + WEFT_IP6_SIZE));
}

static void add(struct weft_router *router, struct weft_batch *batch, unsigned lane,
		struct rte_ip_frag_death_row *dead)
{
	struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	struct weft_runner *runner = weft_runner(batch);
	struct rte_mbuf *mbuf = batch->mbuf[lane];
	uint8_t *ip = batch->frame[lane] + WEFT_L3;

	weft_shorten(mbuf, WEFT_L3 + worker->payload[lane].end);
	mbuf->l2_len = WEFT_L3;
	mbuf->l3_len = worker->payload[lane].start;
	weft_keep(batch, weft_bit(lane), &runner->counters.held);
	worker->fragments_held++;
	mbuf = reassemble(worker->fragments, dead, mbuf, ip,
			  weft_vrf_of(router, runner->iface[lane])->salt);
	/* After any other fault, rte_ip_frag frees the datagram's earlier fragments too. */
	if (dead->cnt == 1 && dead->row[0] == batch->mbuf[lane])
		weft_count(&worker->fragments_refused, 1);
	free_expired(router, batch, dead, WEFT_DROP_LOCAL_FRAGMENT);
	if (!mbuf)
		return;

	/* The reassembled packet takes the lane of the fragment that completed it. */
	worker->fragments_held -= mbuf->nb_segs;
	weft_count(&runner->counters.held, -(uint64_t)mbuf->nb_segs);
	weft_count(&runner->counters.merged, mbuf->nb_segs - 1);
	runner->marks.taken &= ~weft_bit(lane);
	mbuf->ol_flags &= ~RTE_MBUF_F_TX_OFFLOAD_MASK;
	batch->mbuf[lane] = mbuf;
	weft_refresh(batch, lane);
	weft_ip_resize(batch->frame[lane] + WEFT_L3, mbuf->pkt_len - WEFT_L3);
	weft_pass_by_protocol(router, batch, lane);
}

static void reassembly(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	const struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	struct rte_ip_frag_death_row dead;

	dead.cnt = 0;
	weft_for_each_lane(lane, lanes) {
		if (is_valid_fragment(batch->frame[lane] + WEFT_L3, &worker->payload[lane]))
			add(router, batch, lane, &dead);
		else
			weft_drop(batch, weft_bit(lane), WEFT_DROP_LOCAL_FRAGMENT);
	}
	weft_want_tick(batch, WEFT_NODE_REASSEMBLY);
}

static bool expire(struct weft_router *router, struct weft_batch *batch, uint64_t now,
		   unsigned reason)
{
	struct rte_ip_frag_death_row dead;

	_Static_assert(RTE_DIM(dead.row) >= WEFT_REASSEMBLY_SIZE,
		       "one call must be able to free all");
	dead.cnt = 0;
	rte_ip_frag_table_del_expired_entries(weft_ip_worker(router, batch)->fragments, &dead, now);
	free_expired(router, batch, &dead, reason);
	return weft_ip_worker(router, batch)->fragments_held;
}

static bool tick(struct weft_batch *batch, void *router)
{
	return expire(router, batch, rte_rdtsc(), WEFT_DROP_LOCAL_FRAGMENT);
}

static void discard(struct weft_batch *batch, void *router)
{
	expire(router, batch, UINT64_MAX, WEFT_DROP_SHUTDOWN);
}

const struct weft_node weft_reassembly = {
	.name = "reassembly",
	.run = reassembly,
	.tick = tick,
	.discard = discard,
	.next = WEFT_TO(ICMP) | WEFT_TO(L4_DISPATCH),
};
