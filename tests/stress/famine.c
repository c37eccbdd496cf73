/* SPDX-License-Identifier: BSD-3-Clause */
#include "famine.h"

#include <dirent.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_bpf.h>
#include <rte_ethdev.h>
#include <rte_ip_frag.h>
#include <rte_malloc.h>

#include "base/error.h"

static __thread struct famine {
	bool armed, lasting;
	unsigned left;
	const char *first;
} famine;

/* Disguised, or LeakSanitizer would find every block through this list. */
static uintptr_t blocks[1 << 16];
static size_t block_count, mapped_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void famine_begin(unsigned number, bool lasting)
{
	famine = (struct famine){true, lasting, number};
}

const char *famine_end(void)
{
	famine.armed = false;
	return famine.first;
}

static bool refuses(const char *function)
{
	if (!famine.armed || (!famine.first && famine.left--))
		return false;
	famine.armed = famine.lasting;
	famine.first = famine.first ?: function;
	errno = rte_errno = ENOMEM;
	return true;
}

static void *gained(void *block)
{
	pthread_mutex_lock(&lock);
	if (block_count == RTE_DIM(blocks))
		abort();
	if (block)
		blocks[block_count++] = ~(uintptr_t)block;
	pthread_mutex_unlock(&lock);
	return block;
}

/* What the C library allocated by itself is not listed. */
static void *lost(void *block)
{
	pthread_mutex_lock(&lock);
	for (size_t n = block_count; n--;) {
		if (blocks[n] == ~(uintptr_t)block) {
			blocks[n] = blocks[--block_count];
			break;
		}
	}
	pthread_mutex_unlock(&lock);
	return block;
}

static void *mapped(void *mapping, size_t size)
{
	mapped_bytes += mapping == MAP_FAILED ? 0 : size;
	return mapping;
}

struct holdings holdings(void)
{
	struct holdings held = {block_count, mapped_bytes, .ethdevs = rte_eth_dev_count_total()};
	struct rte_malloc_socket_stats heap;
	DIR *folder = opendir("/proc/self/fd");

	for (unsigned n = 0; n < rte_socket_count(); n++)
		if (rte_malloc_get_socket_stats(rte_socket_id_by_idx(n), &heap) == 0)
			held.dpdk_blocks += heap.alloc_count;
	while (readdir(folder))
		held.descriptors++;
	closedir(folder);
	return held;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses) */
#define WRAP(type, name, parameters, result) \
	type __real_##name parameters;       \
	type __wrap_##name parameters;       \
	type __wrap_##name parameters        \
	{                                    \
		return result;               \
	}
#define RATION(type, name, parameters, arguments, failure) \
	WRAP(type, name, parameters, refuses(#name) ? failure : __real_##name arguments)
#define RATION_HEAP(name, parameters, arguments) \
	WRAP(void *, name, parameters, refuses(#name) ? NULL : gained(__real_##name arguments))

/* clang-format off */
RATION_HEAP(malloc, (size_t size), (size))
RATION_HEAP(calloc, (size_t count, size_t size), (count, size))
RATION_HEAP(realloc, (void *old, size_t size), (lost(old), size))
RATION_HEAP(reallocarray, (void *old, size_t count, size_t size), (lost(old), count, size))
RATION_HEAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
RATION_HEAP(strdup, (const char *text), (text))
WRAP(void, free, (void *block), __real_free(lost(block)))
RATION(int, vasprintf, (char **text, const char *format, va_list values), (text, format, values), -1)
RATION(void *, tsearch, (const void *key, void **root, __compar_fn_t compare), (key, root, compare),
       NULL)
WRAP(void *, mmap64, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     refuses("mmap") ? MAP_FAILED : mapped(__real_mmap64(at, size, access, flags, fd, offset), size))
WRAP(int, munmap, (void *at, size_t size), (mapped_bytes -= size, __real_munmap(at, size)))

RATION(int, eventfd, (unsigned value, int flags), (value, flags), -1)
RATION(int, epoll_create1, (int flags), (flags), -1)
RATION(int, socket, (int domain, int type, int protocol), (domain, type, protocol), -1)
RATION(int, pthread_create,
       (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
       (thread, how, run, argument), ENOMEM)
RATION(int, weft_thread_start,
       (pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
	struct weft_error *error),
       (thread, name, run, argument, error), weft_fail_memory(error, "a thread"))

RATION(void *, rte_zmalloc, (const char *type, size_t size, unsigned alignment),
       (type, size, alignment), NULL)
RATION(void *, rte_zmalloc_socket, (const char *type, size_t size, unsigned alignment, int node),
       (type, size, alignment, node), NULL)
RATION(struct rte_ring *, rte_ring_create,
       (const char *name, unsigned count, int node, unsigned flags), (name, count, node, flags), NULL)
RATION(struct rte_mempool *, rte_mempool_create_empty,
       (const char *name, unsigned count, unsigned size, unsigned cache, unsigned own, int node,
	unsigned flags),
       (name, count, size, cache, own, node, flags), NULL)
RATION(int, rte_mempool_populate_default, (struct rte_mempool *pool), (pool), -ENOMEM)
RATION(struct rte_ip_frag_tbl *, rte_ip_frag_table_create,
       (uint32_t buckets, uint32_t each, uint32_t most, uint64_t cycles, int node),
       (buckets, each, most, cycles, node), NULL)
RATION(int, rte_eal_hotplug_add, (const char *bus, const char *name, const char *arguments),
       (bus, name, arguments), -ENOMEM)
RATION(int, rte_dev_probe, (const char *devargs), (devargs), -ENOMEM)
RATION(int, rte_eth_dev_configure,
       (uint16_t port, uint16_t rx, uint16_t tx, const struct rte_eth_conf *conf),
       (port, rx, tx, conf), -ENOMEM)
RATION(int, rte_eth_rx_queue_setup,
       (uint16_t port, uint16_t queue, uint16_t size, unsigned node,
	const struct rte_eth_rxconf *conf, struct rte_mempool *pool),
       (port, queue, size, node, conf, pool), -ENOMEM)
RATION(int, rte_eth_tx_queue_setup,
       (uint16_t port, uint16_t queue, uint16_t size, unsigned node,
	const struct rte_eth_txconf *conf),
       (port, queue, size, node, conf), -ENOMEM)
RATION(int, rte_eth_dev_start, (uint16_t port), (port), -ENOMEM)
RATION(struct rte_bpf *, rte_bpf_load, (const struct rte_bpf_prm *program), (program), NULL)
/* clang-format on */

int __wrap_asprintf(char **text, const char *format, ...);
int __wrap_asprintf(char **text, const char *format, ...)
{
	va_list values;

	va_start(values, format);

	const int length = __wrap_vasprintf(text, format, values);
	va_end(values);
	return length;
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
