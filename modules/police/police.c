/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An rte_meter has one user, and a share of the rate for each worker would starve a port whose
 * traffic is uneven. So the bucket is one word, the bytes spent since its start. A worker makes a
 * private meter from that, colours its batch, and commits with one compare-and-swap.
 */
#include "police/police.h"

#include <inttypes.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>
#include <rte_meter.h>

#include "base/bits.h"
#include "base/counters.h"
#include "base/error.h"
#include "base/memory.h"

#define LEAST_RATE 1000
#define MOST_RATE UINT64_C(1000000000000)
#define LEAST_DEFAULT_BURST UINT64_C(16384)

struct seat {
	struct rte_meter_srtcm_profile profile; /* made on first use, as it needs the EAL */
	uint64_t passed, dropped;
} __rte_cache_aligned;

struct weft_policer {
	struct weft_police_config config;
	struct rte_meter_srtcm_params params;
	uint64_t start;
	uint64_t spent __rte_cache_aligned; /* tokens used, or spilt by a full bucket */
	struct seat seats[WEFT_MAX_WORKERS];
};

int weft_policer_create(const struct weft_police_config *config, unsigned longest_frame,
			uint64_t now, struct weft_policer **policer, struct weft_error *error)
{
	const uint64_t bytes_per_second = config->rate / 8;
	const uint64_t burst =
		config->burst ?: RTE_MAX(bytes_per_second / 100, LEAST_DEFAULT_BURST);

	if (config->rate < LEAST_RATE || config->rate > MOST_RATE)
		return weft_fail(error, ERANGE,
				 "a rate of %" PRIu64 " bit/s is not from 1kbit to 1tbit",
				 config->rate);
	if (burst < longest_frame)
		return weft_fail(
			error, ERANGE,
			"a burst of %u bytes would never pass a full frame: give at least %u",
			config->burst, longest_frame);
	*policer = weft_zalloc(sizeof(**policer));
	if (!*policer)
		return weft_fail_memory(error, "a policer");
	(*policer)->config = *config;
	(*policer)->params = (struct rte_meter_srtcm_params){.cir = bytes_per_second, .cbs = burst};
	(*policer)->start = now;
	(*policer)->spent = -burst;
	return 0;
}

static bool conforms(struct rte_meter_srtcm *meter, struct seat *seat, uint32_t bytes)
{
	return rte_meter_srtcm_color_blind_check(meter, &seat->profile, meter->time, bytes) ==
	       RTE_COLOR_GREEN;
}

static weft_lanes colour(struct rte_meter_srtcm *meter, struct seat *seat,
			 const struct weft_batch *batch, weft_lanes lanes)
{
	weft_lanes green = 0;
	uint32_t bytes = 0;

	weft_for_each_lane(lane, lanes)
		bytes += batch->length[lane];
	if (conforms(meter, seat, bytes))
		return lanes;
	weft_for_each_lane(lane, lanes)
		if (conforms(meter, seat, batch->length[lane]))
			green |= weft_bit(lane);
	return green;
}

weft_lanes weft_policer_meter(struct weft_policer *policer, const struct weft_batch *batch,
			      weft_lanes lanes, uint64_t now)
{
	struct seat *seat = &policer->seats[batch->worker];

	if (unlikely(!seat->profile.cir_period))
		rte_meter_srtcm_profile_config(&seat->profile, &policer->params);

	const uint64_t age = now > policer->start ? now - policer->start : 0;
	const uint64_t earned = age / seat->profile.cir_period * seat->profile.cir_bytes_per_period;
	uint64_t spent = __atomic_load_n(&policer->spent, __ATOMIC_RELAXED);
	struct rte_meter_srtcm meter;
	weft_lanes green;

	do {
		/* A worker with a later `now` may have spent more than we have earned. */
		meter = (struct rte_meter_srtcm){.tc = RTE_MAX((int64_t)(earned - spent), 0)};
		green = colour(&meter, seat, batch, lanes);
	} while (green && !__atomic_compare_exchange_n(&policer->spent, &spent, earned - meter.tc,
						       true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	weft_count(&seat->passed, weft_count_bits(green));
	weft_count(&seat->dropped, weft_count_bits(lanes & ~green));
	return green;
}

void weft_policer_describe(const struct weft_policer *policer, struct weft_police_info *info)
{
	*info = (struct weft_police_info){.config = policer->config, .burst = policer->params.cbs};
	for (unsigned worker = 0; worker < WEFT_MAX_WORKERS; worker++) {
		info->passed += weft_counter_read(&policer->seats[worker].passed);
		info->dropped += weft_counter_read(&policer->seats[worker].dropped);
	}
}
