/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A TX path is the backlogs (software queues) in front of a port's TX queues. A plain FIFO has one
 * backlog for each TX queue in use. A scheduled port, which has a discipline, a rate or priority
 * bands, has one that all workers share. A new path inherits the packets of the one it replaces.
 */
#include "qdisc/path.h"

#include <stdlib.h>

#include <rte_cycles.h>

#include "base/bits.h"
#include "base/memory.h"
#include "base/rcu.h"
#include "qdisc/fq_codel.h"
#include "qdisc/vlan_shaper.h"

enum {
	INPUT_RING = 512, /* The ring before a discipline fills only while the drainer is away. */
	POLICY_BAND = 128, /* Each band that a policy adds holds this many packets. */
};

static unsigned count_backlogs(const struct weft_port *port,
			       const struct weft_qdisc_settings *settings, unsigned workers)
{
	return weft_qdisc_is_scheduled(settings) ? 1 : RTE_MIN(port->tx_queues, workers);
}

/* Returns the limit of the urgent and of the background band, or 0 if there are no bands. */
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
	const unsigned in_dispatcher = config.limit + WEFT_QDISC_BURST;

	if (!weft_qdisc_is_scheduled(settings))
		return count_backlogs(port, settings, workers) * config.limit + in_dispatcher;
	return INPUT_RING + in_dispatcher + 2 * band_limit(&config, settings->urgent) +
	       (settings->vlan_count ? WEFT_VLAN_SHARED_LIMIT : 0);
}

static bool init_dispatched(struct weft_backlog *backlog, const struct weft_port *port,
			    const struct weft_qdisc_config *config,
			    struct weft_discipline *discipline, unsigned ring_size)
{
	struct weft_dispatcher *dispatcher =
		discipline ? weft_dispatcher_create(port, config, discipline, rte_get_tsc_hz())
			   : NULL;

	return dispatcher && weft_backlog_init(backlog, NULL, dispatcher, ring_size);
}

static bool init_scheduled(struct weft_tx_path *path, const struct weft_port *port,
			   const struct weft_qdisc_config *config,
			   const struct weft_qdisc_settings *settings)
{
	const unsigned bands = band_limit(config, settings->urgent);
	struct weft_discipline *discipline =
		config->kind == WEFT_QDISC_FQ_CODEL
			? weft_fq_codel_create(config, rte_get_tsc_hz(), NULL)
			: weft_fifo_create(config->limit);

	if (discipline && bands)
		discipline = weft_bands_create(discipline, bands);
	if (discipline && settings->vlan_count)
		discipline = weft_vlan_shaper_create(discipline, rte_get_tsc_hz());
	if (!init_dispatched(&path->backlogs[0], port, config, discipline, INPUT_RING))
		return false;
	path->dispatcher = path->backlogs[0].dispatcher;
	path->dispatcher->classifier.by_vlan = settings->vlan_count;
	for (unsigned vlan = 0; vlan < WEFT_VLAN_IDS && settings->vlan_count; vlan++)
		if (settings->vlans[vlan] &&
		    !weft_tx_path_set_vlan(path, vlan, settings->vlans[vlan], false, NULL))
			return false;
	return true;
}

static bool init_plain(struct weft_tx_path *path, const struct weft_port *port,
		       const struct weft_qdisc_config *config, unsigned workers)
{
	for (unsigned i = 0; i < path->backlog_count; i++) {
		struct weft_backlog *backlog = &path->backlogs[i];

		if (!weft_backlog_init(backlog, &port->txq[i], NULL, config->limit))
			return false;
		backlog->exclusive = i + path->backlog_count >= workers;
		backlog->ahead = &path->inherited;
	}
	return init_dispatched(&path->inherited, port, config, weft_fifo_create(config->limit), 1);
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
	struct weft_tx_path *path = weft_zalloc(sizeof(*path) + count * sizeof(path->backlogs[0]));

	if (!path)
		return NULL;
	path->urgent = settings->urgent;
	path->backlog_count = count;
	/* A worker keeps its TX queue on every path, so the device cannot reorder its packets. */
	for (unsigned worker = 0; worker < workers; worker++) {
		path->of_worker[worker].backlog = &path->backlogs[worker % count];
		path->of_worker[worker].txq = &port->txq[worker % port->tx_queues];
	}
	if (weft_qdisc_is_scheduled(settings) ? init_scheduled(path, port, &config, settings)
					      : init_plain(path, port, &config, workers))
		return path;
	free_path(path);
	return NULL;
}

void weft_tx_path_destroy(struct weft_tx_path *path, const struct weft_tx_counters *counters)
{
	if (!path)
		return;
	if (!path->dispatcher)
		weft_backlog_purge(&path->inherited, WEFT_DROP_QDISC_FLUSHED, counters);
	for (unsigned i = 0; i < path->backlog_count; i++)
		weft_backlog_purge(&path->backlogs[i], WEFT_DROP_QDISC_FLUSHED, counters);
	free_path(path);
}

void weft_tx_path_inherit(struct weft_tx_path *path, struct weft_tx_path *previous, unsigned worker,
			  const struct weft_tx_counters *counters)
{
	struct weft_backlog *to = path->dispatcher ? &path->backlogs[0] : &path->inherited;

	/* A worker that still uses the previous path must not overtake the packets that move. */
	for (unsigned i = 0; i < previous->backlog_count; i++)
		weft_publish(previous->backlogs[i].closed, true);
	if (!previous->dispatcher)
		weft_backlog_transfer(&previous->inherited, to, counters);
	weft_backlog_transfer(previous->of_worker[worker].backlog, to, counters);
}

bool weft_tx_path_set_vlan(struct weft_tx_path *path, unsigned vlan, struct weft_vlan_qdisc *qdisc,
			   bool discard, const struct weft_tx_counters *counters)
{
	struct weft_dispatcher *dispatcher = path->dispatcher;
	uint64_t *shaped = &dispatcher->classifier.shaped_vlans[vlan / 64];
	struct weft_vlan_class *class =
		qdisc ? weft_vlan_class_create(dispatcher->discipline, qdisc) : NULL;

	if (qdisc && !class)
		return false;
	weft_backlog_borrow(&path->backlogs[0]);
	class = weft_vlan_shaper_replace(dispatcher->discipline, vlan, class, discard, rte_rdtsc(),
					 counters);
	weft_dispatcher_publish(dispatcher);
	weft_publish(*shaped,
		     qdisc ? *shaped | weft_bit(vlan % 64) : *shaped & ~weft_bit(vlan % 64));
	weft_backlog_give_back(&path->backlogs[0]);
	weft_vlan_class_destroy(class);
	return true;
}

void weft_tx_path_describe(const struct weft_tx_path *path, int worker,
			   struct weft_qdisc_info *info)
{
	/* Worker 0 stands for all, because if any TX queue is shared, the first one is. */
	const struct weft_backlog *own =
		path->of_worker[worker == WEFT_ALL_WORKERS ? 0 : worker].backlog;

	info->mode = path->dispatcher ? "scheduled" : own->exclusive ? "exclusive" : "shared";
	info->backlog = path->dispatcher ? 0 : weft_backlog_length(&path->inherited);
	for (unsigned i = 0; i < path->backlog_count; i++)
		if (worker == WEFT_ALL_WORKERS || &path->backlogs[i] == own)
			info->backlog += weft_backlog_length(&path->backlogs[i]);
	if (path->dispatcher)
		info->byte_limit =
			__atomic_load_n(&path->dispatcher->pacer.byte_limit, __ATOMIC_RELAXED);
}
