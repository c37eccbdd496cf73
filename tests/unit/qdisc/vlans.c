/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests run the VLAN shaper by itself, on a clock of microseconds. */
#include <stdlib.h>

#include "qdisc/vlan_shaper.h"
#include "rig.h"

#define MS UINT64_C(1000)
#define MBIT UINT64_C(1000000)

enum {
	VLANS = 1000,
	LENGTH = 1000
};

static struct rig *rig;
static struct weft_discipline *shaper;
static struct weft_vlan_qdisc qdiscs[VLANS + 1];
static uint64_t now, bytes_sent[VLANS + 1];
static const struct packet *last_sent[VLANS + 1];

static int set_up(void **state)
{
	rig = rig_create(1, 1, 100000);
	shaper = weft_vlan_shaper_create(weft_fifo_create(256), 1000 * MS);
	now = 1000 * MS;
	memset(qdiscs, 0, sizeof(qdiscs));
	memset(bytes_sent, 0, sizeof(bytes_sent));
	memset(last_sent, 0, sizeof(last_sent));
	return !shaper;
}

static void replace(unsigned vlan, struct weft_vlan_class *class, bool discard)
{
	weft_vlan_class_destroy(
		weft_vlan_shaper_replace(shaper, vlan, class, discard, now, &rig->tx_counters));
}

/* CoDel's target is so high that only limits drop packets. */
static void shape(unsigned vlan, uint64_t rate, unsigned limit)
{
	qdiscs[vlan].config = (struct weft_qdisc_config){WEFT_QDISC_FQ_CODEL, limit, rate,
							 .target_us = 10000 * MS};
	replace(vlan, weft_vlan_class_create(shaper, &qdiscs[vlan]), false);
}

/* Each VLAN has one flow, whose number is its ID. VLAN 0 stands for the port's other traffic. */
static struct packet *put(unsigned vlan, unsigned length)
{
	struct packet *packet = rig_packet(rig, vlan, length);

	rig->tx_counters.thread->held++;
	shaper->enqueue(shaper, &(struct weft_qdisc_packet){&packet->mbuf, length, .vlan = vlan}, 1,
			now, &rig->tx_counters);
	assert_int_equal(shaper->backlog, rig_held(rig));
	return packet;
}

/* Lets the port send `bytes` at this time, checks each VLAN's order, and returns the packets. */
static unsigned send_at(uint64_t time, int64_t bytes)
{
	struct weft_tx_budget budget = {bytes, WEFT_NO_LIMIT};
	struct weft_qdisc_packet burst[WEFT_QDISC_BURST];
	unsigned count, total = 0;

	while ((count = shaper->dequeue(shaper, burst, RTE_DIM(burst), &budget, time,
					&rig->tx_counters))) {
		for (unsigned i = 0; i < count; i++) {
			const struct packet *packet = (struct packet *)burst[i].mbuf;

			assert_true(!last_sent[packet->flow] || packet > last_sent[packet->flow]);
			last_sent[packet->flow] = packet;
			bytes_sent[packet->flow] += burst[i].length;
			weft_qdisc_send(&rig->tx_counters, rig->device[0].txq, &burst[i].mbuf, 1);
		}
		total += count;
	}
	assert_int_equal(shaper->backlog, rig_held(rig));
	return total;
}

static int tear_down(void **state)
{
	send_at(WEFT_FLUSH_TIME, WEFT_NO_LIMIT);
	assert_int_equal(shaper->backlog, 0);
	shaper->destroy(shaper);
	rig_destroy(rig);
	return 0;
}

static void a_thousand_vlans_each_get_their_rate(void **state)
{
	for (unsigned vlan = 1; vlan <= VLANS; vlan++)
		shape(vlan, 32000 * (1 + vlan % 20), 0);
	for (const uint64_t end = now + 2000 * MS; now < end; now += MS) {
		for (unsigned vlan = 1; vlan <= VLANS; vlan++)
			while (qdiscs[vlan].backlog < 4)
				put(vlan, LENGTH);
		send_at(now, WEFT_NO_LIMIT);
	}
	for (unsigned vlan = 1; vlan <= VLANS; vlan++) {
		const uint64_t due = 2 * qdiscs[vlan].config.rate / 8;

		assert_in_range(bytes_sent[vlan], due - LENGTH, due + LENGTH);
		assert_int_equal(qdiscs[vlan].stats.packets, bytes_sent[vlan] / LENGTH);
	}
	assert_true(shaper->throttled);
}

static void a_full_port_is_shared_evenly_up_to_each_rate(void **state)
{
	static const unsigned lengths[] = {500, 100, 1500, 500};

	shape(1, 1000 * MBIT, 0);
	shape(2, 1000 * MBIT, 0);
	shape(3, 4 * MBIT, 0);
	/* The port sends 3500 bytes a millisecond, of which VLAN 3 may use 500. */
	for (uint64_t ms = 1, sent = 0; ms <= 1000; ms++, now += MS) {
		for (unsigned vlan = 1; vlan <= 3; vlan++)
			while (qdiscs[vlan].backlog < 100)
				put(vlan, lengths[vlan]);
		while (shaper->backlog < 400)
			put(0, lengths[0]);
		send_at(now, ms * 3500 - sent);
		sent = bytes_sent[0] + bytes_sent[1] + bytes_sent[2] + bytes_sent[3];
	}
	for (unsigned vlan = 0; vlan <= 2; vlan++)
		assert_in_range(bytes_sent[vlan], 995000, 1005000);
	assert_in_range(bytes_sent[3], 495000, 500500);
}

static void light_traffic_does_not_wait_for_a_round_of_busy_vlans(void **state)
{
	for (unsigned vlan = 1; vlan <= 100; vlan++) {
		shape(vlan, 1000 * MBIT, 0);
		for (unsigned i = 0; i < 10; i++)
			put(vlan, LENGTH);
	}
	for (const struct packet *first = put(0, 100); first->fate == WAITING;)
		send_at(now, 1);

	const struct packet *next = put(0, 100);
	assert_int_equal(send_at(now, 1), 1);
	assert_int_equal(next->fate, SENT);
}

static void a_flood_takes_buffers_from_no_other_vlan(void **state)
{
	for (unsigned vlan = 1; vlan <= VLANS; vlan++)
		shape(vlan, MBIT, WEFT_VLAN_SHARED_LIMIT);
	for (unsigned i = 0; i < 2 * WEFT_VLAN_SHARED_LIMIT; i++)
		put(1, LENGTH);
	for (unsigned i = 0; i < 5 * VLANS; i++) {
		put(1 + i % VLANS, LENGTH);
		put(1, LENGTH);
		assert_true(shaper->backlog <= WEFT_VLAN_SHARED_LIMIT);
	}

	/* When the port's buffers run short, the longest queue pays too. */
	const unsigned flooded = qdiscs[1].backlog;
	put(0, LENGTH);
	shaper->shed(shaper, &rig->tx_counters);
	assert_true(qdiscs[1].backlog < flooded);
	for (unsigned vlan = 2; vlan <= VLANS; vlan++)
		assert_int_equal(qdiscs[vlan].backlog, 5);
	assert_int_equal(qdiscs[1].stats.dropped_full, rig->stats.dropped_full);
}

static void a_backlog_follows_its_vlan_through_changes(void **state)
{
	shape(1, 32000, 0);
	shape(2, 32000, 0);
	for (unsigned i = 0; i < 200; i++)
		put(1 + i % 2, LENGTH);
	assert_int_equal(send_at(now, WEFT_NO_LIMIT), 2);

	shape(1, 8 * MBIT, 0);
	assert_int_equal(send_at(now + 9 * MS, WEFT_NO_LIMIT), 10);
	replace(1, NULL, false);
	assert_int_equal(send_at(now + 9 * MS, WEFT_NO_LIMIT), 89);
	replace(2, NULL, true);
	assert_int_equal(rig->stats.dropped_flushed, 99);
	assert_int_equal(shaper->backlog, 0);
}

/* The model is the plainest statement of a rate: what has left by a time never exceeds it. */
static void random_use_keeps_every_rate_and_strands_nothing(void **state)
{
	const uint64_t start = now;
	unsigned short seed[3] = {1};

	for (unsigned vlan = 1; vlan <= 20; vlan++)
		shape(vlan, vlan * MBIT, 1 + vlan * 3);
	while (rig->packet_count < 50000) {
		now += nrand48(seed) % 1000 ? (uint64_t)nrand48(seed) % 200 : 100 * MS;
		put(nrand48(seed) % 21, 60 + nrand48(seed) % 9000);
		send_at(now, nrand48(seed) % 3 ? 0 : nrand48(seed) % 30000);
		for (unsigned vlan = 1; vlan <= 20; vlan++)
			assert_true(bytes_sent[vlan] <= (now - start + MS) * vlan / 8 + 9060);
	}
	for (const uint64_t end = now + 1000 * MS; now < end; now += MS)
		send_at(now, WEFT_NO_LIMIT);
	assert_int_equal(shaper->backlog, 0);
}

#define WITH_SHAPER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SHAPER(a_thousand_vlans_each_get_their_rate),
		WITH_SHAPER(a_full_port_is_shared_evenly_up_to_each_rate),
		WITH_SHAPER(light_traffic_does_not_wait_for_a_round_of_busy_vlans),
		WITH_SHAPER(a_flood_takes_buffers_from_no_other_vlan),
		WITH_SHAPER(a_backlog_follows_its_vlan_through_changes),
		WITH_SHAPER(random_use_keeps_every_rate_and_strands_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
