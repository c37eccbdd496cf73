/* SPDX-License-Identifier: BSD-3-Clause */
/* The datapath keeps no connections: a flow's hash picks a slot, and the slot a backend. */
#include "balancer.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include <rte_jhash.h>

/*
 * This is rendezvous hashing: each slot goes to the backend that scores highest for it. A backend
 * that comes or goes therefore moves only the slots that it wins or had won.
 */
static void fill_slots(struct table *table, unsigned first)
{
	const struct backend *service = &table->backends[first];

	for (unsigned slot = 0; slot < SLOTS; slot++) {
		uint32_t best = 0;

		for (unsigned n = first; n < table->count; n++) {
			const struct backend *backend = &table->backends[n];
			uint32_t words[4];

			memcpy(words, backend->address.bytes, sizeof(words));

			const uint32_t score = rte_jhash_32b(words, 4, slot);
			if (is_same_service(backend, service) && score >= best) {
				best = score;
				table->slots[first][slot] = n;
			}
		}
	}
}

static struct weft_prefix host(struct weft_ip ip)
{
	return (struct weft_prefix){ip, ip.family == WEFT_IP4 ? 32 : 128};
}

int table_compile(struct table *table, struct weft_error *error)
{
	struct weft_match requests[MAX_BACKENDS], replies[MAX_BACKENDS];

	for (unsigned n = 0; n < table->count; n++) {
		const struct backend *backend = &table->backends[n];
		const struct weft_l4_range port = {backend->port, backend->port};
		unsigned first = 0;

		requests[n] = (struct weft_match){
			WEFT_MATCH_PROTO | WEFT_MATCH_DST | WEFT_MATCH_DPORT, .proto = IPPROTO_TCP,
			.dst = host(backend->service), .dport = port};
		replies[n] = (struct weft_match){
			WEFT_MATCH_PROTO | WEFT_MATCH_SRC | WEFT_MATCH_SPORT, .proto = IPPROTO_TCP,
			.src = host(backend->address), .sport = port};
		while (!is_same_service(&table->backends[first], backend))
			first++;
		if (first == n)
			fill_slots(table, n);
	}
	table->requests = weft_matcher_create(requests, table->count, error);
	if (table->requests)
		table->replies = weft_matcher_create(replies, table->count, error);
	return table->replies ? 0 : error->code;
}

void table_free(void *memory)
{
	struct table *table = memory;

	if (!table)
		return;
	weft_matcher_destroy(table->requests);
	weft_matcher_destroy(table->replies);
	free(table);
}

static const struct table *table_of(const struct balancer *balancer)
{
	return __atomic_load_n(&balancer->table, __ATOMIC_ACQUIRE);
}

/* This runs before the route lookup, which then finds the way to the backend. */
weft_lanes steer_requests(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct table *table = table_of(context);
	uint32_t service[WEFT_LANES];
	const weft_lanes requests = weft_matcher_run(table->requests, batch, lanes, service);
	const weft_lanes traced = weft_trace_lanes(batch, requests);
	const uint32_t *hashes = weft_flow_hashes(batch, requests);

	weft_for_each_lane(lane, requests) {
		const struct backend *backend =
			&table->backends[table->slots[service[lane]][hashes[lane] % SLOTS]];

		if (weft_set_address(batch, lane, WEFT_FLOW_DST, backend->address.bytes))
			weft_counter_add(batch, backend->packets, 1);
		if (traced >> lane & 1)
			weft_trace_note(batch, lane, "to backend %s",
					weft_ip_text(&backend->address).s);
	}
	return lanes;
}

/* This runs after routing, so that the router's own ICMP errors still reach the backend. */
weft_lanes restore_replies(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct table *table = table_of(context);
	uint32_t backend[WEFT_LANES];

	weft_for_each_lane(lane, weft_matcher_run(table->replies, batch, lanes, backend))
		weft_set_address(batch, lane, WEFT_FLOW_SRC,
				 table->backends[backend[lane]].service.bytes);
	return lanes;
}
