/* SPDX-License-Identifier: BSD-3-Clause */
/* The IPv6 packets that are not plain: faults, options, last hops, scopes and multicast. */
#include "ip/options.h"
#include "ip/stage.h"

static enum weft_net_drop header_fault(const uint8_t *ip, unsigned frame_length)
{
	if (frame_length < WEFT_L3) /* eth-input went by the bytes that lay behind it */
		return WEFT_DROP_RUNT;
	if (frame_length < WEFT_L3 + WEFT_IP6_SIZE)
		return WEFT_DROP_IP6_LENGTH;
	if (ip[0] >> 4 != 6)
		return WEFT_DROP_IP6_HEADER;
	return WEFT_L3 + weft_ip_size(ip) > frame_length ? WEFT_DROP_IP6_LENGTH : WEFT_DROP_NOTHING;
}

static struct weft_options_verdict check_hop_by_hop(const uint8_t *ip)
{
	struct weft_payload payload = weft_ip_first_payload(ip);

	if (payload.protocol != IPPROTO_HOPOPTS)
		return (struct weft_options_verdict){0};
	if (!weft_ip_skip_extension(ip, payload.end, &payload))
		return (struct weft_options_verdict){WEFT_DROP_IP6_LENGTH};
	return weft_ip6_check_options(ip, WEFT_IP6_SIZE, payload.start);
}

static void check(struct weft_net *net, struct weft_batch *batch, unsigned lane)
{
	struct weft_net_worker *columns = weft_columns(net, batch);
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const weft_lanes self = weft_bit(lane);
	const enum weft_net_drop fault = header_fault(ip, batch->length[lane]);

	if (fault) {
		weft_drop(batch, self, fault);
		return;
	}
	weft_fit(batch, lane, WEFT_L3 + weft_ip_size(ip));

	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	const bool to_group = destination.bytes[0] == 0xff;
	const bool on_link = weft_ip_is_link_local(&destination);
	const uint32_t hop =
		on_link ? WEFT_HOP_NONE : weft_fib_lookup(net->fib6, destination.bytes);
	const bool ours =
		on_link ? weft_iface_owns(net, weft_runner(batch)->iface[lane], &destination)
			: weft_hop_is_ours(hop);
	const struct weft_options_verdict options = check_hop_by_hop(ip);

	columns->flooded |= to_group || weft_hop_range(hop) == WEFT_HOP_BROADCAST ? self : 0;
	/* Duplicate address detection calls on a group from the unspecified address. */
	if (!weft_ip_is_unicast(&source) && !(to_group && weft_ip_is_zero(&source)))
		weft_drop(batch, self, WEFT_DROP_MARTIAN_SOURCE);
	else if (!to_group && (!weft_ip_is_unicast(&destination) || (on_link && !ours)))
		weft_drop(batch, self, WEFT_DROP_MARTIAN_DESTINATION);
	else if (options.fault && (options.silent || (columns->flooded & self)))
		weft_drop(batch, self, options.fault);
	else if (options.fault)
		weft_reject(net, batch, self, options.fault, options.offset);
	else if (to_group || ours)
		weft_pass_local(batch, self);
	else if (columns->flooded & self)
		weft_drop(batch, self, WEFT_DROP_BROADCAST);
	else if (weft_ip_is_link_local(&source)) /* RFC 4007 9 */
		weft_reject(net, batch, self, WEFT_DROP_BEYOND_SCOPE, 0);
	else
		weft_pass(batch, self, WEFT_NODE_IP6_LOOKUP);
}

static void ip6_check(struct weft_batch *batch, weft_lanes lanes, void *net)
{
	weft_for_each_lane(lane, lanes)
		check(net, batch, lane);
}

const struct weft_node weft_ip6_check = {
	.name = "ip6-check",
	.run = ip6_check,
	.next = WEFT_TO(IP6_LOOKUP) | WEFT_TO(LOCAL),
};
