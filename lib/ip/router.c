/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include <rte_ip_frag.h>

#include "base/memory.h"
#include "base/ring.h"
#include "iface/group.h"
#include "ip/address.h"
#include "ip/announce.h"
#include "ip/host_route.h"
#include "ip/reachability.h"
#include "ip/routes.h"
#include "ip/stage.h"
#include "ip/vrf.h"

enum {
	REPORTS = 2048,
	DEFAULT_ICMP_RATE = 1000,
};

#define WORKER_BYTES (WEFT_MAX_WORKERS * sizeof(struct weft_ip_worker))

#define NAME(id, name, description) {name, description},
const struct weft_drop_name weft_ip_drop_names[] = {WEFT_IP_DROPS(NAME){NULL}};

static const struct weft_node prerouting_hook = {"prerouting", .hook = WEFT_HOOK_PREROUTING,
						 .next = WEFT_TO(IP4_LOOKUP) | WEFT_TO(IP6_LOOKUP)};
static const struct weft_node local_hook = {"local", .hook = WEFT_HOOK_LOCAL,
					    .next = WEFT_TO(IP_LOCAL)};
static const struct weft_node forward_hook = {"forward", .hook = WEFT_HOOK_FORWARD,
					      .next = WEFT_TO(REWRITE)};
static const struct weft_node postrouting_hook = {"postrouting", .hook = WEFT_HOOK_POSTROUTING,
						  .next = WEFT_TO(EGRESS)};

static void add_nodes(struct weft_router *router, bool avx2)
{
	const struct weft_node *const nodes[] = {
		[WEFT_NODE_ARP] = &weft_arp,
		[WEFT_NODE_IP4_INPUT] = WEFT_PICK(weft_ip4_input, avx2),
		[WEFT_NODE_IP4_CHECK] = &weft_ip4_check,
		[WEFT_NODE_IP6_INPUT] = WEFT_PICK(weft_ip6_input, avx2),
		[WEFT_NODE_IP6_CHECK] = &weft_ip6_check,
		[WEFT_NODE_PREROUTING] = &prerouting_hook,
		[WEFT_NODE_IP4_LOOKUP] = WEFT_PICK(weft_ip4_lookup, avx2),
		[WEFT_NODE_IP6_LOOKUP] = WEFT_PICK(weft_ip6_lookup, avx2),
		[WEFT_NODE_ECMP] = WEFT_PICK(weft_ecmp, avx2),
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
		[WEFT_NODE_POSTROUTING] = &postrouting_hook,
		[WEFT_NODE_GSO] = &weft_gso,
		[WEFT_NODE_FRAGMENT] = &weft_fragment,
	};

	for (unsigned number = 0; number < RTE_DIM(nodes); number++)
		if (nodes[number])
			weft_pipeline_add(router->net.pipeline, number, nodes[number], router);
}

static void on_neighbor(struct weft_net *net, uint32_t adjacency, bool present)
{
	const struct weft_neighbor_entry *entry = weft_neighbor_at(net, adjacency);
	const struct weft_router *router = container_of(net, struct weft_router, net);

	weft_host_route_announce(weft_rib_of(router, entry->iface, entry->ip.family), &entry->ip,
				 present);
}

static void on_detach(struct weft_net *net, unsigned iface)
{
	struct weft_router *router = container_of(net, struct weft_router, net);

	if (net->ifaces[iface].deleting)
		weft_addresses_flush(router, iface);
	weft_addresses_leave_vrf(router, iface);
	weft_routes_forget(router, iface);
}

static int on_attach(struct weft_net *net, unsigned iface, struct weft_error *error)
{
	return weft_addresses_enter_vrf(container_of(net, struct weft_router, net), iface, error);
}

static int make_default_vrf(struct weft_router *router, struct weft_error *error)
{
	struct weft_vrf_tables *vrf = &router->default_vrf;
	const int status =
		weft_arena_init(&router->arenas[false], router->net.rcu, error)
			?: weft_arena_init(&router->arenas[true], router->net.rcu, error);

	if (status)
		return status;
	weft_vrf_tables_init(router, vrf, 0);
	return weft_fib_index(&vrf->ribs[false].fib, error)
		       ?: weft_fib_index(&vrf->ribs[true].fib, error);
}

static int allocate_tables(struct weft_router *router, struct weft_error *error)
{
	router->workers = weft_reserve(WORKER_BYTES, false);
	router->reports = weft_ring_create(sizeof(struct weft_neighbor_report), REPORTS);
	router->announcer = calloc(1, sizeof(*router->announcer));
	if (!router->workers || !router->announcer || !router->reports ||
	    !weft_route_sets_init(&router->route_sets, &router->net))
		return weft_fail_memory(error, "the router's tables");
	return make_default_vrf(router, error);
}

struct weft_router *weft_router_create(struct weft *weft, struct weft_pipeline *pipeline, bool avx2,
				       struct weft_error *error)
{
	struct weft_router *router = weft_zalloc(sizeof(*router));

	if (!router) {
		weft_fail_memory(error, "the router's tables");
		return NULL;
	}
	router->net.on_neighbor = on_neighbor;
	router->net.on_detach = on_detach;
	router->net.on_attach = on_attach;
	if (weft_net_init(&router->net, weft, pipeline, avx2, error) != 0 ||
	    allocate_tables(router, error) != 0) {
		weft_router_destroy(router);
		return NULL;
	}
	router->icmp_rate = DEFAULT_ICMP_RATE;
	add_nodes(router, avx2);
	return router;
}

void weft_router_destroy(struct weft_router *router)
{
	if (!router)
		return;
	for (unsigned number = 0; number < RTE_DIM(router->vrfs); number++)
		if (router->vrfs[number])
			weft_vrf_tables_destroy(router, number);
	weft_rcu_synchronize(router->net.rcu);
	weft_arena_fini(&router->arenas[false]);
	weft_arena_fini(&router->arenas[true]);
	weft_route_sets_fini(&router->route_sets);
	weft_endpoints_clear(&router->endpoints);
	weft_net_fini(&router->net);
	weft_unreserve(router->workers, WORKER_BYTES);
	free(router->reports);
	free(router->announcer);
	free(router);
}

int weft_router_start_worker(struct weft_router *router, unsigned worker, int node,
			     struct weft_error *error)
{
	router->workers[worker].fragments =
		weft_reassembly_create(node) ?: weft_reassembly_create(SOCKET_ID_ANY);
	return router->workers[worker].fragments ? 0 : weft_fail_memory(error, "reassembly");
}

void weft_router_stop(struct weft_router *router)
{
	for (unsigned worker = 0; worker < router->net.pipeline->workers; worker++) {
		if (router->workers[worker].fragments)
			rte_ip_frag_table_destroy(router->workers[worker].fragments);
		router->workers[worker].fragments = NULL;
	}
}

void weft_router_read_reports(struct weft_router *router)
{
	struct weft_neighbor_report report;

	/* The loop is bounded, so that a flood of reports cannot keep this thread here. */
	for (unsigned left = rte_ring_count(router->reports);
	     left && rte_ring_sc_dequeue_elem(router->reports, &report, sizeof(report)) == 0;
	     left--) {
		if (report.generation != weft_generation(router->net.pipeline, report.iface))
			continue;
		if (report.kind == WEFT_HEARD_NEIGHBOR)
			weft_neighbor_update(router, &report);
		else
			weft_announce_hear(router, &report);
	}
}

void weft_router_service(struct weft_router *router, uint64_t now_ms)
{
	weft_router_read_reports(router);
	weft_neighbors_age(router, now_ms);
	weft_groups_refresh(&router->net);
	weft_announce(router, now_ms);
}
