/* SPDX-License-Identifier: BSD-3-Clause */
/* The flow table against a naive model, and with threads that race for the same keys. */
#include <pthread.h>

#include "connections.h"
#include "core/core.h"

enum {
	KEYS = 600,
	THREADS = 4,
	RACED_KEYS = 20000,
};

static void count_release(struct weft_flow *flow, void *count)
{
	++*(unsigned *)count;
}

static struct weft_flow_table *table_of(struct rig *rig, uint32_t limit, unsigned *released)
{
	const struct weft_flow_table_config config = {
		limit,	       1 << 20, sizeof(unsigned), {{1000}, {1000, true}, {10}},
		count_release, released};
	struct weft_flow_table *table;

	assert_ok(weft_flow_table_create(rig->weft, &config, &table, &error));
	return table;
}

static struct weft_flow_key key_of(unsigned n)
{
	return (struct weft_flow_key){{n}, {~0u}, {1, 2}, IPPROTO_UDP, WEFT_IP4};
}

static int insert(struct weft_flow_table *table, unsigned worker, unsigned n, unsigned timer)
{
	const struct weft_batch batch = {.worker = worker};
	const struct weft_flow_key key = key_of(n);
	struct weft_flow *flow;

	return weft_flow_insert(table, &batch, &key, NULL, timer, &n, &flow);
}

static struct weft_flow *find(struct weft_flow_table *table, unsigned n)
{
	const struct weft_flow_key key = key_of(n);

	return weft_flow_find(table, &key, NULL);
}

struct model {
	struct weft_flow_table *table;
	unsigned packets[2][KEYS]; /* They are counted by zone and flow. */
	bool begun_by_server[2][KEYS];
	unsigned zone, inserted, ended, checked;
};

/* A packet's length gives away the number of its flow, and its TTL whether the server sent it. */
static weft_lanes count_packets(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct model *model = context;
	struct weft_flows flows;
	uint16_t zones[WEFT_LANES];

	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		zones[lane] = model->zone;

	const weft_lanes asked = lanes & (model->checked % 3 ? lanes : 0x5a5a5a5a5a5a5a00);
	const weft_lanes inserted = weft_flow_track(model->table, batch, asked, zones, 0, &flows);
	assert_int_equal(flows.found, asked);
	weft_for_each_lane(lane, asked) {
		const bool ip4 = batch->frame[lane][L3] >> 4 == 4;
		const bool from_server = batch->frame[lane][L3 + (ip4 ? 8 : 7)] == 9;
		const unsigned n = batch->length[lane] - 100;
		unsigned *expected = &model->packets[model->zone][n];

		assert_int_equal(inserted >> lane & 1, !*expected);
		if (!*expected)
			model->begun_by_server[model->zone][n] = from_server;
		assert_int_equal(flows.replies >> lane & 1,
				 from_server != model->begun_by_server[model->zone][n]);
		assert_int_equal(++*(unsigned *)weft_flow_state(flows.flow[lane]), ++*expected);
	}
	weft_for_each_lane(lane, asked) {
		unsigned *expected = &model->packets[model->zone][batch->length[lane] - 100];

		if (++model->checked % 11 == 0) {
			assert_int_equal(weft_flow_remove(model->table, flows.flow[lane]),
					 !!*expected);
			model->ended += !!*expected;
			*expected = 0;
		}
	}
	model->inserted += __builtin_popcountll(inserted);
	return 0;
}

/* The IPv6 flows differ in one word of an address at a time. */
static struct frame *packet_of_flow(struct frame *frame, unsigned n, bool from_server)
{
	const bool ip6 = n % 2;
	char client[48];

	if (ip6)
		sprintf(client, "2001:2:0:%x:0:%x:0:%x", n / 2 % 3, n / 6 % 10, n / 60);
	else
		sprintf(client, "100.64.0.%u", n / 2 % 100);

	const char *server = ip6 ? FAR6 : FAR4;
	const uint16_t port = ip6 ? 5 : 5 + n / 200;
	return frame_of(frame,
			(struct packet){from_server ? server : client,
					from_server ? client : server, .ttl = from_server ? 9 : 64,
					.source_port = from_server ? 80 : port,
					.destination_port = from_server ? port : 80,
					.size = 100 + n - L3 - 8 - (ip6 ? 40 : 20)});
}

static void batches_agree_with_a_model(void **portable)
{
	struct rig *rig = rig_open((struct rig_options){.portable = *portable});
	unsigned short seed[3] = {7};
	unsigned released = 0;
	struct model model = {table_of(rig, 2 * KEYS, &released)};
	const struct weft_stage stage = {"count", count_packets, .context = &model};

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_INGRESS, NULL, &stage, &error));
	for (unsigned round = 0; round < 600; round++) {
		model.zone = nrand48(seed) % 2;
		for (unsigned count = 1 + nrand48(seed) % WEFT_LANES; count; count--)
			rig_feed(rig,
				 packet_of_flow(&(struct frame){0}, nrand48(seed) % KEYS,
						nrand48(seed) % 2),
				 NULL);
		rig_poll(rig);
		if (round == 300)
			assert_ok(weft_flow_table_set_limit(model.table, 1 << 18, &error));
	}
	assert_true(model.ended > 1000);
	assert_int_equal(stats_of(model.table).flows, model.inserted - model.ended);
	weft_flow_table_drain(model.table);
	assert_int_equal(released, model.ended);
	assert_ok(weft_stage_detach(rig->weft, WEFT_HOOK_INGRESS, NULL, "count", &error));
	weft_flow_table_destroy(model.table);
	assert_int_equal(released, model.inserted);
	rig_close(rig);
}

/* The tests that are not stages hold the lock, so that housekeeping recycles nothing under them. */
static void a_full_table_evicts_only_what_may_give_way(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned released = 0;
	struct weft_flow_table *table = table_of(rig, 100, &released);

	weft_lock(rig->weft);
	for (unsigned n = 0; n < 100; n++)
		assert_int_equal(insert(table, n % 3, n, n % 2), 0);
	assert_int_equal(insert(table, 0, 7, 0), -EEXIST);
	for (unsigned n = 100; n < 150; n++)
		assert_int_equal(insert(table, n % 3, n, 0), 0);
	assert_int_equal(insert(table, 0, 150, 0), -ENOSPC);
	for (unsigned n = 0; n < 150; n++)
		assert_int_equal(!find(table, n), n < 100 && n % 2);
	assert_int_equal(stats_of(table).flows, 100);
	assert_int_equal(stats_of(table).evicted, 50);
	assert_int_equal(stats_of(table).refused, 1);
	weft_unlock(rig->weft);
	weft_flow_table_destroy(table);
	rig_close(rig);
}

/* So many keys make buckets overflow, and the second round reuses the first one's flows. */
static void flows_expire_without_traffic(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	const unsigned count = 250000;
	unsigned released = 0;
	struct weft_flow_table *table = table_of(rig, count, &released);

	for (unsigned round = 1; round <= 2; round++) {
		weft_lock(rig->weft);
		for (unsigned n = round - 1; n < count; n++)
			assert_int_equal(insert(table, 0, n, n ? 2 : 0), 0);
		for (unsigned n = 0; n < count; n++)
			assert_int_equal(*(unsigned *)weft_flow_state(find(table, n)), n);
		weft_unlock(rig->weft);
		let_time_pass(table, 11);
		rig_until(rig, stats_of(table).flows == 1);
		weft_flow_table_drain(table);
		assert_int_equal(released, round * (count - 1));
	}
	assert_in_range(table->highest, count, count + WEFT_FLOW_CACHE);
	assert_non_null(find(table, 0));
	weft_flow_table_destroy(table);
	rig_close(rig);
}

struct racer {
	pthread_t thread;
	struct weft_flow_table *table;
	unsigned worker, inserted;
};

/* Half of the threads begin each flow from its other end. */
static void *race(void *context)
{
	struct racer *racer = context;
	const struct weft_batch batch = {.worker = racer->worker};

	for (unsigned n = 0; n < RACED_KEYS; n++) {
		const struct weft_flow_key forward = key_of(n);
		const struct weft_flow_key key =
			racer->worker % 2 ? weft_flow_key_reverse(&forward) : forward;
		struct weft_flow *flow;
		int status;

		while ((status = weft_flow_insert(racer->table, &batch, &key, NULL, 0, NULL,
						  &flow)) == -ENOSPC)
			;
		racer->inserted += !status;
		__atomic_add_fetch((unsigned *)weft_flow_state(flow), 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void workers_never_make_a_flow_twice(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned released = 0, inserted = 0;
	struct weft_flow_table *table = table_of(rig, 1 << 18, &released);
	struct racer racers[THREADS];

	weft_lock(rig->weft);
	for (unsigned n = 0; n < THREADS; n++) {
		racers[n] = (struct racer){.table = table, n};
		assert_int_equal(pthread_create(&racers[n].thread, NULL, race, &racers[n]), 0);
	}
	for (unsigned n = 0; n < THREADS; n++) {
		pthread_join(racers[n].thread, NULL);
		inserted += racers[n].inserted;
	}
	assert_int_equal(inserted, RACED_KEYS);
	for (unsigned n = 0; n < RACED_KEYS; n++)
		assert_int_equal(*(unsigned *)weft_flow_state(find(table, n)), THREADS);
	weft_unlock(rig->weft);
	weft_flow_table_destroy(table);
	rig_close(rig);
}

struct grower {
	struct weft_flow_table *table;
	unsigned count, during;
};

/* Housekeeping runs inside a rebuild, at its yields. Each turn here begins flows and ends some. */
static void churn(struct weft *weft, void *state, uint64_t now_ms)
{
	struct grower *grower = state;

	if (!grower->table || !grower->table->next_index)
		return;
	for (unsigned n = 0; n < 1000 && grower->during < 50000; n++, grower->during++) {
		assert_int_equal(insert(grower->table, 1, grower->count++, 0), 0);
		assert_true(
			weft_flow_remove(grower->table, find(grower->table, 3 * grower->during)));
	}
}

static size_t keys_in(const struct weft_flow_index *index)
{
	size_t keys = 0;

	for (size_t n = 0; n <= index->last_bucket; n++)
		for (unsigned slot = 0; slot < WEFT_BUCKET_SLOTS; slot++)
			keys += !!index->buckets[n].slots[slot];
	return keys;
}

static void flows_begin_and_end_while_the_index_grows(void **state)
{
	static const struct weft_module module = {"churn", sizeof(struct grower),
						  .periodic = churn};
	struct rig *rig = rig_open((struct rig_options){.module = &module});
	struct grower *grower = weft_module_state(rig->weft, &module);
	unsigned released = 0;
	struct weft_flow_table *table = table_of(rig, 400000, &released);

	weft_lock(rig->weft);
	for (grower->table = table; grower->count < 300000; grower->count++)
		assert_int_equal(insert(table, 0, grower->count, 0), 0);
	weft_unlock(rig->weft);
	for (unsigned raises = 1; grower->during < 5000; raises++) {
		assert_in_range(raises, 1, 2000);
		assert_ok(weft_flow_table_set_limit(table, 400000 + raises, &error));
	}
	weft_flow_table_drain(table);
	weft_lock(rig->weft);
	grower->table = NULL;
	for (unsigned n = 0; n < grower->count; n++)
		assert_int_equal(!find(table, n), n % 3 == 0 && n < 3 * grower->during);
	assert_int_equal(keys_in(table->index), 2 * (grower->count - grower->during));
	assert_int_equal(released, grower->during);
	weft_unlock(rig->weft);
	weft_flow_table_destroy(table);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batches_agree_with_a_model),
		cmocka_unit_test_prestate(batches_agree_with_a_model, "portable"),
		cmocka_unit_test(a_full_table_evicts_only_what_may_give_way),
		cmocka_unit_test(flows_expire_without_traffic),
		cmocka_unit_test(workers_never_make_a_flow_twice),
		cmocka_unit_test(flows_begin_and_end_while_the_index_grows),
	};

	return cmocka_run_group_tests_name("flow table", tests, rig_eal, rig_eal_end);
}
