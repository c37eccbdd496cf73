/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a stream on schedule, in bursts of whatever is due, and notes where it fell behind. */
#pragma once

#include "rfc2544/stream.h"

/* Frames are sent for `seconds` at `fps`, and then for `tail_seconds` at half of that rate. */
struct weft_schedule {
	double fps, seconds, tail_seconds;
	/*
	 * After a stall the generator catches up in a burst, which may make the device lose frames.
	 * If this is set, it delays the rest of the schedule instead, which may hide a loss.
	 */
	bool even;
	bool patient; /* It matters that all the frames are sent, but not how long that takes. */
};

/* These are the send times of the sampled frames. Each run of 2^shift frames has one sample. */
struct weft_samples {
	uint64_t *sent_at;
	size_t count;
	unsigned shift;
};

/* The sample's place in its run varies, so that it favours no flow, size or place in a burst. */
static inline bool weft_is_sample(const struct weft_samples *samples, uint64_t sequence)
{
	const uint64_t run = sequence >> samples->shift;
	const uint64_t offset = run * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	return !((sequence ^ offset) & ((UINT64_C(1) << samples->shift) - 1));
}

struct weft_generator {
	struct weft_rig *rig;
	unsigned side;
	const struct weft_stream *stream;
	struct weft_schedule schedule;
	struct weft_samples samples;
	/* A frame that the link refuses counts as sent, rather than being retried. */
	bool drops_refused;
	double line_fps;
	uint64_t planned;
	uint64_t allowance; /* A backlog of up to this many frames still counts as on time. */
	uint64_t start, deadline;

	/* Other threads may observe these. */
	uint64_t sent __rte_cache_aligned;
	uint64_t finished_at;
	uint64_t longest_stall;
	/* Catch-up bursts can have harmed only frames before this sequence number. */
	uint64_t late_end;

	uint64_t polled_at, slipped, backlog;
	uint64_t refused; /* The link refused this many of `sent`. */
	uint64_t late; /* Stalls delayed this many frames, so catching up can have cost no more. */
};

/* `samples` is the most frames to time. The caller then sets `drops_refused` and `line_fps`. */
int weft_generator_init(struct weft_generator *generator, const struct weft_host *from,
			const struct weft_stream *stream, const struct weft_schedule *schedule,
			size_t samples, struct weft_error *error);
void weft_generator_fini(struct weft_generator *generator);
void weft_generator_start(struct weft_generator *generator, uint64_t now);
void weft_generator_poll(struct weft_generator *generator);
/* Returns the rate really offered. That is the schedule's, unless the generator ended behind it. */
double weft_generator_fps(const struct weft_generator *generator);
