/* SPDX-License-Identifier: BSD-3-Clause */
/* The module's descriptor and its commands share these declarations. */
#pragma once

#include "nat/nat.h"

extern const struct weft_module weft_nat_module;
extern const struct weft_noun weft_nat_noun;
extern const struct weft_metric_table weft_nat_metrics[];

/* Makes the tables and the drop reasons, unless they exist. */
int weft_nat_open(struct weft_nat *nat, struct weft_error *error);
