/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A pool cannot grow under traffic, nor can a running port change pools. So a pool is made with
 * some to spare, and when that runs out another is made for whatever starts next.
 */
#include <stdlib.h>
#include <sys/queue.h>

#include <rte_mbuf_pool_ops.h>

#include "base/memory.h"
#include "port/internal.h"

enum {
	CACHE_SIZE =
		RTE_MEMPOOL_CACHE_MAX_SIZE, /* a busy worker then never visits the shared ring */
	PER_WORKER = 3 * CACHE_SIZE / 2 + 512, /* its cache at the fullest, and a round's packets */
	LEAST_SPARE = 4096,
	BUFFER_OVERHEAD = 512,
};

struct pool {
	STAILQ_ENTRY(pool) next;
	struct rte_mempool *mempool;
	int node;
	unsigned posted; /* to the RX queues that draw on it */
	unsigned written_off; /* the most that closed devices may have lost */
	bool taken; /* by a port */
};

struct weft_pools {
	STAILQ_HEAD(, pool) list;
	unsigned count;
	bool per_port, ignore_numa;
	struct rte_mempool *general[RTE_MAX_NUMA_NODES];
};

/* What one call of weft_pools_provide() is asked for. */
struct demand {
	struct weft_port *const *ports;
	unsigned count;
	unsigned room; /* for the largest MTU */
	unsigned
		roaming; /* buffers that may all come from any one pool: TX rings, caches, queues */
};

/* What a pool must be. */
struct request {
	int node;
	unsigned room, room_limit;
	unsigned posted;
};

struct weft_pools *weft_pools_create(bool per_port, bool ignore_numa, const struct weft_log *log,
				     struct weft_error *error)
{
	struct weft_pools *pools = weft_zalloc(sizeof(*pools));

	if (!pools) {
		(void)weft_fail_memory(error, "buffer pools");
		return NULL;
	}
	STAILQ_INIT(&pools->list);
	pools->per_port = per_port;
	pools->ignore_numa = ignore_numa;
	return pools;
}

int weft_pools_destroy(struct weft_pools *pools, struct weft_error *error)
{
	unsigned missing = 0;

	if (!pools)
		return 0;
	for (struct pool *pool = STAILQ_FIRST(&pools->list), *next; pool; pool = next) {
		const unsigned in_use = rte_mempool_in_use_count(pool->mempool);

		next = STAILQ_NEXT(pool, next);
		missing += in_use - RTE_MIN(in_use, pool->written_off);
		rte_mempool_free(pool->mempool);
		free(pool);
	}
	free(pools);
	if (missing)
		return weft_fail(error, EBUSY, "%u buffers never came back to their pool", missing);
	return 0;
}

bool weft_pools_single(const struct weft_pools *pools)
{
	return pools->count == 1;
}

struct rte_mempool *weft_pools_general(const struct weft_pools *pools, int node)
{
	return weft_observe(pools->general[(unsigned)node < RTE_MAX_NUMA_NODES ? node : 0]);
}

static int node_of(const struct weft_pools *pools, const struct weft_port *port)
{
	return pools->ignore_numa ? SOCKET_ID_ANY : port->node;
}

static struct weft_setup setup_of(const struct weft_port *port)
{
	return port->device->running ? port->device->setup : weft_port_plan(port);
}

static unsigned posted_by(const struct weft_port *port)
{
	const struct weft_setup setup = setup_of(port);
	const unsigned spread = port->rx_queues > 1 ? port->rx_queues * WEFT_SPREAD_RING_SIZE : 0;

	return setup.rx_queues * ((setup.copies ? 0 : setup.rx_ring) + setup.rx_held) + spread;
}

void weft_pools_write_off(const struct weft_port *port)
{
	const struct weft_device *device = port->device;
	struct pool *pool;

	STAILQ_FOREACH(pool, &device->pools->list, next)
		if (pool->mempool == device->pool)
			pool->written_off += device->setup.rx_queues * device->setup.rx_held;
}

static struct demand measure(struct weft_port *const *ports, unsigned count, unsigned elsewhere)
{
	struct demand demand = {ports, count, .roaming = elsewhere};

	for (unsigned i = 0; i < count; i++) {
		const struct weft_setup setup = setup_of(ports[i]);

		demand.room = RTE_MAX(demand.room, weft_port_plan(ports[i]).room);
		demand.roaming += setup.copies ? 0 : setup.tx_queues * setup.tx_ring;
	}
	return demand;
}

static bool covers(const struct pool *pool, unsigned more)
{
	return pool->mempool->size >= pool->written_off + pool->posted + more;
}

static bool suits(const struct pool *pool, const struct request *request,
		  const struct demand *demand)
{
	const unsigned room = rte_pktmbuf_data_room_size(pool->mempool) - RTE_PKTMBUF_HEADROOM;

	return pool->node == request->node && room >= request->room &&
	       room <= request->room_limit && covers(pool, demand->roaming + request->posted);
}

static int fail_to_fit(const struct request *request, unsigned size, struct weft_error *error)
{
	const size_t megabytes = ((size_t)size * (request->room + BUFFER_OVERHEAD) >> 20) + 1;

	if (!rte_eal_has_hugepages())
		return weft_fail(error, ENOMEM,
				 "no room for %u buffers of %u bytes; raise the EAL's -m by %zu, "
				 "or use fewer queues, shorter rings or a lower MTU",
				 size, request->room, megabytes);
	return weft_fail(
		error, ENOMEM,
		"no room for %u buffers of %u bytes; reserve %zu MB more on NUMA node %d "
		"(weft-setup hugepages), or use fewer queues, shorter rings or a lower MTU",
		size, request->room, megabytes, RTE_MAX(request->node, 0));
}

/* From now on a port with fast free may be handed buffers of another pool. */
static void guard_fast_free(const struct demand *demand)
{
	for (unsigned i = 0; i < demand->count; i++) {
		struct weft_port *port = demand->ports[i];

		if (!port->started ||
		    !(port->device->setup.conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE))
			continue;
		for (unsigned q = 0; q < port->tx_queues; q++)
			weft_publish(port->txq[q].work, port->txq[q].work | WEFT_TX_ONE_POOL);
	}
}

static void use_virtual_address(struct rte_mempool *mempool, void *unused, void *object, unsigned n)
{
	rte_mempool_get_header(object)->iova = (uintptr_t)object;
}

/*
 * rte_pktmbuf_pool_create(), but where devices use virtual addresses, buffers may cross pages.
 * That halves the memory without hugepages, and af_xdp maps a pool as if it had no gaps.
 */
static struct rte_mempool *create_mempool(const char *name, unsigned size,
					  const struct request *request)
{
	const bool dense = rte_eal_iova_mode() == RTE_IOVA_VA;
	struct rte_mempool *mempool = rte_mempool_create_empty(
		name, size, sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + request->room,
		CACHE_SIZE, sizeof(struct rte_pktmbuf_pool_private), request->node,
		dense ? RTE_MEMPOOL_F_NO_IOVA_CONTIG : 0);

	if (!mempool)
		return NULL;
	if (rte_mempool_set_ops_byname(mempool, rte_mbuf_best_mempool_ops(), NULL) != 0 ||
	    rte_mempool_populate_default(mempool) < 0) {
		rte_mempool_free(mempool);
		return NULL;
	}
	if (dense)
		rte_mempool_obj_iter(mempool, use_virtual_address, NULL);
	rte_pktmbuf_pool_init(mempool, NULL);
	rte_mempool_obj_iter(mempool, rte_pktmbuf_init, NULL);
	return mempool;
}

static struct pool *add_pool(struct weft_pools *pools, const struct request *request,
			     const struct demand *demand, struct weft_error *error)
{
	const unsigned least = demand->roaming + request->posted;
	const unsigned sizes[] = {least + RTE_MAX(least / 4, (unsigned)LEAST_SPARE), least};
	struct pool *pool = calloc(1, sizeof(*pool));
	char name[RTE_MEMPOOL_NAMESIZE];

	if (!pool) {
		(void)weft_fail_memory(error, "a buffer pool");
		return NULL;
	}
	/* Names are the process's, and it may have several engines. */
	snprintf(name, sizeof(name), "weft-%" PRIxPTR, (uintptr_t)pool);
	for (unsigned i = 0; i < RTE_DIM(sizes) && !pool->mempool; i++)
		pool->mempool = create_mempool(name, sizes[i], request);
	if (!pool->mempool) {
		free(pool);
		fail_to_fit(request, least, error);
		return NULL;
	}
	pool->node = request->node;
	STAILQ_INSERT_TAIL(&pools->list, pool, next);
	if (++pools->count > 1)
		guard_fast_free(demand);
	return pool;
}

static struct pool *find_pool(const struct weft_pools *pools, const struct request *request,
			      const struct demand *demand, bool unused)
{
	struct pool *pool;

	STAILQ_FOREACH(pool, &pools->list, next)
		if (suits(pool, request, demand) && !(unused && pool->taken))
			break;
	return pool;
}

static void count_running_ports(struct weft_pools *pools, const struct demand *demand)
{
	struct pool *pool;

	STAILQ_FOREACH(pool, &pools->list, next) {
		pool->posted = 0;
		pool->taken = false;
		for (unsigned i = 0; i < demand->count; i++) {
			const struct weft_port *port = demand->ports[i];

			if (!port->device->running || port->device->pool != pool->mempool)
				continue;
			pool->posted += posted_by(port);
			pool->taken = true;
			if (!covers(pool, demand->roaming))
				weft_port_notice(
					port, WEFT_NOTICE_BUFFERS,
					"its buffer pool was sized for less than can now be "
					"queued, and may run dry under overload; put such "
					"settings in the start-up configuration");
		}
	}
}

static int assign_pool(struct weft_pools *pools, const struct demand *demand, unsigned index,
		       struct weft_error *error)
{
	struct weft_port *port = demand->ports[index];
	const struct weft_setup plan = weft_port_plan(port);
	const unsigned posted = posted_by(port);
	struct request request = {node_of(pools, port), plan.room, plan.room_limit, posted};
	struct pool *pool = find_pool(pools, &request, demand, pools->per_port);

	if (!pool) {
		/* Make it fit for the ports that follow too. */
		if (demand->room <= plan.room_limit)
			request.room = demand->room;
		for (unsigned i = index + 1; i < demand->count && !pools->per_port; i++)
			if (!demand->ports[i]->device->running &&
			    node_of(pools, demand->ports[i]) == request.node)
				request.posted += posted_by(demand->ports[i]);
		pool = add_pool(pools, &request, demand, error);
	}
	if (!pool)
		return -ENOMEM;
	pool->posted += posted;
	pool->taken = true;
	port->device->pool = pool->mempool;
	return 0;
}

/* A node without ports borrows from the first port's. */
static int choose_general(struct weft_pools *pools, const struct demand *demand,
			  struct weft_error *error)
{
	struct rte_mempool *chosen[RTE_MAX_NUMA_NODES] = {0};

	for (unsigned i = 0; i < demand->count; i++) {
		const struct request request = {node_of(pools, demand->ports[i]), demand->room,
						UINT16_MAX};
		const struct pool *pool = find_pool(pools, &request, demand, false)
						  ?: add_pool(pools, &request, demand, error);

		if (!pool)
			return -ENOMEM;
		chosen[demand->ports[i]->node] = pool->mempool;
	}
	for (unsigned node = 0; node < RTE_MAX_NUMA_NODES && demand->count; node++)
		weft_publish(pools->general[node], chosen[node] ?: chosen[demand->ports[0]->node]);
	return 0;
}

int weft_pools_provide(struct weft_pools *pools, struct weft_port *const *ports, unsigned count,
		       unsigned workers, unsigned held, struct weft_error *error)
{
	/* One more for the main lcore, which has a cache even when it does not forward. */
	const struct demand demand = measure(ports, count, held + (workers + 1) * PER_WORKER);
	int status = 0;

	count_running_ports(pools, &demand);
	for (unsigned i = 0; i < count && !status; i++)
		if (!ports[i]->device->running)
			status = assign_pool(pools, &demand, i, error);
	return status ?: choose_general(pools, &demand, error);
}
