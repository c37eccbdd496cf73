/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls of <weft/interface.h> that concern IP. */
#include "ip/address.h"

#include "core/core.h"
#include "ip/announce.h"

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
	const struct weft_iface_address added = {address->prefix, address->routeless,
						 address->no_dad};

	weft_announce_soon(weft->router);
	return iface < 0 ? iface : weft_addresses_add(weft->router, iface, &added, error);
}

int weft_address_del(struct weft *weft, const struct weft_address *address,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int iface = iface_of(weft, address, error);

	return iface < 0 ? iface : weft_addresses_del(weft->router, iface, &address->prefix, error);
}

int weft_address_walk(struct weft *weft, int (*visit)(const struct weft_address *, void *context),
		      void *context)
{
	WEFT_LOCKED(weft);
	int status = 0;

	for (unsigned index = 0; index < weft->net->iface_end && !status; index++) {
		const struct weft_iface *iface = &weft->net->ifaces[index];
		const struct weft_ip link_local = weft_iface_link_local(iface);

		for (unsigned n = 0; iface->addresses && n < iface->addresses->count && !status;
		     n++)
			status = visit(
				&(struct weft_address){
					iface->name, iface->addresses->list[n].prefix,
					.routeless = iface->addresses->list[n].routeless,
					.no_dad = iface->addresses->list[n].no_dad,
					.duplicate = iface->addresses->list[n].duplicate},
				context);
		if (iface->name[0] && link_local.family && !status)
			status = visit(&(struct weft_address){iface->name, {link_local, 64}, true},
				       context);
	}
	return status;
}

void weft_icmp_rate_set(struct weft *weft, uint32_t per_second)
{
	weft_publish(weft->router->icmp_rate, per_second);
	for (unsigned n = 0; n < RTE_DIM(weft->router->icmp_buckets); n++)
		weft_token_bucket_fill(&weft->router->icmp_buckets[n]);
}

uint32_t weft_icmp_rate_get(struct weft *weft)
{
	return weft_observe(weft->router->icmp_rate);
}
