/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/text.h"

#include <string.h>

#include <rte_common.h>

#define INDENT 2

static bool is_collection(json_t *value)
{
	return json_is_object(value) || json_is_array(value);
}

/* A scalar fits in a table's cell, and so does a list of scalars. */
static bool is_cell(json_t *value)
{
	return json_is_array(value) ? !is_collection(json_array_get(value, 0))
				    : !json_is_object(value);
}

/* These write to `out` unless it is NULL, and return the width. */
static int put_string(FILE *out, const char *text)
{
	int width = 0;

	/* Nearly all text is printable ASCII, which is written in one piece. */
	while (text[width] >= ' ' && text[width] <= '~')
		width++;
	if (out)
		fwrite_unlocked(text, 1, width, out);
	for (const unsigned char *c = (const unsigned char *)text + width; *c; c++) {
		const bool control = *c < ' ' || *c == 0x7f;

		width += control ? 4 : (*c & 0xc0) != 0x80;
		if (out && control)
			fprintf(out, "\\x%02x", *c);
		else if (out)
			putc_unlocked(*c, out);
	}
	return width;
}

static int put_cell(FILE *out, json_t *value)
{
	char number[32];
	int width = 0;

	if (json_string_length(value))
		return put_string(out, json_string_value(value));
	if (json_is_boolean(value))
		return put_string(out, json_is_true(value) ? "yes" : "no");
	if (json_is_integer(value))
		snprintf(number, sizeof(number), "%lld", (long long)json_integer_value(value));
	else if (json_is_real(value))
		snprintf(number, sizeof(number), "%.2f", json_real_value(value));
	if (json_is_number(value))
		return put_string(out, number);
	for (size_t i = 0; i < json_array_size(value); i++) {
		width += put_string(out, i ? "," : "");
		width += put_cell(out, json_array_get(value, i));
	}
	return width ?: put_string(out, "-");
}

static void put_pairs(FILE *out, json_t *object, bool first_is_bare)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		if (first_is_bare) {
			put_cell(out, value);
			first_is_bare = false;
		} else if (json_is_object(value)) {
			fprintf(out, " %s", key);
			put_pairs(out, value, false);
		} else if (!is_cell(value)) {
			/* The key loses its plural s: each of the "nexthops" is a "nexthop". */
			for (size_t i = 0; i < json_array_size(value); i++) {
				fprintf(out, " %.*s", (int)strlen(key) - 1, key);
				put_pairs(out, json_array_get(value, i), false);
			}
		} else if (json_is_true(value)) {
			fprintf(out, " %s", key);
		} else if (!json_is_false(value) && !json_is_null(value)) {
			const char *text = json_string_value(value);

			fprintf(out, " %s ", key);
			/* Such a line may be read back, as `route load` reads `route show`. */
			if (text && strpbrk(text, "\"'\\") && !strchr(text, ' '))
				put_string(out, weft_quote(text).s);
			else
				put_cell(out, value);
		}
	}
}

/* Widens the columns to fit the rows. Returns false unless they are a list of flat objects. */
static bool measure(json_t *rows, struct weft_text_table *table)
{
	json_t *row, *value;
	const char *key;
	size_t i;

	json_array_foreach(rows, i, row) {
		json_object_foreach(row, key, value) {
			struct weft_text_column *column = table->columns,
						*end = column + table->count;

			while (column < end && strcmp(column->key, key) != 0)
				column++;
			if (!is_cell(value) || column == table->columns + RTE_DIM(table->columns) ||
			    strlen(key) >= sizeof(column->key))
				return false;
			if (column == end) {
				*column = (struct weft_text_column){.width = put_string(NULL, key)};
				memcpy(column->key, key, strlen(key));
				table->count++;
			}
			column->width = RTE_MAX(column->width, put_cell(NULL, value));
			column->numeric |= json_is_number(value);
		}
	}
	return table->count;
}

/* Writes the heading if `row` is NULL. */
static void put_row(FILE *out, json_t *row, const struct weft_text_table *table, int gap)
{
	for (unsigned n = 0; n < table->count; n++) {
		const struct weft_text_column *column = &table->columns[n];
		json_t *value = json_object_get(row, column->key);
		const int spare = column->width -
				  (row ? put_cell(NULL, value) : put_string(NULL, column->key));

		fprintf(out, "%*s", gap + (column->numeric ? spare : 0), "");
		if (row)
			put_cell(out, value);
		else
			put_string(out, column->key);
		gap = INDENT + (column->numeric ? 0 : spare);
	}
	putc('\n', out);
}

/* Turns an object of objects into rows whose "name" is the key. Returns NULL for anything else. */
static json_t *named_rows(json_t *object)
{
	json_t *rows = json_array(), *value;
	const char *key;

	json_object_foreach(object, key, value) {
		json_t *row = json_pack("{ss}", "name", key);

		if (json_array_append_new(rows, row) != 0 || json_object_update(row, value) != 0) {
			json_decref(rows);
			return NULL;
		}
	}
	return rows;
}

/* A later page gets a heading only if it has brought a new column. */
static bool put_table(FILE *out, json_t *value, int indent, struct weft_text_table *table)
{
	json_t *rows = json_is_object(value) ? named_rows(value) : json_incref(value);
	const unsigned known_columns = table->count;
	const bool is_table = measure(rows, table);

	if (is_table && table->count != known_columns)
		put_row(out, NULL, table, indent);
	for (size_t i = 0; is_table && i < json_array_size(rows); i++)
		put_row(out, json_array_get(rows, i), table, indent);
	json_decref(rows);
	return is_table;
}

static void put_blocks(FILE *out, json_t *value, int indent);

/* Commas would not keep a list of phrases apart, so each phrase gets a line. */
static void put_member_value(FILE *out, json_t *value, int column)
{
	const char *first = json_string_value(json_array_get(value, 0));

	if (!first || !strchr(first, ' ')) {
		put_cell(out, value);
		return;
	}
	for (size_t i = 0; i < json_array_size(value); i++) {
		if (i)
			fprintf(out, "\n%*s", column, "");
		put_cell(out, json_array_get(value, i));
	}
}

/* Writes every member except the one whose key is `heading`. */
static void put_members(FILE *out, json_t *object, int indent, const char *heading)
{
	const char *key;
	json_t *value;
	int width = 0;

	json_object_foreach(object, key, value)
		if (key != heading && is_cell(value))
			width = RTE_MAX(width, put_string(NULL, key));
	json_object_foreach(object, key, value) {
		if (key == heading)
			continue;
		fprintf(out, "%*s", indent, "");

		const int used = put_string(out, key);
		if (is_cell(value)) {
			fprintf(out, "%*s", width - used + INDENT, "");
			put_member_value(out, value, indent + width + INDENT);
		}
		putc('\n', out);
		if (!is_cell(value) &&
		    !put_table(out, value, indent + INDENT, &(struct weft_text_table){0}))
			put_blocks(out, value, indent + INDENT);
	}
}

/* An object in a list is headed by its first value. */
static void put_blocks(FILE *out, json_t *value, int indent)
{
	json_t *item;
	size_t i;

	put_members(out, value, indent, NULL);
	json_array_foreach(value, i, item) {
		fprintf(out, "%*s", indent, "");
		put_cell(out, json_object_iter_value(json_object_iter(item)) ?: item);
		putc('\n', out);
		put_members(out, item, indent + INDENT,
			    json_object_iter_key(json_object_iter(item)));
	}
}

void weft_write_text(FILE *output, json_t *value, enum weft_style style,
		     struct weft_text_table *table)
{
	flockfile(output);
	if (!is_collection(value)) {
		put_cell(output, value);
		putc('\n', output);
	} else if (style == WEFT_AS_LINES && json_is_object(value)) {
		put_pairs(output, value, true);
		putc('\n', output);
	} else if (style == WEFT_AS_LINES) {
		for (size_t i = 0; i < json_array_size(value); i++)
			weft_write_text(output, json_array_get(value, i), style, table);
	} else if (style == WEFT_AS_BLOCKS || !put_table(output, value, 0, table)) {
		put_blocks(output, value, 0);
	}
	funlockfile(output);
}
