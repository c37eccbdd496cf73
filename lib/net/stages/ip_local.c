/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the payload of packets for the router itself, and passes them to their protocol. */
#include "net/options.h"
#include "net/stage.h"

enum {
	ROUTING_TYPE = 2,
	ROUTING_SEGMENTS_LEFT = 3,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	UDP_SIZE = 8,
};

/* Steps over IPv6's extension headers, and does what they ask of the final destination. */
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

static enum weft_net_drop udp_fault(const struct rte_mbuf *mbuf, const uint8_t *ip,
				    struct weft_payload *payload)
{
	const uint8_t *udp = ip + payload->start;
	const unsigned size = payload->end - payload->start;

	if (size < UDP_SIZE || weft_get16(udp + UDP_LENGTH) < UDP_SIZE ||
	    weft_get16(udp + UDP_LENGTH) > size)
		return WEFT_DROP_L4_MALFORMED;
	payload->end = payload->start + weft_get16(udp + UDP_LENGTH);
	if (weft_get16(udp + UDP_CHECKSUM) ? weft_payload_checksum(mbuf, ip, payload) != 0
					   : !weft_is_ip4(ip))
		return WEFT_DROP_L4_CHECKSUM;
	return WEFT_DROP_CLOSED_PORT;
}

static void deliver(struct weft_net *net, struct weft_batch *batch, unsigned lane)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	struct weft_payload *payload = &columns->payload[lane];
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const weft_lanes self = weft_bit(lane);
	const struct weft_options_verdict verdict =
		find_payload(ip, batch->mbuf[lane]->data_len - WEFT_L3, payload);

	if (verdict.fault && (verdict.silent || (columns->flooded & self)))
		weft_drop(batch, self, verdict.fault);
	else if (verdict.fault)
		weft_reject(net, batch, self, verdict.fault, verdict.offset);
	else if (payload->fragment)
		weft_drop(batch, self, WEFT_DROP_LOCAL_FRAGMENT);
	else if (payload->protocol == (weft_is_ip4(ip) ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		weft_pass(batch, self, WEFT_NODE_ICMP);
	else if (columns->flooded & self)
		weft_drop(batch, self, WEFT_DROP_BROADCAST);
	else if (payload->protocol == IPPROTO_UDP)
		weft_reject(net, batch, self, udp_fault(batch->mbuf[lane], ip, payload), 0);
	else if (payload->protocol == IPPROTO_NONE)
		weft_drop(batch, self, WEFT_DROP_PROTOCOL);
	else
		weft_reject(net, batch, self, WEFT_DROP_PROTOCOL, payload->named_at);
}

static void ip_local(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	weft_for_each_lane(lane, lanes)
		deliver(net, batch, lane);
}

const struct weft_node weft_ip_local = {.name = "ip-local", .run = ip_local, .next = WEFT_TO(ICMP)};
