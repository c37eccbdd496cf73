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
	/* After this many frames in a row, the ring may have overflowed. */
	unsigned overflow_threshold;

	uint64_t *seen; /* Each of the latest sequence numbers has a bit here. */
	uint64_t seen_words, top_word;
	uint64_t *flow_ends; /* This holds the value of `end` for each flow. */
	uint64_t *delays; /* Each sample has its delay here, or 0 if it was not timed. */

	struct weft_place expected __rte_cache_aligned;
	uint64_t polled_at, unbroken;
	/* The receiver stalled, so the frames that it reads now waited in the ring. */
	bool stalled;

	/* Other threads may observe these. */
	uint64_t received; /* This counts intact frames, without duplicates. */
	uint64_t end; /* This is one more than the highest sequence number seen. */
	uint64_t arrived_at, longest_stall;
	uint64_t longest_silence, silence_ended_at;

	uint64_t discarded_samples;
	uint64_t duplicated, reordered, corrupted;
	uint64_t returned; /* These frames came back to the port that sent them. */
	/* These missing frames were in flight while the ring may have been full. */
	uint64_t overrun;
	/* This is one more than the sequence number of the last such frame. */
	uint64_t overrun_end;
	uint64_t after_stall; /* A catch-up burst may have caused the loss of these frames. */
	/* This is one more than the sequence number of the last missing frame. */
	uint64_t missing_end;
};

struct weft_delays {
	uint64_t samples, discarded; /* A sample is discarded if the tester had stalled. */
	double min, mean, median, p99, p999, max; /* These are in seconds. */
	double jitter; /* This is the mean difference between successive samples. */
};

/* `source` may be NULL. */
int weft_receiver_init(struct weft_receiver *receiver, struct weft_host *host,
		       const struct weft_generator *source, unsigned ring_size,
		       struct weft_error *error);
void weft_receiver_fini(struct weft_receiver *receiver);
void weft_receiver_poll(struct weft_receiver *receiver);
/* Completes the counts and sums up the delays. Both ends must have stopped. */
struct weft_delays weft_receiver_finish(struct weft_receiver *receiver);
