/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/core.h"
#include "iface/net.h"

extern const struct weft_noun weft_address_noun, weft_neighbor_noun;

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_net_service(weft->net, now_ms);
}

const struct weft_module weft_iface_module = {
	.name = "iface",
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_address_noun, &weft_neighbor_noun, NULL},
};
