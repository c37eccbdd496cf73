/* SPDX-License-Identifier: BSD-3-Clause */
/* This file configures the engine from the options. */
#include <err.h>
#include <string.h>

#include "options.h"

#define BUILT_IN_ROUTES 16

static int add_ports(const struct options *options, struct weft *weft, struct weft_error *error)
{
	struct weft_port_config port = options->port;
	int status = 0;

	for (unsigned n = 0; n < WEFT_MAX_PORTS && !status; n++) {
		snprintf(port.name, sizeof(port.name), "p%u", n);
		snprintf(port.device, sizeof(port.device), "%u", n);
		if (options->port_mask >> n & 1)
			status = weft_port_add(weft, &port, error);
	}
	return status;
}

static int pin_queues(const struct options *options, struct weft *weft, struct weft_error *error)
{
	const struct weft_sched_config pinned_only = {.pinned_only = true};
	int status = options->pin_count ? weft_sched_config_set(weft, &pinned_only, error) : 0;

	for (unsigned i = 0; i < options->pin_count && !status; i++) {
		const struct pin *pin = &options->pins[i];
		char port[WEFT_NAME_SIZE];

		snprintf(port, sizeof(port), "p%u", pin->port);
		status = weft_queue_pin(weft, &(struct weft_pin){port, pin->queue, pin->lcore},
					error);
	}
	return status;
}

static int load_rules(const char *file, struct weft_control *control, struct weft_error *error)
{
	const char *const words[] = {"route", "load", file, "lenient", NULL};

	return file ? weft_control_run(control, &(struct weft_request){.words = words}, error) : 0;
}

static size_t count_routes(struct weft *weft)
{
	struct weft_route_usage usage;

	weft_route_usage_get(weft, WEFT_NO_FAMILY, &usage);
	return usage.routes;
}

/* Adds the routes that l3fwd uses when it is given no rules. */
static int add_built_in_routes(const struct options *options, struct weft *weft,
			       struct weft_error *error)
{
	int status = 0;

	warnx("no routes were given, so as in l3fwd port N gets 198.18.N.0/24 and 2001:200:0:N::/64");
	for (unsigned n = 0; n < BUILT_IN_ROUTES && !status; n++) {
		char port[WEFT_NAME_SIZE];
		struct weft_nexthop hop = {.dev = port, .lladdr = options->control.rule_macs[n]};
		const struct weft_route ip4 = {{{WEFT_IP4, {198, 18, n}}, 24}, 0, 1, &hop};
		const struct weft_route ip6 = {{{WEFT_IP6, {0x20, 1, 2, [7] = n}}, 64}, 0, 1, &hop};

		snprintf(port, sizeof(port), "p%u", n);
		if (memcmp(&hop.lladdr, &(struct weft_mac){0}, sizeof(hop.lladdr)) == 0)
			hop.lladdr = (struct weft_mac){{2, 0, 0, 0, 0, n}};
		if (options->port_mask >> n & 1)
			status = weft_route_add(weft, &ip4, error)
					 ?: weft_route_add(weft, &ip6, error);
	}
	return status;
}

/* The Nth -e is line N of a file named "-e". */
static int run_requests(const struct options *options, struct weft_control *control,
			struct weft_error *error)
{
	unsigned lines = 0;

	for (unsigned i = 0; i < options->request_count; i++) {
		struct weft_request request = options->requests[i];
		struct weft_error cause;

		request.output = stdout;
		lines += request.line != NULL;
		if (weft_control_run(control, &request, &cause) == 0)
			continue;
		*error = cause;
		if (request.line)
			snprintf(error->message, sizeof(error->message), "-e:%u: %s", lines,
				 cause.message);
		return error->code;
	}
	return 0;
}

int options_before_file(struct weft *weft, struct weft_control *control, void *context,
			struct weft_error *error)
{
	const struct options *options = context;
	int status = add_ports(options, weft, error) ?: pin_queues(options, weft, error);

	for (unsigned i = 0; i < 2 && !status; i++)
		status = load_rules(options->rules[i], control, error);
	return status;
}

int options_after_file(struct weft *weft, struct weft_control *control, void *context,
		       struct weft_error *error)
{
	const struct options *options = context;

	if (!options->port_mask || options->rules[0] || options->rules[1] || count_routes(weft))
		return 0;
	return add_built_in_routes(options, weft, error);
}

int options_apply(const struct options *options, struct weft *weft, struct weft_control *control,
		  struct weft_error *error)
{
	void *context = options->control.context;
	const int status = options_before_file(weft, control, context, error)
				   ?: run_requests(options, control, error);

	return status ?: options_after_file(weft, control, context, error);
}
