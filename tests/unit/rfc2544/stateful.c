/* SPDX-License-Identifier: BSD-3-Clause */
/* The tests of RFC 9693, against a simulated NAT or firewall whose limits are known. */
#include "device.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "base/addr.h"

#define MOST 150000
#define STATEFUL(...) \
	((struct weft_rfc2544_config){.sizes = {64}, .duration = 0.1, .flush = flush, __VA_ARGS__})

struct tuple {
	uint8_t addresses[2][16];
	uint16_t ports[2];
};

struct connection {
	struct tuple inside, outside;
	double used_at;
};

/* Times are in seconds, and zero turns a thing off. */
static struct table {
	unsigned limit;
	bool evicts; /* When it is full, the oldest connection gives way. */
	double cps; /* It opens this many connections a second, with a burst of 16. */
	double timeout;
	bool translates; /* It has a pool of 256 addresses. */
	bool clears_checksums, keeps_checksums, crosses_answers, ignores_flush, admits_all;

	struct connection *all; /* This is a ring, in the order of opening. */
	unsigned oldest, count, opened, flushes;
	void *by_inside, *by_outside;
	double busy_until;
	unsigned ascending, sources; /* These describe the four-tuples that opened connections. */
	uint16_t last_port;
	bool source_seen[256];
} table;

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct tuple));
}

static void forget_oldest(void)
{
	struct connection *oldest = &table.all[table.oldest++ % MOST];

	tdelete(&oldest->inside, &table.by_inside, compare);
	tdelete(&oldest->outside, &table.by_outside, compare);
	table.count--;
}

static int flush(void *context, struct weft_error *error)
{
	table.flushes++;
	while (table.count && !table.ignores_flush)
		forget_oldest();
	return 0;
}

static struct connection *open_connection(const struct tuple *tuple, bool ipv6, double at)
{
	const unsigned last = ipv6 ? 15 : 3, number = table.opened;

	if (table.cps && table.busy_until > at + 16 / table.cps)
		return NULL;
	if (table.limit && table.count == table.limit && !table.evicts)
		return NULL;
	if (table.limit && table.count == table.limit)
		forget_oldest();
	table.busy_until = fmax(table.busy_until, at) + (table.cps ? 1 / table.cps : 0);
	table.opened++;
	table.ascending += rte_be_to_cpu_16(tuple->ports[0]) > table.last_port;
	table.last_port = rte_be_to_cpu_16(tuple->ports[0]);
	table.sources += !table.source_seen[tuple->addresses[0][last]];
	table.source_seen[tuple->addresses[0][last]] = true;
	assert_true(table.count < MOST);

	struct connection *connection = &table.all[(table.oldest + table.count++) % MOST];
	*connection = (struct connection){*tuple, *tuple};
	if (table.translates) {
		connection->outside.addresses[0][last - 1] = 77;
		connection->outside.addresses[0][last] = number;
		connection->outside.ports[0] = rte_cpu_to_be_16(2000 + number / 256);
	}
	tsearch(&connection->inside, &table.by_inside, compare);
	tsearch(&connection->outside, &table.by_outside, compare);
	return connection;
}

static struct connection *find(const struct tuple *tuple, bool answer)
{
	struct tuple **found = tfind(tuple, answer ? &table.by_outside : &table.by_inside, compare);

	if (!found)
		return NULL;
	return answer ? container_of(*found, struct connection, outside)
		      : container_of(*found, struct connection, inside);
}

static void set_checksums(uint8_t *packet, struct rte_udp_hdr *udp, bool ipv6)
{
	struct rte_ipv4_hdr *ip4 = (void *)packet;

	udp->dgram_cksum = 0;
	udp->dgram_cksum =
		ipv6 ? rte_ipv6_udptcp_cksum((void *)packet, udp) : rte_ipv4_udptcp_cksum(ip4, udp);
	if (!ipv6) {
		ip4->hdr_checksum = 0;
		ip4->hdr_checksum = rte_ipv4_cksum(ip4);
	}
}

static bool track(unsigned side, uint8_t *packet, double at)
{
	const bool ipv6 = packet[0] >> 4 == 6, answer = side == WEFT_RIGHT;
	const size_t size = ipv6 ? 16 : 4;
	uint8_t *addresses = packet + (ipv6 ? 8 : 12), *ports = addresses + 2 * size, sent[48];
	struct rte_udp_hdr *udp = (void *)ports;
	const size_t headers = ports + sizeof(*udp) - packet;
	const uint16_t checksum = udp->dgram_cksum;
	struct tuple tuple = {0};

	memcpy(sent, packet, headers);
	set_checksums(packet, udp, ipv6);
	assert_true(memcmp(sent, packet, headers) == 0);
	for (unsigned end = 0; end < 2; end++) {
		memcpy(tuple.addresses[end ^ answer], addresses + end * size, size);
		memcpy(&tuple.ports[end ^ answer], ports + 2 * end, 2);
	}
	while (table.timeout && table.count &&
	       table.all[table.oldest % MOST].used_at + table.timeout < at)
		forget_oldest();

	struct connection *connection = find(&tuple, answer);
	if (!connection && !answer)
		connection = open_connection(&tuple, ipv6, at);
	if (!connection)
		return table.admits_all;
	connection->used_at = at;
	tuple = answer ? connection->inside : connection->outside;
	tuple.ports[0] ^= answer && table.crosses_answers;
	for (unsigned end = 0; end < 2; end++) {
		memcpy(addresses + end * size, tuple.addresses[end ^ answer], size);
		memcpy(ports + 2 * end, &tuple.ports[end ^ answer], 2);
	}
	set_checksums(packet, udp, ipv6);
	if (table.clears_checksums || table.keeps_checksums)
		udp->dgram_cksum = table.keeps_checksums ? checksum : 0;
	return true;
}

static json_t *run_stateful(struct device *device, struct table model,
			    struct weft_rfc2544_config config)
{
	table = model;
	table.all = calloc(MOST, sizeof(*table.all));
	device->track = track;
	device->step = device->step ?: 50e-6;

	json_t *results = run_tester(device, config);
	while (table.count)
		forget_oldest();
	free(table.all);
	return results;
}

static void assert_fails(struct table model, struct weft_rfc2544_config config, const char *cause)
{
	struct device device = {0};

	run_stateful(&device, model, config);
	assert_int_not_equal(device.status, 0);
	if (!strstr(device.error.message, cause))
		fail_msg("'%s' does not say '%s'", device.error.message, cause);
}

static void the_capacity_is_found_exactly(void **state)
{
	static const unsigned starts[] = {1, 100, 1234, 5000};

	for (unsigned i = 0; i < 2 * RTE_DIM(starts); i++) {
		struct device device = {0};
		const json_t *found = row(
			run_stateful(&device,
				     (struct table){1234, .evicts = i % 2, .translates = i % 4 < 2},
				     STATEFUL(.tests = WEFT_RFC2544_CAPACITY,
					      .connections = starts[i / 2])),
			"capacity", 0);

		assert_int_equal(number(found, "connections"), 1234);
		assert_between(number(found, "lost_at_connections"), 1235, 1240);
		assert_false(limited(found));
	}
}

static void a_slow_device_is_not_taken_for_a_full_one(void **state)
{
	struct device device = {0};
	const json_t *results =
		run_stateful(&device, (struct table){3000, .cps = 900, .translates = true},
			     STATEFUL(.tests = WEFT_RFC2544_CAPACITY, .connections = 2000));

	assert_near(number(row(results, "capacity", 0), "connections"), 3000, 0.005);
	assert_between(number(row(results, "capacity", 0), "cps"), 1, 910);
}

static void the_time_left_follows_a_slowed_phase_1(void **state)
{
	static const unsigned tests[] = {WEFT_RFC2544_CAPACITY, WEFT_CONNECTION_TESTS};
	const struct table slow = {1500, .cps = 200};

	for (unsigned i = 0; i < RTE_DIM(tests); i++) {
		const struct weft_rfc2544_config config =
			STATEFUL(.tests = tests[i], .connections = 1000);
		struct device whole = {.step = 1e-3};

		run_stateful(&whole, slow, config);
		assert_true(whole.elapsed > 10 * whole.estimate);
		for (unsigned fifths = 1; fifths < 5; fifths++) {
			struct device device = {.step = whole.step,
						.estimate_at = whole.elapsed * fifths / 5};
			const double left = whole.elapsed - device.estimate_at;

			device.stop_at = device.estimate_at + 1;
			run_stateful(&device, slow, config);
			assert_between(device.estimate, left / 2, left * 2);
		}
	}
}

/* Phase 1 takes most of the time here, and not the pauses between trials. */
static void the_first_estimate_allows_for_the_connections(void **state)
{
	struct device device = {.step = 20e-6};

	run_stateful(
		&device, (struct table){60000, .cps = 100000},
		STATEFUL(.tests = WEFT_RFC2544_CAPACITY, .connections = 20000, .line_rate = 1e9));
	assert_between(device.estimate, device.elapsed / 2, device.elapsed * 2);
}

/* The first search ends with a long phase 1, whose time the small counts of the next do not need.
 */
static void a_second_search_is_no_slower_than_the_device_needs(void **state)
{
	struct device device = {.step = 1e-3};
	const json_t *results = run_stateful(
		&device, (struct table){1500, .cps = 400},
		STATEFUL(.tests = WEFT_RFC2544_CAPACITY, .connections = 50, .repeats = 2));
	const json_t *trial;
	size_t index;

	assert_int_equal(number(row(results, "capacity", 0), "min_connections"), 1500);
	json_array_foreach(json_object_get(results, "trials"), index, trial)
		if (number(trial, "connections") == 50)
			assert_between(number(trial, "fps"), 100, 500);
}

static void a_stalling_tester_does_not_lower_the_capacity(void **state)
{
	struct device device = {.stall = 0.03, .stall_gap = 0.02, .delay = 0.015};
	const json_t *found =
		row(run_stateful(&device, (struct table){9000, .evicts = true},
				 STATEFUL(.tests = WEFT_RFC2544_CAPACITY, .connections = 6000)),
		    "capacity", 0);

	assert_near(number(found, "connections"), 9000, 0.005);
}

static void the_connection_rate_is_found(void **state)
{
	struct device device = {0};
	const json_t *found = row(
		run_stateful(&device, (struct table){.cps = 40000, .translates = true},
			     STATEFUL(.tests = WEFT_RFC2544_CONNECTION_RATE, .connections = 5000)),
		"connection_rate", 0);

	assert_near(number(found, "cps"), 40000, 0.006);
	assert_false(limited(found));
}

static void a_slow_initiator_is_marked(void **state)
{
	struct device device = {.tx_fps = 30000};
	const json_t *found = row(
		run_stateful(&device, (struct table){.cps = 40000},
			     STATEFUL(.tests = WEFT_RFC2544_CONNECTION_RATE, .connections = 5000)),
		"connection_rate", 0);

	assert_near(number(found, "cps"), 30000, 0.02);
	assert_true(limited(found));
}

static void throughput_and_latency_are_of_open_connections(void **state)
{
	struct device device = {.fps = 20000, .buffer = 16, .delay = 0.002, .step = 10e-6};
	const json_t *results = run_stateful(
		&device, (struct table){500, .cps = 3000, .translates = true},
		STATEFUL(.tests = WEFT_RFC2544_LATENCY, .connections = 500, .resolution = 0.01));

	assert_near(number(row(results, "throughput", 0), "fps"), 20000, 0.015);
	assert_false(limited(row(results, "throughput", 0)));
	for (unsigned side = 0; side < WEFT_SIDES; side++)
		assert_between(number(row(results, "latency", side), "min_us"), 2000, 2150);
	assert_true(weft_json_flag(
		json_object_get(json_object_get(results, "settings"), "stateful"), "translated"));
}

static void every_kind_of_frame_gets_through(void **state)
{
	for (unsigned i = 0; i < 8; i++) {
		struct weft_rfc2544_config config = {
			.left.vlan = i & 1 ? 5 : 0,
			.tests = WEFT_RFC2544_THROUGHPUT,
			.sizes = {WEFT_RFC2544_IMIX, 129},
			.duration = 0.05,
			.ipv6 = i & 2,
			.one_way = i == 7,
			.connections = 300,
		};
		struct device device = {0};
		const json_t *results = run_stateful(
			&device, (struct table){.translates = i & 4, .clears_checksums = i == 4},
			config);

		for (unsigned size = 0; size < 2; size++)
			assert_int_equal(number(row(results, "throughput", size), "percent"), 100);
	}
}

static void four_tuples_are_unique_and_shuffled(void **state)
{
	struct weft_rfc2544_config config =
		STATEFUL(.tests = WEFT_RFC2544_THROUGHPUT, .connections = 70000);
	struct device device = {0};

	assert_int_equal(weft_prefix_parse("100.64.0.0/24", &config.left.network, NULL), 0);
	run_stateful(&device, (struct table){0}, config);
	assert_int_equal(device.status, 0);
	assert_int_equal(table.opened, 10 + 70000); /* The probe opens ten. */
	assert_near(table.ascending, 35000, 0.02);
	assert_int_equal(table.sources, 256);
}

static void waiting_empties_the_table(void **state)
{
	struct weft_rfc2544_config config = STATEFUL(.tests = WEFT_RFC2544_CAPACITY,
						     .connections = 200, .connection_timeout = 1);
	struct device device = {.step = 200e-6};

	config.flush = NULL;

	const json_t *results = run_stateful(&device, (struct table){300, .timeout = 1}, config);
	assert_int_equal(number(row(results, "capacity", 0), "connections"), 300);
	assert_int_equal(table.flushes, 0);
}

/* At 148 frames a second, the device forgets connections before the tester returns to them. */
static void connections_that_time_out_are_not_the_devices_limit(void **state)
{
	struct device device = {.step = 500e-6};
	const json_t *found =
		row(run_stateful(&device, (struct table){1000, .timeout = 2},
				 STATEFUL(.tests = WEFT_RFC2544_CAPACITY, .connections = 100,
					  .line_rate = 1e5, .connection_timeout = 2)),
		    "capacity", 0);

	assert_between(number(found, "connections"), 100, 300);
	assert_true(limited(found));
}

/* The last attempts are so slow that connections expire, by a timeout that the tester lacks. */
static void a_full_table_is_judged_by_its_best_attempt(void **state)
{
	struct device device = {.step = 2e-3};

	run_stateful(&device, (struct table){300, .cps = 100, .timeout = 20},
		     STATEFUL(.tests = WEFT_RFC2544_THROUGHPUT, .connections = 500));
	if (!strstr(device.error.message, "holds only 300 of 500"))
		fail_msg("the error is '%s'", device.error.message);
}

static void what_would_void_the_results_is_named(void **state)
{
	const struct weft_rfc2544_config config = STATEFUL(.connections = 200);

	assert_fails((struct table){150, .evicts = true}, config, "holds only 150 of 200");
	assert_fails((struct table){.ignores_flush = true}, config, "check the flush command");
	assert_fails((struct table){.admits_all = true}, config, "belong to no connection");
	assert_fails((struct table){.translates = true, .keeps_checksums = true}, config,
		     "from the left port to the right: they arrive cut short, or with a wrong");
	assert_fails((struct table){.translates = true, .crosses_answers = true}, config,
		     "from the right port to the left: they arrive cut short, or with a wrong");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_capacity_is_found_exactly),
		cmocka_unit_test(a_slow_device_is_not_taken_for_a_full_one),
		cmocka_unit_test(the_time_left_follows_a_slowed_phase_1),
		cmocka_unit_test(the_first_estimate_allows_for_the_connections),
		cmocka_unit_test(a_second_search_is_no_slower_than_the_device_needs),
		cmocka_unit_test(a_stalling_tester_does_not_lower_the_capacity),
		cmocka_unit_test(the_connection_rate_is_found),
		cmocka_unit_test(a_slow_initiator_is_marked),
		cmocka_unit_test(throughput_and_latency_are_of_open_connections),
		cmocka_unit_test(every_kind_of_frame_gets_through),
		cmocka_unit_test(four_tuples_are_unique_and_shuffled),
		cmocka_unit_test(waiting_empties_the_table),
		cmocka_unit_test(connections_that_time_out_are_not_the_devices_limit),
		cmocka_unit_test(a_full_table_is_judged_by_its_best_attempt),
		cmocka_unit_test(what_would_void_the_results_is_named),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
