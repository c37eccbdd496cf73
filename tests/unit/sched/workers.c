/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These tests run numbered traffic while queues move, load is rebalanced, and flows follow their
 * consumer.
 */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include <rte_pause.h>

#include "base/bits.h"
#include "rig.h"

#define ALL_FLOWS UINT64_MAX
#define MOVES 10000

static void pin(struct rig *rig, const char *port, unsigned queue, unsigned lcore)
{
	assert_ok(weft_queue_pin(rig->weft, &(struct weft_pin){port, queue, lcore}, &error));
}

static void start_on_two_lcores(struct rig *rig, unsigned inputs, unsigned queues)
{
	rig_start(rig, inputs, queues, false);
	assert_ok(weft_lcore_enable(rig->weft, 0, false, &error));
}

struct pollers {
	unsigned inside, collisions, turns, last;
};

static weft_lanes count_pollers(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct pollers *pollers = context;

	if (__atomic_fetch_add(&pollers->inside, 1, __ATOMIC_ACQUIRE))
		__atomic_fetch_add(&pollers->collisions, 1, __ATOMIC_RELAXED);
	for (unsigned i = 0; i < 50; i++)
		rte_pause();
	pollers->turns += batch->worker != pollers->last;
	__atomic_store_n(&pollers->last, batch->worker, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&pollers->inside, 1, __ATOMIC_RELEASE);
	return lanes;
}

static void moves_lose_and_reorder_nothing(void **state)
{
	static struct pollers pollers;
	/* The link is short, so that the old worker has a backlog. */
	static struct rig rig = {.link_size = 16};

	start_on_two_lcores(&rig, 1, 1);
	rig_watch(&rig, count_pollers, &pollers);
	pin(&rig, "in0", 0, 2);
	rig_send(&rig, 1);

	const uint64_t moves = rig_queue(&rig, 0, 0).moves;
	for (unsigned move = 0; move < MOVES; move++) {
		const unsigned lcore = 1 + move % 2;
		const uint64_t deadline = weft_now_ms() + DEADLINE_MS;

		pin(&rig, "in0", 0, lcore);
		/* Every owner takes packets, so that every move is under traffic. */
		while (__atomic_load_n(&pollers.last, __ATOMIC_RELAXED) != lcore) {
			assert_true(weft_now_ms() < deadline);
			usleep(1);
		}
	}
	assert_int_equal(rig_queue(&rig, 0, 0).moves - moves, MOVES);
	rig_finish(&rig);
	print_message("%u turns, %lu packets\n", pollers.turns, rig.arrived);
	assert_true(pollers.turns >= MOVES);
	assert_int_equal(pollers.collisions, 0);
	assert_int_equal(rig.disordered, 0);
}

static void others_do_the_share_of_a_main_lcore_that_never_runs(void **state)
{
	static struct rig rig;

	rig_start(&rig, 1, 1, false);
	pin(&rig, "in0", 0, 0);
	rig_send(&rig, 1);
	eventually(&rig, rig_arrived(&rig) > 0);
	assert_int_not_equal(rig_queue(&rig, 0, 0).lcore, 0);
	rig_finish(&rig);
}

static void attached_threads_share_the_queues(void **state)
{
	static struct rig rig;
	struct weft_worker *extra;

	rig_start(&rig, 3, 1, true);
	assert_int_equal(weft_worker_attach(rig.weft, &extra, NULL), -EUSERS);
	rig_send(&rig, ALL_FLOWS);
	eventually(&rig, rig_arrived(&rig) > 1000);

	weft_worker_detach(rig.weft, rig.workers[0]);
	rig.workers[0] = NULL;
	for (unsigned input = 0; input < 3; input++)
		assert_int_equal(rig_queue(&rig, input, 0).lcore, 1);
	eventually(&rig, rig_arrived(&rig) > 2000);
	rig_finish(&rig);
}

struct idler {
	struct weft *weft;
	pthread_barrier_t meeting;
	int status;
};

/* Polls once, and then not until the second meeting. */
static void *attach_and_idle(void *context)
{
	struct idler *idler = context;
	struct weft_worker *worker;

	idler->status = weft_worker_attach(idler->weft, &worker, NULL);
	if (!idler->status)
		weft_worker_poll(worker);
	pthread_barrier_wait(&idler->meeting);
	pthread_barrier_wait(&idler->meeting);
	if (!idler->status)
		weft_worker_detach(idler->weft, worker);
	return NULL;
}

/* Each of these waits for a grace period, or for a worker to give a queue up. */
static void make_changes_that_wait(struct rig *rig)
{
	static struct pollers pollers;
	struct weft_port_info port;

	rig_watch(rig, count_pollers, &pollers);
	rig_pass_time(rig);
	assert_ok(weft_stage_detach(rig->weft, WEFT_HOOK_INGRESS, NULL, "watch", &error));
	assert_ok(weft_port_get(rig->weft, "in1", &port, &error));
	port.config.mtu--;
	assert_ok(weft_port_set(rig->weft, &port.config, &error));
	pin(rig, "in0", 0, 1);
	pin(rig, "in0", 0, 0);
}

static void a_thread_that_configures_or_stops_polling_blocks_nobody(void **state)
{
	static struct rig rig;
	struct idler idler;
	pthread_t thread;

	rig_start(&rig, 2, 1, true);
	weft_worker_detach(rig.weft, rig.workers[1]);
	rig.workers[1] = NULL;
	idler.weft = rig.weft;
	pthread_barrier_init(&idler.meeting, NULL, 2);
	assert_int_equal(pthread_create(&thread, NULL, attach_and_idle, &idler), 0);
	pthread_barrier_wait(&idler.meeting);
	assert_int_equal(idler.status, 0);

	pin(&rig, "in1", 0, 1);
	rig_send(&rig, 1);
	for (unsigned round = 0; round < 20; round++) {
		const uint64_t before = rig_arrived(&rig);

		make_changes_that_wait(&rig);
		eventually(&rig, rig_arrived(&rig) > before);
	}

	/* The idle thread's queue is taken from it without its help. */
	rig_send(&rig, 2);
	pin(&rig, "in1", 0, 0);
	eventually(&rig, rig.numbers_arrived[1] > 0);

	pthread_barrier_wait(&idler.meeting);
	pthread_join(thread, NULL);
	rig_finish(&rig);
	assert_int_equal(rig.disordered, 0);
}

static void a_second_engine_takes_the_lcores_that_are_left(void **state)
{
	static struct rig first, second;
	struct weft *third;

	start_on_two_lcores(&first, 1, 1);
	rig_start(&second, 1, 1, true);
	assert_ok(weft_create(NULL, &third, &error));
	assert_ok(weft_start(third, &error));
	assert_int_equal(weft_worker_count(third), 1);
	weft_interrupt(third);
	weft_run(third);
	weft_destroy(third);

	rig_send(&first, 1);
	rig_send(&second, 1);
	eventually(&second, rig_arrived(&first) > 100 && rig_arrived(&second) > 100);
	rig_finish(&second);
	rig_finish(&first);
}

struct samples {
	struct weft *weft;
	uint64_t flows[LCORES]; /* Each worker has seen these flows. */
	int consumer; /* It is -1 if no worker consumes them. */
	/* A batch sleeps this long, so that its cost does not depend on the machine. */
	unsigned cost_us;
};

static weft_lanes note_flows(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct samples *seen = context;
	const unsigned cost_us = __atomic_load_n(&seen->cost_us, __ATOMIC_RELAXED);

	weft_for_each_lane(lane, lanes) {
		__atomic_fetch_or(&seen->flows[batch->worker],
				  weft_bit(rig_flow_of(batch->frame[lane])), __ATOMIC_RELAXED);
		if (seen->consumer >= 0)
			weft_consumed_by(seen->weft, batch, lane, seen->consumer);
	}
	if (cost_us)
		usleep(cost_us);
	return lanes;
}

static uint64_t flows_on(struct samples *seen, unsigned worker)
{
	return __atomic_load_n(&seen->flows[worker], __ATOMIC_RELAXED);
}

static void two_busy_queues_part(void **state)
{
	static struct samples seen = {.consumer = -1, .cost_us = 200};
	static struct rig rig;
	unsigned other = 1;

	start_on_two_lcores(&rig, 4, 1);
	rig_watch(&rig, note_flows, &seen);
	while (other < 4 && rig_queue(&rig, other, 0).lcore != rig_queue(&rig, 0, 0).lcore)
		other++;

	/* Five queues on two workers: if in0 has no other input beside it, the other three do. */
	const unsigned a = other < 4 ? 0 : 1, b = other < 4 ? other : 2;
	assert_int_equal(rig_queue(&rig, a, 0).lcore, rig_queue(&rig, b, 0).lcore);
	rig_send(&rig, weft_bit(a) | weft_bit(b));
	eventually(&rig, rig_queue(&rig, a, 0).lcore != rig_queue(&rig, b, 0).lcore);
	rig_finish(&rig);
}

static void buckets_leave_a_crowded_queue(void **state)
{
	static struct samples seen = {.consumer = -1};
	static struct rig rig;

	start_on_two_lcores(&rig, 1, 2);
	pin(&rig, "in0", 0, 1);
	pin(&rig, "in0", 1, 2);
	rig_watch(&rig, note_flows, &seen);
	assert_int_equal(rig_queue(&rig, 0, 0).rss_buckets, 64);
	rig_send(&rig, ALL_FLOWS);
	eventually(&rig, (flows_on(&seen, 1) | flows_on(&seen, 2)) == ALL_FLOWS);

	const uint64_t crowd = flows_on(&seen, 1);
	rig_send(&rig, crowd);
	__atomic_store_n(&seen.cost_us, 200, __ATOMIC_RELAXED);
	eventually(&rig, flows_on(&seen, 2) & crowd);
	assert_int_not_equal(rig_queue(&rig, 0, 0).rss_buckets, 64);
	rig_finish(&rig);
}

/* For each flow, one more than the queue that it is steered to; 0 without a rule. */
struct rules {
	int queues[FLOWS];
	uint64_t flows;
};

static int note_rule(const struct weft_steered_flow *flow, void *context)
{
	struct rules *rules = context;
	const unsigned index = flow->match.sport.first % FLOWS;

	rules->queues[index] = flow->queue + 1;
	rules->flows |= weft_bit(index);
	return !flow->learnt;
}

static struct rules rules_of(struct rig *rig)
{
	struct rules rules = {0};

	assert_int_equal(weft_steer_walk(rig->weft, note_rule, &rules), 0);
	return rules;
}

/* Runs every flow for a while, and returns those that came to the worker. */
static uint64_t sample(struct rig *rig, struct samples *seen, unsigned worker)
{
	memset(seen->flows, 0, sizeof(seen->flows));
	eventually(rig, (seen->flows[0] | seen->flows[1]) == ALL_FLOWS);
	return seen->flows[worker];
}

static void flows_follow_their_consumer_and_stay(void **state)
{
	static struct samples seen = {.consumer = -1};
	static struct rig rig;

	rig_start(&rig, 1, 4, true);
	for (unsigned queue = 0; queue < 4; queue++)
		pin(&rig, "in0", queue, queue / 2);
	assert_ok(weft_sched_config_set(
		rig.weft, &(struct weft_sched_config){.fixed = true, .steering_age_ms = UINT32_MAX},
		&error));
	seen.weft = rig.weft;
	rig_watch(&rig, note_flows, &seen);
	rig_send(&rig, ALL_FLOWS);

	/* Flows on either queue of the consumer are right already, and get no rule. */
	const uint64_t strays = sample(&rig, &seen, 0);
	assert_true(strays && ~strays);
	seen.consumer = 1;
	eventually(&rig, rules_of(&rig).flows == strays && !sample(&rig, &seen, 0));

	const struct rules settled = rules_of(&rig);
	for (const uint64_t end = weft_now_ms() + 500; weft_now_ms() < end;) {
		const struct rules now = rules_of(&rig);

		assert_memory_equal(&now, &settled, sizeof(now));
		assert_int_equal(sample(&rig, &seen, 0), 0);
	}

	seen.consumer = 0;
	eventually(&rig, !sample(&rig, &seen, 1));

	seen.consumer = -1;
	assert_ok(weft_sched_config_set(
		rig.weft, &(struct weft_sched_config){.fixed = true, .steering_age_ms = 1},
		&error));
	eventually(&rig, !rules_of(&rig).flows && sample(&rig, &seen, 0) == strays);
	rig_finish(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moves_lose_and_reorder_nothing),
		cmocka_unit_test(others_do_the_share_of_a_main_lcore_that_never_runs),
		cmocka_unit_test(attached_threads_share_the_queues),
		cmocka_unit_test(a_thread_that_configures_or_stops_polling_blocks_nobody),
		cmocka_unit_test(a_second_engine_takes_the_lcores_that_are_left),
		cmocka_unit_test(two_busy_queues_part),
		cmocka_unit_test(buckets_leave_a_crowded_queue),
		cmocka_unit_test(flows_follow_their_consumer_and_stay),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
