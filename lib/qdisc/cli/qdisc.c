/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/command.h"
#include "cli/units.h"

#define MBIT UINT64_C(1000000)

static const char *const kinds[] = {
	[WEFT_QDISC_FIFO] = "fifo",
	[WEFT_QDISC_PRIO] = "prio",
	[WEFT_QDISC_FQ_CODEL] = "fq_codel",
	NULL,
};

static void parse_option(struct weft_args *args, struct weft_qdisc_config *config)
{
	const bool fq_codel = config->kind == WEFT_QDISC_FQ_CODEL;

	if (weft_keyword(args, "rate"))
		config->rate = weft_arg_quantity(args, WEFT_BITS_PER_SECOND, WEFT_MOST_RATE);
	else if (weft_keyword(args, "limit"))
		config->limit = weft_arg_number(args, "a number of packets", 1, UINT32_MAX);
	else if (weft_keyword(args, "speed"))
		config->speed_mbps =
			(weft_arg_quantity(args, WEFT_BITS_PER_SECOND, WEFT_MOST_RATE) + MBIT - 1) /
			MBIT;
	else if (fq_codel && weft_keyword(args, "target"))
		config->target_us = weft_arg_quantity(args, WEFT_MICROSECONDS, UINT32_MAX);
	else if (fq_codel && weft_keyword(args, "interval"))
		config->interval_us = weft_arg_quantity(args, WEFT_MICROSECONDS, UINT32_MAX);
	else if (fq_codel && weft_keyword(args, "flows"))
		config->flows = weft_arg_number(args, "a number of flows", 1, UINT32_MAX);
	else if (fq_codel && weft_keyword(args, "quantum"))
		config->quantum = weft_arg_quantity(args, WEFT_BYTES, UINT32_MAX);
	else if (fq_codel && weft_keyword(args, "ecn"))
		config->no_ecn = false;
	else if (fq_codel && weft_keyword(args, "noecn"))
		config->no_ecn = true;
	else
		weft_args_unexpected(args);
}

static struct weft_qdisc_config parse_qdisc(struct weft_args *args)
{
	struct weft_qdisc_config config = {.kind = weft_arg_choice(args, kinds)};

	while (weft_args_more(args))
		parse_option(args, &config);
	return config;
}

static int set(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "a port or VLAN name");
	const struct weft_qdisc_config config = parse_qdisc(args);

	return weft_args_end(args) ?: weft_qdisc_set(call->weft, dev, &config, call->error);
}

static int del(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_arg_word(args, "a port or VLAN name");

	/* Undoing a `set` line passes all its words here, so they are checked and ignored. */
	if (weft_args_more(args))
		parse_qdisc(args);
	return weft_args_end(args)
		       ?: weft_qdisc_set(call->weft, dev, &(struct weft_qdisc_config){0},
					 call->error);
}

/* Adds the members of `more` to `object`. It owns both, and returns NULL if either is NULL. */
static json_t *joined(json_t *object, json_t *more)
{
	if (json_object_update_new(object, more) == 0)
		return object;
	json_decref(object);
	return NULL;
}

static double ratio(uint64_t part, uint64_t whole)
{
	return whole ? (double)(uint64_t)(1000.0 * part / whole + 0.5) / 1000 : 0;
}

static json_t *counts_json(const struct weft_qdisc_info *info)
{
	const struct weft_qdisc_stats *stats = &info->stats;

	return json_pack("{ss sI sI sf sI sI sI sI sI sI}", "mode", info->mode, "backlog",
			 (json_int_t)info->backlog, "packets", (json_int_t)stats->packets,
			 "per_doorbell", ratio(stats->packets, stats->doorbells), "bypassed",
			 (json_int_t)stats->bypassed, "marked", (json_int_t)stats->marked,
			 "drop_full", (json_int_t)stats->dropped_full, "drop_codel",
			 (json_int_t)stats->dropped_codel, "drop_stalled",
			 (json_int_t)stats->dropped_stalled, "drop_flushed",
			 (json_int_t)stats->dropped_flushed);
}

static json_t *settings_json(const char *port, const struct weft_qdisc_info *info)
{
	const struct weft_qdisc_config *config = &info->effective;
	json_t *object = json_pack("{so ss sI sI sb sI}", "port", weft_json_text(port), "qdisc",
				   kinds[config->kind], "limit", (json_int_t)config->limit, "rate",
				   (json_int_t)config->rate, "urgent", info->urgent, "byte_limit",
				   (json_int_t)info->byte_limit);

	if (config->kind != WEFT_QDISC_FQ_CODEL)
		return object;
	return joined(object, json_pack("{si si si si sb}", "target_us", config->target_us,
					"interval_us", config->interval_us, "flows", config->flows,
					"quantum", config->quantum, "ecn", !config->no_ecn));
}

struct workers {
	struct weft *weft;
	const char *port;
	json_t *list;
};

static int list_worker(const struct weft_lcore_info *lcore, void *context)
{
	const struct workers *workers = context;
	struct weft_qdisc_info info;

	if (!lcore->state ||
	    weft_qdisc_get(workers->weft, workers->port, lcore->worker, &info, NULL) != 0)
		return 0;
	return json_array_append_new(workers->list, joined(json_pack("{si}", "lcore", lcore->lcore),
							   counts_json(&info)));
}

static json_t *workers_json(struct weft *weft, const char *port)
{
	struct workers workers = {weft, port, json_array()};

	if (weft_lcore_walk(weft, list_worker, &workers) == 0)
		return json_pack("{so}", "workers", workers.list);
	json_decref(workers.list);
	return NULL;
}

static bool is_port(const struct weft_interface *iface)
{
	return iface->index < WEFT_MAX_PORTS;
}

/* A VLAN's row has the members of a port's, with its own name as "port" and no workers. */
static int show_qdisc(struct weft_call *call, const struct weft_interface *iface,
		      const struct weft_qdisc_info *info)
{
	json_t *row = joined(settings_json(iface->name, info), counts_json(info));
	json_t *more = is_port(iface) ? workers_json(call->weft, iface->name)
				      : json_pack("{so s[]}", "parent",
						  weft_json_text(iface->parent), "workers");

	return weft_reply_item(call, joined(row, more));
}

static int show_one(const struct weft_interface *iface, void *context)
{
	struct weft_call *call = context;
	struct weft_qdisc_info info;

	if (weft_qdisc_get(call->weft, iface->name, WEFT_ALL_WORKERS, &info, NULL) < 0)
		return 0;
	return show_qdisc(call, iface, &info);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const char *dev = weft_args_more(args) ? weft_arg_word(args, "a port or VLAN name") : NULL;
	struct weft_interface iface;
	struct weft_qdisc_info info;
	int status = weft_args_end(args);

	if (status || !dev)
		return status ?: weft_interface_walk(call->weft, show_one, call);
	status = weft_qdisc_get(call->weft, dev, WEFT_ALL_WORKERS, &info, call->error);
	status = status ?: weft_interface_get(call->weft, dev, &iface, call->error);
	return status ?: show_qdisc(call, &iface, &info);
}

static int config_one(const struct weft_interface *iface, void *context)
{
	struct weft_call *call = context;
	struct weft_qdisc_info info;
	const struct weft_qdisc_config *config = &info.config;

	if (weft_qdisc_get(call->weft, iface->name, WEFT_ALL_WORKERS, &info, NULL) < 0)
		return 0;
	if (config->kind == WEFT_QDISC_FIFO && !config->rate && !config->limit &&
	    !config->speed_mbps)
		return 0;
	return weft_reply_line(
		call, "qdisc set %s %s%s%s%s%s%s%s%s%s", weft_quote(iface->name).s,
		kinds[config->kind],
		weft_quantity_option("rate", WEFT_BITS_PER_SECOND, config->rate).s,
		weft_number_option("limit", config->limit).s,
		weft_quantity_option("speed", WEFT_BITS_PER_SECOND, config->speed_mbps * MBIT).s,
		weft_quantity_option("target", WEFT_MICROSECONDS, config->target_us).s,
		weft_quantity_option("interval", WEFT_MICROSECONDS, config->interval_us).s,
		weft_number_option("flows", config->flows).s,
		weft_number_option("quantum", config->quantum).s, config->no_ecn ? " noecn" : "");
}

static int config(struct weft_call *call)
{
	return weft_interface_walk(call->weft, config_one, call);
}

static const struct weft_setting settings[] = {
	{"set DEV", del, .overwrites = true},
	{0},
};

static const struct weft_command commands[] = {
	{"set",
	 "DEV fifo|prio|fq_codel [rate RATE] [limit PACKETS] [speed RATE] [target TIME] "
	 "[interval TIME] [flows N] [quantum BYTES] [ecn|noecn]",
	 "Replaces a port's queue discipline, and keeps its backlog.\n"
	 "rate shapes the port, as in 100mbit. speed gives the link's speed for byte queue limits,\n"
	 "where the device cannot. target, interval, flows, quantum and ecn are for fq_codel.\n"
	 "A VLAN takes only fq_codel with a rate. Its port's rate limits all its VLANs together.",
	 set},
	{"del", "DEV",
	 "Gives a port the default again, a fifo without a rate, or stops shaping a VLAN.", del},
	{"show", "[DEV]", "Shows settings, backlog, drops and marks, in total and for each worker.",
	 show, WEFT_AS_BLOCKS},
	{0},
};

const struct weft_noun weft_qdisc_noun = {"qdisc",
					  "what waits for a port, and in which order it leaves",
					  commands, config, .settings = settings};
