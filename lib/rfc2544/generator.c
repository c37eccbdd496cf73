/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/generator.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/rcu.h"
#include "rfc2544/tuples.h"

#define BURST 32
/* A backlog of this many frames, or of this many seconds, is jitter and not a stall. */
#define JITTER_FRAMES 8
#define JITTER_SECONDS 50e-6
/* A trial that takes longer than planned by more than this share did not offer its load. */
#define MOST_STRETCH 0.01
/* A patient schedule may take this many times as long as planned, plus as many seconds. */
#define PATIENCE 10

/* Returns how many frames are due after this many seconds, with the fraction. */
static double frames_by(const struct weft_schedule *schedule, double seconds)
{
	const bool in_tail = schedule->tail_seconds && seconds > schedule->seconds;

	return schedule->fps * (in_tail ? (seconds + schedule->seconds) / 2 : seconds);
}

static double length_of(const struct weft_schedule *schedule)
{
	return schedule->seconds + schedule->tail_seconds;
}

int weft_generator_init(struct weft_generator *generator, const struct weft_host *from,
			const struct weft_stream *stream, const struct weft_schedule *schedule,
			size_t samples, struct weft_error *error)
{
	struct weft_samples *timed = &generator->samples;

	*generator = (struct weft_generator){
		.rig = from->rig,
		.side = from->side,
		.stream = stream,
		.schedule = *schedule,
		.planned = fmax(1, round(frames_by(schedule, length_of(schedule)))),
		.allowance = fmax(JITTER_FRAMES, schedule->fps * JITTER_SECONDS),
	};
	if (!samples)
		return 0;
	while (generator->planned >> timed->shift >= samples)
		timed->shift++;
	timed->count = (generator->planned >> timed->shift) + 1;
	timed->sent_at = weft_zalloc(timed->count * sizeof(*timed->sent_at));
	return timed->sent_at ? 0 : weft_fail_memory(error, "latency samples");
}

void weft_generator_fini(struct weft_generator *generator)
{
	free(generator->samples.sent_at);
}

void weft_generator_start(struct weft_generator *generator, uint64_t now)
{
	const struct weft_schedule *schedule = &generator->schedule;
	const double seconds = schedule->patient
				       ? PATIENCE * (length_of(schedule) + 1)
				       : length_of(schedule) * (1 + MOST_STRETCH) +
						 (double)generator->allowance / schedule->fps;

	generator->start = generator->polled_at = now;
	generator->deadline = now + (uint64_t)(seconds * WEFT_SECOND);
}

static uint64_t overdue(const struct weft_generator *generator, uint64_t now)
{
	const int64_t elapsed = now - generator->start - generator->slipped;
	const int64_t begun = frames_by(&generator->schedule, elapsed * (1 / WEFT_SECOND)) + 1;
	const uint64_t due = RTE_MIN((uint64_t)begun, generator->planned);

	return due > generator->sent ? due - generator->sent : 0;
}

/*
 * Notes which frames a catch-up burst may harm. The burst reaches the device no faster than the
 * wire allows, so the nearer the load is to the line rate, the longer it lasts. As many frames
 * again are allowed for the device's queue to empty.
 */
static void note_late(struct weft_generator *generator, uint64_t backlog)
{
	const uint64_t more = backlog - RTE_MIN(backlog, generator->backlog);
	const double spare = fmax(generator->line_fps - generator->schedule.fps, 1);
	const double affected = more * (1 + generator->line_fps / spare);
	const double end = fmax(RTE_MAX(generator->late_end, generator->sent) + affected,
				generator->sent + backlog);

	generator->late += more;
	weft_publish(generator->late_end, (uint64_t)fmin(end, generator->planned));
}

/* Returns how many frames are to go now. */
static uint64_t pace(struct weft_generator *generator, uint64_t now)
{
	uint64_t backlog = overdue(generator, now);

	if (backlog > generator->allowance && generator->schedule.even) {
		generator->slipped += (backlog - 1) * WEFT_SECOND / generator->schedule.fps;
		backlog = 1;
	} else if (backlog > generator->allowance) {
		note_late(generator, backlog);
	}
	generator->backlog = backlog;
	return backlog;
}

/* The flags are constants: IPv4 frames then dirty one cache line of data and not two. */
static __rte_always_inline void write_frames(const struct weft_stream *stream, uint64_t first,
					     struct rte_mbuf **mbufs, unsigned count, bool ipv6,
					     bool stateful)
{
	const size_t head_size = ipv6 ? WEFT_HEAD_SIZE : 64;
	const unsigned sequence_at =
		stream->signature_at + offsetof(struct weft_signature, checksummed);
	struct weft_place place = weft_stream_seek(stream, first);

	for (unsigned i = 0; i < count; i++) {
		const struct weft_head *head = weft_stream_head(stream, &place, stateful);
		const unsigned flow = place.flow;
		const uint64_t checksummed = weft_checksummed(place.sequence);
		struct rte_mbuf *mbuf = mbufs[i];
		uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

		weft_stream_step(stream, &place);
		mbuf->pkt_len = mbuf->data_len = head->length;
		memcpy(frame, head->bytes, head_size);
		memcpy(frame + sequence_at, &checksummed, sizeof(checksummed));
		if (stateful)
			weft_tuple_put(stream, head, flow, frame + stream->l3_at, ipv6);
	}
}

static __rte_noinline void write_stateful_frames(const struct weft_stream *stream, uint64_t first,
						 struct rte_mbuf **mbufs, unsigned count)
{
	if (stream->ipv6)
		write_frames(stream, first, mbufs, count, true, true);
	else
		write_frames(stream, first, mbufs, count, false, true);
}

static void stamp_samples(struct weft_generator *generator, unsigned count)
{
	const struct weft_samples *samples = &generator->samples;
	const uint64_t now = generator->rig->now(generator->rig);

	for (uint64_t sequence = generator->sent; sequence < generator->sent + count; sequence++)
		if (weft_is_sample(samples, sequence))
			weft_publish(samples->sent_at[sequence >> samples->shift], now);
}

static void send_burst(struct weft_generator *generator, unsigned count)
{
	struct weft_rig *rig = generator->rig;
	struct rte_mbuf *mbufs[BURST];

	if (rte_pktmbuf_alloc_bulk(rig->frames[generator->side], mbufs, count) != 0)
		return;
	if (generator->stream->tuples.sent)
		write_stateful_frames(generator->stream, generator->sent, mbufs, count);
	else if (generator->stream->ipv6)
		write_frames(generator->stream, generator->sent, mbufs, count, true, false);
	else
		write_frames(generator->stream, generator->sent, mbufs, count, false, false);
	if (generator->samples.count)
		stamp_samples(generator, count);

	unsigned taken = rig->send(rig, generator->side, mbufs, count);
	if (taken < count) {
		rte_pktmbuf_free_bulk(mbufs + taken, count - taken);
		if (generator->drops_refused) {
			generator->refused += count - taken;
			taken = count;
		}
	}
	weft_publish(generator->sent, generator->sent + taken);
}

void weft_generator_poll(struct weft_generator *generator)
{
	if (generator->finished_at)
		return;

	const uint64_t now = generator->rig->now(generator->rig);
	if (now - generator->polled_at > generator->longest_stall)
		weft_publish(generator->longest_stall, now - generator->polled_at);
	generator->polled_at = now;

	const uint64_t due = pace(generator, now);
	if (due && now < generator->deadline)
		send_burst(generator, RTE_MIN(due, (uint64_t)BURST));
	if (generator->sent == generator->planned || now >= generator->deadline)
		weft_publish(generator->finished_at, now);
}

double weft_generator_fps(const struct weft_generator *generator)
{
	const struct weft_schedule *schedule = &generator->schedule;
	const double elapsed = (generator->polled_at - generator->start) / WEFT_SECOND;
	const double owed = frames_by(schedule, elapsed);

	if (owed <= generator->sent + generator->allowance)
		return schedule->fps;
	return schedule->fps * generator->sent / owed;
}
