/* SPDX-License-Identifier: BSD-3-Clause */
/* One token bucket for all workers, without a lock. */
#pragma once

#include <weft/police.h>
#include <weft/stage.h>

struct weft_policer;

/* A policer needs no EAL until it meters, and starts with a full bucket. Release it with free(). */
int weft_policer_create(const struct weft_police_config *config, unsigned longest_frame,
			struct weft_policer **policer, struct weft_error *error);

/* Returns the lanes that conform at `now`. */
weft_lanes weft_policer_meter(struct weft_policer *policer, const struct weft_batch *batch,
			      weft_lanes lanes, uint64_t now);

void weft_policer_describe(const struct weft_policer *policer, struct weft_police_info *info);
