/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/trial.h"

#include <math.h>
#include <stdlib.h>

#include <rte_launch.h>
#include <rte_lcore.h>

#include "base/memory.h"
#include "base/rcu.h"

#define SAMPLES (1 << 20)
#define SUPERVISION_NS 1000000
#define GIVE_UP_SECONDS 3 /* A trial ends after this much silence beyond the drain time. */
#define SHORTEST_OUTAGE 0.01

/* Streams and generators are indexed by the sending side, and receivers by the receiving side. */
struct trial_run {
	struct weft_tester *tester;
	struct weft_trial *trial;
	unsigned first, end; /* The sides from `first` to before `end` send. */
	struct weft_stream streams[WEFT_SIDES];
	struct weft_generator generators[WEFT_SIDES];
	struct weft_receiver receivers[WEFT_SIDES];
	struct weft_rig_link links[WEFT_SIDES]; /* This is their state before the trial. */

	unsigned workers_ready __rte_cache_aligned;
	uint64_t start;
	bool over;

	uint64_t received __rte_cache_aligned;
	uint64_t quiet_since, reset_polled_at;
	bool reset_done;
};

static bool sends(const struct trial_run *run, unsigned side)
{
	return side >= run->first && side < run->end;
}

static int prepare(struct trial_run *run)
{
	struct weft_tester *tester = run->tester;
	const struct weft_trial *trial = run->trial;
	struct weft_host *hosts = tester->hosts;
	int result = 0;

	tester->tag += WEFT_SIDES;
	for (unsigned side = 0; side < WEFT_SIDES; side++)
		tester->rig->inspect(tester->rig, side, &run->links[side]);
	for (unsigned side = run->first; side < run->end && !result; side++) {
		struct weft_generator *generator = &run->generators[side];

		result = weft_stream_init(&run->streams[side], &tester->settings, &hosts[side],
					  &hosts[!side], trial->size, tester->tag + side,
					  tester->error);
		if (!result && tester->settings.connections)
			weft_stream_connect(&run->streams[side], &tester->connections, trial->phase,
					    side);
		if (!result)
			result = weft_generator_init(
				generator, &hosts[side], &run->streams[side], &trial->schedule,
				trial->goal == WEFT_GOAL_DELAY ? SAMPLES : 0, tester->error);
		generator->line_fps = tester->line_fps;
		generator->drops_refused =
			run->links[side].shares_rings || trial->goal == WEFT_GOAL_OUTAGE;
	}
	for (unsigned side = 0; side < WEFT_SIDES && !result; side++)
		result = weft_receiver_init(&run->receivers[!side], &hosts[!side],
					    sends(run, side) ? &run->generators[side] : NULL,
					    run->links[!side].rx_ring, tester->error);
	return result;
}

static void release(struct trial_run *run)
{
	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		weft_receiver_fini(&run->receivers[side]);
		weft_generator_fini(&run->generators[side]);
		weft_stream_fini(&run->streams[side]);
	}
	free(run);
}

/* Thread 0 receives. Worker lcores take over the sending first, then half of the receiving. */
static void poll_once(struct trial_run *run, unsigned thread)
{
	const unsigned workers = run->tester->rig->workers;

	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		if (thread == (side == run->first && workers >= 3 ? 3 : 0))
			weft_receiver_poll(&run->receivers[side]);
		if (thread != RTE_MIN(1 + side, workers))
			continue;
		weft_host_flush(&run->tester->hosts[side]);
		if (sends(run, side))
			weft_generator_poll(&run->generators[side]);
	}
}

static int run_worker(void *context)
{
	struct trial_run *run = context;
	const unsigned thread = __atomic_add_fetch(&run->workers_ready, 1, __ATOMIC_RELAXED);

	while (!weft_observe(run->start))
		rte_pause();
	while (!weft_observe(run->over))
		poll_once(run, thread);
	return 0;
}

/* Another thread may have read the clock later than this one. */
static double seconds_since(uint64_t then, uint64_t now)
{
	return (int64_t)(now - then) / WEFT_SECOND;
}

/* Returns for how long the quietest direction has delivered nothing. */
static double silence(struct trial_run *run, uint64_t now)
{
	double longest = 0;

	for (unsigned side = run->first; side < run->end; side++) {
		const uint64_t arrived_at = weft_observe(run->receivers[!side].arrived_at);

		longest = fmax(longest, seconds_since(RTE_MAX(arrived_at, run->start), now));
	}
	return longest;
}

static double longest_stall(struct trial_run *run)
{
	uint64_t longest = 0;

	for (unsigned side = run->first; side < run->end; side++) {
		longest = RTE_MAX(longest, weft_observe(run->generators[side].longest_stall));
		longest = RTE_MAX(longest, weft_observe(run->receivers[!side].longest_stall));
	}
	return longest / WEFT_SECOND;
}

/*
 * Returns the longest silence since the reset that lost frames, unless the tester itself stalled.
 */
static double outage(struct trial_run *run, uint64_t *ended_at)
{
	const double least = SHORTEST_OUTAGE + 2 / run->trial->schedule.fps;
	double longest = 0;

	for (unsigned side = run->first; side < run->end; side++) {
		struct weft_receiver *receiver = &run->receivers[!side];
		const double seconds = weft_observe(receiver->longest_silence) / WEFT_SECOND;
		const uint64_t end = weft_observe(receiver->silence_ended_at);

		if (seconds > fmax(least, 2 * longest_stall(run)) &&
		    seconds_since(run->start, end) > run->tester->plan.steady &&
		    weft_observe(receiver->end) > weft_observe(receiver->received)) {
			longest = fmax(longest, seconds);
			*ended_at = RTE_MAX(*ended_at, end);
		}
	}
	return longest;
}

/* These three return 1 once the trial is over. */
static int supervise_reset(struct trial_run *run, uint64_t now)
{
	struct weft_tester *tester = run->tester;
	const double steady = tester->plan.steady;
	uint64_t ended_at = 0;

	if (seconds_since(run->start, now) < steady ||
	    seconds_since(run->reset_polled_at, now) < 0.1)
		return 0;
	run->reset_polled_at = now;
	if (!run->reset_done && tester->settings.reset) {
		const int result = tester->settings.reset(tester->settings.context, tester->error);

		if (result)
			return RTE_MIN(result, 0);
	}
	run->reset_done = true;
	return outage(run, &ended_at) && seconds_since(ended_at, now) > steady &&
	       silence(run, now) < SHORTEST_OUTAGE + 2 / run->trial->schedule.fps;
}

static int supervise_drain(struct trial_run *run, uint64_t now)
{
	uint64_t sent = 0, received = 0;

	for (unsigned side = run->first; side < run->end; side++) {
		sent += run->generators[side].sent;
		received += weft_observe(run->receivers[!side].received);
	}
	if (!run->quiet_since || received != run->received)
		run->quiet_since = now;
	run->received = received;
	return seconds_since(run->quiet_since, now) >=
	       (received == sent ? run->tester->plan.linger : run->tester->settings.drain);
}

static int supervise(struct trial_run *run, uint64_t now)
{
	const int result = weft_tester_tick(run->tester, now);
	bool sending = false;

	if (result)
		return result;
	for (unsigned side = run->first; side < run->end; side++)
		sending |= !weft_observe(run->generators[side].finished_at);
	if (!sending)
		return supervise_drain(run, now);
	if (run->trial->goal == WEFT_GOAL_OUTAGE) {
		run->trial->silent = silence(run, now) > run->tester->plan.steady / 2;
		return supervise_reset(run, now);
	}
	/* A full table silences a part of phase 1 or of the validation, and the rest still counts.
	 */
	if (run->trial->phase != WEFT_TRIAL_TRAFFIC)
		return 0;
	run->trial->silent = silence(run, now) > GIVE_UP_SECONDS + run->tester->settings.drain;
	return run->trial->silent;
}

static int execute(struct trial_run *run)
{
	struct weft_tester *tester = run->tester;
	unsigned workers[WEFT_MOST_WORKER_LCORES], launched = 0, lcore;
	int result = 0;

	RTE_LCORE_FOREACH_WORKER(lcore)
		if (launched < tester->rig->workers &&
		    !rte_eal_remote_launch(run_worker, run, lcore))
			workers[launched++] = lcore;
	if (launched < tester->rig->workers)
		result = weft_fail(tester->error, EBUSY, "the EAL's other lcores are not idle");
	while (weft_observe(run->workers_ready) < launched)
		rte_pause();

	uint64_t now = weft_tester_now(tester), supervised_at = now;
	for (unsigned side = run->first; side < run->end; side++)
		weft_generator_start(&run->generators[side], now);
	tester->trial_ends_at =
		run->trial->schedule.patient
			? now + (uint64_t)(run->trial->schedule.seconds * WEFT_SECOND)
			: run->generators[run->first].deadline;
	weft_publish(run->start, now);
	while (!result) {
		poll_once(run, 0);
		now = run->receivers[!run->first].polled_at;
		if (now - supervised_at >= SUPERVISION_NS) {
			supervised_at = now;
			result = supervise(run, now);
		}
	}
	weft_publish(run->over, true);
	while (launched)
		rte_eal_wait_lcore(workers[--launched]);
	return RTE_MIN(result, 0);
}

static void count_direction(struct trial_run *run, unsigned side, const struct weft_rig_link *links)
{
	struct weft_trial *trial = run->trial;
	const struct weft_generator *generator = &run->generators[side];
	struct weft_receiver *receiver = &run->receivers[!side];
	const double head = trial->schedule.fps * trial->schedule.seconds;

	trial->paths[side] = (struct weft_path){
		.sent = generator->sent,
		.received = receiver->received,
		.corrupted = receiver->corrupted,
		.returned = run->receivers[side].returned,
		.delays = weft_receiver_finish(receiver),
	};
	trial->offered_fps = fmin(trial->offered_fps, weft_generator_fps(generator));
	trial->planned += generator->finished_at ? generator->planned : generator->sent;
	trial->sent += generator->sent;
	trial->received += receiver->received;
	trial->duplicated += receiver->duplicated;
	trial->reordered += receiver->reordered;
	trial->corrupted += receiver->corrupted;
	trial->silent |= !receiver->received;

	const uint64_t vanished = generator->sent - generator->refused - receiver->received;
	const uint64_t admitted = links[!side].rx_dropped - run->links[!side].rx_dropped;
	const uint64_t overrun = RTE_MIN(RTE_MAX(receiver->overrun, admitted), vanished);
	trial->by_receiver += overrun;
	trial->by_sender += RTE_MIN(generator->late, receiver->after_stall);
	trial->by_sender += links[side].tx_dropped - run->links[side].tx_dropped;
	trial->tail_loss =
		fmax(trial->tail_loss, (receiver->missing_end - head) / (trial->schedule.fps / 2));
	trial->tail_in_doubt |=
		generator->late_end > head || (overrun && receiver->overrun_end > head);
}

static void count(struct trial_run *run)
{
	struct weft_rig *rig = run->tester->rig;
	struct weft_rig_link links[WEFT_SIDES];
	uint64_t ended_at = 0;

	run->trial->outage = outage(run, &ended_at);
	run->trial->longest_stall = longest_stall(run);
	for (unsigned side = 0; side < WEFT_SIDES; side++)
		rig->inspect(rig, side, &links[side]);
	for (unsigned side = run->first; side < run->end; side++)
		count_direction(run, side, links);
}

/* A connection had its last frame in the trial before, and gets its next within one round. */
static void note_times(struct trial_run *run)
{
	struct weft_tester *tester = run->tester;
	struct weft_trial *trial = run->trial;
	const double round = fmin(tester->connections.count / trial->offered_fps,
				  seconds_since(run->start, run->generators[run->first].polled_at));

	if (tester->settings.connections && trial->phase != WEFT_TRIAL_OPEN)
		trial->idle = seconds_since(tester->trial_began_at, run->start) + round;
	tester->trial_began_at = run->start;
	tester->trial_ended_at = weft_tester_now(tester);
}

int weft_trial_run(struct weft_tester *tester, struct weft_trial *trial)
{
	struct trial_run *run = weft_zalloc(sizeof(*run));

	if (!run)
		return weft_fail_memory(tester->error, "a trial");
	*trial = (struct weft_trial){trial->goal,
				     trial->size,
				     trial->schedule,
				     trial->tolerance,
				     trial->phase,
				     trial->connections,
				     .offered_fps = trial->schedule.fps};
	run->tester = tester;
	run->trial = trial;
	run->first = !weft_side_sends(&tester->settings, trial->phase, WEFT_LEFT);
	run->end = 1 + weft_side_sends(&tester->settings, trial->phase, WEFT_RIGHT);

	int result = prepare(run);
	if (!result)
		result = execute(run);
	if (!result) {
		count(run);
		note_times(run);
	}
	release(run);
	return result;
}
