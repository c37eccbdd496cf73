/* SPDX-License-Identifier: BSD-3-Clause */
/* The `filter` commands, and the metrics that come from them. */
#include <string.h>

#include "cli/setting.h"
#include "filter/module.h"

/* This leaves room both before and after the rules that give no priority. */
enum {
	DEFAULT_PRIORITY = 1000
};

static const char *const actions[] = {[WEFT_FILTER_DROP] = "drop",
				      [WEFT_FILTER_ACCEPT] = "accept",
				      [WEFT_FILTER_REJECT] = "reject",
				      NULL};

static const char *const directions[] = {[WEFT_FILTER_IN] = "in", [WEFT_FILTER_OUT] = "out"};

static void take_priority(struct weft_args *args, struct weft_filter_rule *rule)
{
	if (weft_keyword(args, "priority"))
		rule->priority = weft_arg_number(args, "a priority", 0, WEFT_ANY_PRIORITY - 1);
}

static void take_states(struct weft_args *args, struct weft_filter_rule *rule)
{
	if (!weft_keyword(args, "state"))
		return;

	const char *word = weft_arg_word(args, "states with commas between");
	for (const char *at = word; !args->status; at++) {
		const size_t length = strcspn(at, ",");
		unsigned state = 0;

		while (state < WEFT_PACKET_STATES &&
		       (strlen(weft_packet_state_names[state]) != length ||
			strncasecmp(at, weft_packet_state_names[state], length) != 0))
			state++;
		if (state == WEFT_PACKET_STATES)
			weft_args_fail(
				args,
				"'%.64s' is not a list of states; expected new, established, "
				"related or invalid, with commas and no spaces between",
				word);
		rule->states |= weft_bit(state);
		if (!*(at += length))
			return;
	}
}

struct states_text {
	char s[40];
};

static struct states_text states_text(uint32_t states)
{
	struct states_text text = {""};
	size_t length = 0;

	weft_for_each_bit(state, states)
		length += snprintf(text.s + length, sizeof(text.s) - length, "%s%s",
				   length ? "," : "", weft_packet_state_names[state]);
	return text;
}

static int take_rule(struct weft_args *args, uint32_t priority, struct weft_filter_rule *rule)
{
	*rule = (struct weft_filter_rule){.action = weft_arg_choice(args, actions),
					  .priority = priority};
	rule->direction = weft_keyword(args, "out") ? WEFT_FILTER_OUT : WEFT_FILTER_IN;
	take_priority(args, rule);
	take_states(args, rule);
	rule->match = weft_arg_match(args);
	take_states(args, rule);
	take_priority(args, rule);
	take_states(args, rule);
	return weft_args_end(args);
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "an interface");
	struct weft_filter_rule rule;

	return take_rule(args, DEFAULT_PRIORITY, &rule)
		       ?: weft_filter_add(call->weft, dev, &rule, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "an interface");
	struct weft_filter_rule rule;

	return take_rule(args, WEFT_ANY_PRIORITY, &rule)
		       ?: weft_filter_del(call->weft, dev, &rule, call->error);
}

struct rule_file {
	const char *dev;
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

		const char *dev = weft_arg_word(args, "an interface");
		if (!args->status && strcmp(dev, file->dev) != 0)
			return weft_args_fail(args,
					      "this rule is for %.32s, not %s; begin it at "
					      "'drop' or 'accept' to suit any interface",
					      dev, file->dev);
	}
	return take_rule(args, DEFAULT_PRIORITY, rule) ?: 1;
}

static int check_dev(struct weft_call *call, const char *dev)
{
	struct weft_interface info;

	return weft_interface_get(call->weft, dev, &info, call->error);
}

static int load_file(struct weft_call *call, struct weft_args *args, bool replace)
{
	struct rule_file file = {weft_arg_word(args, "an interface")};
	const char *name = weft_arg_word(args, "a file of rules");

	if (weft_args_end(args) || check_dev(call, file.dev) ||
	    !(file.reader = weft_call_read(call, name)))
		return call->error->code;

	const int status =
		weft_filter_load(call->weft, file.dev, replace, next_rule, &file, call->error);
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
	const char *dev = weft_arg_word(args, "an interface");

	return weft_args_end(args)
		       ?: weft_filter_load(call->weft, dev, true, no_rules, NULL, call->error);
}

struct filter_listing {
	struct weft_call *call;
	const char *dev;
};

/* Visits the filters of one interface, or with NULL of all. */
static int walk_filters(struct weft_call *call, const char *dev,
			int (*visit)(struct weft_call *call, const struct weft_filter *filter))
{
	const struct weft_filter_state *state = weft_module_state(call->weft, &weft_filter_module);
	int status = dev ? check_dev(call, dev) : 0;

	for (unsigned index = 0; index < RTE_DIM(state->filters[0]); index++)
		for (unsigned direction = 0; direction < WEFT_FILTER_DIRECTIONS; direction++) {
			const struct weft_filter *filter = state->filters[direction][index];

			if (!status && filter && (!dev || !strcmp(filter->dev, dev)))
				status = visit(call, filter);
		}
	return status;
}

static int list_filters(struct weft_call *call, struct weft_args *args,
			int (*visit)(struct weft_call *call, const struct weft_filter *filter))
{
	const char *dev = weft_args_more(args) ? weft_arg_word(args, "an interface") : NULL;

	return weft_args_end(args) ?: walk_filters(call, dev, visit);
}

/* The member "port" names any interface, since scripts depend on that key. */
static int show_rule(const struct weft_filter_rule *rule, void *context)
{
	const struct filter_listing *listing = context;

	return weft_reply_item(
		listing->call,
		json_pack("{so sI ss sI sI ss ss ss}", "port", weft_json_text(listing->dev),
			  "priority", (json_int_t)rule->priority, "action", actions[rule->action],
			  "packets", (json_int_t)rule->packets, "bytes", (json_int_t)rule->bytes,
			  "direction", directions[rule->direction], "state",
			  states_text(rule->states).s, "match", weft_match_text(&rule->match).s));
}

static int show_rules(struct weft_call *call, const struct weft_filter *filter)
{
	return weft_filter_visit(filter, show_rule, &(struct filter_listing){call, filter->dev},
				 call->error);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return list_filters(call, args, show_rules);
}

static int show_summary(struct weft_call *call, const struct weft_filter *filter)
{
	const struct weft_filter_compiled *compiled = filter->view->compiled;
	const struct weft_filter_count dropped =
		weft_filter_entry_sum(filter->dropped, *filter->shared->workers);

	return weft_reply_item(
		call,
		json_pack("{so ss sI sI ss}", "dev", weft_json_text(filter->dev), "direction",
			  directions[filter->direction], "rules", (json_int_t)filter->rules.count,
			  "dropped", (json_int_t)dropped.packets, "search",
			  compiled ? weft_matcher_search_name(compiled->matcher) : "classifier"));
}

static int summary(struct weft_call *call, struct weft_args *args)
{
	return list_filters(call, args, show_summary);
}

static int count_rule(const struct weft_filter_rule *rule, void *context)
{
	const struct filter_listing *listing = context;

	return weft_reply_item(
		listing->call,
		json_pack(
			"{so ss sI so sI sI}", "dev", weft_json_text(listing->dev), "direction",
			directions[rule->direction], "priority", (json_int_t)rule->priority, "rule",
			json_sprintf("%s%s%s%s%s", actions[rule->action],
				     rule->match.fields ? " " : "", weft_match_text(&rule->match).s,
				     rule->states ? " state " : "", states_text(rule->states).s),
			"packets", (json_int_t)rule->packets, "bytes", (json_int_t)rule->bytes));
}

static int counters(struct weft_call *call, struct weft_args *args)
{
	const struct weft_filter_state *state = weft_module_state(call->weft, &weft_filter_module);
	size_t room = WEFT_MOST_RULES_SCRAPED;
	int status = weft_args_end(args);

	for (unsigned index = 0; index < RTE_DIM(state->filters[0]); index++)
		for (unsigned direction = 0; direction < WEFT_FILTER_DIRECTIONS; direction++) {
			const struct weft_filter *filter = state->filters[direction][index];

			if (status || !filter || filter->rules.count > room)
				continue;
			room -= filter->rules.count;
			status = weft_filter_visit(filter, count_rule,
						   &(struct filter_listing){call, filter->dev},
						   call->error);
		}
	return status;
}

static int config_rule(const struct weft_filter_rule *rule, void *context)
{
	const struct filter_listing *listing = context;
	char priority[32] = "";

	if (rule->priority != DEFAULT_PRIORITY)
		snprintf(priority, sizeof(priority), " priority %u", rule->priority);
	return weft_reply_line(
		listing->call, "filter add %s %s%s%s%s%s%s%s", weft_quote(listing->dev).s,
		actions[rule->action], rule->direction == WEFT_FILTER_OUT ? " out" : "",
		rule->match.fields ? " " : "", weft_match_text(&rule->match).s,
		rule->states ? " state " : "", states_text(rule->states).s, priority);
}

void weft_filter_note(const struct weft_filter *filter, const struct weft_filter_verdict *verdict,
		      struct weft_batch *batch, unsigned lane)
{
	const struct weft_filter_entry *entry = weft_filter_entry_of(verdict);
	const unsigned stop = verdict->reject ? WEFT_FILTER_REJECT : WEFT_FILTER_DROP;

	weft_trace_note(batch, lane, "%s %s%s%s%s%s%s priority %u", filter->dev,
			actions[verdict->drop ? stop : WEFT_FILTER_ACCEPT],
			filter->direction == WEFT_FILTER_OUT ? " out" : "",
			entry->match.fields ? " " : "", weft_match_text(&entry->match).s,
			entry->states ? " state " : "", states_text(entry->states).s,
			(unsigned)(entry->rank >> 32));
}

static int config_rules(struct weft_call *call, const struct weft_filter *filter)
{
	return weft_filter_visit(filter, config_rule, &(struct filter_listing){call, filter->dev},
				 call->error);
}

static int config(struct weft_call *call)
{
	return walk_filters(call, NULL, config_rules);
}

static int next_line(struct weft_filter_rule *rule, void *lines, struct weft_error *error)
{
	struct weft_args *args = weft_lines_next(lines);

	if (!args)
		return 0;
	weft_arg_word(args, "an interface");
	return take_rule(args, DEFAULT_PRIORITY, rule) ?: 1;
}

static int preview(struct weft_call *call, const char *dev, struct weft_lines *lines)
{
	return weft_filter_preview(call->weft, dev, next_line, lines, call->error);
}

static int commit(struct weft_call *call, const char *dev, struct weft_lines *lines)
{
	return weft_filter_update(call->weft, dev, next_line, lines, call->error);
}

static void end_previews(struct weft_call *call)
{
	weft_filter_end_previews(call->weft);
}

/*
 * All the old rules stay until all the new ones are in force. So nothing that both forbid gets
 * through, even if a rule moves to another interface.
 */
static const struct weft_setting_hooks hooks = {
	.end = end_previews, .preview = preview, .commit = commit};

static const struct weft_setting settings[] = {
	{"add DEV", .ordered = true, .hooks = &hooks},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "DEV drop|accept|reject [out] MATCH [state STATES] [priority N]",
	 "Adds a rule for the IP packets that an interface receives, or with out, sends.\n"
	 "The lowest priority wins, then the first added; the default is 1000.\n"
	 "What no rule matches is accepted. MATCH is any of:\n"
	 "[ip4|ip6] [vlan N] [src PREFIX] [dst PREFIX] [proto NAME|N] [sport N[-M]] [dport N[-M]]\n"
	 "[dscp N] [icmp-type N] [tcp-flags SET[/MASK]] [fragment]\n"
	 "STATES has one or more of new,established,related,invalid. reject drops, and answers\n"
	 "with a TCP reset or an ICMP error.",
	 add},
	{"del", "DEV drop|accept|reject [out] MATCH [state STATES] [priority N]",
	 "Removes a rule.\nWithout a priority, it is the first with this action, match and states.",
	 del},
	{"load", "DEV FILE",
	 "Adds the rules of a file, all or none.\n"
	 "A line is a 'filter add' command, or what follows its DEV, or a ClassBench rule,\n"
	 "which drops. Rules that the interface already has are skipped.",
	 load, .bulk = true},
	{"replace", "DEV FILE",
	 "Swaps all of an interface's rules for those of a file, in one step.", replace,
	 .bulk = true},
	{"flush", "DEV", "Removes all of an interface's rules, in both directions.", flush,
	 .bulk = true},
	{"show", "[DEV]",
	 "Lists the rules in the order in which they are tried, with their counts.", show,
	 .bulk = true},
	{"summary show", "[DEV]",
	 "Lists the filters, with their number of rules, their drops and their kind of search.",
	 summary, .concurrent = true},
	{"counters show", "",
	 "Lists the rules that have metrics, with their counts.\n"
	 "A filter is left out if its rules would take the list past 4,096.",
	 counters, .concurrent = true},
	{0},
};

const struct weft_noun weft_filter_noun = {"filter",
					   "rules that accept, drop or reject packets",
					   commands,
					   config,
					   .config_bulk = true,
					   .settings = settings};

static const struct weft_metric metrics[] = {
	{"rules", "filter_rules", "Rules in a filter."},
	{"dropped", "filter_dropped_packets_total", "Packets that a filter has dropped."},
	{NULL},
};

static const struct weft_metric rule_metrics[] = {
	{"packets", "filter_rule_packets_total", "Packets that a rule has matched."},
	{"bytes", "filter_rule_bytes_total", "Bytes that a rule has matched."},
	{NULL},
};

const struct weft_metric_table weft_filter_metrics[] = {
	{"filter summary show", NULL, {{"interface", "dev"}, {"direction", "direction"}}, metrics},
	{"filter counters show",
	 NULL,
	 {{"interface", "dev"},
	  {"direction", "direction"},
	  {"priority", "priority"},
	  {"rule", "rule"}},
	 rule_metrics},
	{NULL},
};
