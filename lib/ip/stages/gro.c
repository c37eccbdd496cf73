/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Generic receive offload (GRO) merges consecutive TCP segments of a flow within one batch.
 *
 * DPDK's rte_gro is not used: in 22.11 it lacks IPv6, and it merges segments that GSO could not
 * restore exactly.
 */
#include "ip/gro.h"

#include <rte_tcp.h>

#include "ip/stage.h"

enum {
	/* Only the last of the merged segments may have these TCP flags. */
	LAST_ONLY = RTE_TCP_PSH_FLAG | RTE_TCP_FIN_FLAG,
	/* A segment with one of these is never merged. */
	NEVER = RTE_TCP_SYN_FLAG | RTE_TCP_RST_FLAG | RTE_TCP_URG_FLAG,
};

struct segment {
	uint8_t *ip, *tcp;
	unsigned iface; /* Two interfaces may have flows that look alike, in different VRFs. */
	/* These are the sizes of the IP and TCP headers together, and of the payload. */
	unsigned headers, size;
};

/* A run is a flow's latest packet in this batch, with the segments merged into it. */
struct run {
	struct segment head;
	unsigned lane, count, total; /* It has `count` segments, with `total` bytes of payload. */
	struct rte_mbuf *tail;
	bool open; /* More segments may still be appended. */
};

static bool same(const uint8_t *a, const uint8_t *b, unsigned from, unsigned to)
{
	return memcmp(a + from, b + from, to - from) == 0;
}

static struct segment segment_of(const struct weft_batch *batch, unsigned lane)
{
	uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct weft_payload payload =
		weft_ip_payload(ip, batch->mbuf[lane]->data_len - WEFT_L3);
	const unsigned headers = payload.start + weft_tcp_header_size(ip + payload.start);

	return (struct segment){ip, ip + payload.start, weft_ingress_interfaces(batch)[lane],
				headers, payload.end - headers};
}

/* Compares the interfaces, the ports and the addresses. */
static bool same_flow(const struct segment *a, const struct segment *b)
{
	if (a->iface != b->iface || !same(a->tcp, b->tcp, 0, WEFT_TCP_SEQUENCE) ||
	    weft_is_ip4(a->ip) != weft_is_ip4(b->ip))
		return false;
	return weft_is_ip4(a->ip) ? same(a->ip, b->ip, WEFT_IP4_SOURCE, WEFT_IP4_SIZE)
				  : same(a->ip, b->ip, WEFT_IP6_SOURCE, WEFT_IP6_SIZE);
}

/* A checksum of 0xffff is valid, but GSO would recompute it as 0, so such a segment stays alone. */
static bool may_merge(const struct segment *segment, const struct rte_mbuf *mbuf)
{
	const bool ip4 = weft_is_ip4(segment->ip);

	return segment->size && mbuf->nb_segs == 1 && !(segment->tcp[WEFT_TCP_FLAGS] & NEVER) &&
	       segment->tcp == segment->ip + (ip4 ? WEFT_IP4_SIZE : WEFT_IP6_SIZE) &&
	       weft_get16(segment->tcp + WEFT_TCP_CHECKSUM) != 0xffff &&
	       !(ip4 && weft_get16(segment->ip + WEFT_IP4_CHECKSUM) == 0xffff);
}

/* The DSCP, ECN and flow label must be equal. `strict` adds TTL, DF and consecutive IPv4 IDs. */
static bool ip_continues(const struct run *run, const uint8_t *ip, bool strict)
{
	const uint8_t *head = run->head.ip;

	if (!weft_is_ip4(ip))
		return same(head, ip, 0, WEFT_IP6_LENGTH) &&
		       (!strict || head[WEFT_IP6_HOPS] == ip[WEFT_IP6_HOPS]);
	if (!strict)
		return same(head, ip, 0, WEFT_IP4_LENGTH);
	return same(head, ip, 0, WEFT_IP4_LENGTH) &&
	       same(head, ip, WEFT_IP4_FRAGMENT, WEFT_IP4_CHECKSUM) &&
	       weft_get16(ip + WEFT_IP4_ID) ==
		       (uint16_t)(weft_get16(head + WEFT_IP4_ID) + run->count);
}

/*
 * Returns whether `next` may be appended. It must be next in sequence, with the same
 * acknowledgement, flags, window and options, except that only the first segment may have CWR and
 * only the last PSH or FIN. With `strict`, GSO must be able to undo the merge exactly.
 */
static bool continues(const struct run *run, const struct segment *next, bool strict)
{
	const uint8_t *head = run->head.tcp, *tcp = next->tcp;

	return run->open && run->head.headers + run->total + next->size <= UINT16_MAX &&
	       (!strict || next->size <= run->head.size) && ip_continues(run, next->ip, strict) &&
	       weft_get32(tcp + WEFT_TCP_SEQUENCE) ==
		       weft_get32(head + WEFT_TCP_SEQUENCE) + run->total &&
	       same(head, tcp, WEFT_TCP_ACK, WEFT_TCP_FLAGS) &&
	       (tcp[WEFT_TCP_FLAGS] & ~LAST_ONLY) == (head[WEFT_TCP_FLAGS] & ~RTE_TCP_CWR_FLAG) &&
	       same(head, tcp, WEFT_TCP_FLAGS + 1, WEFT_TCP_CHECKSUM) &&
	       same(head, tcp, WEFT_TCP_CHECKSUM + 2, weft_tcp_header_size(tcp));
}

static void append(struct weft_batch *batch, struct run *run, const struct segment *next,
		   unsigned lane, bool strict)
{
	struct rte_mbuf *head = batch->mbuf[run->lane], *mbuf = batch->mbuf[lane];
	const uint8_t ending = next->tcp[WEFT_TCP_FLAGS] & LAST_ONLY;

	if (run->count++ == 1) {
		/* Ethernet padding must not end up inside the payload. */
		weft_shorten(head, WEFT_L3 + run->head.headers + run->total);
		head->ol_flags |= RTE_MBUF_F_RX_LRO;
		head->tso_segsz = run->head.size;
	}
	/* The segment leaves the batch, and its payload is chained to the run. */
	weft_keep(batch, weft_bit(lane), &weft_runner(batch)->counters.merged);
	rte_pktmbuf_adj(mbuf, WEFT_L3 + next->headers);
	weft_shorten(mbuf, next->size);
	run->tail->next = mbuf;
	run->tail = mbuf;
	run->total += next->size;
	run->open = !ending && (!strict || next->size == run->head.size);
	run->head.tcp[WEFT_TCP_FLAGS] |= ending;
	weft_ip_resize(run->head.ip, run->head.headers + run->total);
	head->nb_segs++;
	batch->length[run->lane] = head->pkt_len += next->size;
}

weft_lanes weft_gro_merge(struct weft_batch *batch, weft_lanes lanes, weft_lanes mergeable,
			  enum weft_gro mode)
{
	const bool strict = mode == WEFT_GRO_STRICT;
	struct run runs[WEFT_LANES], *end = runs;

	weft_for_each_lane(lane, lanes) {
		const struct segment segment = segment_of(batch, lane);
		const bool eligible =
			(mergeable & weft_bit(lane)) && may_merge(&segment, batch->mbuf[lane]);
		struct run *run = runs;

		while (run < end && !same_flow(&run->head, &segment))
			run++;
		if (run < end && eligible && continues(run, &segment, strict)) {
			append(batch, run, &segment, lane, strict);
			lanes &= ~weft_bit(lane);
			continue;
		}
		/*
		 * A segment that does not merge starts a new run, so that later ones cannot
		 * overtake it.
		 */
		*run = (struct run){segment,
				    lane,
				    1,
				    segment.size,
				    batch->mbuf[lane],
				    eligible && !(segment.tcp[WEFT_TCP_FLAGS] & LAST_ONLY)};
		end += run == end;
	}
	return lanes;
}

weft_lanes weft_gro_forwarded(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_router *router = context;
	struct weft_runner *runner = weft_runner(batch);
	weft_lanes tcp = 0, mergeable = 0;

	weft_for_each_lane(lane, lanes) {
		const struct rte_mbuf *mbuf = batch->mbuf[lane];
		const uint8_t *ip = batch->frame[lane] + WEFT_L3;
		const struct weft_payload payload = weft_ip_payload(ip, mbuf->data_len - WEFT_L3);

		/*
		 * Merging stops at a TCP fragment, since its flow is unknown and could be
		 * reordered.
		 */
		if (payload.protocol == IPPROTO_TCP && payload.fragment)
			break;
		if (payload.protocol != IPPROTO_TCP)
			continue;
		tcp |= weft_bit(lane);
		/* A damaged or oversized segment must be handled on its own, as without GRO. */
		if (batch->length[lane] <=
			    weft_adjacency_max_frame(&router->net, runner->adjacency[lane]) &&
		    !weft_l4_fault(mbuf, ip, payload))
			mergeable |= weft_bit(lane);
	}

	const weft_lanes left = weft_gro_merge(batch, tcp, mergeable, WEFT_GRO_STRICT);
	weft_for_each_lane(lane, left & mergeable) {
		if (batch->mbuf[lane]->nb_segs > 1) {
			batch->mbuf[lane]->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
			runner->marks.to_segment |= weft_bit(lane);
		}
	}
	return lanes & ~(tcp & ~left);
}
