/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This measures what transmit costs, in TSC cycles a packet, on a device that only counts: bypass,
 * the shared ring and the disciplines, beside a queue under a spinlock. It then gives the rate at
 * several doorbell sizes.
 */
#include <stdio.h>
#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_spinlock.h>

#include "base/bytes.h"
#include "port/queue.h"
#include "qdisc/sender.h"

enum {
	BURST = 32,
	ROUNDS = 9,
	ROUND_MS = 40,
	DOORBELL_NS = 100,
	LOCKED_SIZE = 256,
	THREADS = 2
};
enum {
	OPEN_PORT,
	STALLED_PORT,
	PORTS
};

#define UNREACHED_RATE UINT64_C(1000000000000)

struct scenario {
	const char *name;
	void (*send)(unsigned worker, unsigned count);
	unsigned workers, threads; /* The workers share one TX queue. */
	enum weft_qdisc_kind kind;
	unsigned burst, doorbell_ns;
	unsigned backlog; /* This many packets stand in the qdisc throughout. */
	unsigned vlans; /* This many VLANs are shaped, and the packets use them in turn. */
	uint64_t rate;
	double cycles; /* This is the median round. */
	double rounds[ROUNDS];
};

static const struct scenario *current;
static struct weft_tx *tx;
static struct weft_port ports[PORTS];
static struct weft_txq txqs[PORTS];
static struct {
	struct weft_counters counters;
	struct rte_mbuf *mbufs[WEFT_LANES];
	struct rte_mbuf storage[WEFT_LANES];
	uint8_t frames[WEFT_LANES][64];
} __rte_cache_aligned producers[THREADS];
static struct {
	rte_spinlock_t lock;
	unsigned head, tail;
	struct rte_mbuf *slots[LOCKED_SIZE];
} __rte_cache_aligned locked;
static uint64_t doorbell_cycles, deadline;
static unsigned device_room;
static struct rte_mempool *pool; /* A long backlog asks whether its pool is running out. */

/* The same few mbufs go round for ever, so a drop must not free them. */
void rte_pktmbuf_free_bulk(struct rte_mbuf **mbufs, unsigned count)
{
}

static uint16_t device_burst(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	if (queue == &txqs[STALLED_PORT])
		return 0;
	/* A slow device takes one burst for each that is offered, so the backlog stands. */
	if (current->backlog) {
		count = RTE_MIN(count, device_room);
		device_room -= count;
	}
	if (doorbell_cycles)
		for (const uint64_t until = rte_rdtsc() + doorbell_cycles; rte_rdtsc() < until;)
			;
	return count;
}

static void append(unsigned worker, unsigned port, unsigned count)
{
	memcpy(weft_sender_append(weft_tx_sender(tx, worker), port, count), producers[worker].mbufs,
	       count * sizeof(struct rte_mbuf *));
}

static void by_qdisc(unsigned worker, unsigned count)
{
	append(worker, OPEN_PORT, count);
	weft_sender_flush(weft_tx_sender(tx, worker));
}

static void congested(unsigned worker, unsigned count)
{
	device_room = count;
	by_qdisc(worker, count);
}

static void set_tag(uint8_t *frame, unsigned vlan)
{
	weft_put16(frame + 12, RTE_ETHER_TYPE_VLAN);
	weft_put16(frame + 14, vlan);
}

static void by_vlans(unsigned worker, unsigned count)
{
	static unsigned turn;

	for (unsigned i = 0; i < count; i++) {
		turn = turn < current->vlans ? turn + 1 : 1;
		set_tag(producers[worker].frames[i], turn);
	}
	by_qdisc(worker, count);
}

/* Each frame is UDP over IPv4, and has a flow of its own. */
static void write_frames(bool tagged)
{
	for (unsigned worker = 0; worker < THREADS; worker++) {
		for (unsigned i = 0; i < WEFT_LANES; i++) {
			uint8_t *frame = producers[worker].frames[i];

			memset(frame, 0, sizeof(producers[worker].frames[i]));
			memcpy(frame + 12 + (tagged ? RTE_VLAN_HLEN : 0),
			       (uint8_t[]){0x08, 0x00,
					   0x45, [5] = 42, [11] = IPPROTO_UDP, [17] = i},
			       18);
		}
	}
}

static void beside_a_stall(unsigned worker, unsigned count)
{
	append(worker, STALLED_PORT, count);
	by_qdisc(worker, count);
}

/* Takes the lock once for each `step` packets in, and out. The device still gets a whole burst. */
static __rte_always_inline void by_lock(unsigned worker, unsigned count, unsigned step)
{
	struct rte_mbuf *burst[WEFT_LANES];

	for (unsigned i = 0; i < count;) {
		rte_spinlock_lock(&locked.lock);
		for (const unsigned end = i + step; i < end; i++)
			locked.slots[locked.tail++ % LOCKED_SIZE] = producers[worker].mbufs[i];
		rte_spinlock_unlock(&locked.lock);
	}
	for (unsigned i = 0; i < count;) {
		rte_spinlock_lock(&locked.lock);
		for (const unsigned end = i + step; i < end; i++)
			burst[i] = locked.slots[locked.head++ % LOCKED_SIZE];
		if (i == count)
			weft_txq_send(&txqs[OPEN_PORT], burst, count, &producers[worker].counters);
		rte_spinlock_unlock(&locked.lock);
	}
}

static void by_packet_lock(unsigned worker, unsigned count)
{
	by_lock(worker, count, 1);
}

static void by_burst_lock(unsigned worker, unsigned count)
{
	by_lock(worker, count, count);
}

static int produce(void *context)
{
	const unsigned worker = rte_lcore_index(-1);

	while (rte_rdtsc() < deadline)
		for (unsigned i = 0; i < 64; i++)
			current->send(worker, current->burst);
	return 0;
}

static void check(int status, const struct weft_error *error)
{
	if (status < 0)
		rte_exit(1, "%s\n", error->message);
}

/* Returns the cycles of all threads together, for each packet that the device took. */
static double measure(const struct scenario *scenario, struct weft_rcu *rcu)
{
	struct weft_counters control = {0},
			     *counters[] = {&producers[0].counters, &producers[1].counters};
	const struct weft_qdisc_config config = {.kind = scenario->kind, .rate = scenario->rate};
	const struct weft_qdisc_config vlan_config = {WEFT_QDISC_FQ_CODEL, .rate = UNREACHED_RATE};
	struct weft_error error;

	tx = weft_tx_create(rcu, &control, NULL, &error);
	check(tx ? weft_tx_start(tx, scenario->workers, counters, &error) : -1, &error);
	for (unsigned i = 0; i < PORTS; i++)
		check(weft_tx_configure(tx, &ports[i], &config, &error)
			      ?: weft_tx_attach(tx, &ports[i], &error),
		      &error);
	for (unsigned vlan = 1; vlan <= scenario->vlans; vlan++)
		check(weft_tx_shape_vlan(tx, &ports[OPEN_PORT], vlan, &vlan_config, &error),
		      &error);
	write_frames(scenario->send == by_vlans);
	current = scenario;
	device_room = 0;
	for (unsigned queued = 0; queued < scenario->backlog; queued += BURST)
		by_qdisc(0, BURST);
	counters[0]->sent = counters[1]->sent = 0;
	doorbell_cycles = scenario->doorbell_ns * rte_get_tsc_hz() / NS_PER_S;

	const uint64_t start = rte_rdtsc();
	deadline = start + ROUND_MS * rte_get_tsc_hz() / MS_PER_S;
	if (scenario->threads > 1)
		rte_eal_mp_remote_launch(produce, NULL, SKIP_MAIN);
	produce(NULL);
	rte_eal_mp_wait_lcore();

	const double cycles = (double)(rte_rdtsc() - start) * scenario->threads;
	for (unsigned i = 0; i < PORTS; i++)
		weft_tx_detach(tx, &ports[i]);
	weft_tx_destroy(tx);
	return cycles / (counters[0]->sent + counters[1]->sent);
}

static void make_devices(void)
{
	static void *queues[PORTS], *no_callbacks[1];

	for (unsigned i = 0; i < PORTS; i++) {
		ports[i] = (struct weft_port){.index = i, .tx_queues = 1, .txq = &txqs[i]};
		txqs[i] = (struct weft_txq){
			.port = &ports[i], .ethdev = i, .doorbell_size = WEFT_LANES};
		queues[i] = &txqs[i];
		rte_eth_fp_ops[i].tx_pkt_burst = device_burst;
		rte_eth_fp_ops[i].txq.data = &queues[i];
		rte_eth_fp_ops[i].txq.clbk = (void *)no_callbacks;
	}
	for (unsigned worker = 0; worker < THREADS; worker++) {
		for (unsigned i = 0; i < WEFT_LANES; i++) {
			uint8_t *frame = producers[worker].frames[i];

			producers[worker].storage[i] = (struct rte_mbuf){
				.buf_addr = frame, .data_len = 60, .pkt_len = 60, .pool = pool};
			producers[worker].mbufs[i] = &producers[worker].storage[i];
		}
	}
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

enum {
	BYPASS,
	SHARED_1,
	SHARED_2,
	LOCKED_1,
	LOCKED_2
};

static struct scenario scenarios[] = {
	[BYPASS] = {"bypass", by_qdisc, 1, 1, .burst = BURST},
	[SHARED_1] = {"shared ring, 1 producer", by_qdisc, 2, 1, .burst = BURST},
	[SHARED_2] = {"shared ring, 2 producers", by_qdisc, 2, 2, .burst = BURST},
	[LOCKED_1] = {"lock each packet, 1 producer", by_packet_lock, 2, 1, .burst = BURST},
	[LOCKED_2] = {"lock each packet, 2 producers", by_packet_lock, 2, 2, .burst = BURST},
	{"lock each burst, 1 producer", by_burst_lock, 2, 1, .burst = BURST},
	{"lock each burst, 2 producers", by_burst_lock, 2, 2, .burst = BURST},
	{"bypass, beside a stalled port", beside_a_stall, 1, 1, .burst = BURST},
	{"prio", by_qdisc, 1, 1, WEFT_QDISC_PRIO, BURST},
	{"fq_codel, empty and shaped", by_qdisc, 1, 1, WEFT_QDISC_FQ_CODEL, BURST,
	 .rate = UNREACHED_RATE},
	{"fq_codel, congested, 32 flows", congested, 1, 1, WEFT_QDISC_FQ_CODEL, BURST,
	 .backlog = 1024, .rate = UNREACHED_RATE},
	{"32 shaped VLANs", by_vlans, 1, 1, .burst = BURST, .vlans = 32},
	{"1000 shaped VLANs", by_vlans, 1, 1, .burst = BURST, .vlans = 1000},
	{"bypass, beside 1000 VLANs", by_qdisc, 1, 1, .burst = BURST, .vlans = 1000},
	{"bypass, 1 a doorbell", by_qdisc, 1, 1, .burst = 1, DOORBELL_NS},
	{"bypass, 8 a doorbell", by_qdisc, 1, 1, .burst = 8, DOORBELL_NS},
	{"bypass, 32 a doorbell", by_qdisc, 1, 1, .burst = 32, DOORBELL_NS},
	{"bypass, 64 a doorbell", by_qdisc, 1, 1, .burst = 64, DOORBELL_NS},
};

static void report(void)
{
	printf("%-32s%8s%14s%10s%10s\n", "path", "burst", "doorbell_ns", "cycles", "mpps");
	for (struct scenario *s = scenarios; s < scenarios + RTE_DIM(scenarios); s++) {
		qsort(s->rounds, ROUNDS, sizeof(s->rounds[0]), ascending);
		s->cycles = s->rounds[ROUNDS / 2];
		if (s->cycles)
			printf("%-32s%8u%14u%10.2f%10.1f\n", s->name, s->burst, s->doorbell_ns,
			       s->cycles, rte_get_tsc_hz() / 1e6 / s->cycles * s->threads);
	}
	if (scenarios[SHARED_1].cycles && scenarios[LOCKED_1].cycles)
		printf("shared ring over a lock for each packet: %.3f with 1 producer, %.3f with 2\n",
		       scenarios[SHARED_1].cycles / scenarios[LOCKED_1].cycles,
		       scenarios[SHARED_2].cycles / scenarios[LOCKED_2].cycles);
}

int main(int argc, char **argv)
{
	char *eal[] = {
		argv[0],	  "--no-pci",	       "--no-huge", "--no-shconf",
		"--no-telemetry", "--log-level=error", "-l",	    argc > 1 ? argv[1] : "0,1"};
	struct weft_error error;
	struct weft_rcu rcu;

	if (rte_eal_init(RTE_DIM(eal), eal) < 0 || rte_lcore_count() != THREADS)
		rte_exit(1, "usage: %s [CPU,CPU [PART-OF-A-NAME]]\n", argv[0]);
	check(weft_rcu_init(&rcu, &error), &error);
	pool = rte_pktmbuf_pool_create("bench", 1023, 0, 0, 0, SOCKET_ID_ANY);
	if (!pool)
		rte_exit(1, "no memory for a pool\n");
	make_devices();
	for (unsigned round = 0; round < ROUNDS; round++)
		for (unsigned i = 0; i < RTE_DIM(scenarios); i++)
			if (argc <= 2 || strstr(scenarios[i].name, argv[2]))
				scenarios[i].rounds[round] = measure(&scenarios[i], &rcu);
	report();
	rte_mempool_free(pool);
	weft_rcu_fini(&rcu);
	return rte_eal_cleanup();
}
