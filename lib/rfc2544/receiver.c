/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/receiver.h"

#include <math.h>
#include <stdlib.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "base/bits.h"
#include "base/counters.h"
#include "base/memory.h"
#include "base/rcu.h"
#include "rfc2544/tuples.h"

enum {
	BURST = 64,
	MOST_SEEN_WORDS = 1 << 20, /* This lets a frame be overtaken by 67 million others. */
	MOST_OVERFLOW_THRESHOLD = 256, /* Virtual ports claim longer rings than they have. */
	STALL_NS = 100000,
};

int weft_receiver_init(struct weft_receiver *receiver, struct weft_host *host,
		       const struct weft_generator *source, unsigned ring_size,
		       struct weft_error *error)
{
	*receiver = (struct weft_receiver){.host = host};
	if (!source)
		return 0;

	const uint64_t words = rte_align64pow2(source->planned / 64 + 1);
	receiver->source = source;
	receiver->stream = source->stream;
	receiver->samples = source->samples;
	receiver->planned = source->planned;
	receiver->overflow_threshold = RTE_MIN(ring_size / 2, (unsigned)MOST_OVERFLOW_THRESHOLD);
	receiver->seen_words = RTE_MIN(words, (uint64_t)MOST_SEEN_WORDS);
	receiver->seen = weft_zalloc(receiver->seen_words * sizeof(uint64_t));
	receiver->flow_ends = weft_zalloc(source->stream->flows * sizeof(uint64_t));
	receiver->delays = weft_zalloc((source->samples.count + 1) * sizeof(uint64_t));
	if (!receiver->seen || !receiver->flow_ends || !receiver->delays)
		return weft_fail_memory(error, "the receiver");
	return 0;
}

void weft_receiver_fini(struct weft_receiver *receiver)
{
	free(receiver->seen);
	free(receiver->flow_ends);
	free(receiver->delays);
}

static uint64_t *seen_word(const struct weft_receiver *receiver, uint64_t word)
{
	return &receiver->seen[word & (receiver->seen_words - 1)];
}

static void note_missing(struct weft_receiver *receiver, uint64_t word, uint64_t sent)
{
	const uint64_t missing = ~*seen_word(receiver, word) & weft_first_bits(RTE_MIN(sent, 64UL));

	if (missing)
		receiver->missing_end = word * 64 + weft_bits_end(missing);
}

static uint64_t gap_below(const struct weft_receiver *receiver, uint64_t gap_end, uint64_t limit)
{
	return limit > receiver->end ? RTE_MIN(gap_end, limit) - receiver->end : 0;
}

/* Makes room for the sequence numbers below `end`, of which those below `gap_end` are skipped. */
static inline void advance(struct weft_receiver *receiver, uint64_t gap_end, uint64_t end)
{
	if (unlikely(gap_end > receiver->end)) {
		receiver->overrun += gap_below(receiver, gap_end, receiver->overrun_end);
		receiver->after_stall +=
			gap_below(receiver, gap_end, weft_observe(receiver->source->late_end));
	}
	while (receiver->top_word < (end - 1) / 64) {
		if (++receiver->top_word >= receiver->seen_words)
			note_missing(receiver, receiver->top_word - receiver->seen_words, 64);
		*seen_word(receiver, receiver->top_word) = 0;
	}
	weft_publish(receiver->end, end);
}

static void time_sample(struct weft_receiver *receiver, uint64_t sequence)
{
	const uint64_t index = sequence >> receiver->samples.shift;
	const uint64_t sent_at = weft_observe(receiver->samples.sent_at[index]);

	if (sent_at && !receiver->stalled)
		receiver->delays[index] = RTE_MAX(receiver->polled_at - sent_at, UINT64_C(1));
	else
		receiver->discarded_samples++;
}

static inline void count_frame(struct weft_receiver *receiver, const struct weft_place *place)
{
	const uint64_t sequence = place->sequence, bit = weft_bit(sequence % 64);
	uint64_t *word = seen_word(receiver, sequence / 64);

	if (likely(sequence >= receiver->end))
		advance(receiver, sequence, sequence + 1);
	else if (sequence / 64 + receiver->seen_words <= receiver->top_word)
		return; /* It is too late to tell from a duplicate, so it stays lost. */
	if (unlikely(*word & bit)) {
		receiver->duplicated++;
		return;
	}
	*word |= bit;
	weft_count(&receiver->received, 1);
	/* Order is checked only within a flow, since a device may spread flows over its queues. */
	if (unlikely(sequence < receiver->flow_ends[place->flow]))
		receiver->reordered++;
	else
		receiver->flow_ends[place->flow] = sequence + 1;
	if (receiver->samples.count && weft_is_sample(&receiver->samples, sequence))
		time_sample(receiver, sequence);
}

static __rte_noinline bool accept_tuple(const struct weft_stream *stream,
					const struct weft_head *head, unsigned flow,
					const uint8_t *ip)
{
	return stream->ipv6 ? weft_tuple_accept(stream, head, flow, ip, true)
			    : weft_tuple_accept(stream, head, flow, ip, false);
}

/* Everything from the IP addresses on must be as it was sent, but for a NAT's translation. */
static inline bool is_intact(const struct weft_stream *stream, const struct weft_place *place,
			     const uint8_t *ip, unsigned ip_length)
{
	enum {
		IP4_KEPT_AT = offsetof(struct rte_ipv4_hdr, src_addr),
		IP6_KEPT_AT = offsetof(struct rte_ipv6_hdr, src_addr),
		IP4_KEPT = sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_udp_hdr) - IP4_KEPT_AT,
		IP6_KEPT = sizeof(struct rte_ipv6_hdr) + sizeof(struct rte_udp_hdr) - IP6_KEPT_AT,
	};
	const bool stateful = stream->tuples.sent;
	const struct weft_head *head = weft_stream_head(stream, place, stateful);
	const uint8_t *sent = head->bytes + stream->l3_at;
	const unsigned filler_at = stream->signature_at + sizeof(struct weft_signature);

	if (ip_length < head->length - stream->l3_at ||
	    memcmp(ip + filler_at - stream->l3_at, stream->filler + filler_at,
		   head->length - filler_at) != 0)
		return false;
	if (stateful)
		return accept_tuple(stream, head, place->flow, ip);
	if (stream->ipv6)
		return memcmp(ip + IP6_KEPT_AT, sent + IP6_KEPT_AT, IP6_KEPT) == 0;
	return memcmp(ip + IP4_KEPT_AT, sent + IP4_KEPT_AT, IP4_KEPT) == 0 &&
	       rte_raw_cksum(ip, sizeof(struct rte_ipv4_hdr)) == 0xffff;
}

/* Returns whether the frame bears the stream's signature. */
static inline bool take_frame(struct weft_receiver *receiver, const uint8_t *frame, unsigned length)
{
	const struct weft_stream *stream = receiver->stream;
	const unsigned l3_at = weft_host_l2_length(&receiver->host->config);
	const unsigned signature_at = l3_at + stream->signature_at - stream->l3_at;
	const struct weft_signature *signature = (const void *)(frame + signature_at);

	if (length < signature_at + sizeof(*signature) ||
	    weft_host_frame_type(receiver->host, frame) !=
		    (stream->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4))
		return false;
	if (unlikely(signature->tag != stream->tag)) {
		receiver->returned += signature->tag == (stream->tag ^ 1);
		return false;
	}

	const uint64_t sequence = weft_sequence_of(signature->checksummed);
	struct weft_place *place = &receiver->expected;
	if (unlikely(sequence != place->sequence))
		*place = weft_stream_seek(stream, sequence);
	if (likely(signature->checksummed == weft_checksummed(sequence) &&
		   sequence < receiver->planned &&
		   is_intact(stream, place, frame + l3_at, length - l3_at)))
		count_frame(receiver, place);
	else
		receiver->corrupted++;
	weft_stream_step(stream, place);
	return true;
}

/* Watches for the signs that the receiver is not keeping up. */
static void note_poll(struct weft_receiver *receiver, unsigned count)
{
	struct weft_rig *rig = receiver->host->rig;
	const uint64_t now = rig->now(rig);
	const uint64_t away = receiver->polled_at ? now - receiver->polled_at : 0;

	receiver->polled_at = now;
	if (away > receiver->longest_stall)
		weft_publish(receiver->longest_stall, away);
	receiver->stalled = away > STALL_NS || (receiver->stalled && receiver->unbroken);
	if (receiver->unbroken + count >= receiver->overflow_threshold)
		receiver->overrun_end = weft_observe(receiver->source->sent) + BURST;
	/* Some drivers return no more than half of what was asked for. */
	receiver->unbroken = count < BURST / 2 ? 0 : receiver->unbroken + count;
}

static void note_arrival(struct weft_receiver *receiver)
{
	const uint64_t silence = receiver->polled_at - receiver->arrived_at;

	if (receiver->arrived_at && silence > receiver->longest_silence) {
		weft_publish(receiver->silence_ended_at, receiver->polled_at);
		weft_publish(receiver->longest_silence, silence);
	}
	weft_publish(receiver->arrived_at, receiver->polled_at);
}

void weft_receiver_poll(struct weft_receiver *receiver)
{
	struct weft_host *host = receiver->host;
	struct rte_mbuf *mbufs[BURST];
	const unsigned count = host->rig->receive(host->rig, host->side, mbufs, BURST);
	bool arrived = false;

	if (receiver->stream)
		note_poll(receiver, count);
	for (unsigned i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], void *));
	for (unsigned i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);

		if (likely(receiver->stream && take_frame(receiver, frame, mbufs[i]->data_len)))
			arrived = true;
		else
			weft_host_input(host, frame, mbufs[i]->data_len);
	}
	if (arrived)
		note_arrival(receiver);
	rte_pktmbuf_free_bulk(mbufs, count);
}

static int compare_delays(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double percentile(const uint64_t *sorted, size_t count, unsigned permille)
{
	const size_t rank = (count * permille + 999) / 1000;

	return sorted[rank - 1] / WEFT_SECOND;
}

static struct weft_delays sum_up(uint64_t *delays, size_t slots)
{
	double sum = 0, steps = 0;
	size_t count = 0;

	for (size_t i = 0; i < slots; i++) {
		if (!delays[i])
			continue;
		sum += delays[i];
		steps += count ? fabs((double)delays[i] - delays[count - 1]) : 0;
		delays[count++] = delays[i];
	}
	if (!count)
		return (struct weft_delays){0};
	qsort(delays, count, sizeof(*delays), compare_delays);
	return (struct weft_delays){
		.samples = count,
		.min = delays[0] / WEFT_SECOND,
		.mean = sum / count / WEFT_SECOND,
		.median = percentile(delays, count, 500),
		.p99 = percentile(delays, count, 990),
		.p999 = percentile(delays, count, 999),
		.max = percentile(delays, count, 1000),
		.jitter = steps / fmax(count - 1, 1) / WEFT_SECOND,
	};
}

struct weft_delays weft_receiver_finish(struct weft_receiver *receiver)
{
	const uint64_t sent = receiver->source->sent;

	if (sent > receiver->end)
		advance(receiver, sent, sent);

	const uint64_t words = receiver->top_word + 1;
	for (uint64_t word = words - RTE_MIN(words, receiver->seen_words); word * 64 < sent; word++)
		note_missing(receiver, word, sent - word * 64);

	struct weft_delays delays = sum_up(receiver->delays, receiver->samples.count);
	delays.discarded = receiver->discarded_samples;
	return delays;
}
