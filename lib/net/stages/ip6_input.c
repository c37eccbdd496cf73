/* SPDX-License-Identifier: BSD-3-Clause */
/* Lets through the IPv6 packets that are plainly good, a vector at a time; ip6-check gets the rest.
 */
#include "base/vector.h"
#include "net/stage.h"

/* Of an address's first word. Loopback, unspecified, link-local and multicast all fail this. */
static inline weft_signed is_global(weft_vector words)
{
	const weft_signed first = (weft_signed)(words & 0xff);

	return (first > 0) & (first < 0xfe);
}

static void ip6_input(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	weft_lanes plain = 0, expiring = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], destination[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP6_DESTINATION, destination);

		const weft_signed size = (weft_signed)(weft_swap(head[1]) >> 16) + WEFT_IP6_SIZE;
		const weft_vector next_header = head[1] >> 16 & 0xff;

		plain |= weft_where(((head[0] & 0xf0) == 0x60) & (next_header != IPPROTO_HOPOPTS) &
					    (weft_load(&batch->length[at]) ==
					     weft_at_least(size + WEFT_L3, WEFT_MIN_FRAME)) &
					    is_global(head[2]) & is_global(destination[0]),
				    at);
		expiring |= weft_where(head[1] >> 25 == 0, at);
	}
	weft_columns(net, batch)->expiring = expiring;
	plain &= ~weft_columns(net, batch)->flooded;
	weft_pass(batch, lanes & plain, WEFT_NODE_IP6_LOOKUP);
	weft_pass(batch, lanes & ~plain, WEFT_NODE_IP6_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip6_input) = {
	.name = "ip6-input",
	.run = ip6_input,
	.next = WEFT_TO(IP6_CHECK) | WEFT_TO(IP6_LOOKUP),
};
