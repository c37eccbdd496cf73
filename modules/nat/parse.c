/* SPDX-License-Identifier: BSD-3-Clause */
#include "nat/parse.h"

#include <stdlib.h>

#include <weft/trace.h>

#include "cli/command.h"
#include "core/core.h"
#include "flow/pattern.h"
#include "iface/net.h"

enum {
	ADDRESS_FIELDS = WEFT_MATCH_FAMILY | WEFT_MATCH_SRC | WEFT_MATCH_DST,
	KEY_FIELDS = ADDRESS_FIELDS | WEFT_MATCH_PROTO | WEFT_MATCH_SPORT | WEFT_MATCH_DPORT,
};

const char *const weft_nat_kind_names[] = {"masquerade", "snat", "dnat", "exclude", NULL};

static const char *const filterings[] = {"address-and-port-dependent", "endpoint-independent",
					 NULL};

static bool has_target(const struct weft_nat_spec *spec)
{
	return spec->kind == WEFT_NAT_SOURCE || spec->kind == WEFT_NAT_DESTINATION;
}

static void take_server(struct weft_args *args, struct weft_nat_spec *spec)
{
	char word[64], *end;

	weft_arg_copy(args, "an IPv4 address, with or without :PORT", word, sizeof(word));
	if (args->status)
		return;

	char *colon = strchr(word, ':');
	const unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
	if (colon && (*end || !port || port > UINT16_MAX || colon[1] < '0' || colon[1] > '9')) {
		weft_args_fail(args, "'%s' is not an IPv4 address and a port from 1 to 65535",
			       word);
		return;
	}
	if (colon)
		*colon = '\0';
	if (weft_ip_parse(word, &spec->to.ip, NULL))
		weft_args_fail(args, "'%s' is not an IPv4 address", word);
	spec->to.length = 32;
	spec->to_port = port;
}

static void take_options(struct weft_args *args, struct weft_nat_spec *spec)
{
	const bool source = spec->kind == WEFT_NAT_MASQUERADE || spec->kind == WEFT_NAT_SOURCE;

	while (weft_args_more(args))
		if (spec->kind == WEFT_NAT_SOURCE && weft_keyword(args, "block"))
			spec->block = weft_arg_number(args, "a number of ports", 1, WEFT_NAT_PORTS);
		else if (source && weft_keyword(args, "port-limit"))
			spec->port_limit =
				weft_arg_number(args, "a number of ports", 1, WEFT_NAT_PORTS);
		else if (source && weft_keyword(args, "filtering"))
			spec->open = weft_arg_choice(args, filterings);
		else
			weft_args_unexpected(args);
}

/* A pool is routed to the router, so it must leave out the neighbours on the outside link. */
static int check_pool(const struct weft_net *net, const struct weft_nat_spec *spec,
		      struct weft_error *error)
{
	const struct weft_addresses *addresses = net->ifaces[spec->iface].addresses;
	const struct weft_prefix network = weft_prefix_network(&spec->to);

	if (spec->to.length < WEFT_SHORTEST_NAT_POOL)
		return weft_fail(error, EINVAL, "a pool is at most a /%u", WEFT_SHORTEST_NAT_POOL);
	if (!weft_ip_equal(&network.ip, &spec->to.ip))
		return weft_fail(error, EINVAL, "%s has bits set past its length; expected %s",
				 weft_prefix_text(&spec->to).s, weft_prefix_text(&network).s);
	for (unsigned n = 0; n < weft_address_count(addresses); n++) {
		const struct weft_prefix *own = &addresses->list[n].prefix;

		if (own->length < 32 && own->length >= network.length &&
		    weft_prefix_contains(&network, &own->ip))
			return weft_fail(error, EINVAL,
					 "the pool covers the link of %s; choose addresses that no "
					 "neighbour has",
					 weft_prefix_text(own).s);
	}
	return 0;
}

static int check_blocks(const struct weft_nat_spec *spec, struct weft_error *error)
{
	if (!(spec->match.fields & WEFT_MATCH_SRC))
		return weft_fail(error, EINVAL,
				 "blocks need 'src PREFIX', to number the subscribers");

	const uint64_t subscribers = UINT64_C(1) << (32 - spec->match.src.length);
	const uint64_t blocks = (uint64_t)(WEFT_NAT_PORTS / spec->block) << (32 - spec->to.length);
	if (blocks < subscribers)
		return weft_fail(error, EINVAL,
				 "the pool has %ju blocks of %u ports, for %ju inside addresses; "
				 "use a larger pool or smaller blocks",
				 (uintmax_t)blocks, spec->block, (uintmax_t)subscribers);
	return 0;
}

static int check_target(const struct weft_net *net, const struct weft_nat_spec *spec,
			struct weft_error *error)
{
	const bool has_ports =
		spec->match.fields & WEFT_MATCH_PROTO &&
		(spec->match.proto == IPPROTO_TCP || spec->match.proto == IPPROTO_UDP);

	if (spec->to.ip.family != WEFT_IP4 || !weft_ip_is_unicast(&spec->to.ip))
		return weft_fail(error, EINVAL, "%s is not a unicast IPv4 address",
				 weft_ip_text(&spec->to.ip).s);
	if (spec->to_port && !has_ports)
		return weft_fail(error, EINVAL, "a new port needs 'proto tcp' or 'proto udp'");
	if (spec->kind != WEFT_NAT_SOURCE)
		return 0;
	return check_pool(net, spec, error) ?: (spec->block ? check_blocks(spec, error) : 0);
}

int weft_nat_parse(const struct weft_nat *nat, struct weft_args *args, bool complete,
		   struct weft_nat_spec *spec, struct weft_error *error)
{
	const struct weft_net *net = nat->weft->net;

	*spec = (struct weft_nat_spec){weft_arg_choice(args, weft_nat_kind_names)};
	weft_expect(args, "dev");

	const char *dev = weft_arg_word(args, "the outside interface");
	spec->match = weft_arg_match(args);
	if (has_target(spec) && (complete || weft_args_more(args))) {
		weft_expect(args, "to");
		if (spec->kind == WEFT_NAT_SOURCE)
			spec->to = weft_arg_prefix(args);
		else
			take_server(args, spec);
	}
	take_options(args, spec);

	const int iface = weft_args_end(args) ?: weft_iface_find(net, dev, error);
	if (iface < 0)
		return iface;
	spec->iface = iface;
	if (net->ifaces[iface].loopback)
		return weft_fail(error, EINVAL, "no packet crosses %s; name the outside interface",
				 dev);
	if (weft_match_family(&spec->match) == WEFT_IP6)
		return weft_fail(error, EINVAL, "NAT is for IPv4 only");
	if (spec->match.fields & ~KEY_FIELDS)
		return weft_fail(
			error, EINVAL,
			"a NAT rule matches whole connections, by addresses, protocol and ports");
	if (spec->kind == WEFT_NAT_EXCLUDE && spec->match.fields & ~ADDRESS_FIELDS)
		return weft_fail(error, EINVAL, "an exclusion matches only 'src' and 'dst'");
	if (spec->match.fields & WEFT_MATCH_SRC)
		spec->match.src = weft_prefix_network(&spec->match.src);
	return complete && has_target(spec) ? check_target(net, spec, error) : 0;
}

struct weft_endpoint_text weft_nat_target_text(const struct weft_nat_rule *rule)
{
	const struct weft_nat_spec *spec = &rule->spec;
	const uint32_t own = rte_cpu_to_be_32(rule->first_address);
	const struct weft_ip ip =
		spec->kind == WEFT_NAT_MASQUERADE ? weft_ip_at(WEFT_IP4, &own) : spec->to.ip;
	struct weft_endpoint_text text = {""};

	if (spec->to_port)
		snprintf(text.s, sizeof(text.s), "%s:%u", weft_ip_text(&ip).s, spec->to_port);
	else if (rule->addresses > 1)
		snprintf(text.s, sizeof(text.s), "%s", weft_prefix_text(&spec->to).s);
	else if (!weft_ip_is_zero(&ip))
		snprintf(text.s, sizeof(text.s), "%s", weft_ip_text(&ip).s);
	return text;
}

struct weft_nat_options_text weft_nat_options_text(const struct weft_nat_rule *rule)
{
	const struct weft_nat_spec *spec = &rule->spec;
	struct weft_nat_options_text text;
	char block[16] = "", limit[24] = "";

	if (spec->block)
		snprintf(block, sizeof(block), " block %u", spec->block);
	if (spec->port_limit)
		snprintf(limit, sizeof(limit), " port-limit %u", spec->port_limit);
	snprintf(text.s, sizeof(text.s), "%s%s%s%s%s%s", has_target(spec) ? " to " : "",
		 has_target(spec) ? weft_nat_target_text(rule).s : "", block, limit,
		 spec->open ? " filtering " : "", spec->open ? filterings[true] : "");
	return text;
}

void weft_nat_note_rule(const struct weft_nat *nat, const struct weft_nat_rule *rule,
			struct weft_batch *batch, unsigned lane)
{
	const struct weft_nat_spec *spec = &rule->spec;

	if (weft_trace_lanes(batch, weft_bit(lane)))
		weft_trace_note(batch, lane, "%s dev %s%s%s%s", weft_nat_kind_names[spec->kind],
				nat->tracker->net->ifaces[spec->iface].name,
				spec->match.fields ? " " : "", weft_match_text(&spec->match).s,
				weft_nat_options_text(rule).s);
}
