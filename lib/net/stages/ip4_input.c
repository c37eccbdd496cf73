/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The header checks of RFC 1812 5.2.2 and 5.3.7, a vector at a time. It lets through the packets
 * that are plainly good, and leaves it to ip4-check to say what is the matter with the others.
 */
#include <rte_ip.h>

#include "base/vector.h"
#include "net/stage.h"

/*
 * Zero where the header's halves add up to a multiple of 0xffff. Their sum is words - 0xffff *
 * highs, and modulo 2^32, -0x10001 times that is the quotient if there is one, and otherwise large.
 */
static inline weft_vector checksum_fault(const weft_vector head[4], weft_vector last)
{
	weft_vector words = last, highs = last >> 16;

	for (unsigned n = 0; n < 4; n++) {
		words += head[n];
		highs += head[n] >> 16;
	}
	return ~(words * 0x10001 + highs) & ~15u;
}

/* Not zero where either address starts with 0, 127, or 224 and up. */
static inline weft_vector address_fault(weft_vector source, weft_vector destination)
{
	const weft_bytes firsts = (weft_bytes)((source & 0xff) | destination << 8);

	return (weft_vector)((firsts - 1 > 222) | (firsts == 127)) & 0xffff;
}

static void ip4_input(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	weft_lanes plain = 0, hard_to_age = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], tail[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP4_SIZE - 16, tail);

		const weft_vector source = head[3], destination = tail[3];
		const weft_signed size = (weft_signed)(weft_swap(head[0]) & 0xffff);
		const weft_vector faults =
			((head[0] ^ RTE_IPV4_VHL_DEF) & 0xff) | checksum_fault(head, destination) |
			address_fault(source, destination) | (weft_vector)(size < WEFT_IP4_SIZE) |
			(weft_load(&batch->length[at]) ^
			 weft_at_least(size + WEFT_L3, WEFT_MIN_FRAME));

		plain |= weft_where(faults == 0, at);
		hard_to_age |= weft_where(((head[2] & 0xfe) == 0) | (head[2] >> 17 == 0x7fff), at);
		weft_store(&columns->block[at], weft_swap(destination) >> 8);
	}
	plain &= ~columns->flooded;
	columns->hard_to_age = hard_to_age;
	columns->recording = 0;
	weft_pass(batch, lanes & plain, WEFT_NODE_IP4_LOOKUP);
	weft_pass(batch, lanes & ~plain, WEFT_NODE_IP4_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip4_input) = {
	.name = "ip4-input",
	.run = ip4_input,
	.next = WEFT_TO(IP4_CHECK) | WEFT_TO(IP4_LOOKUP),
};
