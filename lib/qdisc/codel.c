/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/codel.h"

#include <math.h>

static uint64_t control_law(uint64_t from, uint32_t count, uint64_t interval)
{
	return from + (uint64_t)((double)interval / sqrt(count));
}

bool weft_codel_judge(struct weft_codel *codel, bool late, uint64_t now, uint64_t interval)
{
	if (!late) {
		codel->above_until = 0;
		codel->signalling = false;
		return false;
	}
	if (!codel->above_until)
		codel->above_until = now + interval;
	if (now < codel->above_until)
		return false;

	if (codel->signalling) {
		if (now < codel->next_signal)
			return false;
		codel->count += codel->count < UINT32_MAX;
		codel->next_signal = control_law(codel->next_signal, codel->count, interval);
		return true;
	}

	/* Section 5.5: soon after the last spell, resume near the rate that ended it. */
	const uint32_t signals = codel->count - codel->last_count;
	const bool recent = now < codel->next_signal + 16 * interval;

	codel->count = codel->last_count = signals > 1 && recent ? signals : 1;
	codel->next_signal = control_law(now, codel->count, interval);
	codel->signalling = true;
	return true;
}
