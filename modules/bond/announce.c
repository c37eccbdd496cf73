/* SPDX-License-Identifier: BSD-3-Clause */
/* The frames that the control thread sends for a bond. */
#include <weft/qdisc.h>

#include "bond/bond.h"
#include "ip/stage.h"

/* Returns NULL if that many packets are already waiting for the workers. */
static struct rte_mbuf *allocate(const struct weft_pipeline *pipeline, unsigned most_waiting)
{
	return pipeline->pools[0] && rte_ring_count(pipeline->posted) < most_waiting
		       ? rte_pktmbuf_alloc(pipeline->pools[0])
		       : NULL;
}

static void post(const struct weft_net *net, struct rte_mbuf *mbuf, unsigned iface)
{
	weft_mark_band(mbuf, WEFT_BAND_URGENT);
	weft_pipeline_post(net->pipeline,
			   (struct weft_injected){mbuf, .iface = iface, .port = WEFT_NO_PORT,
						  .node = WEFT_NODE_LINK_OUTPUT});
}

bool weft_bond_send(const struct weft_net *net, unsigned port, const uint8_t *frame)
{
	struct rte_mbuf *mbuf = allocate(net->pipeline, WEFT_POSTED_SIZE - 1);

	if (!mbuf)
		return false;
	memcpy(rte_pktmbuf_append(mbuf, WEFT_LACP_FRAME_SIZE), frame, WEFT_LACP_FRAME_SIZE);
	post(net, mbuf, port);
	return true;
}

/* An interface asks for its own address, which for IPv4 is an ARP announcement (RFC 5227 2.3). */
static bool announce(const struct weft_net *net, unsigned index)
{
	const struct weft_router *router = container_of(net, struct weft_router, net);
	const struct weft_iface *iface = &net->ifaces[index];
	struct rte_mbuf *mbuf = allocate(net->pipeline, WEFT_POSTED_SIZE / 2);
	struct weft_ip own = weft_iface_link_local(iface);

	if (!mbuf)
		return false;
	for (unsigned n = 0; n < weft_address_count(iface->addresses) && own.family != WEFT_IP4;
	     n++)
		if (iface->addresses->list[n].prefix.ip.family == WEFT_IP4)
			own = iface->addresses->list[n].prefix.ip;
	(own.family == WEFT_IP4 ? weft_arp_solicit : weft_nd_solicit)(router, mbuf, index, &own,
								      NULL);
	post(net, mbuf, index);
	return true;
}

void weft_bond_announce(struct weft_bond *bond)
{
	const struct weft_net *net = bond->bonds->net;

	for (; bond->next_to_announce < net->iface_end; bond->next_to_announce++) {
		const unsigned index = bond->next_to_announce;
		const struct weft_iface *iface = &net->ifaces[index];

		if (iface->kind && iface->link.up && !weft_mac_is_zero(&iface->link.mac) &&
		    (index == bond->iface || iface->parent == bond->iface) && !announce(net, index))
			return;
	}
	bond->next_to_announce = WEFT_MAX_INTERFACES;
}
