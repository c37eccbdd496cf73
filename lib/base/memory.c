/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <rte_common.h>

#define HUGE_PAGE ((size_t)2 << 20)

void *weft_zalloc(size_t size)
{
	const size_t rounded = RTE_CACHE_LINE_ROUNDUP(size);
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, rounded);

	return memory ? memset(memory, 0, rounded) : NULL;
}

void *weft_reserve(size_t size, bool huge)
{
	size = RTE_ALIGN_CEIL(size, HUGE_PAGE);

	char *mapping = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapping == MAP_FAILED)
		return NULL;

	char *table = RTE_PTR_ALIGN_CEIL(mapping, HUGE_PAGE);
	if (table != mapping)
		munmap(mapping, table - mapping);
	munmap(table + size, HUGE_PAGE - (table - mapping));
	madvise(table, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return table;
}

void weft_unreserve(void *table, size_t size)
{
	if (table)
		munmap(table, RTE_ALIGN_CEIL(size, HUGE_PAGE));
}
