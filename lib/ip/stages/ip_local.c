/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage finds the payload of packets for the router itself, and dispatches by protocol. */
#include "ip/options.h"
#include "ip/stage.h"

enum {
	ROUTING_TYPE = 2,
	ROUTING_SEGMENTS_LEFT = 3,
};

/*
 * Steps over IPv6's extension headers, up to the payload or a fragment's data. It checks
 * destination options, and refuses a routing header that has segments left (RFC 8200 4.4).
 */
static struct weft_options_verdict find_payload(const uint8_t *ip, unsigned readable,
						struct weft_payload *payload)
{
	struct weft_options_verdict verdict = {0};

	*payload = weft_ip_first_payload(ip);
	while (!verdict.fault && !payload->fragment && weft_ip_at_extension(ip, payload)) {
		const struct weft_payload header = *payload;

		if (!weft_ip_skip_extension(ip, readable, payload))
			verdict.fault = WEFT_DROP_IP6_LENGTH;
		else if (header.protocol == IPPROTO_DSTOPTS)
			verdict = weft_ip6_check_options(ip, header.start, payload->start);
		else if (header.protocol == IPPROTO_ROUTING &&
			 ip[header.start + ROUTING_SEGMENTS_LEFT])
			verdict = (struct weft_options_verdict){WEFT_DROP_SOURCE_ROUTE,
								header.start + ROUTING_TYPE};
	}
	return verdict;
}

void weft_pass_by_protocol(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	struct weft_payload *payload = &weft_ip_worker(router, batch)->payload[lane];
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const weft_lanes self = weft_bit(lane);
	const struct weft_options_verdict verdict =
		find_payload(ip, batch->mbuf[lane]->data_len - WEFT_L3, payload);

	if (verdict.fault && (verdict.silent || (weft_marks(batch)->to_group & self)))
		weft_drop(batch, self, verdict.fault);
	else if (verdict.fault)
		weft_drop_with_error(router, batch, self, verdict.fault, verdict.offset);
	else if (payload->fragment &&
		 ((weft_marks(batch)->to_group & self) || batch->mbuf[lane]->nb_segs > 1))
		weft_drop(batch, self, WEFT_DROP_LOCAL_FRAGMENT);
	else if (payload->fragment)
		weft_pass(batch, self, WEFT_NODE_REASSEMBLY);
	else
		weft_pass(batch, self,
			  weft_is_icmp(ip, payload) ? WEFT_NODE_ICMP : WEFT_NODE_L4_DISPATCH);
}

static void ip_local(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_for_each_lane(lane, lanes)
		weft_pass_by_protocol(router, batch, lane);
}

const struct weft_node weft_ip_local = {
	.name = "ip-local",
	.run = ip_local,
	.next = WEFT_TO(REASSEMBLY) | WEFT_TO(ICMP) | WEFT_TO(L4_DISPATCH),
};
