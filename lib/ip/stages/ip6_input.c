/* SPDX-License-Identifier: BSD-3-Clause */
/* Lets through the plainly good IPv6 packets, a vector at a time; ip6-check gets the rest. */
#include "base/vector.h"
#include "ip/stage.h"

/* Not zero unless the version is 6 and both addresses are global, going by their first bytes. */
static inline weft_vector scope_fault(const weft_vector head[4], weft_vector destination)
{
	return weft_outside(weft_firsts(head[0], head[2], weft_splat(0), destination),
			    weft_word(0x60, 1, 0, 1), weft_word(0x6f, 0xfd, 0, 0xfd));
}

/* Not zero for hop-by-hop options, or a last hop. */
static inline weft_vector hop_fault(const weft_vector head[4])
{
	return weft_outside(head[1], weft_word(0, 0, IPPROTO_HOPOPTS + 1, 2), UINT32_MAX);
}

static inline weft_vector length_fault(const weft_vector head[4], weft_vector length)
{
	const weft_signed payload = (weft_signed)weft_field(head[1], 0, 2);

	return length ^ weft_at_least(payload + WEFT_IP6_SIZE + WEFT_L3, WEFT_MIN_FRAME);
}

static void ip6_input(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	weft_lanes plain = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], destination[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP6_DESTINATION, destination);
		plain |= weft_where((scope_fault(head, destination[0]) | hop_fault(head) |
				     length_fault(head, weft_load(&batch->length[at]))) == 0,
				    at);
		weft_store(&columns->block[true][at], weft_field(destination[0], 0, 3));
	}
	columns->plain[true] = plain &= ~columns->flooded;
	weft_pass(batch, lanes & plain, WEFT_NODE_IP6_LOOKUP);
	weft_divert(batch, lanes & ~plain, WEFT_NODE_IP6_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip6_input) = {
	.name = "ip6-input",
	.run = ip6_input,
	.next = WEFT_TO(IP6_CHECK) | WEFT_TO(IP6_LOOKUP),
};
