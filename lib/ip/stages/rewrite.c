/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage writes each routed frame's MAC addresses from its adjacency, and sets its egress port.
 * On the fast path, the same store decrements the TTL. Frames that exceed the MTU, or whose
 * neighbour is unresolved, take the slow path.
 */
#include <rte_ip.h>

#include "base/vector.h"
#include "iface/neighbor.h"
#include "ip/stage.h"

/* A row covers a frame's first 32 bytes. This makes one that adds `amount` to an IP header byte. */
#define AT(offset, amount) \
	.words[(WEFT_L3 + (offset)) / 4] = (uint32_t)(amount) << (WEFT_L3 + (offset)) % 4 * 8

enum {
	KEEP_TTL,
	LOWER_IP4,
	LOWER_IP6,
};

/* Adding one of these rows lowers the TTL, so that one store writes all of a frame's changes. */
static const weft_row ttl_changes[] = {
	[LOWER_IP4] = {AT(WEFT_IP4_TTL, -1), AT(WEFT_IP4_CHECKSUM, 1)},
	[LOWER_IP6] = {AT(WEFT_IP6_HOPS, -1)},
};

/* These are the lanes that need more than their MAC addresses. */
struct exceptions {
	weft_lanes too_long; /* An adjacency that is not usable makes every frame too long. */
	bool flagged; /* Some lane, perhaps outside the set, has an adjacency with flags. */
};

/* Gives each lane the offset of its row in `ttl_changes`. */
static __rte_always_inline void choose_rows(uint32_t *offsets, weft_lanes lanes,
					    const weft_lanes fast[2])
{
	weft_for_each_vector(at, lanes) {
		const weft_vector ip4 = weft_spread(fast[false], at) & LOWER_IP4 * sizeof(weft_row);
		const weft_vector ip6 = weft_spread(fast[true], at) & LOWER_IP6 * sizeof(weft_row);

		weft_store(&offsets[at], ip4 | ip6);
	}
}

/* The product has 32 bits, so that a WEFT_TRIE_NODE left in an unused lane reads adjacency 0. */
static __rte_always_inline const struct weft_adjacency *
adjacency_at(const struct weft_adjacency *table, uint32_t number)
{
	return (const void *)((const char *)table + (uint32_t)(number * sizeof(*table)));
}

/* Compares a vector of frames with the largest that their `union weft_egress` words allow. */
static __rte_always_inline weft_signed exceeds(const struct weft_batch *batch, size_t at,
					       weft_vector egress)
{
	return (weft_signed)weft_load(&batch->length[at]) > (weft_signed)(egress & 0xffff);
}

/*
 * Rewrites whole vectors of frames. The last two arguments are compile-time constants. With
 * `one_family` all lanes have the same TTL change, and with `one_neighbor` the same adjacency.
 */
static __rte_always_inline struct exceptions write_frames(struct weft_batch *batch,
							  uint8_t *const *frames, weft_lanes lanes,
							  const struct weft_adjacency *table,
							  uint32_t *egress, bool one_family,
							  bool one_neighbor)
{
	const uint32_t *numbers = weft_runner(batch)->adjacency;
	const weft_lanes *fast = weft_marks(batch)->fast;
	const weft_row row = ttl_changes[lanes & fast[true] ? LOWER_IP6 : LOWER_IP4];
	const struct weft_adjacency *first = adjacency_at(table, numbers[weft_first_lane(lanes)]);
	uint32_t offsets[WEFT_LANES];
	weft_vector words, all_words = {0};
	weft_signed any_too_long = {0};
	weft_lanes too_long = 0;

	if (one_neighbor)
		words = weft_splat(weft_peek(first->egress.word));
	if (!one_family)
		choose_rows(offsets, lanes, fast);
	weft_for_each_vector(at, lanes) {
		const struct weft_adjacency *adjacency[WEFT_WIDTH];

#pragma GCC unroll 8
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			adjacency[n] = one_neighbor ? first : adjacency_at(table, numbers[at + n]);
		if (!one_neighbor)
			words = weft_collect(n, 0, weft_peek(adjacency[n]->egress.word));
		/* The control thread sets the MTU last, so a nonzero MTU means valid MACs. */
		weft_fence_acquire();
#pragma GCC unroll 8
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			weft_patch(frames[at + n], adjacency[n]->words,
				   one_family ? &row : RTE_PTR_ADD(ttl_changes, offsets[at + n]));
		any_too_long |= exceeds(batch, at, words);
		weft_store_byte(&batch->egress[at], words, offsetof(union weft_egress, port));
		weft_store(&egress[at], words);
		all_words |= words;
	}
	if (weft_where(any_too_long, 0))
		too_long = weft_filter_lanes(at, lanes, exceeds(batch, at, weft_load(&egress[at])));
	return (struct exceptions){too_long, weft_where(all_words >> 24 != 0, 0)};
}

/* Rewrites the frames of a set. Other lanes in the same vectors write to a dummy frame. */
static __rte_always_inline struct exceptions write_set(struct weft_batch *batch, weft_lanes lanes,
						       const struct weft_adjacency *table,
						       uint32_t *egress)
{
	const unsigned end = RTE_ALIGN_CEIL(weft_bits_end(lanes), WEFT_WIDTH);
	const weft_lanes gaps = weft_first_bits(end) & ~lanes, *fast = weft_marks(batch)->fast;
	uint8_t *diverted[WEFT_LANES], **frames = batch->frame;
	weft_row dummy = {0};

	if (gaps) {
		weft_copy_pointers(diverted, frames);
		frames = diverted;
		weft_for_each_lane(lane, gaps)
			frames[lane] = (uint8_t *)&dummy;
	}
	if ((lanes & ~fast[false]) && (lanes & ~fast[true]))
		return write_frames(batch, frames, lanes, table, egress, false, false);
	if (weft_is_uniform(weft_runner(batch)->adjacency, lanes))
		return write_frames(batch, frames, lanes, table, egress, true, true);
	return write_frames(batch, frames, lanes, table, egress, true, false);
}

static __rte_always_inline weft_lanes with_flag(const uint32_t *egress, weft_lanes lanes,
						uint32_t flag)
{
	return weft_filter_lanes(at, lanes, (weft_load(&egress[at]) & flag << 24) == flag << 24);
}

/* Notes the egress interfaces that are not ports, and the use of stale neighbours. */
static __rte_noinline void follow_flags(const struct weft_net *net, struct weft_runner *runner,
					weft_lanes lanes, const uint32_t *egress)
{
	const struct weft_adjacency *table = net->adjacencies;
	const weft_lanes virtual = with_flag(egress, lanes, WEFT_EGRESS_VIRTUAL);

	runner->marks.tx_virtual |= virtual;
	/* A busy bond or trunk often has one gateway, and then one load serves the whole batch. */
	if (virtual == UINT64_MAX && weft_is_uniform(runner->adjacency, virtual)) {
		const uint32_t output = weft_peek(table[runner->adjacency[0]].output.word);

		weft_for_each_vector(at, UINT64_MAX)
			weft_store(&runner->output[at].word, weft_splat(output));
	} else {
		weft_map_lanes(lane, virtual,
			       runner->output[lane].word =
				       weft_peek(table[runner->adjacency[lane]].output.word));
	}
	weft_for_each_lane(lane, with_flag(egress, lanes, WEFT_EGRESS_NOTE_USE))
		weft_neighbor_note_use(net, runner->adjacency[lane]);
}

/* Only its source may fragment an IPv6 packet (RFC 8200 4.5). */
static bool may_fragment(const struct weft_batch *batch, const uint8_t *ip)
{
	if (weft_is_ip4(ip))
		return !(weft_get16(ip + WEFT_IP4_FRAGMENT) & RTE_IPV4_HDR_DF_FLAG);
	return batch->port == WEFT_NO_PORT;
}

/* Takes out the packets that must wait or are too big, and returns the lanes that go on. */
static __rte_noinline weft_lanes slow_path(struct weft_router *router, struct weft_batch *batch,
					   weft_lanes lanes, weft_lanes too_long)
{
	const struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	struct weft_marks *marks = weft_marks(batch);
	weft_lanes waiting = 0, too_big = 0;

	if (weft_hold_is_stale(router, &worker->held))
		waiting = weft_hold_followers(router, batch, lanes);
	weft_skip_tags(batch, too_long | waiting);
	weft_for_each_lane(lane, too_long & ~waiting) {
		const unsigned max_frame = worker->egress[lane].max_frame;
		const weft_lanes self = weft_bit(lane);

		if (!max_frame) {
			waiting |= self;
		} else if (!(marks->to_segment & self) &&
			   !may_fragment(batch, batch->frame[lane] + WEFT_L3)) {
			weft_drop_with_error(router, batch, self, WEFT_DROP_TOO_BIG,
					     max_frame - WEFT_L3);
			too_big |= self;
		}
	}
	weft_pass(batch, waiting, WEFT_NODE_HOLD);
	lanes &= ~(waiting | too_big);
	marks->to_cut = lanes & (too_long | marks->to_segment);
	return lanes;
}

static void rewrite(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_router *router = context;
	struct weft_runner *runner = weft_runner(batch);
	struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	const weft_lanes redirected = runner->states[WEFT_NODE_TRANSMIT].pending;
	uint32_t *egress = &worker->egress->word;
	uint8_t ports[WEFT_LANES];

	/* The egress ports are written by whole vectors, so those of redirected lanes are saved. */
	if (unlikely(redirected))
		memcpy(ports, batch->egress, sizeof(ports));

	const struct exceptions found = write_set(batch, lanes, router->net.adjacencies, egress);

	weft_for_each_lane(lane, redirected)
		batch->egress[lane] = ports[lane];
	runner->marks.outbound |= lanes;
	if (found.flagged)
		follow_flags(&router->net, runner, lanes, egress);
	if (runner->marks.tag_in_place)
		weft_skip_tags(batch, lanes & ~runner->marks.tx_virtual);
	if (unlikely(found.too_long || runner->marks.to_segment ||
		     weft_hold_is_stale(router, &worker->held)))
		lanes = slow_path(router, batch, lanes, found.too_long);
	weft_offer(batch, lanes, WEFT_NODE_POSTROUTING);
	weft_pass_to_output(batch, lanes);
}

const struct weft_node WEFT_VARIANT(weft_rewrite) = {
	.name = "rewrite",
	.run = rewrite,
	.next = WEFT_TO(HOLD) | WEFT_TO(POSTROUTING),
};
