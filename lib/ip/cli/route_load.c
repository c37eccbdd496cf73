/* SPDX-License-Identifier: BSD-3-Clause */
/* `route load`: l3fwd's rules, and the listings of `ip route show` and `route show`. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/addr.h"
#include "cli/control.h"
#include "core/core.h"
#include "ip/cli/route.h"
#include "ip/vrf.h"

struct route_file {
	struct weft_call *call;
	struct weft_reader *reader;
	const char *vrf; /* Routes that name no VRF go into this one. */
	bool lenient;
	size_t rules_skipped, backups_skipped;
	struct weft_route last; /* It has the prefix and metric of the last route accepted. */
	unsigned route_line; /* The latest route began on this line. It is 0 after a read error. */
	char rule_ports[WEFT_MAX_PORTS][WEFT_NAME_SIZE];
	struct weft_route_text text;
};

/* Port N of a rule is the port named pN or, where no port is named like that, the Nth added. */
static int note_port(const struct weft_port_info *port, void *context)
{
	char(*names)[WEFT_NAME_SIZE] = context;
	const char *name = port->config.name;
	char *end;

	if (name[0] != 'p' || !isdigit((unsigned char)name[1]))
		return 0;

	const unsigned long number = strtoul(name + 1, &end, 10);
	if (!*end && number < WEFT_MAX_PORTS)
		memcpy(names[number], name, WEFT_NAME_SIZE);
	return 0;
}

static int note_index(const struct weft_port_info *port, void *context)
{
	char(*names)[WEFT_NAME_SIZE] = context;

	memcpy(names[port->index], port->config.name, WEFT_NAME_SIZE);
	return 0;
}

static void number_ports(struct route_file *load)
{
	weft_port_walk(load->call->weft, note_port, load->rule_ports);
	for (unsigned i = 0; i < WEFT_MAX_PORTS; i++)
		if (load->rule_ports[i][0])
			return;
	weft_port_walk(load->call->weft, note_index, load->rule_ports);
}

/* "R<prefix> <port>". These two return 1 for a route, and 0 for a line that gives none. */
static int read_rule(struct route_file *load, struct weft_args *args)
{
	struct weft_route *route = &load->text.route;
	struct weft_nexthop *nexthop = load->text.nexthops;

	if (!*++args->words[0])
		args->at++;
	*route = (struct weft_route){weft_arg_prefix(args), WEFT_ROUTE_UNICAST, 1, nexthop,
				     .vrf = load->vrf};
	route->prefix = weft_prefix_network(&route->prefix);
	if (args->count > 4)
		return weft_args_fail(args, "this is a rule for l3fwd's em or acl mode; expected "
					    "'R<prefix> <port>'");

	const unsigned port = weft_arg_number(args, "a port number", 0, UINT8_MAX);
	if (weft_args_end(args))
		return args->status;
	if (port >= WEFT_MAX_PORTS || !load->rule_ports[port][0]) {
		load->rules_skipped++;
		return load->lenient
			       ? 0
			       : weft_args_fail(args,
						"there is no port %u; expected a port named p%u",
						port, port);
	}
	*nexthop = (struct weft_nexthop){
		.dev = load->rule_ports[port],
		.lladdr = load->call->control->config.rule_macs[port],
	};
	if (weft_mac_is_zero(&nexthop->lladdr))
		nexthop->lladdr = (struct weft_mac){{2, 0, 0, 0, 0, port}};
	return 1;
}

static int is_same_subnet(const struct weft_route *known, void *dev)
{
	return known->source == WEFT_ROUTE_FROM_ADDRESS && known->nexthop_count &&
	       strcmp(known->nexthops->dev, dev) == 0;
}

static bool has_lladdr(const struct weft_route *route)
{
	for (unsigned n = 0; n < route->nexthop_count; n++)
		if (!weft_mac_is_zero(&route->nexthops[n].lladdr))
			return true;
	return false;
}

/*
 * Linux lists a route for each of its addresses. Those are left out where an address here gives the
 * same route, and where the interface is a loopback or one that only Linux has. A static route that
 * `route show` listed beside an address's has an lladdr, or is marked as a backup.
 */
static bool comes_with_address(struct weft *weft, const struct weft_route_text *text)
{
	const struct weft_route *route = &text->route;
	const struct weft_ip *ip = &route->prefix.ip;
	struct weft_interface interface;

	if (has_lladdr(route))
		return false;
	if (weft_ip_is_link_local(ip) || (ip->family == WEFT_IP6 && ip->bytes[0] == 0xff))
		return true;
	if (route->backup || route->nexthop_count != 1 || !route->nexthops->dev ||
	    route->nexthops->via.family)
		return false;
	if (text->is_kernels &&
	    (weft_interface_get(weft, route->nexthops->dev, &interface, NULL) != 0 ||
	     weft->net->ifaces[interface.index].loopback))
		return true;
	return weft_vrf_route_walk(weft, route->vrf, &route->prefix, true, is_same_subnet,
				   (char *)route->nexthops->dev, NULL) > 0;
}

/* A host's listing often has backups through interfaces that Weft does not have. */
static bool is_foreign_backup(const struct route_file *load, const struct weft_route *route)
{
	if (memcmp(&route->prefix, &load->last.prefix, sizeof(route->prefix)) != 0 ||
	    route->metric < load->last.metric)
		return false;
	for (unsigned n = 0; n < route->nexthop_count; n++)
		if (route->nexthops[n].dev &&
		    weft_iface_find(load->call->weft->net, route->nexthops[n].dev, NULL) < 0)
			return true;
	return false;
}

static int read_listed(struct route_file *load, struct weft_args *args, struct weft_error *error)
{
	struct weft_route_text *text = &load->text;
	int status = weft_route_parse(text, args, true);

	while (!status && (status = weft_reader_next(load->reader, error)) > 0) {
		if (strcasecmp(weft_args_peek(args), "nexthop") != 0) {
			weft_reader_unread(load->reader);
			break;
		}
		status = weft_route_parse_more(text, args);
	}
	if (status < 0)
		return status;
	weft_route_settle(text);
	text->route.vrf = text->route.vrf ?: load->vrf;
	text->route.if_absent = true; /* Of two routes with one metric, Linux uses the first. */
	if (text->is_implied || comes_with_address(load->call->weft, text))
		return 0;
	if (is_foreign_backup(load, &text->route)) {
		load->backups_skipped++;
		return 0;
	}
	load->last.prefix = text->route.prefix;
	load->last.metric = text->route.metric;
	return 1;
}

static int next_route(struct weft_route *route, void *context, struct weft_error *error)
{
	struct route_file *load = context;
	struct weft_args *args = &load->reader->args;
	int status;

	while ((status = weft_reader_next(load->reader, error)) > 0) {
		load->route_line = load->reader->line;
		status = toupper((unsigned char)args->words[0][0]) == 'R'
				 ? read_rule(load, args)
				 : read_listed(load, args, error);
		if (status)
			break;
	}
	if (status < 0)
		load->route_line = 0;
	*route = load->text.route;
	return status;
}

int weft_route_run_load(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a file of routes");
	struct route_file load = {.call = call};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "lenient"))
			load.lenient = true;
		else if (weft_keyword(args, "vrf"))
			load.vrf = weft_arg_word(args, "a VRF's name");
		else
			break;
	}
	if (weft_args_end(args))
		return args->status;
	if (weft_vrf_find(call->weft->router, load.vrf, call->error) < 0)
		return -ENODEV;
	load.reader = weft_call_read(call, name);
	if (!load.reader)
		return call->error->code;
	number_ports(&load);

	const int status = weft_route_load(call->weft, next_route, &load, call->error);
	/* The reader may have looked ahead for more next hops. */
	load.reader->line = load.route_line ?: load.reader->line;
	if (!status && load.rules_skipped)
		weft_log(&call->control->config.log, WEFT_LOG_WARNING,
			 "%s: skipped %zu rules for ports that are not in use", name,
			 load.rules_skipped);
	if (!status && load.backups_skipped)
		weft_log(&call->control->config.log, WEFT_LOG_WARNING,
			 "%s: skipped %zu backup routes through unknown interfaces", name,
			 load.backups_skipped);
	return weft_reader_close(load.reader, status, call->error);
}
