/* SPDX-License-Identifier: BSD-3-Clause */
/* An input is a file for `route load`. What loads must come back the same from its own listing. */
#include <string.h>

#include "console.h"

static struct console console;

void fuzz_prepare(void)
{
	console_furnish(&console);
}

static int keep_prefix(const struct weft_route *route, void *prefix)
{
	*(struct weft_prefix *)prefix = route->prefix;
	return route->type < WEFT_ROUTE_CONNECTED;
}

static void delete_routes(void)
{
	struct weft_prefix prefix;
	struct weft_error error;

	while (weft_route_walk(console.weft, WEFT_NO_FAMILY, keep_prefix, &prefix))
		demand(weft_route_del(console.weft, &prefix, &error) == 0, "%s", error.message);
}

void fuzz(const uint8_t *data, size_t size)
{
	confine_file(data, size);
	if (!console_try(&console, size % 2 ? "route load data" : "route load data lenient", false))
		return;

	char *listing = console_ask(&console, "route show");
	delete_routes();
	confine_file(listing, strlen(listing));
	console_run(&console, "route load data");
	demand_same_text(listing, console_ask(&console, "route show"), "loaded again");
	delete_routes();
}
