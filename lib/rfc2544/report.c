/* SPDX-License-Identifier: BSD-3-Clause */
/* This file renders a report in the format asked for, and writes the plain text one. */
#include "rfc2544/report.h"

#include <stdlib.h>

#include "rfc2544/tester.h"

/* A control character could drive the terminal. In UTF-8, C1 controls are 0xc2 0x80 to 0x9f. */
static void put_text(FILE *out, const char *text)
{
	for (const unsigned char *at = (const void *)text; *at; at++) {
		const bool c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;

		at += c1;
		fputc(c1 || *at < ' ' || *at == 0x7f ? '?' : *at, out);
	}
}

static void put_setting(FILE *out, const char *name, const char *value)
{
	fprintf(out, "%-9s", name);
	put_text(out, value);
	fputc('\n', out);
}

static void put_cell(FILE *out, const char *text, size_t width)
{
	fprintf(out, "%*s", (int)(2 + width - strlen(text)), "");
	put_text(out, text);
}

static void put_section(FILE *out, const struct weft_section *section, const json_t *rows)
{
	const struct weft_report_column *columns = section->columns;
	size_t widths[WEFT_MAX_COLUMNS], index;
	unsigned count;
	const json_t *row;

	fprintf(out, "\n%s. %s\n", section->title, section->caption);
	for (count = 0; columns[count].field; count++) {
		widths[count] = strlen(columns[count].heading);
		json_array_foreach(rows, index, row) {
			const struct weft_cell cell = weft_report_cell(row, &columns[count]);

			widths[count] = RTE_MAX(widths[count], strlen(cell.s));
		}
		put_cell(out, columns[count].heading, widths[count]);
	}
	fputc('\n', out);
	json_array_foreach(rows, index, row) {
		const struct weft_cell remark = weft_report_remark(row);

		for (unsigned i = 0; i < count; i++)
			put_cell(out, weft_report_cell(row, &columns[i]).s, widths[i]);
		fprintf(out, "%s%s\n", *remark.s ? "  " : "", remark.s);
	}
}

static void report_table(const json_t *results, FILE *out)
{
	if (*weft_json_text(results, "title"))
		put_setting(out, "Title", weft_json_text(results, "title"));
	weft_report_settings(results, out, put_setting);
	weft_report_notes(results, out, put_setting);
	for (const struct weft_section *section = weft_sections; section->key; section++) {
		const json_t *rows = json_object_get(results, section->key);

		if (json_array_size(rows))
			put_section(out, section, rows);
	}
}

int weft_rfc2544_render(const char *results, enum weft_rfc2544_format format, char **report,
			struct weft_error *error)
{
	char *text = NULL;
	size_t length;
	json_t *all;

	if (format > WEFT_RFC2544_HTML)
		return weft_fail(error, EINVAL, "unknown report format %u", format);

	const int result = weft_results_load(results, &all, error);
	if (result)
		return result;

	FILE *out = open_memstream(&text, &length);
	bool failed = !out;
	if (out) {
		(format == WEFT_RFC2544_HTML ? weft_report_html : report_table)(all, out);
		failed = ferror(out);
		failed |= fclose(out) != 0;
	}
	json_decref(all);
	if (failed) {
		free(text);
		return weft_fail_memory(error, "the report");
	}
	*report = text;
	return 0;
}
