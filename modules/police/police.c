/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An rte_meter has one user, and a share of the rate for each worker would starve an interface
 * whose traffic is unevenly spread. So all workers draw on one token bucket, once for each batch.
 */
#include "police/police.h"

#include <inttypes.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>
#include <rte_cycles.h>

#include "base/bits.h"
#include "base/counters.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/token_bucket.h"

#define LEAST_RATE 1000
#define MOST_RATE UINT64_C(1000000000000)
#define LEAST_DEFAULT_BURST UINT64_C(16384)

struct police_counters {
	uint64_t passed, dropped;
} __rte_cache_aligned;

struct weft_policer {
	struct weft_police_config config;
	uint32_t burst;
	struct weft_token_bucket bucket __rte_cache_aligned;
	struct police_counters counters[WEFT_MAX_WORKERS];
};

int weft_policer_create(const struct weft_police_config *config, unsigned longest_frame,
			struct weft_policer **policer, struct weft_error *error)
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
	(*policer)->burst = burst;
	weft_token_bucket_fill(&(*policer)->bucket);
	return 0;
}

/* Takes tokens for as many lanes as possible, in order, and returns those lanes. */
static weft_lanes take_tokens(struct weft_policer *policer, const struct weft_batch *batch,
			      weft_lanes lanes, uint64_t now)
{
	const struct weft_token_rate rate =
		weft_token_rate(policer->config.rate / 8.0, policer->burst, rte_get_tsc_hz());
	int64_t bytes = 0;

	weft_for_each_lane(lane, lanes)
		bytes += batch->length[lane];
	while (lanes && !weft_token_bucket_take(&policer->bucket, &rate, now, bytes)) {
		const int64_t level =
			(int64_t)weft_token_bucket_level(&policer->bucket, &rate, now);
		/* Each attempt asks for less than the one that failed, so the loop ends. */
		const int64_t most = RTE_MIN(level, bytes - 1);

		bytes = 0;
		weft_for_each_lane(lane, lanes) {
			if (bytes + batch->length[lane] <= most)
				bytes += batch->length[lane];
			else
				lanes &= ~weft_bit(lane);
		}
	}
	return lanes;
}

weft_lanes weft_policer_meter(struct weft_policer *policer, const struct weft_batch *batch,
			      weft_lanes lanes, uint64_t now)
{
	struct police_counters *counters = &policer->counters[batch->worker];
	const weft_lanes passed = take_tokens(policer, batch, lanes, now);

	weft_count(&counters->passed, weft_count_bits(passed));
	weft_count(&counters->dropped, weft_count_bits(lanes & ~passed));
	return passed;
}

void weft_policer_describe(const struct weft_policer *policer, struct weft_police_info *info)
{
	*info = (struct weft_police_info){.config = policer->config, .burst = policer->burst};
	for (unsigned worker = 0; worker < WEFT_MAX_WORKERS; worker++) {
		info->passed += weft_counter_read(&policer->counters[worker].passed);
		info->dropped += weft_counter_read(&policer->counters[worker].dropped);
	}
}
