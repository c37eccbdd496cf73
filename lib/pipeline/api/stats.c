/* SPDX-License-Identifier: BSD-3-Clause */
/* <weft/stats.h>, and the names of drop reasons. */
#include <stdio.h>

#include "core/core.h"
#include "iface/stage.h"
#include "ip/router.h"
#include "pipeline/api/stats.h"
#include "qdisc/tx.h"

const struct weft_drop_name *weft_engine_drop_name(const struct weft *weft, unsigned reason)
{
	static const struct {
		unsigned first;
		const struct weft_drop_name *names;
	} layers[] = {
		{WEFT_DROPS_OF_PORT, weft_port_drop_names},
		{WEFT_DROPS_OF_QDISC, weft_qdisc_drop_names},
		{WEFT_DROPS_OF_PIPELINE, weft_pipeline_drop_names},
		{WEFT_DROPS_OF_LINK, weft_link_drop_names},
		{WEFT_DROPS_OF_IP, weft_ip_drop_names},
	};

	if (reason >= WEFT_DROPS_ADDED)
		return reason - WEFT_DROPS_ADDED < weft->added_reasons
			       ? &weft->reasons[reason - WEFT_DROPS_ADDED]
			       : NULL;
	for (unsigned layer = 0; layer < RTE_DIM(layers); layer++)
		for (unsigned n = 0; layers[layer].names[n].name; n++)
			if (layers[layer].first + n == reason)
				return &layers[layer].names[n];
	return NULL;
}

int weft_drop_reason(struct weft *weft, const char *name, const char *description,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	char *both;

	if (!name || !*name || strlen(name) >= WEFT_NAME_SIZE)
		return weft_fail(error, EINVAL, "a drop reason needs a name of 1 to %d characters",
				 WEFT_NAME_SIZE - 1);
	for (unsigned reason = 0; reason < WEFT_MAX_DROP_REASONS; reason++) {
		const struct weft_drop_name *known = weft_engine_drop_name(weft, reason);

		if (known && strcmp(known->name, name) == 0)
			return reason;
	}
	if (weft->added_reasons == RTE_DIM(weft->reasons))
		return weft_fail(error, ENOSPC, "the limit of %zu added drop reasons is reached",
				 RTE_DIM(weft->reasons));
	if (asprintf(&both, "%s%c%s", name, '\0', description ? description : "") < 0)
		return weft_fail_memory(error, "a drop reason");
	weft->reasons[weft->added_reasons] = (struct weft_drop_name){both, both + strlen(name) + 1};
	return WEFT_DROPS_ADDED + weft->added_reasons++;
}

unsigned weft_worker_count(struct weft *weft)
{
	WEFT_LOCKED(weft);

	return weft->workers;
}

const char *weft_primitives(struct weft *weft)
{
	return weft->avx2 ? "avx2" : "portable";
}

/* Returns one worker's counters, or the sum for all workers and the control thread. */
static struct weft_counters sum(struct weft *weft, int only)
{
	struct weft_counters total = {0};

	if (only == WEFT_ALL_WORKERS)
		total = weft->counters;
	for (unsigned worker = 0; worker < weft->workers; worker++) {
		const uint64_t *words = (const uint64_t *)weft_runner_counters(
			weft_pipeline_runner(weft->pipeline, worker));

		if (only != WEFT_ALL_WORKERS && only != (int)worker)
			continue;
		for (size_t n = 0; n < offsetof(struct weft_counters, watcher) / sizeof(*words);
		     n++)
			((uint64_t *)&total)[n] += weft_counter_read(&words[n]);
	}
	return total;
}

void weft_totals_get(struct weft *weft, struct weft_totals *totals)
{
	WEFT_LOCKED(weft);
	const struct weft_counters all = sum(weft, WEFT_ALL_WORKERS);

	*totals = (struct weft_totals){
		.received = all.received,
		.generated = all.generated,
		.sent = all.sent,
		.delivered = all.delivered,
		.merged = all.merged,
		/* Under traffic, one worker's subtraction may be read before another's addition. */
		.held = RTE_MAX((int64_t)all.held, 0),
	};
	for (unsigned reason = 0; reason < WEFT_MAX_DROP_REASONS; reason++)
		totals->dropped += all.drops[reason];
}

int weft_drop_walk(struct weft *weft, int worker,
		   int (*visit)(const struct weft_drop_stats *, void *context), void *context)
{
	WEFT_LOCKED(weft);
	const struct weft_counters counters = sum(weft, worker);
	int status = 0;

	for (unsigned reason = 0; reason < WEFT_MAX_DROP_REASONS && !status; reason++) {
		const struct weft_drop_name *known = weft_engine_drop_name(weft, reason);

		if (known)
			status = visit(&(struct weft_drop_stats){known->name, known->description,
								 counters.drops[reason]},
				       context);
	}
	return status;
}

int weft_stage_walk(struct weft *weft, int worker,
		    int (*visit)(const struct weft_stage_stats *, void *context), void *context)
{
	WEFT_LOCKED(weft);

	return weft_pipeline_walk(weft->pipeline, worker, visit, context);
}
