/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A policer drops what exceeds an interface's rate. All workers draw on one token bucket, once for
 * each batch. An rte_meter cannot be shared, and a share of the rate for each worker would starve
 * an interface whose traffic is unevenly spread.
 */
#include "police/police.h"

#include <inttypes.h>

#include <rte_common.h>
#include <rte_cycles.h>

#include "base/bits.h"
#include "base/error.h"

#define LEAST_RATE 1000
#define MOST_RATE UINT64_C(1000000000000)
#define LEAST_DEFAULT_BURST UINT64_C(16384)

int weft_policer_init(struct weft_policer *policer, const struct weft_police_config *config,
		      unsigned longest_frame, struct weft_error *error)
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
	*policer = (struct weft_policer){.config = *config, .burst = burst};
	weft_token_bucket_fill(&policer->bucket);
	return 0;
}

weft_lanes weft_policer_meter(struct weft_policer *policer, const struct weft_batch *batch,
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
