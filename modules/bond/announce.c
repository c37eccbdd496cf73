/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread sends a bond's LACP frames and announcements from here. */
#include <weft/qdisc.h>

#include "bond/bond.h"
#include "ip/post.h"
#include "ip/stage.h"

bool weft_bond_send(struct weft_net *net, unsigned port, const uint8_t *frame)
{
	struct rte_mbuf *mbuf = weft_post_alloc(net, true);

	if (!mbuf)
		return false;
	memcpy(rte_pktmbuf_append(mbuf, WEFT_LACP_FRAME_SIZE), frame, WEFT_LACP_FRAME_SIZE);
	weft_mark_band(mbuf, WEFT_BAND_URGENT);
	weft_post(net, port, mbuf);
	return true;
}

/* One frame is enough to teach a switch. It names an IPv4 address if the interface has one. */
static bool announce(struct weft_net *net, unsigned index)
{
	const struct weft_iface *iface = &net->ifaces[index];
	struct rte_mbuf *mbuf = weft_post_alloc(net, false);
	struct weft_ip own = weft_iface_link_local(iface);

	if (!mbuf)
		return false;
	for (unsigned n = 0; n < weft_address_count(iface->addresses) && own.family != WEFT_IP4;
	     n++)
		if (iface->addresses->list[n].prefix.ip.family == WEFT_IP4)
			own = iface->addresses->list[n].prefix.ip;
	(own.family == WEFT_IP4 ? weft_arp_announce : weft_nd_announce)(iface, mbuf, &own);
	weft_post(net, index, mbuf);
	return true;
}

void weft_bond_announce(struct weft_bond *bond)
{
	struct weft_net *net = bond->bonds->net;

	for (; bond->next_to_announce < net->iface_end; bond->next_to_announce++) {
		const unsigned index = bond->next_to_announce;
		const struct weft_iface *iface = &net->ifaces[index];

		if (iface->kind && iface->link.up && !weft_mac_is_zero(&iface->link.mac) &&
		    (index == bond->iface || iface->parent == bond->iface) && !announce(net, index))
			return;
	}
	bond->next_to_announce = WEFT_MAX_INTERFACES;
}
