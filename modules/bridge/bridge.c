/* SPDX-License-Identifier: BSD-3-Clause */
/* This file makes a bridge an interface, and manages its members, its link and its stations. */
#include "bridge/bridge.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/core.h"

enum {
	WARNING_PERIOD_MS = 10000,
};

#define for_each_member(member, of)                                   \
	for (struct weft_bridge_member *member = (of)->members;       \
	     (member) < (of)->members + (of)->member_end; (member)++) \
		if ((member)->bridge)

/* Returns the link that the members give the bridge: their lowest address and MTU, as in Linux. */
static union weft_link_state link_of_members(const struct weft_net *net, struct weft_bridge *bridge)
{
	union weft_link_state link = {0};

	for_each_member(member, bridge) {
		const union weft_link_state other = net->ifaces[member->iface].link;

		if (!weft_mac_is_zero(&other.mac) &&
		    (weft_mac_is_zero(&link.mac) ||
		     memcmp(&other.mac, &link.mac, sizeof(link.mac)) < 0))
			link.mac = other.mac;
		if (other.mtu && (!link.mtu || other.mtu < link.mtu))
			link.mtu = other.mtu;
		link.up |= other.up;
	}
	link.mtu = link.mtu ?: RTE_ETHER_MTU;
	return link;
}

static void update_link(struct weft_net *net, unsigned index)
{
	const struct weft_iface *iface = &net->ifaces[index];
	struct weft_bridge *bridge = iface->state;
	union weft_link_state link = link_of_members(net, bridge);

	if (!weft_mac_is_zero(&bridge->own_mac))
		link.mac = bridge->own_mac;
	if (iface->own_mtu)
		link.mtu = iface->own_mtu;
	link.up &= !iface->down;
	weft_iface_set_link(net, index, link);
}

static int set(struct weft_net *net, unsigned index, bool down, unsigned mtu,
	       struct weft_error *error)
{
	struct weft_bridge *bridge = net->ifaces[index].state;
	const int status = weft_iface_configure(net, index, down, mtu,
						link_of_members(net, bridge).mtu, error);

	if (status)
		return status;
	update_link(net, index);
	if (down)
		weft_fdb_flush(&bridge->fdb, 0, false);
	return 0;
}

static void follow_member(struct weft_net *net, unsigned index, unsigned member_index)
{
	const struct weft_iface *iface = &net->ifaces[member_index];
	const struct weft_bridge_member *member = iface->membership;
	const struct weft_adjacency adjacency = weft_adjacency_for(net, member_index);
	union weft_bridge_exit exit = {.egress = adjacency.egress, .output = adjacency.output};
	union weft_bridge_exit *published = &member->bridge->exits[member->number];
	const bool was_up = published->egress.max_frame;

	/* A tunnel checks the length itself, so that it can tell the sender. */
	if (iface->link.up)
		exit.egress.max_frame = iface->output_node == WEFT_NODE_TUNNEL_OUTPUT
						? UINT16_MAX
						: iface->link.mtu + WEFT_L3 + RTE_VLAN_HLEN;
	weft_publish(published->word, exit.word);
	if (was_up && !iface->link.up)
		weft_fdb_flush(&member->bridge->fdb, member->number, false);
	update_link(net, index);
}

static int admit(struct weft_net *net, unsigned index, unsigned member, struct weft_error *error)
{
	if (net->ifaces[member].kind == &weft_bridge_kind)
		return weft_fail(error, EINVAL,
				 "%s is a bridge itself; expected a port, VLAN, bond or tunnel",
				 net->ifaces[member].name);
	if (net->ifaces[index].members == WEFT_FDB_TARGETS - 1)
		return weft_fail(error, ENOSPC, "the limit of %d members of a bridge is reached",
				 WEFT_FDB_TARGETS - 1);
	return 0;
}

static void join(struct weft_net *net, unsigned index, unsigned member_index)
{
	struct weft_bridge *bridge = net->ifaces[index].state;
	unsigned number = 1;

	while (bridge->members[number].bridge)
		number++;
	bridge->members[number] = (struct weft_bridge_member){bridge, member_index, number};
	weft_publish(bridge->member_end, RTE_MAX(bridge->member_end, (uint16_t)(number + 1)));
	weft_iface_divert(net, member_index, WEFT_NODE_SWITCH_INPUT, &bridge->members[number]);
	follow_member(net, index, member_index);
}

static void leave(struct weft_net *net, unsigned index, unsigned member_index)
{
	struct weft_bridge_member *member = net->ifaces[member_index].membership;
	struct weft_bridge *bridge = member->bridge;

	weft_publish(bridge->exits[member->number].egress.word, 0);
	weft_iface_divert(net, member_index, 0, NULL);
	weft_fdb_flush(&bridge->fdb, member->number, true);
	member->bridge = NULL;
	update_link(net, index);
}

static int add_station(struct weft_net *net, unsigned index, const struct weft_station *station,
		       struct weft_error *error)
{
	const struct weft_bridge_member *member = net->ifaces[station->iface].membership;

	return weft_fdb_add(&member->bridge->fdb, weft_fdb_key_of(&station->mac), member->number,
			    error);
}

static int del_station(struct weft_net *net, unsigned index, const struct weft_station *station,
		       struct weft_error *error)
{
	const struct weft_bridge_member *member = net->ifaces[station->iface].membership;
	const uint64_t mac = weft_fdb_key_of(&station->mac);

	if (weft_fdb_target(weft_fdb_find(&member->bridge->fdb, mac)) != member->number)
		return weft_fail(error, ENOENT, "%s has no station %s; see `fdb show`",
				 net->ifaces[station->iface].name, weft_mac_text(&station->mac).s);
	weft_fdb_del(&member->bridge->fdb, mac);
	return 0;
}

static void flush_stations(struct weft_net *net, unsigned index)
{
	struct weft_bridge *bridge = net->ifaces[index].state;

	weft_fdb_flush(&bridge->fdb, 0, false);
}

static int walk_stations(struct weft_net *net, unsigned index, bool static_only,
			 int (*visit)(const struct weft_station *, void *context), void *context)
{
	const struct weft_bridge *bridge = net->ifaces[index].state;
	uint64_t *list = weft_fdb_list(&bridge->fdb, static_only);
	int status = list ? 0 : -ENOMEM;

	for (const uint64_t *entry = list; !status && *entry; entry++)
		status =
			visit(&(struct weft_station){weft_fdb_mac(*entry),
						     bridge->members[weft_fdb_target(*entry)].iface,
						     .is_static = *entry & WEFT_FDB_STATIC},
			      context);
	free(list);
	return status;
}

static const struct weft_fdb_ops fdb_ops = {add_station, del_station, flush_stations,
					    walk_stations};

const struct weft_iface_kind weft_bridge_kind = {
	.name = "bridge",
	.set = set,
	.admit = admit,
	.join = join,
	.leave = leave,
	.follow_member = follow_member,
	.carries_vlans = true,
	.switches = true,
	.fdb = &fdb_ops,
};

static void free_bridge(struct weft_bridge *bridge)
{
	weft_fdb_fini(&bridge->fdb);
	weft_unreserve(bridge, sizeof(*bridge));
}

int weft_bridge_add(struct weft_bridges *bridges, const char *name, unsigned ageing,
		    const struct weft_mac *mac, struct weft_error *error)
{
	struct weft_net *net = bridges->net;

	if (bridges->count == WEFT_MAX_BRIDGES)
		return weft_fail(error, ENOSPC, "the limit of %d bridges is reached",
				 WEFT_MAX_BRIDGES);

	struct weft_bridge *bridge = weft_reserve(sizeof(*bridge), false);
	if (!bridge)
		return weft_fail_memory(error, "a bridge");

	const struct weft_iface model = {.kind = &weft_bridge_kind,
					 .parent = WEFT_NO_IFACE,
					 .port = WEFT_NO_PORT,
					 .output_node = WEFT_NODE_SWITCH_OUTPUT,
					 .state = bridge};
	const int index = weft_fdb_init(&bridge->fdb, net->rcu, ageing, error)
				  ?: weft_iface_add(net, name, &model, error);
	if (index < 0) {
		free_bridge(bridge);
		return index;
	}
	bridge->iface = index;
	bridge->own_mac = *mac;
	bridge->next = bridges->first;
	bridges->first = bridge;
	bridges->count++;
	update_link(net, index);
	return 0;
}

int weft_bridge_del(struct weft_bridges *bridges, const char *name, struct weft_error *error)
{
	struct weft_net *net = bridges->net;
	const int index = weft_iface_find_kind(net, name, &weft_bridge_kind, error);
	const int status = index < 0 ? index : weft_iface_check_unused(net, index, error);

	if (status)
		return status;

	struct weft_bridge *bridge = net->ifaces[index].state, **link = &bridges->first;

	while (*link != bridge)
		link = &(*link)->next;
	*link = bridge->next;
	bridges->count--;
	weft_iface_del(net, index);
	free_bridge(bridge);
	return 0;
}

static void warn_of_flapping(struct weft *weft, struct weft_bridge *bridge, uint64_t now_ms)
{
	if (now_ms < bridge->next_warning_ms || !weft_observe(bridge->fdb.flapping))
		return;

	const uint64_t entry = __atomic_exchange_n(&bridge->fdb.flapping, 0, __ATOMIC_RELAXED);
	const struct weft_mac mac = weft_fdb_mac(entry);
	const struct weft_iface *ifaces = weft->net->ifaces;

	weft_log(&weft->config.log, WEFT_LOG_WARNING,
		 "bridge %s: station %s is flapping, last to %s; there may be a loop",
		 ifaces[bridge->iface].name, weft_mac_text(&mac).s,
		 ifaces[bridge->members[weft_fdb_target(entry)].iface].name);
	bridge->next_warning_ms = now_ms + WARNING_PERIOD_MS;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	const struct weft_bridges *bridges = state;

	for (struct weft_bridge *bridge = bridges->first; bridge; bridge = bridge->next) {
		weft_fdb_service(&bridge->fdb, now_ms);
		weft_journal_watch(weft, &bridge->fdb.watch, "fdb",
				   weft->net->ifaces[bridge->iface].name,
				   weft_observe(bridge->fdb.overflows), now_ms);
		warn_of_flapping(weft, bridge, now_ms);
	}
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_bridges *bridges = state;

	bridges->net = weft->net;
	weft_pipeline_add(weft->pipeline, WEFT_NODE_SWITCH_INPUT,
			  WEFT_PICK(weft_bridge_input, weft->avx2), bridges);
	weft_pipeline_add(weft->pipeline, WEFT_NODE_SWITCH_OUTPUT,
			  WEFT_PICK(weft_bridge_output, weft->avx2), bridges);
	weft_pipeline_add(weft->pipeline, WEFT_NODE_SWITCH_FLOOD,
			  WEFT_PICK(weft_bridge_flood, weft->avx2), bridges);
	return 0;
}

static void destroy(struct weft *weft, void *state)
{
	const struct weft_bridges *bridges = state;

	for (struct weft_bridge *bridge = bridges->first, *next; bridge; bridge = next) {
		next = bridge->next;
		free_bridge(bridge);
	}
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"bridge show", NULL, {{"bridge", "name"}}, (const struct weft_metric[]){
		{"stations", "bridge_stations", "Stations in the forwarding database."},
		{"flooded", "bridge_flooded_total", "Frames sent to all members."},
		{"moves", "bridge_moves_total", "Times a station moved to another member."},
		{"unlearnt", "bridge_unlearnt_total", "Frames whose source found no room."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_bridge_module = {
	.name = "bridge",
	.state_size = sizeof(struct weft_bridges),
	.create = create,
	.destroy = destroy,
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_bridge_noun, NULL},
	.metrics = metrics,
};
