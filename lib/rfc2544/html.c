/* SPDX-License-Identifier: BSD-3-Clause */
/* This file writes the report as one HTML page, with no script and nothing to fetch. */
#include <string.h>

#include "rfc2544/report.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\""
	" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	":root { color-scheme: light dark; --rule: #8884; --warn: #f5a62333 }\n"
	"body { font: 15px/1.5 system-ui, sans-serif; max-width: 72em; margin: 2em auto;"
	" padding: 0 1em }\n"
	"h1, dd, .note { overflow-wrap: anywhere }\n"
	"h1 { margin-bottom: .5em; line-height: 1.2 }\n"
	"h2 { margin: 1.8em 0 0; border-bottom: 1px solid var(--rule) }\n"
	"dl { display: grid; grid-template-columns: 13em 1fr; margin: .2em 0 }\n"
	"dt, .caption { opacity: .7 }\n"
	"dd { margin: 0 }\n"
	".note { background: var(--warn); padding: .3em .7em; margin: .5em 0 }\n"
	".plots { display: flex; flex-wrap: wrap; gap: 1em 2em }\n"
	"figure { flex: 0 1 30em; margin: 0 0 1em }\n"
	"figcaption { font-size: 13px; padding-left: 4.5em }\n"
	"figcaption span { margin-right: 1em; display: inline-block }\n"
	"svg text { font-size: 12px; fill: currentColor }\n"
	"svg line { stroke: var(--rule) }\n"
	".table { overflow-x: auto }\n"
	"table { border-collapse: collapse; font-variant-numeric: tabular-nums;"
	" font-size: 13px }\n"
	"th { vertical-align: top }\n"
	"th small { display: block; font-weight: normal; opacity: .7 }\n"
	"th, td { padding: .2em .5em; text-align: right;"
	" border-bottom: 1px solid var(--rule) }\n"
	"td.remark { text-align: left; font-size: 12px }\n"
	"tr.limited { background: var(--warn) }\n"
	"summary { cursor: pointer }\n"
	"</style>\n";

void weft_html_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void put_element(FILE *out, const char *open, const char *text, const char *close)
{
	fputs(open, out);
	weft_html_text(out, text);
	fputs(close, out);
}

static void put_setting(FILE *out, const char *name, const char *value)
{
	put_element(out, "<dl><dt>", name, "</dt>");
	put_element(out, "<dd>", value, "</dd></dl>\n");
}

static void put_note(FILE *out, const char *name, const char *value)
{
	put_element(out, "<p class=\"note\">", value, "</p>\n");
}

static void put_table(FILE *out, const struct weft_section *section, const json_t *rows)
{
	const struct weft_report_column *column;
	const json_t *row;
	size_t index;

	fputs("<div class=\"table\"><table>\n<tr>", out);
	for (column = section->columns; column->field; column++) {
		put_element(out, "<th>", column->heading, "");
		if (column->unit)
			put_element(out, "<small>", column->unit, "</small>");
		fputs("</th>", out);
	}
	fputs("<th></th></tr>\n", out);
	json_array_foreach(rows, index, row) {
		fputs(weft_json_flag(row, "tester_limited") ? "<tr class=\"limited\">" : "<tr>",
		      out);
		for (column = section->columns; column->field; column++)
			put_element(out, "<td>", weft_report_cell(row, column).s, "</td>");
		put_element(out, "<td class=\"remark\">", weft_report_remark(row).s,
			    "</td></tr>\n");
	}
	fputs("</table></div>\n", out);
}

static void put_heading(FILE *out, const struct weft_section *section)
{
	put_element(out, "<h2>", section->title, "</h2>\n");
	put_element(out, "<p class=\"caption\">", section->caption, "</p>\n");
}

void weft_report_html(const json_t *results, FILE *out)
{
	const char *title = weft_json_text(results, "title");
	const json_t *trials = json_object_get(results, weft_trials_section.key);

	fputs(head, out);
	put_element(out, *title ? "<title>RFC 2544: " : "<title>RFC 2544", title, "</title>\n");
	fputs("</head>\n<body>\n", out);
	put_element(out, *title ? "<h1>RFC 2544: " : "<h1>RFC 2544", title, "</h1>\n");
	fputs("<h2>Summary</h2>\n", out);
	weft_report_summary(results, out, put_setting);
	weft_report_notes(results, out, put_note);
	fputs("<h2>Test bed</h2>\n", out);
	put_setting(out, "Device under test", *title ? title : "not named; use --title");
	weft_report_settings(results, out, put_setting);
	for (const struct weft_section *section = weft_sections; section->key; section++) {
		const json_t *rows = json_object_get(results, section->key);

		if (!json_array_size(rows))
			continue;
		put_heading(out, section);
		fputs("<div class=\"plots\">\n", out);
		weft_html_plots(results, section->key, out);
		fputs("</div>\n", out);
		put_table(out, section, rows);
	}
	put_heading(out, &weft_trials_section);
	fprintf(out, "<details><summary>All %zu</summary>\n", json_array_size(trials));
	put_table(out, &weft_trials_section, trials);
	fputs("</details>\n</body>\n</html>\n", out);
}
