/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <rte_eth_ring.h>
#include <rte_ethdev.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "base/bits.h"

enum {
	IN_FLIGHT = 96, /* This is fewer than a qdisc holds, so nothing need be dropped. */
};

struct __rte_packed __rte_aligned(2) packet
{
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	uint32_t number;
	uint8_t padding[14];
};

static struct rte_mempool *pool;

int rig_eal(void **state)
{
	char lcores[512];
	cpu_set_t cpus;
	int used = snprintf(lcores, sizeof(lcores), "(0-%d)@(", LCORES - 1);

	/* The lcores float, so that any machine will do. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0, left = 8; cpu < CPU_SETSIZE && left; cpu++)
		if (CPU_ISSET(cpu, &cpus) && left--)
			used += snprintf(lcores + used, sizeof(lcores) - used, "%d,", cpu);
	lcores[used - 1] = ')';

	char *argv[] = {"test",
			"--no-pci",
			"--no-huge",
			"--no-shconf",
			"--no-telemetry",
			"--log-level=*:warning",
			"-m",
			"512",
			"--lcores",
			lcores};
	assert_ok(weft_eal_init(RTE_DIM(argv), argv, false, &error));
	pool = rte_pktmbuf_pool_create("traffic", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	return !pool;
}

int rig_eal_end(void **state)
{
	rte_mempool_free(pool);
	return rte_eal_cleanup();
}

unsigned rig_flow_of(const uint8_t *frame)
{
	return rte_be_to_cpu_16(((const struct packet *)frame)->udp.src_port) % FLOWS;
}

static void send_one(struct rig *rig, unsigned flow)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);
	struct packet *packet = (struct packet *)rte_pktmbuf_append(mbuf, sizeof(*packet));

	*packet = (struct packet){
		.ether = {.dst_addr = {{2}},
			  .src_addr = {{2, 1}},
			  .ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4)},
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
		       .total_length = RTE_BE16(46),
		       .time_to_live = 64,
		       .next_proto_id = IPPROTO_UDP,
		       .src_addr = RTE_BE32(RTE_IPV4(198u, 18, 0, 9)),
		       .dst_addr = RTE_BE32(RTE_IPV4(198u, 19, 0, 9))},
		.udp = {rte_cpu_to_be_16(1024 + flow), RTE_BE16(9), RTE_BE16(26)},
		.number = rig->numbers_sent[flow]++,
	};
	packet->ip.hdr_checksum = rte_ipv4_cksum(&packet->ip);
	rte_ring_enqueue(rig->in[flow % rig->inputs], mbuf);
	rig->sent++;
}

/* A tick: takes what is on the link, and sends as much again. */
static void run_traffic(struct weft_batch *batch, void *context)
{
	struct rig *rig = context;
	struct rte_mbuf *mbuf;

	if (!rte_spinlock_trylock(&rig->lock))
		return;
	while (rte_ring_dequeue(rig->link, (void **)&mbuf) == 0) {
		const struct packet *packet = rte_pktmbuf_mtod(mbuf, struct packet *);
		const unsigned flow = rig_flow_of((const uint8_t *)packet);

		if (packet->ether.ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
			rig->disordered += packet->number != rig->numbers_arrived[flow]++;
			rig->arrived++;
		}
		rte_pktmbuf_free(mbuf);
	}
	for (; rig->active && rig->sent - rig->arrived < IN_FLIGHT; rig->next_flow++)
		if (rig->active & weft_bit(rig->next_flow % FLOWS))
			send_one(rig, rig->next_flow % FLOWS);
	rte_spinlock_unlock(&rig->lock);
}

static weft_lanes let_on(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	return lanes;
}

static struct rte_ring *make_ring(unsigned size)
{
	static unsigned serial;
	char name[16];

	snprintf(name, sizeof(name), "r%u", serial++);

	struct rte_ring *ring = rte_ring_create(name, size, 0, RING_F_EXACT_SZ);
	assert_non_null(ring);
	return ring;
}

/* Each worker has a TX queue of its own, and they meet on the link, as in a NIC. */
static uint16_t add_port(struct rig *rig, struct weft_port_config *config, struct rte_ring *rx,
			 struct rte_ring *tx)
{
	struct rte_ring *const txs[LCORES] = {tx, tx, tx};
	const int ethdev =
		rte_eth_from_rings((rx == rig->silence ? tx : rx)->name, &rx, 1, txs, LCORES, 0);

	assert_true(ethdev >= 0);
	snprintf(config->device, sizeof(config->device), "%d", ethdev);
	config->promiscuous = true;
	assert_ok(weft_port_add(rig->weft, config, &error));
	return ethdev;
}

void rig_start(struct rig *rig, unsigned inputs, unsigned queues, bool attached)
{
	const struct weft_stage traffic = {"traffic", let_on, .tick = run_traffic, .context = rig};
	const struct weft_nexthop hop = {.dev = "out", .lladdr = {{2, 2}}};
	const struct weft_route route = {{{WEFT_IP4}}, .nexthop_count = 1, .nexthops = &hop};

	rig->inputs = inputs;
	rig->link = make_ring(rig->link_size ?: 2 * IN_FLIGHT);
	rig->silence = make_ring(1);
	assert_ok(weft_create(&(struct weft_config){.attached_workers = attached ? 2 : 0},
			      &rig->weft, &error));
	for (unsigned i = 0; i < inputs; i++) {
		struct weft_port_config config = {.queues = queues};

		snprintf(config.name, sizeof(config.name), "in%u", i);
		rig->in[i] = make_ring(IN_FLIGHT);
		rig->ethdevs[i] = add_port(rig, &config, rig->in[i], rig->link);
	}
	rig->ethdevs[inputs] = add_port(rig, &(struct weft_port_config){"out", .queues = 1},
					rig->silence, rig->link);
	assert_ok(weft_route_add(rig->weft, &route, &error));
	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_LOCAL, NULL, &traffic, &error));
	assert_ok(weft_start(rig->weft, &error));
	for (unsigned i = 0; i < RTE_DIM(rig->workers) && attached; i++)
		assert_ok(weft_worker_attach(rig->weft, &rig->workers[i], &error));
}

void rig_finish(struct rig *rig)
{
	struct rte_eth_dev_info info;

	rig_send(rig, 0);
	eventually(rig, rig_arrived(rig) == rig->sent);
	for (unsigned i = 0; i < RTE_DIM(rig->workers); i++)
		if (rig->workers[i])
			weft_worker_detach(rig->weft, rig->workers[i]);
	assert_ok(weft_stop(rig->weft, &error));
	weft_destroy(rig->weft);
	for (unsigned i = 0; i <= rig->inputs; i++) {
		assert_int_equal(rte_eth_dev_info_get(rig->ethdevs[i], &info), 0);
		assert_int_equal(rte_dev_remove(info.device), 0);
	}
	for (unsigned i = 0; i < rig->inputs; i++)
		rte_ring_free(rig->in[i]);
	rte_ring_free(rig->link);
	rte_ring_free(rig->silence);
}

void rig_pass_time(struct rig *rig)
{
	for (unsigned i = 0; i < RTE_DIM(rig->workers); i++)
		if (rig->workers[i])
			weft_worker_poll(rig->workers[i]);
	usleep(200);
}

void rig_send(struct rig *rig, uint64_t flows)
{
	rte_spinlock_lock(&rig->lock);
	rig->active = flows;
	rte_spinlock_unlock(&rig->lock);
}

uint64_t rig_arrived(struct rig *rig)
{
	return __atomic_load_n(&rig->arrived, __ATOMIC_RELAXED);
}

void rig_watch(struct rig *rig, weft_lanes (*batch)(struct weft_batch *, weft_lanes, void *),
	       void *context)
{
	const struct weft_stage stage = {"watch", batch, .context = context};

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_INGRESS, NULL, &stage, &error));
}

struct search {
	char port[WEFT_NAME_SIZE];
	struct weft_queue_info info;
};

static int find_queue(const struct weft_queue_info *info, void *context)
{
	struct search *search = context;

	if (strcmp(info->port, search->port) != 0 || info->queue != search->info.queue)
		return 0;
	search->info = *info;
	return 1;
}

struct weft_queue_info rig_queue(struct rig *rig, unsigned input, unsigned queue)
{
	struct search search = {.info.queue = queue};

	snprintf(search.port, sizeof(search.port), "in%u", input);
	assert_int_equal(weft_queue_walk(rig->weft, find_queue, &search), 1);
	return search.info;
}
