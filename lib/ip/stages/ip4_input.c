/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage makes the header checks of RFC 1812 5.2.2 and 5.3.7, on a vector of packets at a time.
 * Packets that pass them all stay on the fast path, and the others go to ip4-check. In the
 * functions below, head[n] holds the nth 32-bit word of each packet's header.
 */
#include <rte_ip.h>

#include "fib/lookup.h"
#include "ip/stage.h"

/*
 * Returns zero where the header checksum is right, that is, where the 16-bit words add up to a
 * multiple of 0xffff. Their sum is `words` - 0xffff * `highs`. Multiplying that by -0x10001, modulo
 * 2^32, gives the small quotient if 0xffff divides the sum, and a large number otherwise.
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

/*
 * Returns nonzero for options, a TTL below 2, or an address that starts with 0, 127, or 224 and up.
 */
static inline weft_vector byte_fault(const weft_vector head[4], weft_vector destination)
{
	const weft_vector firsts = weft_firsts(head[0], head[2], head[3], destination);
	const weft_vector loopback = weft_splat(weft_word(0, 0, 127, 127));

	return weft_outside(firsts, weft_word(RTE_IPV4_VHL_DEF, 2, 1, 1),
			    weft_word(RTE_IPV4_VHL_DEF, 255, 223, 223)) |
	       (weft_vector)((weft_bytes)firsts == (weft_bytes)loopback);
}

/* Returns nonzero if either address is link-local, in 169.254.0.0/16. */
static inline weft_vector scope_fault(const weft_vector head[4], weft_vector destination)
{
	const weft_vector both = (head[3] & 0xffff) | destination << 16;

	return (weft_vector)((weft_halves)both ==
			     (weft_halves)weft_splat(weft_word(169, 254, 169, 254)));
}

/*
 * Returns nonzero for the checksums 0xfeff and 0xffff, which rewrite's simple addition gets wrong.
 */
static inline weft_vector carry_fault(const weft_vector head[4])
{
	return (weft_vector)(head[2] >> 17 == 0x7fff);
}

/* Returns nonzero unless the frame is exactly as long as the packet, padded to 60 bytes. */
static inline weft_vector length_fault(const weft_vector head[4], weft_vector length)
{
	const weft_signed size = (weft_signed)weft_field(head[0], 2, 2);

	return (weft_vector)(WEFT_IP4_SIZE > size) |
	       (length ^ weft_at_least(size + WEFT_L3, WEFT_MIN_FRAME));
}

static void ip4_input(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_router *router = context;
	const struct weft_fib *fib = &router->default_vrf.ribs[false].fib;
	uint32_t *slash24 = weft_ip_worker(router, batch)->slash24[false];
	const bool large = weft_fib_is_large(fib);
	weft_lanes fast = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], tail[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP4_SIZE - 16, tail);

		const weft_vector destination = tail[3];
		const weft_signed good =
			(checksum_fault(head, destination) | byte_fault(head, destination) |
			 carry_fault(head) | scope_fault(head, destination) |
			 length_fault(head, weft_load(&batch->length[at]))) == 0;

		fast |= weft_where(good, at);
		weft_store(&slash24[at], weft_field(destination, 0, 3) & (weft_vector)good);
		if (large) /* The cache misses then overlap the checks of the next vectors. */
			weft_fib_prefetch(fib->direct, &slash24[at]);
	}
	weft_marks(batch)->fast[false] = fast &= lanes & ~weft_marks(batch)->to_group;
	weft_pass_to_lookup(batch, fast, false);
	weft_divert(batch, lanes & ~fast, WEFT_NODE_IP4_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip4_input) = {
	.name = "ip4-input",
	.run = ip4_input,
	.next = WEFT_TO(IP4_CHECK) | WEFT_TO(PREROUTING),
};
