/* SPDX-License-Identifier: BSD-3-Clause */
/* Added stages, and an engine's life in an application. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>

#include <rte_malloc.h>
#include <rte_mbuf.h>

#include "rig.h"

static unsigned id_of(const struct weft_batch *batch, unsigned lane)
{
	return get16(batch->frame[lane] + L3 + 4);
}

static void count_lanes(const struct weft_batch *batch, weft_lanes lanes, void *count)
{
	*(unsigned *)count += __builtin_popcountll(lanes);
}

static void attach(struct rig *rig, enum weft_hook hook, const char *port, struct weft_stage stage)
{
	assert_ok(weft_stage_attach(rig->weft, hook, port, &stage, &error));
}

static void each_hook_sees_its_own_packets(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned all[4] = {0}, of_p1[4] = {0};

	for (unsigned hook = 0; hook < 4; hook++) {
		attach(rig, hook, NULL,
		       (struct weft_stage){"all", .tap = count_lanes, .context = &all[hook]});
		attach(rig, hook, "p1",
		       (struct weft_stage){"p1", .tap = count_lanes, .context = &of_p1[hook]});
	}
	rig_feed(rig, packet(0), NULL);
	rig_feed(rig, packet(HOST6), NULL);
	rig_feed(rig, packet(FAR4, HOST4, .port = 1), NULL);
	rig_feed(rig, packet(.to = ROUTER4, .protocol = IPPROTO_ICMP, .icmp_type = 8), NULL);
	rig_feed(rig, damaged(packet(0), L3, 0), NULL);
	assert_int_equal(rig_poll(rig), 4);
	assert_memory_equal(all, ((unsigned[]){5, 1, 3, 4}), sizeof(all));
	assert_memory_equal(of_p1, ((unsigned[]){1, 0, 1, 2}), sizeof(of_p1));

	assert_ok(weft_stage_detach(rig->weft, WEFT_HOOK_INGRESS, NULL, "all", &error));
	assert_int_equal(weft_stage_detach(rig->weft, WEFT_HOOK_INGRESS, NULL, "all", NULL),
			 -ENOENT);
	rig_answer(rig, packet(0));
	assert_int_equal(all[WEFT_HOOK_INGRESS], 5);
	rig_close(rig);
}

static bool by_id(struct weft_batch *batch, unsigned lane, void *reason)
{
	const weft_lanes self = UINT64_C(1) << lane;
	struct rte_mbuf *mbuf = batch->mbuf[lane];

	switch (id_of(batch, lane)) {
	case 1:
		weft_drop(batch, self, *(int *)reason);
		return true; /* a stage's slip must not send a freed packet on */
	case 2:
		weft_take(batch, self);
		rte_pktmbuf_free(mbuf);
		return false;
	case 3:
	case 4:
		batch->egress[lane] = id_of(batch, lane) == 3 ? 2 : 200;
		weft_redirect(batch, self);
		return false;
	default:
		return id_of(batch, lane) != 5;
	}
}

static void a_stage_may_drop_take_or_redirect(void **state)
{
	for (enum weft_hook hook = WEFT_HOOK_INGRESS; hook <= WEFT_HOOK_EGRESS; hook++) {
		struct rig *rig = rig_open((struct rig_options){0});
		int reason = weft_drop_reason(rig->weft, "mine", "for the test", NULL);
		unsigned after = 0;

		assert_int_equal(weft_drop_reason(rig->weft, "mine", NULL, NULL), reason);
		attach(rig, hook, NULL,
		       (struct weft_stage){"after", .tap = count_lanes, .context = &after});
		attach(rig, hook, NULL,
		       (struct weft_stage){"by-id", .packet = by_id, .context = &reason,
					   .priority = -1});
		for (unsigned id = 0; id < 7; id++)
			rig_feed(rig,
				 packet(.to = hook == WEFT_HOOK_LOCAL ? ROUTER4 : FAR4, .id = id,
					.size = 18),
				 NULL);
		assert_int_equal(rig_poll(rig), 3);
		assert_int_equal(after, 2);
		assert_int_equal(rig->sent[2].port, 2);
		assert_int_equal(get16(rig->sent[2].bytes + L3 + 4), 3);
		/* It is aged before the forward hook, and addressed before the egress hook. */
		assert_int_equal(rig->sent[2].bytes[L3 + 8], hook < WEFT_HOOK_FORWARD ? 64 : 63);
		assert_int_equal(rig->sent[2].bytes[4], hook < WEFT_HOOK_EGRESS ? 1 : 9);
		assert_true(header_is_sound(&rig->sent[2]));
		if (hook != WEFT_HOOK_LOCAL)
			assert_int_equal(rig->sent[0].bytes[L3 + 8], 63);
		assert_int_equal(rig_drops(rig, "mine"), 1);
		assert_int_equal(rig_drops(rig, "no-such-port"), 1);
		assert_int_equal(rig_drops(rig, "stage"), 1);
		assert_int_equal(rig_totals(rig).delivered, 1);
		rig_close(rig);
	}
}

static void injected_packets_start_where_they_are_told(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_inject(rig, WEFT_ENTRY_RECEIVE, 0, packet(0));
	rig_inject(rig, WEFT_ENTRY_ROUTE, WEFT_NO_PORT, packet(0));
	rig_inject(rig, WEFT_ENTRY_TRANSMIT, 2, packet(0));
	rig_inject(rig, WEFT_ENTRY_TRANSMIT, 99, packet(0));
	rig_inject(rig, WEFT_ENTRY_TRANSMIT, 9, packet(0));
	rig_inject(rig, WEFT_ENTRY_ROUTE, WEFT_NO_PORT, cut_to(packet(0), 30));
	assert_int_equal(rig_poll(rig), 3);
	assert_int_equal(rig->sent[0].bytes[L3 + 8], 63);
	assert_int_equal(rig->sent[1].bytes[L3 + 8], 64);
	assert_true(header_is_sound(&rig->sent[1]));
	assert_int_equal(rig->sent[2].port, 2);
	assert_memory_equal(rig->sent[2].bytes, padded(packet(0), 0)->bytes, 60);
	assert_int_equal(rig_totals(rig).dropped, 3);

	for (unsigned n = 0; n < 600; n++)
		rig_inject(rig, WEFT_ENTRY_ROUTE, WEFT_NO_PORT, packet(0));
	assert_int_equal(rig_poll(rig), 512);
	assert_int_equal(rig_drops(rig, "inject-full"), 600 - 512);
	rig_close(rig);
}

static void a_released_packet_keeps_its_next_hop_beside_a_new_one(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "neighbor timers retransmit 1000000");
	rig_feed(rig, packet(.to = "198.18.1.7", .size = 18), NULL);
	rig_until(rig, rig->sent_count == 1);
	rig_run(rig, "neighbor add 198.18.1.7 lladdr 02:00:00:00:09:07 dev p1");
	rig_inject(rig, WEFT_ENTRY_RECEIVE, 0, packet(.to = "198.18.2.9", .size = 18));
	assert_int_equal(rig_poll(rig), 2);
	assert_memory_equal(rig->sent[0].bytes, "\2\0\0\0\x09\7", 6);
	assert_memory_equal(rig->sent[1].bytes, "\2\0\0\0\x09\2", 6);
	rig_close(rig);
}

static bool again(struct weft_batch *batch, unsigned lane, void *context)
{
	weft_take(batch, UINT64_C(1) << lane);
	weft_inject(batch, WEFT_ENTRY_RECEIVE, 0, batch->mbuf[lane]);
	return false;
}

static void count_tick(struct weft_batch *batch, void *ticks)
{
	++*(unsigned *)ticks;
}

static void a_packet_that_loops_does_not_hold_up_the_round(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned ticks = 0;

	attach(rig, WEFT_HOOK_INGRESS, "p0",
	       (struct weft_stage){"again", .packet = again, .tick = count_tick,
				   .context = &ticks});
	rig_feed(rig, packet(0), NULL);
	assert_int_equal(rig_answer(rig, packet(FAR4, HOST4, .port = 1))->port, 0);
	assert_true(ticks > 0);
	rig_close(rig);
}

static void an_empty_pool_costs_packets_and_nothing_else(void **state)
{
	struct rig *rig = rig_open((struct rig_options){.mtu = {0, 576}});
	struct rte_mbuf *hoard = rig_hoard(rig, 2);

	assert_int_equal(rig_exchange(rig, packet(.size = 1400)), 0);
	assert_int_equal(rig_drops(rig, "no-buffer"), 1);
	rte_pktmbuf_free(hoard);
	assert_int_equal(rig_exchange(rig, packet(.size = 1400)), 3);
	rig_close(rig);
}

static void two_engines_share_nothing(void **state)
{
	struct rig *first = rig_open((struct rig_options){0});
	struct rig *second = rig_open((struct rig_options){0});
	unsigned seen = 0;

	rig_run(first, "route add blackhole " FAR4 "/32");
	attach(first, WEFT_HOOK_INGRESS, NULL,
	       (struct weft_stage){"count", .tap = count_lanes, .context = &seen});
	assert_int_equal(rig_exchange(first, packet(0)), 0);
	assert_int_equal(rig_exchange(second, packet(0)), 1);
	assert_int_equal(seen, 1);
	assert_int_equal(rig_totals(second).dropped, 0);
	rig_close(first);
	assert_int_equal(rig_exchange(second, packet(0)), 1);
	rig_close(second);
}

static size_t memory_in_use(void)
{
	struct rte_malloc_socket_stats heap;

	assert_int_equal(rte_malloc_get_socket_stats(0, &heap), 0);
	return heap.heap_allocsz_bytes + mallinfo2().uordblks + mallinfo2().hblkhd;
}

static unsigned open_files(void)
{
	unsigned count = 0;

	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* Under a sanitizer the C heap reads as empty here, and its own leak check stands in. */
static void a_hundred_engines_leave_nothing(void **state)
{
	size_t memory = 0;
	unsigned files = 0;

	for (unsigned n = 0; n < 10 + 100; n++) {
		if (n == 10) {
			memory = memory_in_use();
			files = open_files();
		}

		struct rig *rig = rig_open((struct rig_options){0});
		rig_run(rig, "route add default nexthop via " HOST4 " nexthop via " FAR4);
		rig_answer(rig, packet(0));
		rig_close(rig);
	}
	/* The C library's caches of freed blocks count as in use, and vary a little. */
	assert_in_range(memory_in_use(), 0, memory + 32768);
	assert_int_equal(open_files(), files);
}

/* The last two changes of MTU need no restart, and the qdisc has the pools chosen afresh. */
static void new_buffers_fit_an_mtu_that_comes_back(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "port set p0 mtu 9000");
	rig_run(rig, "port set p0 mtu 1500");
	rig_run(rig, "qdisc set p1 fifo");
	rig_run(rig, "port set p0 mtu 9000");
	assert_int_equal(rig_exchange(rig, packet(.size = 8000)), 6);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_hook_sees_its_own_packets),
		cmocka_unit_test(a_stage_may_drop_take_or_redirect),
		cmocka_unit_test(injected_packets_start_where_they_are_told),
		cmocka_unit_test(a_released_packet_keeps_its_next_hop_beside_a_new_one),
		cmocka_unit_test(a_packet_that_loops_does_not_hold_up_the_round),
		cmocka_unit_test(an_empty_pool_costs_packets_and_nothing_else),
		cmocka_unit_test(two_engines_share_nothing),
		cmocka_unit_test(a_hundred_engines_leave_nothing),
		cmocka_unit_test(new_buffers_fit_an_mtu_that_comes_back),
	};

	return cmocka_run_group_tests_name("hooks", tests, rig_eal, rig_eal_end);
}
