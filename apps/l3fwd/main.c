/* SPDX-License-Identifier: BSD-3-Clause */
/* weft-l3fwd: an IPv4 and IPv6 router that also takes the command line of DPDK's l3fwd. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include <rte_eal.h>

#include "host.h"
#include "options.h"
#include "telemetry.h"

#define EXIT_USAGE 2

static struct weft *engine;

static void interrupt(int signal)
{
	weft_interrupt(engine);
}

static void on_signals(void (*handler)(int))
{
	const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static void write_log(void *context, enum weft_log_level level, const char *line)
{
	static const char *const marks[] = {[WEFT_LOG_ERROR] = "error: ",
					    [WEFT_LOG_WARNING] = "warning: ",
					    [WEFT_LOG_INFO] = ""};

	fprintf(stderr, "weft-l3fwd: %s%s\n", marks[level], line);
}

/* The router runs without a control socket if that is in use, or if the default one fails. */
static int open_socket(const char *path, struct weft_control *control, struct weft_error *error)
{
	const int status = weft_control_listen(control, path, error);

	if (!status || (path && status != -EADDRINUSE))
		return status;
	warnx("warning: %s; running without one (--socket PATH gives another)", error->message);
	return 0;
}

static void print_totals(void)
{
	const struct weft_request request = {.line = "stats show", .output = stdout};
	struct weft_control *control;

	if (weft_control_create(engine, NULL, &control, NULL) == 0)
		weft_control_run(control, &request, NULL);
	weft_control_destroy(control);
}

static int is_any(const struct weft_port_info *port, void *context)
{
	return 1;
}

/* Destroys `control`, which must go before the engine stops. */
static int route(const struct options *options, struct weft_control *control,
		 struct weft_error *error)
{
	int status = weft_start(engine, error) ?: weft_control_start(control, error);

	status = status ?: open_socket(options->socket, control, error);
	if (!status) {
		if (!weft_port_walk(engine, is_any, NULL))
			warnx("there are no ports yet; see --help, or use `weftctl port add`");
		telemetry_open(control);
		puts("ready");
		fflush(stdout);
		host_notify("READY=1");
		weft_run(engine);
		host_notify("STOPPING=1");
		telemetry_close();
	}
	weft_control_destroy(control);
	if (status)
		return status;
	/* The engine stops all the same, and a PMD may hold the buffers, so this is a warning. */
	if (weft_stop(engine, error) != 0)
		warnx("warning: %s", error->message);
	print_totals();
	return 0;
}

static int run(const struct options *options, char **argv)
{
	struct weft_control *control = NULL;
	struct weft_error error;
	bool has_eal = false;
	int status = weft_create(&options->engine, &engine, &error)
			     ?: weft_control_create(engine, &options->control, &control, &error);

	if (status) {
		warnx("%s", error.message);
	} else if ((status = options_apply(options, engine, control, &error))) {
		/* There is no prefix, since editors look for FILE:LINE at the start. */
		fprintf(stderr, "%s\n", error.message);
	} else if (!options->check) {
		on_signals(interrupt);
		status = host_eal_init(options->eal_argc, argv, options->port_mask, &error);
		has_eal = !status;
		if (has_eal) {
			status = route(options, control, &error);
			control = NULL;
		}
		on_signals(SIG_IGN);
		if (status)
			warnx("%s", error.message);
	}
	weft_control_destroy(control);
	weft_destroy(engine);
	if (has_eal)
		rte_eal_cleanup();
	return status;
}

int main(int argc, char **argv)
{
	static struct options options = {.engine.log.write = write_log,
					 .control = {.log.write = write_log,
						     .before_file = options_before_file,
						     .after_file = options_after_file,
						     .context = &options}};
	const enum verdict verdict = options_parse(&options, argc, argv);
	int code = verdict == OPTIONS_BAD ? EXIT_USAGE : EXIT_SUCCESS;

	signal(SIGPIPE, SIG_IGN);
	if (verdict == OPTIONS_GOOD && run(&options, argv) != 0)
		code = EXIT_FAILURE;
	free(options.requests);
	return code;
}
