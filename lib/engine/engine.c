/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's life cycle: it creates, starts, stops and destroys the core and the modules. */
#include "core/core.h"
#include "port/api/ports.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "base/time.h"
#include "ip/router.h"
#include "module_list.h" /* made from modules/meson.build */
#include "port/pools.h"
#include "sched/sched.h"
#include "sched/transmit.h"

enum {
	HOUSEKEEPING_US = 4000,
	QUIET_MS = 100,
	/* After QUIET_MS without a packet, housekeeping wakes less often to save power. */
	IDLE_HOUSEKEEPING_US = 16000,
};

#define DECLARE(name) extern const struct weft_module weft_##name##_module;
#define ADDRESS(name) &weft_##name##_module,
WEFT_MODULES(DECLARE)
static const struct weft_module *const built_in[] = {WEFT_MODULES(ADDRESS)};

/* Each part needs the ones before it. */
static bool create_parts(struct weft *weft, struct weft_error *error)
{
	const struct weft_config *config = &weft->config;

	if (weft_rcu_init(&weft->rcu, error) != 0)
		return false;
	weft->pipeline = weft_pipeline_create(&weft->rcu, &weft->counters, error);
	if (!weft->pipeline)
		return false;
	weft->pipeline->avx2 = weft->avx2;
	weft->router = weft_router_create(weft, weft->pipeline, weft->avx2, error);
	if (!weft->router)
		return false;
	weft->net = &weft->router->net;
	weft->pools = weft_pools_create(config->pool_per_port, config->ignore_numa, error);
	if (weft->pools)
		weft->tx = weft_tx_create(&weft->rcu, &weft->counters, &config->log, error);
	if (!weft->tx)
		return false;
	weft_pipeline_add(weft->pipeline, WEFT_NODE_TRANSMIT, WEFT_PICK(weft_transmit, weft->avx2),
			  weft_tx_senders(weft->tx));
	weft->sched = weft_sched_create(&(struct weft_sched_parts){weft->pipeline, weft->tx,
								   &weft->rcu, &config->log,
								   config->attached_workers},
					error);
	return weft->sched;
}

int weft_create(const struct weft_config *config, struct weft **created, struct weft_error *error)
{
	if (config && config->attached_workers > WEFT_MAX_WORKERS)
		return weft_fail(error, EINVAL, "%u workers are too many; expected at most %d",
				 config->attached_workers, WEFT_MAX_WORKERS);

	struct weft *weft = weft_zalloc(sizeof(*weft));
	if (!weft)
		return weft_fail_memory(error, "the engine");
	if (config)
		weft->config = *config;
	weft_locks_init(&weft->locks);
	weft->extra_mbufs = weft->config.kept_mbufs;
	weft->avx2 = !weft->config.portable && weft_cpu_has_avx2();

	int status = create_parts(weft, error) ? 0 : -ENOMEM;
	for (size_t n = 0; n < RTE_DIM(built_in) && !status; n++)
		status = weft_module_add(weft, built_in[n], error);
	if (status) {
		weft_destroy(weft);
		return status;
	}
	weft_neighbor_timers_set(weft, &(struct weft_neighbor_timers){0});
	*created = weft;
	return 0;
}

static uint64_t packets_seen(const struct weft_pipeline *pipeline)
{
	uint64_t packets = 0;

	for (unsigned worker = 0; worker < pipeline->workers; worker++) {
		const struct weft_counters *counters =
			weft_runner_counters(pipeline->runners[worker]);

		packets += weft_counter_read(&counters->received) +
			   weft_counter_read(&counters->generated);
	}
	return packets;
}

static void *run_housekeeping(void *argument)
{
	struct weft *weft = argument;
	uint64_t seen = 0, quiet_since_ms = weft_now_ms();

	for (;;) {
		weft_lock_concurrent(weft);
		if (!weft->housekeeping)
			break;

		const uint64_t now_ms = weft_now_ms();
		weft_modules_run_periodic(weft, now_ms);
		weft_rcu_reclaim(&weft->rcu);

		const uint64_t packets = packets_seen(weft->pipeline);
		weft_unlock(weft);
		if (packets != seen)
			quiet_since_ms = now_ms;
		seen = packets;
		usleep(now_ms - quiet_since_ms < QUIET_MS ? HOUSEKEEPING_US : IDLE_HOUSEKEEPING_US);
	}
	weft_unlock(weft);
	return NULL;
}

static int prepare_workers(struct weft *weft, struct weft_error *error)
{
	struct weft_counters *counters[WEFT_MAX_WORKERS];
	const int workers = weft_sched_prepare(weft->sched, error);
	int status = workers < 0 ? workers : weft_pipeline_start(weft->pipeline, workers, error);

	if (status)
		return status;
	weft->workers = workers;
	for (int worker = 0; worker < workers && !status; worker++) {
		counters[worker] =
			weft_runner_counters(weft_pipeline_runner(weft->pipeline, worker));
		status = weft_router_start_worker(weft->router, worker,
						  weft_sched_node(weft->sched, worker), error);
	}
	return status ?: weft_tx_start(weft->tx, workers, counters, error);
}

static int start_housekeeping(struct weft *weft, struct weft_error *error)
{
	weft->housekeeping = true;

	const int status = weft_thread_start(&weft->housekeeper, "weft-control", run_housekeeping,
					     weft, error);
	if (status)
		weft->housekeeping = false;
	return status;
}

int weft_start(struct weft *weft, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	if (weft->phase != WEFT_CONFIGURING)
		return weft_fail(error, EALREADY, "an engine starts only once; create another");
	if (!rte_lcore_count())
		return weft_fail(error, EINVAL,
				 "the EAL is not running; call weft_eal_init() first");
	weft->phase = WEFT_RUNNING;

	const int status = prepare_workers(weft, error) ?: weft_engine_start_ports(weft, error)
			   ?: weft_sched_start(weft->sched, error) ?: weft_modules_start(weft, error) ?: start_housekeeping(weft, error);
	if (status)
		weft_stop(weft, NULL);
	return status;
}

void weft_run(struct weft *weft)
{
	weft_sched_run_main(weft->sched);
}

void weft_interrupt(struct weft *weft)
{
	weft_sched_interrupt(weft->sched);
}

int weft_stop(struct weft *weft, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const bool was_running = weft->phase == WEFT_RUNNING;

	weft->phase = WEFT_STOPPED;
	if (weft->housekeeping) {
		weft->housekeeping = false;

		const struct weft_hold hold = weft_pause_always(weft);
		pthread_join(weft->housekeeper, NULL);
		weft_resume(weft, hold);
	}
	if (was_running) {
		weft_sched_stop(weft->sched);
		weft_pipeline_discard(weft->pipeline);
		weft_router_stop(weft->router);
		weft_engine_close_ports(weft);
		weft_modules_stop(weft);
		weft_rcu_synchronize(&weft->rcu);
	}

	struct weft_pools *pools = weft->pools;
	weft->pools = NULL;
	return weft_pools_destroy(pools, error);
}

void weft_destroy(struct weft *weft)
{
	if (!weft)
		return;
	weft_stop(weft, NULL);
	weft_lock(weft);
	weft_modules_destroy(weft);
	weft_unlock(weft);
	weft_sched_destroy(weft->sched);
	weft_tx_destroy(weft->tx);
	weft_router_destroy(weft->router);
	weft_pipeline_destroy(weft->pipeline);
	weft_rcu_fini(&weft->rcu);
	weft_counter_pool_fini(&weft->counter_pool);
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		free(weft->ports[port]);
	for (unsigned reason = 0; reason < weft->added_reasons; reason++)
		free((char *)weft->reasons[reason].name);
	weft_locks_fini(&weft->locks);
	free(weft);
}
