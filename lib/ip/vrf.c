/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/vrf.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/time.h"

static void join(struct weft_net *net, unsigned index, unsigned member)
{
	weft_publish(net->ifaces[member].vrf, net->ifaces[index].vrf);
}

static void leave(struct weft_net *net, unsigned index, unsigned member)
{
	weft_publish(net->ifaces[member].vrf, 0);
}

const struct weft_iface_kind weft_vrf_kind = {"vrf", weft_loopback_set, .join = join,
					      .leave = leave};

void weft_vrf_tables_init(struct weft_router *router, struct weft_vrf_tables *vrf, unsigned number)
{
	*vrf = (struct weft_vrf_tables){.unnumbered_source = {WEFT_NO_IFACE, WEFT_NO_IFACE},
					.iface = WEFT_LOOPBACK};
	weft_rib_init(&vrf->ribs[false], WEFT_IP4, number, &router->arenas[false],
		      &router->route_sets);
	weft_rib_init(&vrf->ribs[true], WEFT_IP6, number, &router->arenas[true],
		      &router->route_sets);
	if (getrandom(&vrf->salt, sizeof(vrf->salt), GRND_NONBLOCK) < 0)
		vrf->salt = weft_now_ns();
	weft_publish(router->vrfs[number], vrf);
}

void weft_vrf_tables_destroy(struct weft_router *router, unsigned number)
{
	struct weft_vrf_tables *vrf = router->vrfs[number];

	weft_publish(router->vrfs[number], NULL);
	weft_rib_fini(&vrf->ribs[false]);
	weft_rib_fini(&vrf->ribs[true]);
	if (vrf != &router->default_vrf)
		free(vrf);
}

int weft_vrf_find(const struct weft_router *router, const char *name, struct weft_error *error)
{
	const int index = name ? weft_iface_find(&router->net, name, NULL) : WEFT_LOOPBACK;

	if (name && (index < 0 || router->net.ifaces[index].kind != &weft_vrf_kind))
		return weft_fail(error, ENODEV, "there is no VRF '%.64s'; see `vrf show`", name);
	return router->net.ifaces[index].vrf;
}
