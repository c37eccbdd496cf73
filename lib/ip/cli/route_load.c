/* SPDX-License-Identifier: BSD-3-Clause */
/* `route load`: l3fwd's rules, and the listings of `ip route show` and `route show`. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_jhash.h>

#include "base/addr.h"
#include "cli/control.h"
#include "ip/cli/route.h"

/* The lowest metric seen for each prefix, by open addressing. */
struct metrics {
	struct metric {
		struct weft_prefix prefix; /* of no family where the slot is free */
		uint32_t lowest;
	} * slots;
	size_t size, used;
};

struct load {
	struct weft_call *call;
	struct weft_reader *reader;
	bool lenient;
	size_t rules_skipped;
	unsigned route_line; /* where the route last given began; 0 after a mistake in reading */
	struct metrics metrics;
	char rule_ports[WEFT_MAX_PORTS][WEFT_NAME_SIZE];
	struct weft_route_text text;
};

static struct metric *find_slot(const struct metrics *metrics, const struct weft_prefix *prefix)
{
	for (size_t i = rte_jhash(prefix, sizeof(*prefix), 0);; i++) {
		struct metric *slot = &metrics->slots[i & (metrics->size - 1)];

		if (!slot->prefix.ip.family || memcmp(&slot->prefix, prefix, sizeof(*prefix)) == 0)
			return slot;
	}
}

static bool grow(struct metrics *metrics)
{
	struct metrics larger = {.size = metrics->size * 2 ?: 1024, .used = metrics->used};

	larger.slots = calloc(larger.size, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (const struct metric *m = metrics->slots; m && m < metrics->slots + metrics->size; m++)
		if (m->prefix.ip.family)
			*find_slot(&larger, &m->prefix) = *m;
	free(metrics->slots);
	*metrics = larger;
	return true;
}

/* Returns 1 if no earlier route to the prefix is as good. */
static int is_best(struct metrics *metrics, const struct weft_route_text *text,
		   struct weft_error *error)
{
	if (metrics->used >= metrics->size / 4 * 3 && !grow(metrics))
		return weft_fail_memory(error, "the routes' metrics");

	struct metric *slot = find_slot(metrics, &text->route.prefix);
	if (slot->prefix.ip.family && slot->lowest <= text->metric)
		return 0;
	metrics->used += !slot->prefix.ip.family;
	*slot = (struct metric){text->route.prefix, text->metric};
	return 1;
}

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

static void number_ports(struct load *load)
{
	weft_port_walk(load->call->weft, note_port, load->rule_ports);
	for (unsigned i = 0; i < WEFT_MAX_PORTS; i++)
		if (load->rule_ports[i][0])
			return;
	weft_port_walk(load->call->weft, note_index, load->rule_ports);
}

/* "R<prefix> <port>". These two return 1 for a route, and 0 for a line that gives none. */
static int read_rule(struct load *load, struct weft_args *args)
{
	struct weft_route *route = &load->text.route;
	struct weft_nexthop *nexthop = load->text.nexthops;

	if (!*++args->words[0])
		args->at++;
	*route = (struct weft_route){weft_arg_prefix(args), WEFT_ROUTE_UNICAST, 1, nexthop};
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

static int gives_route(const struct weft_address *address, void *context)
{
	const struct weft_route *route = context;
	const struct weft_prefix subnet = weft_prefix_network(&address->prefix);

	return memcmp(&subnet, &route->prefix, sizeof(subnet)) == 0 &&
	       strcmp(address->dev, route->nexthops->dev) == 0;
}

/* DHCP and router advertisements put their own name on the route to a subnet. */
static bool is_connected(struct weft *weft, struct weft_route *route)
{
	return route->nexthop_count == 1 && route->nexthops->dev && !route->nexthops->via.family &&
	       weft_address_walk(weft, gives_route, route);
}

static int read_listed(struct load *load, struct weft_args *args, struct weft_error *error)
{
	struct weft_route_text *text = &load->text;
	const struct weft_ip *ip = &text->route.prefix.ip;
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
	if (weft_ip_is_link_local(ip) || (ip->family == WEFT_IP6 && ip->bytes[0] == 0xff))
		return 0;
	status = is_best(&load->metrics, text, error);
	return status > 0 ? !text->is_implied && !is_connected(load->call->weft, &text->route)
			  : status;
}

static int next_route(struct weft_route *route, void *context, struct weft_error *error)
{
	struct load *load = context;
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
	struct load load = {.call = call, .lenient = weft_keyword(args, "lenient")};

	if (weft_args_end(args))
		return args->status;
	load.reader = weft_call_read(call, name);
	if (!load.reader)
		return call->error->code;
	number_ports(&load);

	const int status = weft_route_load(call->weft, next_route, &load, call->error);
	free(load.metrics.slots);
	/* The reader may have looked ahead for more next hops. */
	load.reader->line = load.route_line ?: load.reader->line;
	if (!status && load.rules_skipped)
		weft_log(&call->control->config.log, WEFT_LOG_WARNING,
			 "%s: skipped %zu rules for ports that are not in use", name,
			 load.rules_skipped);
	return weft_reader_close(load.reader, status, call->error);
}
