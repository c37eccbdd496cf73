/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the calls of <weft/qdisc.h>. */
#include "core/core.h"
#include "iface/net.h"
#include "port/api/ports.h"
#include "qdisc/tx.h"

/* A qdisc belongs to a port, or to one VLAN ID on a port. */
struct qdisc_place {
	struct weft_port *port;
	unsigned vlan; /* This is 0 for the port itself. */
};

static int find_place(struct weft *weft, const char *name, struct qdisc_place *place,
		      struct weft_error *error)
{
	const int index = weft_iface_find(weft->net, name, error);

	if (index < 0)
		return index;

	const struct weft_iface *iface = &weft->net->ifaces[index];
	if (index < WEFT_MAX_PORTS)
		*place = (struct qdisc_place){weft->ports[index], 0};
	else if (iface->vlan && iface->parent < WEFT_MAX_PORTS)
		*place = (struct qdisc_place){weft->ports[iface->parent], iface->vlan};
	else
		return weft_fail(error, EOPNOTSUPP,
				 "%s cannot have a qdisc: only a port or a VLAN of a port can",
				 name);
	return 0;
}

static int set_port_qdisc(struct weft *weft, struct weft_port *port,
			  const struct weft_qdisc_config *config, struct weft_error *error)
{
	struct weft_qdisc_info before;

	weft_tx_describe(weft->tx, port, WEFT_ALL_WORKERS, &before);

	const int status = weft_tx_configure(weft->tx, port, config, error) ?:
		weft_engine_provide(weft, error) ?: weft_tx_apply(weft->tx, port, error);

	if (status < 0)
		weft_tx_configure(weft->tx, port, &before.config, NULL);
	return status;
}

static bool is_default(const struct weft_qdisc_config *config)
{
	return config->kind == WEFT_QDISC_FIFO && !config->rate && !config->limit &&
	       !config->speed_mbps;
}

static int set_vlan_qdisc(struct weft *weft, struct qdisc_place place,
			  const struct weft_qdisc_config *config, struct weft_error *error)
{
	const unsigned capacity = weft_tx_capacity(weft->tx, place.port);

	if (is_default(config)) {
		weft_tx_unshape_vlan(weft->tx, place.port, place.vlan, false);
		return 0;
	}

	int status = weft_tx_shape_vlan(weft->tx, place.port, place.vlan, config, error);
	/* Only a port's first shaped VLAN adds to what the port can hold. */
	if (status < 0 || weft_tx_capacity(weft->tx, place.port) == capacity)
		return status;
	status = weft_engine_provide(weft, error);
	if (status < 0)
		weft_tx_unshape_vlan(weft->tx, place.port, place.vlan, false);
	return status;
}

int weft_qdisc_set(struct weft *weft, const char *name, const struct weft_qdisc_config *config,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct qdisc_place place = {NULL};
	const int status = find_place(weft, name, &place, error);

	if (status < 0)
		return status;
	return place.vlan ? set_vlan_qdisc(weft, place, config, error)
			  : set_port_qdisc(weft, place.port, config, error);
}

int weft_qdisc_get(struct weft *weft, const char *name, int worker, struct weft_qdisc_info *info,
		   struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct qdisc_place place = {NULL};
	const int status = find_place(weft, name, &place, error);

	if (status < 0)
		return status;
	if (worker != WEFT_ALL_WORKERS && place.vlan)
		return weft_fail(error, EINVAL, "a VLAN's qdisc does not count by worker");
	if (worker != WEFT_ALL_WORKERS && (unsigned)worker >= weft->workers)
		return weft_fail(error, EINVAL, "there is no worker %d: the engine has %u", worker,
				 weft->workers);
	if (!place.vlan)
		weft_tx_describe(weft->tx, place.port, worker, info);
	else if (!weft_tx_describe_vlan(weft->tx, place.port, place.vlan, info))
		return weft_fail(error, ENOENT,
				 "VLAN %s has no qdisc of its own; `qdisc set` gives it one", name);
	return 0;
}
