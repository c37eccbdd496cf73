/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fragmentation and GSO use this to replace one lane's frame with a list of frames. Each has a copy
 * of the headers, and a part of the payload.
 */
#pragma once

#include "iface/stage.h"

struct weft_segments {
	struct weft_batch *batch;
	unsigned lane, header_size, count;
	struct rte_mbuf *first, *last;
};

/* Returns the size of the Ethernet header in a lane's mbuf, with any tag that vlan-output added. */
static inline unsigned weft_link_size(struct weft_batch *batch, unsigned lane)
{
	return WEFT_L3 + (weft_marks(batch)->tag_in_place & weft_bit(lane) ? RTE_VLAN_HLEN : 0);
}

static inline struct weft_segments weft_segments_start(struct weft_batch *batch, unsigned lane,
						       unsigned header_size)
{
	return (struct weft_segments){batch, lane, header_size};
}

/*
 * Adds a padded frame: the headers, `gap` bytes for the caller to fill, and `size` bytes from
 * `offset` in the payload. Without a buffer it frees the whole list and returns NULL.
 */
struct rte_mbuf *weft_segments_add(struct weft_segments *list, unsigned gap, unsigned offset,
				   unsigned size);

/* Frees the lane's frame, and puts the list in its place. */
void weft_segments_finish(struct weft_segments *list);
