/* SPDX-License-Identifier: BSD-3-Clause */
/* The DPDK functions that the wire replaces. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_fib.h>
#include <rte_fib6.h>

#include "wire.h"

#define REAL(fn) ((typeof(&(fn)))dlsym(RTLD_NEXT, #fn))

struct port ports[PORTS];
struct settings wire;

double setting(const char *name, double fallback)
{
	const char *text = getenv(name);
	return text && *text ? strtod(text, NULL) : fallback;
}

void die(const char *what, const char *detail)
{
	fprintf(stderr, "wire: %s: %s\n", what, detail);
	_exit(70);
}

static void start_once(void)
{
	double hz = rte_get_tsc_hz(), pps = setting("WIRE_PPS", 0),
	       gbps = setting("WIRE_TX_GBPS", 0);
	pthread_t observer;

	wire.cycles_per_arrival = pps ? hz / pps : 0;
	wire.paced_ports = pps ? ~(unsigned)setting("WIRE_SATURATED", 0) : 0;
	wire.burst = setting("WIRE_BURST", 0);
	wire.timed_flow = setting("WIRE_FLOW", -1);
	wire.cycles_per_tx_byte = gbps ? 8 * hz / (gbps * 1e9) : 0;
	wire.doorbell_cycles = setting("WIRE_DOORBELL_NS", 100) * hz / 1e9;
	wire.offloads = setting("WIRE_OFFLOADS", 1);
	wire.routed = setting("WIRE_ROUTED", 1);
	wire.switched = setting("WIRE_SWITCHED", 0);
	wire.prelude = setting("WIRE_PRELUDE", 0);
	wire.translated = setting("WIRE_TRANSLATED", 0);
	if (pthread_create(&observer, NULL, observe, NULL) != 0)
		die("start", "cannot create a thread");
	pthread_setname_np(observer, "wire");
	pthread_detach(observer);
}

static bool is_wired(uint16_t port)
{
	struct rte_eth_dev_info info;

	return port < PORTS && REAL(rte_eth_dev_info_get)(port, &info) == 0 &&
	       strcmp(info.driver_name, "net_null") == 0;
}

/* A queue that is set up again keeps its memory, which the observer may be reading. */
static void *new_queue(void *const queues[QUEUES], uint16_t queue_id, size_t size)
{
	void *queue = queue_id < QUEUES ? queues[queue_id] ?: aligned_alloc(64, size) : NULL;

	if (!queue)
		die("queue set-up", "more than 16 queues, or out of memory");
	return memset(queue, 0, size);
}

int rte_eth_dev_info_get(uint16_t port, struct rte_eth_dev_info *info)
{
	int status = REAL(rte_eth_dev_info_get)(port, info);

	if (status != 0 || !is_wired(port))
		return status;
	info->driver_name = "net_wire";
	info->max_rx_queues = info->max_tx_queues = QUEUES;
	info->rx_desc_lim.nb_min = info->rx_desc_lim.nb_max = RING;
	info->tx_desc_lim.nb_min = info->tx_desc_lim.nb_max = RING;
	info->rx_offload_capa |= RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_RSS_HASH;
	info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE | RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	return 0;
}

int rte_eth_dev_get_supported_ptypes(uint16_t port, uint32_t mask, uint32_t *ptypes, int num)
{
	static const uint32_t known[] = {
		RTE_PTYPE_L2_ETHER,    RTE_PTYPE_L3_IPV4, RTE_PTYPE_L3_IPV4_EXT, RTE_PTYPE_L3_IPV6,
		RTE_PTYPE_L3_IPV6_EXT, RTE_PTYPE_L4_TCP,  RTE_PTYPE_L4_UDP};
	int n = 0;

	if (!is_wired(port) || !setting("WIRE_OFFLOADS", 1))
		return REAL(rte_eth_dev_get_supported_ptypes)(port, mask, ptypes, num);
	for (unsigned i = 0; i < RTE_DIM(known); i++)
		if ((known[i] & mask) && n++ < num)
			ptypes[n - 1] = known[i];
	return n;
}

static int with_speed(int status, uint16_t port, struct rte_eth_link *link)
{
	if (status == 0 && is_wired(port))
		link->link_speed = setting("WIRE_TX_GBPS", 200) * 1000;
	return status;
}

int rte_eth_link_get(uint16_t port, struct rte_eth_link *link)
{
	return with_speed(REAL(rte_eth_link_get)(port, link), port, link);
}

int rte_eth_link_get_nowait(uint16_t port, struct rte_eth_link *link)
{
	return with_speed(REAL(rte_eth_link_get_nowait)(port, link), port, link);
}

int rte_eth_dev_configure(uint16_t port, uint16_t nb_rx_queue, uint16_t nb_tx_queue,
			  const struct rte_eth_conf *conf)
{
	if (is_wired(port))
		ports[port].fast_free = conf->txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	return REAL(rte_eth_dev_configure)(port, nb_rx_queue, nb_tx_queue, conf);
}

int rte_eth_rx_queue_setup(uint16_t port, uint16_t queue_id, uint16_t desc, unsigned socket,
			   const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	if (is_wired(port)) {
		struct rxq *q = new_queue(ports[port].rx, queue_id, sizeof(*q));
		struct rte_mbuf fresh = {
			.data_off = RTE_PKTMBUF_HEADROOM, .nb_segs = 1, .port = port};

		rte_mbuf_refcnt_set(&fresh, 1);
		memcpy(&q->rearm, &fresh.data_off, sizeof(q->rearm));
		q->pool = pool;
		q->frame_offset =
			sizeof(fresh) + rte_pktmbuf_priv_size(pool) + RTE_PKTMBUF_HEADROOM;
		q->traffic = &ports[port].traffic;
		q->source = port * QUEUES + queue_id;
		ports[port].rx[queue_id] = q;
	}
	return REAL(rte_eth_rx_queue_setup)(port, queue_id, desc, socket, conf, pool);
}

int rte_eth_tx_queue_setup(uint16_t port, uint16_t queue_id, uint16_t desc, unsigned socket,
			   const struct rte_eth_txconf *conf)
{
	if (is_wired(port)) {
		struct txq *q = new_queue(ports[port].tx, queue_id, sizeof(*q));

		q->port = port;
		q->fast_free = ports[port].fast_free;
		ports[port].tx[queue_id] = q;
	}
	return REAL(rte_eth_tx_queue_setup)(port, queue_id, desc, socket, conf);
}

int rte_eth_dev_start(uint16_t port)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int status = REAL(rte_eth_dev_start)(port);
	char path[4096];

	if (status != 0 || !is_wired(port))
		return status;
	pthread_once(&once, start_once);
	snprintf(path, sizeof(path), "%s/port%u.pcap", getenv("WIRE_DIR") ?: ".", port);
	if (!ports[port].traffic.count)
		load_traffic(&ports[port].traffic, path, port);

	struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[port];
	ops->rxq.data = ports[port].rx;
	ops->txq.data = ports[port].tx;
	ops->rx_pkt_burst = rx_burst;
	ops->rx_queue_count = rx_count;
	ops->tx_pkt_burst = tx_burst;
	return 0;
}

int rte_eth_dev_stop(uint16_t port)
{
	for (unsigned i = 0; port < PORTS && i < QUEUES; i++) {
		if (ports[port].rx[i])
			rx_release(ports[port].rx[i]);
		if (ports[port].tx[i])
			tx_release(ports[port].tx[i]);
	}
	return REAL(rte_eth_dev_stop)(port);
}

/* l3fwd compiles in tables of 64k routes: make room for a full table when asked to. */
struct rte_fib *rte_fib_create(const char *name, int socket, struct rte_fib_conf *conf)
{
	conf->max_routes = RTE_MAX(conf->max_routes, (int)setting("WIRE_FIB_ROUTES", 0));
	return REAL(rte_fib_create)(name, socket, conf);
}

struct rte_fib6 *rte_fib6_create(const char *name, int socket, struct rte_fib6_conf *conf)
{
	int routes = setting("WIRE_FIB_ROUTES", 0);

	conf->max_routes = RTE_MAX(conf->max_routes, routes / 4);
	if (conf->type == RTE_FIB6_TRIE)
		conf->trie.num_tbl8 = RTE_MAX(conf->trie.num_tbl8, (uint32_t)routes / 4);
	return REAL(rte_fib6_create)(name, socket, conf);
}
