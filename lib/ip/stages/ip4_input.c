/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The header checks of RFC 1812 5.2.2 and 5.3.7, a vector at a time. It lets through the packets
 * that are plainly good, and leaves it to ip4-check to say what is the matter with the others.
 */
#include <rte_ip.h>

#include "fib/lookup.h"
#include "ip/stage.h"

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

/* Not zero for options, a last hop, or an address that starts with 0, 127, or 224 and up. */
static inline weft_vector byte_fault(const weft_vector head[4], weft_vector destination)
{
	const weft_vector firsts = weft_firsts(head[0], head[2], head[3], destination);
	const weft_vector loopback = weft_splat(weft_word(0, 0, 127, 127));

	return weft_outside(firsts, weft_word(RTE_IPV4_VHL_DEF, 2, 1, 1),
			    weft_word(RTE_IPV4_VHL_DEF, 255, 223, 223)) |
	       (weft_vector)((weft_bytes)firsts == (weft_bytes)loopback);
}

/* All ones where rewrite's plain sum would not give the next checksum: 0xfeff and 0xffff. */
static inline weft_vector carry_fault(const weft_vector head[4])
{
	return (weft_vector)(head[2] >> 17 == 0x7fff);
}

static inline weft_vector length_fault(const weft_vector head[4], weft_vector length)
{
	const weft_signed size = (weft_signed)weft_field(head[0], 2, 2);

	return (weft_vector)(WEFT_IP4_SIZE > size) |
	       (length ^ weft_at_least(size + WEFT_L3, WEFT_MIN_FRAME));
}

static void ip4_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_net *net = context;
	struct weft_net_worker *columns = weft_columns(net, batch);
	uint32_t *blocks = columns->block[false];
	const bool large = weft_fib_is_large(net->fib4);
	weft_lanes plain = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], tail[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP4_SIZE - 16, tail);

		const weft_vector destination = tail[3];
		const weft_signed good = (checksum_fault(head, destination) |
					  byte_fault(head, destination) | carry_fault(head) |
					  length_fault(head, weft_load(&batch->length[at]))) == 0;

		plain |= weft_where(good, at);
		weft_store(&blocks[at], weft_field(destination, 0, 3) & (weft_vector)good);
		if (large) /* the misses overlap the checks of the next vectors */
			weft_fib_prefetch(net->fib4, &blocks[at]);
	}
	columns->plain[false] = plain &= ~columns->flooded;
	weft_pass(batch, lanes & plain, WEFT_NODE_IP4_LOOKUP);
	weft_divert(batch, lanes & ~plain, WEFT_NODE_IP4_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip4_input) = {
	.name = "ip4-input",
	.run = ip4_input,
	.next = WEFT_TO(IP4_CHECK) | WEFT_TO(IP4_LOOKUP),
};
