/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <weft/weft.h>

/* Has DPDK's telemetry socket answer /weft/... from `control`, until it is closed. */
void telemetry_open(struct weft_control *control);
void telemetry_close(void);
