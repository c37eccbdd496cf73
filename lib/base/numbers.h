/* SPDX-License-Identifier: BSD-3-Clause */
/* This allocator hands out the indexes of a table that is read under RCU. */
#pragma once

#include "base/rcu.h"

struct weft_numbers {
	uint32_t size;
	uint32_t end; /* No number from this one on has ever been given out. */
	uint32_t free_count;
	uint32_t *free;
};

bool weft_numbers_init(struct weft_numbers *numbers, uint32_t size);
void weft_numbers_fini(struct weft_numbers *numbers);
/* Returns a number below `size`, or -1. */
int weft_numbers_take(struct weft_numbers *numbers, struct weft_rcu *rcu);
/* Frees a number. It is not given out again while a reader may still hold it. */
void weft_numbers_return(struct weft_numbers *numbers, struct weft_rcu *rcu, uint32_t number);
