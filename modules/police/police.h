/* SPDX-License-Identifier: BSD-3-Clause */
/* A policer is one token bucket, which all workers share without a lock. */
#pragma once

#include <weft/module.h>
#include <weft/police.h>

#include "base/token_bucket.h"

struct weft_policer {
	struct weft_police_config config;
	uint32_t burst; /* This is the burst in use, in bytes. */
	struct weft_counter *passed, *dropped;
	struct weft_token_bucket bucket __rte_cache_aligned;
};

/* Checks the settings, and fills the bucket. It needs no EAL, and does not make the counters. */
int weft_policer_init(struct weft_policer *policer, const struct weft_police_config *config,
		      unsigned longest_frame, struct weft_error *error);

/* Takes tokens for as many lanes as it can, in order, and returns those lanes. */
weft_lanes weft_policer_meter(struct weft_policer *policer, const struct weft_batch *batch,
			      weft_lanes lanes, uint64_t now);
