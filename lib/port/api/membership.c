/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps each port's receive filter in step with the interfaces above it: their VLAN ids and MAC
 * addresses, the promiscuous mode of a bridge's members, and the
 * multicast groups of IPv6 neighbour discovery. After any change it works out the whole of what is
 * needed, so a bulk change costs one pass, and no order of events can leave an entry behind.
 */
#include <weft/module.h>

#include "base/bits.h"
#include "core/core.h"
#include "iface/net.h"
#include "port/port.h"

struct needs {
	struct weft_mac_set macs;
	bool vlans[WEFT_VLAN_IDS];
	bool promiscuous;
};

struct membership {
	struct needs held[WEFT_MAX_PORTS], wanted[WEFT_MAX_PORTS];
	bool outdated;
	uint32_t address_changes; /* This is the count that `held` reflects. */
};

/* RFC 4291 2.7.1 gives the group, and RFC 2464 section 7 its MAC address. */
static void add_solicited_node(struct weft_mac_set *groups, const struct weft_ip *ip)
{
	const uint8_t *b = ip->bytes;

	if (ip->family == WEFT_IP6)
		weft_mac_set_add(groups,
				 &(struct weft_mac){{0x33, 0x33, 0xff, b[13], b[14], b[15]}});
}

static void add_needs(struct needs *needs, const struct weft_net *net,
		      const struct weft_iface *iface)
{
	static const struct weft_mac all_nodes = {{0x33, 0x33, 0, 0, 0, 1}};
	static const struct weft_mac all_routers = {{0x33, 0x33, 0, 0, 0, 2}};
	const struct weft_ip link_local = weft_iface_link_local(iface);

	needs->vlans[iface->vlan] = true;
	needs->promiscuous |= iface->master_node && net->ifaces[iface->master].kind->switches;
	if (iface->member_ports && weft_mac_is_unicast(&iface->link.mac))
		weft_mac_set_add(&needs->macs, &iface->link.mac);
	weft_mac_set_add(&needs->macs, &all_nodes);
	weft_mac_set_add(&needs->macs, &all_routers);
	add_solicited_node(&needs->macs, &link_local);
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++)
		add_solicited_node(&needs->macs, &iface->addresses->list[n].prefix.ip);
}

static void apply(struct weft_port *port, struct needs *held, const struct needs *wanted)
{
	weft_port_replace_macs(port, &held->macs, &wanted->macs);
	for (unsigned id = 1; id < WEFT_VLAN_IDS; id++)
		if (held->vlans[id] != wanted->vlans[id])
			(wanted->vlans[id] ? weft_port_add_vlan : weft_port_del_vlan)(port, id);
	if (held->promiscuous != wanted->promiscuous)
		(wanted->promiscuous ? weft_port_add_promiscuous : weft_port_del_promiscuous)(port);
	held->promiscuous = wanted->promiscuous;
	memcpy(held->vlans, wanted->vlans, sizeof(held->vlans));
}

static void update(struct weft *weft, void *state, uint64_t now_ms)
{
	const struct weft_net *net = weft->net;
	struct membership *membership = state;

	if (!membership->outdated && membership->address_changes == net->address_changes)
		return;
	membership->outdated = false;
	membership->address_changes = net->address_changes;
	weft_for_each_port(port, weft)
		memset(&membership->wanted[port->index], 0, sizeof(*membership->wanted));
	for (unsigned index = 0; index < net->iface_end; index++)
		weft_for_each_bit(port, weft_iface_ports(net, index))
			add_needs(&membership->wanted[port], net, &net->ifaces[index]);
	weft_for_each_port(port, weft)
		apply(port, &membership->held[port->index], &membership->wanted[port->index]);
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	struct membership *membership = state;

	/* A deleted port took its filter with it, so a new one starts from nothing. */
	if (event->kind == WEFT_EVENT_ADDED && event->interface < WEFT_MAX_PORTS)
		memset(&membership->held[event->interface], 0, sizeof(*membership->held));
	membership->outdated = true;
	return 0;
}

const struct weft_module weft_membership_module = {
	.name = "membership",
	.state_size = sizeof(struct membership),
	.periodic = update,
	.event = on_event,
};
