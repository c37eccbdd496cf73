/* SPDX-License-Identifier: BSD-3-Clause */
/* Lowers the hop limit (RFC 8200 3). */
#include "base/vector.h"
#include "net/stage.h"

/* In an aligned word, whose second byte it is: a byte alone is slower to write. */
static __rte_always_inline void age(uint8_t *frame)
{
	uint8_t *at = frame + WEFT_L3 + WEFT_IP6_HOPS - 1;
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	memcpy(at, &(uint32_t){word - 0x100}, sizeof(word));
}

static void ip6_forward(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	const weft_lanes expired = lanes & weft_columns(net, batch)->expiring;

	if (unlikely(expired))
		weft_reject(net, batch, expired, WEFT_DROP_TTL, 0);
	lanes &= ~expired;
	weft_map_lanes(lane, lanes, age(batch->frame[lane]));
	weft_offer(batch, lanes, WEFT_NODE_FORWARD);
	weft_pass(batch, lanes, WEFT_NODE_REWRITE);
}

const struct weft_node WEFT_VARIANT(weft_ip6_forward) = {
	.name = "ip6-forward",
	.run = ip6_forward,
	.next = WEFT_TO(FORWARD),
};
