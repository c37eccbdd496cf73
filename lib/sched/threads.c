/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This file starts, stops and watches the workers' threads. Normally each free EAL lcore runs a
 * worker, and the main lcore does so while it is in weft_run(). With `attached_workers` there are
 * that many workers instead, each `absent` until a thread of the application attaches to it.
 * Whenever a worker comes or goes, weft_sched_replan() shares out the RX queues again.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include <rte_launch.h>
#include <rte_lcore.h>

#include "base/memory.h"
#include "base/time.h"
#include "sched/state.h"

enum {
	/* After this long outside weft_run(), the main lcore loses its queues. */
	MAIN_TIMEOUT_MS = 200,
	LEAVE_TIMEOUT_MS = 100, /* A thread that detaches retries its backlog for this long. */
};

int weft_sched_worker_of(const struct weft_sched *sched, unsigned lcore)
{
	for (unsigned i = 0; i < sched->count; i++)
		if (sched->threads[i]->lcore == lcore)
			return i;
	return WEFT_NOBODY;
}

int weft_sched_node(const struct weft_sched *sched, unsigned worker)
{
	return RTE_MAX(sched->threads[worker]->cpu.node, 0);
}

static struct weft_cpu locate_this_thread(void)
{
	cpu_set_t affinity;

	if (pthread_getaffinity_np(pthread_self(), sizeof(affinity), &affinity))
		return (struct weft_cpu){.id = -1, .node = -1, .core = -1};
	return weft_topology_locate(WEFT_SYSFS_CPUS, &affinity);
}

static int add_thread(struct weft_sched *sched, unsigned lcore, struct weft_error *error)
{
	struct weft_worker_thread *thread = weft_zalloc(sizeof(*thread));

	if (!thread)
		return weft_fail_memory(error, "a worker");
	thread->worker.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (thread->worker.wake_fd < 0) {
		const int cause = errno;

		free(thread);
		return weft_fail(error, cause, "cannot make an eventfd for lcore %u: %s", lcore,
				 strerror(cause));
	}
	thread->worker.index = sched->count;
	thread->worker.poll_list = &thread->poll_lists[0];
	thread->poll_lists[0].power_saving = true;
	thread->lcore = lcore;
	if (sched->parts.attached_workers) {
		thread->absent = true;
		thread->cpu =
			(struct weft_cpu){.id = -1, .node = locate_this_thread().node, .core = -1};
	} else {
		const cpu_set_t affinity = rte_lcore_cpuset(lcore);

		thread->cpu = weft_topology_locate(WEFT_SYSFS_CPUS, &affinity);
	}
	sched->threads[sched->count++] = thread;
	return 0;
}

/* An lcore is not free if it is busy with the application's work, or another engine's. */
static bool is_free_lcore(unsigned lcore)
{
	return rte_lcore_is_enabled(lcore) &&
	       (lcore == rte_get_main_lcore() || rte_eal_get_lcore_state(lcore) == WAIT);
}

int weft_sched_prepare(struct weft_sched *sched, struct weft_error *error)
{
	const unsigned attached = sched->parts.attached_workers;
	int status = 0;

	for (unsigned lcore = 0; lcore < RTE_MAX_LCORE && !status; lcore++)
		if (sched->count < WEFT_MAX_WORKERS &&
		    (attached ? lcore < attached : is_free_lcore(lcore)))
			status = add_thread(sched, lcore, error);
	status = status ?: weft_sched_check_settings(sched, error);
	return status ?: (int)sched->count;
}

static void connect_worker(struct weft_sched *sched, struct weft_worker *worker)
{
	worker->rcu = sched->parts.rcu;
	worker->pipeline = sched->parts.pipeline;
	worker->runner = weft_pipeline_runner(worker->pipeline, worker->index);
	worker->counters = weft_runner_counters(worker->runner);
	worker->mbufs = weft_runner_batch(worker->runner)->mbuf;
	worker->sender = weft_tx_sender(sched->parts.tx, worker->index);
}

static int run_lcore(void *context)
{
	struct weft_worker_thread *thread = context;

	thread->pthread = pthread_self();
	weft_worker_run(&thread->worker);
	return 0;
}

int weft_sched_start(struct weft_sched *sched, struct weft_error *error)
{
	for (unsigned i = 0; i < sched->count; i++)
		connect_worker(sched, &sched->threads[i]->worker);
	sched->started = true;
	sched->main_seen_ms = sched->measured_ms = weft_now_ms();
	weft_sched_replan(sched);

	for (unsigned i = 0; i < sched->count && !sched->parts.attached_workers; i++) {
		struct weft_worker_thread *thread = sched->threads[i];

		if (thread->lcore == rte_get_main_lcore()) {
			/* A racing weft_sched_interrupt() either sees `main`, or is seen here. */
			__atomic_store_n(&sched->main, thread, __ATOMIC_SEQ_CST);
			if (__atomic_exchange_n(&sched->interrupted, false, __ATOMIC_SEQ_CST))
				weft_sched_interrupt(sched);
			continue;
		}
		thread->launched = rte_eal_remote_launch(run_lcore, thread, thread->lcore) == 0;
		if (!thread->launched) {
			weft_sched_stop(sched);
			return weft_fail(
				error, EBUSY,
				"lcore %u became busy during the start: launch other work before it, or after",
				thread->lcore);
		}
	}
	return 0;
}

static void ask_to_stop(struct weft_worker *worker)
{
	weft_publish(worker->stop, true);
	weft_worker_wake(worker);
}

void weft_sched_stop(struct weft_sched *sched)
{
	for (unsigned i = 0; i < sched->count; i++)
		if (sched->threads[i]->launched)
			ask_to_stop(&sched->threads[i]->worker);
	for (unsigned i = 0; i < sched->count; i++) {
		if (sched->threads[i]->launched)
			rte_eal_wait_lcore(sched->threads[i]->lcore);
		sched->threads[i]->launched = false;
	}
	sched->started = false;
}

void weft_sched_run_main(struct weft_sched *sched)
{
	struct weft_worker_thread *thread = weft_observe(sched->main);

	if (thread && sched->started)
		run_lcore(thread);
}

void weft_sched_interrupt(struct weft_sched *sched)
{
	__atomic_store_n(&sched->interrupted, true, __ATOMIC_SEQ_CST);

	struct weft_worker_thread *thread = __atomic_load_n(&sched->main, __ATOMIC_SEQ_CST);
	if (thread)
		ask_to_stop(&thread->worker);
}

static bool has_other_worker(const struct weft_sched *sched,
			     const struct weft_worker_thread *thread)
{
	for (unsigned i = 0; i < sched->count; i++)
		if (sched->threads[i] != thread && weft_thread_available(sched, sched->threads[i]))
			return true;
	return false;
}

/*
 * Pins the thread to its CPU again if necessary, and returns false if it cannot. When a CPU goes
 * offline the kernel lets its thread run anywhere, and may never bring it back.
 */
static bool keep_pinned(struct weft_sched *sched, const struct weft_worker_thread *thread)
{
	cpu_set_t wanted, actual;

	CPU_ZERO(&wanted);
	CPU_SET(thread->cpu.id, &wanted);
	if (pthread_getaffinity_np(thread->pthread, sizeof(actual), &actual) == 0 &&
	    CPU_EQUAL(&wanted, &actual))
		return true;
	if (pthread_setaffinity_np(thread->pthread, sizeof(wanted), &wanted) != 0)
		return false;
	weft_log(sched->parts.log, WEFT_LOG_INFO, "lcore %u is back on CPU %d", thread->lcore,
		 thread->cpu.id);
	return true;
}

/*
 * Takes a worker out of service while its CPU is offline or its thread is not polling, unless it is
 * the last worker. Returns whether anything changed.
 */
static bool update_availability(struct weft_sched *sched, struct weft_worker_thread *thread,
				uint64_t now_ms)
{
	const bool running = weft_observe(thread->worker.running);
	const bool offline = running && thread->cpu.id >= 0 && !keep_pinned(sched, thread) &&
			     has_other_worker(sched, thread);

	if (thread == sched->main && running)
		sched->main_seen_ms = now_ms;

	/* A program need not call weft_run(): the other lcores then do the main one's share. */
	const bool absent = thread == sched->main &&
			    now_ms > sched->main_seen_ms + MAIN_TIMEOUT_MS &&
			    has_other_worker(sched, thread);
	const bool changed = offline != thread->offline || absent != thread->absent;

	if (offline && !thread->offline)
		weft_log(sched->parts.log, WEFT_LOG_WARNING,
			 "CPU %d is offline or outside the cpuset, so lcore %u gives up its queues",
			 thread->cpu.id, thread->lcore);
	thread->offline = offline;
	thread->absent = absent;
	return changed;
}

void weft_sched_watch_workers(struct weft_sched *sched, uint64_t now_ms)
{
	bool changed = false;

	for (unsigned i = 0; i < sched->count && !sched->parts.attached_workers; i++)
		changed |= update_availability(sched, sched->threads[i], now_ms);
	if (changed)
		weft_sched_replan(sched);
}

int weft_sched_join(struct weft_sched *sched, struct weft_worker **worker, struct weft_error *error)
{
	if (!sched->parts.attached_workers)
		return weft_fail(
			error, EINVAL,
			"this engine runs its own workers: create it with attached_workers set");
	if (!sched->started)
		return weft_fail(error, EINVAL,
				 "the engine is not running: call weft_start() first");

	for (unsigned i = 0; i < sched->count; i++) {
		struct weft_worker_thread *thread = sched->threads[i];

		if (!thread->absent)
			continue;
		/* Registering gives the thread a mempool cache. A failure only costs speed. */
		thread->registered = rte_lcore_id() == LCORE_ID_ANY && rte_thread_register() == 0;
		thread->pthread = pthread_self();
		thread->cpu = locate_this_thread();
		thread->absent = false;
		weft_sched_replan(sched);
		*worker = &thread->worker;
		return 0;
	}
	return weft_fail(error, EUSERS, "all %u workers are attached: raise attached_workers",
			 sched->count);
}

void weft_sched_leave(struct weft_sched *sched, struct weft_worker *worker)
{
	struct weft_worker_thread *thread = sched->threads[worker->index];
	const uint64_t deadline = weft_now_ms() + LEAVE_TIMEOUT_MS;

	thread->absent = true;
	weft_sched_replan(sched);
	do
		weft_worker_step(worker);
	while ((worker->backlog || worker->holding) && weft_now_ms() < deadline);
	weft_runner_discard(worker->runner);
	weft_sender_discard(worker->sender);
	worker->backlog = worker->holding = false;
	if (thread->registered)
		rte_thread_unregister();
	thread->registered = false;
	thread->pthread = 0;
}
