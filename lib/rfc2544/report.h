/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All report formats share these definitions. Reports are made from JSON that may come from any
 * file, so a field may be missing or of the wrong type, and any string may be hostile.
 */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include <weft/rfc2544.h>

#include "base/error.h"

#define WEFT_MAX_COLUMNS 12

struct weft_report_column {
	const char *field, *heading;
	int decimals;
	/* The HTML page shows this if the heading names no unit. It may be NULL. */
	const char *unit;
};

struct weft_section {
	const char *key, *title, *caption;
	struct weft_report_column columns[WEFT_MAX_COLUMNS + 1];
};

struct weft_cell {
	char s[512];
};

/* Each benchmark has a section. The array ends with a NULL key. */
extern const struct weft_section weft_sections[];
extern const struct weft_section weft_trials_section;

WEFT_PRINTF(2) void weft_cell_append(struct weft_cell *cell, const char *format, ...);
struct weft_cell weft_report_cell(const json_t *row, const struct weft_report_column *column);
/* Returns what a reader must know about a row, which is often "". */
struct weft_cell weft_report_remark(const json_t *row);

typedef void weft_report_put(FILE *out, const char *name, const char *value);

/* Calls `put` for the main result of each benchmark. */
void weft_report_summary(const json_t *results, FILE *out, weft_report_put *put);
/* Calls `put` for each part of the test bed, and for each setting. */
void weft_report_settings(const json_t *results, FILE *out, weft_report_put *put);
/* Calls `put` for each reason to doubt the run. */
void weft_report_notes(const json_t *results, FILE *out, weft_report_put *put);

void weft_report_html(const json_t *results, FILE *out);
void weft_html_text(FILE *out, const char *text);
/* Draws the plots of a section, if it has any. */
void weft_html_plots(const json_t *results, const char *section, FILE *out);

static inline const char *weft_json_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static inline double weft_json_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static inline bool weft_json_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}
