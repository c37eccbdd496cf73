/* SPDX-License-Identifier: BSD-3-Clause */
/* Routes, backups, host routes and VRFs under random changes, against a linear search. */
#include <stdlib.h>
#include <string.h>

#include "rig.h"

/* Packets come in by p0 in the default VRF and by p2 in `red`. They leave by VLANs of p1. */
enum {
	VLANS = 3,
	HOSTS = 16,
	MAX_ROUTES = 4096,
	ON_LINK = 0, /* Other gateways are a MAC address that ends in their number. */
	BLACKHOLE = 9,
};

struct model {
	struct rig *rig;
	unsigned short seed[3];
	struct vlan {
		bool down, red, has_address, neighbors[HOSTS];
	} vlans[VLANS + 1];
	struct route {
		bool red, connected;
		unsigned first, length, metric, vlan, gateway;
	} routes[MAX_ROUTES];
	unsigned count, forwarded, by_backup, to_hosts;
};

static unsigned below(struct model *model, unsigned limit)
{
	return nrand48(model->seed) % limit;
}

static bool is_alive(const struct model *model, const struct route *route)
{
	return route->gateway == BLACKHOLE || !model->vlans[route->vlan].down;
}

/* Of several VLANs on the subnet, the first by name is ahead. */
static const struct route *best_route(const struct model *model, bool red, unsigned host,
				      bool heed_links)
{
	const struct route *best = NULL;
	unsigned best_rank = 0;

	for (const struct route *at = model->routes; at < model->routes + model->count; at++) {
		const unsigned rank = at->length << 8 | (heed_links && is_alive(model, at)) << 7 |
				      (8 - at->metric) << 1 | at->connected;

		if (at->red == red && (host ^ at->first) >> (32 - at->length) == 0 &&
		    (rank > best_rank || (best && rank == best_rank && at->vlan < best->vlan))) {
			best = at;
			best_rank = rank;
		}
	}
	return best;
}

static void remove_route(struct model *model, struct route *route)
{
	memmove(route, route + 1, (model->routes + --model->count - route) * sizeof(*route));
}

static void forget_vlan(struct model *model, unsigned vlan, bool only_connected)
{
	for (unsigned n = model->count; n--;)
		if (model->routes[n].vlan == vlan &&
		    (model->routes[n].connected || !only_connected))
			remove_route(model, &model->routes[n]);
	if (!only_connected)
		memset(model->vlans[vlan].neighbors, 0, HOSTS);
}

static void connect_vlan(struct model *model, unsigned vlan)
{
	if (model->vlans[vlan].has_address)
		model->routes[model->count++] =
			(struct route){model->vlans[vlan].red, true, .length = 24, .vlan = vlan};
}

static void change_route(struct model *model)
{
	const unsigned length = (unsigned[]){23, 24, 28, 29, 30, 32}[below(model, 6)];
	struct route route = {below(model, 2),
			      false,
			      below(model, HOSTS) & -(1u << (32 - length)),
			      length,
			      below(model, 3),
			      1 + below(model, VLANS),
			      below(model, 2) * below(model, 3)};
	const bool removes = below(model, 60) < model->count;
	char identity[64];
	bool found = false;

	if (removes && !model->routes[below(model, model->count)].connected)
		route = model->routes[below(model, model->count)];
	sprintf(identity, "100.64.0.%u/%u metric %u%s", route.first, route.length, route.metric,
		route.red ? " vrf red" : "");
	for (struct route *at = model->routes; at < model->routes + model->count && !found; at++) {
		found = !at->connected && at->red == route.red && at->first == route.first &&
			at->length == route.length && at->metric == route.metric;
		if (found)
			remove_route(model, at);
	}
	if (removes) {
		if (found)
			rig_run(model->rig, "route del %s", identity);
		return;
	}
	if (below(model, 10) == 0) {
		route.gateway = BLACKHOLE;
		route.vlan = 0;
		rig_run(model->rig, "route replace blackhole %s", identity);
	} else if (route.gateway == ON_LINK) {
		rig_run(model->rig, "route replace %s dev v%u", identity, route.vlan);
	} else {
		rig_run(model->rig, "route replace %s lladdr 02:00:00:00:aa:%02x dev v%u", identity,
			route.gateway, route.vlan);
	}
	model->routes[model->count++] = route;
}

static void change(struct model *model)
{
	const unsigned id = 1 + below(model, VLANS), host = 1 + below(model, HOSTS - 1);
	const unsigned choice = below(model, 100);
	struct vlan *vlan = &model->vlans[id];
	struct rig *rig = model->rig;

	if (choice < 35) {
		change_route(model);
	} else if (choice < 83 && vlan->neighbors[host] && choice < 60) {
		rig_run(rig, "neighbor del 100.64.0.%u dev v%u", host, id);
		vlan->neighbors[host] = false;
	} else if (choice < 83) {
		rig_run(rig, "neighbor replace 100.64.0.%u lladdr 02:00:00:00:bb:%02x dev v%u",
			host, host, id);
		vlan->neighbors[host] = true;
	} else if (choice < 91) {
		vlan->down = below(model, 3) == 0;
		rig_run(rig, "interface set v%u %s", id, vlan->down ? "down" : "up");
	} else if (choice < 97) {
		vlan->has_address ^= true;
		rig_run(rig, "address %s 100.64.0.254/24 dev v%u",
			vlan->has_address ? "add" : "del", id);
		forget_vlan(model, id, true);
		connect_vlan(model, id);
	} else if (choice < 99) {
		vlan->red ^= true;
		rig_run(rig, "interface set v%u %s", id, vlan->red ? "master red" : "nomaster");
		forget_vlan(model, id, false);
		connect_vlan(model, id);
	} else {
		rig_run(rig, "vlan del v%u", id);
		rig_run(rig, "vlan add v%u dev p1 id %u", id, id);
		forget_vlan(model, id, false);
		*vlan = (struct vlan){0};
	}
}

/* Packets that were held earlier may leave now, so each probe has a port number of its own. */
static void check(struct model *model, bool red, uint16_t probe)
{
	struct rig *rig = model->rig;
	const struct frame *sent[HOSTS] = {NULL};

	rig_poll(rig); /* Older packets leave first, so that the probes need not queue behind them.
			*/
	for (unsigned host = 1; host < HOSTS; host++) {
		char to[16];

		sprintf(to, "100.64.0.%u", host);
		rig_feed(rig,
			 packet(.port = red ? 2 : 0, .from = HOST4, .to = to, .source_port = probe),
			 NULL);
	}
	rig_poll(rig);
	for (const struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++)
		if (frame->port == 1 && get16(frame->bytes + 16) == 0x0800 &&
		    get16(frame->bytes + L3 + 4 + 20) == probe)
			sent[frame->bytes[L3 + 4 + 19]] = frame;
	for (unsigned host = 1; host < HOSTS; host++) {
		const struct route *route = best_route(model, red, host, true);
		const bool leaves = route && route->gateway != BLACKHOLE &&
				    is_alive(model, route) &&
				    (route->gateway || model->vlans[route->vlan].neighbors[host]);

		assert_int_equal(sent[host] != NULL, leaves);
		if (!leaves || !sent[host])
			continue;
		assert_int_equal(get16(sent[host]->bytes + 14), route->vlan);
		assert_int_equal(get16(sent[host]->bytes + 4),
				 route->gateway ? 0xaa00 | route->gateway : 0xbb00 | host);
		model->forwarded++;
		model->to_hosts += !route->gateway;
		model->by_backup += route != best_route(model, red, host, false);
	}
}

static void packets_go_where_a_linear_search_says(void **state)
{
	for (unsigned seed = 0; seed < 2; seed++) {
		struct model *model = calloc(1, sizeof(*model));

		assert_non_null(model);
		*model = (struct model){rig_open((struct rig_options){seed}), {seed}};
		rig_run(model->rig, "icmp rate 0");
		rig_run(model->rig, "vrf add red");
		rig_run(model->rig, "interface set p2 master red");
		for (unsigned id = 1; id <= VLANS; id++)
			rig_run(model->rig, "vlan add v%u dev p1 id %u", id, id);
		for (unsigned step = 1; step <= 4000; step++) {
			change(model);
			check(model, false, 2 * step);
			check(model, true, 2 * step + 1);
		}
		assert_true(model->forwarded > 20000 && model->to_hosts > 2000 &&
			    model->by_backup > 500);
		rig_close(model->rig);
		free(model);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(packets_go_where_a_linear_search_says)};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
