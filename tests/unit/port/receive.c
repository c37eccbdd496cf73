/* SPDX-License-Identifier: BSD-3-Clause */
/* What a poll asks of the PMD, and what it makes of the frames. */
#include <rte_malloc.h>
#include <rte_random.h>

#include "rig.h"

static const struct weft_driver veth = {
	.name = "veth",
	.traits = WEFT_ANY_MTU | WEFT_UNFILTERED | WEFT_PARTIAL_CHECKSUMS,
};
static const struct weft_driver *const veth_drivers[] = {&veth, NULL};

static uint16_t record_request(uint16_t port, uint16_t queue, struct rte_mbuf **mbufs,
			       uint16_t count, uint16_t asked, void *record)
{
	snprintf((char *)record + strlen(record), 8, "%u ", asked);
	return count;
}

static void check_requests(struct rig *rig, bool generic)
{
	static const struct {
		unsigned waiting, room, polled;
		const char *requests, *generic_requests;
	} cases[] = {
		{0, 64, 0, "32 ", "64 "},
		{31, 64, 31, "32 ", "64 "},
		{32, 64, 32, "32 32 ", "64 32 "},
		{64, 64, 64, "32 32 ", "64 "},
		{8, 8, 8, "8 ", "8 "},
		{40, 40, 40, "32 8 ", "40 "},
		{32, 39, 32, "32 ", "39 "},
	};
	struct end *end = rig_open(rig, generic ? rig_generic : veth_drivers, 1);
	struct rte_mbuf *mbufs[64];
	char record[64];

	rig_start(rig, end);

	const struct rte_eth_rxtx_callback *callback =
		rte_eth_add_rx_callback(end->ethdev, 0, record_request, record);
	for (unsigned i = 0; i < RTE_DIM(cases); i++) {
		for (unsigned n = 0; n < cases[i].waiting; n++)
			rig_arrive(rig, end, 0, 1, n);
		record[0] = '\0';
		assert_int_equal(weft_rxq_poll(end->port.rxq, mbufs, cases[i].room, &rig->counters),
				 cases[i].polled);
		assert_string_equal(record,
				    generic ? cases[i].generic_requests : cases[i].requests);
		rig_deliver(rig, mbufs, cases[i].polled);
	}
	rte_eth_remove_rx_callback(end->ethdev, 0, callback);
	rte_free((void *)callback);
}

static void polls_ask_in_chunks(void **state)
{
	check_requests(*state, false);
	check_requests(*state, true);
}

/* Returns what the port makes of it, or NULL. */
static struct rte_mbuf *pass(struct rig *rig, struct rte_mbuf *mbuf)
{
	struct rte_mbuf *mbufs[64];

	assert_int_equal(rte_ring_enqueue(rig->ends->in[0], mbuf), 0);
	return rig_poll(rig, rig->ends, 0, mbufs) ? mbufs[0] : NULL;
}

static void expect_frame(struct rig *rig, struct rte_mbuf *mbuf, const uint8_t *frame,
			 unsigned length)
{
	mbuf = pass(rig, mbuf);
	assert_non_null(mbuf);
	assert_ptr_not_equal(mbuf->pool, rig->foreign);
	assert_int_equal(mbuf->nb_segs, 1);
	assert_int_equal(mbuf->data_len, length);
	assert_memory_equal(rte_pktmbuf_mtod(mbuf, void *), frame, length);
	rig_deliver(rig, &mbuf, 1);
}

static void chains_become_one_segment(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);
	static uint8_t frame[9023];

	end->port.config.mtu = 9000;
	rig_start(rig, end);
	rig_frame(frame, 4, IPPROTO_UDP, sizeof(frame), 1, 0);
	expect_frame(rig, rig_mbuf(rig->foreign, frame, 9022, 2048), frame, 9022);
	expect_frame(rig, rig_mbuf(end->port.device->pool, frame, 100, 7), frame, 100);
	assert_null(pass(rig, rig_mbuf(rig->foreign, frame, 9023, 2048)));
	assert_int_equal(rig->counters.drops[WEFT_DROP_RX_TOO_LONG], 1);
	weft_port_service(&end->port, 1);
	assert_says(rig->notices, "dropping frames longer than 9022 bytes");
}

static void shared_mbufs_are_copied(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);
	uint8_t frame[64] = {1, 2, 3};

	rig_start(rig, end);

	struct rte_mbuf *shared = rig_mbuf(end->port.device->pool, frame, 64, 64);
	rte_mbuf_refcnt_update(shared, 1);

	struct rte_mbuf *copy = pass(rig, shared);
	assert_ptr_not_equal(copy, shared);
	rig_deliver(rig, &copy, 1);
	assert_ptr_equal(pass(rig, shared), shared);
	rig_deliver(rig, &shared, 1);
}

static void a_lack_of_buffers_is_counted(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);
	static void *hoard[1 << 14];
	uint8_t frame[64] = {0};
	unsigned count = 0;

	rig_start(rig, end);
	while (rte_mempool_get(end->port.device->pool, &hoard[count]) == 0)
		assert_true(++count < RTE_DIM(hoard));
	assert_null(pass(rig, rig_mbuf(rig->foreign, frame, 64, 64)));
	assert_int_equal(rig->counters.drops[WEFT_DROP_RX_NO_BUFFER], 1);
	rte_mempool_put_bulk(end->port.device->pool, hoard, count);
}

static void partial_checksums_are_finished_and_others_kept(void **state)
{
	struct rig *rig = *state;
	uint8_t whole[1600], sent[1600];

	rig_start(rig, rig_open(rig, veth_drivers, 1));
	rte_srand(1);
	for (unsigned i = 0; i < 4000; i++) {
		const int family = i & 1 ? 4 : 6, proto = i & 2 ? IPPROTO_TCP : IPPROTO_UDP;
		const unsigned length = 78 + rte_rand_max(1400), padded = length + i % 5;
		const unsigned at = rig_frame(whole, family, proto, length, i, rte_rand());
		uint16_t partial = family == 4 ? rte_ipv4_phdr_cksum((void *)(whole + 14), 0)
					       : rte_ipv6_phdr_cksum((void *)(whole + 14), 0);

		memset(whole + length, 0xaa, padded - length);
		expect_frame(rig, rig_mbuf(rig->foreign, whole, padded, 2048), whole, padded);
		memcpy(sent, whole, padded);
		memcpy(sent + at, &partial, sizeof(partial));
		expect_frame(rig, rig_mbuf(rig->foreign, sent, padded, 2048), whole, padded);
		/* Neither a frame cut short nor a wrong checksum is put right. */
		expect_frame(rig, rig_mbuf(rig->foreign, sent, length - 1, 2048), sent, length - 1);
		sent[at] ^= 1;
		expect_frame(rig, rig_mbuf(rig->foreign, sent, padded, 2048), sent, padded);
	}
}

static void mangled_headers_change_no_more_than_a_checksum(void **state)
{
	struct rig *rig = *state;
	uint8_t frame[128];

	rig_start(rig, rig_open(rig, veth_drivers, 1));
	rte_srand(2);
	for (unsigned i = 0; i < 50000; i++) {
		const unsigned length = 1 + rte_rand_max(sizeof(frame));
		unsigned changed = 0;

		rig_frame(frame, i & 1 ? 4 : 6, i & 2 ? IPPROTO_TCP : IPPROTO_UDP, 100, 1, 0);
		for (unsigned n = 0; n < 3; n++)
			frame[12 + rte_rand_max(50)] = rte_rand();

		struct rte_mbuf *mbuf = pass(rig, rig_mbuf(rig->foreign, frame, length, 2048));
		for (unsigned at = 0; at < length; at++)
			changed += rte_pktmbuf_mtod(mbuf, uint8_t *)[at] != frame[at];
		assert_in_range(changed, 0, 2);
		rig_deliver(rig, &mbuf, 1);
	}
}

static void no_device_queue_goes_unpolled_or_starves(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 4);
	struct rte_mbuf *mbufs[64];

	assert_int_equal(end->port.useful_rx_queues, 4);
	for (end->port.rx_queues = 1; end->port.rx_queues <= 4; end->port.rx_queues++) {
		unsigned seen = 0;

		rig_start(rig, end);
		for (unsigned i = 0; i < 4 * 64; i++)
			rig_arrive(rig, end, i % 4, i % 4, i);
		for (unsigned poll = 0; poll < 4; poll++) {
			rig_arrive(rig, end, 0, 0, 0);
			assert_int_equal(rig_poll(rig, end, poll % end->port.rx_queues, mbufs), 64);
			seen |= 1 << rig_flow(mbufs[0]);
			rig_deliver(rig, mbufs, 64);
		}
		assert_int_equal(seen, 0xf);
		weft_port_stop(&end->port, &rig->counters);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(polls_ask_in_chunks),
		rig_test(chains_become_one_segment),
		rig_test(shared_mbufs_are_copied),
		rig_test(a_lack_of_buffers_is_counted),
		rig_test(partial_checksums_are_finished_and_others_kept),
		rig_test(mangled_headers_change_no_more_than_a_checksum),
		rig_test(no_device_queue_goes_unpolled_or_starves),
	};

	return rig_run(tests);
}
