/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/config/diff.h"

#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_string_fns.h>

/* The JSON objects serve as sets and maps. Their keys may be any bytes. */
struct comparison {
	struct weft_diff *diff;
	struct weft_error *error;
	json_t *deleted, *moved; /* These interfaces go, or change their master. */
	json_t *things; /* This gives the number of the running line that is about a thing. */
	json_t *lists; /* This gives a list's number. */
	struct weft_parsed_line parsed, parsed_other;
};

static int no_memory(const struct comparison *comparison)
{
	return weft_fail_memory(comparison->error, "comparing configurations");
}

static int put(struct comparison *comparison, json_t *map, const char *key, size_t number)
{
	return json_object_set_new_nocheck(map, key, json_integer(number)) ? no_memory(comparison)
									   : 0;
}

static bool has(const json_t *set, const char *key)
{
	return key && json_object_get(set, key);
}

static void pair(struct weft_config_line *a, struct weft_config_line *b)
{
	a->other = b;
	b->other = a;
}

/* Makes a line be removed and added again, unless `in_place` says that it can be set again. */
static void redo(struct weft_config_line *line, bool in_place)
{
	struct weft_config_line *other = line->other;

	line->differs = true;
	if (!other)
		return;
	other->differs = true;
	other->setting = line->setting;
	other->creates = line->creates;
	if (!in_place)
		line->other = other->other = NULL;
}

/* This is FNV-1a. DPDK's hash functions read whole words, and a line may start at any byte. */
static uint64_t hash_of(const struct weft_config_line *line)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (const char *c = line->text; *c; c++)
		hash = (hash ^ (unsigned char)*c) * 0x100000001b3;
	return hash;
}

/* Pairs the equal lines of two parts of the listings, in whatever order they are. */
static int pair_by_hash(struct comparison *comparison, const struct weft_listing *running,
			const struct weft_listing *wanted)
{
	const size_t size = 2 * running->count + 1;
	struct weft_config_line **table = calloc(size, sizeof(*table));

	if (!table)
		return no_memory(comparison);
	weft_for_each_line(line, running) {
		size_t at = hash_of(line) % size;

		while (table[at])
			at = (at + 1) % size;
		table[at] = line;
	}
	weft_for_each_line(line, wanted) {
		size_t at = hash_of(line) % size;

		while (table[at] && (table[at]->other || strcmp(table[at]->text, line->text) != 0))
			at = (at + 1) % size;
		if (table[at])
			pair(line, table[at]);
	}
	free(table);
	return 0;
}

static bool pair_if_equal(struct weft_config_line *a, struct weft_config_line *b)
{
	if (strcmp(a->text, b->text) != 0)
		return false;
	pair(a, b);
	return true;
}

/* Most lines are the same in both, and those before and after all changes need no search. */
static int pair_equal_lines(struct comparison *comparison)
{
	struct weft_listing running = comparison->diff->running, wanted = *comparison->diff->wanted;

	weft_for_each_line(line, &wanted)
		*line = (struct weft_config_line){line->text, line->noun};
	while (running.count && wanted.count && pair_if_equal(running.lines, wanted.lines)) {
		running.lines++, running.count--;
		wanted.lines++, wanted.count--;
	}
	while (running.count && wanted.count &&
	       pair_if_equal(&running.lines[running.count - 1], &wanted.lines[wanted.count - 1]))
		running.count--, wanted.count--;
	return pair_by_hash(comparison, &running, &wanted);
}

static bool changes_in_place(const struct weft_setting *setting)
{
	return setting->overwrites || setting->change;
}

static struct weft_setting_key key_of(const struct weft_config_line *line,
				      struct weft_parsed_line *parsed)
{
	const struct weft_setting_hooks *hooks = weft_hooks_of(line->setting);
	const unsigned words = hooks->identify ? parsed->args.at : parsed->form_end;
	struct weft_setting_key key = {""}, own = {""};
	size_t used = 0;

	if (hooks->identify)
		hooks->identify(&parsed->args, &own);
	for (unsigned n = 0; n <= words && used < sizeof(key.s); n++)
		used += snprintf(key.s + used, sizeof(key.s) - used, "%s ",
				 n < words ? parsed->args.words[n] : own.s);
	return key;
}

/* Parses the lines that have no equal, and pairs those that are about the same thing. */
static int pair_changed_lines(struct comparison *comparison, const struct weft_listing *listing)
{
	struct weft_config_line *running = comparison->diff->running.lines;

	weft_for_each_line(line, listing) {
		if (line->other)
			continue;
		line->differs = true;
		if (weft_line_parse(line, &comparison->parsed, comparison->error))
			return comparison->error->code;
		if (!changes_in_place(line->setting))
			continue;

		const struct weft_setting_key key = key_of(line, &comparison->parsed);
		const json_t *number = json_object_get(comparison->things, key.s);

		if (listing->lines == running) {
			if (put(comparison, comparison->things, key.s, line - running))
				return -ENOMEM;
		} else if (number && !running[json_integer_value(number)].other) {
			pair(line, &running[json_integer_value(number)]);
		}
	}
	return 0;
}

/* Notes the interfaces that the differing lines delete or give another master. */
static int find_disturbed(struct comparison *comparison, const struct weft_listing *listing)
{
	struct weft_parsed_line *parsed = &comparison->parsed, *other = &comparison->parsed_other;
	int status = 0;

	weft_for_each_line(line, listing) {
		if (status || !line->differs || !(line->creates || strstr(line->text, " master ")))
			continue;
		weft_line_parse(line, parsed, comparison->error);
		other->master = NULL;
		if (line->other)
			weft_line_parse(line->other, other, comparison->error);
		if (parsed->name && !line->other && listing != comparison->diff->wanted)
			status = put(comparison, comparison->deleted, parsed->name, 0);
		else if (parsed->dev && strcmp(parsed->master ?: "", other->master ?: "") != 0)
			status = put(comparison, comparison->moved, parsed->dev, 0);
	}
	return status;
}

static bool names_any(const struct weft_parsed_line *parsed, const json_t *interfaces)
{
	const char *const *words = parsed->args.words;

	for (unsigned at = parsed->form_end; at + 1 < parsed->args.count; at++)
		if ((strcmp(words[at], "dev") == 0 || strcmp(words[at], "vrf") == 0) &&
		    has(interfaces, words[at + 1]))
			return true;
	return has(interfaces, parsed->dev) || has(interfaces, parsed->master);
}

/* A line comes after those that it depends on, so one pass finds the dependants of dependants. */
static int mark_dependants(struct comparison *comparison)
{
	struct weft_parsed_line *parsed = &comparison->parsed;
	int status = 0;

	if (!json_object_size(comparison->deleted) && !json_object_size(comparison->moved))
		return 0;
	weft_for_each_line(line, &comparison->diff->running) {
		if (status || weft_line_parse(line, parsed, &(struct weft_error){0}))
			continue;
		line->lost = names_any(parsed, comparison->deleted) ||
			     (weft_hooks_of(line->setting)->lost_on_move &&
			      names_any(parsed, comparison->moved));
		if (line->lost)
			redo(line, changes_in_place(line->setting) && !line->creates);
		/* A master cannot be deleted while it has members. */
		line->early =
			(line->creates && !line->other) || has(comparison->deleted, parsed->master);
		if (line->early && (parsed->name || parsed->dev))
			status = put(comparison,
				     line->creates ? comparison->deleted : comparison->moved,
				     parsed->name ?: parsed->dev, 0);
	}
	return status;
}

/* A new device is what fails most often, so it is tried before anything else has changed. */
static void mark_new_devices(struct comparison *comparison)
{
	struct weft_parsed_line *parsed = &comparison->parsed;

	weft_for_each_line(line, comparison->diff->wanted)
		line->early = line->creates && !line->other &&
			      weft_line_parse(line, parsed, comparison->error) == 0 &&
			      weft_hooks_of(line->setting)->opens_device &&
			      !has(comparison->deleted, parsed->name);
}

static bool has_lists(const struct weft_noun *noun)
{
	for (const struct weft_setting *at = noun->settings; at && at->form; at++)
		if (at->ordered)
			return true;
	return false;
}

static struct weft_config_list *list_of(struct comparison *comparison,
					const struct weft_config_line *line, const char *dev)
{
	struct weft_diff *diff = comparison->diff;
	char key[2 * WEFT_NAME_SIZE];

	snprintf(key, sizeof(key), "%p %s", (const void *)line->setting, dev);
	if (has(comparison->lists, key))
		return &diff->lists[json_integer_value(json_object_get(comparison->lists, key))];

	struct weft_config_list *lists =
		reallocarray(diff->lists, rte_align64pow2(diff->list_count + 1), sizeof(*lists));
	diff->lists = lists ?: diff->lists;
	if (!lists || put(comparison, comparison->lists, key, diff->list_count))
		return NULL;
	lists[diff->list_count] = (struct weft_config_list){line->noun, line->setting};
	rte_strscpy(lists[diff->list_count].dev, dev, WEFT_NAME_SIZE);
	return &lists[diff->list_count++];
}

/* `add` can only append, so without a hook all that follows a new or misplaced line is redone. */
static void append(struct weft_config_list *list, struct weft_config_line *line)
{
	const struct weft_setting_hooks *hooks = weft_hooks_of(line->setting);
	const bool has_hook = hooks->arrange || hooks->commit;

	if (line->other && !list->broken && (!list->reached || line->other > list->reached)) {
		list->reached = line->other;
	} else if (!has_hook) {
		redo(line, false);
		list->broken = true;
	} else if (line->other) {
		line->reordered = line->other->reordered = true;
	}
	*(list->last ? &list->last->next_in_list : &list->first) = line;
	list->last = line;
}

static int make_lists(struct comparison *comparison, const struct weft_listing *listing)
{
	const bool is_wanted = listing == comparison->diff->wanted;

	weft_for_each_line(line, listing) {
		if (!(is_wanted || line->differs) || !has_lists(line->noun->noun) ||
		    weft_line_parse(line, &comparison->parsed, &(struct weft_error){0}) ||
		    !line->setting->ordered)
			continue;

		struct weft_config_list *list =
			list_of(comparison, line, comparison->parsed.dev ?: "");
		if (!list)
			return no_memory(comparison);
		if (is_wanted)
			append(list, line);
		list->differs |= line->differs || line->reordered;
	}
	return 0;
}

static size_t count_marked(const struct weft_listing *listing)
{
	size_t count = 0;

	weft_for_each_line(line, listing)
		count += line->differs || line->reordered;
	return count;
}

static int compare(struct comparison *comparison)
{
	struct weft_diff *diff = comparison->diff;
	const struct weft_listing *const both[] = {&diff->running, diff->wanted};
	int status = pair_equal_lines(comparison);

	for (unsigned n = 0; n < RTE_DIM(both); n++)
		status = status ?: pair_changed_lines(comparison, both[n]);
	for (unsigned n = 0; n < RTE_DIM(both); n++)
		status = status ?: find_disturbed(comparison, both[n]);
	status = status ?: mark_dependants(comparison);
	for (unsigned n = 0; n < RTE_DIM(both); n++)
		status = status ?: make_lists(comparison, both[n]);
	if (status)
		return status;
	mark_new_devices(comparison);
	diff->count = count_marked(both[0]) + count_marked(both[1]);
	return 0;
}

int weft_diff_make(struct weft_call *call, struct weft_listing *wanted, struct weft_diff *diff)
{
	*diff = (struct weft_diff){.wanted = wanted};

	int status = weft_listing_make(call, call->weft, NULL, &diff->running);
	if (status)
		return status;

	WEFT_PAUSED(call->weft);
	json_t *maps = json_pack("[{} {} {} {}]");
	struct comparison comparison = {diff,
					call->error,
					json_array_get(maps, 0),
					json_array_get(maps, 1),
					json_array_get(maps, 2),
					json_array_get(maps, 3)};

	status = maps ? compare(&comparison) : no_memory(&comparison);
	json_decref(maps);
	return status;
}

void weft_diff_free(struct weft_diff *diff)
{
	weft_listing_free(&diff->running);
	free(diff->lists);
}

static int reply_line(struct weft_call *call, const struct weft_config_line *line, bool is_wanted)
{
	if (!line->differs && !line->reordered)
		return weft_yield(call->weft, call->error);
	if (!call->json)
		return weft_reply_line(call, "%c %s", is_wanted ? '+' : '-', line->text);
	return weft_reply_item(call, json_pack("{ss so}", "change", is_wanted ? "add" : "remove",
					       "command", weft_json_text(line->text)));
}

int weft_diff_reply(struct weft_call *call, const struct weft_diff *diff)
{
	const struct weft_config_line *running = diff->running.lines, *wanted = diff->wanted->lines;
	int status = 0;

	/* A listing ends with a line that has no noun. */
	weft_for_each_noun(noun, call->weft) {
		for (; !status && running->noun == noun; running++)
			status = reply_line(call, running, false);
		for (; !status && wanted->noun == noun; wanted++)
			status = reply_line(call, wanted, true);
	}
	if (!status && !diff->count && call->json)
		return weft_reply(call, json_array());
	return status;
}
