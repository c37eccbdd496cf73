/* SPDX-License-Identifier: BSD-3-Clause */
/* An input is lines of commands and, after a NUL, the file that they may name. */
#include <string.h>

#include "console.h"

void fuzz(const uint8_t *data, size_t size)
{
	static struct console console;
	char *text = strndup((const char *)data, size), *rest = text;
	const size_t file_at = strlen(text) + 1;
	bool any_ran = false;

	console_furnish(&console);
	if (file_at < size)
		confine_file(data + file_at, size - file_at);
	for (const char *line; (line = strsep(&rest, "\n"));)
		any_ran |= *line && console_try(&console, line, size % 2);
	if (any_ran)
		console_check_recreation(&console);
	free(text);
}
