/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/metrics.h"

#include "base/addr.h"
#include "cli/control.h"
#include "metrics/http.h"

/* With `port` 0, serves nowhere. The old server goes only once the new one is there. */
static int serve_at(struct weft_control *control, struct weft_ip ip, uint16_t port,
		    struct weft_error *error)
{
	struct weft_metrics *metrics = &control->metrics;
	struct weft_server *server = NULL;
	int status = 0;

	pthread_mutex_lock(&metrics->lock);
	if (!metrics->server || metrics->port != port || !weft_ip_equal(&metrics->ip, &ip)) {
		if (port && control->started) {
			server = weft_http_listen(control, &ip, port, error);
			status = server ? 0 : error->code;
		}
		if (!status) {
			weft_server_destroy(metrics->server);
			metrics->server = server;
			metrics->ip = ip;
			metrics->port = port;
		}
	}
	pthread_mutex_unlock(&metrics->lock);
	return status;
}

static uint16_t served_at(struct weft_metrics *metrics, struct weft_ip *ip)
{
	pthread_mutex_lock(&metrics->lock);
	const uint16_t port = metrics->port;
	*ip = metrics->ip;
	pthread_mutex_unlock(&metrics->lock);
	return port;
}

static int start(struct weft_control *control, struct weft_error *error)
{
	struct weft_ip ip;
	const uint16_t port = served_at(&control->metrics, &ip);

	return serve_at(control, ip, port, error);
}

static void destroy(struct weft_control *control)
{
	weft_server_destroy(control->metrics.server);
}

static int run_listen(struct weft_call *call, struct weft_args *args)
{
	const uint16_t port = weft_arg_number(args, "a TCP port", 1, UINT16_MAX);
	const struct weft_ip loopback = {WEFT_IP4, {127, 0, 0, 1}};
	const struct weft_ip ip = weft_keyword(args, "address") ? weft_arg_ip(args) : loopback;

	return weft_args_end(args) ?: serve_at(call->control, ip, port, call->error);
}

static int run_close(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: serve_at(call->control, (struct weft_ip){0}, 0, call->error);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	struct weft_ip ip;
	const uint16_t port = served_at(&call->control->metrics, &ip);

	if (weft_args_end(args))
		return args->status;
	return weft_reply(call, json_pack("{sb ss? so?}", "listening", port != 0, "address",
					  port ? weft_ip_text(&ip).s : NULL, "port",
					  port ? json_integer(port) : NULL));
}

static int config(struct weft_call *call)
{
	struct weft_ip ip;
	const uint16_t port = served_at(&call->control->metrics, &ip);

	return port ? weft_reply_line(call, "metrics listen %u address %s", port,
				      weft_ip_text(&ip).s)
		    : 0;
}

static const struct weft_command commands[] = {
	{"listen", "TCP_PORT [address ADDRESS]",
	 "Serves Prometheus metrics over HTTP, at /metrics.\n"
	 "The address is one of Linux's, and 127.0.0.1 unless given. There is no authentication.",
	 run_listen, .unlocked = true},
	{"close", "", "Stops serving them.", run_close, .unlocked = true},
	{"dump", "", "Prints them, whether they are served or not.", weft_metrics_run_dump},
	{"show", "", "Shows where they are served.", show, .unlocked = true},
	{0},
};

const struct weft_noun weft_metrics_noun = {
	"metrics",	"Prometheus metrics", commands, config, .config_unlocked = true,
	.start = start, .destroy = destroy,
};
