/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts the users of the addresses and VLANs in a port's receive filter. */
#include "base/addr.h"
#include "port/internal.h"

struct weft_filter_mac *weft_rx_filter_find(struct weft_rx_filter *filter,
					    const struct weft_mac *mac)
{
	for (unsigned i = 0; i < filter->mac_count; i++)
		if (weft_mac_equal(&filter->macs[i].mac, mac))
			return &filter->macs[i];
	return NULL;
}

static unsigned *unlisted(struct weft_rx_filter *filter, const struct weft_mac *mac)
{
	return weft_mac_is_group(mac) ? &filter->unlisted_groups : &filter->unlisted_unicast;
}

void weft_port_add_mac(struct weft_port *port, const struct weft_mac *mac)
{
	struct weft_rx_filter *filter = &port->rx_filter;
	struct weft_filter_mac *entry = weft_rx_filter_find(filter, mac);

	if (entry) {
		entry->users++;
		return;
	}
	if (filter->mac_count < WEFT_FILTER_MACS)
		filter->macs[filter->mac_count++] = (struct weft_filter_mac){*mac, 1};
	else if ((*unlisted(filter, mac))++)
		return;
	filter->pending |= weft_mac_is_group(mac) ? WEFT_FILTER_GROUPS : WEFT_FILTER_UNICAST;
}

void weft_port_del_mac(struct weft_port *port, const struct weft_mac *mac)
{
	struct weft_rx_filter *filter = &port->rx_filter;
	struct weft_filter_mac *entry = weft_rx_filter_find(filter, mac);

	if (entry ? --entry->users : --*unlisted(filter, mac))
		return;
	filter->pending |= weft_mac_is_group(mac) ? WEFT_FILTER_GROUPS : WEFT_FILTER_UNICAST;
	if (entry)
		memmove(entry, entry + 1,
			(filter->macs + --filter->mac_count - entry) * sizeof(*entry));
}

static bool contains(const struct weft_mac_set *set, const struct weft_mac *mac)
{
	for (unsigned i = 0; i < set->count; i++)
		if (weft_mac_equal(&set->macs[i], mac))
			return true;
	return false;
}

void weft_mac_set_add(struct weft_mac_set *set, const struct weft_mac *mac)
{
	if (set->count < RTE_DIM(set->macs) && !contains(set, mac))
		set->macs[set->count++] = *mac;
}

void weft_port_replace_macs(struct weft_port *port, struct weft_mac_set *held,
			    const struct weft_mac_set *wanted)
{
	for (unsigned i = 0; i < held->count; i++)
		if (!contains(wanted, &held->macs[i]))
			weft_port_del_mac(port, &held->macs[i]);
	for (unsigned i = 0; i < wanted->count; i++)
		if (!contains(held, &wanted->macs[i]))
			weft_port_add_mac(port, &wanted->macs[i]);
	held->count = wanted->count;
	memcpy(held->macs, wanted->macs, wanted->count * sizeof(*held->macs));
}

bool weft_port_is_vf(const struct weft_port *port)
{
	return port->device && port->device->vf;
}

void weft_port_add_vlan(struct weft_port *port, uint16_t id)
{
	if (!port->rx_filter.vlan_users[id]++)
		port->rx_filter.pending |= WEFT_FILTER_VLANS;
}

void weft_port_del_vlan(struct weft_port *port, uint16_t id)
{
	if (!--port->rx_filter.vlan_users[id])
		port->rx_filter.pending |= WEFT_FILTER_VLANS;
}

void weft_port_add_promiscuous(struct weft_port *port)
{
	if (!port->rx_filter.promiscuous_users++)
		port->rx_filter.pending |= WEFT_FILTER_MODE;
}

void weft_port_del_promiscuous(struct weft_port *port)
{
	if (!--port->rx_filter.promiscuous_users)
		port->rx_filter.pending |= WEFT_FILTER_MODE;
}
