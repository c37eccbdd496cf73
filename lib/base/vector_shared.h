/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Vector loads of words that other workers may be changing. The CPU reads each aligned word whole.
 * ThreadSanitizer does not know that, so it gets the atomic loads that they stand for.
 */
#pragma once

#include "base/rcu.h"
#include "base/vector.h"

static __rte_always_inline weft_vector weft_load_shared(const uint32_t *words)
{
#ifdef WEFT_TSAN
	return weft_collect(n, 0, weft_observe(words[n]));
#else
	return weft_load(words);
#endif
}

static __rte_always_inline void weft_transpose_shared(uint8_t *const *rows, size_t offset,
						      weft_vector words[4])
{
#ifdef WEFT_TSAN
	for (unsigned word = 0; word < 4; word++)
		words[word] =
			weft_collect(n, 0, weft_observe(((uint32_t *)(rows[n] + offset))[word]));
#else
	weft_transpose(rows, offset, words);
#endif
}
