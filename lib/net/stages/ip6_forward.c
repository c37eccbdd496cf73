/* SPDX-License-Identifier: BSD-3-Clause */
/* Lowers the hop limit (RFC 8200 3). */
#include "net/stage.h"
#include "pipeline/vector.h"

/* In an aligned word, whose second byte it is: a byte alone is slower to write. */
static __rte_always_inline void age(uint8_t *frame, size_t lane, weft_lanes *expired)
{
	uint8_t *at = frame + WEFT_L3 + WEFT_IP6_HOPS - 1;
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	if (likely(word & 0xfe00))
		memcpy(at, &(uint32_t){word - 0x100}, sizeof(word));
	else
		*expired |= weft_bit(lane);
}

static void ip6_forward(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	weft_lanes expired = 0;

	weft_map_lanes(lane, lanes, age(batch->frame[lane], lane, &expired));
	if (unlikely(expired))
		weft_reject(net, batch, expired, WEFT_DROP_TTL, 0);
	weft_offer(batch, lanes & ~expired, WEFT_NODE_FORWARD);
	weft_pass(batch, lanes & ~expired, WEFT_NODE_REWRITE);
}

const struct weft_node WEFT_VARIANT(weft_ip6_forward) = {
	.name = "ip6-forward",
	.run = ip6_forward,
	.next = WEFT_TO(FORWARD),
};
