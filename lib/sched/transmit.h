/* SPDX-License-Identifier: BSD-3-Clause */
/* The last stage. Its context is weft_tx_senders(). */
#pragma once

#include "base/variant.h"
#include "pipeline/pipeline.h"

extern const struct weft_node WEFT_VARIANTS(weft_transmit);
