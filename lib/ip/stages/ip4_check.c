/* SPDX-License-Identifier: BSD-3-Clause */
/* The IPv4 packets that are not plain: faults, options, padding, last hops and broadcasts. */
#include <rte_ip.h>

#include "ip/options.h"
#include "ip/stage.h"

static enum weft_net_drop header_fault(const uint8_t *ip, unsigned frame_length)
{
	const unsigned header_size = weft_ip4_header_size(ip);

	if (frame_length < WEFT_L3) /* eth-input went by the bytes that lay behind it */
		return WEFT_DROP_RUNT;
	if (frame_length < WEFT_L3 + WEFT_IP4_SIZE)
		return WEFT_DROP_IP4_LENGTH;
	if (!weft_is_ip4(ip) || header_size < WEFT_IP4_SIZE)
		return WEFT_DROP_IP4_HEADER;
	if (WEFT_L3 + header_size > frame_length)
		return WEFT_DROP_IP4_LENGTH;
	if (rte_raw_cksum(ip, header_size) != 0xffff)
		return WEFT_DROP_IP4_CHECKSUM;
	if (weft_ip_size(ip) < header_size || WEFT_L3 + weft_ip_size(ip) > frame_length)
		return WEFT_DROP_IP4_LENGTH;
	return WEFT_DROP_NOTHING;
}

static void check(struct weft_net *net, struct weft_batch *batch, unsigned lane)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const weft_lanes self = weft_bit(lane);
	enum weft_net_drop fault = header_fault(ip, batch->length[lane]);

	if (fault) {
		weft_drop(batch, self, fault);
		return;
	}
	weft_fit(batch, lane, WEFT_L3 + weft_ip_size(ip));

	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	const uint32_t to = weft_get32(ip + WEFT_IP4_DESTINATION);
	const bool to_all = to == UINT32_MAX || IN_MULTICAST(to);
	const struct weft_options_verdict options = weft_ip4_check_options(ip);

	columns->block[false][lane] = to >> 8;
	/* A host without an address yet may call on all (RFC 1122 3.2.1.3). */
	if (!weft_ip_is_unicast(&source) && !(to_all && weft_ip_is_zero(&source)))
		fault = WEFT_DROP_MARTIAN_SOURCE;
	else if (!to_all && !weft_ip_is_unicast(&destination))
		fault = WEFT_DROP_MARTIAN_DESTINATION;
	else if (options.fault)
		fault = options.fault;
	else if (!to_all && (columns->flooded & self) &&
		 !weft_hop_is_ours(weft_fib_lookup(net->fib4, destination.bytes)))
		fault = WEFT_DROP_BROADCAST; /* RFC 1812 5.3.4 */

	columns->flooded |= to_all ? self : 0;
	if (fault == WEFT_DROP_IP4_OPTION && !(columns->flooded & self))
		weft_reject(net, batch, self, fault, options.offset);
	else if (fault)
		weft_drop(batch, self, fault);
	else if (to_all)
		weft_pass_local(batch, self);
	else
		weft_pass(batch, self, WEFT_NODE_IP4_LOOKUP);
}

static void ip4_check(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	weft_for_each_lane(lane, lanes)
		check(net, batch, lane);
}

const struct weft_node weft_ip4_check = {
	.name = "ip4-check",
	.run = ip4_check,
	.next = WEFT_TO(IP4_LOOKUP) | WEFT_TO(LOCAL),
};
