/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/byte_limit.h"

#include <rte_common.h>
#include <rte_ether.h>

/* Neither the link's crystal nor the TSC's frequency is exact. Too fast, the ring would fill. */
#define CLOCK_MARGIN 0.996
#define LEAST_SECONDS 2e-6
#define MOST_SECONDS 1e-3
#define PERIOD_SECONDS 2e-3
#define FULL_FRAME (RTE_ETHER_HDR_LEN + RTE_ETHER_MTU + WEFT_WIRE_OVERHEAD)

void weft_byte_limit_init(struct weft_byte_limit *bql, uint32_t speed_mbps,
			  uint64_t ticks_per_second)
{
	const double bytes_per_second = speed_mbps * 1e6 / 8 * CLOCK_MARGIN;
	const double least = RTE_MAX(bytes_per_second * LEAST_SECONDS, (double)FULL_FRAME);

	*bql = (struct weft_byte_limit){
		.bytes_per_tick = bytes_per_second / ticks_per_second,
		.limit = least,
		.least = least,
		.most = RTE_MAX(bytes_per_second * MOST_SECONDS, least),
		.period = ticks_per_second * PERIOD_SECONDS,
	};
}

static void start_period(struct weft_byte_limit *bql, uint64_t now, double limit)
{
	bql->limit = RTE_MAX(bql->least, RTE_MIN(limit, bql->most));
	bql->slack = bql->limit;
	bql->period_end = now + bql->period;
}

static void adapt(struct weft_byte_limit *bql, uint64_t now)
{
	if (bql->in_flight < 0) {
		/* No more than double: one preemption says little about the next visits. */
		start_period(bql, now, bql->limit + RTE_MIN(-bql->in_flight, bql->limit));
		return;
	}
	bql->slack = RTE_MIN(bql->slack, bql->in_flight);
	if (now >= bql->period_end)
		start_period(bql, now, bql->limit - bql->slack / 4);
}

void weft_byte_limit_advance(struct weft_byte_limit *bql, uint64_t now, bool held_back)
{
	if (now <= bql->updated) /* another core's TSC may be a little behind */
		return;
	bql->in_flight -= (now - bql->updated) * bql->bytes_per_tick;
	bql->updated = now;
	if (held_back)
		adapt(bql, now);
	bql->in_flight = RTE_MAX(bql->in_flight, 0.0);
}

void weft_byte_limit_correct(struct weft_byte_limit *bql, unsigned ring_size)
{
	/* A PMD frees descriptors late, and a virtual one's ring size may mean nothing. */
	const double ringful = RTE_MIN(ring_size * bql->mean_frame * 7 / 8, 16 * bql->most);

	bql->in_flight = RTE_MAX(bql->in_flight, ringful);
}
