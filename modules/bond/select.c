/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the members that a bond uses, and shares the flows among them. */
#include <weft/port.h>

#include "bond/bond.h"
#include "core/core.h"

enum {
	DEFAULT_PRIORITY = 0x8000,
};

static const char too_few[] = "fewer than min-links members are ready";

static const struct weft_lacp *lacp_of(const struct weft_bond *bond, unsigned port)
{
	return &bond->bonds->members[port].lacp;
}

/* Returns the largest group of members with one partner. The present one wins a tie. */
static uint32_t choose_aggregate(const struct weft_bond *bond, uint32_t candidates)
{
	uint32_t best = 0;
	unsigned best_score = 0;

	weft_for_each_bit(port, candidates) {
		uint32_t group = 0;

		weft_for_each_bit(other, candidates)
			if (weft_lacp_same_group(lacp_of(bond, port), lacp_of(bond, other)))
				group |= weft_bit(other);

		const unsigned score = 2 * weft_count_bits(group) + !!(group & bond->selected);
		if (score > best_score) {
			best = group;
			best_score = score;
		}
	}
	return best;
}

static bool has_enough(const struct weft_bond *bond)
{
	return (unsigned)weft_count_bits(bond->selected) >= bond->config.min_links;
}

/* Runs selection and the mux machines. Returns the members that may distribute. */
static uint32_t negotiate(struct weft_bond *bond, uint32_t up, uint32_t *collecting,
			  uint64_t now_ms)
{
	const struct weft_iface *iface = &bond->bonds->net->ifaces[bond->iface];
	uint32_t candidates = 0, distributing = 0;

	weft_for_each_bit(port, iface->member_ports) {
		struct weft_lacp *lacp = &bond->bonds->members[port].lacp;

		weft_lacp_configure(
			lacp, &(struct weft_lacp_end){
				      .system_priority = DEFAULT_PRIORITY,
				      .system = bond->mac,
				      .key = bond - bond->bonds->list + 1,
				      .port_priority = DEFAULT_PRIORITY,
				      .port = port + 1,
				      .state = WEFT_LACP_ACTIVE | WEFT_LACP_AGGREGATABLE |
					       (bond->config.fast ? WEFT_LACP_SHORT_TIMEOUT : 0),
			      });
		weft_lacp_enable(lacp, up & weft_bit(port), now_ms);
		if (weft_lacp_has_partner(lacp) && !weft_lacp_is_looped(lacp) && !iface->down)
			candidates |= weft_bit(port);
	}
	bond->selected = choose_aggregate(bond, candidates);
	*collecting = 0;
	weft_for_each_bit(port, iface->member_ports) {
		struct weft_lacp *lacp = &bond->bonds->members[port].lacp;

		/* A bond without a carrier drops what it gets, so the partner must not send. */
		weft_lacp_select(lacp, (bond->selected & weft_bit(port)) && has_enough(bond));
		*collecting |= lacp->actor.state & WEFT_LACP_COLLECTING ? weft_bit(port) : 0;
		distributing |= lacp->actor.state & WEFT_LACP_DISTRIBUTING ? weft_bit(port) : 0;
	}
	return distributing;
}

static unsigned least_loaded(const unsigned *loads, uint32_t ports)
{
	unsigned least = __builtin_ctz(ports);

	weft_for_each_bit(port, ports)
		least = loads[port] < loads[least] ? port : least;
	return least;
}

/* A slot moves only if its member has left, or to even the load when another has joined. */
static void share_slots(struct weft_bond *bond, uint32_t ports)
{
	unsigned loads[UINT8_MAX + 1] = {0};

	for (unsigned slot = 0; slot < WEFT_BOND_SLOTS; slot++)
		loads[bond->slots[slot]]++;
	for (unsigned slot = 0; slot < WEFT_BOND_SLOTS; slot++) {
		const unsigned old = bond->slots[slot];
		const unsigned least = ports ? least_loaded(loads, ports) : WEFT_NO_PORT;
		const bool is_usable = old != WEFT_NO_PORT && (ports & weft_bit(old));

		if (is_usable && ((bond->distributing & weft_bit(least)) ||
				  loads[old] <= WEFT_BOND_SLOTS / weft_count_bits(ports) ||
				  loads[old] <= loads[least] + 1))
			continue;
		loads[old]--;
		loads[least]++;
		weft_publish(bond->slots[slot], least);
	}
}

/*
 * A running bond keeps the address of its first member for as long as it has any, as in Linux.
 * Before the start, the order of joining must not count, since a saved configuration loses it.
 */
static void choose_mac(struct weft_bond *bond)
{
	if (!weft_bond_members(bond) || !bond->bonds->net->weft->housekeeping)
		bond->mac = bond->config.mac;
	weft_for_each_bit(port, weft_bond_members(bond))
		if (weft_mac_is_zero(&bond->mac))
			bond->mac = bond->bonds->net->ifaces[port].link.mac;
}

static void update_link(struct weft_bond *bond)
{
	struct weft_net *net = bond->bonds->net;
	struct weft_iface *iface = &net->ifaces[bond->iface];
	unsigned mtu = iface->own_mtu ?: iface->member_ports ? WEFT_MAX_MTU : RTE_ETHER_MTU, up = 0;

	weft_for_each_bit(port, iface->member_ports) {
		mtu = RTE_MIN(mtu, (unsigned)net->ifaces[port].link.mtu ?: mtu);
		up += net->ifaces[port].link.up;
	}
	/* A member with a lower MTU lowers the bond's for good, as a port does its VLANs'. */
	iface->own_mtu = RTE_MIN((unsigned)iface->own_mtu, mtu);
	if (bond->config.mode == WEFT_BOND_LACP)
		up = weft_count_bits(bond->distributing);

	const union weft_link_state link = {
		.mac = bond->mac, .mtu = mtu, .up = !iface->down && up >= bond->config.min_links};
	if (link.word != iface->link.word)
		weft_iface_set_link(net, bond->iface, link);
}

void weft_bond_update(struct weft_bond *bond, uint64_t now_ms)
{
	uint32_t up = 0;

	choose_mac(bond);
	weft_for_each_bit(port, weft_bond_members(bond))
		up |= (uint32_t)bond->bonds->net->ifaces[port].link.up << port;

	uint32_t collecting = weft_bond_members(bond), distributing = up;

	if (bond->config.mode == WEFT_BOND_LACP)
		distributing = negotiate(bond, up, &collecting, now_ms);
	else if (bond->config.mode == WEFT_BOND_ACTIVE_BACKUP)
		collecting = distributing = (bond->distributing & up) ?: up & -up;
	weft_publish(bond->collecting, collecting);
	if (distributing != bond->distributing) {
		if (bond->config.mode == WEFT_BOND_ACTIVE_BACKUP && bond->distributing)
			bond->next_to_announce = 0;
		bond->failovers += weft_count_bits(bond->distributing & ~distributing);
		weft_for_each_bit(port, bond->distributing & ~distributing)
			bond->bonds->members[port].flaps++;
		share_slots(bond, distributing);
		weft_publish(bond->distributing, distributing);
	}
	update_link(bond);
}

static const char *why_not_aggregated(const struct weft_bond *bond, unsigned port)
{
	const struct weft_lacp *lacp = lacp_of(bond, port);

	if (!weft_lacp_has_partner(lacp))
		return "no LACP partner answers";
	if (lacp->actor.state & WEFT_LACP_EXPIRED)
		return "the partner has fallen silent";
	if (weft_lacp_is_looped(lacp))
		return "the link loops back to this bond";
	if (!(bond->selected & weft_bit(port)))
		return lacp->partner.state & WEFT_LACP_AGGREGATABLE
			       ? "its partner's system or key differs from the other members'"
			       : "the partner will not aggregate this link";
	if (!has_enough(bond))
		return too_few;
	return lacp->partner.state & WEFT_LACP_IN_SYNC ? "the partner is not collecting"
						       : "the partner is not in sync";
}

const char *weft_bond_why_unused(const struct weft_bond *bond, unsigned port)
{
	const struct weft_iface *ifaces = bond->bonds->net->ifaces;

	if (ifaces[bond->iface].down)
		return "the bond is set down";
	if (!ifaces[port].link.up)
		return ifaces[port].down ? "the port is set down" : "the link is down";
	if (!(bond->distributing & weft_bit(port)))
		return bond->config.mode == WEFT_BOND_LACP ? why_not_aggregated(bond, port)
							   : "it is a backup";
	return ifaces[bond->iface].link.up ? NULL : too_few;
}
