/* SPDX-License-Identifier: BSD-3-Clause */
/* The last stage. Its context is the struct weft_tx. */
#pragma once

#include "base/variant.h"
#include "pipeline/pipeline.h"

extern const struct weft_node WEFT_TWINS(weft_transmit);
