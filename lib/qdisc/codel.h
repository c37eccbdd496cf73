/* SPDX-License-Identifier: BSD-3-Clause */
/* CoDel (RFC 8289) gives a verdict on each packet that leaves a queue. Times are in any ticks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The state starts as zeros. Its members have the names that the RFC gives them. */
struct weft_codel {
	/* At this time the delay will have been above target for an interval. 0: it is below. */
	uint64_t first_above_time;
	uint64_t drop_next;
	uint32_t count, last_count;
	bool dropping;
};

/* Call this for a packet that waited less than the target, or that leaves little behind it. */
static inline void weft_codel_below_target(struct weft_codel *codel)
{
	codel->first_above_time = 0;
	codel->dropping = false;
}

/* Starts or continues the dropping state, and sets the time of the next drop. */
void weft_codel_schedule_drop(struct weft_codel *codel, uint64_t now, uint64_t interval);

/* Call this for any other packet. It returns whether to drop or mark the packet. */
static inline bool weft_codel_above_target(struct weft_codel *codel, uint64_t now,
					   uint64_t interval)
{
	if (!codel->first_above_time)
		codel->first_above_time = now + interval;
	if (now < codel->first_above_time || (codel->dropping && now < codel->drop_next))
		return false;
	weft_codel_schedule_drop(codel, now, interval);
	return true;
}
