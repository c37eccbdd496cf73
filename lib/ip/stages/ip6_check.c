/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This is the IPv6 slow path. It checks, one at a time, the packets that ip6-input did not accept:
 * those with errors, hop-by-hop options, an expiring hop limit, or link-local or multicast
 * addresses.
 */
#include "ip/options.h"
#include "ip/stage.h"

static unsigned header_fault(const uint8_t *ip, unsigned frame_length)
{
	if (frame_length < WEFT_L3) /* eth-input read the EtherType past its end. */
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

static void check(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const weft_lanes self = weft_bit(lane);
	const unsigned fault = header_fault(ip, batch->length[lane]);

	if (fault) {
		weft_drop(batch, self, fault);
		return;
	}
	weft_fit(batch, lane, WEFT_L3 + weft_ip_size(ip));

	const struct weft_ip source = weft_ip_source(ip), destination = weft_ip_destination(ip);
	const bool to_group = destination.bytes[0] == 0xff;
	const bool on_link = weft_ip_is_link_local(&destination);
	const uint32_t adjacency =
		on_link ? WEFT_ADJ_NONE
			: weft_route_lookup_one(router, weft_runner(batch)->iface[lane],
						&destination);
	const bool ours =
		on_link ? weft_iface_owns(&router->net.ifaces[weft_runner(batch)->iface[lane]],
					  &destination)
			: weft_adjacency_is_local(adjacency);
	const struct weft_options_verdict options = check_hop_by_hop(ip);

	weft_marks(batch)->to_group |=
		to_group || weft_adjacency_range(adjacency) == WEFT_ADJ_BROADCAST ? self : 0;
	/* Duplicate address detection sends to a multicast group from the unspecified address. */
	if (!weft_ip_is_unicast(&source) && !(to_group && weft_ip_is_zero(&source)))
		weft_drop(batch, self, WEFT_DROP_MARTIAN_SOURCE);
	else if (!to_group && (!weft_ip_is_unicast(&destination) || (on_link && !ours)))
		weft_drop(batch, self, WEFT_DROP_MARTIAN_DESTINATION);
	else if (options.fault && (options.silent || (weft_marks(batch)->to_group & self)))
		weft_drop(batch, self, options.fault);
	else if (options.fault)
		weft_drop_with_error(router, batch, self, options.fault, options.offset);
	else if (to_group || (ours && (on_link || weft_ip_is_link_local(&source))))
		weft_pass_local(batch, self);
	else if (!ours && (weft_marks(batch)->to_group & self))
		weft_drop(batch, self, WEFT_DROP_BROADCAST);
	else if (weft_ip_is_link_local(&source)) /* RFC 4007 9 keeps it on its link. */
		weft_drop_with_error(router, batch, self, WEFT_DROP_BEYOND_SCOPE, 0);
	else
		weft_pass_to_lookup(batch, self, true);
}

static void ip6_check(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_strip_tags(batch, lanes);
	weft_for_each_lane(lane, lanes)
		check(router, batch, lane);
}

const struct weft_node weft_ip6_check = {
	.name = "ip6-check",
	.run = ip6_check,
	.next = WEFT_TO(PREROUTING) | WEFT_TO(LOCAL),
};
