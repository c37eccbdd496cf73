/* SPDX-License-Identifier: BSD-3-Clause */
/* Routes and neighbours, as packets see them. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

static char *configuration(struct rig *rig)
{
	char *text;
	size_t size;
	FILE *output = open_memstream(&text, &size);

	assert_ok(weft_control_run(
		rig->control, &(struct weft_request){"config show", .output = output}, &error));
	assert_ok(weft_control_run(rig->control,
				   &(struct weft_request){"route show", .output = output}, &error));
	fclose(output);
	return text;
}

static int two_then_a_bad_one(struct weft_route *route, void *context, struct weft_error *error)
{
	static const struct weft_nexthop paths[] = {{"p1", {WEFT_IP4, {198, 18, 1, 77}}},
						    {"nowhere"}};
	unsigned *given = context;

	*route = (struct weft_route){{{WEFT_IP4, {198, 19, *given}}, 24},
				     .nexthop_count = 1 + (*given == 2),
				     .nexthops = paths};
	return ++*given <= 3;
}

static int count_neighbor(const struct weft_neighbor *neighbor, void *count)
{
	++*(unsigned *)count;
	return 0;
}

static unsigned neighbors(struct rig *rig)
{
	unsigned count = 0;

	weft_neighbor_walk(rig->weft, count_neighbor, &count);
	return count;
}

static void what_fails_changes_nothing(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned given = 0;

	rig_run(rig, "route add 198.19.0.0/24 via " FAR4);

	char *before = configuration(rig);
	rig_refuse(rig, "route add 198.19.0.0/24 via " HOST4, "route replace");
	rig_refuse(rig, "route add 198.19.1.1/24 via " HOST4, "expected 198.19.1.0/24");
	rig_refuse(rig, "route add 198.19.1.0/24 via 198.19.9.9", "no interface's subnet");
	rig_refuse(rig, "route add default via " ROUTER4, "another host");
	rig_refuse(rig, "route add ::/0 via fe80::1", "link-local");
	rig_refuse(rig, "route replace 198.19.0.0/24 nexthop via 198.18.1.7 nexthop dev p9", "p9");
	rig_refuse(rig, "route add blackhole 198.19.1.0/24 via " HOST4, "no next hop");
	rig_refuse(rig, "route replace prohibit 198.19.0.0/24 dev p0", "no next hop");
	rig_refuse(rig, "route del 198.18.0.0/24", "address of p0");
	rig_refuse(rig, "route add 198.19.1.0/24 dev lo", "no packet can leave by lo");
	rig_refuse(rig, "route del 198.19.0.0/24 metric 5", "a different one");
	rig_refuse(rig, "address add 224.0.0.1/24 dev p1", "unicast");
	rig_refuse(rig, "address del 198.18.0.1/25 dev p0", "was not added");
	rig_refuse(rig, "neighbor add " FAR4 " lladdr 02:00:00:00:00:77 dev p1", "replace");
	rig_refuse(rig, "vlan add p1 dev p0 id 5", "exists");
	assert_int_equal(weft_route_load(rig->weft, two_then_a_bad_one, &given, NULL), -ENODEV);

	char *after = configuration(rig);
	assert_string_equal(after, before);
	assert_int_equal(neighbors(rig), 2 * PORTS);
	free(before);
	free(after);
	rig_close(rig);
}

static void a_subnet_lasts_as_long_as_one_of_its_addresses(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "address add 198.18.1.2/24 dev p1");
	rig_run(rig, "address del 198.18.1.1/24 dev p1");
	assert_int_equal(rig_answer(rig, packet(0))->port, 1);
	rig_run(rig, "address del 198.18.1.2/24 dev p1");
	rig_answer(rig, packet(0));
	assert_int_equal(rig_drops(rig, "no-route"), 1);
	rig_close(rig);
}

static void spread(struct rig *rig, unsigned ports[1000], unsigned shares[PORTS])
{
	memset(shares, 0, PORTS * sizeof(*shares));
	for (unsigned flow = 0; flow < 1000; flow++) {
		ports[flow] =
			rig_answer(rig, packet(.to = "198.19.0.1", .source_port = 1 + flow))->port;
		shares[ports[flow]]++;
	}
}

static void only_the_flows_of_a_dead_path_move(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned at_first[1000], now[1000], shares[PORTS];

	rig_run(rig, "route add 198.19.0.0/16 nexthop via " HOST4 " nexthop via " FAR4
		     " nexthop via 198.18.2.9 weight 2");
	spread(rig, at_first, shares);
	/* The hash is seeded at random; these are over seven standard deviations wide. */
	assert_in_range(shares[0], 150, 350);
	assert_in_range(shares[2], 380, 620);

	rig_run(rig, "port set p1 down");
	spread(rig, now, shares);
	assert_int_equal(shares[1], 0);
	for (unsigned flow = 0; flow < 1000; flow++)
		assert_true(at_first[flow] == 1 || now[flow] == at_first[flow]);
	assert_int_equal(rig_exchange(rig, packet(0)), 0);
	assert_int_equal(rig_drops(rig, "link-down"), 1);

	rig_run(rig, "port set p1 up");
	spread(rig, now, shares);
	assert_memory_equal(now, at_first, sizeof(now));

	rig_run(rig, "port del p2");
	spread(rig, now, shares);
	assert_in_range(shares[0], 380, 620);
	assert_int_equal(shares[0] + shares[1], 1000);
	rig_close(rig);
}

static void held_packets_leave_first_and_in_order(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "neighbor timers retransmit 1000000");
	for (unsigned id = 0; id < WEFT_LANES + 5; id++)
		rig_feed(rig, packet(.to = "198.18.1.7", .id = id), NULL);
	rig_until(rig, rig->sent_count == 1);
	assert_memory_equal(rig->sent->bytes, "\xff\xff\xff\xff\xff\xff", 6);
	assert_int_equal(rig_totals(rig).held, WEFT_LANES);
	assert_int_equal(rig_drops(rig, "hold-full"), 5);

	/* The next round reads this packet before it looks at the held ones. */
	rig_run(rig, "neighbor add 198.18.1.7 lladdr 02:00:00:00:09:07 dev p1");
	assert_int_equal(rig_exchange(rig, packet(.to = "198.18.1.7", .id = WEFT_LANES)),
			 WEFT_LANES + 1);
	for (unsigned id = 0; id <= WEFT_LANES; id++) {
		assert_int_equal(get16(rig->sent[id].bytes + L3 + 4), id);
		assert_int_equal(rig->sent[id].bytes[L3 + 8], 63);
		assert_int_equal(rig->sent[id].bytes[5], 7);
	}
	rig_close(rig);
}

static void a_flood_loses_nothing_once_its_neighbor_is_known(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	const struct frame flood = *packet(HOST6, "2001:2:0:1::7", .size = 18);

	rig_run(rig, "neighbor timers retransmit 1000000");
	rig_feed(rig, &flood, NULL);
	rig_until(rig, rig->sent_count == 1);
	rig_run(rig, "neighbor add 2001:2:0:1::7 lladdr 02:00:00:00:09:07 dev p1");
	for (unsigned n = 0; n < 900; n++)
		rig_feed(rig, &flood, NULL);
	assert_int_equal(rig_poll(rig), 901);
	for (unsigned n = 0; n < 901; n++)
		assert_int_equal(rig->sent[n].bytes[L3 + 7], 63);
	rig_close(rig);
}

static void a_broadcast_route_draws_no_error_at_any_hop_limit(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	const struct weft_route route = {{{WEFT_IP6, {0x20, 1, 0, 2, 0, 0, 0, 9}}, 64},
					 .type = WEFT_ROUTE_BROADCAST};

	assert_ok(weft_route_add(rig->weft, &route, &error));
	for (unsigned ttl = 1; ttl < 3; ttl++)
		assert_int_equal(rig_exchange(rig, packet(HOST6, "2001:2:0:9::1", .ttl = ttl)), 0);
	rig_close(rig);
}

static void a_scan_is_capped_and_then_forgotten(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	char address[40];

	rig_run(rig, "icmp rate 0");
	rig_run(rig, "neighbor timers retransmit 20");
	for (unsigned n = 0; n < 100000; n++) {
		snprintf(address, sizeof(address), "2001:2:0:1::1:%x", n % 1000);
		rig_feed(rig, packet(.to = address), NULL);
		if (n % 256 == 0)
			rig_poll(rig);
		assert_true(n % 4096 || rig_totals(rig).held <= 2 * 256);
	}
	assert_true(rig_drops(rig, "hold-full") > 0);
	rig_until(rig, (rig->sent_count = 0, !rig_totals(rig).held && neighbors(rig) == 2 * PORTS));
	assert_int_equal(rig_drops(rig, "hold-full") + rig_drops(rig, "no-neighbor"), 100000);
	rig_close(rig);
}

struct churn {
	struct weft *weft;
	bool done;
	int status;
};

/* Around the stable prefixes, and through enough next hops to outgrow the IPv4 codes. */
static void *churn(void *context)
{
	struct churn *job = context;

	for (unsigned step = 0; step < 2 * 100000 && !job->status; step++) {
		const unsigned n = step % 100000;
		const struct weft_nexthop path = {
			"p2", .lladdr = {{2, 1, n % 5000 / 256, n % 5000 % 256}}};
		struct weft_route route = {.nexthop_count = 1, .nexthops = &path};

		route.prefix =
			n % 2 ? (struct weft_prefix){{WEFT_IP4, {198, 19, n >> 9, n >> 1}}, 32}
			      : (struct weft_prefix){
					{WEFT_IP6, {0x20, 1, 0, 2, 0, 0, 1, n >> 9, n >> 1}}, 72};
		job->status = step < 100000 ? weft_route_add(job->weft, &route, NULL)
					    : weft_route_del(job->weft, &route.prefix, NULL);
	}
	__atomic_store_n(&job->done, true, __ATOMIC_RELEASE);
	return NULL;
}

static void a_stable_prefix_forwards_through_churn(void **state)
{
	static const char *const targets[] = {"198.19.200.1", "198.19.255.255", "2001:2:0:1ff::1"};
	struct rig *rig = rig_open((struct rig_options){0});
	struct churn job = {rig->weft};
	struct weft_route_usage usage;
	pthread_t thread;

	rig_run(rig, "route add 198.19.0.0/16 via " FAR4);
	rig_run(rig, "route add 2001:2:0:100::/56 via " FAR6);
	assert_int_equal(pthread_create(&thread, NULL, churn, &job), 0);
	while (!__atomic_load_n(&job.done, __ATOMIC_ACQUIRE)) {
		for (unsigned n = 0; n < 30; n++)
			rig_feed(rig, packet(.to = targets[n % 3], .size = n % 2 * 18), NULL);
		assert_int_equal(rig_poll(rig), 30);
		for (unsigned n = 0; n < 30; n++)
			assert_memory_equal(rig->sent[n].bytes, "\2\0\0\0\x09\1", 6);
	}
	pthread_join(thread, NULL);
	assert_int_equal(job.status, 0);
	weft_route_usage_get(rig->weft, WEFT_IP4, &usage);
	assert_int_equal(usage.routes, 3 * PORTS + 1);
	weft_route_usage_get(rig->weft, WEFT_NO_FAMILY, &usage);
	assert_int_equal(usage.routes, 2 * (3 * PORTS + 1));
	rig_close(rig);
}

static void a_malformed_gateway_is_refused(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	const struct weft_nexthop paths[] = {{"p0", {AF_INET, {198, 18, 0, 9}}},
					     {"p0", {WEFT_IP4, {198, 18, 0, 9, 1}}}};

	for (unsigned n = 0; n < 2; n++) {
		const struct weft_route route = {
			{{WEFT_IP4}}, .nexthop_count = 1, .nexthops = &paths[n]};

		assert_int_equal(weft_route_add(rig->weft, &route, NULL), -EINVAL);
	}
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_fails_changes_nothing),
		cmocka_unit_test(a_subnet_lasts_as_long_as_one_of_its_addresses),
		cmocka_unit_test(only_the_flows_of_a_dead_path_move),
		cmocka_unit_test(held_packets_leave_first_and_in_order),
		cmocka_unit_test(a_flood_loses_nothing_once_its_neighbor_is_known),
		cmocka_unit_test(a_broadcast_route_draws_no_error_at_any_hop_limit),
		cmocka_unit_test(a_scan_is_capped_and_then_forgotten),
		cmocka_unit_test(a_stable_prefix_forwards_through_churn),
		cmocka_unit_test(a_malformed_gateway_is_refused),
	};

	return cmocka_run_group_tests_name("tables", tests, rig_eal, rig_eal_end);
}
