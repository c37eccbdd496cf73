/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage fragments packets to fit the MTU (RFC 791 3.2; for the router's own IPv6 packets, RFC
 * 8200 4.5). Each fragment is a copy, since the vector TX paths send only an mbuf's first segment.
 */
#include <rte_ip.h>

#include "ip/options.h"
#include "ip/segments.h"
#include "ip/stage.h"

static void mark_ip4(uint8_t *ip, unsigned offset, bool more)
{
	/* The packet may itself be a fragment, so its offset and MF flag carry over. */
	weft_put16(ip + WEFT_IP4_FRAGMENT, (weft_get16(ip + WEFT_IP4_FRAGMENT) + offset / 8) |
						   (more ? RTE_IPV4_HDR_MF_FLAG : 0));
	if (offset)
		weft_ip4_strip_uncopied(ip);
}

static void mark_ip6(uint8_t *ip, unsigned offset, bool more, uint32_t id)
{
	uint8_t *header = ip + WEFT_IP6_SIZE;

	weft_put16(header, ip[WEFT_IP6_NEXT] << 8);
	weft_put16(header + 2, offset | more);
	weft_put32(header + 4, id);
	ip[WEFT_IP6_NEXT] = IPPROTO_FRAGMENT;
}

static unsigned fragment_packet(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	const unsigned link_size = weft_link_size(batch, lane);
	const uint8_t *whole = batch->frame[lane] + WEFT_L3;
	const bool ip4 = weft_is_ip4(whole);
	const struct weft_payload payload = weft_ip_first_payload(whole);
	const unsigned added = ip4 ? 0 : WEFT_IP6_FRAGMENT_SIZE;
	const unsigned mtu = weft_ip_worker(router, batch)->egress[lane].max_frame - WEFT_L3;
	const unsigned most = RTE_ALIGN_FLOOR(mtu - payload.start - added, 8);
	const uint32_t id = weft_next_id(router, batch);
	struct weft_segments list = weft_segments_start(batch, lane, link_size + payload.start);

	if (mtu < payload.start + added + 8 || payload.end <= payload.start ||
	    WEFT_L3 + payload.end > batch->length[lane] ||
	    (ip4 &&
	     (weft_get16(whole + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_OFFSET_MASK) * 8u + payload.end >
		     UINT16_MAX))
		return WEFT_DROP_TOO_BIG;
	for (unsigned offset = 0, size = payload.end - payload.start; offset < size;
	     offset += most) {
		const unsigned part = RTE_MIN(most, size - offset);
		struct rte_mbuf *piece = weft_segments_add(&list, added, offset, part);

		if (!piece)
			return WEFT_DROP_NO_BUFFER;

		uint8_t *ip = rte_pktmbuf_mtod_offset(piece, uint8_t *, link_size);
		if (ip4)
			mark_ip4(ip, offset, offset + part < size);
		else
			mark_ip6(ip, offset, offset + part < size, id);
		weft_ip_resize(ip, payload.start + added + part);
	}
	weft_segments_finish(&list);
	return WEFT_DROP_NOTHING;
}

static void fragment(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_for_each_lane(lane, lanes)
		weft_drop_or_pass(batch, lane, fragment_packet(router, batch, lane),
				  weft_node_after_cut(batch, lane));
}

const struct weft_node weft_fragment = {
	.name = "fragment",
	.run = fragment,
	.next = WEFT_TO(TRANSMIT),
};
