/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tells a sender that its packet does not fit a tunnel. A bridge has no address to send from, so as
 * in Linux the error comes out of the tunnel, as if the packet's destination had sent it.
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "vxlan/vxlan.h"

enum {
	MAX_ERROR4 = 576,
	MIN_IP6_MTU = 1280,
};

static bool may_answer(const uint8_t *frame, const uint8_t *ip, unsigned readable)
{
	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);

	return !((frame[0] | frame[RTE_ETHER_ADDR_LEN]) & RTE_ETHER_GROUP_ADDR) &&
	       weft_ip_is_unicast(&source) && weft_ip_is_unicast(&destination) &&
	       weft_icmp_may_answer(ip, readable);
}

static void answer(const struct weft_tunnel *tunnel, struct weft_batch *batch, const uint8_t *frame,
		   const uint8_t *cause, unsigned readable, unsigned mtu)
{
	const struct weft_ip peer = weft_ip_source(cause), self = weft_ip_destination(cause);
	const bool ip4 = weft_is_ip4(cause);
	const unsigned link_size = cause - frame;
	const unsigned headers = weft_ip_header_size(peer.family) + WEFT_ICMP_SIZE;
	const unsigned quoted = RTE_MIN(readable, ip4 ? MAX_ERROR4 : MIN_IP6_MTU) - headers;
	struct rte_mbuf *error = weft_alloc(batch);
	uint8_t *out =
		error ? (uint8_t *)rte_pktmbuf_append(error, link_size + headers + quoted) : NULL;

	if (!out) {
		rte_pktmbuf_free(error);
		return;
	}

	uint8_t *ip = out + link_size, *message = ip + headers - WEFT_ICMP_SIZE;

	memcpy(out, frame, link_size);
	memcpy(out, frame + RTE_ETHER_ADDR_LEN, RTE_ETHER_ADDR_LEN);
	memcpy(out + RTE_ETHER_ADDR_LEN, frame, RTE_ETHER_ADDR_LEN);
	weft_ip_write(ip, &self, &peer, ip4 ? IPPROTO_ICMP : IPPROTO_ICMPV6,
		      WEFT_ICMP_SIZE + quoted, WEFT_DEFAULT_TTL);
	message[0] = ip4 ? ICMP_DEST_UNREACH : ICMP6_PACKET_TOO_BIG;
	message[1] = ip4 ? ICMP_FRAG_NEEDED : 0;
	weft_put32(message + 4, mtu);
	memcpy(message + WEFT_ICMP_SIZE, cause, quoted);
	weft_payload_set_checksum(error, ip, WEFT_ICMP_CHECKSUM);
	weft_generate(batch,
		      (struct weft_injected){error, .iface = tunnel->iface, .port = WEFT_NO_PORT,
					     .node = WEFT_NODE_IFACE_RECEIVE});
}

bool weft_tunnel_refuse(const struct weft_tunnel *tunnel, struct weft_batch *batch, unsigned lane,
			unsigned tunnel_max_frame, unsigned path_max_frame)
{
	const uint8_t *frame = batch->frame[lane];
	const uint8_t *ip = weft_find_ip(frame, batch->length[lane]).ip;

	if (!ip ||
	    (weft_is_ip4(ip) && !(weft_get16(ip + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_DF_FLAG)))
		return false;

	/* A tag does not count against the tunnel's MTU, but takes room on the path. */
	const unsigned link_size = ip - frame, size = batch->length[lane] - link_size;
	const unsigned fitting = RTE_MIN(tunnel_max_frame - WEFT_L3,
					 path_max_frame - RTE_MIN(link_size, path_max_frame));
	/* No sender can go below its family's least MTU, so the outer packet is then fragmented. */
	const unsigned mtu =
		RTE_MAX(fitting, weft_is_ip4(ip) ? (unsigned)RTE_ETHER_MIN_MTU : MIN_IP6_MTU);

	if (size <= mtu)
		return false;
	if (may_answer(frame, ip, size) &&
	    weft_icmp_take_token(weft_router_of(batch), WEFT_DROP_TOO_BIG))
		answer(tunnel, batch, frame, ip, size, mtu);
	weft_drop(batch, weft_bit(lane), WEFT_DROP_TOO_BIG);
	return true;
}
