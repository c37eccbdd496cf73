/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control thread keeps each port's qdisc settings here, and builds the port's TX path from
 * them. A TX path is the backlogs (software queues) in front of the NIC's TX queues. A change of
 * settings builds a new path, and swaps it in under traffic. A sender is one worker's TX buffers.
 *
 * A port is `urgent` while its policy asks for low latency. Its path then has priority bands and a
 * byte queue limit.
 */
#include "qdisc/tx.h"

#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/path.h"
#include "qdisc/sender.h"

struct weft_tx {
	struct weft_tx_path *paths[WEFT_MAX_PORTS]; /* Workers read nothing else here. */
	struct weft_rcu *rcu;
	struct weft_counters *counters;
	const struct weft_log *log;
	unsigned workers;
	uint32_t last_serial;
	struct weft_sender *senders[WEFT_MAX_WORKERS];
	struct weft_qdisc_settings settings[WEFT_MAX_PORTS];
	struct weft_qdisc_stats stats[WEFT_MAX_PORTS]; /* The control thread counts in these. */
};

struct weft_tx *weft_tx_create(struct weft_rcu *rcu, struct weft_counters *counters,
			       const struct weft_log *log, struct weft_error *error)
{
	struct weft_tx *tx = weft_zalloc(sizeof(*tx));

	if (!tx) {
		weft_fail_memory(error, "the transmit side");
		return NULL;
	}
	tx->rcu = rcu;
	tx->counters = counters;
	tx->log = log;
	return tx;
}

static struct weft_tx_counters counters_of(struct weft_tx *tx, unsigned port)
{
	return (struct weft_tx_counters){tx->counters, &tx->stats[port]};
}

static void clear_settings(struct weft_qdisc_settings *settings)
{
	for (unsigned vlan = 0; vlan < WEFT_VLAN_IDS && settings->vlans; vlan++)
		free(settings->vlans[vlan]);
	free(settings->vlans);
	*settings = (struct weft_qdisc_settings){0};
}

void weft_tx_destroy(struct weft_tx *tx)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS && tx; port++)
		clear_settings(&tx->settings[port]);
	while (tx && tx->workers)
		free(tx->senders[--tx->workers]);
	free(tx);
}

int weft_tx_start(struct weft_tx *tx, unsigned workers, struct weft_counters *const *counters,
		  struct weft_error *error)
{
	while (tx->workers < workers) {
		struct weft_sender *sender = weft_zalloc(sizeof(*sender));

		if (!sender)
			return weft_fail_memory(error, "a worker's TX buffers");
		sender->worker = tx->workers;
		sender->counters = counters[tx->workers];
		sender->paths = tx->paths;
		tx->senders[tx->workers++] = sender;
	}
	return 0;
}

struct weft_sender **weft_tx_senders(struct weft_tx *tx)
{
	return tx->senders;
}

unsigned weft_tx_capacity(const struct weft_tx *tx, const struct weft_port *port)
{
	struct weft_qdisc_settings normal = tx->settings[port->index], urgent = normal;

	normal.urgent = false;
	urgent.urgent = true;
	return RTE_MAX(weft_tx_path_capacity(port, &normal, tx->workers),
		       weft_tx_path_capacity(port, &urgent, tx->workers));
}

/* Workers go on sending throughout, some on the old path and some on the new one. */
static void replace_path(struct weft_tx *tx, unsigned port, struct weft_tx_path *path)
{
	const struct weft_tx_counters counters = counters_of(tx, port);
	struct weft_tx_path *old = tx->paths[port];

	/*
	 * On a `settled` path, a worker that has a TX queue to itself sends without the queue's
	 * lock. The two paths will share the TX queues, so first every worker must stop that.
	 */
	weft_publish(old->settled, false);
	weft_rcu_synchronize(tx->rcu);

	path->previous = old;
	weft_publish(tx->paths[port], path);
	weft_rcu_synchronize(tx->rcu);

	/*
	 * A worker moves its queued packets to the new path when it next flushes. This moves those
	 * of workers that have not flushed yet. They still have the port marked for a retry, so
	 * they will drain the new path. Worker N uses backlog N, so the loop reaches every backlog.
	 */
	for (unsigned worker = 0; worker < old->backlog_count; worker++)
		weft_tx_path_inherit(path, old, worker, &counters);
	weft_publish(path->previous, NULL);
	weft_publish(path->settled, true);
	weft_rcu_synchronize(tx->rcu);
	weft_tx_path_destroy(old, &counters);
}

int weft_tx_attach(struct weft_tx *tx, struct weft_port *port, struct weft_error *error)
{
	struct weft_tx_path *path =
		weft_tx_path_create(port, &tx->settings[port->index], tx->workers);

	if (!path)
		return weft_fail(error, ENOMEM, "out of memory for the qdisc of port %s",
				 port->config.name);
	/* By this number a worker sees that the path has changed since its last flush. */
	path->serial = ++tx->last_serial;
	if (tx->paths[port->index]) {
		replace_path(tx, port->index, path);
	} else {
		path->settled = true;
		weft_publish(tx->paths[port->index], path);
	}
	return 0;
}

void weft_tx_detach(struct weft_tx *tx, struct weft_port *port)
{
	const struct weft_tx_counters counters = counters_of(tx, port->index);
	struct weft_tx_path *path = tx->paths[port->index];

	if (!path)
		return;
	weft_publish(tx->paths[port->index], NULL);
	weft_rcu_synchronize(tx->rcu);
	weft_tx_path_destroy(path, &counters);
}

void weft_tx_forget(struct weft_tx *tx, struct weft_port *port)
{
	clear_settings(&tx->settings[port->index]);
	tx->stats[port->index] = (struct weft_qdisc_stats){0};
	/* No worker writes these while the port is closed. */
	for (unsigned worker = 0; worker < tx->workers; worker++)
		tx->senders[worker]->buffers[port->index].stats = (struct weft_qdisc_stats){0};
}

int weft_tx_configure(struct weft_tx *tx, struct weft_port *port,
		      const struct weft_qdisc_config *config, struct weft_error *error)
{
	const int status = weft_qdisc_check(config, error);

	if (status == 0)
		tx->settings[port->index].config = *config;
	return status;
}

int weft_tx_apply(struct weft_tx *tx, struct weft_port *port, struct weft_error *error)
{
	return tx->paths[port->index] ? weft_tx_attach(tx, port, error) : 0;
}

void weft_tx_set_urgent(struct weft_tx *tx, struct weft_port *port, bool urgent)
{
	struct weft_qdisc_settings *settings = &tx->settings[port->index];
	struct weft_error error;

	if (settings->urgent == urgent)
		return;
	settings->urgent = urgent;
	if (weft_tx_apply(tx, port, &error) < 0) {
		settings->urgent = !urgent;
		weft_log(tx->log, WEFT_LOG_ERROR, "%s: it transmits as under its former policy",
			 error.message);
	}
}

void weft_tx_describe(const struct weft_tx *tx, const struct weft_port *port, int worker,
		      struct weft_qdisc_info *info)
{
	const struct weft_qdisc_settings *settings = &tx->settings[port->index];

	*info = (struct weft_qdisc_info){
		.config = settings->config,
		.effective = weft_qdisc_effective(&settings->config),
		.urgent = settings->urgent,
		.mode = "",
	};
	if (tx->paths[port->index])
		weft_tx_path_describe(tx->paths[port->index], worker, info);
	if (worker == WEFT_ALL_WORKERS)
		info->stats = tx->stats[port->index];
	for (unsigned i = 0; i < tx->workers; i++)
		if (worker == WEFT_ALL_WORKERS || (int)i == worker)
			weft_qdisc_stats_add(&info->stats,
					     &tx->senders[i]->buffers[port->index].stats);
}

/* Takes a VLAN out of a port's settings. No path may refer to it. */
static void forget_vlan(struct weft_qdisc_settings *settings, unsigned vlan)
{
	free(settings->vlans[vlan]);
	settings->vlans[vlan] = NULL;
	settings->vlan_count--;
}

static struct weft_vlan_qdisc *add_vlan(struct weft_qdisc_settings *settings, unsigned vlan)
{
	if (!settings->vlans)
		settings->vlans = calloc(WEFT_VLAN_IDS, sizeof(struct weft_vlan_qdisc *));
	if (!settings->vlans)
		return NULL;
	if (!settings->vlans[vlan]) {
		settings->vlans[vlan] = weft_zalloc(sizeof(struct weft_vlan_qdisc));
		settings->vlan_count += settings->vlans[vlan] != NULL;
	}
	return settings->vlans[vlan];
}

int weft_tx_shape_vlan(struct weft_tx *tx, struct weft_port *port, unsigned vlan,
		       const struct weft_qdisc_config *config, struct weft_error *error)
{
	const struct weft_tx_counters counters = counters_of(tx, port->index);
	struct weft_qdisc_settings *settings = &tx->settings[port->index];
	struct weft_tx_path *path = tx->paths[port->index];
	int status = weft_vlan_qdisc_check(config, error);

	if (status < 0)
		return status;

	struct weft_vlan_qdisc *qdisc = add_vlan(settings, vlan);
	if (!qdisc)
		return weft_fail_memory(error, "a VLAN's qdisc");

	const struct weft_qdisc_config before = qdisc->config;
	qdisc->config = *config;
	/* Only a port's first shaped VLAN needs a new path. */
	if (!path || !weft_tx_path_shapes_vlans(path))
		status = weft_tx_apply(tx, port, error);
	else if (!weft_tx_path_set_vlan(path, vlan, qdisc, false, &counters))
		status = weft_fail_memory(error, "a VLAN's qdisc");

	if (status < 0 && before.rate)
		qdisc->config = before;
	else if (status < 0)
		forget_vlan(settings, vlan);
	return status;
}

void weft_tx_unshape_vlan(struct weft_tx *tx, struct weft_port *port, unsigned vlan, bool discard)
{
	const struct weft_tx_counters counters = counters_of(tx, port->index);
	struct weft_qdisc_settings *settings = &tx->settings[port->index];

	if (!settings->vlans || !settings->vlans[vlan])
		return;
	if (tx->paths[port->index])
		weft_tx_path_set_vlan(tx->paths[port->index], vlan, NULL, discard, &counters);
	forget_vlan(settings, vlan);
	/* If this fails the port keeps a shaper with no VLANs, which is only a little slower. */
	if (!settings->vlan_count)
		weft_tx_apply(tx, port, NULL);
}

bool weft_tx_describe_vlan(const struct weft_tx *tx, const struct weft_port *port, unsigned vlan,
			   struct weft_qdisc_info *info)
{
	const struct weft_qdisc_settings *settings = &tx->settings[port->index];
	const struct weft_vlan_qdisc *qdisc = settings->vlans ? settings->vlans[vlan] : NULL;

	if (!qdisc)
		return false;
	*info = (struct weft_qdisc_info){
		.config = qdisc->config,
		.effective = weft_vlan_qdisc_effective(&qdisc->config),
		.mode = tx->paths[port->index] ? "scheduled" : "",
		.backlog = __atomic_load_n(&qdisc->backlog, __ATOMIC_RELAXED),
	};
	weft_qdisc_stats_add(&info->stats, &qdisc->stats);
	return true;
}
