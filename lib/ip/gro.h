/* SPDX-License-Identifier: BSD-3-Clause */
/* Generic receive offload (GRO) merges a batch's TCP segments by chaining their mbufs. */
#pragma once

#include <weft/endpoint.h>

/*
 * `lanes` are TCP packets, fragments aside, and only those in `mergeable` may merge. Returns the
 * lanes that are left; those that grew have RTE_MBUF_F_RX_LRO, `tso_segsz` and a stale TCP
 * checksum.
 */
weft_lanes weft_gro_merge(struct weft_batch *batch, weft_lanes lanes, weft_lanes mergeable,
			  enum weft_gro mode);

/* This is a stage for the forward hook. Its context is the struct weft_router. */
weft_lanes weft_gro_forwarded(struct weft_batch *batch, weft_lanes lanes, void *context);
