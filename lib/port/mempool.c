/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes one pool of buffers. */
#include <rte_mbuf_pool_ops.h>

#include "port/internal.h"

enum {
	LEAST_SPARE = 4096,
	BUFFER_OVERHEAD = 512, /* It covers the mbuf, its headroom, and the mempool's header. */
};

static void use_virtual_address(struct rte_mempool *mempool, void *unused, void *object, unsigned n)
{
	rte_mempool_get_header(object)->iova = (uintptr_t)object;
}

/*
 * A worker whose buffers in flight vary by more than its cache holds keeps overflowing that cache.
 * A ring would then lead it through the whole pool, and every buffer would miss the CPU's caches.
 * A stack gives back the buffers that were freed last. DPDK's default serves if the user or the
 * platform has chosen a driver, or if the stack driver is not installed.
 */
static bool choose_driver(struct rte_mempool *mempool)
{
	const bool chosen = rte_mbuf_user_mempool_ops() || rte_mbuf_platform_mempool_ops();

	return (!chosen && rte_mempool_set_ops_byname(mempool, "stack", NULL) == 0) ||
	       rte_mempool_set_ops_byname(mempool, rte_mbuf_best_mempool_ops(), NULL) == 0;
}

/*
 * This is like rte_pktmbuf_pool_create(), except that buffers may cross pages if devices use
 * virtual addresses. That nearly halves the memory without hugepages, and af_xdp needs a pool
 * without gaps.
 */
static struct rte_mempool *create(const char *name, unsigned size, unsigned room, int node)
{
	const bool dense = rte_eal_iova_mode() == RTE_IOVA_VA;
	struct rte_mempool *mempool = rte_mempool_create_empty(
		name, size, sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + room,
		WEFT_POOL_CACHE_SIZE, sizeof(struct rte_pktmbuf_pool_private), node,
		dense ? RTE_MEMPOOL_F_NO_IOVA_CONTIG : 0);

	if (!mempool)
		return NULL;
	if (!choose_driver(mempool) || rte_mempool_populate_default(mempool) < 0) {
		rte_mempool_free(mempool);
		return NULL;
	}
	if (dense) {
		rte_mempool_obj_iter(mempool, use_virtual_address, NULL);
		/* DPDK has marked the pool as unfit for I/O, and mlx5 would refuse it. */
		mempool->flags &= ~RTE_MEMPOOL_F_NON_IO;
	}
	rte_pktmbuf_pool_init(mempool, NULL);
	rte_mempool_obj_iter(mempool, rte_pktmbuf_init, NULL);
	return mempool;
}

static void explain(unsigned size, unsigned room, int node, struct weft_error *error)
{
	const size_t megabytes = ((size_t)size * (room + BUFFER_OVERHEAD) >> 20) + 1;
	char cure[96];

	if (rte_eal_has_hugepages())
		snprintf(cure, sizeof(cure),
			 "reserve %zu MB more on NUMA node %d (weft-setup hugepages)", megabytes,
			 RTE_MAX(node, 0));
	else
		snprintf(cure, sizeof(cure), "raise the EAL's -m by %zu", megabytes);
	weft_error_set(error, -ENOMEM,
		       "no room for %u buffers of %u bytes; %s, or use fewer queues, shorter rings "
		       "and qdisc limits, or a lower MTU",
		       size, room, cure);
}

struct rte_mempool *weft_mempool_create(const void *owner, unsigned least, unsigned room, int node,
					struct weft_error *error)
{
	const unsigned spare = RTE_MAX(least / 4, (unsigned)LEAST_SPARE);
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "weft-%" PRIxPTR, (uintptr_t)owner);

	struct rte_mempool *mempool =
		create(name, least + spare, room, node) ?: create(name, least, room, node);
	if (!mempool)
		explain(least, room, node, error);
	return mempool;
}
