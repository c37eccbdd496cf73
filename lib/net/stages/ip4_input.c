/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The header checks of RFC 1812 5.2.2 and 5.3.7, a vector at a time. It lets through the packets
 * that are plainly good, and leaves it to ip4-check to say what is the matter with the others.
 */
#include <rte_ip.h>

#include "net/stage.h"
#include "pipeline/vector.h"

static inline weft_vector halves_added(weft_vector words)
{
	return (words & 0xffff) + (words >> 16);
}

/* Of addresses as they lie in the frame: the first byte is the lowest. */
static inline weft_signed is_unicast(weft_vector addresses)
{
	const weft_signed first = (weft_signed)(addresses & 0xff);

	return (first > 0) & (first < 224) & (first != 127);
}

/* Of the word with TTL, protocol and checksum: one less, one more, and its carry (RFC 1624). */
static inline weft_vector aged(weft_vector word)
{
	const weft_signed carries = (weft_signed)(word >> 16) >= 0xfffe;

	return word + 0xffff + ((weft_vector)carries & 0x10000);
}

static void ip4_input(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	weft_lanes plain = 0, expiring = 0;

	weft_for_each_vector(at, lanes) {
		weft_vector head[4], tail[4];

		weft_transpose(&batch->frame[at], WEFT_L3, head);
		weft_transpose(&batch->frame[at], WEFT_L3 + WEFT_IP4_SIZE - 16, tail);

		const weft_vector source = head[3], destination = tail[3];
		const weft_vector sum = halves_added(head[0]) + halves_added(head[1]) +
					halves_added(head[2]) + halves_added(source) +
					halves_added(destination);
		const weft_signed size = (weft_signed)(weft_swap(head[0]) & 0xffff);

		plain |=
			weft_where(((head[0] & 0xff) == RTE_IPV4_VHL_DEF) &
					   (halves_added(sum) == 0xffff) & (size >= WEFT_IP4_SIZE) &
					   (weft_load(&batch->length[at]) ==
					    weft_at_least(size + WEFT_L3, WEFT_MIN_FRAME)) &
					   is_unicast(source) & is_unicast(destination),
				   at);
		expiring |= weft_where((head[2] & 0xfe) == 0, at);
		weft_store(&columns->destination[at], weft_swap(destination));
		weft_store(&columns->aged[at], aged(head[2]));
	}
	plain &= ~columns->flooded;
	columns->expiring = expiring;
	columns->recording = 0;
	weft_pass(batch, lanes & plain, WEFT_NODE_IP4_LOOKUP);
	weft_pass(batch, lanes & ~plain, WEFT_NODE_IP4_CHECK);
}

const struct weft_node WEFT_VARIANT(weft_ip4_input) = {
	.name = "ip4-input",
	.run = ip4_input,
	.next = WEFT_TO(IP4_CHECK) | WEFT_TO(IP4_LOOKUP),
};
