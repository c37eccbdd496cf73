/* SPDX-License-Identifier: BSD-3-Clause */
/* The metrics module: where the metrics are served. */
#include "base/addr.h"
#include "cli/command.h"
#include "core/core.h"
#include "metrics/http.h"
#include "metrics/prometheus.h"

struct metrics_listener {
	struct weft_ip ip;
	uint16_t port; /* 0 if they are not served */
	struct weft_server *server; /* NULL until the module is opened */
};

/* Destroying a server waits for the scrapes that are under way, and those need the lock. */
static void replace_server(struct weft *weft, struct metrics_listener *metrics,
			   struct weft_server *server)
{
	WEFT_LOCKED(weft);
	struct weft_server *old = metrics->server;

	metrics->server = server;

	const struct weft_hold hold = weft_pause_always(weft);
	weft_server_destroy(old);
	weft_resume(weft, hold);
}

/* Port 0 stops serving. The old server stays if the new one cannot be started. */
static int serve_at(struct weft *weft, struct metrics_listener *metrics, struct weft_ip ip,
		    uint16_t port, struct weft_error *error)
{
	struct weft_server *server = NULL;

	if (metrics->server && metrics->port == port && weft_ip_equal(&metrics->ip, &ip))
		return 0;
	if (port && weft->control && !(server = weft_http_listen(weft->control, &ip, port, error)))
		return error->code;
	metrics->ip = ip;
	metrics->port = port;
	replace_server(weft, metrics, server);
	return 0;
}

static int open_server(struct weft *weft, void *state, struct weft_error *error)
{
	struct metrics_listener *metrics = state;

	return serve_at(weft, metrics, metrics->ip, metrics->port, error);
}

static void close_server(struct weft *weft, void *state)
{
	replace_server(weft, state, NULL);
}

static int run_listen(struct weft_call *call, struct weft_args *args)
{
	const uint16_t port = weft_arg_number(args, "a TCP port", 1, UINT16_MAX);
	const struct weft_ip loopback = {WEFT_IP4, {127, 0, 0, 1}};
	const struct weft_ip ip = weft_keyword(args, "address") ? weft_arg_ip(args) : loopback;

	return weft_args_end(args) ?: serve_at(call->weft, call->state, ip, port, call->error);
}

static int run_close(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args)
		       ?: serve_at(call->weft, call->state, (struct weft_ip){0}, 0, call->error);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const struct metrics_listener *metrics = call->state;
	const uint16_t port = metrics->port;

	if (weft_args_end(args))
		return args->status;
	return weft_reply(call, json_pack("{sb ss? so?}", "listening", port != 0, "address",
					  port ? weft_ip_text(&metrics->ip).s : NULL, "port",
					  port ? json_integer(port) : NULL));
}

static int config(struct weft_call *call)
{
	const struct metrics_listener *metrics = call->state;

	if (!metrics->port)
		return 0;
	return weft_reply_line(call, "metrics listen %u address %s", metrics->port,
			       weft_ip_text(&metrics->ip).s);
}

static int stop_listening(struct weft_call *call, struct weft_args *args)
{
	return serve_at(call->weft, call->state, (struct weft_ip){0}, 0, call->error);
}

static const struct weft_setting settings[] = {
	{"listen", stop_listening},
	{0},
};

static const struct weft_command commands[] = {
	{"listen", "TCP_PORT [address ADDRESS]",
	 "Serves Prometheus metrics over HTTP, at /metrics.\n"
	 "The address is one of Linux's, and 127.0.0.1 unless given. There is no authentication.",
	 run_listen},
	{"close", "", "Stops serving them.", run_close},
	{"dump", "", "Prints them, whether they are served or not.", weft_metrics_run_dump,
	 .concurrent = true},
	{"show", "", "Shows where they are served.", show},
	{0},
};

static const struct weft_noun noun = {"metrics", "Prometheus metrics", commands, config,
				      .settings = settings};

const struct weft_module weft_metrics_module = {
	.name = "metrics",
	.state_size = sizeof(struct metrics_listener),
	.open = open_server,
	.close = close_server,
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
};
