/* SPDX-License-Identifier: BSD-3-Clause */
/* Programs a port's receive filter into its device, and falls back on promiscuous mode. */
#include "base/addr.h"
#include "port/internal.h"

/* Each VLAN is a round trip to the PF or the hypervisor, and the control thread must not stall. */
#define VLANS_AT_ONCE 64

static struct rte_ether_addr ether_addr(const struct weft_mac *mac)
{
	struct rte_ether_addr address;

	memcpy(&address, mac, sizeof(address));
	return address;
}

/* Each program_*() returns whether the device took all of its part. */

static bool program_primary(struct weft_port *port)
{
	struct rte_ether_addr current, wanted = ether_addr(&port->mac);

	if (rte_eth_macaddr_get(port->ethdev, &current) == 0 &&
	    rte_is_same_ether_addr(&current, &wanted))
		return true;
	if (weft_port_has(port, WEFT_SHARED))
		return false;
	/* ethdev refuses a default address that is also a secondary one. */
	rte_eth_dev_mac_addr_remove(port->ethdev, &wanted);
	return (port->driver->set_mac
			? port->driver->set_mac(port, &wanted)
			: rte_eth_dev_default_mac_addr_set(port->ethdev, &wanted)) == 0;
}

static bool program_unicast(struct weft_port *port)
{
	struct weft_device_filter *programmed = &port->device->filter;
	struct weft_rx_filter *filter = &port->rx_filter;
	bool complete = !filter->unlisted_unicast;

	for (unsigned i = 0; i < programmed->unicast_count; i++) {
		struct rte_ether_addr address = ether_addr(&programmed->unicast[i]);

		if (!weft_rx_filter_find(filter, &programmed->unicast[i]))
			rte_eth_dev_mac_addr_remove(port->ethdev, &address);
	}
	programmed->unicast_count = 0;
	for (unsigned i = 0; i < filter->mac_count; i++) {
		const struct weft_mac *mac = &filter->macs[i].mac;
		struct rte_ether_addr address = ether_addr(mac);

		if (weft_mac_is_group(mac) || weft_mac_equal(mac, &port->mac))
			continue;
		/* ethdev does not pass on an address that the device already has. */
		if (rte_eth_dev_mac_addr_add(port->ethdev, &address, 0) == 0)
			programmed->unicast[programmed->unicast_count++] = *mac;
		else
			complete = false;
	}
	return complete;
}

/* A PF refuses a list that is too long as a whole, so shorter ones are tried in turn. */
static unsigned set_group_list(const struct weft_port *port, struct rte_ether_addr *groups,
			       unsigned count)
{
	count = RTE_MIN(count, port->driver->max_groups ?: count);
	while (rte_eth_dev_set_mc_addr_list(port->ethdev, groups, count) != 0 && count)
		count = rte_align32prevpow2(count - 1);
	return count;
}

/*
 * All-multicast mode makes a list needless, but the PF of an untrusted VF reports success and
 * leaves that mode off. So a VF gets both.
 */
static bool program_groups(struct weft_port *port)
{
	const struct weft_rx_filter *filter = &port->rx_filter;
	const bool all = rte_eth_allmulticast_enable(port->ethdev) == 0;
	struct rte_ether_addr groups[WEFT_FILTER_MACS];
	unsigned count = 0;

	if (!port->device->vf)
		return all;
	for (unsigned i = 0; i < filter->mac_count; i++)
		if (weft_mac_is_group(&filter->macs[i].mac))
			groups[count++] = ether_addr(&filter->macs[i].mac);

	const unsigned taken = set_group_list(port, groups, count);
	if (taken == count && !filter->unlisted_groups)
		return true;
	weft_port_notice(
		port, WEFT_NOTICE_GROUPS,
		"the VF takes %u of %u multicast groups, and gets the others only if it is "
		"trusted; " WEFT_TRUST_ADVICE,
		taken, count + filter->unlisted_groups);
	return all;
}

/* Tag 0 marks an untagged frame that carries a priority. A PF admits it by itself. */
static bool wants_vlan(const struct weft_port *port, unsigned id)
{
	return id ? port->rx_filter.vlan_users[id] : !port->device->vf;
}

static bool program_vlans(struct weft_port *port)
{
	bool *programmed = port->device->filter.vlans;
	unsigned calls = 0;

	if (!(port->device->setup.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER))
		return true;
	/* Removals go first, because they make room. */
	for (int on = 0; on <= 1; on++) {
		for (unsigned id = 0; id < WEFT_VLAN_IDS; id++) {
			if (wants_vlan(port, id) != on || programmed[id] == on)
				continue;
			if (calls++ == VLANS_AT_ONCE) {
				port->rx_filter.pending |= WEFT_FILTER_VLANS;
				return !(port->device->filter.refused & WEFT_FILTER_VLANS);
			}
			if (rte_eth_dev_vlan_filter(port->ethdev, id, on) != 0 && on) {
				weft_port_notice(port, WEFT_NOTICE_VLANS,
						 "the device's filter refused VLAN %u%s", id,
						 port->device->vf
							 ? "; its PF allows no more, or has given "
							   "the VF a VLAN of its own"
							 : ", so the port is promiscuous");
				return false;
			}
			programmed[id] = on;
		}
	}
	return true;
}

static void program_mode(struct weft_port *port)
{
	const uint32_t refused = port->device->filter.refused;
	const bool asked = port->config.promiscuous || port->rx_filter.promiscuous_users;
	const bool for_unicast = asked || refused & (WEFT_FILTER_PRIMARY | WEFT_FILTER_UNICAST);

	if (!asked && !refused) {
		rte_eth_promiscuous_disable(port->ethdev);
		return;
	}

	const int status = rte_eth_promiscuous_enable(port->ethdev);
	/* A device that has neither all-multicast nor promiscuous mode does not filter groups. */
	const bool has_no_modes = status == -ENOTSUP && !for_unicast;

	if (port->device->vf && for_unicast)
		weft_port_notice(port, WEFT_NOTICE_FILTER,
				 "the VF must be promiscuous%s, which works only if it is "
				 "trusted; " WEFT_TRUST_ADVICE,
				 asked ? "" : " to receive for a MAC address that its PF refused");
	else if (status && !has_no_modes && !weft_port_has(port, WEFT_VIRTUAL))
		weft_port_notice(port, WEFT_NOTICE_FILTER,
				 "the device cannot be promiscuous, so it may miss multicast and "
				 "frames for other MAC addresses");
}

void weft_rx_filter_service(struct weft_port *port)
{
	static const struct {
		uint32_t part;
		bool (*program)(struct weft_port *port);
	} parts[] = {
		{WEFT_FILTER_PRIMARY, program_primary},
		{WEFT_FILTER_UNICAST, program_unicast},
		{WEFT_FILTER_GROUPS, program_groups},
		{WEFT_FILTER_VLANS, program_vlans},
	};
	const uint32_t pending = port->rx_filter.pending;
	uint32_t *refused = &port->device->filter.refused;

	port->rx_filter.pending = 0;
	if (!pending || weft_port_has(port, WEFT_UNFILTERED))
		return;
	for (size_t i = 0; i < RTE_DIM(parts); i++) {
		if (!(pending & parts[i].part))
			continue;
		if (parts[i].program(port))
			*refused &= ~parts[i].part;
		else
			*refused |= parts[i].part;
	}
	program_mode(port);
}

void weft_rx_filter_apply(struct weft_port *port)
{
	port->mac = weft_mac_is_zero(&port->config.mac) ? port->device->mac : port->config.mac;
	port->rx_filter.pending |= WEFT_FILTER_PRIMARY | WEFT_FILTER_UNICAST;
	weft_rx_filter_service(port);
}

/* PMDs differ on what outlives a stop or a reset, so every entry is programmed again. */
void weft_rx_filter_start(struct weft_port *port)
{
	for (unsigned id = 0; id < WEFT_VLAN_IDS; id++)
		port->device->filter.vlans[id] &= !wants_vlan(port, id);
	port->rx_filter.pending |= WEFT_FILTER_GROUPS | WEFT_FILTER_VLANS;
	weft_rx_filter_apply(port);
}
