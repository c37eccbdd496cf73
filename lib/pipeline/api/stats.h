/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "core/core.h"

/* Returns NULL if no drop reason has this number. */
const struct weft_drop_name *weft_engine_drop_name(const struct weft *weft, unsigned reason);
