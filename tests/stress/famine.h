/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes chosen allocations of Weft's fail, and tells what is allocated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The calling thread's allocation of this number, from 0, fails; if `lasting`, so do all after. */
void famine_begin(unsigned number, bool lasting);
/* Returns the name of the first function that failed, or NULL if none was called so late. */
const char *famine_end(void);

struct holdings {
	size_t blocks; /* of Weft's and jansson's, on the C heap */
	size_t mapped_bytes;
	size_t dpdk_blocks;
	size_t descriptors;
	size_t ethdevs;
};

struct holdings holdings(void);
