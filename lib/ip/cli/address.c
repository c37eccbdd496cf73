/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/address.h"
#include "cli/setting.h"
#include "core/core.h"

static int parse(struct weft_args *args, struct weft_address *address)
{
	*address = (struct weft_address){0};
	if (weft_keyword(args, "dev"))
		address->dev = weft_arg_word(args, "an interface name");
	address->prefix = weft_arg_prefix(args);
	if (!address->dev) {
		weft_expect(args, "dev");
		address->dev = weft_arg_word(args, "an interface name");
	}
	address->no_dad = weft_keyword(args, "nodad");
	return weft_args_end(args);
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct weft_address address;

	return parse(args, &address) ?: weft_address_add(call->weft, &address, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_address address;

	return parse(args, &address) ?: weft_address_del(call->weft, &address, call->error);
}

static int show_one(const struct weft_address *address, void *call)
{
	if (!weft_call_selects(call, address->dev))
		return 0;
	return weft_reply_item(call, json_pack("{ss so sb so* so*}", "address",
					       weft_prefix_text(&address->prefix).s, "dev",
					       weft_json_text(address->dev), "automatic",
					       address->automatic, "nodad",
					       address->no_dad ? json_true() : NULL, "dadfailed",
					       address->duplicate ? json_true() : NULL));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	weft_call_select_dev(call, args);
	return weft_args_end(args) ?: weft_address_walk(call->weft, show_one, call);
}

static int config_one(const struct weft_address *address, void *call)
{
	/* Addresses without routes come from the mirror. */
	if (address->automatic || address->routeless)
		return 0;
	return weft_reply_line(call, "address add %s dev %s%s",
			       weft_prefix_text(&address->prefix).s, weft_quote(address->dev).s,
			       address->no_dad ? " nodad" : "");
}

static int config(struct weft_call *call)
{
	return weft_address_walk(call->weft, config_one, call);
}

/* The order matters because the router sends from an interface's first address. */
static int arrange(struct weft_call *call, const char *dev, struct weft_lines *lines)
{
	const int iface = weft_iface_find(call->weft->net, dev, call->error);
	struct weft_prefix order[WEFT_MAX_ADDRESSES];
	unsigned count = 0;

	if (iface < 0)
		return iface;
	for (struct weft_args *args; count < RTE_DIM(order) && (args = weft_lines_next(lines));)
		order[count++] = weft_arg_prefix(args);
	return weft_addresses_arrange(call->weft->router, iface, order, count, call->error);
}

static const struct weft_setting_hooks hooks = {.arrange = arrange};

static const struct weft_setting settings[] = {
	{"add ADDRESS dev DEV", del, .ordered = true, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "ADDRESS/LENGTH dev DEV [nodad]",
	 "Gives an interface an IPv4 or IPv6 address, and a route to its subnet.\n"
	 "An IPv6 address that another node has is given up, unless it has `nodad`.",
	 add},
	{"del", "ADDRESS/LENGTH dev DEV", "Takes an address away.", del},
	{"show", "[dev DEV]", "Lists the addresses, with the automatic link-local ones.", show,
	 WEFT_AS_LINES},
	{0},
};

const struct weft_noun weft_address_noun = {"address", "the router's own addresses", commands,
					    config, .settings = settings};
