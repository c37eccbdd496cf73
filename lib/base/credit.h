/* SPDX-License-Identifier: BSD-3-Clause */
/* A token bucket in one word that workers share: the TSC value at which all its credit is back. */
#pragma once

#include <stdbool.h>

#include <rte_cycles.h>

/* Takes `cost` cycles, unless more than `most_owed` are out. Over the rate, it only reads. */
static inline bool weft_credit_take(uint64_t *credit_at, uint64_t cost, uint64_t most_owed)
{
	const uint64_t now = rte_rdtsc();
	uint64_t seen = __atomic_load_n(credit_at, __ATOMIC_RELAXED);

	do {
		if (seen > now + most_owed)
			return false;
	} while (!__atomic_compare_exchange_n(credit_at, &seen, RTE_MAX(seen, now) + cost, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return true;
}
