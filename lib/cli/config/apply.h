/* SPDX-License-Identifier: BSD-3-Clause */
/* Changes the running engine until its listing equals another. The bulk lock must be held. */
#pragma once

#include "cli/config/diff.h"

/* Compares the engine with a file, and fails if a change is known not to work. */
int weft_config_prepare(struct weft_call *call, const char *file, struct weft_listing *wanted,
			struct weft_diff *diff);

/* Makes the prepared changes, and rolls back to `diff->running` if one fails. */
int weft_config_apply(struct weft_call *call, const char *file, struct weft_diff *diff);

/* Returns to an earlier listing. If it fails, it has still restored all the lines that it can. */
int weft_config_restore(struct weft_call *call, struct weft_listing *earlier);
