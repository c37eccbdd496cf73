/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Byte queue limits. No PMD says portably what it has sent, so a virtual clock drains the device
 * at link speed. The limit on what the device holds is the least that keeps the link busy between
 * two visits: it rises when the link ran dry, and falls by what was never needed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Bytes are those on the wire, and times are in the caller's ticks. */
struct weft_byte_limit {
	double bytes_per_tick;
	double limit, least, most;
	double in_flight; /* what the device holds, by the clock */
	double slack; /* the least `in_flight` seen with packets waiting, in this period */
	double mean_frame;
	uint64_t updated, period, period_end;
};

#define WEFT_WIRE_OVERHEAD 24 /* bytes a frame: FCS, preamble and gap */

void weft_byte_limit_init(struct weft_byte_limit *bql, uint32_t speed_mbps,
			  uint64_t ticks_per_second);

/* Call it at each visit. `held_back` says that the limit alone has kept packets waiting. */
void weft_byte_limit_advance(struct weft_byte_limit *bql, uint64_t now, bool held_back);

/* The device refused a frame, so it holds a ringful, whatever the clock says. */
void weft_byte_limit_correct(struct weft_byte_limit *bql, unsigned ring_size);

static inline bool weft_byte_limit_allows(const struct weft_byte_limit *bql)
{
	return bql->in_flight < bql->limit;
}

static inline void weft_byte_limit_charge(struct weft_byte_limit *bql, uint32_t length)
{
	const double bytes = (length < 60 ? 60 : length) + WEFT_WIRE_OVERHEAD;

	bql->in_flight += bytes;
	bql->mean_frame += (bytes - bql->mean_frame) / 256;
}
