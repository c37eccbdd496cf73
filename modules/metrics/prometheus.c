/* SPDX-License-Identifier: BSD-3-Clause */
/* Prometheus' text format, made from the JSON of the `show` commands. */
#include "metrics/prometheus.h"

#include <stdlib.h>
#include <string.h>

#include "cli/control.h"
#include "core/core.h"

/* `path` is a key, or two with a dot between them. */
static json_t *member_at(json_t *row, const char *path)
{
	const char *dot = strchr(path, '.');

	return dot ? json_object_get(json_object_getn(row, path, dot - path), dot + 1)
		   : json_object_get(row, path);
}

static void put_label(FILE *out, const char *name, json_t *value, bool first)
{
	fprintf(out, "%c%s=\"", first ? '{' : ',', name);
	if (json_is_integer(value))
		fprintf(out, "%lld", (long long)json_integer_value(value));
	for (const char *c = json_string_value(value); c && *c; c++) {
		if (strchr("\\\"\n", *c))
			fprintf(out, "\\%c", *c == '\n' ? 'n' : *c);
		else
			putc((unsigned char)*c < ' ' || *c == 0x7f ? '?' : *c, out);
	}
	putc('"', out);
}

static void put_value(FILE *out, json_t *value)
{
	if (json_is_integer(value))
		fprintf(out, " %lld", (long long)json_integer_value(value));
	else if (json_is_boolean(value))
		fprintf(out, " %d", json_is_true(value));
	else if (json_is_string(value))
		fprintf(out, " %d", strcmp(json_string_value(value), "up") == 0);
	else
		fprintf(out, " %g", json_real_value(value));
}

static int sample(struct weft_call *call, const struct weft_metric_table *table,
		  const struct weft_metric *metric, json_t *row, const char *row_key)
{
	json_t *value = member_at(row, metric->key), *key = json_string(row_key);
	char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	if (out) {
		fprintf(out, "weft_%s", metric->name);
		for (unsigned i = 0; i < WEFT_MAX_LABELS && table->labels[i].name; i++)
			put_label(out, table->labels[i].name,
				  key ?: json_object_get(row, table->labels[i].key), i == 0);
		if (table->labels[0].name)
			putc('}', out);
		put_value(out, value);
	}
	json_decref(key);

	int status = out && fclose(out) == 0 ? 0 : weft_fail_memory(call->error, "the metrics");
	if (!status && value && !json_is_null(value))
		status = weft_reply_line(call, "%s", line);
	free(line);
	return status;
}

static int family(struct weft_call *call, const struct weft_metric_table *table,
		  const struct weft_metric *metric, json_t *rows)
{
	const bool is_counter = strcmp(strrchr(metric->name, '_') ?: "", "_total") == 0;
	int status = weft_reply_line(call, "# HELP weft_%s %s", metric->name, metric->help)
			     ?: weft_reply_line(call, "# TYPE weft_%s %s", metric->name,
						is_counter ? "counter" : "gauge");
	const char *key;
	json_t *row;
	size_t i;

	if (!table->labels[0].name)
		return status ?: sample(call, table, metric, rows, NULL);
	json_object_foreach(rows, key, row)
		status = status ?: sample(call, table, metric, row, key);
	json_array_foreach(rows, i, row)
		status = status ?: sample(call, table, metric, row, NULL);
	return status;
}

static int dump_table(struct weft_call *call, const struct weft_metric_table *table)
{
	json_t *answer = weft_control_query(call->control, table->command);
	json_t *rows = table->member ? json_object_get(answer, table->member) : answer;
	int status = 0;

	if (!answer)
		return weft_fail(call->error, EIO, "'%s' gave no answer for the metrics",
				 table->command);

	/* A feature that is not in use has no rows, and its metrics are left out. */
	const bool is_empty = !json_array_size(rows) && !json_object_size(rows);
	for (const struct weft_metric *metric = table->metrics;
	     metric->name && !is_empty && !status; metric++)
		status = family(call, table, metric, rows);
	json_decref(answer);
	return status;
}

int weft_metrics_run_dump(struct weft_call *call, struct weft_args *args)
{
	int status = weft_args_end(args);

	weft_for_each_module(at, call->weft)
		for (const struct weft_metric_table *table = at->module->metrics;
		     table && table->command && !status; table++)
			status = dump_table(call, table);
	return status;
}
