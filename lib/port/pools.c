/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses a buffer pool for each port. A pool cannot grow under traffic, and a running port cannot
 * change pools. So a pool is made with buffers to spare, and when those run out, another pool is
 * made for the ports that start next. A pool is freed once nothing uses it.
 */
#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "port/internal.h"

/* A worker can hold a full mempool cache, and the packets of one pass over its queues. */
#define PER_WORKER (3 * WEFT_POOL_CACHE_SIZE / 2 + 512)

struct pool {
	STAILQ_ENTRY(pool) next;
	struct rte_mempool *mempool;
	int node;
	unsigned posted; /* This many buffers are reserved for RX queues. */
	bool taken; /* A port receives into it. */
};

struct weft_pools {
	STAILQ_HEAD(, pool) list;
	unsigned count;
	bool per_port, ignore_numa;
	struct rte_mempool *general[RTE_MAX_NUMA_NODES];
};

/* This is what one call of weft_pools_provide() must cover. */
struct demand {
	struct weft_port *const *ports;
	unsigned count;
	unsigned room; /* A buffer of this size fits the largest MTU. */
	unsigned in_flight; /* TX rings, caches and qdiscs can hold this many, of any one pool. */
};

/* A pool suits a port if it meets these conditions. */
struct request {
	int node;
	unsigned room, room_limit;
	unsigned posted;
};

struct weft_pools *weft_pools_create(bool per_port, bool ignore_numa, struct weft_error *error)
{
	struct weft_pools *pools = weft_zalloc(sizeof(*pools));

	if (!pools) {
		weft_fail_memory(error, "buffer pools");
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
		next = STAILQ_NEXT(pool, next);
		missing += rte_mempool_in_use_count(pool->mempool);
		rte_mempool_free(pool->mempool);
		free(pool);
	}
	free(pools);
	if (missing)
		return weft_fail(error, EBUSY, "%u buffer%s never came back to the pools", missing,
				 missing == 1 ? "" : "s");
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

static struct pool *pool_of(const struct weft_pools *pools, const struct weft_port *port)
{
	struct pool *pool = STAILQ_FIRST(&pools->list);

	while (pool->mempool != port->device->pool)
		pool = STAILQ_NEXT(pool, next);
	return pool;
}

static struct demand measure(struct weft_port *const *ports, unsigned count, unsigned elsewhere)
{
	struct demand demand = {ports, count, .in_flight = elsewhere};

	for (unsigned i = 0; i < count; i++) {
		const struct weft_setup setup = setup_of(ports[i]);

		demand.room = RTE_MAX(demand.room, weft_port_plan(ports[i]).room);
		/* A port whose MTU was lowered may get the old one back without a restart. */
		if (ports[i]->started)
			demand.room = RTE_MAX(demand.room, (unsigned)ports[i]->device->max_frame);
		demand.in_flight += setup.copies ? 0 : setup.tx_queues * setup.tx_ring;
	}
	return demand;
}

static bool covers(const struct pool *pool, unsigned more)
{
	return pool->mempool->size >= pool->posted + more;
}

static bool suits(const struct pool *pool, const struct request *request,
		  const struct demand *demand)
{
	const unsigned room = rte_pktmbuf_data_room_size(pool->mempool) - RTE_PKTMBUF_HEADROOM;

	return pool->node == request->node && room >= request->room &&
	       room <= request->room_limit && covers(pool, demand->in_flight + request->posted);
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

static struct pool *add_pool(struct weft_pools *pools, const struct request *request,
			     const struct demand *demand, struct weft_error *error)
{
	struct pool *pool = calloc(1, sizeof(*pool));

	if (!pool) {
		weft_fail_memory(error, "a buffer pool");
		return NULL;
	}
	pool->mempool = weft_mempool_create(pool, demand->in_flight + request->posted,
					    request->room, request->node, error);
	if (!pool->mempool) {
		free(pool);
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

static void take(struct pool *pool, struct weft_port *port)
{
	pool->posted += posted_by(port);
	pool->taken = true;
}

static void count_running_ports(struct weft_pools *pools, const struct demand *demand)
{
	struct pool *pool;

	STAILQ_FOREACH(pool, &pools->list, next) {
		pool->posted = 0;
		pool->taken = false;
	}
	for (unsigned i = 0; i < demand->count; i++)
		if (demand->ports[i]->device->running)
			take(pool_of(pools, demand->ports[i]), demand->ports[i]);
}

static void notice_short_pools(const struct weft_pools *pools, const struct demand *demand)
{
	for (unsigned i = 0; i < demand->count; i++)
		if (!covers(pool_of(pools, demand->ports[i]), demand->in_flight))
			weft_port_notice(
				demand->ports[i], WEFT_NOTICE_BUFFERS,
				"its buffer pool was sized for less than can now be queued, "
				"and may run dry under overload; put such settings in the "
				"start-up configuration");
}

static int assign_pool(struct weft_pools *pools, const struct demand *demand, unsigned index,
		       struct weft_error *error)
{
	struct weft_port *port = demand->ports[index];
	const struct weft_setup plan = weft_port_plan(port);
	struct request request = {node_of(pools, port), plan.room, plan.room_limit,
				  posted_by(port)};
	struct pool *pool = find_pool(pools, &request, demand, pools->per_port);

	if (!pool) {
		/* The new pool is made large enough for the ports that follow, too. */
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
	take(pool, port);
	port->device->pool = pool->mempool;
	return 0;
}

/* A NUMA node without ports uses the pool of the first port's node. */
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
	/* The main lcore counts too, since it has a cache even when it does not forward. */
	const struct demand demand = measure(ports, count, held + (workers + 1) * PER_WORKER);
	int status = 0;

	count_running_ports(pools, &demand);
	for (unsigned i = 0; i < count && !status; i++)
		if (!ports[i]->device->running)
			status = assign_pool(pools, &demand, i, error);
	status = status ?: choose_general(pools, &demand, error);
	if (!status)
		notice_short_pools(pools, &demand);
	return status;
}

static bool is_assigned(const struct weft_pools *pools, const struct pool *pool,
			struct weft_port *const *ports, unsigned count)
{
	for (unsigned node = 0; node < RTE_MAX_NUMA_NODES; node++)
		if (pools->general[node] == pool->mempool)
			return true;
	/* A stopped device's queues may still point to the pool that it had before. */
	for (unsigned i = 0; i < count; i++)
		if (ports[i]->device->pool == pool->mempool || !ports[i]->device->running)
			return true;
	return false;
}

/*
 * A worker may still be allocating from a pool that was assigned a moment ago, and buffers count
 * twice while a cache is flushed. So the pool must stay full and unchanged for a grace period.
 */
static bool is_idle(const struct rte_mempool *mempool, struct weft_rcu *rcu)
{
	if (!rte_mempool_full(mempool))
		return false;
	weft_rcu_synchronize(rcu);

	const struct rte_mempool_ops *ops = rte_mempool_get_ops(mempool->ops_index);
	const unsigned uncached = ops->get_count(mempool);
	if (!rte_mempool_full(mempool))
		return false;
	weft_rcu_synchronize(rcu);
	return ops->get_count(mempool) == uncached;
}

void weft_pools_reclaim(struct weft_pools *pools, struct weft_port *const *ports, unsigned count,
			struct weft_rcu *rcu)
{
	for (struct pool *pool = STAILQ_FIRST(&pools->list), *next; pool; pool = next) {
		next = STAILQ_NEXT(pool, next);
		if (is_assigned(pools, pool, ports, count) || !is_idle(pool->mempool, rcu))
			continue;
		STAILQ_REMOVE(&pools->list, pool, pool, next);
		pools->count--;
		rte_mempool_free(pool->mempool);
		free(pool);
	}
}
