/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage decrements the TTL (RFC 1812 5.3.1, RFC 8200 3) of forwarded packets that are off the
 * fast path, or that a stage on the forward hook will see. For all others, rewrite does it.
 */
#include "ip/address.h"
#include "ip/options.h"
#include "ip/stage.h"

/* When the TTL falls by one, the high byte of the checksum rises by one (RFC 1624). */
static void decrement_ip4_ttl(uint8_t *ip)
{
	const unsigned sum = weft_get16(ip + WEFT_IP4_CHECKSUM) + 0x100;

	ip[WEFT_IP4_TTL]--;
	weft_put16(ip + WEFT_IP4_CHECKSUM, sum + (sum >= 0xffff));
}

/* Options record the address of the interface that the packet leaves by (RFC 1812 4.2.2.2). */
static void record(const struct weft_router *router, uint8_t *ip, uint32_t adjacency)
{
	const struct weft_ip destination = weft_ip_destination(ip);
	const struct weft_ip address = weft_source_address(
		router, weft_adjacency_iface(&router->net, adjacency), &destination);

	if (!weft_ip_is_zero(&address))
		weft_ip4_record(ip, &address);
}

/* A router must not forward a packet from or to 169.254.0.0/16 (RFC 3927 2.7). */
static bool is_link_local_ip4(const uint8_t *ip)
{
	const uint16_t link_local = 169 << 8 | 254;

	return weft_is_ip4(ip) && (weft_get16(ip + WEFT_IP4_SOURCE) == link_local ||
				   weft_get16(ip + WEFT_IP4_DESTINATION) == link_local);
}

static void ip_forward(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_lanes *fast = weft_marks(batch)->fast, expired = 0, link_local = 0;

	fast[false] &= ~lanes;
	fast[true] &= ~lanes;
	weft_strip_tags(batch, lanes);
	weft_for_each_lane(lane, lanes) {
		uint8_t *ip = batch->frame[lane] + WEFT_L3;

		if (is_link_local_ip4(ip)) {
			link_local |= weft_bit(lane);
		} else if (ip[weft_is_ip4(ip) ? WEFT_IP4_TTL : WEFT_IP6_HOPS] <= 1) {
			expired |= weft_bit(lane);
		} else if (weft_is_ip4(ip)) {
			decrement_ip4_ttl(ip);
			if (weft_ip4_header_size(ip) > WEFT_IP4_SIZE)
				record(router, ip, weft_runner(batch)->adjacency[lane]);
		} else {
			ip[WEFT_IP6_HOPS]--;
		}
	}
	weft_drop_with_error(router, batch, expired, WEFT_DROP_TTL, 0);
	weft_drop(batch, link_local, WEFT_DROP_BEYOND_SCOPE);
	lanes &= ~(expired | link_local);
	weft_offer(batch, lanes, WEFT_NODE_FORWARD);
	weft_pass(batch, lanes, WEFT_NODE_REWRITE);
}

const struct weft_node weft_ip_forward = {
	.name = "ip-forward",
	.run = ip_forward,
	.next = WEFT_TO(FORWARD),
};
