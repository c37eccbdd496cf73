/* SPDX-License-Identifier: BSD-3-Clause */
/* The counters as JSON, from which commands, metrics and telemetry all come. NULL: no memory. */
#pragma once

#include "control/command.h"

json_t *weft_stats_json(struct weft *weft, bool with_zeros);
/* `worker` may be WEFT_ALL_WORKERS. */
json_t *weft_stages_json(struct weft *weft, int worker);
