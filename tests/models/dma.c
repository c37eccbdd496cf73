/* SPDX-License-Identifier: BSD-3-Clause */
#include "dma.h"

#include <inttypes.h>

#include "nic.h"

/* With hugepages, the EAL maps each page by itself. */
static struct mapping {
	uint64_t iova, address, size;
} mappings[4096];
static unsigned count;

void dma_map(uint64_t iova, uint64_t address, uint64_t size)
{
	if (count == LENGTH(mappings))
		die("too many DMA mappings");
	mappings[count++] = (struct mapping){iova, address, size};
}

void dma_unmap(uint64_t iova, uint64_t size)
{
	for (unsigned i = count; i-- > 0;)
		if (mappings[i].iova - iova < size)
			mappings[i] = mappings[--count];
}

void *dma(uint64_t iova, uint64_t size)
{
	for (const struct mapping *mapping = mappings; mapping < mappings + count; mapping++) {
		const uint64_t offset = iova - mapping->iova;

		if (offset >= mapping->size)
			continue;

		const uint64_t room = mapping->size - offset;
		uint8_t *start = (uint8_t *)mapping->address + offset;

		if (size > room && dma(iova + room, size - room) != start + room)
			die("DMA at %#" PRIx64 " spans pages that lie apart", iova);
		return start;
	}
	die("DMA at %#" PRIx64 ", which is not mapped", iova);
}
