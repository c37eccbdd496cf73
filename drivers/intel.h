/* SPDX-License-Identifier: BSD-3-Clause */
/* Intel's PMDs share these rules for their vector paths. */
#pragma once

#include "port/driver.h"

/* Makes each ring a multiple of its threshold, and long enough for the vector paths. */
void weft_intel_align_rings(struct weft_device *device, uint16_t threshold);
/* Sets the thresholds of the vector paths. One doorbell then announces `tx_threshold` frames. */
void weft_intel_tune(struct weft_setup *setup, uint16_t tx_threshold);
/* Says which vector paths a started port is on, and logs what keeps it off one. */
void weft_intel_check_paths(const struct weft_port *port, bool *vector_rx, bool *vector_tx);
/* This is the `started` hook for a PMD that does not name its paths. It infers them. */
int weft_intel_name_paths(struct weft_port *port, struct weft_error *error);
