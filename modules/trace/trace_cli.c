/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <rte_ether.h>

#include "base/addr.h"
#include "base/bytes.h"
#include "cli/command.h"
#include "cli/units.h"
#include "trace/trace.h"

static int add(struct weft_call *call, struct weft_args *args)
{
	const unsigned count = weft_arg_number(args, "a number of packets", 1, WEFT_MAX_TRACED);
	const struct weft_rest filter = weft_arg_rest(args);

	return weft_args_end(args) ?: weft_trace_start(call->weft, count, filter.s, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const int status = weft_args_end(args);

	if (!status)
		weft_trace_clear(call->weft);
	return status;
}

static json_t *text_or_none(const char *text)
{
	return text && *text ? weft_json_text(text) : NULL;
}

static json_t *summary_of(const struct weft_traced *packet)
{
	const unsigned ip_at =
		weft_inner_type_offset(packet->bytes, packet->byte_count) + RTE_ETHER_TYPE_LEN;
	const uint8_t *ip = packet->bytes + ip_at;
	const unsigned type = packet->byte_count < ip_at ? 0 : weft_get16(ip - RTE_ETHER_TYPE_LEN);
	const bool ip4 = type == RTE_ETHER_TYPE_IPV4;
	const unsigned size = ip4 ? 4 : 16, source_at = ip4 ? 12 : 8;
	struct weft_ip source = {ip4 ? WEFT_IP4 : WEFT_IP6}, destination = source;

	if ((!ip4 && type != RTE_ETHER_TYPE_IPV6) ||
	    ip + source_at + 2 * size > packet->bytes + packet->byte_count)
		return json_sprintf("ethertype 0x%04x", type);
	memcpy(source.bytes, ip + source_at, size);
	memcpy(destination.bytes, ip + source_at + size, size);
	return json_sprintf("%s > %s proto %u", weft_ip_text(&source).s,
			    weft_ip_text(&destination).s, ip[ip4 ? 9 : 6]);
}

static json_t *list_of(const char *const *texts)
{
	json_t *list = json_array();

	for (; *texts; texts++)
		json_array_append_new(list, weft_json_text(*texts));
	return list;
}

static json_t *address_if(bool wanted, const struct weft_ip *ip)
{
	return wanted && ip->family ? json_string(weft_ip_text(ip).s) : NULL;
}

/* Returns whether the packet waits for its neighbour, or was dropped while it did. */
static bool is_unanswered(const struct weft_traced *packet)
{
	const char *end = packet->reason ?: packet->verdict;

	return weft_observe(weft_traced_details(packet)->route->held) &&
	       (strcmp(end, "held") == 0 || strcmp(end, "no-neighbor") == 0 ||
		strcmp(end, "hold-full") == 0);
}

static int show_packet(const struct weft_traced *packet, void *call)
{
	const unsigned vlan = weft_frame_vlan_id(packet->bytes, packet->byte_count);
	const char *const *notes = weft_traced_notes(packet);
	const struct weft_traced_details *details = weft_traced_details(packet);
	const struct weft_trace_route *route = details->route;
	const bool has_gateway = !weft_ip_equal(&route->neighbor, &route->destination);

	/* clang-format off */
	return weft_reply_item(call, json_pack(
		"{so ss si so* so* so* so so* so* ss* so* so* so* ss so* so*}",
		"packet", summary_of(packet),
		"time", weft_time_text(details->time_ns, 6).s,
		"length", packet->length,
		"port", text_or_none(packet->port),
		"vlan", vlan ? json_integer(vlan) : NULL,
		"iif", text_or_none(details->iif),
		"stages", list_of(packet->stages),
		"notes", *notes ? list_of(notes) : NULL,
		"vrf", text_or_none(route->vrf),
		"route", route->prefix.ip.family ? weft_prefix_text(&route->prefix).s : NULL,
		"via", address_if(has_gateway, &route->neighbor),
		"dev", text_or_none(route->dev),
		"unanswered", address_if(is_unanswered(packet), &route->neighbor),
		"verdict", packet->verdict,
		"reason", text_or_none(packet->reason),
		"egress", text_or_none(packet->egress)));
	/* clang-format on */
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_trace_walk(call->weft, show_packet, call);
}

static const struct weft_command commands[] = {
	{"add", "N [FILTER]",
	 "Follows the next N packets that match, stage by stage.\n"
	 "FILTER is in tcpdump's syntax. The last trace is forgotten.",
	 add},
	{"del", "", "Ends the trace, and forgets it.", del},
	{"show", "", "Lists the traced packets, with their stages, routes and verdicts.", show,
	 WEFT_AS_BLOCKS, .bulk = true},
	{0},
};

const struct weft_noun weft_trace_noun = {"trace", "where single packets go", commands};
