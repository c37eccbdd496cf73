/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/numbers.h"

#include <stdlib.h>

bool weft_numbers_init(struct weft_numbers *numbers, uint32_t size)
{
	*numbers = (struct weft_numbers){.size = size, .free = calloc(size, sizeof(uint32_t))};
	return numbers->free;
}

void weft_numbers_fini(struct weft_numbers *numbers)
{
	free(numbers->free);
}

int weft_numbers_take(struct weft_numbers *numbers, struct weft_rcu *rcu)
{
	if (!numbers->free_count && numbers->end == numbers->size)
		weft_rcu_synchronize(rcu);
	if (numbers->free_count)
		return numbers->free[--numbers->free_count];
	return numbers->end < numbers->size ? (int)numbers->end++ : -1;
}

static void release(void *owner, void *number)
{
	struct weft_numbers *numbers = owner;

	numbers->free[numbers->free_count++] = (uintptr_t)number;
}

void weft_numbers_return(struct weft_numbers *numbers, struct weft_rcu *rcu, uint32_t number)
{
	weft_rcu_defer(rcu, release, numbers, (void *)(uintptr_t)number);
}
