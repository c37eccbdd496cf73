/* SPDX-License-Identifier: BSD-3-Clause */
/* The text of an answer is derived from its JSON, so that the two cannot differ. */
#pragma once

#include <jansson.h>

#include <weft/command.h>

/* The columns of a table. A long table is written in pages, which share them. */
struct weft_text_table {
	unsigned count;
	struct weft_text_column {
		char key[64];
		int width;
		bool numeric;
	} columns[32];
};

/* Writes an answer, or the next page of a long list. `table` starts as zeros. */
void weft_write_text(FILE *output, json_t *value, enum weft_style style,
		     struct weft_text_table *table);
