/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A TCP load balancer, as a module of a router:
 *
 *	load-balancer [EAL options] -- FILE-OF-COMMANDS
 *	weftctl lb add 198.19.0.80 port 80 backend 198.18.1.9
 *
 * Backends must send their replies through this router. All that a backend sends from a service's
 * port is taken for a reply, so it serves one virtual address on each port.
 */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include <jansson.h>

#include "balancer.h"

static struct backend parse(struct weft_args *args)
{
	struct backend backend = {.service = weft_arg_ip(args)};

	if (weft_keyword(args, "port"))
		backend.port = weft_arg_number(args, "a TCP port", 1, UINT16_MAX);
	if (backend.port && weft_keyword(args, "backend"))
		backend.address = weft_arg_ip(args);
	else
		weft_args_unexpected(args);
	if (backend.address.family != backend.service.family)
		weft_args_fail(args, "a backend must be of its service's family");
	return backend;
}

/* Returns the place of the backend with this address and port, or the table's count. */
static unsigned find(const struct table *table, const struct backend *wanted)
{
	unsigned n = 0;

	while (n < table->count && (table->backends[n].port != wanted->port ||
				    memcmp(&table->backends[n].address, &wanted->address,
					   sizeof(wanted->address)) != 0))
		n++;
	return n;
}

/* Publishes a table that lacks the backend at `omitted`, and has `added` unless that is NULL. */
static int change(struct weft *weft, struct balancer *balancer, unsigned omitted,
		  const struct backend *added, struct weft_error *error)
{
	struct table *old = balancer->table, *table = calloc(1, sizeof(*table));

	if (!table) {
		*error = (struct weft_error){-ENOMEM, "no memory for a table of backends"};
		return error->code;
	}
	for (unsigned n = 0; old && n < old->count; n++)
		if (n != omitted)
			table->backends[table->count++] = old->backends[n];
	if (added)
		table->backends[table->count++] = *added;
	if (table_compile(table, error) != 0) {
		table_free(table);
		return error->code;
	}
	__atomic_store_n(&balancer->table, table, __ATOMIC_RELEASE);
	weft_defer(weft, table_free, old);
	return 0;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const struct table *table = ((struct balancer *)call->state)->table;
	struct backend backend = parse(args);

	if (weft_args_end(args))
		return weft_args_end(args);
	if (find(table, &backend) < table->count)
		return weft_args_fail(args, "that backend already serves port %u", backend.port);
	if (table->count == MAX_BACKENDS)
		return weft_args_fail(args, "the limit of %d backends is reached", MAX_BACKENDS);

	const int status =
		weft_counter_create(call->weft, &backend.packets, call->error)
			?: change(call->weft, call->state, MAX_BACKENDS, &backend, call->error);
	if (status)
		weft_counter_destroy(call->weft, backend.packets);
	return status;
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const struct table *table = ((struct balancer *)call->state)->table;
	const struct backend wanted = parse(args);
	const unsigned place = find(table, &wanted);

	if (weft_args_end(args))
		return weft_args_end(args);
	if (place == table->count || !is_same_service(&table->backends[place], &wanted))
		return weft_args_fail(args, "there is no such backend; see `lb show`");

	struct weft_counter *packets = table->backends[place].packets;
	const int status = change(call->weft, call->state, place, NULL, call->error);

	if (!status)
		weft_counter_destroy(call->weft, packets);
	return status;
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const struct table *table = ((struct balancer *)call->state)->table;
	int status = weft_args_end(args);

	for (const struct backend *at = table->backends;
	     at < table->backends + table->count && !status; at++)
		status = weft_reply_item(
			call,
			json_pack("{ss si ss sI}", "service", weft_ip_text(&at->service).s, "port",
				  at->port, "backend", weft_ip_text(&at->address).s, "packets",
				  (json_int_t)weft_counter_sum(call->weft, at->packets)));
	return status;
}

static int config(struct weft_call *call)
{
	const struct table *table = ((struct balancer *)call->state)->table;
	int status = 0;

	for (const struct backend *at = table->backends;
	     at < table->backends + table->count && !status; at++)
		status = weft_reply_line(call, "lb add %s port %u backend %s",
					 weft_ip_text(&at->service).s, at->port,
					 weft_ip_text(&at->address).s);
	return status;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	const struct weft_stage requests = {"lb", steer_requests, .context = state,
					    .flags = WEFT_STAGE_KEEPS_HEADERS};
	const struct weft_stage replies = {"lb", restore_replies, .context = state,
					   .flags = WEFT_STAGE_KEEPS_HEADERS};

	return change(weft, state, 0, NULL, error) ?: weft_stage_attach(weft, WEFT_HOOK_PREROUTING, NULL, &requests, error)
		       ?: weft_stage_attach(weft, WEFT_HOOK_POSTROUTING, NULL, &replies, error);
}

static void destroy(struct weft *weft, void *state)
{
	table_free(((struct balancer *)state)->table);
}

/* `config apply` runs `add` for a new line, and `del` for one that has gone. */
static const struct weft_setting settings[] = {
	{"add", del},
	{0},
};

static const struct weft_command commands[] = {
	{"add", "ADDRESS port N backend ADDRESS",
	 "Gives a backend its share of a service's connections.", add},
	{"del", "ADDRESS port N backend ADDRESS",
	 "Removes a backend. The others keep their connections.", del},
	{"show", "", "Lists the backends, with the packets that each was sent.", show,
	 .concurrent = true},
	{0},
};
static const struct weft_noun noun = {"lb", "balanced TCP services", commands, config,
				      .settings = settings};

static const struct weft_metric metrics[] = {
	{"packets", "lb_backend_packets_total", "Packets sent to the backend."},
	{0},
};
static const struct weft_metric_table metric_tables[] = {
	{"lb show",
	 NULL,
	 {{"service", "service"}, {"port", "port"}, {"backend", "backend"}},
	 metrics},
	{0},
};

static const struct weft_module module = {
	.name = "lb",
	.state_size = sizeof(struct balancer),
	.create = create,
	.destroy = destroy,
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
	.metrics = metric_tables,
};

int main(int argc, char **argv)
{
	const struct weft_request configuration = {.file = argv[argc - 1]};
	struct weft_control *control;
	struct weft_error error;
	struct weft *weft;

	if (argc < 2)
		errx(2, "expected: [EAL options] -- FILE");
	if (weft_create(NULL, &weft, &error) || weft_module_add(weft, &module, &error) ||
	    weft_control_create(weft, NULL, &control, &error) ||
	    weft_control_run(control, &configuration, &error) ||
	    weft_eal_init(argc - 1, argv, false, &error) || weft_start(weft, &error) ||
	    weft_control_start(control, &error) || weft_control_listen(control, NULL, &error))
		errx(1, "%s", error.message);
	fputs("ready\n", stderr);
	weft_run(weft); /* It returns only when a signal ends the process. */
}
