/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ten million packets, good and bad, while another thread changes all that can be changed and the
 * pools run dry. The counters must balance after each round, and memory must stop growing.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "../unit/router/samples.h"
#include "base/rcu.h"
#include "core/core.h"
#include "port/port.h"

enum {
	ROUNDS = 20,
	WARM_ROUNDS = 5,
	PACKETS_A_ROUND = 500 * 1000,
	CHANGES_A_ROUND = 40,
	ROUTES_A_CHANGE = 50,
	SPARED_BUFFERS = WEFT_LANES / 2, /* so that a batch runs out halfway */
	/* Less than the smallest block for each change, or for each hundredth route. */
	HEAP_SLACK = 8192,
};

/* Each is undone before the next. */
static const char *const changes[][2] = {
	{"port set p1 down", "port set p1 up"},
	{"policy set p0 latency", "policy set p0 none"},
	{"qdisc set p1 fq_codel rate 1gbit limit 200", "qdisc del p1"},
	{"filter add p0 drop proto tcp", "filter flush p0"},
	{"policy set p0 cpu", "policy set p0 none"},
	{"neighbor del 198.18.1.9 dev p1",
	 "neighbor add 198.18.1.9 lladdr 02:00:00:00:09:01 dev p1"},
	{"policy set p1 mix", "policy set p1 none"},
	{"police set p0 rate 10mbit", "police del p0"},
	{"port set p2 mtu 1400", "port set p2 mtu 1280"},
	{"policy add latency flow proto udp dport 4001", "policy del flow proto udp dport 4001"},
	{"vlan add v8 dev p0 id 8", "vlan del v8"},
	{"qdisc set p2 prio", "qdisc del p2"},
	{"port set p0 rx-ring 512", "port set p0 rx-ring 1024"},
};

struct soak {
	struct rig *rig;
	struct frame frames[128];
	unsigned frame_count;
	uint64_t fed, collected;
	bool churning;
	struct rte_mbuf **hoard;
	unsigned hoarded;
};

/* Defined only under a sanitizer, whose heap mallinfo2() does not see. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak)); /* NOLINT */

/* The same routes in every round, so that each ends with the tables as the one before did. */
static void churn_routes(struct rig *rig, unsigned change, bool add)
{
	static const char *const ways[] = {"via 198.18.1.9", "via 198.18.2.77", "dev p2",
					   "nexthop via 198.18.1.9 nexthop via 198.18.2.9"};

	for (unsigned n = 0; n < ROUTES_A_CHANGE; n++) {
		rig_run(rig, "route %s 198.19.%u.0/%u %s", add ? "add" : "del", 128 + n,
			24 + change % 9, ways[(n + change) % RTE_DIM(ways)]);
		rig_run(rig, "route %s 2001:2:0:%x::/%u via 2001:2:0:1::9", add ? "add" : "del",
			128 + n, 64 + change);
	}
}

/* The cable of port 2, as the device reports it. */
static void set_link(struct rig *rig, bool up)
{
	const uint16_t ethdev = rig->weft->ports[2]->ethdev;
	struct weft_port_info port = {.link_up = !up};

	assert_int_equal((up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(ethdev), 0);
	for (unsigned turn = 0; port.link_up != up; turn++, usleep(1000)) {
		assert_in_range(turn, 0, 60000);
		assert_ok(weft_port_get(rig->weft, "p2", &port, &error));
	}
}

static void *churn(void *argument)
{
	struct soak *soak = argument;

	for (unsigned change = 0; change < CHANGES_A_ROUND; change++) {
		rig_run(soak->rig, "%s", changes[change % RTE_DIM(changes)][0]);
		churn_routes(soak->rig, change, true);
		usleep(500);
		churn_routes(soak->rig, change, false);
		rig_run(soak->rig, "%s", changes[change % RTE_DIM(changes)][1]);
	}
	set_link(soak->rig, false);
	set_link(soak->rig, true);
	weft_publish(soak->churning, false);
	return NULL;
}

static void make_frames(struct soak *soak)
{
	unsigned count;
	const struct sample *all = samples(&count);
	char to[64];

	for (unsigned n = 0; n < count; n++)
		soak->frames[soak->frame_count++] = all[n].frame;
	while (soak->frame_count < RTE_DIM(soak->frames)) {
		const unsigned n = soak->frame_count++;

		if (n % 2)
			snprintf(to, sizeof(to), "198.19.%u.0", 128 + n % ROUTES_A_CHANGE);
		else
			snprintf(to, sizeof(to), "2001:2:0:%x::", 128 + n % ROUTES_A_CHANGE);
		soak->frames[n] = *packet(.to = n % 3 ? to : FAR4, .source_port = n);
	}
}

static void hoard_pool(struct rte_mempool *pool, void *context)
{
	struct soak *soak = context;

	if (strncmp(pool->name, "weft-", 5) != 0)
		return;
	soak->hoard = reallocarray(soak->hoard, soak->hoarded + pool->size + 1, sizeof(void *));
	while ((soak->hoard[soak->hoarded] = rte_pktmbuf_alloc(pool)))
		soak->hoarded++;
	soak->hoarded -= SPARED_BUFFERS;
	rte_pktmbuf_free_bulk(soak->hoard + soak->hoarded, SPARED_BUFFERS);
}

static void release_hoard(struct soak *soak)
{
	rte_pktmbuf_free_bulk(soak->hoard, soak->hoarded);
	free(soak->hoard);
	soak->hoard = NULL;
	soak->hoarded = 0;
}

/* Keeps polling until the changes are through, since some wait for the worker. */
static void run_round(struct soak *soak, unsigned round)
{
	const uint64_t end = (uint64_t)(round + 1) * PACKETS_A_ROUND;
	unsigned short seed[3] = {round};
	pthread_t thread;

	if (round % 4 == 1)
		rte_mempool_walk(hoard_pool, soak);
	soak->churning = true;
	assert_int_equal(pthread_create(&thread, NULL, churn, soak), 0);
	while (soak->fed < end || weft_observe(soak->churning)) {
		const unsigned count = soak->fed < end ? nrand48(seed) % (2 * WEFT_LANES) : 2;

		for (unsigned n = 0; n < count; n++)
			rig_feed(soak->rig, &soak->frames[nrand48(seed) % soak->frame_count], NULL);
		soak->fed += count;
		soak->collected += rig_poll(soak->rig);
		if (soak->fed >= end)
			usleep(100);
	}
	pthread_join(thread, NULL);
	release_hoard(soak);
}

static void check_at_rest(struct soak *soak)
{
	struct rig *rig = soak->rig;

	rig_until(rig, rig_totals(rig).held == 0);
	soak->collected += rig->sent_count;

	const struct weft_totals totals = rig_totals(rig);
	assert_int_equal(totals.received, soak->fed);
	assert_int_equal(totals.sent, soak->collected);
	assert_int_equal(totals.received + totals.generated, totals.sent + totals.delivered +
								     totals.merged + totals.held +
								     totals.dropped);
}

struct memory {
	size_t heap, dpdk, tables;
};

static struct memory memory_of(struct weft *weft)
{
	WEFT_LOCKED(weft);
	struct rte_malloc_socket_stats dpdk;
	struct weft_route_usage tables;

	weft_rcu_synchronize(&weft->rcu);
	weft_route_usage_get(weft, WEFT_NO_FAMILY, &tables);
	assert_int_equal(rte_malloc_get_socket_stats(0, &dpdk), 0);
	malloc_trim(0);

	const struct mallinfo2 heap = mallinfo2();
	return (struct memory){__sanitizer_get_current_allocated_bytes
				       ? __sanitizer_get_current_allocated_bytes()
				       : heap.uordblks + heap.hblkhd,
			       dpdk.heap_allocsz_bytes, tables.bytes};
}

static void packets_add_up_and_memory_is_flat(void **state)
{
	static struct soak soak;
	static const char *const hardships[] = {"link-down", "rx-no-buffer", "no-buffer",
						"no-route", "no-neighbor"};
	struct memory warm = {0}, now;

	soak.rig = rig_open((struct rig_options){0});
	samples_configure(soak.rig);
	rig_run(soak.rig, "neighbor timers retransmit 2");
	make_frames(&soak);
	for (unsigned round = 0; round < ROUNDS; round++) {
		run_round(&soak, round);
		check_at_rest(&soak);
		now = memory_of(soak.rig->weft);
		print_message("%lu packets; bytes: heap %zu, DPDK %zu, tables %zu\n", soak.fed,
			      now.heap, now.dpdk, now.tables);
		if (round < WARM_ROUNDS)
			warm = now;
	}
	assert_in_range(now.heap, 1, warm.heap + HEAP_SLACK);
	assert_in_range(now.dpdk, 1, warm.dpdk);
	assert_in_range(now.tables, 1, warm.tables + ROUTES_A_CHANGE * 4096);
	for (unsigned n = 0; n < RTE_DIM(hardships); n++)
		if (!rig_drops(soak.rig, hardships[n]))
			fail_msg("nothing was dropped as %s", hardships[n]);
	rig_close(soak.rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(packets_add_up_and_memory_is_flat)};

	setenv("CMOCKA_TEST_ABORT", "1", 1); /* two threads assert */
	return cmocka_run_group_tests_name("soak", tests, rig_eal, rig_eal_end);
}
