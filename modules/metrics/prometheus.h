/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <weft/command.h>

/* Answers with the metrics of every module, in Prometheus' text format. */
int weft_metrics_run_dump(struct weft_call *call, struct weft_args *args);
