/* SPDX-License-Identifier: BSD-3-Clause */
/* Lowers the TTL (RFC 1812 5.3.1). */
#include "net/options.h"
#include "net/stage.h"
#include "pipeline/vector.h"

/* The TTL one less and the checksum one more (RFC 1624), in the aligned word that holds both. */
static __rte_always_inline void age(uint8_t *frame)
{
	uint8_t *at = frame + WEFT_L3 + WEFT_IP4_FRAGMENT;
	const uint64_t ttl = UINT64_C(1) << 16, checksum = UINT64_C(1) << 32;
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	if (unlikely((uint16_t)(word / checksum) >= 0xfffe))
		word -= 0xffff * checksum; /* the carry goes round */
	word += checksum - ttl;
	memcpy(at, &word, sizeof(word));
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

	if (unlikely(lanes & columns->expiring)) {
		weft_reject(net, batch, lanes & columns->expiring, WEFT_DROP_TTL, 0);
		lanes &= ~columns->expiring;
		if (!lanes)
			return;
	}
	weft_map_lanes(lane, lanes, age(batch->frame[lane]));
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
