/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/tx.h"

#include <stdlib.h>

#include "base/memory.h"
#include "qdisc/path.h"
#include "qdisc/sender.h"

struct weft_tx {
	struct weft_tx_path *paths[WEFT_MAX_PORTS]; /* all that workers read here */
	struct weft_rcu *rcu;
	struct weft_counters *counters;
	const struct weft_log *log;
	unsigned workers;
	uint32_t last_serial;
	struct weft_sender *senders[WEFT_MAX_WORKERS];
	struct weft_qdisc_settings settings[WEFT_MAX_PORTS];
	struct weft_qdisc_stats stats[WEFT_MAX_PORTS]; /* the control thread's */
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

void weft_tx_destroy(struct weft_tx *tx)
{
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
	const struct weft_qdisc_config *config = &tx->settings[port->index].config;
	const struct weft_qdisc_settings calm = {*config, false}, urgent = {*config, true};

	return RTE_MAX(weft_tx_path_capacity(port, &calm, tx->workers),
		       weft_tx_path_capacity(port, &urgent, tx->workers));
}

/* `path` is NULL to close the port. */
static void replace_path(struct weft_tx *tx, unsigned port, struct weft_tx_path *path)
{
	const struct weft_tx_counters counters = counters_of(tx, port);
	struct weft_tx_path *old = tx->paths[port];

	weft_publish(tx->paths[port], path);
	if (old)
		weft_rcu_synchronize(tx->rcu);
	if (path)
		weft_tx_path_open(path, old, &counters);
	weft_tx_path_destroy(old, &counters);
}

int weft_tx_attach(struct weft_tx *tx, struct weft_port *port, struct weft_error *error)
{
	struct weft_tx_path *path =
		weft_tx_path_create(port, &tx->settings[port->index], tx->workers);

	if (!path)
		return weft_fail(error, ENOMEM, "out of memory for the qdisc of port %s",
				 port->config.name);
	path->serial = ++tx->last_serial;
	replace_path(tx, port->index, path);
	return 0;
}

void weft_tx_detach(struct weft_tx *tx, struct weft_port *port)
{
	replace_path(tx, port->index, NULL);
}

void weft_tx_forget(struct weft_tx *tx, struct weft_port *port)
{
	tx->settings[port->index] = (struct weft_qdisc_settings){0};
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
