/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is the IPv4 slow path. It checks, one at a time, the packets that ip4-input did not accept:
 * those with errors, options, extra padding or an expiring TTL, and broadcasts.
 */
#include <rte_ip.h>

#include "ip/options.h"
#include "ip/stage.h"

static unsigned header_fault(const uint8_t *ip, unsigned frame_length)
{
	const unsigned header_size = weft_ip4_header_size(ip);

	if (frame_length < WEFT_L3) /* eth-input read the EtherType past its end. */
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

static void check(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const weft_lanes self = weft_bit(lane);
	unsigned fault = header_fault(ip, batch->length[lane]);

	if (fault) {
		weft_drop(batch, self, fault);
		return;
	}
	weft_fit(batch, lane, WEFT_L3 + weft_ip_size(ip));

	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	const uint32_t to = weft_get32(ip + WEFT_IP4_DESTINATION);
	const bool to_all = to == UINT32_MAX || IN_MULTICAST(to);
	const struct weft_options_verdict options = weft_ip4_check_options(ip);

	worker->slash24[false][lane] = to >> 8;
	/* A host that has no address yet may broadcast from 0.0.0.0 (RFC 1122 3.2.1.3). */
	if (!weft_ip_is_unicast(&source) && !(to_all && weft_ip_is_zero(&source)))
		fault = WEFT_DROP_MARTIAN_SOURCE;
	else if (!to_all && !weft_ip_is_unicast(&destination))
		fault = WEFT_DROP_MARTIAN_DESTINATION;
	else if (options.fault)
		fault = options.fault;
	else if (!to_all && (weft_marks(batch)->to_group & self) &&
		 !weft_adjacency_is_local(weft_route_lookup_one(
			 router, weft_runner(batch)->iface[lane], &destination)))
		fault = WEFT_DROP_BROADCAST; /* RFC 1812 5.3.4 forbids forwarding it. */

	weft_marks(batch)->to_group |= to_all ? self : 0;
	if (fault == WEFT_DROP_IP4_OPTION && !(weft_marks(batch)->to_group & self))
		weft_drop_with_error(router, batch, self, fault, options.offset);
	else if (fault)
		weft_drop(batch, self, fault);
	else if (to_all)
		weft_pass_local(batch, self);
	else
		weft_pass_to_lookup(batch, self, false);
}

static void ip4_check(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_strip_tags(batch, lanes);
	weft_for_each_lane(lane, lanes)
		check(router, batch, lane);
}

const struct weft_node weft_ip4_check = {
	.name = "ip4-check",
	.run = ip4_check,
	.next = WEFT_TO(PREROUTING) | WEFT_TO(LOCAL),
};
