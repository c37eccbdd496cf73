/* SPDX-License-Identifier: BSD-3-Clause */
/* This file draws the report's plots in SVG. */
#include <math.h>
#include <string.h>

#include <rte_common.h>

#include "rfc2544/axis.h"

enum {
	WIDTH = 450,
	HEIGHT = 280,
	LEFT = 62,
	RIGHT = WIDTH - 14,
	TOP = 20,
	BOTTOM = HEIGHT - 44,
};

struct series {
	const char *name, *section, *field;
	const char *from; /* If set, only the rows of this direction are drawn. */
	int aside; /* It is shifted this many pixels, so that it cannot hide an equal series. */
	bool theoretical;
};

struct plot {
	const char *section, *y_label;
	/*
	 * The x axis is the offered load, with a line for each size. Otherwise it is the frame
	 * size.
	 */
	bool by_load;
	struct series series[5];
};

/* clang-format off */
static const struct plot plots[] = {
	{"throughput", "Frames a second", .series = {
		{"theoretical", "throughput", "line_fps", .theoretical = true},
		{"no loss", "throughput", "fps"},
		{"tolerated loss", "throughput_with_loss", "fps", .aside = 8}}},
	{"throughput", "% of the theoretical rate", .series = {
		{"no loss", "throughput", "percent"},
		{"tolerated loss", "throughput_with_loss", "percent", .aside = 8}}},
	{"latency", "Microseconds", .series = {
		{"median from left", "latency", "median_us", "left", -12},
		{"p99 from left", "latency", "p99_us", "left", -4},
		{"median from right", "latency", "median_us", "right", 4},
		{"p99 from right", "latency", "p99_us", "right", 12}}},
	{"loss", "Frames lost, %", true, {{NULL, "loss", "loss_percent"}}},
	{"back_to_back", "Frames in a burst", .series = {{"mean", "back_to_back", "frames"}}},
};
/* clang-format on */

static const char *const colours[] = {"#2a7fd4", "#e07b28", "#2ca06b", "#d1495b", "#9467bd",
				      "#17a8b8", "#b09a1a", "#d968b5", "#8c6a5b"};
static const struct weft_report_column size_column = {"frame_size"};

struct canvas {
	const struct plot *plot;
	const json_t *results;
	FILE *out;
	const json_t *sizes[WEFT_RFC2544_MAX_SIZES]; /* This holds one row of each frame size. */
	unsigned size_count;
	struct weft_axis x, y; /* Only a plot against the load uses `x`. */
	struct key {
		struct weft_cell name;
		const char *colour;
	} keys[WEFT_RFC2544_MAX_SIZES];
	unsigned key_count, coloured;
	bool any_limited, any_unbounded;
};

/* Returns `size_count` if the row's size is not among the canvas's. */
static unsigned size_index(const struct canvas *canvas, const json_t *row)
{
	unsigned i = 0;

	while (i < canvas->size_count &&
	       !json_equal(json_object_get(row, size_column.field),
			   json_object_get(canvas->sizes[i], size_column.field)))
		i++;
	return i;
}

/* Finds the sizes, and fits the axes. Returns false if there is nothing to draw. */
static bool fit(struct canvas *canvas)
{
	for (const struct series *series = canvas->plot->series; series->field; series++) {
		const json_t *row;
		size_t index;

		json_array_foreach(json_object_get(canvas->results, series->section), index, row) {
			if (size_index(canvas, row) == canvas->size_count &&
			    canvas->size_count < RTE_DIM(canvas->sizes))
				canvas->sizes[canvas->size_count++] = row;
			if (!json_is_number(json_object_get(row, series->field)))
				continue;
			weft_axis_include(&canvas->x, weft_json_number(row, "percent"));
			weft_axis_include(&canvas->y, weft_json_number(row, series->field));
		}
	}
	weft_axis_fit(&canvas->x, false);
	weft_axis_fit(&canvas->y, true);
	return canvas->y.values;
}

/* Places are whole pixels, so that the page does not depend on the locale's decimal point. */
static int scaled(double share, int from, int to)
{
	return lround(from + fmin(fmax(share, 0), 1) * (to - from));
}

static int x_of_size(const struct canvas *canvas, unsigned index)
{
	return scaled((index + 0.5) / canvas->size_count, LEFT, RIGHT);
}

static int x_of_row(const struct canvas *canvas, const struct series *series, const json_t *row)
{
	if (!canvas->plot->by_load)
		return x_of_size(canvas, size_index(canvas, row)) + series->aside;
	return scaled(weft_axis_share(&canvas->x, weft_json_number(row, "percent")), LEFT, RIGHT);
}

static void put_label(FILE *out, int x, int y, const char *anchor, const char *text)
{
	fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">", x, y, anchor);
	weft_html_text(out, text);
	fputs("</text>\n", out);
}

static void draw_axes(const struct canvas *canvas)
{
	const bool by_load = canvas->plot->by_load;
	const unsigned every = canvas->size_count / 11 + 1;
	FILE *out = canvas->out;
	struct weft_cell y_label = {""};

	for (unsigned tick = 0; tick <= canvas->y.steps; tick++) {
		const int y = scaled((double)tick / canvas->y.steps, BOTTOM, TOP);

		fprintf(out, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", LEFT, RIGHT, y, y);
		put_label(out, LEFT - 6, y + 4, "end", weft_axis_label(&canvas->y, tick).s);
	}
	for (unsigned tick = 0; by_load && tick <= canvas->x.steps; tick++)
		put_label(out, scaled((double)tick / canvas->x.steps, LEFT, RIGHT), BOTTOM + 18,
			  "middle", weft_axis_label(&canvas->x, tick).s);
	for (unsigned i = 0; !by_load && i < canvas->size_count; i += every)
		put_label(out, x_of_size(canvas, i), BOTTOM + 18, "middle",
			  weft_report_cell(canvas->sizes[i], &size_column).s);
	put_label(out, (LEFT + RIGHT) / 2, HEIGHT - 6, "middle",
		  by_load ? "Offered load, % of the theoretical rate" : "Frame size, bytes");
	fputs("<g transform=\"rotate(-90)\">", out);
	weft_cell_append(&y_label, "%s%s", canvas->plot->y_label,
			 canvas->y.logarithmic ? " (log scale)" : "");
	put_label(out, -(TOP + BOTTOM) / 2, 12, "middle", y_label.s);
	fputs("</g>\n", out);
}

/* In a plot against the load, this draws only the rows of one size. */
static void draw_series(struct canvas *canvas, const struct series *series, unsigned size,
			const char *name)
{
	const char *colour =
		series->theoretical ? "#888" : colours[canvas->coloured % RTE_DIM(colours)];
	const bool by_load = canvas->plot->by_load;
	int last_x = 0, last_y = 0;
	bool drawn = false;
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(canvas->results, series->section), index, row) {
		const bool limited = !series->theoretical && weft_json_flag(row, "tester_limited");
		const bool unbounded = weft_json_flag(row, "never_lost");
		/* IMIX is not a point on the scale of sizes. */
		const bool in_line =
			by_load || json_is_number(json_object_get(row, size_column.field));
		const int x = x_of_row(canvas, series, row);
		const int y =
			scaled(weft_axis_share(&canvas->y, weft_json_number(row, series->field)),
			       BOTTOM, TOP);

		if (!json_is_number(json_object_get(row, series->field)) ||
		    (by_load && size_index(canvas, row) != size) ||
		    (series->from && strcmp(weft_json_text(row, "from"), series->from) != 0))
			continue;
		if (last_x && in_line)
			fprintf(canvas->out,
				"<path d=\"M%d %dL%d %d\" stroke=\"%s\" stroke-width=\"2\"%s/>",
				last_x, last_y, x, y, colour,
				series->theoretical ? " stroke-dasharray=\"5 4\"" : "");
		fprintf(canvas->out,
			"<circle cx=\"%d\" cy=\"%d\" r=\"%d\" fill=\"%s\" stroke=\"%s\"/>\n", x, y,
			limited ? 5 : 3, limited ? "Canvas" : colour, colour);
		if (unbounded)
			put_label(canvas->out, x, y - 6, "middle", "\u2191");
		canvas->any_limited |= limited;
		canvas->any_unbounded |= unbounded;
		last_x = in_line ? x : last_x;
		last_y = in_line ? y : last_y;
		drawn = true;
	}
	if (!drawn)
		return;

	struct key *key = &canvas->keys[canvas->key_count++];
	snprintf(key->name.s, sizeof(key->name.s), "%s", name);
	key->colour = colour;
	canvas->coloured += !series->theoretical;
}

static void draw(struct canvas *canvas)
{
	const struct plot *plot = canvas->plot;
	FILE *out = canvas->out;

	fprintf(out, "<figure><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH,
		HEIGHT, plot->y_label);
	draw_axes(canvas);
	for (unsigned size = 0; plot->by_load && size < canvas->size_count; size++) {
		struct weft_cell name = weft_report_cell(canvas->sizes[size], &size_column);

		if (json_is_number(json_object_get(canvas->sizes[size], size_column.field)))
			weft_cell_append(&name, " bytes");
		draw_series(canvas, plot->series, size, name.s);
	}
	for (const struct series *series = plot->series; series->name; series++)
		draw_series(canvas, series, 0, series->name);
	fputs("</svg><figcaption>", out);
	for (unsigned i = 0; i < canvas->key_count; i++) {
		fprintf(out, "<span><b style=\"color:%s\">&#9679;</b> ", canvas->keys[i].colour);
		weft_html_text(out, canvas->keys[i].name.s);
		fputs("</span>", out);
	}
	if (canvas->any_limited)
		fputs("<span>&#9675; tester-limited</span>", out);
	if (canvas->any_unbounded)
		fputs("<span>&#8593; at least: no frame was lost</span>", out);
	fputs("</figcaption></figure>\n", out);
}

void weft_html_plots(const json_t *results, const char *section, FILE *out)
{
	for (unsigned i = 0; i < RTE_DIM(plots); i++) {
		struct canvas canvas = {&plots[i], results, out};

		if (strcmp(plots[i].section, section) == 0 && fit(&canvas))
			draw(&canvas);
	}
}
