/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests follow backlogs, their ownership and their replacement one step at a time. */
#include "rig.h"

static void flush_all(struct rig *rig, unsigned worker)
{
	for (unsigned rounds = 0; rig_flush(rig, worker); rounds++)
		assert_true(rounds < 100);
}

static void exclusive_queues_bypass_with_one_burst_a_flush(void **state)
{
	struct rig *rig = rig_create(2, 2, 100);

	rig_offer(rig, 1, 0, 1);
	assert_false(rig_flush(rig, 1));

	const struct packet *packets = rig_offer(rig, 1, 0, 70);
	assert_false(rig_flush(rig, 1));
	assert_false(rig_flush(rig, 1));
	rig_assert_sent_in_order(packets, 70);
	assert_int_equal(packets[0].queue, 1);
	assert_int_equal(rig->device[0].bursts, 2);

	const struct weft_qdisc_info info = rig_info(rig, 1);
	assert_string_equal(info.mode, "exclusive");
	assert_int_equal(info.stats.packets, 71);
	assert_int_equal(info.stats.bypassed, 70);
	assert_int_equal(info.stats.doorbells, 1 + 3);
	assert_int_equal(rig_info(rig, 0).stats.packets, 0);
	rig_destroy(rig);
}

static void workers_share_only_the_queues_that_they_must(void **state)
{
	struct rig *rig = rig_create(3, 2, 1);

	assert_string_equal(rig_info(rig, 0).mode, "shared");
	assert_string_equal(rig_info(rig, 1).mode, "exclusive");
	assert_string_equal(rig_info(rig, 2).mode, "shared");
	rig_destroy(rig);
}

static void a_backlog_is_retried_and_never_overtaken(void **state)
{
	for (unsigned workers = 1; workers <= 2; workers++) {
		struct rig *rig = rig_create(workers, 1, 3000);

		/* The amounts are odd, so that bursts straddle the end of the ring. */
		for (unsigned round = 0; round < 40; round++) {
			rig_set_room(rig, 0, 7);
			rig_offer(rig, 0, 0, 50);
			assert_true(rig_flush(rig, 0));
			assert_int_equal(rig_held(rig), 43);
			assert_int_equal(rig_info(rig, WEFT_ALL_WORKERS).backlog, 43);
			rig_set_room(rig, 0, 20);
			rig_offer(rig, 0, 0, 11);
			assert_true(rig_flush(rig, 0));
			rig_set_room(rig, 0, RIG_UNLIMITED);
			assert_false(rig_flush(rig, 0));
		}
		rig_assert_sent_in_order(rig->packets, rig->packet_count);
		rig_destroy(rig);
	}
}

static void a_small_limit_drops_only_what_the_device_refuses(void **state)
{
	for (unsigned urgent = 0; urgent < 2; urgent++) {
		struct rig *rig = rig_create(2, 1, 400);

		rig_set_qdisc(rig, (struct weft_qdisc_config){.limit = 4});
		weft_tx_set_urgent(rig->tx, &rig->device[0].port, urgent);
		rig_offer(rig, 0, 0, 300);
		assert_false(rig_flush(rig, 0));
		rig_assert_sent_in_order(rig->packets, 300);
		rig_destroy(rig);
	}
}

static void a_stalled_port_counts_its_drops_and_holds_up_no_other(void **state)
{
	struct rig *rig = rig_create(1, 1, 2001);

	rig_set_room(rig, 0, 0);
	for (unsigned round = 0; round < 10; round++) {
		rig_offer(rig, 0, 0, 100);

		const struct packet *others = rig_offer(rig, 0, 1, 100);
		assert_true(rig_flush(rig, 0));
		rig_assert_sent_in_order(others, 100);
	}
	assert_int_equal(rig_held(rig), 256);
	assert_int_equal(rig_drops(rig, WEFT_DROP_QDISC_FULL), 1000 - 256);
	assert_int_equal(rig_info(rig, 0).stats.dropped_full, 1000 - 256);

	rig_tsc_hz = 1; /* Every tick is now a second. */
	flush_all(rig, 0);
	assert_int_equal(rig_drops(rig, WEFT_DROP_TX_STALLED), 256);

	rig_set_room(rig, 0, 1);
	const struct packet *later = rig_offer(rig, 0, 0, 1);
	assert_false(rig_flush(rig, 0));
	assert_int_equal(later->fate, SENT);
	rig_destroy(rig);
}

static void an_urgent_packet_gets_into_a_full_fifo(void **state)
{
	for (unsigned variant = 0; variant < 4; variant++) {
		struct rig *rig = rig_create(1 + variant % 2, 1, 210);
		const uint64_t rate = variant / 2 * UINT64_C(100000000000);

		rig_set_qdisc(rig, (struct weft_qdisc_config){.limit = 16, .rate = rate});
		rig_set_room(rig, 0, 0);
		rig_offer(rig, 0, 0, 200);
		assert_true(rig_flush(rig, 0));

		const uint64_t held = rig_held(rig);
		struct packet *late = rig_offer(rig, 0, 0, 10);
		weft_mark_band(&late[5].mbuf, WEFT_BAND_URGENT);
		assert_true(rig_flush(rig, 0));
		assert_int_equal(rig_held(rig), held);
		rig_set_room(rig, 0, RIG_UNLIMITED);
		for (unsigned rounds = 0; rig_flush(rig, 0); rounds++)
			assert_true(rounds < 1000000);
		for (unsigned n = 0; n < 10; n++)
			assert_int_equal(late[n].fate, n == 5 ? SENT : FREED);
		rig_destroy(rig);
	}
}

static void a_closed_port_drops_its_backlog_and_what_follows(void **state)
{
	struct rig *rig = rig_create(1, 1, 15);

	rig_set_room(rig, 0, 0);
	rig_offer(rig, 0, 0, 10);
	assert_true(rig_flush(rig, 0));
	weft_tx_detach(rig->tx, &rig->device[0].port);
	rig_offer(rig, 0, 0, 5);
	assert_false(rig_flush(rig, 0));
	assert_int_equal(rig_drops(rig, WEFT_DROP_QDISC_FLUSHED), 10);
	assert_int_equal(rig_drops(rig, WEFT_DROP_TX_CLOSED), 5);
	rig_destroy(rig);
}

static void a_worker_that_leaves_strands_nothing(void **state)
{
	struct rig *rig = rig_create(2, 1, 40);

	rig_set_room(rig, 0, 0);
	for (unsigned worker = 0; worker < 2; worker++) {
		rig_offer(rig, worker, 0, 10);
		assert_true(rig_flush(rig, worker));
	}
	weft_sender_discard(weft_tx_sender(rig->tx, 0));
	assert_int_equal(rig_held(rig), 20); /* The other worker will retry them. */
	rig_set_room(rig, 0, 15);
	assert_true(rig_flush(rig, 1));
	rig_assert_sent_in_order(rig->packets, 15);

	rig_offer(rig, 1, 1, 3);
	weft_sender_discard(weft_tx_sender(rig->tx, 1));
	assert_int_equal(rig_drops(rig, WEFT_DROP_QDISC_FLUSHED), 5 + 3);
	assert_int_equal(rig_held(rig), 0);
	rig_destroy(rig);
}

static void a_fence_waits_for_earlier_packets_only(void **state)
{
	struct rig *rig = rig_create(2, 2, 20);
	const struct weft_sender *sender = weft_tx_sender(rig->tx, 0);
	struct weft_fence fence;

	weft_fence_set(&fence, sender);
	assert_true(weft_fence_passed(&fence, sender));
	rig_set_room(rig, 1, 0);
	rig_offer(rig, 0, 1, 10);
	rig_flush(rig, 0);
	weft_fence_set(&fence, sender);
	rig_offer(rig, 0, 1, 10);
	rig_set_room(rig, 1, 9);
	rig_flush(rig, 0);
	assert_false(weft_fence_passed(&fence, sender));
	rig_set_room(rig, 1, 1);
	assert_true(rig_flush(rig, 0));
	assert_true(weft_fence_passed(&fence, sender));
	rig_destroy(rig);
}

static void a_new_qdisc_ends_the_bypass(void **state)
{
	struct rig *rig = rig_create(1, 1, 10);

	for (unsigned n = 0; n < 4; n++) {
		if (n == 2)
			rig_set_qdisc(rig, (struct weft_qdisc_config){.kind = WEFT_QDISC_PRIO});
		rig_offer(rig, 0, 0, 1);
		flush_all(rig, 0);
	}
	rig_assert_sent_in_order(rig->packets, 4);
	assert_int_equal(rig_info(rig, 0).stats.bypassed, 1);
	rig_destroy(rig);
}

static void replacement_keeps_the_backlog_and_its_order(void **state)
{
	const struct weft_qdisc_config configs[] = {
		{0}, {.limit = 500}, {.kind = WEFT_QDISC_PRIO}, {.kind = WEFT_QDISC_FQ_CODEL}};

	for (unsigned pair = 0; pair < RTE_DIM(configs) * RTE_DIM(configs); pair++) {
		struct rig *rig = rig_create(2, 2, 110);

		rig_set_qdisc(rig, configs[pair / RTE_DIM(configs)]);
		rig_set_room(rig, 0, 0);
		rig_offer(rig, 1, 0, 100);
		assert_true(rig_flush(rig, 1));
		rig_set_qdisc(rig, configs[pair % RTE_DIM(configs)]);
		rig_set_qdisc(rig, configs[pair % RTE_DIM(configs)]);
		assert_int_equal(rig_info(rig, WEFT_ALL_WORKERS).backlog, 100);

		/* The backlog waits for its own TX queue, although the other one has room. */
		rig->device[0].room[0] = RIG_UNLIMITED;
		rig_offer(rig, 1, 0, 10);
		assert_true(rig_flush(rig, 1));
		rig_set_room(rig, 0, RIG_UNLIMITED);
		flush_all(rig, 1);
		rig_assert_sent_in_order(rig->packets, 110);
		for (unsigned i = 0; i < 110; i++)
			assert_int_equal(rig->packets[i].queue, 1);
		rig_destroy(rig);
	}
}

static void a_smaller_qdisc_counts_what_it_cannot_inherit(void **state)
{
	struct rig *rig = rig_create(1, 1, 100);

	rig_set_room(rig, 0, 0);
	rig_offer(rig, 0, 0, 100);
	rig_flush(rig, 0);
	rig_set_qdisc(rig, (struct weft_qdisc_config){.limit = 30});
	assert_int_equal(rig_info(rig, WEFT_ALL_WORKERS).stats.dropped_full, 70);
	rig_set_room(rig, 0, RIG_UNLIMITED);
	flush_all(rig, 0);
	rig_assert_sent_in_order(rig->packets, 30);
	rig_destroy(rig);
}

static void urgent_packets_pass_a_full_backlog(void **state)
{
	struct rig *rig = rig_create(2, 2, 1001);

	rig->device[0].port.speed_mbps = 1;
	weft_tx_set_urgent(rig->tx, &rig->device[0].port, true);
	rig_offer(rig, 0, 0, 1000);
	assert_true(rig_flush(rig, 0));
	assert_int_equal(rig_info(rig, 0).byte_limit, 1538);

	const unsigned in_device = rig->device[0].sent;
	assert_in_range(in_device, 1, 30);

	struct packet *urgent = rig_offer(rig, 1, 0, 1);
	weft_mark_band(&urgent->mbuf, WEFT_BAND_URGENT);
	rig->device[0].port.speed_mbps = 0; /* This lifts the limit. */
	flush_all(rig, 1);
	assert_int_equal(urgent->fate, SENT);
	assert_int_equal(urgent->rank, in_device);
	rig_destroy(rig);
}

static void one_dequeue_feeds_several_queues(void **state)
{
	struct rig *rig = rig_create(1, 3, 60);
	struct packet *packets = rig_offer(rig, 0, 0, 60);

	rig_set_qdisc(rig, (struct weft_qdisc_config){.kind = WEFT_QDISC_PRIO});
	for (unsigned i = 0; i < 60; i++)
		weft_mark_tx_queue(&packets[i].mbuf, i % 6);
	rig->device[0].room[1] = 5;
	assert_true(rig_flush(rig, 0));
	assert_int_equal(rig->device[0].bursts, 3);
	assert_int_equal(rig_held(rig), 15);
	rig_set_room(rig, 0, RIG_UNLIMITED);
	assert_false(rig_flush(rig, 0));
	for (unsigned i = 0; i < 60; i++) {
		assert_int_equal(packets[i].queue, i % 3);
		assert_true(i < 3 || packets[i].rank > packets[i - 3].rank);
	}
	rig_destroy(rig);
}

static void no_qdisc_holds_more_than_its_capacity(void **state)
{
	for (unsigned variant = 0; variant < 6; variant++) {
		struct rig *rig = rig_create(2, 2, 6000);
		struct weft_port *port = &rig->device[0].port;

		rig_set_qdisc(rig, (struct weft_qdisc_config){.kind = variant / 2, .limit = 700});

		const unsigned capacity = weft_tx_capacity(rig->tx, port);
		weft_tx_set_urgent(rig->tx, port, variant % 2);
		rig_set_room(rig, 0, 0);
		for (unsigned i = 0; i < 6000; i++) {
			weft_mark_band(&rig_offer(rig, i % 2, 0, 1)->mbuf, i % 3);
			rig_flush(rig, i % 2);
			if (i == 3000)
				assert_int_equal(weft_tx_apply(rig->tx, port, NULL), 0);
			assert_true(rig_held(rig) <= capacity);
		}
		rig_destroy(rig);
	}
}

static void a_backlog_leaves_the_last_buffers_alone(void **state)
{
	for (unsigned variant = 0; variant < 6; variant++) {
		struct rig *rig = rig_create(1, 1, 2001);
		const bool urgent = variant % 2;

		rig_set_qdisc(rig, (struct weft_qdisc_config){.kind = variant / 2, .limit = 5000});
		weft_tx_set_urgent(rig->tx, &rig->device[0].port, urgent);
		rig_set_room(rig, 0, 0);
		for (unsigned round = 0; round < 200; round++) {
			rig_free_buffers = 1500 - rig_held(rig);
			rig_offer(rig, 0, 0, 10);
			rig_flush(rig, 0);
		}
		assert_in_range(rig_held(rig), 1500 - 512 - 64, 1500 - 512 + 10);

		const uint64_t held = rig_held(rig);
		struct packet *last = rig_offer(rig, 0, 0, 1);
		weft_mark_band(&last->mbuf, WEFT_BAND_URGENT);
		rig_free_buffers = 0;
		rig_flush(rig, 0);
		assert_int_equal(last->fate, WAITING);
		assert_true(rig_held(rig) <= held);
		rig_destroy(rig);
	}
}

static void odd_packets_wait_for_the_end_of_the_round_only(void **state)
{
	struct rig *rig = rig_create(1, 1, 200);

	rig_offer(rig, 0, 0, 1);
	rig_flush(rig, 0);
	rig_offer(rig, 0, 0, 70);
	weft_sender_flush_full_bursts(weft_tx_sender(rig->tx, 0));
	assert_int_equal(rig->device[0].sent, 1 + 2 * RIG_DOORBELL);
	assert_false(rig_flush(rig, 0));
	assert_int_equal(rig->device[0].sent, 71);

	rig_set_room(rig, 0, 10);
	rig_offer(rig, 0, 0, 70);
	weft_sender_flush_full_bursts(weft_tx_sender(rig->tx, 0));
	rig_set_room(rig, 0, RIG_UNLIMITED);
	flush_all(rig, 0);
	rig_assert_sent_in_order(rig->packets, 141);
	rig_destroy(rig);
}

static void a_quiet_port_waits_for_one_pass_only(void **state)
{
	struct rig *rig = rig_create(1, 1, 10);
	struct weft_sender *sender = weft_tx_sender(rig->tx, 0);

	rig_offer(rig, 0, 1, 1);
	for (unsigned pass = 0; pass < 2; pass++) {
		rig_offer(rig, 0, 0, 1);
		weft_sender_flush_quiet(sender);
		assert_int_equal(rig->device[0].sent, 0);
		assert_int_equal(rig->device[1].sent, pass);
	}
	flush_all(rig, 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exclusive_queues_bypass_with_one_burst_a_flush),
		cmocka_unit_test(workers_share_only_the_queues_that_they_must),
		cmocka_unit_test(a_backlog_is_retried_and_never_overtaken),
		cmocka_unit_test(a_small_limit_drops_only_what_the_device_refuses),
		cmocka_unit_test(a_stalled_port_counts_its_drops_and_holds_up_no_other),
		cmocka_unit_test(an_urgent_packet_gets_into_a_full_fifo),
		cmocka_unit_test(a_closed_port_drops_its_backlog_and_what_follows),
		cmocka_unit_test(a_worker_that_leaves_strands_nothing),
		cmocka_unit_test(a_fence_waits_for_earlier_packets_only),
		cmocka_unit_test(a_new_qdisc_ends_the_bypass),
		cmocka_unit_test(replacement_keeps_the_backlog_and_its_order),
		cmocka_unit_test(a_smaller_qdisc_counts_what_it_cannot_inherit),
		cmocka_unit_test(urgent_packets_pass_a_full_backlog),
		cmocka_unit_test(one_dequeue_feeds_several_queues),
		cmocka_unit_test(no_qdisc_holds_more_than_its_capacity),
		cmocka_unit_test(a_backlog_leaves_the_last_buffers_alone),
		cmocka_unit_test(a_quiet_port_waits_for_one_pass_only),
		cmocka_unit_test(odd_packets_wait_for_the_end_of_the_round_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
