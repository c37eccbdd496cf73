/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands of router advertisements. */
#include <stdlib.h>
#include <string.h>

#include "base/addr.h"
#include "base/rcu.h"
#include "cli/command.h"
#include "core/core.h"
#include "iface/net.h"
#include "ra/ra.h"

#define STAGE_NAME "ra"

/* RFC 4861 6.2.1 gives these times, in seconds. */
enum {
	MIN_INTERVAL = 4,
	DEFAULT_INTERVAL = 600,
	MAX_INTERVAL = 1800,
	MAX_LIFETIME = 9000,
};

static void parse_dns(struct weft_args *args, struct weft_ra_settings *settings)
{
	do {
		const struct weft_ip server = weft_arg_ip(args);

		if (server.family != WEFT_IP6 || !weft_ip_is_unicast(&server))
			weft_args_fail(args, "a DNS server needs a unicast IPv6 address");
		else if (settings->dns_count == WEFT_RA_MAX_DNS)
			weft_args_fail(args, "the limit of %d DNS servers is reached",
				       WEFT_RA_MAX_DNS);
		else
			settings->dns[settings->dns_count++] = server;
	} while (weft_args_more(args) && strchr(weft_args_peek(args), ':'));
}

static struct weft_ra_settings parse(struct weft_args *args)
{
	struct weft_ra_settings settings = {DEFAULT_INTERVAL, UINT32_MAX};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "interval"))
			settings.interval = weft_arg_number(args, "a time in seconds", MIN_INTERVAL,
							    MAX_INTERVAL);
		else if (weft_keyword(args, "lifetime"))
			settings.lifetime =
				weft_arg_number(args, "a time in seconds", 0, MAX_LIFETIME);
		else if (weft_keyword(args, "managed"))
			settings.managed = true;
		else if (weft_keyword(args, "other"))
			settings.other = true;
		else if (weft_keyword(args, "dns"))
			parse_dns(args, &settings);
		else
			break;
	}
	if (settings.lifetime == UINT32_MAX)
		settings.lifetime = 3 * settings.interval;
	if (settings.lifetime && settings.lifetime < settings.interval)
		weft_args_fail(
			args,
			"hosts would lose the router between advertisements; expected a lifetime of 0, or of at least %u",
			settings.interval);
	return settings;
}

static int turn_on(struct weft_call *call, const struct weft_interface *interface)
{
	struct weft_ra *ra = call->state;
	const struct weft_stage stage = {STAGE_NAME, .packet = weft_ra_hear, .context = ra,
					 .flags = WEFT_STAGE_KEEPS_HEADERS};

	if (call->weft->net->ifaces[interface->index].loopback)
		return weft_fail(call->error, EINVAL, "%s has no hosts to advertise to",
				 interface->name);

	struct weft_ra_link *link = calloc(1, sizeof(*link));
	const int status = link ? weft_stage_attach(call->weft, WEFT_HOOK_LOCAL, interface->name,
						    &stage, call->error)
				: weft_fail_memory(call->error, "router advertisements");
	if (status)
		free(link);
	else
		weft_publish(ra->links[interface->index], link);
	return status;
}

/* Workers only test the pointer, so the link can be freed at once. */
static void turn_off(struct weft_ra *ra, unsigned index, const char *dev)
{
	struct weft_ra_link *link = ra->links[index];

	weft_ra_withdraw(ra, index);
	weft_publish(ra->links[index], NULL);
	weft_stage_detach(ra->weft, WEFT_HOOK_LOCAL, dev, STAGE_NAME, NULL);
	free(link);
}

static int set(struct weft_call *call, struct weft_args *args)
{
	struct weft_ra *ra = call->state;
	const char *dev = weft_arg_word(args, "an interface name");
	const struct weft_ra_settings settings = parse(args);
	struct weft_interface interface;
	int status =
		weft_args_end(args) ?: weft_interface_get(call->weft, dev, &interface, call->error);

	if (!status && !ra->links[interface.index])
		status = turn_on(call, &interface);
	if (status)
		return status;
	ra->links[interface.index]->settings = settings;
	weft_ra_restart(ra, interface.index);
	return 0;
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_ra *ra = call->state;
	const char *dev = weft_arg_word(args, "an interface name");
	struct weft_interface interface;

	parse(args); /* The other arguments of `set` may be repeated here. */

	const int status =
		weft_args_end(args) ?: weft_interface_get(call->weft, dev, &interface, call->error);
	if (status)
		return status;
	if (!ra->links[interface.index])
		return weft_fail(call->error, ENOENT, "%s sends no advertisements; see `ra show`",
				 dev);
	turn_off(ra, interface.index, dev);
	return 0;
}

static int show_one(const struct weft_interface *interface, void *context)
{
	struct weft_call *call = context;
	const struct weft_ra_link *link = ((struct weft_ra *)call->state)->links[interface->index];

	if (!link)
		return 0;

	const struct weft_ra_settings *settings = &link->settings;
	json_t *dns = json_array();

	for (unsigned n = 0; n < settings->dns_count; n++)
		json_array_append_new(dns, json_string(weft_ip_text(&settings->dns[n]).s));
	return weft_reply_item(
		call,
		json_pack("{so si si sb sb so sI sI}", "dev", weft_json_text(interface->name),
			  "interval", settings->interval, "lifetime", settings->lifetime, "managed",
			  settings->managed, "other", settings->other, "dns", dns, "sent",
			  (json_int_t)link->sent, "solicited", (json_int_t)link->solicitations));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_interface_walk(call->weft, show_one, call);
}

static int config_one(const struct weft_interface *interface, void *context)
{
	struct weft_call *call = context;
	const struct weft_ra_link *link = ((struct weft_ra *)call->state)->links[interface->index];
	char dns[WEFT_RA_MAX_DNS * 64] = "", *end = dns;

	if (!link)
		return 0;

	const struct weft_ra_settings *settings = &link->settings;
	for (unsigned n = 0; n < settings->dns_count; n++)
		end += sprintf(end, "%s %s", n ? "" : " dns", weft_ip_text(&settings->dns[n]).s);
	return weft_reply_line(call, "ra set %s interval %u lifetime %u%s%s%s",
			       weft_quote(interface->name).s, settings->interval,
			       settings->lifetime, settings->managed ? " managed" : "",
			       settings->other ? " other" : "", dns);
}

static int config(struct weft_call *call)
{
	return weft_interface_walk(call->weft, config_one, call);
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	((struct weft_ra *)state)->weft = weft;
	return 0;
}

static void destroy(struct weft *weft, void *state)
{
	for (unsigned iface = 0; iface < WEFT_MAX_INTERFACES; iface++)
		free(((struct weft_ra *)state)->links[iface]);
}

static int event(struct weft *weft, void *state, const struct weft_event *event,
		 struct weft_error *error)
{
	struct weft_ra *ra = state;

	if (ra->links[event->interface] && event->kind == WEFT_EVENT_DELETING)
		turn_off(ra, event->interface, event->name);
	else if (ra->links[event->interface] && event->kind == WEFT_EVENT_CHANGED)
		weft_ra_restart(ra, event->interface);
	return 0;
}

static const struct weft_setting settings[] = {
	{"set DEV", del, .overwrites = true},
	{0},
};

static const struct weft_command commands[] = {
	{"set", "DEV [interval SECONDS] [lifetime SECONDS] [managed] [other] [dns ADDRESS...]",
	 "Advertises the router, and the subnets of an interface's IPv6 addresses.\n"
	 "Hosts make their own addresses in a /64, unless `managed` sends them to DHCPv6. `other`\n"
	 "sends them there for further settings. The interval is 600 by default, and the lifetime three\n"
	 "intervals. With a lifetime of 0, hosts take no default route.",
	 set},
	{"del", "DEV", "Tells the hosts to stop using the router, and stops advertising.", del},
	{"show", "", "Lists the interfaces that advertise.", show, .concurrent = true},
	{0},
};

static const struct weft_noun noun = {"ra", "IPv6 router advertisements", commands, config,
				      .settings = settings};

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"ra show", NULL, {{"interface", "dev"}}, (const struct weft_metric[]){
		{"sent", "ra_sent_total", "Router advertisements sent."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_ra_module = {
	.name = "ra",
	.state_size = sizeof(struct weft_ra),
	.create = create,
	.destroy = destroy,
	.periodic = weft_ra_send_due,
	.event = event,
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
	.metrics = metrics,
};
