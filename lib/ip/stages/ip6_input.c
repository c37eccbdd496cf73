/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage checks IPv6 headers, on a vector of packets at a time. Packets that pass stay on the
 * fast path, and the others go to ip6-check. In the functions below, head[n] holds the nth 32-bit
 * word of each packet's header.
 */
#include "base/vector.h"
#include "ip/stage.h"

/*
 * Returns nonzero unless the version is 6 and the first byte of both addresses is global unicast.
 */
static inline weft_vector scope_fault(const weft_vector head[4], weft_vector destination)
{
	return weft_outside(weft_firsts(head[0], head[2], weft_splat(0), destination),
			    weft_word(0x60, 1, 0, 1), weft_word(0x6f, 0xfd, 0, 0xfd));
}

/* Returns nonzero for hop-by-hop options, or a hop limit below 2. */
static inline weft_vector hop_fault(const weft_vector head[4])
{
	return weft_outside(head[1], weft_word(0, 0, IPPROTO_HOPOPTS + 1, 2), UINT32_MAX);
}

static inline weft_vector length_fault(const weft_vector head[4], weft_vector length)
{
	const weft_signed payload = (weft_signed)weft_field(head[1], 0, 2);

	return length ^ weft_at_least(payload + WEFT_IP6_SIZE + WEFT_L3, WEFT_MIN_FRAME);
}

static void ip6_input(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	weft_lanes fast = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], destination[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP6_DESTINATION, destination);
		fast |= weft_where((scope_fault(head, destination[0]) | hop_fault(head) |
				    length_fault(head, weft_load(&batch->length[at]))) == 0,
				   at);
		weft_store(&worker->slash24[true][at], weft_field(destination[0], 0, 3));
	}
	weft_marks(batch)->fast[true] = fast &= lanes & ~weft_marks(batch)->to_group;
	weft_pass_to_lookup(batch, fast, true);
	weft_divert(batch, lanes & ~fast, WEFT_NODE_IP6_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip6_input) = {
	.name = "ip6-input",
	.run = ip6_input,
	.next = WEFT_TO(IP6_CHECK) | WEFT_TO(PREROUTING),
};
