/* SPDX-License-Identifier: BSD-3-Clause */
/* <weft/interface.h> */
#include "core/core.h"
#include "iface/net.h"

int weft_vlan_add(struct weft *weft, const struct weft_vlan *vlan, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int status = weft_iface_add_vlan(weft->net, vlan, error);

	return status
		       ?: weft_modules_notify(
				  weft,
				  &(struct weft_event){WEFT_EVENT_ADDED,
						       weft_iface_find(weft->net, vlan->name, NULL),
						       vlan->name},
				  NULL);
}

int weft_vlan_del(struct weft *weft, const char *name, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = weft_iface_find(weft->net, name, error);

	if (iface < 0)
		return iface;
	if (iface < WEFT_MAX_PORTS)
		return weft_fail(error, EINVAL, "%s is a port; expected a VLAN", name);
	weft_modules_notify(weft, &(struct weft_event){WEFT_EVENT_DELETING, iface, name}, NULL);
	weft_iface_del(weft->net, iface);
	return 0;
}

int weft_vlan_walk(struct weft *weft, int (*visit)(const struct weft_vlan *, void *context),
		   void *context)
{
	WEFT_LOCKED(weft);
	const struct weft_iface *ifaces = weft->net->ifaces;
	int status = 0;

	for (unsigned n = WEFT_MAX_PORTS; n < weft->net->iface_end && !status; n++)
		if (ifaces[n].name[0])
			status = visit(&(struct weft_vlan){ifaces[n].name,
							   ifaces[ifaces[n].port].name,
							   ifaces[n].vlan},
				       context);
	return status;
}

static int iface_of(const struct weft *weft, const struct weft_address *address,
		    struct weft_error *error)
{
	return weft_prefix_check(&address->prefix, error)
		       ?: weft_iface_find(weft->net, address->dev, error);
}

int weft_address_add(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = iface_of(weft, address, error);
	const struct weft_iface_address added = {address->prefix, address->routeless};

	return iface < 0 ? iface : weft_iface_address_add(weft->net, iface, &added, error);
}

int weft_address_del(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = iface_of(weft, address, error);

	return iface < 0 ? iface
			 : weft_iface_address_del(weft->net, iface, &address->prefix, error);
}

int weft_address_walk(struct weft *weft, int (*visit)(const struct weft_address *, void *context),
		      void *context)
{
	WEFT_LOCKED(weft);
	int status = 0;

	for (unsigned index = 0; index < weft->net->iface_end && !status; index++) {
		const struct weft_iface *iface = &weft->net->ifaces[index];
		const struct weft_ip *link_local = &weft_link_of(weft->net, index)->link_local;

		for (unsigned n = 0; iface->addresses && n < iface->addresses->count && !status;
		     n++)
			status = visit(
				&(struct weft_address){
					iface->name, iface->addresses->list[n].prefix,
					.routeless = iface->addresses->list[n].routeless},
				context);
		if (iface->name[0] && link_local->family && !status)
			status = visit(&(struct weft_address){iface->name, {*link_local, 64}, true},
				       context);
	}
	return status;
}

void weft_icmp_rate_set(struct weft *weft, uint32_t per_second)
{
	weft_publish(weft->net->icmp_rate, per_second);
	weft_token_bucket_fill(&weft->net->icmp_bucket);
}

uint32_t weft_icmp_rate_get(struct weft *weft)
{
	return weft_observe(weft->net->icmp_rate);
}
