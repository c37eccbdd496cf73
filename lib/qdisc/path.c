/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/path.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_random.h>

#include "base/memory.h"
#include "base/rcu.h"

enum {
	INPUT_RING = 512, /* before a discipline; it fills only while the drainer is away */
	POLICY_BAND = 128, /* packets in each of the bands that a policy adds */
};

static unsigned count_backlogs(const struct weft_port *port,
			       const struct weft_qdisc_settings *settings, unsigned workers)
{
	return weft_qdisc_is_scheduled(settings) ? 1 : RTE_MIN(port->tx_queues, workers);
}

/* The limit of the urgent and of the background band; 0 if there are none. */
static unsigned band_limit(const struct weft_qdisc_config *config, bool urgent)
{
	if (config->kind == WEFT_QDISC_PRIO)
		return config->limit;
	return urgent ? RTE_MIN(config->limit, (unsigned)POLICY_BAND) : 0;
}

unsigned weft_tx_path_capacity(const struct weft_port *port,
			       const struct weft_qdisc_settings *settings, unsigned workers)
{
	const struct weft_qdisc_config config = weft_qdisc_effective(&settings->config);

	if (!weft_qdisc_is_scheduled(settings))
		return (count_backlogs(port, settings, workers) + 1) * config.limit;
	return INPUT_RING + config.limit + 2 * band_limit(&config, settings->urgent) +
	       WEFT_DISPATCH_BURST;
}

static bool init_scheduled(struct weft_tx_path *path, const struct weft_port *port,
			   const struct weft_qdisc_config *config, bool urgent)
{
	struct weft_backlog *backlog = &path->backlogs[0];
	const unsigned bands = band_limit(config, urgent);
	const uint64_t hz = rte_get_tsc_hz();

	if (!weft_backlog_init(backlog, NULL, INPUT_RING, false))
		return false;

	struct weft_discipline *discipline = config->kind == WEFT_QDISC_FQ_CODEL
						     ? weft_fq_codel_create(config, hz, rte_rand())
						     : weft_fifo_create(config->limit);

	if (discipline && bands)
		discipline = weft_bands_create(discipline, bands, config->kind == WEFT_QDISC_PRIO);
	if (discipline)
		backlog->dispatcher = weft_dispatcher_create(port, config, discipline, hz);
	return backlog->dispatcher;
}

static bool init_direct(struct weft_tx_path *path, const struct weft_port *port, unsigned limit,
			unsigned workers)
{
	for (unsigned i = 0; i < path->backlog_count; i++) {
		const bool exclusive = i + path->backlog_count >= workers;

		if (!weft_backlog_init(&path->backlogs[i], &port->txq[i], limit, exclusive))
			return false;
	}
	return true;
}

static void free_path(struct weft_tx_path *path)
{
	weft_backlog_fini(&path->inherited);
	for (unsigned i = 0; i < path->backlog_count; i++)
		weft_backlog_fini(&path->backlogs[i]);
	free(path);
}

struct weft_tx_path *weft_tx_path_create(const struct weft_port *port,
					 const struct weft_qdisc_settings *settings,
					 unsigned workers)
{
	const struct weft_qdisc_config config = weft_qdisc_effective(&settings->config);
	const unsigned count = count_backlogs(port, settings, workers);
	const bool scheduled = weft_qdisc_is_scheduled(settings);
	struct weft_tx_path *path = weft_zalloc(sizeof(*path) + count * sizeof(path->backlogs[0]));

	if (!path)
		return NULL;
	path->backlog_count = count;
	for (unsigned worker = 0; worker < workers; worker++)
		path->of_worker[worker] = &path->backlogs[worker % count];
	if (weft_backlog_init(&path->inherited, &port->txq[0], scheduled ? 1 : config.limit,
			      false) &&
	    (scheduled ? init_scheduled(path, port, &config, settings->urgent)
		       : init_direct(path, port, config.limit, workers)))
		return path;
	free_path(path);
	return NULL;
}

static void inherit(struct weft_tx_path *path, struct weft_backlog *from,
		    const struct weft_tx_counters *counters)
{
	struct weft_dispatcher *dispatcher = path->backlogs[0].dispatcher;
	const uint64_t now = rte_rdtsc();
	struct rte_mbuf *mbuf;

	while ((mbuf = weft_backlog_pop(from, counters))) {
		if (dispatcher)
			weft_dispatcher_push(dispatcher, mbuf, now, counters);
		else if (!weft_backlog_enqueue(&path->inherited, &mbuf, 1))
			weft_qdisc_drop(counters, &mbuf, 1, WEFT_DROP_QDISC_FULL);
	}
}

/* Whoever owned a backlog of the old path still owns the port's, and so drains the new one. */
void weft_tx_path_open(struct weft_tx_path *path, struct weft_tx_path *old,
		       const struct weft_tx_counters *counters)
{
	if (old) {
		inherit(path, &old->inherited, counters);
		for (unsigned i = 0; i < old->backlog_count; i++)
			inherit(path, &old->backlogs[i], counters);
	}
	weft_publish(path->state,
		     weft_backlog_length(&path->inherited) ? WEFT_PATH_INHERITING : WEFT_PATH_OPEN);
}

void weft_tx_path_destroy(struct weft_tx_path *path, const struct weft_tx_counters *counters)
{
	if (!path)
		return;
	weft_backlog_purge(&path->inherited, WEFT_DROP_QDISC_FLUSHED, counters);
	for (unsigned i = 0; i < path->backlog_count; i++)
		weft_backlog_purge(&path->backlogs[i], WEFT_DROP_QDISC_FLUSHED, counters);
	free_path(path);
}

void weft_tx_path_describe(const struct weft_tx_path *path, int worker,
			   struct weft_qdisc_info *info)
{
	/* If any TX queue is shared, the first is. */
	const struct weft_backlog *own = path->of_worker[worker == WEFT_ALL_WORKERS ? 0 : worker];

	info->mode = own->dispatcher ? "scheduled" : own->exclusive ? "exclusive" : "shared";
	info->backlog = weft_backlog_length(&path->inherited);
	for (unsigned i = 0; i < path->backlog_count; i++)
		if (worker == WEFT_ALL_WORKERS || &path->backlogs[i] == own)
			info->backlog += weft_backlog_length(&path->backlogs[i]);
	if (own->dispatcher)
		info->byte_limit = __atomic_load_n(&own->dispatcher->byte_limit, __ATOMIC_RELAXED);
}
