/* SPDX-License-Identifier: BSD-3-Clause */
/* What the commands of the kinds of interface have in common. */
#pragma once

#include "cli/command.h"
#include "iface/iface.h"

typedef int weft_iface_visitor(struct weft_call *call, const struct weft_iface *iface);

int weft_call_each_of_kind(struct weft_call *call, const struct weft_iface_kind *kind,
			   weft_iface_visitor *visit);
/* Runs a command `show [NAME]`. */
int weft_call_show_kind(struct weft_call *call, struct weft_args *args,
			const struct weft_iface_kind *kind, weft_iface_visitor *visit);

/* Takes a MAC address that an interface may have. */
struct weft_mac weft_arg_own_mac(struct weft_args *args);

struct weft_mac_option {
	char s[32];
};

/* Returns " mac MAC", or "" for an address of zeros. */
struct weft_mac_option weft_mac_option(const struct weft_mac *mac);
