/* SPDX-License-Identifier: BSD-3-Clause */
/* Pools, and fast free when there are several. */
#include "rig.h"

static bool frees_fast(const struct end *end)
{
	struct rte_eth_conf conf;

	assert_int_equal(rte_eth_dev_conf_get(end->ethdev, &conf), 0);
	return conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
}

static void ports_share_a_pool_and_stay_on_the_plain_path(void **state)
{
	struct rig *rig = *state;
	struct end *a = rig_open(rig, rig_generic, 1), *b = rig_open(rig, rig_generic, 1);

	assert_null(weft_pools_general(rig->pools, 0));
	rig_start(rig, a);
	rig_start(rig, b);
	/* A third comes out of what was made to spare. */
	rig_start(rig, rig_open(rig, rig_generic, 1));
	for (unsigned i = 0; i < rig->count; i++) {
		const struct weft_port *port = &rig->ends[i].port;

		assert_ptr_equal(port->device->pool, weft_pools_general(rig->pools, 1));
		assert_true(frees_fast(&rig->ends[i]));
		assert_int_equal(port->rxq->work | port->txq->work, 0);
	}
}

static void a_pool_covers_all_that_can_be_held(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, rig_generic, 1);

	end->port.config.rx_ring = end->port.config.tx_ring = 4096;
	assert_int_equal(rig_provide(rig, 20000), 0);
	assert_in_range(end->port.device->pool->size, 20000 + 2 * 4096, 2 * (20000 + 2 * 4096));
}

/* More buffers are in flight than a cache holds, so it overflows on every turn. */
static void a_worker_keeps_to_the_buffers_that_it_needs(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, rig_generic, 1);
	struct rte_mbuf *mbufs[1024];
	const uint32_t used = 0x75736564;
	unsigned distinct = 0;

	assert_int_equal(rig_provide(rig, 0), 0);
	for (unsigned turn = 0; turn < 50; turn++) {
		for (unsigned i = 0; i < RTE_DIM(mbufs); i++) {
			mbufs[i] = rte_pktmbuf_alloc(end->port.device->pool);
			assert_non_null(mbufs[i]);
			distinct += mbufs[i]->dynfield1[0] != used;
			mbufs[i]->dynfield1[0] = used;
		}
		rte_pktmbuf_free_bulk(mbufs, RTE_DIM(mbufs));
	}
	assert_in_range(distinct, RTE_DIM(mbufs), 2 * RTE_DIM(mbufs));
}

static void per_port_pools_go_without_fast_free(void **state)
{
	struct rig *rig = *state;

	weft_pools_destroy(rig->pools, NULL);
	rig->pools = weft_pools_create(true, false, NULL);

	struct end *a = rig_open(rig, rig_generic, 1), *b = rig_open(rig, rig_generic, 1);
	rig_start(rig, a);
	rig_start(rig, b);
	assert_ptr_not_equal(a->port.device->pool, b->port.device->pool);
	assert_false(frees_fast(a) || frees_fast(b));
	assert_int_equal(a->port.txq->work, 0);
}

/* Starts a NIC with fast free, then a jumbo port, which needs a second pool. */
static void start_two_pools(struct rig *rig, struct rte_mbuf **mbufs, unsigned count)
{
	struct end *nic = rig_open(rig, rig_generic, 1);

	rig_start(rig, nic);

	struct end *jumbo = rig_open(rig, weft_drivers, 1);
	jumbo->port.config.mtu = 9000;
	rig_start(rig, jumbo);
	assert_true(frees_fast(nic));
	assert_ptr_not_equal(nic->port.device->pool, jumbo->port.device->pool);
	assert_ptr_equal(weft_pools_general(rig->pools, 0), jumbo->port.device->pool);
	for (unsigned i = 0; i < count; i++) {
		rig_arrive(rig, &rig->ends[i % 2], 0, 1, i);
		assert_int_equal(rig_poll(rig, &rig->ends[i % 2], 0, mbufs + i), 1);
	}
}

static void expect_sent(struct end *end, uint32_t tag)
{
	struct rte_mbuf *mbuf = NULL;

	assert_int_equal(rte_ring_dequeue(end->out, (void **)&mbuf), 0);
	assert_ptr_equal(mbuf->pool, end->port.device->pool);
	assert_int_equal(rig_tag(mbuf), tag);
	rte_pktmbuf_free(mbuf);
}

static void fast_free_gets_one_pool_when_a_second_appears(void **state)
{
	struct rig *rig = *state;
	struct rte_mbuf *mbufs[128];

	start_two_pools(rig, mbufs, 10);
	assert_int_equal(weft_txq_send(rig->ends[0].port.txq, mbufs, 10, &rig->counters), 10);
	for (unsigned i = 0; i < 10; i++)
		expect_sent(&rig->ends[0], i);
}

static void a_frame_that_cannot_be_copied_is_counted(void **state)
{
	struct rig *rig = *state;
	struct rte_mbuf *mbufs[128], *hoard = NULL;

	start_two_pools(rig, mbufs, 3);
	for (struct rte_mbuf *mbuf; (mbuf = rte_pktmbuf_alloc(mbufs[0]->pool)); hoard = mbuf)
		mbuf->next = hoard;

	struct weft_txq *queue = rig->ends[0].port.txq;
	assert_int_equal(weft_txq_send(queue, mbufs, 3, &rig->counters), 2);
	assert_int_equal(rig->counters.drops[WEFT_DROP_TX_NO_BUFFER], 1);
	assert_int_equal(weft_txq_send(queue, mbufs + 2, 1, &rig->counters), 1);
	expect_sent(&rig->ends[0], 0);
	expect_sent(&rig->ends[0], 2);
	for (struct rte_mbuf *next; hoard; hoard = next) {
		next = hoard->next;
		hoard->next = NULL;
		rte_pktmbuf_free(hoard);
	}
}

static void a_pool_that_does_not_fit_names_the_cure(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, rig_generic, 1);

	assert_int_equal(rig_provide(rig, 200000), -ENOMEM);
	assert_says(rig->error.message, "raise the EAL's -m by");
	rig_start(rig, end);
	assert_int_equal(rig_provide(rig, 200000), -ENOMEM);
	assert_ptr_equal(weft_pools_general(rig->pools, 0), end->port.device->pool);
	assert_int_equal(end->port.txq->work, 0);
	assert_string_equal(strstr(rig->notices, "pool") ?: "", "");
}

static void a_second_set_of_pools_coexists_and_is_audited(void **state)
{
	struct rig *rig = *state;
	struct weft_pools *other = weft_pools_create(false, false, NULL);
	struct weft_port *port = &rig_open(rig, weft_drivers, 1)->port;

	assert_int_equal(weft_pools_provide(other, &port, 1, 1, 0, NULL), 0);
	assert_int_equal(rig_provide(rig, 0), 0);
	assert_non_null(rte_pktmbuf_alloc(weft_pools_general(other, 0)));
	assert_int_equal(weft_pools_destroy(other, &rig->error), -EBUSY);
	assert_says(rig->error.message, "1 buffer never came back");
}

static void count_pool(struct rte_mempool *pool, void *count)
{
	++*(unsigned *)count;
}

static unsigned pools_after_reclaim(struct rig *rig, struct weft_port *port)
{
	unsigned count = 0;

	weft_pools_reclaim(rig->pools, &port, 1, &rig->rcu);
	rte_mempool_walk(count_pool, &count);
	return count;
}

static void an_unused_pool_is_freed_when_its_last_buffer_is_back(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);

	rig_start(rig, end);

	const unsigned before = pools_after_reclaim(rig, &end->port);
	struct rte_mbuf *held = rte_pktmbuf_alloc(end->port.device->pool);

	weft_port_stop(&end->port, &rig->counters);
	end->port.config.mtu = 3000;
	rig_start(rig, end);
	assert_int_equal(pools_after_reclaim(rig, &end->port), before + 1);
	rte_pktmbuf_free(held);
	assert_int_equal(pools_after_reclaim(rig, &end->port), before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(ports_share_a_pool_and_stay_on_the_plain_path),
		rig_test(a_pool_covers_all_that_can_be_held),
		rig_test(a_worker_keeps_to_the_buffers_that_it_needs),
		rig_test(per_port_pools_go_without_fast_free),
		rig_test(fast_free_gets_one_pool_when_a_second_appears),
		rig_test(a_frame_that_cannot_be_copied_is_counted),
		rig_test(a_pool_that_does_not_fit_names_the_cure),
		rig_test(a_second_set_of_pools_coexists_and_is_audited),
		rig_test(an_unused_pool_is_freed_when_its_last_buffer_is_back),
	};

	return rig_run(tests);
}
