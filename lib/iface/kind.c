/* SPDX-License-Identifier: BSD-3-Clause */
/* Modules that add a kind of interface share these functions. */
#include <weft/port.h>

#include "core/module.h"
#include "iface/net.h"

int weft_iface_find_kind(const struct weft_net *net, const char *name,
			 const struct weft_iface_kind *kind, struct weft_error *error)
{
	const int index = weft_iface_find(net, name, error);

	if (index >= 0 && net->ifaces[index].kind != kind)
		return weft_fail(error, EINVAL, "%s is a %s; expected a %s", name,
				 net->ifaces[index].kind->name, kind->name);
	return index;
}

int weft_iface_check_crossed(const struct weft_net *net, unsigned index, struct weft_error *error)
{
	if (net->ifaces[index].loopback)
		return weft_fail(error, EINVAL,
				 "no packet crosses %s, which is a loopback for addresses; "
				 "use the interface that they come in by",
				 net->ifaces[index].name);
	return 0;
}

int weft_iface_check_unused(const struct weft_net *net, unsigned index, struct weft_error *error)
{
	const struct weft_iface *iface = &net->ifaces[index];

	for (const struct weft_iface *user = net->ifaces;
	     (iface->members || iface->children) && user < net->ifaces + net->iface_end; user++) {
		if (user->kind && user->master == index)
			return weft_fail(error, EBUSY,
					 "%s has the member %s; give that `nomaster` first",
					 iface->name, user->name);
		if (user->kind && user->parent == index)
			return weft_fail(error, EBUSY, "%s has the VLAN %s; delete that first",
					 iface->name, user->name);
	}
	return 0;
}

int weft_iface_configure(struct weft_net *net, unsigned index, bool down, unsigned mtu,
			 unsigned usual_mtu, struct weft_error *error)
{
	struct weft_iface *iface = &net->ifaces[index];
	const struct weft_event event = {WEFT_EVENT_MTU, index, iface->name, mtu ?: usual_mtu};

	if (mtu && (mtu < WEFT_MIN_MTU || mtu > WEFT_MAX_MTU))
		return weft_fail(error, EINVAL, "MTU %u is out of range; expected %d to %d", mtu,
				 WEFT_MIN_MTU, WEFT_MAX_MTU);

	const int status =
		mtu == iface->own_mtu ? 0 : weft_modules_notify(net->weft, &event, error);
	if (status)
		return status;
	iface->down = down;
	iface->own_mtu = mtu;
	return 0;
}

/* An aggregate's member has no VLANs, so interface-input would have nothing to decide. */
static unsigned first_node_of(const struct weft_iface *port)
{
	if (port->master_node == WEFT_NODE_AGGREGATE_INPUT)
		return WEFT_NODE_AGGREGATE_INPUT;
	return port->master_node || port->taken_vlans ? WEFT_NODE_IFACE_INPUT : WEFT_NODE_ETH_INPUT;
}

static void choose_first_node(struct weft_net *net, unsigned index)
{
	if (index < WEFT_MAX_PORTS)
		weft_publish(net->pipeline->first_nodes[index], first_node_of(&net->ifaces[index]));
}

void weft_iface_divert(struct weft_net *net, unsigned index, unsigned node, void *membership)
{
	struct weft_iface *iface = &net->ifaces[index];

	weft_publish(iface->membership, membership);
	weft_publish(iface->master_node, node);
	choose_first_node(net, index);
	if (iface->vlan) {
		struct weft_iface *parent = &net->ifaces[iface->parent];

		weft_publish(parent->taken_vlans, parent->taken_vlans + (node ? 1 : -1));
		choose_first_node(net, iface->parent);
	}
	weft_rcu_synchronize(net->rcu);
}
