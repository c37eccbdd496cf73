/* SPDX-License-Identifier: BSD-3-Clause */
#include "iface/net.h"

#include <stdlib.h>
#include <sys/random.h>

#include <weft/port.h>

#include "base/bits.h"
#include "base/memory.h"
#include "base/time.h"
#include "iface/group.h"
#include "iface/neighbor.h"
#include "iface/stage.h"

#define ADJACENCY_BYTES (WEFT_ADJACENCIES * sizeof(struct weft_adjacency))

#define NAME(id, name, description) {name, description},
const struct weft_drop_name weft_link_drop_names[] = {WEFT_LINK_DROPS(NAME){NULL}};

static const struct weft_node ingress_hook = {"ingress", .hook = WEFT_HOOK_INGRESS,
					      .next = WEFT_TO(ETH_INPUT) | WEFT_TO(IFACE_INPUT) |
						      WEFT_TO(TRANSMIT)};
static const struct weft_node iface_ingress_hook = {
	"interface-ingress", .hook = WEFT_HOOK_IFACE_INGRESS,
	.next = WEFT_TO(IFACE_INPUT) | WEFT_TO(NON_IP) | WEFT_TO(IP4_INPUT) | WEFT_TO(IP6_INPUT)};
static const struct weft_node non_ip_hook = {"non-ip", .hook = WEFT_HOOK_NON_IP,
					     .next = WEFT_TO(ETH_CHECK)};
static const struct weft_node egress_hook = {"egress", .hook = WEFT_HOOK_EGRESS,
					     .next = WEFT_TO(VLAN_OUTPUT) | WEFT_TO(GSO) |
						     WEFT_TO(FRAGMENT) | WEFT_TO(TRANSMIT)};

static void add_nodes(struct weft_net *net, bool avx2)
{
	const struct weft_node *const nodes[] = {
		[WEFT_NODE_INGRESS] = &ingress_hook,
		[WEFT_NODE_VLAN_INPUT] = WEFT_PICK(weft_vlan_input, avx2),
		[WEFT_NODE_IFACE_RECEIVE] = WEFT_PICK(weft_iface_receive, avx2),
		[WEFT_NODE_IFACE_INGRESS] = &iface_ingress_hook,
		[WEFT_NODE_IFACE_INPUT] = WEFT_PICK(weft_iface_input, avx2),
		[WEFT_NODE_NON_IP] = &non_ip_hook,
		[WEFT_NODE_ETH_CHECK] = &weft_eth_check,
		[WEFT_NODE_LINK_OUTPUT] = &weft_link_output,
		[WEFT_NODE_EGRESS] = &egress_hook,
		[WEFT_NODE_VLAN_OUTPUT] = WEFT_PICK(weft_vlan_output, avx2),
		[WEFT_NODE_IFACE_OUTPUT] = WEFT_PICK(weft_iface_output, avx2),
	};

	for (unsigned number = 0; number < RTE_DIM(nodes); number++)
		if (nodes[number])
			weft_pipeline_add(net->pipeline, number, nodes[number], net);
	/* Every batch starts here, and would otherwise wait for the load of `net->ifaces`. */
	weft_pipeline_add(net->pipeline, WEFT_NODE_ETH_INPUT, WEFT_PICK(weft_eth_input, avx2),
			  net->ifaces);
}

int weft_loopback_set(struct weft_net *net, unsigned index, bool down, unsigned mtu,
		      struct weft_error *error)
{
	if (down || mtu)
		return weft_fail(error, EINVAL, "%s has no state or MTU to set",
				 net->ifaces[index].name);
	return 0;
}

static int add_loopback(struct weft_net *net, struct weft_error *error)
{
	static const struct weft_iface_kind loopback = {"loopback", weft_loopback_set};
	const struct weft_iface model = {
		.kind = &loopback, .parent = WEFT_NO_IFACE, .port = WEFT_NO_PORT, .loopback = true};
	const int index = weft_iface_add(net, "lo", &model, error);

	if (index < 0)
		return index;
	weft_iface_set_link(net, index, (union weft_link_state){.mtu = WEFT_MAX_MTU, .up = true});
	return 0;
}

int weft_net_init(struct weft_net *net, struct weft *weft, struct weft_pipeline *pipeline,
		  bool avx2, struct weft_error *error)
{
	net->weft = weft;
	net->pipeline = pipeline;
	net->rcu = pipeline->rcu;
	net->first_free_iface = WEFT_LOOPBACK;
	net->adjacencies = weft_reserve(ADJACENCY_BYTES, false);
	net->slots = calloc(WEFT_MAX_NEXTHOP_GROUPS, WEFT_GROUP_SLOTS * sizeof(*net->slots));
	net->neighbors = calloc(WEFT_MAX_NEIGHBORS, sizeof(*net->neighbors));
	net->neighbor_buckets = calloc(WEFT_NEIGHBOR_BUCKETS, sizeof(*net->neighbor_buckets));
	net->groups = calloc(WEFT_MAX_NEXTHOP_GROUPS, sizeof(*net->groups));
	net->ifaces = weft_zalloc(WEFT_MAX_INTERFACES * sizeof(*net->ifaces));
	if (!net->adjacencies || !net->slots || !net->neighbors || !net->neighbor_buckets ||
	    !net->groups || !net->ifaces ||
	    !weft_numbers_init(&net->neighbor_numbers, WEFT_MAX_NEIGHBORS) ||
	    !weft_numbers_init(&net->group_numbers, WEFT_MAX_NEXTHOP_GROUPS))
		return weft_fail_memory(error, "the tables of interfaces and neighbours");
	if (getrandom(&net->hash_seed, sizeof(net->hash_seed), GRND_NONBLOCK) < 0)
		net->hash_seed = weft_now_ns();
	add_nodes(net, avx2);
	return add_loopback(net, error);
}

void weft_net_fini(struct weft_net *net)
{
	weft_rcu_synchronize(net->rcu);
	for (unsigned number = 0; number < net->group_numbers.end; number++)
		free(net->groups[number]);
	for (unsigned index = 0; index < net->iface_end; index++) {
		free(net->ifaces[index].addresses);
		free(net->ifaces[index].vlans);
	}
	weft_numbers_fini(&net->neighbor_numbers);
	weft_numbers_fini(&net->group_numbers);
	weft_unreserve(net->adjacencies, ADJACENCY_BYTES);
	free(net->slots);
	free(net->neighbors);
	free(net->neighbor_buckets);
	free(net->groups);
	free(net->ifaces);
}

uint64_t weft_iface_ports(const struct weft_net *net, unsigned index)
{
	const struct weft_iface *ifaces = net->ifaces;
	const unsigned link = ifaces[index].vlan ? ifaces[index].parent : index;
	uint64_t ports = 0;

	if (!ifaces[index].kind || ifaces[index].deleting)
		return 0;
	if (link < WEFT_MAX_PORTS)
		return weft_bit(link);
	/* A VRF is a master too, but it has no MAC address and no frames of its own. */
	if (!ifaces[link].members || weft_mac_is_zero(&ifaces[link].link.mac))
		return 0;
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		for (unsigned above = ifaces[port].kind ? ifaces[port].master : WEFT_NO_IFACE;
		     above != WEFT_NO_IFACE; above = ifaces[above].master)
			ports |= above == link ? weft_bit(port) : 0;
	return ports;
}
