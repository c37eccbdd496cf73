/* SPDX-License-Identifier: BSD-3-Clause */
/* A VLAN is an interface for the frames of its parent that have one 802.1Q tag. */
#include "core/core.h"
#include "iface/group.h"

static void follow_parent(struct weft_net *net, unsigned index)
{
	struct weft_iface *vlan = &net->ifaces[index];
	union weft_link_state link = net->ifaces[vlan->parent].link;

	link.up &= !vlan->down;
	/* As in Linux, lowering a port's MTU lowers that of its VLANs for good. */
	if (vlan->own_mtu && link.mtu)
		link.mtu = vlan->own_mtu = RTE_MIN(vlan->own_mtu, (uint16_t)link.mtu);
	weft_iface_set_link(net, index, link);
}

static int set(struct weft_net *net, unsigned index, bool down, unsigned mtu,
	       struct weft_error *error)
{
	struct weft_iface *vlan = &net->ifaces[index];
	const struct weft_iface *parent = &net->ifaces[vlan->parent];

	if (mtu && (mtu < WEFT_MIN_MTU || mtu > parent->link.mtu))
		return weft_fail(error, EINVAL, "MTU %u is out of range; expected %d to %s's %u",
				 mtu, WEFT_MIN_MTU, parent->name, parent->link.mtu);
	if (mtu != vlan->own_mtu) {
		const struct weft_event event = {WEFT_EVENT_MTU, index, vlan->name,
						 mtu ?: parent->link.mtu};
		const int status = weft_modules_notify(net->weft, &event, error);

		if (status)
			return status;
	}
	vlan->down = down;
	vlan->own_mtu = mtu;
	follow_parent(net, index);
	weft_groups_refresh(net);
	return 0;
}

static const struct weft_iface_kind vlan_kind = {"vlan", set, follow_parent};

static int check(const struct weft_net *net, const struct weft_iface *parent, unsigned id,
		 struct weft_error *error)
{
	if (parent >= &net->ifaces[WEFT_MAX_PORTS] && !parent->kind->carries_vlans)
		return weft_fail(error, EINVAL, "%s is %s itself; expected a port, bond or bridge",
				 parent->name, parent->vlan ? "a VLAN" : "a virtual interface");
	if (parent->master_node == WEFT_NODE_AGGREGATE_INPUT)
		return weft_fail(error, EBUSY, "%s is a member of %s; put the VLAN on that",
				 parent->name, net->ifaces[parent->master].name);
	if (id < 1 || id >= RTE_ETHER_MAX_VLAN_ID)
		return weft_fail(error, EINVAL, "%u is not a VLAN id; expected 1 to 4094", id);
	if (parent->vlans && parent->vlans[id])
		return weft_fail(error, EEXIST, "%s already has VLAN %u, as %s", parent->name, id,
				 net->ifaces[parent->vlans[id] & WEFT_VLAN_IFACE].name);
	if (net->vlan_count == WEFT_MAX_VLANS)
		return weft_fail(error, ENOSPC, "the limit of %d VLANs is reached", WEFT_MAX_VLANS);
	return 0;
}

int weft_vlan_add(struct weft *weft, const struct weft_vlan *vlan, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_net *net = weft->net;
	const int parent = weft_iface_find(net, vlan->port, error);

	if (parent < 0)
		return parent;

	const struct weft_iface model = {.kind = &vlan_kind,
					 .parent = parent,
					 .port = net->ifaces[parent].port,
					 .vlan = vlan->id};
	const int index = weft_iface_check_name(net, vlan->name, error) ?: check(net, &net->ifaces[parent], vlan->id, error)
				  ?: weft_iface_add(net, vlan->name, &model, error);
	if (index < 0)
		return index;
	follow_parent(net, index);
	return 0;
}

int weft_vlan_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	const int index = weft_iface_find(weft->net, name, error);

	if (index < 0)
		return index;
	if (weft->net->ifaces[index].kind != &vlan_kind)
		return weft_fail(error, EINVAL, "%s is a %s; expected a VLAN", name,
				 weft->net->ifaces[index].kind->name);
	weft_iface_del(weft->net, index);
	return 0;
}

int weft_vlan_walk(struct weft *weft, int (*visit)(const struct weft_vlan *, void *context),
		   void *context)
{
	WEFT_LOCKED(weft);
	const struct weft_iface *ifaces = weft->net->ifaces;
	int status = 0;

	for (unsigned n = 0; n < weft->net->iface_end && !status; n++)
		if (ifaces[n].kind == &vlan_kind)
			status = visit(&(struct weft_vlan){ifaces[n].name,
							   ifaces[ifaces[n].parent].name,
							   ifaces[n].vlan},
				       context);
	return status;
}
