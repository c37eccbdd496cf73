/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests run bands, fq_codel and ECN on a clock of microseconds. */
#include <math.h>
#include <stdlib.h>

#include <rte_ip.h>

#include "qdisc/fq_codel.h"
#include "qdisc/settings.h"
#include "qdisc/traffic_class.h"
#include "rig.h"

enum {
	MS = 1000,
	ECT0 = 2,
	CE = 3
};

static struct rig *rig;
static struct weft_discipline *qdisc;
static struct weft_qdisc_classifier classifier;

static int set_up(void **state)
{
	rig = rig_create(1, 1, 60000);
	qdisc = NULL;
	classifier = (struct weft_qdisc_classifier){.by_flow = true, .seed = 1};
	return 0;
}

static void use_fq_codel(struct weft_qdisc_config config)
{
	config.kind = WEFT_QDISC_FQ_CODEL;
	config = weft_qdisc_effective(&config);
	qdisc = weft_fq_codel_create(&config, 1000000, NULL);
	assert_non_null(qdisc);
}

static struct packet *put(struct packet *packet, uint64_t now)
{
	struct weft_qdisc_packet classified;

	rig->tx_counters.thread->held++;
	weft_qdisc_classify(&classifier, &(struct rte_mbuf *){&packet->mbuf}, 1, 0, &classified);
	qdisc->enqueue(qdisc, &classified, 1, now, &rig->tx_counters);
	assert_int_equal(qdisc->backlog, rig_held(rig));
	return packet;
}

static struct packet *get(uint64_t now)
{
	struct weft_tx_budget budget = {WEFT_NO_LIMIT, WEFT_NO_LIMIT};
	struct weft_qdisc_packet next;
	struct rte_mbuf *mbuf =
		qdisc->dequeue(qdisc, &next, 1, &budget, now, &rig->tx_counters) ? next.mbuf : NULL;

	if (mbuf)
		weft_qdisc_send(&rig->tx_counters, rig->device[0].txq, &mbuf, 1);
	else
		assert_int_equal(qdisc->backlog, 0);
	assert_int_equal(qdisc->backlog, rig_held(rig));
	return (struct packet *)mbuf;
}

static int tear_down(void **state)
{
	const uint64_t signals = rig->stats.dropped_codel + rig->stats.marked;

	while (get(WEFT_FLUSH_TIME))
		;
	assert_int_equal(rig->stats.dropped_codel + rig->stats.marked, signals);
	qdisc->destroy(qdisc);
	rig_destroy(rig);
	return 0;
}

static void bands_go_by_mark_then_by_dscp(void **state)
{
	static const struct {
		enum weft_band mark;
		unsigned dscp, turn;
	} cases[] = {
		{0, 8, 6},   {0, 0, 3},
		{0, 46, 0},  {WEFT_BAND_BACKGROUND, 46, 7},
		{0, 34, 4},  {WEFT_BAND_URGENT, 8, 1},
		{0, 1, 8},   {0, 48, 2},
		{200, 0, 5},
	};

	classifier.by_dscp = true;
	qdisc = weft_bands_create(weft_fifo_create(3), 3);
	for (unsigned i = 0; i < RTE_DIM(cases); i++) {
		struct packet *packet = rig_packet(rig, 0, 60);

		rig_set_tos(packet, cases[i].dscp << 2);
		packet->mbuf.hash.fdir.hi = WEFT_BAND_URGENT; /* Without the flag, this is stale. */
		if (cases[i].mark)
			weft_mark_band(&packet->mbuf, cases[i].mark);
		put(packet, 1);
	}
	assert_int_equal(put(rig_packet(rig, 0, 60), 1)->fate, FREED);
	while (get(1))
		;
	for (unsigned i = 0; i < RTE_DIM(cases); i++)
		assert_int_equal(rig->packets[i].rank, cases[i].turn);
}

static void flows_get_equal_bytes_and_a_sparse_one_goes_first(void **state)
{
	static const unsigned lengths[] = {60, 500, 1514};
	unsigned bytes[RTE_DIM(lengths)] = {0};

	use_fq_codel((struct weft_qdisc_config){0});
	for (unsigned flow = 0; flow < RTE_DIM(lengths); flow++)
		for (unsigned sum = 0; sum < 100000; sum += lengths[flow])
			put(rig_packet(rig, flow, lengths[flow]), 1);
	while (bytes[0] < 90000) {
		const struct packet *packet = get(1);

		bytes[packet->flow] += packet->mbuf.pkt_len;
	}
	assert_in_range(bytes[1], 90000 - 2 * 1514, 90000 + 2 * 1514);
	assert_in_range(bytes[2], 90000 - 2 * 1514, 90000 + 2 * 1514);

	const struct packet *sparse = put(rig_packet(rig, 9, 100), 1);
	assert_ptr_equal(get(1), sparse);
}

static void a_flow_that_keeps_coming_back_starves_no_other(void **state)
{
	unsigned served = 0;

	use_fq_codel((struct weft_qdisc_config){0});
	for (unsigned i = 0; i < 100; i++)
		put(rig_packet(rig, 0, 1514), 1);
	for (unsigned i = 0; i < 40; i++) {
		put(rig_packet(rig, 1, 1514), 1);
		served += get(1)->flow == 0;
	}
	assert_in_range(served, 19, 21);
}

static void overflow_costs_the_fattest_flow_its_oldest_packets(void **state)
{
	use_fq_codel((struct weft_qdisc_config){.limit = 100});
	for (unsigned i = 0; i < 101; i++)
		put(i < 20 ? rig_packet(rig, 0, 1500) : rig_packet(rig, 1, 60), 1);
	for (unsigned i = 0; i < 101; i++)
		assert_int_equal(rig->packets[i].fate, i < 10 ? FREED : WAITING);
	assert_int_equal(rig->stats.dropped_full, 10);
}

/* Keeps `delay` packets of 1 ms each queued, and notes when the first signals come. */
static unsigned stand(unsigned delay, uint8_t tos, unsigned *times, unsigned room)
{
	unsigned signals = 0;

	for (unsigned ms = 1; ms < 1000; ms++) {
		do {
			struct packet *packet = rig_packet(rig, 0, 1000);

			rig_set_tos(packet, tos);
			put(packet, ms * MS);
		} while (ms > delay && qdisc->backlog <= delay);
		if (ms > delay)
			get(ms * MS);
		if (rig->stats.dropped_codel + rig->stats.marked > signals && signals++ < room)
			times[signals - 1] = ms;
	}
	return signals;
}

static void assert_control_law(uint8_t tos)
{
	unsigned times[10] = {0};
	double expected = 1 + 20 + 100;

	assert_true(stand(20, tos, times, RTE_DIM(times)) > RTE_DIM(times));
	for (unsigned i = 0; i < RTE_DIM(times); i++) {
		assert_int_equal(times[i], (unsigned)ceil(expected));
		expected += 100 / sqrt(i + 1);
	}
}

static void a_short_queue_is_left_alone(void **state)
{
	use_fq_codel((struct weft_qdisc_config){0});
	assert_int_equal(stand(4, 0, NULL, 0), 0);
}

static void a_standing_queue_is_dropped_by_the_control_law(void **state)
{
	use_fq_codel((struct weft_qdisc_config){0});
	assert_control_law(0);
	assert_int_equal(rig->stats.marked, 0);
}

static void ecn_marks_instead(void **state)
{
	unsigned marked = 0;

	use_fq_codel((struct weft_qdisc_config){0});
	assert_control_law(ECT0);
	for (unsigned i = 0; i < rig->packet_count; i++)
		marked += rig->packets[i].frame[15] == CE;
	assert_int_equal(rig->stats.marked, marked);
	assert_int_equal(rig->stats.dropped_codel, 0);
}

static void noecn_drops_all_the_same(void **state)
{
	use_fq_codel((struct weft_qdisc_config){.no_ecn = true});
	assert_control_law(ECT0);
	assert_int_equal(rig->stats.marked, 0);
}

static void random_use_keeps_each_flow_in_order(void **state)
{
	const struct packet *last[64] = {0};
	unsigned short seed[3] = {1};
	uint64_t now = 1;

	use_fq_codel((struct weft_qdisc_config){.limit = 300, .flows = 16, .quantum = 300});
	qdisc = weft_bands_create(qdisc, 8);
	while (rig->packet_count < 50000) {
		const struct packet *packet;

		now += nrand48(seed) % 400;
		if (nrand48(seed) % 100 < (now / (500 * MS) % 2 ? 60 : 40)) {
			put(rig_packet(rig, nrand48(seed) % 64, 60 + nrand48(seed) % 9000), now);
		} else if ((packet = get(now))) {
			assert_true(!last[packet->flow] || packet > last[packet->flow]);
			last[packet->flow] = packet;
		}
		assert_true(qdisc->backlog <= 300);
	}
	assert_true(rig->stats.dropped_full && rig->stats.dropped_codel);
}

static void marking_keeps_every_ipv4_checksum_right(void **state)
{
	uint8_t frame[34] = {[12] = 0x08, [14] = RTE_IPV4_VHL_DEF};
	struct rte_ipv4_hdr *ip = (void *)(frame + 14);
	struct rte_mbuf mbuf = {.buf_addr = frame, .data_len = sizeof(frame)};

	for (unsigned i = 0; i < 4 << 16; i++) {
		const uint8_t ecn = i & 3, dscp = i >> 7 & 63;

		ip->type_of_service = dscp << 2 | ecn;
		ip->packet_id = i >> 2;
		ip->hdr_checksum = 0;
		ip->hdr_checksum = rte_ipv4_cksum(ip);
		assert_int_equal(weft_ecn_mark(&mbuf), ecn != 0);
		assert_int_equal(ip->type_of_service, dscp << 2 | (ecn ? CE : 0));
		assert_int_equal(weft_dscp_of(&mbuf), dscp);
		assert_int_equal(rte_raw_cksum(ip, sizeof(*ip)), 0xffff);
	}
}

static void tagged_ipv6_is_marked_only_when_whole(void **state)
{
	/* The frame has two tags, then DSCP 46, ECT(1) and a flow label of ones. */
	const uint8_t frame[62] = {[12] = 0x88, 0xa8, [16] = 0x81, [20] = 0x86, 0xdd,
				   0x6b,	0x9f, 0xff,	   0xff};

	for (unsigned length = 1; length <= sizeof(frame); length++) {
		uint8_t *copy = memcpy(test_malloc(length), frame, length);
		struct rte_mbuf mbuf = {.buf_addr = copy, .data_len = length};
		const bool whole = length == sizeof(frame);

		assert_int_equal(weft_dscp_of(&mbuf), whole ? 46 : 0);
		assert_int_equal(weft_ecn_mark(&mbuf), whole);
		if (whole)
			copy[23] ^= 0x20;
		assert_memory_equal(copy, frame, length);
		test_free(copy);
	}
}

#define WITH_QDISC(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_QDISC(bands_go_by_mark_then_by_dscp),
		WITH_QDISC(flows_get_equal_bytes_and_a_sparse_one_goes_first),
		WITH_QDISC(a_flow_that_keeps_coming_back_starves_no_other),
		WITH_QDISC(overflow_costs_the_fattest_flow_its_oldest_packets),
		WITH_QDISC(a_short_queue_is_left_alone),
		WITH_QDISC(a_standing_queue_is_dropped_by_the_control_law),
		WITH_QDISC(ecn_marks_instead),
		WITH_QDISC(noecn_drops_all_the_same),
		WITH_QDISC(random_use_keeps_each_flow_in_order),
		cmocka_unit_test(marking_keeps_every_ipv4_checksum_right),
		cmocka_unit_test(tagged_ipv6_is_marked_only_when_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
