/* SPDX-License-Identifier: BSD-3-Clause */
/* What other nouns need of the Linux mirror. All under the engine's lock. */
#pragma once

#include "cli/command.h"

/* Whether these came from Linux, and so are no part of the configuration. */
bool weft_mirror_has_route(const struct weft_control *control, const struct weft_prefix *prefix);
bool weft_mirror_has_neighbor(const struct weft_control *control,
			      const struct weft_neighbor *neighbor);

/* Removes the twins of interfaces that have gone. */
void weft_mirror_prune(struct weft_control *control);
