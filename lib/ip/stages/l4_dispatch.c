/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This stage checks the transport header of packets for the router itself, and delivers them to
 * endpoints. An endpoint is like a bound socket: a callback for a protocol, address and port.
 */
#include "ip/gro.h"
#include "ip/stage.h"

/*
 * Disposes of a packet that no endpoint wants. It is no error if the router has already acted on it
 * (`consumed`), as on an MLD query. Neither ICMP nor a broadcast or multicast (`to_group`) gets an
 * ICMP error. For an unknown protocol, ICMPv6 points at the Next Header field (`named_at`).
 */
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
	/* A chain of mbufs is joined into one for the endpoint, if it fits. */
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
	/* Whatever the endpoint has neither dropped nor kept counts as delivered, and is freed. */
	weft_consume(batch, lanes & ~(runner->marks.dropped | runner->marks.taken));
	weft_marks(batch)->redirected = 0; /* An endpoint's weft_redirect() is ignored. */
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
