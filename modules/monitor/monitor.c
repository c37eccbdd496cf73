/* SPDX-License-Identifier: BSD-3-Clause */
/* `monitor` prints the journal. Each reader has only a position in it, so none can cost memory. */
#include <inttypes.h>

#include "cli/stream.h"
#include "cli/units.h"
#include "core/journal.h"

enum {
	LOOK_US = 20000,
};

static const char *const kind_names[] = {
	[WEFT_JOURNAL_LINK] = "link",
	[WEFT_JOURNAL_GATEWAY] = "gateway",
	[WEFT_JOURNAL_BOND] = "bond",
	[WEFT_JOURNAL_TABLE] = "table",
	NULL,
};

struct monitor_options {
	unsigned kinds; /* It has a bit for each kind, or is 0 for all. */
	bool history;
	uint64_t count;
};

static bool take_kind(struct weft_args *args, struct monitor_options *selection)
{
	for (unsigned kind = 0; kind_names[kind]; kind++) {
		if (weft_keyword(args, kind_names[kind])) {
			selection->kinds |= 1u << kind;
			return true;
		}
	}
	return false;
}

static bool selects(const struct monitor_options *selection, const struct weft_journal_entry *entry)
{
	return !selection->kinds || selection->kinds >> entry->kind & 1;
}

static struct weft_time_text time_text(const struct weft_journal_entry *entry)
{
	return weft_time_text(entry->time_ms * 1000000, 3);
}

static json_t *entry_json(const struct weft_journal_entry *entry)
{
	return json_pack("{ss ss so so ss so}", "time", time_text(entry).s, "kind",
			 kind_names[entry->kind], "name", weft_json_text(entry->name), "dev",
			 *entry->dev ? weft_json_text(entry->dev) : json_null(), "state",
			 entry->state, "message", weft_json_text(entry->message));
}

static int report_loss(struct weft_call *call, uint64_t count)
{
	return weft_stream_line(
		call, json_pack("{ss sI}", "kind", "lost", "count", (json_int_t)count),
		"%" PRIu64 " events were lost, as they were not read in time", count);
}

static int follow(struct weft_call *call, void *context)
{
	const struct monitor_options *selection = context;
	struct weft_journal_entry entry;
	uint64_t oldest, next, left = selection->count;
	int status = 0;

	weft_journal_span(call->weft, &oldest, &next);
	for (uint64_t at = selection->history ? oldest : next; left && !status;) {
		weft_journal_span(call->weft, &oldest, &next);
		if (at < oldest) {
			status = report_loss(call, oldest - at);
			at = oldest;
		} else if (at == next) {
			status = weft_stream_sleep(call, LOOK_US);
		} else if (weft_journal_read(call->weft, at, &entry)) {
			at++;
			if (!selects(selection, &entry))
				continue;
			left--;
			status = weft_stream_line(call, entry_json(&entry), "%s %s",
						  time_text(&entry).s, entry.message);
		}
	}
	return status;
}

static int run_monitor(struct weft_call *call, struct weft_args *args)
{
	struct monitor_options selection = {.count = UINT64_MAX};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "history"))
			selection.history = true;
		else if (weft_keyword(args, "count"))
			selection.count =
				weft_arg_number(args, "a number of events", 1, UINT32_MAX);
		else if (!take_kind(args, &selection))
			break;
	}
	return weft_args_end(args) ?: weft_stream_run(call, follow, &selection);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct monitor_options selection = {0};
	struct weft_journal_entry entry;
	uint64_t at, next;

	while (take_kind(args, &selection))
		;

	int status = weft_args_end(args);
	for (weft_journal_span(call->weft, &at, &next); at < next && !status; at++) {
		if (!weft_journal_read(call->weft, at, &entry) || !selects(&selection, &entry))
			continue;
		status = call->json ? weft_reply_item(call, entry_json(&entry))
				    : weft_reply_line(call, "%s %s", time_text(&entry).s,
						      entry.message);
	}
	return status;
}

static const struct weft_command commands[] = {
	{"", "[link] [gateway] [bond] [table] [history] [count N]",
	 "Prints events as they happen, until it is interrupted or has printed `count` of them.\n"
	 "Without a kind it prints all. With `history` it starts at the oldest event that is kept.\n"
	 "In JSON, each event is one line.",
	 run_monitor, .unlocked = true},
	{"show", "[link] [gateway] [bond] [table]", "Lists the latest 4,096 events.", show,
	 WEFT_AS_LINES, .unlocked = true},
	{0},
};

static const struct weft_noun noun = {
	"monitor", "events of links, gateways, bond members and full tables", commands};

const struct weft_module weft_monitor_module = {
	.name = "monitor",
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
};
