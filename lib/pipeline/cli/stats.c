/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/command.h"

#define COUNTER(from, name) #name, (json_int_t)(from)->name

struct drops {
	json_t *counts;
	bool with_zeros;
};

static int add_port(const struct weft_port_info *port, void *ports)
{
	json_t *name = weft_json_text(port->config.name);
	const int status = json_object_set_new(
		ports, json_string_value(name),
		json_pack("{sI sI sI sI sI sI sI sI}", COUNTER(port, rx_packets),
			  COUNTER(port, tx_packets), COUNTER(port, rx_bytes),
			  COUNTER(port, tx_bytes), COUNTER(port, rx_missed),
			  COUNTER(port, rx_errors), COUNTER(port, rx_no_buffer),
			  COUNTER(port, tx_errors)));

	json_decref(name);
	return status;
}

static int add_drop(const struct weft_drop_stats *drop, void *context)
{
	const struct drops *drops = context;

	if (!drop->packets && !drops->with_zeros)
		return 0;

	json_t *reason = weft_json_text(drop->reason);
	const int status = json_object_set_new(drops->counts, json_string_value(reason),
					       json_integer((json_int_t)drop->packets));
	json_decref(reason);
	return status;
}

static json_t *stats_json(struct weft *weft, bool with_zeros)
{
	struct drops drops = {json_object(), with_zeros};
	json_t *ports = json_object(), *stats = NULL;
	struct weft_totals totals;

	weft_totals_get(weft, &totals);
	if (weft_port_walk(weft, add_port, ports) == 0 &&
	    weft_drop_walk(weft, WEFT_ALL_WORKERS, add_drop, &drops) == 0)
		stats = json_pack("{ss si sO s{sI sI sI sI sI sI sI} sO}", "primitives",
				  weft_primitives(weft), "workers", weft_worker_count(weft),
				  "ports", ports, "totals", COUNTER(&totals, received),
				  COUNTER(&totals, generated), COUNTER(&totals, sent),
				  COUNTER(&totals, delivered), COUNTER(&totals, merged),
				  COUNTER(&totals, held), COUNTER(&totals, dropped), "drops",
				  drops.counts);
	json_decref(ports);
	json_decref(drops.counts);
	return stats;
}

/* A program wants every key to be there; a person wants to see what happened. */
static int show(struct weft_call *call, struct weft_args *args)
{
	const bool with_zeros = weft_keyword(args, "all") || call->json;

	return weft_args_end(args) ?: weft_reply(call, stats_json(call->weft, with_zeros));
}

static int show_reason(const struct weft_drop_stats *drop, void *call)
{
	return weft_reply_item(call, json_pack("{so sI so}", "reason", weft_json_text(drop->reason),
					       COUNTER(drop, packets), "description",
					       weft_json_text(drop->description ?: "")));
}

static int drops(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args)
		       ?: weft_drop_walk(call->weft, WEFT_ALL_WORKERS, show_reason, call);
}

static const struct weft_command commands[] = {
	{"show", "[all]",
	 "Shows the counters of the ports, the totals, and the drops by reason.\n"
	 "Text leaves out the reasons that are at zero, unless `all` is given.",
	 show, .concurrent = true},
	{"drops", "", "Lists every drop reason, with its count and its meaning.", drops,
	 .concurrent = true},
	{0},
};

const struct weft_noun weft_stats_noun = {"stats", "packet counters", commands};
