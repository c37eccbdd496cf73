/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A candidate is a second engine, which runs a file as a start would and is never started. It finds
 * the file's mistakes, and its `config show` spells the settings as the running engine's does.
 */
#pragma once

#include "cli/config/listing.h"

/* Lists the configuration that a start with this file would have. */
int weft_candidate_list(struct weft_call *call, const char *file, struct weft_listing *listing);

/* Returns the number of the file's line that brings about a line of its listing, or 0. */
unsigned weft_candidate_locate(struct weft_call *call, const char *file,
			       const struct weft_config_line *line);
