/* SPDX-License-Identifier: BSD-3-Clause */
/* What the reports say, whatever their format. */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include <rte_common.h>

#include "base/error.h"
#include "rfc2544/report.h"

/* clang-format off */
#define SIZE_COLUMN {"frame_size", "Size"}
#define RATE_COLUMNS {                                                          \
	SIZE_COLUMN, {"fps", "Frames/s"}, {"mbps", "Mbit/s", 1},                \
	{"percent", "% of line", 2}, {"line_fps", "Theoretical"},               \
	{"lost_at_fps", "Failed at"},                                           \
}

const struct weft_section weft_sections[] = {
	{"throughput", "Throughput",
	 "The highest rate, in each direction, at which no frame is lost.",
	 RATE_COLUMNS},
	{"throughput_with_loss", "Throughput with tolerated loss",
	 "The highest rate within the loss tolerance. This is not RFC 2544's throughput.",
	 RATE_COLUMNS},
	{"latency", "Latency",
	 "In microseconds, at the throughput rate, with the tester's own ports included.",
	 {SIZE_COLUMN, {"from", "From"}, {"fps", "Frames/s"}, {"min_us", "Min", 1},
	  {"mean_us", "Mean", 1}, {"median_us", "Median", 1}, {"p99_us", "p99", 1},
	  {"p999_us", "p99.9", 1}, {"max_us", "Max", 1}, {"pdv_us", "PDV", 1},
	  {"jitter_us", "Jitter", 1}, {"lost", "Lost"}}},
	{"loss", "Frame loss rate",
	 "From the theoretical rate down, until two trials in a row lose nothing.",
	 {SIZE_COLUMN, {"percent", "% of line", 2}, {"fps", "Frames/s"}, {"lost", "Lost"},
	  {"loss_percent", "Loss %", 3}}},
	{"back_to_back", "Back-to-back frames",
	 "The longest burst at the line rate, in each direction, that loses no frame.",
	 {SIZE_COLUMN, {"frames", "Frames"}, {"burst_ms", "Burst ms", 3}, {"min_frames", "Min"},
	  {"max_frames", "Max"}, {"deviation", "Deviation", 1}, {"repeats", "Repeats"}}},
	{"recovery", "System recovery",
	 "From the halving of an overload of 110% of the throughput to the last lost frame.",
	 {SIZE_COLUMN, {"throughput_fps", "Throughput"}, {"fps", "Overload"},
	  {"recovery_ms", "Mean ms", 3}, {"max_ms", "Max ms", 3}, {"repeats", "Repeats"}}},
	{"reset", "Reset",
	 "From the last frame before the reset to the first one after it.",
	 {SIZE_COLUMN, {"fps", "Frames/s"}, {"outage_ms", "Outage ms", 3},
	  {"uncertainty_ms", "+/- ms", 3}}},
	{0},
};

const struct weft_section weft_trials_section = {
	"trials", "Trials", "Rates are for each direction, and counts for all directions together.",
	{{"test", "Test"}, SIZE_COLUMN, {"fps", "Target/s"}, {"offered_fps", "Offered/s"},
	 {"seconds", "Seconds", 3}, {"sent", "Sent"}, {"lost", "Lost"}, {"corrupted", "Corrupted"},
	 {"verdict", "Verdict"}},
};
/* clang-format on */

WEFT_PRINTF(2) static void append(struct weft_cell *cell, const char *format, ...)
{
	const size_t used = strlen(cell->s);
	va_list args;

	va_start(args, format);
	vsnprintf(cell->s + used, sizeof(cell->s) - used, format, args);
	va_end(args);
}

static struct weft_cell number_text(double value, int decimals)
{
	struct weft_cell plain = {""}, grouped = {""};

	/* Rounding must not show a loss as none. */
	while (value > 0 && decimals < 12 && value < pow(10, -decimals))
		decimals++;
	append(&plain, "%.*f", decimals, value);

	const size_t digits = strspn(plain.s, "0123456789");
	for (size_t i = 0; plain.s[i]; i++)
		append(&grouped, "%s%c", i && i < digits && (digits - i) % 3 == 0 ? "," : "",
		       plain.s[i]);
	return grouped;
}

struct weft_cell weft_report_cell(const json_t *row, const struct weft_column *column)
{
	const json_t *value = json_object_get(row, column->field);
	struct weft_cell cell = {""};

	if (json_is_string(value))
		append(&cell, "%s", json_string_value(value));
	else if (!json_is_number(value))
		append(&cell, "-");
	else if (strcmp(column->field, "frame_size") == 0)
		append(&cell, "%g", json_number_value(value));
	else
		cell = number_text(json_number_value(value), column->decimals);
	return cell;
}

struct weft_cell weft_report_remark(const json_t *row)
{
	static const char *const flags[][2] = {
		{"tester_limited", "tester-limited"},
		{"never_lost", "the device never lost a frame"},
		{"never_recovered", "the device did not recover"},
		{"no_outage", "no outage was seen"},
	};
	static const char *const counts[] = {"duplicated", "reordered"};
	struct weft_cell all = {""}, remark = {""};

	for (unsigned i = 0; i < RTE_DIM(flags); i++)
		if (weft_json_flag(row, flags[i][0]))
			append(&all, "; %s", flags[i][1]);
	for (unsigned i = 0; i < RTE_DIM(counts); i++)
		if (weft_json_number(row, counts[i]))
			append(&all, "; %s %s", number_text(weft_json_number(row, counts[i]), 0).s,
			       counts[i]);
	if (weft_json_number(row, "repeats") > 1 && json_object_get(row, "min_fps"))
		append(&all, "; %s to %s in %g searches",
		       number_text(weft_json_number(row, "min_fps"), 0).s,
		       number_text(weft_json_number(row, "max_fps"), 0).s,
		       weft_json_number(row, "repeats"));
	append(&remark, "%s", all.s + strspn(all.s, "; "));
	return remark;
}

static struct weft_cell side_text(const json_t *side)
{
	struct weft_cell cell = {""};

	append(&cell, "%s, %s to %s", weft_json_text(side, "device"),
	       weft_json_text(side, "address"), weft_json_text(side, "dut"));
	if (*weft_json_text(side, "dut_mac"))
		append(&cell, " at %s", weft_json_text(side, "dut_mac"));
	if (weft_json_number(side, "vlan"))
		append(&cell, ", VLAN %g", weft_json_number(side, "vlan"));
	if (*weft_json_text(side, "network"))
		append(&cell, ", for %s", weft_json_text(side, "network"));
	return cell;
}

static struct weft_cell traffic_text(const json_t *settings)
{
	const double flows = weft_json_number(settings, "flows");
	const char *source = weft_json_text(settings, "line_rate_source");
	struct weft_cell cell = {""};

	append(&cell, "%s, %g flow%s, %s, %s; line rate %s Mbit/s (%s)",
	       weft_json_text(settings, "protocol"), flows, flows == 1 ? "" : "s",
	       weft_json_number(settings, "directions") == 1 ? "left to right" : "both ways",
	       weft_json_flag(settings, "bridge") ? "bridged" : "routed",
	       number_text(weft_json_number(settings, "line_mbps"), 0).s,
	       strcmp(source, "link") == 0 ? "the link's" : source);
	return cell;
}

static struct weft_cell method_text(const json_t *settings)
{
	const double tolerance = weft_json_number(settings, "loss_tolerance_percent");
	struct weft_cell cell = {""};

	append(&cell,
	       "%g s (search %g s, latency %g s, bursts to %g s), drain %g s, resolution %g%%",
	       weft_json_number(settings, "duration"),
	       weft_json_number(settings, "search_duration"),
	       weft_json_number(settings, "latency_duration"),
	       weft_json_number(settings, "burst_duration"), weft_json_number(settings, "drain"),
	       weft_json_number(settings, "resolution_percent"));
	if (tolerance)
		append(&cell, ", loss tolerance %g%%", tolerance);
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

void weft_report_settings(const json_t *results, FILE *out,
			  void (*put)(FILE *out, const char *name, const char *value))
{
	const json_t *settings = json_object_get(results, "settings");
	const char *cause = weft_json_text(results, "stopped_by");
	struct weft_cell tester = {""}, stopped = {""};

	append(&tester, "%s; lcores: %g", weft_json_text(results, "tester"),
	       weft_json_number(settings, "lcores"));
	append(&stopped, "The run did not finish%s%s.", *cause ? ": " : "", cause);
	put(out, "Started", weft_json_text(results, "started"));
	put(out, "Tester", tester.s);
	put(out, "Left", side_text(json_object_get(settings, "left")).s);
	put(out, "Right", side_text(json_object_get(settings, "right")).s);
	put(out, "Traffic", traffic_text(settings).s);
	put(out, "Trials", method_text(settings).s);
	if (!weft_json_flag(results, "complete"))
		put(out, NULL, stopped.s);
	if (weft_json_number(settings, "duration") < 60)
		put(out, NULL, "Trials were shorter than the 60 s that RFC 2544 asks for.");
	if (any_limited(results))
		put(out, NULL,
		    "In rows marked tester-limited the tester fell short, and the device may do more.");
}
