/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The vector half of weft_parse() and weft_flow_hashes(). Both may write the columns of any lane.
 */
#pragma once

#include <weft/flow.h>

#include "base/variant.h"

/*
 * Parses the common packets: TCP and UDP with at most one tag, and without IP options, extension
 * headers or fragmentation. It sets `ip4` and `ip6` to those lanes, and leaves the other sets
 * alone.
 */
typedef void weft_parse_common_fn(const struct weft_batch *batch, weft_lanes lanes,
				  struct weft_headers *headers);
weft_parse_common_fn WEFT_VARIANTS(weft_parse_common);

/* Hashes parsed IP packets that are not fragments. */
typedef void weft_hash_columns_fn(const struct weft_headers *headers, weft_lanes lanes,
				  uint32_t seed, uint32_t *hashes);
weft_hash_columns_fn WEFT_VARIANTS(weft_hash_columns);
