/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Many threads on two CPUs send through a fickle device. The system tests also run this under
 * ThreadSanitizer, which then sees any two threads that are in one TX queue without an order.
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/time.h"
#include "qdisc/scarcity.h"
#include "rig.h"

enum {
	PACKETS = 10000, /* Each producer sends this many. */
	/* Each may have this many unsent, and as many sent but not committed. All must fit. */
	WINDOW = WEFT_DEFAULT_LIMIT / 2 / RIG_WORKERS,
	DEADLINE_MS = 200000,
};

static struct rig *rig;
static unsigned short queue_seeds[RIG_QUEUES][3];
static unsigned finished;
static struct producer {
	pthread_t thread;
	unsigned sent;
	const struct packet *last_sent;
	bool reordered;
} producers[RIG_WORKERS];

static unsigned take_some(struct weft_txq *txq, struct rte_mbuf **mbufs, unsigned count)
{
	const long dice = nrand48(queue_seeds[txq->index]);

	if (dice % 16 == 0)
		sched_yield(); /* The thread is preempted while it holds the flag. */
	if (dice % 3 == 0)
		count = (dice >> 8) % (count + 1);
	for (unsigned i = 0; i < count; i++) {
		const struct packet *packet = (struct packet *)mbufs[i];
		struct producer *producer = &producers[packet->flow];

		producer->reordered |= producer->last_sent && packet <= producer->last_sent;
		producer->last_sent = packet;
		__atomic_fetch_add(&producer->sent, 1, __ATOMIC_RELAXED);
	}
	if (dice % 16 == 1)
		sched_yield(); /* The packets are sent, but not yet committed. */
	return count;
}

/* A worker that owns no backlog does nothing for its packets, so a stranded one stays. */
static void *produce(void *context)
{
	struct producer *producer = context;
	const unsigned worker = producer - producers;
	struct weft_sender *sender = weft_tx_sender(rig->tx, worker);
	const uint64_t deadline = weft_now_ms() + DEADLINE_MS;
	unsigned short seed[3] = {worker};
	bool owns = false;

	for (unsigned made = 0; (made < PACKETS || owns) && weft_now_ms() < deadline;) {
		const unsigned room =
			WINDOW + __atomic_load_n(&producer->sent, __ATOMIC_RELAXED) - made;
		const unsigned count =
			RTE_MIN((unsigned)nrand48(seed) % 8, RTE_MIN(room, PACKETS - made));

		weft_rcu_online(&rig->rcu, worker);
		for (unsigned i = 0; i < count; i++, made++)
			*weft_sender_append(sender, 0, 1) = &rig_packet(rig, worker, 60)->mbuf;
		owns = weft_sender_flush(sender);
		weft_rcu_offline(&rig->rcu, worker);
		if (!room || made == PACKETS)
			usleep(20);
	}
	__atomic_fetch_add(&finished, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void replace_qdisc(unsigned short *seed)
{
	static const struct weft_qdisc_config configs[] = {
		{0},
		{.limit = 300},
		{.kind = WEFT_QDISC_PRIO},
		{.kind = WEFT_QDISC_FQ_CODEL, .limit = 300}};

	/* A shaped VLAN carries no packets here, but each change to it borrows the flag. */
	if (nrand48(seed) % 3 == 0)
		weft_tx_unshape_vlan(rig->tx, &rig->device[0].port, 1, false);
	else if (nrand48(seed) % 4 == 0)
		weft_tx_shape_vlan(rig->tx, &rig->device[0].port, 1,
				   &(struct weft_qdisc_config){WEFT_QDISC_FQ_CODEL, .rate = 32000},
				   NULL);
	else if (nrand48(seed) % 4)
		rig_set_qdisc(rig, configs[nrand48(seed) % RTE_DIM(configs)]);
	else
		weft_tx_set_urgent(rig->tx, &rig->device[0].port, nrand48(seed) % 4 == 0);
}

static void stress(unsigned tx_queues, enum weft_qdisc_kind kind, bool replacing)
{
	unsigned short seed[3] = {0};

	rig = rig_create(RIG_WORKERS, tx_queues, RIG_WORKERS * PACKETS);
	rig->device[0].take = take_some;
	rig_set_qdisc(rig, (struct weft_qdisc_config){.kind = kind});
	finished = 0;
	memset(producers, 0, sizeof(producers));
	for (unsigned i = 0; i < RIG_WORKERS; i++)
		assert_int_equal(pthread_create(&producers[i].thread, NULL, produce, &producers[i]),
				 0);
	while (__atomic_load_n(&finished, __ATOMIC_RELAXED) < RIG_WORKERS) {
		if (replacing)
			replace_qdisc(seed);

		const struct weft_qdisc_stats stats = rig_info(rig, WEFT_ALL_WORKERS).stats;
		assert_true(stats.packets <= RIG_WORKERS * PACKETS);
		/* An assertion would return while the producers still run. */
		if (stats.dropped_full)
			errx(1, "%" PRIu64 " packets found the backlog full", stats.dropped_full);
		usleep(100);
	}
	for (unsigned i = 0; i < RIG_WORKERS; i++)
		pthread_join(producers[i].thread, NULL);
	for (unsigned i = 0; i < RIG_WORKERS; i++) {
		assert_int_equal(producers[i].sent, PACKETS);
		assert_false(producers[i].reordered);
	}
	rig_destroy(rig);
}

static void all_share_one_queue(void **state)
{
	stress(1, WEFT_QDISC_FIFO, false);
}

static void all_feed_one_discipline(void **state)
{
	stress(1, WEFT_QDISC_FQ_CODEL, false);
}

static void shared_and_exclusive_queues_are_replaced(void **state)
{
	stress(5, WEFT_QDISC_FIFO, true);
}

static int keep_to_two_cpus(void **state)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		return -1;
	for (int cpu = 0; CPU_COUNT(&cpus) > 2; cpu++)
		CPU_CLR(cpu, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_share_one_queue),
		cmocka_unit_test(all_feed_one_discipline),
		cmocka_unit_test(shared_and_exclusive_queues_are_replaced),
	};

	return cmocka_run_group_tests(tests, keep_to_two_cpus, NULL);
}
