/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/core.h"
#include "iface/cli/kind.h"
#include "ip/vrf.h"
#include "vxlan/vxlan.h"

static int parse(struct weft_call *call, struct weft_args *args, struct weft_vxlan_config *config,
		 bool whole)
{
	const struct weft_router *router = call->weft->router;
	const char *vrf = NULL;
	bool has_id = false;

	*config = (struct weft_vxlan_config){.port = WEFT_VXLAN_PORT, .learning = true};
	while (!args->status &&
	       (weft_args_more(args) || (whole && (!has_id || !config->local.family)))) {
		if (weft_keyword(args, "id")) {
			config->vni = weft_arg_number(args, "a VNI", 0, WEFT_VXLAN_MAX_VNI);
			has_id = true;
		} else if (weft_keyword(args, "local")) {
			config->local = weft_arg_ip(args);
		} else if (weft_keyword(args, "remote")) {
			config->remote = weft_arg_ip(args);
		} else if (weft_keyword(args, "dstport")) {
			config->port = weft_arg_number(args, "a UDP port", 1, UINT16_MAX);
		} else if (weft_keyword(args, "vrf")) {
			vrf = weft_arg_word(args, "a VRF's name");
		} else if (weft_keyword(args, "nolearning")) {
			config->learning = false;
		} else if (weft_keyword(args, "mac")) {
			config->mac = weft_arg_own_mac(args);
		} else {
			weft_args_unexpected(args);
		}
	}

	const int number = weft_args_end(args) ?: weft_vrf_find(router, vrf, call->error);
	if (number < 0)
		return number;
	config->underlay = router->vrfs[number]->iface;
	return 0;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a name for the tunnel");
	struct weft_vxlan_config config;

	return parse(call, args, &config, true)
		       ?: weft_tunnel_add(call->state, name, &config, call->error);
}

/* The other arguments of `add` may be repeated here. */
static int del(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "a tunnel's name");
	struct weft_vxlan_config config;

	return parse(call, args, &config, false) ?: weft_tunnel_del(call->state, name, call->error);
}

static const char *vrf_of(const struct weft_call *call, const struct weft_vxlan_config *config)
{
	return config->underlay == WEFT_LOOPBACK ? NULL
						 : call->weft->net->ifaces[config->underlay].name;
}

static int show_one(struct weft_call *call, const struct weft_iface *iface)
{
	const struct weft_tunnel *tunnel = iface->state;
	const struct weft_vxlan_config *config = &tunnel->config;
	const char *vrf = vrf_of(call, config);

	return weft_reply_item(
		call,
		json_pack("{so si ss ss? si so sb si sI}", "name", weft_json_text(iface->name),
			  "id", config->vni, "local", weft_ip_text(&config->local).s, "remote",
			  config->remote.family ? weft_ip_text(&config->remote).s : NULL, "dstport",
			  config->port, "vrf", vrf ? weft_json_text(vrf) : json_null(), "learning",
			  config->learning, "stations", weft_observe(tunnel->fdb.count), "unlearnt",
			  (json_int_t)weft_observe(tunnel->fdb.refusals)));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_call_show_kind(call, args, &weft_vxlan_kind, show_one);
}

static int config_one(struct weft_call *call, const struct weft_iface *iface)
{
	const struct weft_vxlan_config *config =
		&((const struct weft_tunnel *)iface->state)->config;
	const char *vrf = vrf_of(call, config);
	char port[32] = "";

	if (config->port != WEFT_VXLAN_PORT)
		snprintf(port, sizeof(port), " dstport %u", config->port);
	return weft_reply_line(
		call, "vxlan add %s id %u local %s%s%s%s%s%s%s%s", weft_quote(iface->name).s,
		config->vni, weft_ip_text(&config->local).s,
		config->remote.family ? " remote " : "",
		config->remote.family ? weft_ip_text(&config->remote).s : "", port,
		vrf ? " vrf " : "", vrf ? weft_quote(vrf).s : "",
		config->learning ? "" : " nolearning", weft_mac_option(&config->mac).s);
}

static int config(struct weft_call *call)
{
	return weft_call_each_of_kind(call, &weft_vxlan_kind, config_one);
}

static const struct weft_setting settings[] = {
	{"add NAME", del, .bulk = true},
	{0},
};

static const struct weft_command commands[] = {
	{"add",
	 "NAME id VNI local ADDRESS [remote ADDRESS] [dstport N] [vrf NAME] [nolearning] [mac MAC]",
	 "Adds a VXLAN tunnel, which routes or is a bridge's member.\n"
	 "Frames for unknown stations go to `remote`, and to the flood list that `fdb add` makes.\n"
	 "`vrf` names the underlay's VRF. The UDP port is 4789 by default.",
	 add},
	{"del", "NAME", "Removes a tunnel, with its stations, addresses and routes.", del,
	 .bulk = true},
	{"show", "[NAME]", "Lists the tunnels.", show, .concurrent = true},
	{0},
};

const struct weft_noun weft_vxlan_noun = {"vxlan", "Ethernet tunnels over UDP", commands, config,
					  .settings = settings};
