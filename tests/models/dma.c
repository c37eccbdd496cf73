/* SPDX-License-Identifier: BSD-3-Clause */
#include "dma.h"

#include <inttypes.h>

#include "nic.h"

static struct mapping {
	uint64_t iova, address, size;
} mappings[4096];
static unsigned count;

/* The EAL maps each page by itself, and in 24.11 even those of 4 KB, so neighbours are joined. */
void dma_map(uint64_t iova, uint64_t address, uint64_t size)
{
	struct mapping *last = count ? &mappings[count - 1] : NULL;

	if (last && last->iova + last->size == iova && last->address + last->size == address)
		last->size += size;
	else if (count == LENGTH(mappings))
		die("too many DMA mappings");
	else
		mappings[count++] = (struct mapping){iova, address, size};
}

void dma_unmap(uint64_t iova, uint64_t size)
{
	const uint64_t end = iova + size;

	for (unsigned i = count; i-- > 0;) {
		const struct mapping old = mappings[i];

		if (old.iova >= end || old.iova + old.size <= iova)
			continue;
		mappings[i] = mappings[--count];
		if (old.iova < iova)
			dma_map(old.iova, old.address, iova - old.iova);
		if (old.iova + old.size > end)
			dma_map(end, old.address + (end - old.iova), old.iova + old.size - end);
	}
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
