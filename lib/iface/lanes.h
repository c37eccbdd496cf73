/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions group a batch's lanes by interface. They are for stages that use vector.h. */
#pragma once

#include "base/vector.h"
#include "iface/stage.h"

/* Returns the interface of a set whose lanes all came in by the same one. */
static __rte_always_inline unsigned weft_common_iface(struct weft_batch *batch, weft_lanes lanes)
{
	return weft_runner(batch)->iface[weft_first_lane(lanes)];
}

/* Returns the lanes of a set that came in by the same interface as its first. */
static __rte_always_inline weft_lanes weft_same_ingress(struct weft_batch *batch, weft_lanes lanes)
{
	const uint16_t *column = weft_runner(batch)->iface;
	const uint32_t first = column[weft_first_lane(lanes)];

	return weft_filter_lanes(at, lanes, weft_load_halves(&column[at]) == first);
}

/* Returns the lanes of a set that have the same word in a column as its first. */
static __rte_always_inline weft_lanes weft_same_as_first(const uint32_t *column, weft_lanes lanes)
{
	const uint32_t first = column[weft_first_lane(lanes)];

	return weft_filter_lanes(at, lanes, weft_load(&column[at]) == first);
}

static __rte_always_inline weft_lanes weft_same_output(struct weft_batch *batch, weft_lanes lanes)
{
	return weft_same_as_first(&weft_runner(batch)->output->word, lanes);
}

/* Declares `group`, and runs it over the parts of a set that have the same ingress or output. */
#define weft_for_each_group(group, batch, lanes, same)                    \
	for (weft_lanes group##_left = (lanes), group;                    \
	     group##_left && ((group) = same(batch, group##_left), true); \
	     group##_left &= ~(group))

static __rte_always_inline void weft_set_ingress(struct weft_batch *batch, weft_lanes lanes,
						 uint16_t iface)
{
	weft_map_lanes(lane, lanes, weft_runner(batch)->iface[lane] = iface);
}

/* Adds a set of frames to a counter of packets, and to the counter of bytes that follows it. */
static __rte_always_inline void weft_count_lanes(uint64_t *packets_and_bytes,
						 const struct weft_batch *batch, weft_lanes lanes)
{
	weft_count(&packets_and_bytes[0], weft_count_bits(lanes));
	weft_count(&packets_and_bytes[1], weft_sum(batch->length, lanes));
}

/* Frames that were queued for an output node have their egress interface in the `iface` column. */
static inline void weft_adopt_queued(struct weft_runner *runner, weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes & ~runner->marks.tx_virtual)
		runner->output[lane].word = runner->iface[lane];
	runner->marks.tx_virtual |= lanes;
	runner->marks.outbound |= lanes;
}
