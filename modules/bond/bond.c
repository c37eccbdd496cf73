/* SPDX-License-Identifier: BSD-3-Clause */
/* A bond is an interface. Its LACP runs on the control thread, so it keeps time while workers
 * sleep. */
#include "bond/bond.h"

#include <stdlib.h>

#include "base/ring.h"
#include "base/time.h"
#include "core/core.h"
#include "port/port.h"

enum {
	INBOX_SIZE = 16, /* Each member has its own, so one link cannot crowd out another's LACP. */
};

static int set(struct weft_net *net, unsigned index, bool down, unsigned mtu,
	       struct weft_error *error)
{
	const struct weft_iface *iface = &net->ifaces[index];
	unsigned usual_mtu = iface->member_ports ? WEFT_MAX_MTU : RTE_ETHER_MTU;

	weft_for_each_bit(port, iface->member_ports) {
		const struct weft_iface *member = &net->ifaces[port];

		if (mtu > member->link.mtu)
			return weft_fail(error, EINVAL,
					 "MTU %u is above the member %s's %u; raise that first",
					 mtu, member->name, member->link.mtu);
		usual_mtu = RTE_MIN(usual_mtu, (unsigned)member->link.mtu);
	}

	const int status = weft_iface_configure(net, index, down, mtu, usual_mtu, error);
	if (!status)
		weft_bond_update(iface->state, weft_now_ms());
	return status;
}

static int admit(struct weft_net *net, unsigned index, unsigned port, struct weft_error *error)
{
	const struct weft_iface *iface = &net->ifaces[port];

	if (port >= WEFT_MAX_PORTS)
		return weft_fail(error, EINVAL, "%s is a %s; a bond's members must be ports",
				 iface->name, iface->kind->name);
	return weft_iface_check_unused(net, port, error);
}

static bool send_lacpdu(struct weft_net *net, unsigned port, const struct weft_lacp *lacp)
{
	uint8_t frame[WEFT_LACP_FRAME_SIZE];

	weft_lacpdu_write(frame, &net->ifaces[port].link.mac,
			  &(struct weft_lacpdu){lacp->actor, lacp->partner});
	return weft_bond_send(net, port, frame);
}

static void join(struct weft_net *net, unsigned index, unsigned port)
{
	struct weft_bond *bond = net->ifaces[index].state;
	struct weft_bond_member *member = &bond->bonds->members[port];

	*member = (struct weft_bond_member){bond, member->inbox};
	rte_ring_reset(member->inbox);
	net->ifaces[index].member_ports |= weft_bit(port);
	weft_port_add_mac(net->weft->ports[port], &weft_slow_protocols_group);
	weft_iface_divert(net, port, WEFT_NODE_AGGREGATE_INPUT, NULL);
	weft_bond_update(bond, weft_now_ms());
}

static void leave(struct weft_net *net, unsigned index, unsigned port)
{
	struct weft_bond *bond = net->ifaces[index].state;
	struct weft_lacp *lacp = &bond->bonds->members[port].lacp;

	net->ifaces[index].member_ports &= ~weft_bit(port);
	weft_bond_update(bond, weft_now_ms());
	weft_iface_divert(net, port, 0, NULL);
	weft_port_del_mac(net->weft->ports[port], &weft_slow_protocols_group);
	/* The link stays up, so the partner would otherwise go on using it until its timeout. */
	if (lacp->enabled && net->ifaces[port].link.up) {
		weft_lacp_select(lacp, false);
		send_lacpdu(net, port, lacp);
	}
}

static void follow_member(struct weft_net *net, unsigned index, unsigned port)
{
	weft_bond_update(net->ifaces[index].state, weft_now_ms());
}

const struct weft_iface_kind weft_bond_kind = {
	.name = "bond",
	.set = set,
	.admit = admit,
	.join = join,
	.leave = leave,
	.follow_member = follow_member,
	.carries_vlans = true,
};

int weft_bond_add(struct weft_bonds *bonds, const char *name, const struct weft_bond_config *config,
		  struct weft_error *error)
{
	struct weft_bond *bond = bonds->list;

	while (bond < bonds->list + WEFT_MAX_BONDS && bond->iface)
		bond++;
	if (bond == bonds->list + WEFT_MAX_BONDS)
		return weft_fail(error, ENOSPC, "the limit of %d bonds is reached", WEFT_MAX_BONDS);
	*bond = (struct weft_bond){
		.config = *config, .bonds = bonds, .next_to_announce = WEFT_MAX_INTERFACES};
	memset(bond->slots, WEFT_NO_PORT, sizeof(bond->slots));

	const struct weft_iface model = {.kind = &weft_bond_kind,
					 .parent = WEFT_NO_IFACE,
					 .port = WEFT_NO_PORT,
					 .output_node = WEFT_NODE_AGGREGATE_OUTPUT,
					 .state = bond};
	const int index = weft_iface_add(bonds->net, name, &model, error);
	if (index < 0)
		return index;
	bond->iface = index;
	weft_bond_update(bond, weft_now_ms());
	return 0;
}

int weft_bond_del(struct weft_bonds *bonds, const char *name, struct weft_error *error)
{
	struct weft_net *net = bonds->net;
	const int index = weft_iface_find_kind(net, name, &weft_bond_kind, error);
	const int status = index < 0 ? index : weft_iface_check_unused(net, index, error);

	if (status)
		return status;

	struct weft_bond *bond = net->ifaces[index].state;

	weft_iface_del(net, index);
	bond->iface = 0;
	return 0;
}

static void read_inbox(struct weft_net *net, struct weft_bond_member *member, unsigned port,
		       uint64_t now_ms)
{
	uint8_t frame[WEFT_LACP_FRAME_SIZE];

	for (unsigned left = rte_ring_count(member->inbox);
	     left && rte_ring_sc_dequeue_elem(member->inbox, frame, sizeof(frame)) == 0; left--) {
		if (weft_slow_classify(frame, sizeof(frame)) == WEFT_SLOW_MARKER) {
			weft_marker_answer(frame, &net->ifaces[port].link.mac);
			weft_bond_send(net, port, frame);
			continue;
		}

		const struct weft_lacpdu pdu = weft_lacpdu_read(frame);

		weft_lacp_receive(&member->lacp, &pdu, now_ms);
		member->lacpdus_received++;
	}
}

/* Returns whether the port has dropped frames unread since the last call. */
static bool has_overflowed(struct weft_port *port, struct weft_bond_member *member)
{
	const uint64_t before = member->rx_missed;
	struct weft_port_info info;

	weft_port_describe(port, &info);
	member->rx_missed = info.rx_missed + info.rx_no_buffer;
	return member->rx_missed != before;
}

/*
 * A saturated port loses LACPDUs along with other frames, and dropping the member would only
 * overload the rest. So while it overflows, its partner has the long timeout.
 */
static void check_timeout(struct weft_port *port, struct weft_bond_member *member, uint64_t now_ms)
{
	struct weft_lacp *lacp = &member->lacp;

	if (!weft_lacp_has_timed_out(lacp, now_ms))
		return;
	if (has_overflowed(port, member) && (lacp->actor.state & WEFT_LACP_COLLECTING) &&
	    now_ms < lacp->heard_ms + (uint64_t)WEFT_LACP_PERIODS_TO_TIMEOUT * WEFT_LACP_SLOW_MS)
		lacp->timeout_ms = now_ms + WEFT_LACP_FAST_MS;
	else
		weft_lacp_expire(lacp, now_ms);
}

static void run_lacp(struct weft *weft, struct weft_bond *bond, uint64_t now_ms)
{
	struct weft_bond_member *members = bond->bonds->members;

	weft_for_each_bit(port, weft_bond_members(bond)) {
		read_inbox(weft->net, &members[port], port, now_ms);
		check_timeout(weft->ports[port], &members[port], now_ms);
	}
	/* Workers must be collecting before the partner is told that they are. */
	weft_bond_update(bond, now_ms);
	weft_for_each_bit(port, weft_bond_members(bond)) {
		struct weft_lacp *lacp = &members[port].lacp;

		if (weft_lacp_must_send(lacp, now_ms) && send_lacpdu(weft->net, port, lacp)) {
			weft_lacp_sent(lacp, now_ms);
			members[port].lacpdus_sent++;
		}
	}
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_bonds *bonds = state;

	for (struct weft_bond *bond = bonds->list; bond < bonds->list + WEFT_MAX_BONDS; bond++) {
		if (!bond->iface)
			continue;
		if (bond->config.mode == WEFT_BOND_LACP)
			run_lacp(weft, bond, now_ms);
		else
			weft_bond_announce(bond);
		weft_bond_log(bond, now_ms);
	}
}

static void destroy(struct weft *weft, void *state)
{
	const struct weft_bonds *bonds = state;

	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		free(bonds->members[port].inbox);
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_bonds *bonds = state;

	bonds->net = weft->net;
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++) {
		bonds->members[port].inbox = weft_ring_create(WEFT_LACP_FRAME_SIZE, INBOX_SIZE);
		if (!bonds->members[port].inbox) {
			destroy(weft, state);
			return weft_fail_memory(error, "bonds");
		}
	}
	weft_pipeline_add(weft->pipeline, WEFT_NODE_AGGREGATE_INPUT,
			  WEFT_PICK(weft_bond_input, weft->avx2), bonds);
	weft_pipeline_add(weft->pipeline, WEFT_NODE_AGGREGATE_OUTPUT,
			  WEFT_PICK(weft_bond_output, weft->avx2), bonds);
	return 0;
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"bond show", NULL, {{"bond", "name"}}, (const struct weft_metric[]){
		{"active", "bond_active_members", "Members that carry traffic."},
		{"failovers", "bond_failovers_total", "Times a member stopped carrying traffic."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_bond_module = {
	.name = "bond",
	.state_size = sizeof(struct weft_bonds),
	.create = create,
	.destroy = destroy,
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_bond_noun, NULL},
	.metrics = metrics,
};
