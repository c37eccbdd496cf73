/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <sys/random.h>

#include <rte_ip_frag.h>

#include "base/ring.h"
#include "base/time.h"
#include "iface/group.h"
#include "iface/neighbor.h"
#include "ip/stage.h"

enum {
	REPORTS = 1024,
	DEFAULT_ICMP_RATE = 1000,
};

#define NAME(id, name, description) {name, description},
const struct weft_drop_name weft_net_drop_names[] = {WEFT_NET_DROPS(NAME){NULL}};

static const struct weft_node ingress_hook = {"ingress", .hook = WEFT_HOOK_INGRESS,
					      .next = WEFT_TO(ETH_INPUT) | WEFT_TO(TRANSMIT)};
static const struct weft_node local_hook = {"local", .hook = WEFT_HOOK_LOCAL,
					    .next = WEFT_TO(IP_LOCAL)};
static const struct weft_node forward_hook = {"forward", .hook = WEFT_HOOK_FORWARD,
					      .next = WEFT_TO(REWRITE)};
static const struct weft_node egress_hook = {"egress", .hook = WEFT_HOOK_EGRESS,
					     .next = WEFT_TO(VLAN_OUTPUT) | WEFT_TO(GSO) |
						     WEFT_TO(FRAGMENT) | WEFT_TO(TRANSMIT)};

static void add_nodes(struct weft_net *net, bool avx2)
{
	const struct weft_node *const nodes[] = {
		[WEFT_NODE_INGRESS] = &ingress_hook,
		[WEFT_NODE_ETH_INPUT] = WEFT_PICK(weft_eth_input, avx2),
		[WEFT_NODE_VLAN_INPUT] = &weft_vlan_input,
		[WEFT_NODE_ARP] = &weft_arp,
		[WEFT_NODE_IP4_INPUT] = WEFT_PICK(weft_ip4_input, avx2),
		[WEFT_NODE_IP4_CHECK] = &weft_ip4_check,
		[WEFT_NODE_IP4_LOOKUP] = WEFT_PICK(weft_ip4_lookup, avx2),
		[WEFT_NODE_IP6_INPUT] = WEFT_PICK(weft_ip6_input, avx2),
		[WEFT_NODE_IP6_CHECK] = &weft_ip6_check,
		[WEFT_NODE_IP6_LOOKUP] = WEFT_PICK(weft_ip6_lookup, avx2),
		[WEFT_NODE_RESOLVE] = &weft_resolve,
		[WEFT_NODE_LOCAL] = &local_hook,
		[WEFT_NODE_IP_LOCAL] = &weft_ip_local,
		[WEFT_NODE_REASSEMBLY] = &weft_reassembly,
		[WEFT_NODE_ICMP] = &weft_icmp,
		[WEFT_NODE_ND] = &weft_nd,
		[WEFT_NODE_L4_DISPATCH] = &weft_l4_dispatch,
		[WEFT_NODE_IP_FORWARD] = &weft_ip_forward,
		[WEFT_NODE_FORWARD] = &forward_hook,
		[WEFT_NODE_IP_OUTPUT] = &weft_ip_output,
		[WEFT_NODE_REWRITE] = WEFT_PICK(weft_rewrite, avx2),
		[WEFT_NODE_HOLD] = &weft_hold,
		[WEFT_NODE_LINK_OUTPUT] = &weft_link_output,
		[WEFT_NODE_EGRESS] = &egress_hook,
		[WEFT_NODE_VLAN_OUTPUT] = &weft_vlan_output,
		[WEFT_NODE_GSO] = &weft_gso,
		[WEFT_NODE_FRAGMENT] = &weft_fragment,
	};

	for (unsigned number = 0; number < RTE_DIM(nodes); number++)
		weft_pipeline_add(net->pipeline, number, nodes[number], net);
	net->pipeline->route_entry = WEFT_NODE_IP_OUTPUT;
	net->pipeline->transmit_entry = WEFT_NODE_LINK_OUTPUT;
}

static bool allocate_tables(struct weft_net *net)
{
	net->hops = calloc(WEFT_HOPS, sizeof(*net->hops));
	net->workers = weft_reserve(WEFT_MAX_WORKERS * sizeof(*net->workers), false);
	net->neighbors = calloc(WEFT_MAX_NEIGHBORS, sizeof(*net->neighbors));
	net->neighbor_buckets = calloc(WEFT_NEIGHBOR_BUCKETS, sizeof(*net->neighbor_buckets));
	net->groups = calloc(WEFT_MAX_NEXTHOP_GROUPS, sizeof(*net->groups));
	net->reports = weft_ring_create(sizeof(struct weft_neighbor_report), REPORTS);
	return net->hops && net->workers && net->neighbors && net->neighbor_buckets &&
	       net->groups && net->reports &&
	       weft_numbers_init(&net->neighbor_numbers, WEFT_MAX_NEIGHBORS) &&
	       weft_numbers_init(&net->group_numbers, WEFT_MAX_NEXTHOP_GROUPS);
}

struct weft_net *weft_net_create(struct weft_pipeline *pipeline, bool avx2,
				 struct weft_error *error)
{
	struct weft_net *net = weft_zalloc(sizeof(*net));

	if (net) {
		net->pipeline = pipeline;
		net->rcu = pipeline->rcu;
	}
	if (!net || !allocate_tables(net))
		weft_fail_memory(error, "the router's tables");
	else
		net->fib4 = weft_fib_create(WEFT_IP4, net->rcu, error);
	if (net && net->fib4)
		net->fib6 = weft_fib_create(WEFT_IP6, net->rcu, error);
	if (!net || !net->fib6) {
		weft_net_destroy(net);
		return NULL;
	}
	if (getrandom(&net->hash_seed, sizeof(net->hash_seed), GRND_NONBLOCK) < 0)
		net->hash_seed = weft_now_ns();
	/* So that a port which does not exist has a dead link. */
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		net->ifaces[port].port = port;
	net->icmp_rate = DEFAULT_ICMP_RATE;
	add_nodes(net, avx2);
	return net;
}

void weft_net_destroy(struct weft_net *net)
{
	if (!net)
		return;
	weft_rcu_synchronize(net->rcu);
	for (unsigned bucket = 0; bucket < WEFT_GROUP_BUCKETS; bucket++) {
		for (uint32_t hop = net->group_buckets[bucket]; hop;) {
			struct weft_group *group = weft_group_at(net, hop);

			hop = group->next;
			free(group);
		}
	}
	for (unsigned iface = 0; iface < net->iface_end; iface++)
		free(net->ifaces[iface].addresses);
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		free(net->links[port].vlans);
	weft_endpoints_clear(&net->endpoints);
	weft_fib_destroy(net->fib4);
	weft_fib_destroy(net->fib6);
	weft_numbers_fini(&net->neighbor_numbers);
	weft_numbers_fini(&net->group_numbers);
	weft_unreserve(net->workers, WEFT_MAX_WORKERS * sizeof(*net->workers));
	free(net->hops);
	free(net->neighbors);
	free(net->neighbor_buckets);
	free(net->groups);
	free(net->reports);
	free(net);
}

int weft_net_start_worker(struct weft_net *net, unsigned worker, int node, struct weft_error *error)
{
	net->workers[worker].fragments =
		weft_reassembly_create(node) ?: weft_reassembly_create(SOCKET_ID_ANY);
	return net->workers[worker].fragments ? 0 : weft_fail_memory(error, "reassembly");
}

void weft_net_stop(struct weft_net *net)
{
	for (unsigned worker = 0; worker < net->pipeline->workers; worker++) {
		if (net->workers[worker].fragments)
			rte_ip_frag_table_destroy(net->workers[worker].fragments);
		net->workers[worker].fragments = NULL;
	}
}

void weft_net_service(struct weft_net *net, uint64_t now_ms)
{
	weft_neighbors_read_reports(net);
	weft_neighbors_age(net, now_ms);
	weft_groups_refresh(net);
}
