/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An engine is created, configured, started, run and destroyed, in that order.
 *
 * Until weft_start() an engine needs no EAL and touches no device, so a whole configuration can be
 * checked first. The same calls change it afterwards, under traffic.
 */
#pragma once

#include <weft/error.h>

WEFT_BEGIN_API

struct weft_config {
	struct weft_log log;
	/* Use the portable primitives even where the CPU has AVX2. */
	bool portable;
	/* Give each port a buffer pool of its own, instead of one for each NUMA node. */
	bool pool_per_port;
	/* Take buffers from any NUMA node. */
	bool ignore_numa;
	/*
	 * If this is 0, a worker runs on each of the EAL's lcores, the main one inside weft_run().
	 * Otherwise the engine runs none, and this many application threads may attach.
	 */
	unsigned attached_workers;
	/* How many mbufs the application may keep at a time. The pools are that much larger. */
	unsigned kept_mbufs;
	uint64_t reserved[8];
};

const char *weft_version(void);

/*
 * Starts DPDK's EAL, for an application that does not do so itself; it then ends with
 * rte_eal_cleanup(). argv[0] is the program's name, and what follows a "--" is ignored. No PCI
 * device is probed unless the arguments choose some (-a, -b), or `probe_all` is set. Call it
 * once in a process, on the main thread.
 */
int weft_eal_init(int argc, char *const argv[], bool probe_all, struct weft_error *error);

/* `config` may be NULL. The engine is the caller's until weft_destroy(). */
int weft_create(const struct weft_config *config, struct weft **created, struct weft_error *error);

/*
 * Probes and starts the ports, then the workers. Needs the EAL; call it on the main lcore.
 * If a device or a worker fails to start, the engine is left stopped.
 */
int weft_start(struct weft *weft, struct weft_error *error);

/* Forwards on the main lcore, where it must be called, until weft_interrupt(). */
void weft_run(struct weft *weft);

/* Makes weft_run() return, now or as soon as it is called. Safe in a signal handler. */
void weft_interrupt(struct weft *weft);

/*
 * Stops workers and ports for good, and drops what is still queued. Counters stay readable.
 * weft_run() must have returned and every thread detached. Fails if a buffer is missing from
 * its pool, but stops all the same.
 */
int weft_stop(struct weft *weft, struct weft_error *error);

/* Stops the engine if need be, and frees it. No other call may be under way. NULL is allowed. */
void weft_destroy(struct weft *weft);

/*
 * Keeps other threads' calls out, so that several calls act as one. These nest. Workers forward
 * meanwhile, but no neighbour is learnt and no link is watched, so be brief.
 */
void weft_lock(struct weft *weft);
void weft_unlock(struct weft *weft);

/* An application may poll from its own threads; see `attached_workers`. */
struct weft_worker;

/*
 * Makes the calling thread a worker of a started engine, and gives it a share of the queues. The
 * handle is the engine's, and valid until weft_worker_detach(). Between polls the thread may make
 * any call, and holds up no other; its own queues wait for it.
 */
int weft_worker_attach(struct weft *weft, struct weft_worker **worker, struct weft_error *error);

/* Runs one poll round on the attached thread, without sleeping. Returns the packets received. */
unsigned weft_worker_poll(struct weft_worker *worker);

/* Hands the thread's queues to the other workers. Call it on the attached thread. */
void weft_worker_detach(struct weft *weft, struct weft_worker *worker);

WEFT_END_API
