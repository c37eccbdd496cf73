/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "cli/command.h"

/* Leaves room on both sides of the rules that name none. */
enum {
	DEFAULT_PRIORITY = 1000
};

static const char *const actions[] = {
	[WEFT_FILTER_DROP] = "drop", [WEFT_FILTER_ACCEPT] = "accept", NULL};

static void take_priority(struct weft_args *args, struct weft_filter_rule *rule)
{
	if (weft_keyword(args, "priority"))
		rule->priority = weft_arg_number(args, "a priority", 0, WEFT_ANY_PRIORITY - 1);
}

static int take_rule(struct weft_args *args, uint32_t priority, struct weft_filter_rule *rule)
{
	*rule = (struct weft_filter_rule){.action = weft_arg_choice(args, actions),
					  .priority = priority};
	take_priority(args, rule);
	rule->match = weft_arg_match(args);
	take_priority(args, rule);
	return weft_args_end(args);
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");
	struct weft_filter_rule rule;

	return take_rule(args, DEFAULT_PRIORITY, &rule)
		       ?: weft_filter_add(call->weft, port, &rule, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");
	struct weft_filter_rule rule;

	return take_rule(args, WEFT_ANY_PRIORITY, &rule)
		       ?: weft_filter_del(call->weft, port, &rule, call->error);
}

struct rule_file {
	const char *port;
	struct weft_reader *reader;
};

static int take_classbench(struct weft_args *args, struct weft_filter_rule *rule)
{
	*rule = (struct weft_filter_rule){.action = WEFT_FILTER_DROP, .priority = DEFAULT_PRIORITY};
	return weft_match_parse_classbench(weft_arg_rest(args).s, &rule->match, args->error);
}

static int next_rule(struct weft_filter_rule *rule, void *context, struct weft_error *error)
{
	const struct rule_file *file = context;
	struct weft_args *args = &file->reader->args;
	const int status = weft_reader_next(file->reader, error);

	if (status <= 0)
		return status;
	if (*weft_args_peek(args) == '@')
		return take_classbench(args, rule) ?: 1;
	if (weft_keyword(args, "filter")) {
		weft_expect(args, "add");

		const char *port = weft_arg_word(args, "a port name");
		if (!args->status && strcmp(port, file->port) != 0)
			return weft_args_fail(args,
					      "this rule is for port %.32s, not %s; begin it at "
					      "'drop' or 'accept' to suit any port",
					      port, file->port);
	}
	return take_rule(args, DEFAULT_PRIORITY, rule) ?: 1;
}

static int load_file(struct weft_call *call, struct weft_args *args, bool replace)
{
	struct rule_file file = {weft_arg_word(args, "a port name")};
	const char *name = weft_arg_word(args, "a file of rules");
	struct weft_port_info port;

	if (weft_args_end(args) || weft_port_get(call->weft, file.port, &port, call->error) ||
	    !(file.reader = weft_call_read(call, name)))
		return call->error->code;

	const int status =
		weft_filter_load(call->weft, file.port, replace, next_rule, &file, call->error);
	return weft_reader_close(file.reader, status, call->error);
}

static int load(struct weft_call *call, struct weft_args *args)
{
	return load_file(call, args, false);
}

static int replace(struct weft_call *call, struct weft_args *args)
{
	return load_file(call, args, true);
}

static int no_rules(struct weft_filter_rule *rule, void *context, struct weft_error *error)
{
	return 0;
}

static int flush(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");

	return weft_args_end(args)
		       ?: weft_filter_load(call->weft, port, true, no_rules, NULL, call->error);
}

struct listing {
	struct weft_call *call;
	int (*visit)(const struct weft_filter_rule *rule, void *listing);
	const char *port;
};

static int list_rules(struct listing *listing, const char *port)
{
	listing->port = port;
	return weft_filter_walk(listing->call->weft, port, listing->visit, listing,
				listing->call->error);
}

static int list_port(const struct weft_port_info *port, void *listing)
{
	return list_rules(listing, port->config.name);
}

static int show_one(const struct weft_filter_rule *rule, void *context)
{
	const struct listing *listing = context;

	return weft_reply_item(
		listing->call,
		json_pack("{so sI ss sI sI ss}", "port", weft_json_text(listing->port), "priority",
			  (json_int_t)rule->priority, "action", actions[rule->action], "packets",
			  (json_int_t)rule->packets, "bytes", (json_int_t)rule->bytes, "match",
			  weft_match_text(&rule->match).s));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_args_more(args) ? weft_arg_word(args, "a port name") : NULL;
	struct listing listing = {call, show_one};

	if (weft_args_end(args))
		return args->status;
	return port ? list_rules(&listing, port) : weft_port_walk(call->weft, list_port, &listing);
}

static int config_one(const struct weft_filter_rule *rule, void *context)
{
	const struct listing *listing = context;
	char priority[32] = "";

	if (rule->priority != DEFAULT_PRIORITY)
		snprintf(priority, sizeof(priority), " priority %u", rule->priority);
	return weft_reply_line(listing->call, "filter add %s %s%s%s%s", weft_quote(listing->port).s,
			       actions[rule->action], rule->match.fields ? " " : "",
			       weft_match_text(&rule->match).s, priority);
}

static int config(struct weft_call *call)
{
	return weft_port_walk(call->weft, list_port, &(struct listing){call, config_one});
}

static const struct weft_command commands[] = {
	{"add", "PORT drop|accept MATCH [priority N]",
	 "Adds a rule for the IP packets that a port receives.\n"
	 "The lowest priority wins, then the first added; the default is 1000.\n"
	 "What no rule matches is accepted. MATCH is any of:\n"
	 "[ip4|ip6] [vlan N] [src PREFIX] [dst PREFIX] [proto NAME|N] [sport N[-M]] [dport N[-M]]\n"
	 "[dscp N] [icmp-type N] [tcp-flags SET[/MASK]] [fragment]",
	 add},
	{"del", "PORT drop|accept MATCH [priority N]",
	 "Removes a rule.\nWithout a priority, it is the first with this action and match.", del},
	{"load", "PORT FILE",
	 "Adds the rules of a file, all or none.\n"
	 "A line is a 'filter add' command, or what follows its port, or a ClassBench rule,\n"
	 "which drops. Rules that the port already has are skipped.",
	 load},
	{"replace", "PORT FILE", "Swaps all of a port's rules for those of a file, in one step.",
	 replace},
	{"flush", "PORT", "Removes all of a port's rules.", flush},
	{"show", "[PORT]",
	 "Lists the rules in the order in which they are tried, with their counts.", show},
	{0},
};

const struct weft_noun weft_filter_noun = {"filter", "rules that drop or accept received packets",
					   commands, config};
