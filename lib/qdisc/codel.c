/* SPDX-License-Identifier: BSD-3-Clause */
/* CoDel (RFC 8289) decides whether to drop a packet, by how long packets have been waiting. */
#include "qdisc/codel.h"

#include <math.h>

static uint64_t control_law(uint64_t from, uint32_t count, uint64_t interval)
{
	return from + (uint64_t)((double)interval / sqrt(count));
}

void weft_codel_schedule_drop(struct weft_codel *codel, uint64_t now, uint64_t interval)
{
	if (codel->dropping) {
		codel->count += codel->count < UINT32_MAX;
		codel->drop_next = control_law(codel->drop_next, codel->count, interval);
		return;
	}

	/* Soon after it last dropped, CoDel resumes near the rate that it had (section 5.5). */
	const uint32_t drops = codel->count - codel->last_count;
	const bool recent = now < codel->drop_next + 16 * interval;

	codel->count = codel->last_count = drops > 1 && recent ? drops : 1;
	codel->drop_next = control_law(now, codel->count, interval);
	codel->dropping = true;
}
