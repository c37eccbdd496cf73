/* SPDX-License-Identifier: BSD-3-Clause */
/* Ports and VLANs as interfaces. */
#include <ctype.h>
#include <stdlib.h>

#include <rte_ether.h>
#include <rte_string_fns.h>

#include "iface/group.h"
#include "iface/neighbor.h"
#include "ip/route.h"

int weft_iface_find(const struct weft_net *net, const char *name, struct weft_error *error)
{
	for (unsigned iface = 0; name && *name && iface < net->iface_end; iface++)
		if (strcmp(net->ifaces[iface].name, name) == 0)
			return iface;
	return weft_fail(error, ENODEV,
			 "there is no interface '%.64s'; expected the name of a port or VLAN",
			 name ? name : "");
}

static int check_name(const struct weft_net *net, const char *name, struct weft_error *error)
{
	const size_t length = name ? strnlen(name, WEFT_NAME_SIZE) : 0;
	bool plain = length > 0 && length < WEFT_NAME_SIZE;

	for (size_t at = 0; at < length; at++)
		plain &= name[at] != '#' && name[at] != ' ' && !iscntrl((unsigned char)name[at]);
	if (!plain)
		return weft_fail(error, EINVAL,
				 "that is not a name for an interface; "
				 "expected 1 to %d characters, without space or '#'",
				 WEFT_NAME_SIZE - 1);
	if (weft_iface_find(net, name, NULL) >= 0)
		return weft_fail(error, EEXIST, "interface %s exists; expected a new name", name);
	return 0;
}

static void occupy(struct weft_net *net, unsigned index, const char *name, unsigned port,
		   unsigned vlan)
{
	struct weft_iface *iface = &net->ifaces[index];

	rte_strscpy(iface->name, name, sizeof(iface->name));
	iface->port = port;
	iface->vlan = vlan;
	net->iface_end = RTE_MAX(net->iface_end, index + 1);
}

int weft_iface_add_port(struct weft_net *net, unsigned port, const char *name,
			struct weft_error *error)
{
	const int status = check_name(net, name, error);

	if (!status)
		occupy(net, port, name, port, 0);
	return status;
}

int weft_iface_add_vlan(struct weft_net *net, const struct weft_vlan *vlan,
			struct weft_error *error)
{
	const int status = check_name(net, vlan->name, error);
	const int port = status ? status : weft_iface_find(net, vlan->port, error);
	unsigned index = WEFT_MAX_PORTS;

	if (port < 0)
		return port;
	if (port >= WEFT_MAX_PORTS)
		return weft_fail(error, EINVAL, "%s is a VLAN itself; expected a port", vlan->port);
	if (vlan->id < 1 || vlan->id >= RTE_ETHER_MAX_VLAN_ID)
		return weft_fail(error, EINVAL, "%u is not a VLAN id; expected 1 to 4094",
				 vlan->id);

	struct weft_link *link = &net->links[port];
	if (link->vlans && link->vlans[vlan->id])
		return weft_fail(error, EEXIST, "%s already has VLAN %u, as %s", vlan->port,
				 vlan->id, net->ifaces[link->vlans[vlan->id]].name);
	if (net->vlan_count == WEFT_MAX_VLANS)
		return weft_fail(error, ENOSPC, "the limit of %d VLANs is reached", WEFT_MAX_VLANS);
	if (!link->vlans)
		weft_publish(link->vlans, calloc(RTE_ETHER_MAX_VLAN_ID + 1, sizeof(*link->vlans)));
	if (!link->vlans)
		return weft_fail_memory(error, "a VLAN");
	while (net->ifaces[index].name[0])
		index++;
	occupy(net, index, vlan->name, port, vlan->id);
	weft_publish(net->vlan_count, net->vlan_count + 1);
	weft_publish(link->vlans[vlan->id], index);
	return 0;
}

void weft_iface_del(struct weft_net *net, unsigned index)
{
	struct weft_iface *iface = &net->ifaces[index];

	for (unsigned vlan = WEFT_MAX_PORTS; !iface->vlan && vlan < net->iface_end; vlan++)
		if (net->ifaces[vlan].name[0] && net->ifaces[vlan].port == index)
			weft_iface_del(net, vlan);
	if (iface->vlan)
		weft_publish(net->links[iface->port].vlans[iface->vlan], 0);
	weft_iface_address_flush(net, index);
	weft_routes_forget(net, index);
	/* Old reports must not bring its neighbours back, or land on the index's next user. */
	weft_rcu_synchronize(net->rcu);
	weft_neighbors_read_reports(net);
	weft_neighbors_forget(net, index);
	weft_rcu_synchronize(net->rcu);
	weft_publish(net->vlan_count, net->vlan_count - !!iface->vlan);
	iface->name[0] = '\0';
}

/* RFC 4291 appendix A. */
static struct weft_ip link_local_of(const struct weft_mac *mac)
{
	const uint8_t *b = mac->bytes;

	if (weft_mac_is_zero(mac))
		return (struct weft_ip){0};
	return (struct weft_ip){
		WEFT_IP6, {0xfe, 0x80, [8] = b[0] ^ 2, b[1], b[2], 0xff, 0xfe, b[3], b[4], b[5]}};
}

void weft_link_update(struct weft_net *net, unsigned port, const struct weft_link_state *state)
{
	struct weft_link *link = &net->links[port];

	link->state = *state;
	link->link_local = link_local_of(&state->mac);
	weft_neighbors_follow_link(net, port);
	net->groups_outdated = true;
	weft_groups_refresh(net);
}
