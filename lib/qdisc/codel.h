/* SPDX-License-Identifier: BSD-3-Clause */
/* CoDel (RFC 8289), as a verdict on each packet that leaves a queue. Times are in any ticks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
struct weft_codel {
	uint64_t above_until; /* when the delay will have been above target for an interval, or 0 */
	uint64_t next_signal;
	uint32_t count, last_count;
	bool signalling;
};

/* Whether to drop or mark this packet. `late` says that it waited too long, and not alone. */
bool weft_codel_judge(struct weft_codel *codel, bool late, uint64_t now, uint64_t interval);
