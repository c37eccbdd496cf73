/* SPDX-License-Identifier: BSD-3-Clause */
/* The nouns `stage` and `pipeline`: what the stages have done, and how they are joined. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"

/* A stage that is attached to several ports is one row. */
struct row {
	struct weft_stage_stats stats; /* without `next` */
	json_t *next;
};

struct rows {
	struct row *rows;
	size_t count;
};

static bool is_same(const struct weft_stage_stats *a, const struct weft_stage_stats *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->hook ?: "", b->hook ?: "") == 0;
}

static void merge(struct weft_stage_stats *sum, const struct weft_stage_stats *part)
{
	if (!sum->cycles_per_packet)
		sum->cycles_per_packet = part->cycles_per_packet;
	else if (part->cycles_per_packet)
		sum->cycles_per_packet += (part->cycles_per_packet - sum->cycles_per_packet) *
					  part->lanes / (sum->lanes + part->lanes);
	sum->calls += part->calls;
	sum->lanes += part->lanes;
}

/* The names stay valid for as long as the lock is held. */
static int collect(const struct weft_stage_stats *stage, void *context)
{
	struct rows *all = context;

	for (size_t i = 0; i < all->count; i++) {
		if (is_same(&all->rows[i].stats, stage)) {
			merge(&all->rows[i].stats, stage);
			return 0;
		}
	}

	struct row *rows = reallocarray(all->rows, all->count + 1, sizeof(*rows));
	if (!rows)
		return -ENOMEM;
	all->rows = rows;

	json_t *next = json_array();
	rows[all->count++] = (struct row){*stage, next};
	for (const char *const *name = stage->next; name && *name; name++)
		if (json_array_append_new(next, weft_json_text(*name)) != 0)
			return -ENOMEM;
	return 0;
}

/* Returns a list of what `describe` makes of each row, or NULL. */
static json_t *list_stages(struct weft *weft, int worker, json_t *(*describe)(const struct row *))
{
	struct rows all = {0};
	json_t *list = json_array();
	int status = weft_stage_walk(weft, worker, collect, &all);

	for (size_t i = 0; i < all.count; i++) {
		status = status ?: json_array_append_new(list, describe(&all.rows[i]));
		json_decref(all.rows[i].next);
	}
	free(all.rows);
	if (status)
		json_decref(list);
	return status ? NULL : list;
}

static json_t *work_json(const struct row *row)
{
	const struct weft_stage_stats *stage = &row->stats;

	return json_pack("{so ss? sI sI sf sf}", "name", weft_json_text(stage->name), "hook",
			 stage->hook, "calls", (json_int_t)stage->calls, "packets",
			 (json_int_t)stage->lanes, "lanes_per_call",
			 stage->calls ? (double)stage->lanes / stage->calls : 0.0,
			 "cycles_per_packet", stage->cycles_per_packet);
}

/* Scripts expect a number, but a person would take 0.00 for a measurement. */
static json_t *work_text(const struct row *row)
{
	json_t *work = work_json(row);

	if (!row->stats.cycles_per_packet)
		json_object_set_new(work, "cycles_per_packet", json_null());
	return work;
}

/* Gives one more than the index of that lcore's worker. */
static int worker_on(const struct weft_lcore_info *info, void *lcore)
{
	return info->state && info->lcore == *(unsigned *)lcore ? (int)info->worker + 1 : 0;
}

static int show_stages(struct weft_call *call, struct weft_args *args)
{
	int worker = WEFT_ALL_WORKERS;

	if (weft_keyword(args, "lcore")) {
		unsigned lcore = weft_arg_number(args, "an lcore", 0, UINT16_MAX);

		worker = weft_lcore_walk(call->weft, worker_on, &lcore) - 1;
		if (worker < 0)
			weft_args_fail(args, "lcore %u has no worker; see `worker show`", lcore);
	}
	return weft_args_end(args)
		       ?: weft_reply(call, list_stages(call->weft, worker,
						       call->json ? work_json : work_text));
}

static json_t *wiring_json(const struct row *row)
{
	const struct weft_stage_stats *stage = &row->stats;
	const char *kind = stage->is_hook ? "hook" : "stage";

	return json_pack("{so ss ss? sO}", "name", weft_json_text(stage->name), "kind",
			 stage->hook ? "added" : kind, "hook", stage->hook, "next", row->next);
}

static const char *text_of(json_t *stage, const char *key)
{
	return json_string_value(json_object_get(stage, key));
}

/* An added stage's name may be anything, so it is only ever a label. */
static int draw_added(struct weft_call *call, json_t *stage, size_t number)
{
	char label[8 * WEFT_NAME_SIZE], *end = label;

	for (const char *c = text_of(stage, "name"); *c; c++) {
		if (*c == '\n')
			end = stpcpy(end, "\\n");
		else if (*c == '\\')
			end = stpcpy(end, "\\\\");
		else if ((unsigned char)*c < ' ' || *c == 0x7f)
			end = stpcpy(end, "?");
		else
			end += sprintf(end, *c == '"' || *c == '&' ? "&#%d;" : "%c", *c);
	}
	*end = 0;
	return weft_reply_line(call, "  added%zu [label=\"%s\", style=filled];", number, label)
		       ?: weft_reply_line(call, "  \"%s\" -> added%zu [dir=both, style=dashed];",
					  text_of(stage, "hook"), number);
}

static int draw_built_in(struct weft_call *call, json_t *stage)
{
	const char *name = text_of(stage, "name");
	const bool is_hook = strcmp(text_of(stage, "kind"), "hook") == 0;
	int status = weft_reply_line(call, "  \"%s\"%s;", name,
				     is_hook ? " [shape=ellipse, style=dashed]" : "");
	json_t *next = json_object_get(stage, "next");

	for (size_t i = 0; i < json_array_size(next) && !status; i++)
		status = weft_reply_line(call, "  \"%s\" -> \"%s\";", name,
					 json_string_value(json_array_get(next, i)));
	return status;
}

static int draw(struct weft_call *call, json_t *stages)
{
	int status =
		weft_reply_line(call, "digraph weft {")
			?: weft_reply_line(call, "  node [shape=box, fontname=\"sans-serif\"];");

	for (size_t i = 0; i < json_array_size(stages) && !status; i++) {
		json_t *stage = json_array_get(stages, i);

		status = text_of(stage, "hook") ? draw_added(call, stage, i)
						: draw_built_in(call, stage);
	}
	json_decref(stages);
	return status ?: weft_reply_line(call, "}");
}

static int show_pipeline(struct weft_call *call, struct weft_args *args)
{
	const bool as_graph = weft_keyword(args, "dot");

	if (weft_args_end(args))
		return args->status;

	json_t *stages = list_stages(call->weft, WEFT_ALL_WORKERS, wiring_json);
	return as_graph && stages ? draw(call, stages) : weft_reply(call, stages);
}

static const struct weft_command stage_commands[] = {
	{"show", "[lcore N]",
	 "Shows each stage's calls, lanes a call and cycles a packet, since the start.\n"
	 "Cycles come from a sample of the batches, and are left out while it is too small.",
	 show_stages, .concurrent = true},
	{0},
};

static const struct weft_command pipeline_commands[] = {
	{"show", "[dot]",
	 "Lists the stages in the order they run, and where each may pass packets.\n"
	 "`dot` draws them for Graphviz: weftctl pipeline show dot | dot -Tsvg",
	 show_pipeline},
	{0},
};

const struct weft_noun weft_stage_noun = {"stage", "the work of each stage", stage_commands};
const struct weft_noun weft_pipeline_noun = {"pipeline", "how the stages are joined",
					     pipeline_commands};
