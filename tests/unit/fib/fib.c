/* SPDX-License-Identifier: BSD-3-Clause */
/* The FIB against a linear search, and the faults that other tables have had. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/addr.h"
#include "fib/lookup.h"
#include "fib/slash24.h"

enum {
	ORACLE_SIZE = 400,
};

struct table {
	struct weft_rcu rcu;
	struct weft_arena arena;
	struct weft_fib fib[1];
	enum weft_family family;
	unsigned short seed[3];
	struct route {
		struct weft_prefix prefix;
		uint32_t value;
	} routes[ORACLE_SIZE];
	unsigned count, walked;
};

static struct table *open_unindexed(enum weft_family family, unsigned seed)
{
	struct table *table = calloc(1, sizeof(*table));

	assert_non_null(table);
	assert_int_equal(weft_rcu_init(&table->rcu, NULL), 0);
	assert_int_equal(weft_arena_init(&table->arena, &table->rcu, NULL), 0);
	weft_fib_init(table->fib, family, &table->arena);
	table->family = family;
	table->seed[1] = seed;
	return table;
}

static struct table *open_table(enum weft_family family, unsigned seed)
{
	struct table *table = open_unindexed(family, seed);

	assert_int_equal(weft_fib_index(table->fib, NULL), 0);
	return table;
}

static void close_table(struct table *table)
{
	weft_fib_fini(table->fib);
	assert_int_equal(table->arena.nodes, 0);
	weft_rcu_fini(&table->rcu);
	weft_arena_fini(&table->arena);
	free(table);
}

static unsigned below(struct table *table, unsigned limit)
{
	return nrand48(table->seed) % limit;
}

static struct weft_prefix parsed(const char *text)
{
	struct weft_prefix prefix;

	assert_int_equal(weft_prefix_parse(text, &prefix, NULL), 0);
	return prefix;
}

static uint32_t set(struct table *table, struct weft_prefix prefix, uint32_t value)
{
	uint32_t old;

	assert_int_equal(weft_fib_set(table->fib, &prefix, value, &old, NULL), 0);
	return old;
}

static uint32_t unset(struct table *table, struct weft_prefix prefix)
{
	return weft_fib_remove(table->fib, &prefix);
}

static uint32_t look_up(const struct table *table, const char *address)
{
	const struct weft_prefix host = parsed(address);

	return weft_fib_lookup(table->fib, &host.ip);
}

/* Mostly one bit or one byte away from a known route, since that is where tables go wrong. */
static struct weft_ip nearby(struct table *table)
{
	const unsigned bytes = weft_family_bits(table->family) / 8;
	struct weft_ip ip = {.family = table->family};

	if (table->count && below(table, 16))
		ip = table->routes[below(table, table->count)].prefix.ip;
	for (unsigned changes = below(table, 3); changes; changes--)
		ip.bytes[below(table, bytes)] ^=
			below(table, 2) ? 1u << below(table, 8) : below(table, 256);
	for (unsigned at = below(table, 8 * bytes); at < bytes; at++)
		ip.bytes[at] = 0xff;
	return ip;
}

static const struct route *linear_search(const struct table *table, const struct weft_ip *ip)
{
	const struct route *best = NULL;

	for (const struct route *route = table->routes; route < table->routes + table->count;
	     route++)
		if ((!best || route->prefix.length > best->prefix.length) &&
		    weft_prefix_contains(&route->prefix, ip))
			best = route;
	return best;
}

static uint32_t value_of(const struct weft_tree_entry *entry)
{
	return entry ? entry->value : WEFT_FIB_NONE;
}

/* Full sets go down the trie by vectors, and sparse ones lane by lane. */
static weft_lanes random_lanes(struct table *table)
{
	const unsigned quarters = 1 + below(table, 4);
	weft_lanes lanes = 1;

	for (unsigned lane = 1; lane < WEFT_LANES; lane++)
		lanes |= (weft_lanes)(below(table, 4) < quarters) << lane;
	return lanes;
}

static void check_lookups(struct table *table)
{
	const weft_lanes lanes = random_lanes(table);
	const int32_t least = 1 + below(table, 3);
	/* Lanes that agree in their first bytes walk together. */
	const unsigned shared = below(table, 2) * below(table, weft_family_bits(table->family) / 8);
	struct weft_ip ips[WEFT_LANES];
	uint8_t *frames[WEFT_LANES];
	uint32_t blocks[WEFT_LANES], values[WEFT_LANES];
	const struct weft_fib_keys keys = {blocks, frames, offsetof(struct weft_ip, bytes)};

	for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
		ips[lane] = nearby(table);
		memmove(ips[lane].bytes, ips[0].bytes, shared);
		frames[lane] = &ips[lane].family;
		blocks[lane] = weft_slash24_of(ips[lane].bytes);
		values[lane] = -(lane % 2);
	}

	const struct weft_fib *fibs[WEFT_LANES];
	weft_lanes found;

	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		fibs[lane] = table->fib;
	if (!weft_fib_is_indexed(table->fib)) {
		weft_for_each_lane(lane, lanes)
			values[lane] = table->fib->tree.trie.top;
		weft_fib_lookup_each(fibs, keys, lanes, values, table->family == WEFT_IP6);
		found = weft_where_above(values, lanes, least - 1);
	} else if (table->family == WEFT_IP4) {
		found = weft_fib_lookup_ip4(table->fib, keys, lanes, values, least);
	} else {
		found = weft_fib_lookup_ip6(table->fib, keys, lanes, values, least);
	}
	for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
		const struct route *best = linear_search(table, &ips[lane]);
		const int32_t expected = best ? best->value : WEFT_FIB_NONE;
		const bool asked = lanes & weft_bit(lane);
		struct weft_prefix matched = {ips[lane], weft_family_bits(table->family)};

		if (asked || table->family == WEFT_IP6)
			assert_int_equal(values[lane], asked ? (uint32_t)expected : -(lane % 2));
		assert_int_equal(found >> lane & 1, asked && expected >= least);
		assert_int_equal(weft_fib_lookup(table->fib, &ips[lane]), expected);
		assert_int_equal(value_of(weft_fib_longest(table->fib, &matched)), expected);
		if (best)
			assert_memory_equal(&matched, &best->prefix, sizeof(matched));
	}
}

static int count_one(const struct weft_prefix *prefix, uint32_t value, void *count)
{
	++*(unsigned *)count;
	return 0;
}

static void check_walk_within(struct table *table)
{
	const struct weft_prefix within = weft_prefix_network(&(struct weft_prefix){
		nearby(table), below(table, weft_family_bits(table->family) + 1)});
	unsigned expected = 0, walked = 0;

	for (unsigned n = 0; n < table->count; n++)
		expected += table->routes[n].prefix.length >= within.length &&
			    weft_prefix_contains(&within, &table->routes[n].prefix.ip);
	weft_fib_walk(table->fib, &within, count_one, &walked);
	assert_int_equal(walked, expected);
}

static void change_at_random(struct table *table, unsigned values)
{
	const unsigned bits = weft_family_bits(table->family);
	/* Short IPv4 prefixes are slow to fill in, so they are rare. */
	const unsigned length = below(table, 50) ? 10 + below(table, bits - 9) : below(table, 10);
	struct route route = {weft_prefix_network(&(struct weft_prefix){nearby(table), length}),
			      1 + below(table, values)};
	const bool removes = below(table, ORACLE_SIZE) < table->count;
	unsigned at = 0;

	if (table->count && below(table, 10) < (removes ? 9 : 1))
		route.prefix = table->routes[below(table, table->count)].prefix;
	while (at < table->count && memcmp(&table->routes[at], &route, sizeof(route.prefix)) != 0)
		at++;

	const uint32_t old = at < table->count ? table->routes[at].value : WEFT_FIB_NONE;
	assert_int_equal(value_of(weft_fib_exact(table->fib, &route.prefix)), old);
	assert_int_equal(
		removes ? unset(table, route.prefix) : set(table, route.prefix, route.value), old);
	if (removes && old)
		table->routes[at] = table->routes[--table->count];
	if (!removes) {
		table->routes[at] = route;
		table->count += !old;
	}
	assert_int_equal(table->fib->count, table->count);
}

static int by_prefix(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct weft_prefix));
}

static int check_and_remove(const struct weft_prefix *prefix, uint32_t value, void *context)
{
	struct table *table = context;

	assert_in_range(table->walked, 0, table->count - 1);
	assert_memory_equal(prefix, &table->routes[table->walked].prefix, sizeof(*prefix));
	assert_int_equal(value, table->routes[table->walked++].value);
	assert_int_equal(unset(table, *prefix), value);
	return 0;
}

static void assert_empty(struct table *table)
{
	assert_int_equal(table->fib->count, 0);
	assert_int_equal(table->fib->tree.branches, 0);
	assert_int_equal(table->fib->tree.entries, 0);
	table->count = 0;
	check_lookups(table);
}

static void agrees_with_a_linear_search_under_churn(void **state)
{
	for (unsigned seed = 0; seed < 8; seed++) {
		struct table *table = open_unindexed(seed % 2 ? WEFT_IP6 : WEFT_IP4, seed);

		for (unsigned step = 0; step < 3000; step++) {
			/* Few values, so that neighbours share them, or more than there are codes.
			 */
			change_at_random(table, seed < 4 ? 3 : WEFT_FIB_MAX_VALUE);
			check_walk_within(table);
			if (step == seed / 2 * 200)
				assert_int_equal(weft_fib_index(table->fib, NULL), 0);
			if (step % 10 != 0)
				continue;
			/* Every other time it passes for a large table, which is walked in its own
			 * way. */
			const size_t extra = step % 20 ? WEFT_FIB_SMALL : 0;
			table->fib->count += extra;
			check_lookups(table);
			table->fib->count -= extra;
		}
		qsort(table->routes, table->count, sizeof(*table->routes), by_prefix);
		assert_int_equal(weft_fib_walk(table->fib,
					       &(struct weft_prefix){.ip.family = table->family},
					       check_and_remove, table),
				 0);
		assert_int_equal(table->walked, table->count);
		assert_empty(table);
		close_table(table);
	}
}

static void child_with_its_parents_value_leaves_room(void **state)
{
	struct table *table = open_table(WEFT_IP4, 0);

	set(table, parsed("198.0.0.0/8"), 1);
	set(table, parsed("198.18.0.0/25"), 1);
	assert_int_equal(unset(table, parsed("198.18.0.0/25")), 1);
	set(table, parsed("198.18.1.128/25"), 2);
	assert_int_equal(look_up(table, "198.18.0.1"), 1);
	assert_int_equal(look_up(table, "198.18.1.127"), 1);
	assert_int_equal(look_up(table, "198.18.1.128"), 2);
	close_table(table);
}

static void flapping_uses_nothing_up(void **state)
{
	const struct weft_prefix parent = parsed("2001:2::/32"), child = parsed("2001:2:7::/48");
	struct table *table = open_table(WEFT_IP6, 0);
	size_t bytes = 0;

	for (unsigned flap = 0; flap < 200000; flap++) {
		const bool parent_first = flap % 2;

		set(table, parent, 1);
		set(table, child, 2);
		assert_int_equal(unset(table, parent_first ? parent : child), parent_first ? 1 : 2);
		assert_int_equal(unset(table, parent_first ? child : parent), parent_first ? 2 : 1);
		if (flap == 1000)
			bytes = weft_arena_bytes(&table->arena);
	}
	assert_int_equal(weft_arena_bytes(&table->arena), bytes);
	assert_empty(table);
	close_table(table);
}

static void *leave_late(void *rcu)
{
	usleep(300 * 1000);
	weft_rcu_offline(rcu, 0);
	return NULL;
}

/* As when a worker is preempted inside a poll. Each change replaces a node of the largest size. */
static void a_stalled_reader_pins_little_memory(void **state)
{
	struct table *table = open_table(WEFT_IP4, 0);
	pthread_t reader;

	for (unsigned n = 0; n < 256; n++)
		set(table, (struct weft_prefix){{WEFT_IP4, {198, 18, 0, n}}, 32}, n + 1);

	const size_t bytes = weft_arena_bytes(&table->arena);
	weft_rcu_online(&table->rcu, 0);
	assert_int_equal(pthread_create(&reader, NULL, leave_late, &table->rcu), 0);
	for (unsigned n = 0; n < 20000; n++)
		set(table, (struct weft_prefix){{WEFT_IP4, {198, 18}}, 32}, 300 + n % 2);
	pthread_join(reader, NULL);
	assert_in_range(weft_arena_bytes(&table->arena) - bytes, 0, 5 << 20);
	close_table(table);
}

static void hosts_in_a_thousand_subnets(void **state)
{
	struct table *table = open_table(WEFT_IP4, 0);

	for (unsigned n = 0; n < 1000; n++)
		set(table, (struct weft_prefix){{WEFT_IP4, {198, 16 + n / 256, n % 256, 9}}, 32},
		    n + 1);
	for (unsigned n = 0; n < 1000; n++) {
		struct weft_ip address = {WEFT_IP4, {198, 16 + n / 256, n % 256, 9}};

		assert_int_equal(weft_fib_lookup(table->fib, &address), n + 1);
		address.bytes[3]++;
		assert_int_equal(weft_fib_lookup(table->fib, &address), WEFT_FIB_NONE);
	}
	close_table(table);
}

static void a_refusal_names_the_limit_and_changes_nothing(void **state)
{
	struct table *table = open_table(WEFT_IP4, 0);
	const struct weft_prefix refused = parsed("198.19.0.9/32");
	struct weft_error error;
	uint32_t old;

	set(table, parsed("198.18.0.0/15"), 1);
	table->arena.nodes += WEFT_ARENA_MAX_NODES;
	assert_int_equal(weft_fib_set(table->fib, &refused, 2, &old, &error), -ENOSPC);
	assert_non_null(strstr(error.message, "2000000"));
	assert_int_equal(look_up(table, "198.19.0.9"), 1);
	assert_int_equal(table->fib->count, 1);
	assert_int_equal(set(table, parsed("198.18.0.0/15"), 3), 1);
	table->arena.nodes -= WEFT_ARENA_MAX_NODES;
	close_table(table);
}

static void default_route_covers_only_the_rest(void **state)
{
	struct table *ip4 = open_table(WEFT_IP4, 0), *ip6 = open_table(WEFT_IP6, 0);

	set(ip4, parsed("240.0.0.0/4"), 1);
	set(ip4, parsed("10.0.0.0/8"), 2);
	set(ip4, parsed("0.0.0.0/0"), 3);
	assert_int_equal(look_up(ip4, "255.255.255.255"), 1);
	assert_int_equal(look_up(ip4, "10.255.255.255"), 2);
	assert_int_equal(look_up(ip4, "0.0.0.0"), 3);
	assert_int_equal(look_up(ip4, "239.255.255.255"), 3);
	set(ip6, parsed("::/0"), 1);
	assert_int_equal(look_up(ip6, "2001:2::1"), 1);
	set(ip6, parsed("2001:2::/48"), 2);
	assert_int_equal(look_up(ip6, "2001:2::1"), 2);
	assert_int_equal(look_up(ip6, "2001:2:1::"), 1);
	close_table(ip4);
	close_table(ip6);
}

static struct weft_prefix nth_slash24(unsigned n)
{
	return (struct weft_prefix){{WEFT_IP4, {10 + n / 65536, n / 256, n}}, 24};
}

static void codes_widen_and_then_run_out_without_harm(void **state)
{
	struct table *table = open_table(WEFT_IP4, 0);

	/* Codes that were given back are used again before the table widens. */
	for (unsigned n = 0; n < 1000; n++)
		set(table, nth_slash24(n % 253), 70001 + n);
	assert_null(table->fib->direct->wide);
	for (unsigned n = 0; n < 70000; n++)
		set(table, nth_slash24(n), n + 1);
	for (unsigned n = 0; n < 70000; n++) {
		struct weft_ip ip = nth_slash24(n).ip;
		const uint32_t slash24[WEFT_LANES] = {weft_slash24_of(ip.bytes)};
		uint32_t values[WEFT_LANES] = {0};
		uint8_t *frames[WEFT_LANES];

		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			frames[lane] = ip.bytes;
		weft_fib_lookup_ip4(table->fib, (struct weft_fib_keys){slash24, frames}, 1, values,
				    1);
		assert_int_equal(values[0], n + 1);
		assert_int_equal(weft_direct_get(table->fib->direct, *slash24) ==
					 WEFT_DIRECT_DEEPER,
				 n >= 65534);
	}
	close_table(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_linear_search_under_churn),
		cmocka_unit_test(child_with_its_parents_value_leaves_room),
		cmocka_unit_test(flapping_uses_nothing_up),
		cmocka_unit_test(a_stalled_reader_pins_little_memory),
		cmocka_unit_test(hosts_in_a_thousand_subnets),
		cmocka_unit_test(a_refusal_names_the_limit_and_changes_nothing),
		cmocka_unit_test(default_route_covers_only_the_rest),
		cmocka_unit_test(codes_widen_and_then_run_out_without_harm),
	};

	return cmocka_run_group_tests_name("fib", tests, NULL, NULL);
}
