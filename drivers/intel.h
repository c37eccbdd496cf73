/* SPDX-License-Identifier: BSD-3-Clause */
/* What Intel's PMDs have in common. */
#pragma once

#include "port/driver.h"

/* Makes every ring a multiple of `threshold`, and long enough for two. */
void weft_intel_align_rings(struct weft_device *device, uint16_t threshold);
/* The thresholds of the vector paths. One doorbell then announces `tx_threshold` frames. */
void weft_intel_tune(struct weft_setup *setup, uint16_t tx_threshold);
/* Says which vector paths a started port is on, and gives notice of what keeps it off one. */
void weft_intel_check_paths(const struct weft_port *port, bool *vector_rx, bool *vector_tx);
/* This is the `started` hook for a PMD that does not name its paths. It infers them. */
int weft_intel_name_paths(struct weft_port *port, struct weft_error *error);
