/* SPDX-License-Identifier: BSD-3-Clause */
/* The noun `fdb`, for every kind of interface that has a forwarding database. */
#include "iface/fdb.h"

#include "cli/setting.h"
#include "core/core.h"

static const struct weft_fdb_ops *ops_of(const struct weft_net *net, unsigned index)
{
	return index != WEFT_NO_IFACE && net->ifaces[index].kind ? net->ifaces[index].kind->fdb
								 : NULL;
}

static int parse(struct weft_call *call, struct weft_args *args, struct weft_station *station)
{
	const struct weft_net *net = call->weft->net;
	const char *dev = NULL;

	*station = (struct weft_station){.mac = weft_arg_mac(args), .is_static = true};
	while (weft_args_more(args) || !dev) {
		if (weft_keyword(args, "dev"))
			dev = weft_arg_word(args, "an interface name");
		else if (weft_keyword(args, "dst"))
			station->remote = weft_arg_ip(args);
		else
			return weft_args_unexpected(args);
	}

	const int index = weft_args_end(args) ?: weft_iface_find(net, dev, call->error);
	if (index < 0)
		return index;
	station->iface = index;
	if (station->remote.family && (!ops_of(net, index) || net->ifaces[index].kind->switches))
		return weft_fail(call->error, EINVAL, "%s is a %s; `dst` needs a tunnel", dev,
				 net->ifaces[index].kind->name);
	if (!station->remote.family && !ops_of(net, net->ifaces[index].master))
		return weft_fail(
			call->error, EINVAL,
			"%s is not a member of a bridge; expected one, or a tunnel with `dst`",
			dev);
	if (!weft_mac_is_unicast(&station->mac) &&
	    !(station->remote.family && weft_mac_is_zero(&station->mac)))
		return weft_fail(call->error, EINVAL,
				 "%s is no station's address; expected a unicast one",
				 weft_mac_text(&station->mac).s);
	return 0;
}

/* As in Linux, a station with `dst` is the tunnel's, and any other is the bridge's. */
static unsigned owner_of(const struct weft_net *net, const struct weft_station *station)
{
	return station->remote.family ? station->iface : net->ifaces[station->iface].master;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_net *net = call->weft->net;
	struct weft_station station;
	const int status = parse(call, args, &station);

	if (status)
		return status;

	const unsigned owner = owner_of(net, &station);
	return ops_of(net, owner)->add(net, owner, &station, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_net *net = call->weft->net;
	struct weft_station station;
	const int status = parse(call, args, &station);

	if (status)
		return status;

	const unsigned owner = owner_of(net, &station);
	return ops_of(net, owner)->del(net, owner, &station, call->error);
}

static int flush(struct weft_call *call, struct weft_args *args)
{
	struct weft_net *net = call->weft->net;
	const char *name = weft_arg_word(args, "a bridge or a tunnel");
	const int index = weft_args_end(args) ?: weft_iface_find(net, name, call->error);

	if (index < 0)
		return index;
	if (!ops_of(net, index))
		return weft_fail(call->error, EINVAL, "%s is a %s; expected a bridge or a tunnel",
				 name, net->ifaces[index].kind->name);
	ops_of(net, index)->flush(net, index);
	return 0;
}

static int show_one(const struct weft_station *station, void *context)
{
	struct weft_call *call = context;
	const struct weft_iface *ifaces = call->weft->net->ifaces, *dev = &ifaces[station->iface];
	const char *bridge = station->remote.family ? NULL : ifaces[dev->master].name;

	if (!weft_call_selects(call, dev->name) && !(bridge && weft_call_selects(call, bridge)))
		return 0;
	return weft_reply_item(call,
			       json_pack("{ss so so ss? ss}", "mac", weft_mac_text(&station->mac).s,
					 "dev", weft_json_text(dev->name), "bridge",
					 bridge ? weft_json_text(bridge) : json_null(), "dst",
					 bridge ? NULL : weft_ip_text(&station->remote).s, "state",
					 station->is_static ? "static" : "learnt"));
}

static int walk(struct weft_call *call, bool static_only,
		int (*visit)(const struct weft_station *, void *call))
{
	struct weft_net *net = call->weft->net;
	int status = 0;

	for (unsigned index = 0; index < net->iface_end && !status; index++)
		if (ops_of(net, index))
			status = ops_of(net, index)->walk(net, index, static_only, visit, call);
	return status == -ENOMEM ? weft_fail_memory(call->error, "a list of stations") : status;
}

static int show(struct weft_call *call, struct weft_args *args)
{
	weft_call_select_dev(call, args);
	return weft_args_end(args) ?: walk(call, false, show_one);
}

static int config_one(const struct weft_station *station, void *context)
{
	struct weft_call *call = context;

	return weft_reply_line(call, "fdb add %s dev %s%s%s", weft_mac_text(&station->mac).s,
			       weft_quote(call->weft->net->ifaces[station->iface].name).s,
			       station->remote.family ? " dst " : "",
			       station->remote.family ? weft_ip_text(&station->remote).s : "");
}

static int config(struct weft_call *call)
{
	return walk(call, true, config_one);
}

static const struct weft_setting_hooks hooks = {.lost_on_move = true};

static const struct weft_setting settings[] = {
	{"add MAC dev DEV", del, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "MAC dev DEV [dst ADDRESS]",
	 "Fixes a station to a bridge's member, or to the remote end of a tunnel.\n"
	 "With `dst`, the address 00:00:00:00:00:00 adds that end to the tunnel's flood list.",
	 add},
	{"del", "MAC dev DEV [dst ADDRESS]", "Removes a station, whether static or learnt.", del},
	{"flush", "NAME", "Removes the stations that a bridge or a tunnel has learnt.", flush},
	{"show", "[dev DEV]", "Lists the stations of all bridges and tunnels, or of one interface.",
	 show, .bulk = true},
	{0},
};

const struct weft_noun weft_fdb_noun = {"fdb",
					"the stations that bridges and tunnels know",
					commands,
					config,
					.config_bulk = true,
					.settings = settings};
