/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls of <weft/route.h> that add, delete and list VRFs. */
#include "ip/vrf.h"

#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "core/core.h"
#include "ip/routes.h"

/* Returns a free number for a VRF with this table, or fails. */
static int choose_number(const struct weft_router *router, uint32_t table, struct weft_error *error)
{
	int free_number = 0;

	if (table >= RT_TABLE_COMPAT && table <= RT_TABLE_LOCAL)
		return weft_fail(error, EINVAL, "Linux keeps table %u for itself; expected another",
				 table);
	for (unsigned number = WEFT_MAX_VRFS; number; number--) {
		const struct weft_vrf_tables *other = router->vrfs[number];

		if (!other)
			free_number = number;
		else if (table && other->table == table)
			return weft_fail(error, EEXIST, "VRF %s has table %u; expected another",
					 router->net.ifaces[other->iface].name, table);
	}
	return free_number
		       ?: weft_fail(error, ENOSPC, "the limit of %d VRFs is reached",
				    WEFT_MAX_VRFS);
}

int weft_vrf_add(struct weft *weft, const struct weft_vrf *vrf, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int number = weft_iface_check_name(weft->net, vrf->name, error)
				   ?: choose_number(weft->router, vrf->table, error);

	if (number < 0)
		return number;

	struct weft_vrf_tables *tables = malloc(sizeof(*tables));
	if (!tables)
		return weft_fail_memory(error, "a VRF");
	weft_vrf_tables_init(weft->router, tables, number);
	tables->table = vrf->table;

	const struct weft_iface model = {.kind = &weft_vrf_kind,
					 .parent = WEFT_NO_IFACE,
					 .port = WEFT_NO_PORT,
					 .vrf = number,
					 .loopback = true};
	const int index = weft_iface_add(weft->net, vrf->name, &model, error);
	if (index < 0) {
		weft_vrf_tables_destroy(weft->router, number);
		return index;
	}
	tables->iface = index;
	weft_iface_set_link(weft->net, index, weft->net->ifaces[WEFT_LOOPBACK].link);
	return 0;
}

int weft_vrf_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	const int number = weft_vrf_find(weft->router, name ?: "", error);

	if (number < 0)
		return number;

	struct weft_vrf_tables *tables = weft->router->vrfs[number];
	const unsigned members = weft->net->ifaces[tables->iface].members;

	if (members)
		return weft_fail(
			error, EBUSY,
			"VRF %s still has %u member%s; use `interface set DEV nomaster` first",
			name, members, members == 1 ? "" : "s");
	if (tables->endpoints)
		return weft_fail(error, EBUSY, "VRF %s still has endpoints; delete those first",
				 name);
	weft_iface_del(weft->net, tables->iface);
	weft_routes_flush(&tables->ribs[false]);
	weft_routes_flush(&tables->ribs[true]);
	weft_rcu_synchronize(&weft->rcu);
	weft_vrf_tables_destroy(weft->router, number);
	return 0;
}

int weft_vrf_walk(struct weft *weft, int (*visit)(const struct weft_vrf *, void *context),
		  void *context)
{
	WEFT_LOCKED_BULK(weft);
	int status = 0;

	for (unsigned index = 0; index < weft->net->iface_end && !status; index++) {
		const struct weft_iface *iface = &weft->net->ifaces[index];

		if (iface->kind != &weft_vrf_kind)
			continue;

		const struct weft_vrf_tables *tables = weft->router->vrfs[iface->vrf];
		status = visit(
			&(struct weft_vrf){iface->name, tables->table, iface->members,
					   tables->ribs[false].routes + tables->ribs[true].routes},
			context);
	}
	return status;
}
