/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Accounts for a stream by its sequence numbers. Ports do not reliably count what overflows
 * their ring, so the receiver also works out which missing frames may be its own fault.
 */
#pragma once

#include "rfc2544/generator.h"

struct weft_receiver {
	struct weft_host *host;
	const struct weft_stream *stream; /* If this is NULL, it only answers ARP and ND. */
	const struct weft_generator *source;
	struct weft_samples samples;
	uint64_t planned;
	unsigned overflow_threshold; /* After this many frames in a row, the ring may have
					overflowed. */

	uint64_t *seen; /* a bit for each of the latest sequence numbers */
	uint64_t seen_words, top_word;
	uint64_t *flow_ends; /* as `end`, for each flow */
	uint64_t *delays; /* for each sample; 0: none */

	struct weft_place expected __rte_cache_aligned;
	uint64_t polled_at, unbroken;
	bool stalled; /* what it reads now has waited in the ring */

	/* Other threads may observe these. */
	uint64_t received; /* intact, and for the first time */
	uint64_t end; /* one past the highest sequence number */
	uint64_t arrived_at, longest_stall;
	uint64_t longest_silence, silence_ended_at;

	uint64_t spoilt_samples;
	uint64_t duplicated, reordered, corrupted;
	uint64_t returned; /* frames of the other direction, which left by this very port */
	uint64_t overrun; /* missing frames that were on their way while the ring may have been full
			   */
	uint64_t overrun_end; /* one past the last such frame */
	uint64_t after_stall; /* missing frames that a catch-up burst may have cost */
	uint64_t missing_end; /* one past the last missing frame */
};

struct weft_delays {
	uint64_t samples, discarded; /* timed; and left out because the tester had stalled */
	double min, mean, median, p99, p999, max; /* seconds */
	double jitter; /* the mean difference between successive samples */
};

/* `source` may be NULL. */
int weft_receiver_init(struct weft_receiver *receiver, struct weft_host *host,
		       const struct weft_generator *source, unsigned ring_size,
		       struct weft_error *error);
void weft_receiver_fini(struct weft_receiver *receiver);
void weft_receiver_poll(struct weft_receiver *receiver);
/* Completes the counts and sums up the delays. Both ends must have stopped. */
struct weft_delays weft_receiver_finish(struct weft_receiver *receiver);
