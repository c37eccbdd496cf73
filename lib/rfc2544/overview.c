/* SPDX-License-Identifier: BSD-3-Clause */
/* This file writes what precedes a report's tables: the main results, the test bed and caveats. */
#include <string.h>

#include <rte_common.h>

#include "rfc2544/report.h"

/* A device that queues 1,000 frames seems 1% faster than it is at opening this many. */
#define FEW_CONNECTIONS 100000

static struct weft_cell figure(const json_t *row, const char *field, int decimals)
{
	return weft_report_cell(row, &(struct weft_report_column){field, .decimals = decimals});
}

/* Returns the row with the lowest or the highest value of a field, or NULL if none has one. */
static const json_t *extreme_row(const json_t *rows, const char *field, bool highest)
{
	const json_t *row, *found = NULL;
	size_t index;

	json_array_foreach(rows, index, row) {
		const double more = weft_json_number(row, field) - weft_json_number(found, field);

		if (json_is_number(json_object_get(row, field)) &&
		    (!found || (highest ? more > 0 : more < 0)))
			found = row;
	}
	return found;
}

void weft_report_summary(const json_t *results, FILE *out, weft_report_put *put)
{
	static const struct {
		const char *section, *name, *field, *unit;
		int decimals;
		bool highest;
	} lines[] = {
		{"throughput", "Lowest throughput", "percent", "% of the line rate", 2},
		{"throughput", "Highest frame rate", "fps", " frames/s each way", 0, true},
		{"throughput", "Highest bit rate", "mbps", " Mbit/s each way", 1, true},
		{"latency", "Highest median latency", "median_us", " \u00b5s", 1, true},
		{"latency", "Highest p99 latency", "p99_us", " \u00b5s", 1, true},
		{"loss", "Highest loss", "loss_percent", "% of the frames", 3, true},
		{"back_to_back", "Shortest burst", "frames", " frames"},
		{"recovery", "Longest recovery", "recovery_ms", " ms", 3, true},
		{"reset", "Outage at a reset", "outage_ms", " ms", 3, true},
		{"connection_rate", "Connection rate", "cps", " connections/s"},
		{"capacity", "Connection capacity", "connections", " connections"},
	};

	for (unsigned i = 0; i < RTE_DIM(lines); i++) {
		const json_t *row = extreme_row(json_object_get(results, lines[i].section),
						lines[i].field, lines[i].highest);
		const bool imix = json_is_string(json_object_get(row, "frame_size"));
		const struct weft_cell remark = weft_report_remark(row);
		struct weft_cell text = {""};

		if (!row)
			continue;
		weft_cell_append(&text, "%s%s, with %s%s frames",
				 figure(row, lines[i].field, lines[i].decimals).s, lines[i].unit,
				 figure(row, "frame_size", 0).s, imix ? "" : "-byte");
		if (*remark.s)
			weft_cell_append(&text, " (%s)", remark.s);
		put(out, lines[i].name, text.s);
	}
}

static struct weft_cell side_text(const json_t *side)
{
	struct weft_cell cell = {""};

	weft_cell_append(&cell, "%s", weft_json_text(side, "device"));
	if (*weft_json_text(side, "pmd"))
		weft_cell_append(&cell, ", driver %s", weft_json_text(side, "pmd"));
	if (weft_json_number(side, "link_mbps"))
		weft_cell_append(&cell, ", %s Mbit/s", figure(side, "link_mbps", 0).s);
	weft_cell_append(&cell, ", %s to %s", weft_json_text(side, "address"),
			 weft_json_text(side, "dut"));
	if (*weft_json_text(side, "dut_mac"))
		weft_cell_append(&cell, " at %s", weft_json_text(side, "dut_mac"));
	if (weft_json_number(side, "vlan"))
		weft_cell_append(&cell, ", VLAN %g", weft_json_number(side, "vlan"));
	if (*weft_json_text(side, "network"))
		weft_cell_append(&cell, ", for %s", weft_json_text(side, "network"));
	return cell;
}

static struct weft_cell traffic_text(const json_t *settings)
{
	const json_t *stateful = json_object_get(settings, "stateful");
	const json_t *counted = stateful ? stateful : settings;
	const char *field = stateful ? "connections" : "flows";
	const char *source = weft_json_text(settings, "line_rate_source");
	struct weft_cell cell = {""};

	weft_cell_append(
		&cell, "%s, %s %s%s, %s, %s; line rate %s Mbit/s (%s)",
		weft_json_text(settings, "protocol"), figure(counted, field, 0).s,
		stateful ? "connection" : "flow", weft_json_number(counted, field) == 1 ? "" : "s",
		weft_json_number(settings, "directions") == 1 ? "left to right" : "both ways",
		weft_json_flag(settings, "bridge") ? "bridged" : "routed",
		figure(settings, "line_mbps", 0).s,
		strcmp(source, "link") == 0 ? "the link's" : source);
	return cell;
}

static struct weft_cell state_text(const json_t *stateful)
{
	const double timeout = weft_json_number(stateful, "timeout");
	const char *emptied = timeout ? "emptied by waiting" : "not emptied";
	struct weft_cell cell = {""};

	weft_cell_append(&cell, "RFC 9693, inside on the left, %s; the table is %s between trials",
			 weft_json_flag(stateful, "translated") ? "translated" : "not translated",
			 weft_json_flag(stateful, "flushed") ? "flushed" : emptied);
	if (timeout)
		weft_cell_append(&cell, "; connection timeout %g s", timeout);
	return cell;
}

static struct weft_cell method_text(const json_t *settings)
{
	const double tolerance = weft_json_number(settings, "loss_tolerance_percent");
	struct weft_cell cell = {""};

	weft_cell_append(
		&cell,
		"%g s (search %g s, latency %g s, bursts to %g s), drain %g s, resolution %g%%",
		weft_json_number(settings, "duration"),
		weft_json_number(settings, "search_duration"),
		weft_json_number(settings, "latency_duration"),
		weft_json_number(settings, "burst_duration"), weft_json_number(settings, "drain"),
		weft_json_number(settings, "resolution_percent"));
	if (tolerance)
		weft_cell_append(&cell, ", loss tolerance %g%%", tolerance);
	return cell;
}

static bool any_limited(const json_t *results)
{
	for (const struct weft_section *section = weft_sections; section->key; section++) {
		const json_t *row;
		size_t index;

		json_array_foreach(json_object_get(results, section->key), index, row)
			if (weft_json_flag(row, "tester_limited"))
				return true;
	}
	return false;
}

void weft_report_settings(const json_t *results, FILE *out, weft_report_put *put)
{
	const json_t *settings = json_object_get(results, "settings");
	struct weft_cell tester = {""};

	weft_cell_append(&tester, "%s; lcores: %g", weft_json_text(results, "tester"),
			 weft_json_number(settings, "lcores"));
	if (*weft_json_text(results, "cpu"))
		weft_cell_append(&tester, "; CPU: %s", weft_json_text(results, "cpu"));
	put(out, "Started", weft_json_text(results, "started"));
	put(out, "Tester", tester.s);
	put(out, "Left", side_text(json_object_get(settings, "left")).s);
	put(out, "Right", side_text(json_object_get(settings, "right")).s);
	put(out, "Traffic", traffic_text(settings).s);
	if (json_object_get(settings, "stateful"))
		put(out, "Stateful", state_text(json_object_get(settings, "stateful")).s);
	put(out, "Trials", method_text(settings).s);
}

void weft_report_notes(const json_t *results, FILE *out, weft_report_put *put)
{
	const json_t *settings = json_object_get(results, "settings");
	const char *cause = weft_json_text(results, "stopped_by");
	const json_t *rate = json_array_get(json_object_get(results, "connection_rate"), 0);
	struct weft_cell stopped = {""};

	weft_cell_append(&stopped, "The run did not finish%s%s.", *cause ? ": " : "", cause);
	if (!weft_json_flag(results, "complete"))
		put(out, "Note", stopped.s);
	if (weft_json_number(settings, "duration") < 60)
		put(out, "Note", "Trials were shorter than the 60 s that RFC 2544 asks for.");
	if (rate && weft_json_number(rate, "connections") < FEW_CONNECTIONS)
		put(out, "Note",
		    "With fewer than 100,000 connections, the device's queues may raise the connection rate.");
	if (any_limited(results))
		put(out, "Note",
		    "In rows marked tester-limited the tester fell short, and the device may do more.");
}
