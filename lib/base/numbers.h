/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands out the slots of a table that RCU readers index. */
#pragma once

#include "base/rcu.h"

struct weft_numbers {
	uint32_t size;
	uint32_t end; /* no number from here on has been given out */
	uint32_t free_count;
	uint32_t *free;
};

bool weft_numbers_init(struct weft_numbers *numbers, uint32_t size);
void weft_numbers_fini(struct weft_numbers *numbers);
/* Returns a number below `size`, or -1. */
int weft_numbers_take(struct weft_numbers *numbers, struct weft_rcu *rcu);
/* It is not given out again while a reader may still hold it. */
void weft_numbers_return(struct weft_numbers *numbers, struct weft_rcu *rcu, uint32_t number);
