/* SPDX-License-Identifier: BSD-3-Clause */
/* The module's descriptor, and the options that its two commands share. */
#include <string.h>

#include "cli/units.h"
#include "ping/session.h"

enum {
	DEFAULT_SIZE = 56,
	DEFAULT_TIMEOUT_US = 2000000,
	MAX_DSCP = 63,
};

/* As in RFC 4007 11, an interface may follow the address after a '%'. */
struct weft_ping_options weft_ping_take_destination(struct weft_args *args)
{
	struct weft_ping_options options = {.size = DEFAULT_SIZE, .timeout_us = DEFAULT_TIMEOUT_US};
	const char *word = weft_arg_word(args, "an IP address");
	char address[128];

	if (args->status)
		return options;

	const size_t length = strcspn(word, "%");
	snprintf(address, sizeof(address), "%.*s", (int)length, word);
	args->status = weft_ip_parse(address, &options.destination, args->error);
	options.dev = word[length] ? word + length + 1 : NULL;
	return options;
}

bool weft_ping_take_option(struct weft_args *args, struct weft_ping_options *options)
{
	if (weft_keyword(args, "source"))
		options->source = weft_arg_ip(args);
	else if (!options->dev && weft_keyword(args, "dev"))
		options->dev = weft_arg_word(args, "an interface name");
	else if (weft_keyword(args, "vrf"))
		options->vrf = weft_arg_word(args, "a VRF's name");
	else if (weft_keyword(args, "size"))
		options->size = weft_arg_number(args, "a size in bytes", 0, WEFT_PING_MAX_SIZE);
	else if (weft_keyword(args, "dscp"))
		options->dscp = weft_arg_number(args, "a DSCP", 0, MAX_DSCP);
	else if (weft_keyword(args, "df"))
		options->dont_fragment = true;
	else if (weft_keyword(args, "timeout"))
		options->timeout_us = weft_arg_quantity(args, WEFT_WAIT, WEFT_PING_LONGEST_WAIT_US);
	else
		return false;
	return true;
}

const struct weft_module weft_ping_module = {
	.name = "ping",
	.state_size = sizeof(struct weft_ping_sessions),
	.nouns = (const struct weft_noun *const[]){&weft_ping_noun, &weft_traceroute_noun, NULL},
};
