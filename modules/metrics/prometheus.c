/* SPDX-License-Identifier: BSD-3-Clause */
/* Prometheus' text format, made from the JSON of the `show` commands. */
#include <string.h>

#include <rte_common.h>

#include "cli/control.h"

#define MAX_LABELS 2

/*
 * Rows of JSON. In a list, `labels` name members of each row. In an object, the first label is
 * given each row's key.
 */
static const struct source {
	const char *command, *member;
	struct label {
		const char *name, *key;
	} labels[MAX_LABELS];
	const struct metric {
		const char *key;
		const char *name; /* a counter if it ends in _total; otherwise a gauge */
		const char *help;
	} * metrics;
} sources[] = {
	/* clang-format off */
	{"stats show", "ports", {{"port"}}, (const struct metric[]){
		{"rx_packets", "port_rx_packets_total", "Packets received."},
		{"tx_packets", "port_tx_packets_total", "Packets that the device took."},
		{"rx_bytes", "port_rx_bytes_total", "Bytes received, by the device's count."},
		{"tx_bytes", "port_tx_bytes_total", "Bytes sent, by the device's count."},
		{"rx_missed", "port_rx_missed_total", "Packets that found the RX ring full."},
		{"rx_errors", "port_rx_errors_total", "Bad frames that the device received."},
		{"rx_no_buffer", "port_rx_no_buffer_total", "Times the device got no buffer."},
		{"tx_errors", "port_tx_errors_total", "Packets that the device failed to send."},
		{0}}},
	{"port show", NULL, {{"port", "name"}}, (const struct metric[]){
		{"link", "port_link_up", "1 while the link is up."},
		{0}}},
	{"stats show", NULL, {{0}}, (const struct metric[]){
		{"totals.received", "received_packets_total", "Packets from all ports."},
		{"totals.generated", "generated_packets_total", "Packets made by the router."},
		{"totals.sent", "sent_packets_total", "Packets taken by all devices."},
		{"totals.delivered", "delivered_packets_total", "Packets consumed by the router."},
		{"totals.merged", "merged_packets_total", "Packets that became part of another."},
		{"totals.held", "held_packets", "Packets waiting for a neighbour or in a queue."},
		{0}}},
	{"stats drops", NULL, {{"reason", "reason"}}, (const struct metric[]){
		{"packets", "dropped_packets_total", "Packets dropped, by reason."},
		{0}}},
	{"stage show", NULL, {{"stage", "name"}, {"hook", "hook"}}, (const struct metric[]){
		{"calls", "stage_calls_total", "Batches that a stage ran over."},
		{"packets", "stage_packets_total", "Packets that a stage ran over."},
		{"cycles_per_packet", "stage_cycles_per_packet", "Its mean cost, from a sample."},
		{0}}},
	{"route summary", NULL, {{"family", "family"}}, (const struct metric[]){
		{"routes", "routes", "Routes in the table."},
		{"bytes", "route_table_bytes", "Memory that the table takes."},
		{0}}},
	{"qdisc show", NULL, {{"port", "port"}}, (const struct metric[]){
		{"backlog", "qdisc_backlog_packets", "Packets queued to leave."},
		{"marked", "qdisc_marked_packets_total", "Packets marked with ECN."},
		{0}}},
	{"worker show", NULL, {{"lcore", "lcore"}}, (const struct metric[]){
		{"load", "worker_load_ratio", "The share of its time that goes into packets."},
		{0}}},
	/* clang-format on */
};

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
	else if (json_is_string(value))
		fprintf(out, " %d", strcmp(json_string_value(value), "up") == 0);
	else
		fprintf(out, " %g", json_real_value(value));
}

static int sample(struct weft_call *call, const struct source *source, const struct metric *metric,
		  json_t *row, const char *row_key)
{
	json_t *value = member_at(row, metric->key), *key = json_string(row_key);
	char line[512] = "";
	FILE *out = fmemopen(line, sizeof(line), "w");

	if (out) {
		fprintf(out, "weft_%s", metric->name);
		for (unsigned i = 0; i < MAX_LABELS && source->labels[i].name; i++)
			put_label(out, source->labels[i].name,
				  key ?: json_object_get(row, source->labels[i].key), i == 0);
		if (source->labels[0].name)
			putc('}', out);
		put_value(out, value);
		fclose(out);
	}
	json_decref(key);
	if (!out)
		return weft_fail_memory(call->error, "the metrics");
	return value ? weft_reply_line(call, "%s", line) : 0;
}

static int family(struct weft_call *call, const struct source *source, const struct metric *metric,
		  json_t *rows)
{
	const bool is_counter = strcmp(strrchr(metric->name, '_') ?: "", "_total") == 0;
	int status = weft_reply_line(call, "# HELP weft_%s %s", metric->name, metric->help)
			     ?: weft_reply_line(call, "# TYPE weft_%s %s", metric->name,
						is_counter ? "counter" : "gauge");
	const char *key;
	json_t *row;
	size_t i;

	if (!source->labels[0].name)
		return status ?: sample(call, source, metric, rows, NULL);
	json_object_foreach(rows, key, row)
		status = status ?: sample(call, source, metric, row, key);
	json_array_foreach(rows, i, row)
		status = status ?: sample(call, source, metric, row, NULL);
	return status;
}

int weft_metrics_run_dump(struct weft_call *call, struct weft_args *args)
{
	int status = weft_args_end(args);

	for (const struct source *s = sources; s < sources + RTE_DIM(sources) && !status; s++) {
		json_t *answer = weft_control_query(call->control, s->command);

		if (!answer)
			return weft_fail(call->error, EIO, "'%s' gave no answer for the metrics",
					 s->command);
		for (const struct metric *metric = s->metrics; metric->name && !status; metric++)
			status = family(call, s, metric,
					s->member ? json_object_get(answer, s->member) : answer);
		json_decref(answer);
	}
	return status;
}
