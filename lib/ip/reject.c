/* SPDX-License-Identifier: BSD-3-Clause */
/* weft_reject() answers packets on behalf of a stage. The frames may not have been checked yet. */
#include <rte_ip.h>
#include <rte_tcp.h>

#include "ip/stage.h"

static bool is_virtual_mac(const struct weft_net *net, const struct weft_iface *iface,
			   const uint8_t *mac)
{
	const uint16_t vlan = weft_observe(iface->vlan);
	const struct weft_iface *holder = vlan ? &net->ifaces[weft_observe(iface->parent)] : iface;

	return weft_virtual_macs_have(weft_observe(holder->virtual_macs), mac, vlan);
}

static bool is_for_our_mac(const struct weft_net *net, struct weft_batch *batch, unsigned lane,
			   unsigned iface)
{
	const union weft_link_state link = weft_iface_link(&net->ifaces[iface]);
	const uint8_t *frame = batch->frame[lane];

	/* A routed frame has the next hop's MAC address by now. */
	if (weft_is_routed_out(net, batch, lane))
		return true;
	return !(frame[0] & RTE_ETHER_GROUP_ADDR) &&
	       (link.promiscuous || memcmp(frame, &link.mac, sizeof(link.mac)) == 0 ||
		is_virtual_mac(net, &net->ifaces[iface], frame));
}

/* Only a valid packet from one host to another may be answered (RFC 1812 4.3.2.7). */
static bool is_valid_unicast(const struct rte_mbuf *mbuf, const uint8_t *ip, bool is_ip4)
{
	const unsigned offset = ip - rte_pktmbuf_mtod(mbuf, const uint8_t *);

	if (ip[0] >> 4 != (is_ip4 ? 4 : 6) || offset + weft_ip_size(ip) > mbuf->pkt_len)
		return false;
	if (is_ip4 && (weft_ip_size(ip) < weft_ip4_header_size(ip) ||
		       rte_raw_cksum(ip, weft_ip4_header_size(ip)) != 0xffff))
		return false;

	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	return weft_ip_is_unicast(&source) && weft_ip_is_unicast(&destination);
}

/* The reset comes from the packet's destination, as RFC 9293 3.10.7.1 has it for a closed port. */
static void reset(struct weft_batch *batch, const struct rte_mbuf *cause, const uint8_t *ip,
		  unsigned iface)
{
	const struct weft_payload payload = weft_ip_payload(
		ip, rte_pktmbuf_mtod_offset(cause, const uint8_t *, cause->data_len) - ip);
	const uint8_t *tcp = ip + payload.start;

	if (payload.protocol != IPPROTO_TCP || payload.fragment ||
	    weft_l4_fault(cause, ip, payload) || (tcp[WEFT_TCP_FLAGS] & RTE_TCP_RST_FLAG))
		return;

	struct rte_mbuf *mbuf = weft_alloc(batch);
	if (!mbuf)
		return;

	const uint8_t flags = tcp[WEFT_TCP_FLAGS];
	const uint32_t length = payload.end - payload.start - weft_tcp_header_size(tcp) +
				!!(flags & RTE_TCP_SYN_FLAG) + !!(flags & RTE_TCP_FIN_FLAG);
	uint8_t *answer = memset(rte_pktmbuf_append(mbuf, WEFT_TCP_SIZE), 0, WEFT_TCP_SIZE);

	if (flags & RTE_TCP_ACK_FLAG)
		weft_put32(answer + WEFT_TCP_SEQUENCE, weft_get32(tcp + WEFT_TCP_ACK));
	else
		weft_put32(answer + WEFT_TCP_ACK, weft_get32(tcp + WEFT_TCP_SEQUENCE) + length);
	answer[WEFT_TCP_FLAGS - 1] = WEFT_TCP_SIZE / 4 << 4;
	answer[WEFT_TCP_FLAGS] =
		RTE_TCP_RST_FLAG | (flags & RTE_TCP_ACK_FLAG ? 0 : RTE_TCP_ACK_FLAG);
	weft_send(batch,
		  &(struct weft_datagram){weft_ip_destination(ip), weft_ip_source(ip), IPPROTO_TCP,
					  weft_get16(tcp + 2), weft_get16(tcp),
					  .dont_fragment = true, .scope = iface, .in_vrf = true},
		  mbuf);
}

void weft_reject(struct weft_batch *batch, weft_lanes lanes, unsigned reason,
		 enum weft_rejection answer)
{
	struct weft_router *router = weft_router_of(batch);
	const struct weft_marks *marks = weft_marks(batch);
	const weft_lanes asked =
		batch->port == WEFT_NO_PORT
			? 0
			: lanes & ~(marks->dropped | marks->taken | marks->to_group);
	const struct weft_headers *headers = weft_parse(batch, asked);

	weft_for_each_lane(lane, asked & (headers->ip4 | headers->ip6)) {
		const unsigned iface = weft_ingress_iface_of(&router->net, batch, lane);
		const uint8_t *ip = headers->ip[lane];

		if (!is_for_our_mac(&router->net, batch, lane, iface) ||
		    !is_valid_unicast(batch->mbuf[lane], ip, headers->ip4 & weft_bit(lane)))
			continue;
		if (answer == WEFT_REJECT_TCP_RESET && headers->fields[lane].proto == IPPROTO_TCP)
			reset(batch, batch->mbuf[lane], ip, iface);
		else
			weft_icmp_error_about(router, batch, batch->mbuf[lane], ip, iface,
					      answer == WEFT_REJECT_PROHIBITED
						      ? WEFT_DROP_PROHIBITED
						      : WEFT_DROP_CLOSED_PORT,
					      0);
	}
	weft_drop(batch, lanes, reason);
}
