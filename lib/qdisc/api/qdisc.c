/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/core.h"
#include "qdisc/tx.h"

int weft_qdisc_set(struct weft *weft, const char *name, const struct weft_qdisc_config *config,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_port *port = weft_engine_port(weft, name, error);
	struct weft_qdisc_info before;

	if (!port)
		return -ENODEV;
	weft_tx_describe(weft->tx, port, WEFT_ALL_WORKERS, &before);

	const int status = weft_tx_configure(weft->tx, port, config, error) ?:
		weft_engine_provide(weft, error) ?: weft_tx_apply(weft->tx, port, error);

	if (status < 0)
		weft_tx_configure(weft->tx, port, &before.config, NULL);
	return status;
}

int weft_qdisc_get(struct weft *weft, const char *name, int worker, struct weft_qdisc_info *info,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *port = weft_engine_port(weft, name, error);

	if (!port)
		return -ENODEV;
	if (worker != WEFT_ALL_WORKERS && (unsigned)worker >= weft->workers)
		return weft_fail(error, EINVAL, "there is no worker %d: the engine has %u", worker,
				 weft->workers);
	weft_tx_describe(weft->tx, port, worker, info);
	return 0;
}
