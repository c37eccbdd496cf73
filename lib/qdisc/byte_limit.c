/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A byte queue limit (BQL) is the fewest bytes in the NIC's TX ring that keep the link busy until a
 * worker next runs the qdisc. It rises when the link has gone idle, and falls by a part of the
 * slack, which is the least that the ring held during a period.
 */
#include "qdisc/byte_limit.h"

#include "qdisc/discipline.h"

#define LEAST_SECONDS 2e-6
#define MOST_SECONDS 1e-3
#define PERIOD_SECONDS 2e-3
#define FULL_FRAME (RTE_ETHER_HDR_LEN + RTE_ETHER_MTU + WEFT_WIRE_OVERHEAD)

void weft_byte_limit_init(struct weft_byte_limit *bql, double bytes_per_second,
			  uint64_t ticks_per_second)
{
	const double least = RTE_MAX(bytes_per_second * LEAST_SECONDS, (double)FULL_FRAME);

	*bql = (struct weft_byte_limit){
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

void weft_byte_limit_adapt(struct weft_byte_limit *bql, double in_flight, uint64_t now)
{
	if (in_flight < 0) {
		/* The limit at most doubles, as one preemption says little about later runs. */
		start_period(bql, now, bql->limit + RTE_MIN(-in_flight, bql->limit));
		return;
	}
	bql->slack = RTE_MIN(bql->slack, in_flight);
	if (now >= bql->period_end)
		start_period(bql, now, bql->limit - bql->slack / 4);
}

double weft_byte_limit_full_ring(const struct weft_byte_limit *bql, unsigned ring_size)
{
	/* A PMD frees descriptors late, and a virtual one's ring size may mean nothing. */
	return RTE_MIN(ring_size * bql->mean_frame * 7 / 8, 16 * bql->most);
}
