/* SPDX-License-Identifier: BSD-3-Clause */
#include "console.h"

#include <string.h>

#include <jansson.h>

static int keep_name(const struct weft_port_info *port, void *name)
{
	memcpy(name, port->config.name, WEFT_NAME_SIZE);
	return 1;
}

static bool is_bare_without_ports(struct console *console)
{
	char name[WEFT_NAME_SIZE];

	while (weft_port_walk(console->weft, keep_name, name))
		demand(weft_port_del(console->weft, name, NULL) == 0, "port %s stays", name);
	weft_neighbor_timers_set(console->weft, &(struct weft_neighbor_timers){0});

	char *config = console_ask(console, "config show");
	const bool bare = strcmp(config, console->defaults) == 0;
	free(config);
	return bare;
}

void console_clear(struct console *console)
{
	struct weft_error error;

	/* A new engine takes longer than most inputs do. */
	if (console->weft && is_bare_without_ports(console))
		return;
	weft_control_destroy(console->control);
	weft_destroy(console->weft);
	demand(weft_create(NULL, &console->weft, &error) == 0 &&
		       weft_control_create(console->weft, NULL, &console->control, &error) == 0,
	       "%s", error.message);
	free(console->defaults);
	console->defaults = console_ask(console, "config show");
}

void console_furnish(struct console *console)
{
	console_clear(console);
	console_run(console, "port add p0 net_null0");
	console_run(console, "port add p1 net_null1");
	console_run(console, "vlan add v7 dev p0 id 7");
	console_run(console, "address add 198.18.0.1/24 dev p0");
	console_run(console, "address add 198.18.1.1/24 dev p1");
	console_run(console, "address add 2001:2::1/64 dev p0");
}

static char *answer(struct console *console, const char *line, bool json, struct weft_error *error)
{
	char *text;
	size_t size;
	const struct weft_request request = {
		.line = line, .json = json, .output = open_memstream(&text, &size)};

	*error = (struct weft_error){0};

	const int status = weft_control_run(console->control, &request, error);
	fclose(request.output);
	demand(!status || (status < 0 && status == error->code && error->message[0]),
	       "'%s' returned %d, with %d and '%s'", line, status, error->code, error->message);
	error->code = status;
	return text;
}

char *console_ask(struct console *console, const char *line)
{
	struct weft_error error;
	char *text = answer(console, line, false, &error);

	demand(!error.code, "'%s' failed: %s", line, error.message);
	return text;
}

void console_run(struct console *console, const char *line)
{
	free(console_ask(console, line));
}

void demand_same_text(char *expected, char *got, const char *what)
{
	demand(strcmp(expected, got) == 0, "%s:\n%s\nbecame\n%s", what, expected, got);
	free(expected);
	free(got);
}

bool console_try(struct console *console, const char *line, bool json)
{
	struct weft_error error;
	char *before = console_ask(console, "config show");
	char *text = answer(console, line, json, &error);

	if (error.code) {
		for (const char *c = error.message; *c; c++)
			demand((unsigned char)*c >= ' ', "not one line of text: %s", error.message);
		demand_same_text(before, console_ask(console, "config show"), error.message);
	} else {
		json_t *parsed =
			json && *text ? json_loads(text, JSON_DECODE_ANY, NULL) : json_null();

		demand(parsed, "'%s' answered what is not JSON: %s", line, text);
		json_decref(parsed);
		free(before);
	}
	free(text);
	return !error.code;
}

void console_check_recreation(struct console *console)
{
	char *config = console_ask(console, "config show");
	static struct console copy;
	struct weft_error error;

	console_clear(&copy);
	confine_file(config, strlen(config));
	demand(weft_control_run(copy.control, &(struct weft_request){.file = FUZZ_FILE}, &error) ==
		       0,
	       "%s, in\n%s", error.message, config);
	demand_same_text(config, console_ask(&copy, "config show"), "recreated");
}
