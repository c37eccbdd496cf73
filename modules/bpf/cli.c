/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"

static int attach(struct weft_call *call, struct weft_args *args)
{
	struct weft_bpf_attachment attachment = {weft_arg_word(args, "a port name")};
	const char *file = weft_arg_word(args, "an object file");
	char *path;

	if (weft_keyword(args, "section"))
		attachment.section = weft_arg_word(args, "a section's name");
	if (weft_args_end(args) || !(path = weft_call_path(call, file)))
		return call->error->code;
	attachment.path = path;

	const int status = weft_bpf_attach(call->weft, &attachment, call->error);
	free(path);
	return status;
}

static int detach(struct weft_call *call, struct weft_args *args)
{
	const char *port = weft_arg_word(args, "a port name");

	/* The other arguments of `attach` may be repeated here. */
	if (weft_args_more(args))
		weft_arg_word(args, "an object file");
	if (weft_keyword(args, "section"))
		weft_arg_word(args, "a section's name");
	return weft_args_end(args) ?: weft_bpf_detach(call->weft, port, call->error);
}

static int show_program(const struct weft_bpf_attachment *at, void *call)
{
	return weft_reply_item(
		call,
		json_pack("{so so so si sI sI sI sI sI}", "port", weft_json_text(at->port), "file",
			  weft_json_text(at->path), "section", weft_json_text(at->section),
			  "instructions", at->instructions, "packets", (json_int_t)at->packets,
			  "dropped", (json_int_t)at->dropped, "aborted", (json_int_t)at->aborted,
			  "redirected", (json_int_t)at->redirected, "marked",
			  (json_int_t)at->marked));
}

static int show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_bpf_walk(call->weft, show_program, call);
}

/* The value is 1 unless given. It is limited to what a JSON integer can show. */
static struct weft_bpf_entry take_entry(struct weft_args *args)
{
	struct weft_bpf_entry entry = {.table = weft_arg_word(args, "a table's name"), .value = 1};

	if (strpbrk(weft_args_peek(args), ".:"))
		entry.prefix = weft_arg_prefix(args);
	else
		entry.index = weft_arg_number(args, "a prefix, or an index", 0, UINT32_MAX);
	if (weft_args_more(args))
		entry.value = weft_arg_number(args, "a value", 1, INT64_MAX);
	return entry;
}

static int table_add(struct weft_call *call, struct weft_args *args)
{
	const struct weft_bpf_entry entry = take_entry(args);

	return weft_args_end(args) ?: weft_bpf_table_set(call->weft, &entry, call->error);
}

static int table_del(struct weft_call *call, struct weft_args *args)
{
	struct weft_bpf_entry entry = take_entry(args);

	entry.value = 0;
	return weft_args_end(args) ?: weft_bpf_table_set(call->weft, &entry, call->error);
}

static int table_flush(struct weft_call *call, struct weft_args *args)
{
	const char *table = weft_arg_word(args, "a table's name");

	return weft_args_end(args) ?: weft_bpf_table_flush(call->weft, table, call->error);
}

static int show_table(const struct weft_bpf_table_info *table, void *call)
{
	static const char *const kinds[] = {
		[WEFT_BPF_ARRAY] = "array",
		[WEFT_BPF_COUNTERS] = "counters",
		[WEFT_BPF_PREFIXES] = "prefixes",
	};

	return weft_reply_item(call, json_pack("{so ss si si}", "name", weft_json_text(table->name),
					       "kind", kinds[table->kind], "size", table->size,
					       "programs", table->programs));
}

static int show_entry(const struct weft_bpf_entry *entry, void *call)
{
	json_t *key = entry->prefix.ip.family ? json_string(weft_prefix_text(&entry->prefix).s)
					      : json_integer(entry->index);

	return weft_reply_item(call,
			       json_pack("{so sI}", "key", key, "value", (json_int_t)entry->value));
}

static int table_show(struct weft_call *call, struct weft_args *args)
{
	const char *table = weft_args_more(args) ? weft_arg_word(args, "a table's name") : NULL;

	if (weft_args_end(args))
		return args->status;
	return table ? weft_bpf_entry_walk(call->weft, table, show_entry, call, call->error)
		     : weft_bpf_table_walk(call->weft, show_table, call);
}

static int config_program(const struct weft_bpf_attachment *at, void *call)
{
	return weft_reply_line(call, "bpf attach %s %s section %s", weft_quote(at->port).s,
			       weft_quote(at->path).s, weft_quote(at->section).s);
}

static int config_entry(const struct weft_bpf_entry *entry, void *call)
{
	struct weft_addr_text key;

	if (entry->prefix.ip.family)
		key = weft_prefix_text(&entry->prefix);
	else
		snprintf(key.s, sizeof(key.s), "%u", entry->index);
	return weft_reply_line(call, "bpf table add %s %s %" PRIu64, weft_quote(entry->table).s,
			       key.s, entry->value);
}

static int config_table(const struct weft_bpf_table_info *table, void *context)
{
	struct weft_call *call = context;

	if (table->kind == WEFT_BPF_COUNTERS)
		return 0;
	return weft_bpf_entry_walk(call->weft, table->name, config_entry, call, call->error);
}

static int config(struct weft_call *call)
{
	return weft_bpf_walk(call->weft, config_program, call)
		       ?: weft_bpf_table_walk(call->weft, config_table, call);
}

static const struct weft_setting settings[] = {
	{"attach DEV", detach, .overwrites = true, .overlaps = true},
	{"table add TABLE KEY", table_del, .overwrites = true, .overlaps = true},
	{0},
};

static const struct weft_command commands[] = {
	{"attach", "PORT FILE [section NAME]",
	 "Runs an eBPF program on every frame that a port receives.\n"
	 "It replaces the port's program in one step. If it is rejected, the old one stays.",
	 attach, .bulk = true},
	{"detach", "PORT", "Removes a port's program, and the tables that no other uses.", detach},
	{"show", "", "Lists the programs, with their counts.", show},
	{"table add", "NAME KEY [VALUE]",
	 "Sets an entry in a table of an attached program.\n"
	 "KEY is an index or a prefix, as the table was declared. VALUE is 1 unless given.",
	 table_add},
	{"table del", "NAME KEY", "Removes an entry, so that programs read 0.", table_del},
	{"table flush", "NAME", "Removes all of a table's entries.", table_flush},
	{"table show", "[NAME]", "Lists the tables, or the entries of one.", table_show,
	 .bulk = true},
	{0},
};

const struct weft_noun weft_bpf_noun = {"bpf",
					"eBPF programs at ingress, and their tables",
					commands,
					config,
					.config_bulk = true,
					.settings = settings};
