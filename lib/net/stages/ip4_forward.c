/* SPDX-License-Identifier: BSD-3-Clause */
/* Lowers the TTL (RFC 1812 5.3.1). */
#include "base/vector.h"
#include "net/options.h"
#include "net/stage.h"

/* Of the aligned word that holds both fields: narrower stores are slower. */
#define WORD_AT (WEFT_L3 + WEFT_IP4_FRAGMENT)
#define TTL_UNIT (UINT64_C(1) << 16)
#define CHECKSUM_UNIT (UINT64_C(1) << 32)

static __rte_always_inline void add(uint8_t *frame, uint64_t amount)
{
	uint64_t word;

	memcpy(&word, frame + WORD_AT, sizeof(word));
	word += amount;
	memcpy(frame + WORD_AT, &word, sizeof(word));
}

/* Returns the lanes that expire. Of the others, it takes the checksum's coming carry round. */
static __rte_noinline weft_lanes prepare(struct weft_net *net, struct weft_batch *batch,
					 weft_lanes lanes)
{
	weft_lanes expired = 0;

	weft_for_each_lane(lane, lanes) {
		if (batch->frame[lane][WEFT_L3 + WEFT_IP4_TTL] <= 1)
			expired |= weft_bit(lane);
		else
			add(batch->frame[lane], -0xffff * CHECKSUM_UNIT);
	}
	weft_reject(net, batch, expired, WEFT_DROP_TTL, 0);
	return expired;
}

/* With the address that the packet leaves by (RFC 1812 4.2.2.2). */
static __rte_noinline void record(const struct weft_net *net, struct weft_batch *batch,
				  weft_lanes lanes)
{
	weft_for_each_lane(lane, lanes) {
		uint8_t *ip = batch->frame[lane] + WEFT_L3;
		const unsigned iface = weft_hop_iface(net, weft_runner(batch)->next_hop[lane]);
		const struct weft_ip destination = weft_ip_destination(ip);
		const struct weft_ip address = weft_iface_source(net, iface, &destination);

		if (!weft_ip_is_zero(&address))
			weft_ip4_record(ip, &address);
	}
}

static void ip4_forward(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	const struct weft_net_worker *columns = weft_columns(net, batch);

	if (unlikely(lanes & columns->hard_to_age))
		lanes &= ~prepare(net, batch, lanes & columns->hard_to_age);
	/* The TTL one less, and so the checksum one more (RFC 1624). */
	weft_map_lanes(lane, lanes, add(batch->frame[lane], CHECKSUM_UNIT - TTL_UNIT));
	if (unlikely(lanes & columns->recording))
		record(net, batch, lanes & columns->recording);
	weft_offer(batch, lanes, WEFT_NODE_FORWARD);
	weft_pass(batch, lanes, WEFT_NODE_REWRITE);
}

const struct weft_node WEFT_VARIANT(weft_ip4_forward) = {
	.name = "ip4-forward",
	.run = ip4_forward,
	.next = WEFT_TO(FORWARD),
};
