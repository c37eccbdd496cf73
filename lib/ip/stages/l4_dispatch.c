/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage checks the transport header of local packets, and delivers them to endpoints. */
#include "ip/gro.h"
#include "ip/stage.h"

static void refuse(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	const struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	const struct weft_payload *payload = &worker->payload[lane];
	const weft_lanes self = weft_bit(lane);

	if (weft_marks(batch)->consumed & self)
		weft_consume(batch, self);
	else if (weft_is_icmp(batch->frame[lane] + WEFT_L3, payload))
		weft_drop(batch, self, WEFT_DROP_ICMP_IGNORED);
	else if (weft_marks(batch)->to_group & self)
		weft_drop(batch, self, WEFT_DROP_BROADCAST);
	else if (payload->protocol == IPPROTO_UDP || payload->protocol == IPPROTO_TCP)
		weft_drop_with_error(router, batch, self, WEFT_DROP_CLOSED_PORT, 0);
	else if (payload->protocol == IPPROTO_NONE)
		weft_drop(batch, self, WEFT_DROP_PROTOCOL);
	else
		weft_drop_with_error(router, batch, self, WEFT_DROP_PROTOCOL, payload->named_at);
}

static const struct weft_endpoint *find_endpoint(struct weft_router *router,
						 struct weft_batch *batch, unsigned lane)
{
	const unsigned fault = weft_l4_fault(batch->mbuf[lane], batch->frame[lane] + WEFT_L3,
					     weft_ip_worker(router, batch)->payload[lane]);

	if (fault) {
		weft_drop(batch, weft_bit(lane), fault);
		return NULL;
	}

	const struct weft_datagram datagram = weft_datagram_of(batch, lane);
	const struct weft_endpoint *endpoint = weft_endpoints_match(
		&router->endpoints, weft_observe(router->net.ifaces[datagram.scope].vrf),
		&datagram);
	/* The endpoint gets a single segment if the packet fits in one. */
	if (endpoint)
		rte_pktmbuf_linearize(batch->mbuf[lane]);
	else
		refuse(router, batch, lane);
	return endpoint;
}

static void deliver(struct weft_batch *batch, weft_lanes lanes,
		    const struct weft_endpoint *endpoint)
{
	const struct weft_runner *runner = weft_runner(batch);

	if (endpoint->gro)
		lanes = weft_gro_merge(batch, lanes, lanes, endpoint->gro);
	endpoint->receive(batch, lanes, endpoint->context);
	weft_consume(batch, lanes & ~(runner->marks.dropped | runner->marks.taken));
	weft_marks(batch)->redirected = 0; /* Only stages on hooks may redirect. */
}

static void l4_dispatch(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	const struct weft_endpoint *endpoints[WEFT_LANES];
	weft_lanes claimed = 0;

	weft_for_each_lane(lane, lanes) {
		endpoints[lane] = find_endpoint(router, batch, lane);
		claimed |= endpoints[lane] ? weft_bit(lane) : 0;
	}
	while (claimed) {
		const struct weft_endpoint *endpoint = endpoints[__builtin_ctzll(claimed)];
		weft_lanes same = 0;

		weft_for_each_lane(lane, claimed)
			same |= (weft_lanes)(endpoints[lane] == endpoint) << lane;
		deliver(batch, same, endpoint);
		claimed &= ~same;
	}
}

const struct weft_node weft_l4_dispatch = {.name = "l4-dispatch", .run = l4_dispatch};
