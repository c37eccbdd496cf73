/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests show when a scheduled port's qdisc is skipped, and that replacing it never pauses. */
#include <pthread.h>
#include <unistd.h>

#include "base/bytes.h"
#include "qdisc/packet.h"
#include "rig.h"

/* At this frequency a second of real time is under 100 us, which adds next to no tokens. */
#define SLOW_CLOCK (UINT64_C(1) << 46)

static uint64_t bypassed(struct rig *rig)
{
	return rig_info(rig, WEFT_ALL_WORKERS).stats.bypassed;
}

static void each_worker_skips_an_empty_qdisc_on_its_own_queue(void **state)
{
	struct rig *rig = rig_create(2, 2, 200);

	rig_set_qdisc(rig, (struct weft_qdisc_config){WEFT_QDISC_FQ_CODEL, .rate = 100000000000});
	for (unsigned worker = 0; worker < 2; worker++) {
		const struct packet *packets = rig_offer(rig, worker, 0, 100);

		assert_false(rig_flush(rig, worker));
		rig_assert_sent_in_order(packets, 100);
		assert_int_equal(packets[99].queue, worker);
	}
	assert_int_equal(bypassed(rig), 200);
	rig_destroy(rig);
}

static void nothing_passes_a_backlog_until_it_has_gone(void **state)
{
	struct rig *rig = rig_create(2, 2, 200);

	rig_set_qdisc(rig, (struct weft_qdisc_config){WEFT_QDISC_FQ_CODEL});
	rig->device[0].room[1] = 10;
	rig_offer(rig, 1, 0, 100);
	assert_true(rig_flush(rig, 1));
	assert_int_equal(bypassed(rig), 10);

	/* The other worker joins the queue, and sends the backlog on the TX queue that it was for.
	 */
	rig_set_room(rig, 0, RIG_UNLIMITED);
	rig_offer(rig, 0, 0, 50);
	assert_false(rig_flush(rig, 0));
	assert_int_equal(bypassed(rig), 10);
	rig_assert_sent_in_order(rig->packets, 100);
	for (unsigned i = 0; i < 150; i++)
		assert_int_equal(rig->packets[i].queue, i < 100);

	rig_offer(rig, 1, 0, 50);
	assert_false(rig_flush(rig, 1));
	assert_int_equal(bypassed(rig), 60);
	rig_destroy(rig);
}

static void skipping_pays_for_the_rate_and_the_byte_limit(void **state)
{
	/* Each allows a little over 1,500 bytes at once, which is 26 or 19 of these frames. */
	const struct weft_qdisc_config configs[] = {{.rate = 48500000}, {.speed_mbps = 1}};

	for (unsigned i = 0; i < RTE_DIM(configs); i++) {
		struct rig *rig = rig_create(2, 2, 100);

		rig_tsc_hz = SLOW_CLOCK << 10;
		rig_set_qdisc(rig, configs[i]);
		for (unsigned round = 0; round < 20; round++) {
			rig_offer(rig, round % 2, 0, 5);
			rig_flush(rig, round % 2);
		}
		assert_in_range(bypassed(rig), 10, 25);
		assert_int_equal(rig->device[0].sent, i ? 19 : 26);
		rig_destroy(rig);
	}
}

static void a_marked_packet_goes_through_the_qdisc(void **state)
{
	struct rig *rig = rig_create(1, 1, 10);
	struct packet *packets = rig_offer(rig, 0, 0, 10);

	weft_tx_set_urgent(rig->tx, &rig->device[0].port, true);
	weft_mark_band(&packets[9].mbuf, WEFT_BAND_URGENT);
	assert_false(rig_flush(rig, 0));
	assert_int_equal(packets[9].fate, SENT);
	assert_int_equal(packets[9].rank, 0);
	rig_destroy(rig);
}

static void other_traffic_passes_a_vlan_that_waits_for_its_rate(void **state)
{
	const struct weft_qdisc_config slow = {WEFT_QDISC_FQ_CODEL, .rate = 32000};
	struct rig *rig = rig_create(1, 1, 100);
	struct weft_port *port = &rig->device[0].port;
	struct weft_qdisc_info info;

	rig_tsc_hz = SLOW_CLOCK;
	assert_int_equal(weft_tx_shape_vlan(rig->tx, port, 7, &slow, NULL), 0);
	for (unsigned round = 0; round < 5; round++) {
		struct packet *packets = rig_offer(rig, 0, 0, 20);

		for (unsigned i = 0; i < 20; i++)
			rig_set_vlan(&packets[i], 7 + i % 2);
		assert_true(rig_flush(rig, 0));
	}
	assert_true(weft_tx_describe_vlan(rig->tx, port, 7, &info));
	assert_int_equal(info.backlog, 49);
	assert_in_range(bypassed(rig), 40, 50);

	/* The VLAN stays shaped under a new qdisc for its port, and is released with its own. */
	rig_set_qdisc(rig, (struct weft_qdisc_config){WEFT_QDISC_PRIO});
	assert_true(weft_tx_describe_vlan(rig->tx, port, 7, &info));
	assert_int_equal(info.backlog, 49);
	weft_tx_unshape_vlan(rig->tx, port, 7, false);
	assert_false(rig_flush(rig, 0));
	assert_int_equal(rig->device[0].sent, 100);
	rig_destroy(rig);
}

static uint16_t hash_of(struct packet *packet)
{
	const struct weft_qdisc_classifier classifier = {.by_flow = true, .seed = 1};
	struct weft_qdisc_packet classified;

	weft_qdisc_classify(&classifier, &(struct rte_mbuf *){&packet->mbuf}, 1, 0, &classified);
	return classified.flow_hash;
}

static void flows_spread_evenly_whether_or_not_they_have_options(void **state)
{
	struct rig *rig = rig_create(1, 1, 2);
	struct packet *plain = rig_offer(rig, 0, 0, 2), *with_options = plain + 1;

	with_options->frame[14]++;
	/* In turn the source address, the destination address and each port varies. */
	for (unsigned field = 28; field <= 36; field += field < 32 ? 4 : 2) {
		unsigned flows[64] = {0};

		for (unsigned value = 0; value < 6400; value++) {
			weft_put16(plain->frame + field, value);
			weft_put16(with_options->frame + field + (field > 32 ? 4 : 0), value);
			assert_int_equal(hash_of(plain), hash_of(with_options));
			flows[hash_of(plain) >> 10]++;
		}
		for (unsigned i = 0; i < RTE_DIM(flows); i++)
			assert_in_range(flows[i], 50, 150);
	}
	rig_flush(rig, 0);
	rig_destroy(rig);
}

static bool replaced;

static void *replace_qdiscs(void *rig)
{
	static const enum weft_qdisc_kind kinds[] = {WEFT_QDISC_FIFO, WEFT_QDISC_FQ_CODEL,
						     WEFT_QDISC_PRIO, WEFT_QDISC_FIFO};

	for (unsigned i = 0; i < RTE_DIM(kinds); i++)
		rig_set_qdisc(rig, (struct weft_qdisc_config){kinds[i]});
	weft_publish(replaced, true);
	return NULL;
}

/* Each step of a replacement waits for the worker, which first sends more than any ring holds. */
static void replacement_at_saturation_drops_nothing(void **state)
{
	struct rig *rig = rig_create(1, 1, 100000);
	pthread_t control;

	weft_rcu_online(&rig->rcu, 0);
	assert_int_equal(pthread_create(&control, NULL, replace_qdiscs, rig), 0);
	while (!weft_observe(replaced) && rig->packet_count + 1000 <= rig->packet_room) {
		usleep(1000);
		rig_offer(rig, 0, 0, 1000);
		rig_flush(rig, 0);
		weft_rcu_quiescent(&rig->rcu, 0);
	}
	weft_rcu_offline(&rig->rcu, 0);
	pthread_join(control, NULL);
	rig_assert_sent_in_order(rig->packets, rig->packet_count);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_worker_skips_an_empty_qdisc_on_its_own_queue),
		cmocka_unit_test(nothing_passes_a_backlog_until_it_has_gone),
		cmocka_unit_test(skipping_pays_for_the_rate_and_the_byte_limit),
		cmocka_unit_test(a_marked_packet_goes_through_the_qdisc),
		cmocka_unit_test(other_traffic_passes_a_vlan_that_waits_for_its_rate),
		cmocka_unit_test(flows_spread_evenly_whether_or_not_they_have_options),
		cmocka_unit_test(replacement_at_saturation_drops_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
