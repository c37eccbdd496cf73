/* SPDX-License-Identifier: BSD-3-Clause */
/* This file defines the tables of a report, for every format. */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include <rte_common.h>

#include "rfc2544/report.h"

/* clang-format off */
#define SIZE_COLUMN {"frame_size", "Size", 0, "bytes"}
#define RATE(field, heading) {field, heading, 0, "frames/s"}
#define FRAMES(field, heading) {field, heading, 0, "frames"}
#define CONNECTIONS(field, heading) {field, heading, 0, "connections"}
#define NEW_RATE(field, heading) {field, heading, 0, "connections/s"}
#define DELAY(field, heading) {field, heading, 1, "\u00b5s"}
#define RATE_COLUMNS {                                                          \
	SIZE_COLUMN, {"fps", "Frames/s"}, {"mbps", "Mbit/s", 1},                \
	{"percent", "% of line", 2}, RATE("line_fps", "Theoretical"),           \
	RATE("lost_at_fps", "Failed at"),                                       \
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
	 {SIZE_COLUMN, {"from", "From"}, {"fps", "Frames/s"}, DELAY("min_us", "Min"),
	  DELAY("mean_us", "Mean"), DELAY("median_us", "Median"), DELAY("p99_us", "p99"),
	  DELAY("p999_us", "p99.9"), DELAY("max_us", "Max"), DELAY("pdv_us", "PDV"),
	  DELAY("jitter_us", "Jitter"), FRAMES("lost", "Lost")}},
	{"loss", "Frame loss rate",
	 "From the theoretical rate down, until two trials in a row lose nothing.",
	 {SIZE_COLUMN, {"percent", "% of line", 2}, {"fps", "Frames/s"}, FRAMES("lost", "Lost"),
	  {"loss_percent", "Loss %", 3}}},
	{"back_to_back", "Back-to-back frames",
	 "The longest burst at the line rate, in each direction, that loses no frame.",
	 {SIZE_COLUMN, {"frames", "Frames"}, {"burst_ms", "Burst ms", 3},
	  FRAMES("min_frames", "Min"), FRAMES("max_frames", "Max"),
	  {"deviation", "Deviation", 1, "frames"}, {"repeats", "Repeats"}}},
	{"recovery", "System recovery",
	 "From the halving of an overload of 110% of the throughput to the last lost frame.",
	 {SIZE_COLUMN, RATE("throughput_fps", "Throughput"), RATE("fps", "Overload"),
	  {"recovery_ms", "Mean ms", 3}, {"max_ms", "Max ms", 3}, {"repeats", "Repeats"}}},
	{"reset", "Reset",
	 "From the last frame before the reset to the first one after it.",
	 {SIZE_COLUMN, {"fps", "Frames/s"}, {"outage_ms", "Outage ms", 3},
	  {"uncertainty_ms", "+/- ms", 3}}},
	{"connection_rate", "Connection rate",
	 "The most new connections a second at which every one is opened, and can be answered.",
	 {SIZE_COLUMN, {"connections", "Connections"}, {"cps", "Connections/s"},
	  NEW_RATE("line_fps", "Theoretical"), NEW_RATE("lost_at_cps", "Failed at")}},
	{"capacity", "Connection capacity",
	 "The most connections that the device holds at once, so that each can be answered.",
	 {SIZE_COLUMN, {"connections", "Connections"},
	  CONNECTIONS("lost_at_connections", "Failed at"), NEW_RATE("cps", "Opened a second")}},
	{0},
};

const struct weft_section weft_trials_section = {
	"trials", "Trials", "Rates are for each direction, and counts for all directions together.",
	{{"test", "Test"}, SIZE_COLUMN, RATE("fps", "Target"), RATE("offered_fps", "Offered"),
	 {"seconds", "Seconds", 3}, FRAMES("sent", "Sent"), FRAMES("lost", "Lost"),
	 FRAMES("corrupted", "Corrupted"), {"verdict", "Verdict"}},
};
/* clang-format on */

void weft_cell_append(struct weft_cell *cell, const char *format, ...)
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
	weft_cell_append(&plain, "%.*f", decimals, value);

	const size_t digits = strspn(plain.s, "0123456789");
	for (size_t i = 0; plain.s[i]; i++)
		weft_cell_append(&grouped, "%s%c",
				 i && i < digits && (digits - i) % 3 == 0 ? "," : "", plain.s[i]);
	return grouped;
}

struct weft_cell weft_report_cell(const json_t *row, const struct weft_report_column *column)
{
	const json_t *value = json_object_get(row, column->field);
	struct weft_cell cell = {""};

	if (json_is_string(value))
		weft_cell_append(&cell, "%s", json_string_value(value));
	else if (!json_is_number(value))
		weft_cell_append(&cell, "-");
	else if (strcmp(column->field, "frame_size") == 0)
		weft_cell_append(&cell, "%g", json_number_value(value));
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
	static const char *const spreads[][3] = {
		{"min_fps", "max_fps", "frames/s"},
		{"min_cps", "max_cps", "connections/s"},
		{"min_connections", "max_connections", "connections"},
	};
	struct weft_cell all = {""}, remark = {""};

	if (*weft_json_text(row, "phase"))
		weft_cell_append(&all, "; %s connections",
				 strcmp(weft_json_text(row, "phase"), "opening") == 0
					 ? "opening"
					 : "validating");
	for (unsigned i = 0; i < RTE_DIM(flags); i++)
		if (weft_json_flag(row, flags[i][0]))
			weft_cell_append(&all, "; %s", flags[i][1]);
	for (unsigned i = 0; i < RTE_DIM(counts); i++)
		if (weft_json_number(row, counts[i]))
			weft_cell_append(&all, "; %s %s",
					 number_text(weft_json_number(row, counts[i]), 0).s,
					 counts[i]);
	for (unsigned i = 0; i < RTE_DIM(spreads); i++)
		if (weft_json_number(row, "repeats") > 1 && json_object_get(row, spreads[i][0]))
			weft_cell_append(&all, "; %s to %s %s in %g searches",
					 number_text(weft_json_number(row, spreads[i][0]), 0).s,
					 number_text(weft_json_number(row, spreads[i][1]), 0).s,
					 spreads[i][2], weft_json_number(row, "repeats"));
	weft_cell_append(&remark, "%s", all.s + strspn(all.s, "; "));
	return remark;
}
