/* SPDX-License-Identifier: BSD-3-Clause */
/* An input is a file for `filter load`. What loads must come back the same from `config show`. */
#include <string.h>

#include "console.h"

static struct console console;

void fuzz_prepare(void)
{
	console_furnish(&console);
}

void fuzz(const uint8_t *data, size_t size)
{
	console_run(&console, "filter flush p0");
	console_run(&console, "filter add p0 accept proto icmp");
	confine_file(data, size);
	if (!console_try(&console, size % 2 ? "filter load p0 data" : "filter replace p0 data",
			 false))
		return;

	char *config = console_ask(&console, "config show");
	const char *rules = strstr(config, "filter add") ?: "";
	console_run(&console, "filter flush p0");
	confine_file(rules, strlen(rules));
	console_run(&console, "filter load p0 data");
	demand_same_text(config, console_ask(&console, "config show"), "loaded again");
}
