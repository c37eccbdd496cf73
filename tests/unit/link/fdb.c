/* SPDX-License-Identifier: BSD-3-Clause */
/* The forwarding database, against an array. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "iface/fdb_lookup.h"

static struct weft_rcu rcu;

static struct weft_fdb *open_fdb(unsigned ageing)
{
	struct weft_fdb *fdb = weft_zalloc(sizeof(*fdb));

	assert_int_equal(weft_rcu_init(&rcu, NULL), 0);
	assert_int_equal(weft_fdb_init(fdb, &rcu, ageing, NULL), 0);
	return fdb;
}

static void close_fdb(struct weft_fdb *fdb)
{
	weft_rcu_fini(&rcu);
	weft_fdb_fini(fdb);
	free(fdb);
}

/* Stations count up in the last bytes of their address, as a vendor's do. */
static uint64_t mac_of(uint32_t n)
{
	return 2 | (uint64_t)__builtin_bswap32(n) << 16;
}

/* Returns whether the vector lookup finds the entry. It may miss, but must not be wrong. */
static bool look_up(const struct weft_fdb *fdb, uint64_t mac, uint64_t entry)
{
	static struct weft_batch batch;
	static uint64_t frame[2];
	uint32_t found[WEFT_LANES];

	frame[0] = mac;
	for (unsigned lane = 0; lane < WEFT_WIDTH; lane++)
		batch.frame[lane] = (uint8_t *)frame;
	weft_fdb_lookup(fdb, &batch, 1, 0, found);
	assert_int_equal(found[0] ?: entry >> 32, entry >> 32);
	return found[0];
}

static void it_agrees_with_an_array(void **state)
{
	enum {
		STATIONS = 20000,
		TARGETS = 5
	};
	static struct {
		unsigned target;
		bool is_static;
	} model[STATIONS];
	struct weft_fdb *fdb = open_fdb(1000000);
	unsigned seed = 1, hits = 0, present = 0;

	for (unsigned step = 1; step <= 200000; step++) {
		const unsigned n = rand_r(&seed) % STATIONS, target = 1 + rand_r(&seed) % TARGETS;
		const unsigned choice = rand_r(&seed) % 10;

		if (step % 20000 == 0) {
			weft_fdb_flush(fdb, target - 1, choice % 2);
			for (unsigned k = 0; k < STATIONS; k++)
				if ((target == 1 || model[k].target == target - 1) &&
				    (choice % 2 || !model[k].is_static))
					model[k].target = model[k].is_static = 0;
		} else if (choice == 0) {
			assert_int_equal(weft_fdb_add(fdb, mac_of(n), target, NULL), 0);
			model[n].target = target;
			model[n].is_static = true;
		} else if (choice == 1) {
			weft_fdb_del(fdb, mac_of(n));
			model[n].target = model[n].is_static = 0;
		} else if (choice < 6) {
			weft_fdb_learn(fdb, mac_of(n), target);
			model[n].target = model[n].is_static ? model[n].target : target;
		}

		const uint64_t entry = weft_fdb_find(fdb, mac_of(n));

		assert_int_equal(weft_fdb_target(entry), model[n].target);
		hits += look_up(fdb, mac_of(n), entry);
		present += entry != 0;
		weft_fdb_service(fdb, 0);
	}

	unsigned counts[TARGETS + 1] = {0};

	for (unsigned n = 0; n < STATIONS; n++)
		counts[model[n].target]++;
	assert_true(hits > present * 0.98);
	assert_int_equal(fdb->count, STATIONS - counts[0]);
	assert_memory_equal(fdb->counts + 1, counts + 1, TARGETS * sizeof(*counts));
	close_fdb(fdb);
}

static void only_silent_stations_age_and_none_early(void **state)
{
	struct weft_fdb *fdb = open_fdb(70);

	weft_fdb_service(fdb, 1000);
	for (unsigned n = 0; n < 500; n++)
		weft_fdb_learn(fdb, mac_of(n), 1);
	assert_int_equal(weft_fdb_add(fdb, mac_of(1), 2, NULL), 0);
	for (uint64_t ms = 0; ms <= 80100; ms += 10) {
		weft_fdb_learn(fdb, mac_of(0), 1);
		weft_fdb_service(fdb, 1000 + ms);
		assert_true(ms > 70000 || fdb->count == 500);
	}
	assert_int_equal(fdb->count, 2);
	assert_true(weft_fdb_find(fdb, mac_of(0)) && weft_fdb_find(fdb, mac_of(1)));
	close_fdb(fdb);
}

static void one_target_cannot_fill_the_table(void **state)
{
	struct weft_fdb *fdb = open_fdb(1000000);

	for (unsigned n = 0; n < WEFT_FDB_SHARED_ENTRIES + 10; n++) {
		weft_fdb_learn(fdb, mac_of(n), 1);
		weft_fdb_service(fdb, 0);
	}
	assert_int_equal(fdb->counts[1], WEFT_FDB_SHARED_ENTRIES);
	assert_int_equal(fdb->refusals, 10);
	for (unsigned n = 0; n < 2 * WEFT_FDB_RESERVE; n++)
		weft_fdb_learn(fdb, mac_of(2 * WEFT_FDB_MAX_ENTRIES + n), 2);
	assert_int_equal(fdb->counts[2], WEFT_FDB_RESERVE);
	close_fdb(fdb);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_an_array),
		cmocka_unit_test(only_silent_stations_age_and_none_early),
		cmocka_unit_test(one_target_cannot_fill_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
