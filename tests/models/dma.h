/* SPDX-License-Identifier: BSD-3-Clause */
/* The IOMMU: a device reaches only the memory that the program has mapped for it. */
#pragma once

#include <stdint.h>

void dma_map(uint64_t iova, uint64_t address, uint64_t size);
void dma_unmap(uint64_t iova, uint64_t size);

/* Dies unless all of the range is mapped. */
void *dma(uint64_t iova, uint64_t size);
