/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/command.h"

static struct weft_vrf parse(struct weft_args *args)
{
	struct weft_vrf vrf = {weft_arg_word(args, "a VRF's name")};

	if (weft_keyword(args, "table"))
		vrf.table = weft_arg_number(args, "a table of Linux's", 1, UINT32_MAX);
	return vrf;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const struct weft_vrf vrf = parse(args);

	return weft_args_end(args) ?: weft_vrf_add(call->weft, &vrf, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const struct weft_vrf vrf = parse(args);

	return weft_args_end(args) ?: weft_vrf_del(call->weft, vrf.name, call->error);
}

static int show_one(const struct weft_vrf *vrf, void *call)
{
	return weft_reply_item(
		call, json_pack("{so so si sI}", "name", weft_json_text(vrf->name), "table",
				vrf->table ? json_integer(vrf->table) : json_null(), "members",
				vrf->members, "routes", (json_int_t)vrf->routes));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_vrf_walk(call->weft, show_one, call);
}

static int config_one(const struct weft_vrf *vrf, void *call)
{
	if (!vrf->table)
		return weft_reply_line(call, "vrf add %s", weft_quote(vrf->name).s);
	return weft_reply_line(call, "vrf add %s table %u", weft_quote(vrf->name).s, vrf->table);
}

static int config(struct weft_call *call)
{
	return weft_vrf_walk(call->weft, config_one, call);
}

static const struct weft_setting settings[] = {
	{"add NAME", del, .bulk = true},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "NAME [table N]",
	 "Adds a routing table of its own, for the interfaces that get it as their master.\n"
	 "The VRF is also an interface, which holds addresses as `lo` does.\n"
	 "`table` names the table of Linux's that the mirror follows for it.",
	 add},
	{"del", "NAME", "Removes a VRF that has no members, with its routes and addresses.", del,
	 .bulk = true},
	{"show", "", "Lists the VRFs.", show, .concurrent = true},
	{0},
};

static const struct weft_noun noun = {"vrf", "separate routing tables", commands, config,
				      .settings = settings};

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"vrf show", NULL, {{"vrf", "name"}}, (const struct weft_metric[]){
		{"routes", "vrf_routes", "Routes of both families in the VRF."},
		{0}}},
	{0},
};
/* clang-format on */

/* VRFs are a module of their own, so that `config show` lists them before their members. */
const struct weft_module weft_vrf_module = {
	.name = "vrf",
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
	.metrics = metrics,
};
