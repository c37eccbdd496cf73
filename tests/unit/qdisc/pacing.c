/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests run the rate and the byte limit against a simulated link, in nanoseconds. */
#include "qdisc/backlog.h"
#include "rig.h"

#define US UINT64_C(1000)
#define MS (1000 * US)

/* With its overhead, a frame of this length takes this long at 1 Gbit/s. */
enum {
	LENGTH = 1226,
	FRAME_NS = 10000
};

static struct rig *rig;
static struct weft_backlog backlog;
static struct {
	uint64_t now, frame_ns, busy_until, idle;
} wire;

static unsigned frames_in_device(void)
{
	return wire.busy_until > wire.now ? (wire.busy_until - wire.now - 1) / wire.frame_ns + 1
					  : 0;
}

static unsigned take(struct weft_txq *txq, struct rte_mbuf **mbufs, unsigned count)
{
	count = RTE_MIN(count, RIG_RING - frames_in_device());
	if (wire.now > wire.busy_until) {
		wire.idle += wire.now - wire.busy_until;
		wire.busy_until = wire.now;
	}
	wire.busy_until += count * wire.frame_ns;
	return count;
}

static void start(uint32_t speed_mbps, uint64_t rate)
{
	rig = rig_create(1, 1, 60000);
	rig->device[0].take = take;
	rig->device[0].port.speed_mbps = speed_mbps;
	wire = (typeof(wire)){.now = 1000 * MS, .busy_until = 1000 * MS, .frame_ns = FRAME_NS};

	struct weft_dispatcher *dispatcher = weft_dispatcher_create(
		&rig->device[0].port, &(struct weft_qdisc_config){.limit = 512, .rate = rate},
		weft_fifo_create(512), 1000 * MS);
	assert_true(weft_backlog_init(&backlog, NULL, dispatcher, 512));
}

static int finish(void **state)
{
	weft_backlog_purge(&backlog, WEFT_DROP_QDISC_FLUSHED, &rig->tx_counters);
	weft_backlog_fini(&backlog);
	rig_destroy(rig);
	return 0;
}

/* Visits every `gap`, topping the backlog up to `waiting`. Returns the frames sent. */
static unsigned run(uint64_t duration, uint64_t gap, unsigned waiting)
{
	const unsigned before = rig->device[0].sent;

	wire.idle = 0;
	for (const uint64_t end = wire.now + duration; wire.now < end;) {
		unsigned count = 0;

		wire.now += gap;
		for (; rig_held(rig) < waiting; rig->tx_counters.thread->held++)
			count += weft_backlog_enqueue(
				&backlog, &(struct rte_mbuf *){&rig_packet(rig, 0, LENGTH)->mbuf},
				1, 0);
		weft_dispatcher_run(backlog.dispatcher, backlog.ring, count, wire.now,
				    &rig->tx_counters);
	}
	return rig->device[0].sent - before;
}

static void the_limit_follows_the_gap_between_visits(void **state)
{
	static const uint64_t gaps[] = {2 * US, 200 * US, 30 * US, 2 * US};

	start(1000, 0);
	for (unsigned i = 0; i < RTE_DIM(gaps); i++) {
		const uint64_t needed = RTE_MAX(gaps[i] / 8, UINT64_C(1538));

		run(60 * MS, gaps[i], 400);
		run(30 * MS, gaps[i], 400);
		assert_true(wire.idle <= 30 * MS / 100);
		assert_in_range(backlog.dispatcher->pacer.byte_limit,
				needed - RTE_MIN(needed, 1250u), needed * 5 / 4);
		assert_true(frames_in_device() <= gaps[i] / FRAME_NS + 4);
	}
}

static void one_long_absence_barely_raises_it(void **state)
{
	start(1000, 0);
	run(10 * MS, 2 * US, 400);
	run(5 * MS, 5 * MS, 400);
	assert_int_equal(backlog.dispatcher->pacer.byte_limit, 2 * 1538);
}

static void a_filled_limit_reopens_after_idling(void **state)
{
	start(1000, 0);
	assert_int_equal(run(1, 1, 10), 2);
	assert_int_equal(run(MS, US, 0), 8);
	wire.now += 1000 * MS;
	assert_int_equal(run(1, 1, 1), 1);
	assert_int_equal(backlog.dispatcher->pacer.byte_limit, 1538);
}

static void a_short_burst_corrects_the_clock(void **state)
{
	unsigned least = RIG_RING;

	start(1000, 0);
	wire.frame_ns = FRAME_NS * 103 / 100; /* Pause frames slow a link like this. */
	while (frames_in_device() < RIG_RING - 1)
		assert_true(run(20 * US, 5 * US, 400) > 0 || frames_in_device() > RIG_RING / 2);
	for (unsigned i = 0; i < 100; i++) {
		run(200 * US, 5 * US, 400);
		assert_int_equal(wire.idle, 0);
		least = RTE_MIN(least, frames_in_device());
	}
	assert_true(least < RIG_RING / 4);
}

static void an_unknown_speed_sets_no_limit(void **state)
{
	start(0, 0);
	assert_int_equal(run(1, 1, 400), 400);
	assert_int_equal(backlog.dispatcher->pacer.byte_limit, 0);
}

static void the_rate_holds_however_rare_the_visits(void **state)
{
	start(0, 1000 * LENGTH * 8); /* This is one frame a millisecond. */
	assert_in_range(run(1000 * MS, 10 * US, 400), 1000, 1001);
	assert_in_range(run(1000 * MS, 10 * MS, 400), 999, 1001);
}

static void idling_saves_up_no_burst(void **state)
{
	start(0, 1000 * LENGTH * 8);
	assert_int_equal(run(1, 1, 1), 1);
	wire.now += 1000 * MS;
	assert_int_equal(run(100 * US, US, 400), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(the_limit_follows_the_gap_between_visits, finish),
		cmocka_unit_test_teardown(one_long_absence_barely_raises_it, finish),
		cmocka_unit_test_teardown(a_filled_limit_reopens_after_idling, finish),
		cmocka_unit_test_teardown(a_short_burst_corrects_the_clock, finish),
		cmocka_unit_test_teardown(an_unknown_speed_sets_no_limit, finish),
		cmocka_unit_test_teardown(the_rate_holds_however_rare_the_visits, finish),
		cmocka_unit_test_teardown(idling_saves_up_no_burst, finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
