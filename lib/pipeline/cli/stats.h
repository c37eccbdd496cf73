/* SPDX-License-Identifier: BSD-3-Clause */
/* The noun `stats`. */
#pragma once

#include "cli/command.h"

/* Counters are never reset. `stats clear` notes their values, and the shows subtract those. */
struct weft_stats_baseline {
	json_t *stats; /* It has the form of the answer of `stats show`, or is NULL. */
};

extern const struct weft_noun weft_stats_noun;

/* A later port of the same name counts from 0 again. */
void weft_stats_forget_port(struct weft_stats_baseline *baseline, const char *name);
