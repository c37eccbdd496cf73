/* SPDX-License-Identifier: BSD-3-Clause */
/* Replaces one lane's frame with several, each a copy of its headers and a part of its payload. */
#pragma once

#include <weft/stage.h>

struct weft_train {
	struct weft_batch *batch;
	unsigned lane, header_size, count;
	struct rte_mbuf *first, *last;
};

static inline struct weft_train weft_train_start(struct weft_batch *batch, unsigned lane,
						 unsigned header_size)
{
	return (struct weft_train){batch, lane, header_size};
}

/*
 * Adds a padded frame: the headers, `gap` bytes for the caller to fill, and `size` bytes from
 * `offset` in the payload. Without a buffer it frees the whole train and returns NULL.
 */
struct rte_mbuf *weft_train_add(struct weft_train *train, unsigned gap, unsigned offset,
				unsigned size);

/* Frees the lane's frame, and puts the train in its place. */
void weft_train_finish(struct weft_train *train);
