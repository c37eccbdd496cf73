/* SPDX-License-Identifier: BSD-3-Clause */
#include "pipeline/cli/stats.h"

#include <rte_common.h>

#define COUNTER(from, name) #name, (json_int_t)(from)->name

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

static int add_drop(const struct weft_drop_stats *drop, void *drops)
{
	json_t *reason = weft_json_text(drop->reason);
	const int status = json_object_set_new(drops, json_string_value(reason),
					       json_integer((json_int_t)drop->packets));
	json_decref(reason);
	return status;
}

static json_t *stats_json(struct weft *weft)
{
	json_t *ports = json_object(), *drops = json_object(), *stats = NULL;
	struct weft_totals totals;

	weft_totals_get(weft, &totals);
	if (weft_port_walk(weft, add_port, ports) == 0 &&
	    weft_drop_walk(weft, WEFT_ALL_WORKERS, add_drop, drops) == 0)
		stats = json_pack("{ss si sO s{sI sI sI sI sI sI sI} sO}", "primitives",
				  weft_primitives(weft), "workers", weft_worker_count(weft),
				  "ports", ports, "totals", COUNTER(&totals, received),
				  COUNTER(&totals, generated), COUNTER(&totals, sent),
				  COUNTER(&totals, delivered), COUNTER(&totals, merged),
				  COUNTER(&totals, held), COUNTER(&totals, dropped), "drops",
				  drops);
	json_decref(ports);
	json_decref(drops);
	return stats;
}

static json_int_t count_of(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Takes each number of `baseline` from the number in the same place of `stats`. */
static void subtract(json_t *stats, json_t *baseline)
{
	const char *key;
	json_t *value;

	json_object_foreach(stats, key, value) {
		if (json_is_object(value))
			subtract(value, json_object_get(baseline, key));
		else if (json_is_integer(value))
			json_integer_set(
				value,
				RTE_MAX(json_integer_value(value) - count_of(baseline, key), 0));
	}
}

static void remove_zeros(json_t *counts)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(counts, next, key, value) if (!json_integer_value(value))
		json_object_del(counts, key);
}

static json_t *baseline_of(const struct weft_call *call)
{
	return ((const struct weft_stats_baseline *)call->state)->stats;
}

/* JSON has every counter, for scripts. Text leaves out the zeros unless `all` is given. */
static int show(struct weft_call *call, struct weft_args *args)
{
	bool with_zeros = call->json, absolute = false;

	while (weft_args_more(args)) {
		if (weft_keyword(args, "all"))
			with_zeros = true;
		else if (weft_keyword(args, "absolute"))
			absolute = true;
		else
			return weft_args_unexpected(args);
	}
	if (weft_args_end(args))
		return args->status;

	json_t *stats = stats_json(call->weft);

	subtract(stats, absolute ? NULL : baseline_of(call));
	if (!with_zeros)
		remove_zeros(json_object_get(stats, "drops"));
	return weft_reply(call, stats);
}

struct listing {
	struct weft_call *call;
	json_t *baseline;
};

static int show_reason(const struct weft_drop_stats *drop, void *context)
{
	const struct listing *listing = context;
	json_t *reason = weft_json_text(drop->reason);
	const json_int_t before = count_of(listing->baseline, json_string_value(reason));

	return weft_reply_item(listing->call,
			       json_pack("{so sI so}", "reason", reason, "packets",
					 (json_int_t)drop->packets - before, "description",
					 weft_json_text(drop->description ?: "")));
}

static int drops(struct weft_call *call, struct weft_args *args)
{
	json_t *baseline = weft_keyword(args, "absolute") ? NULL : baseline_of(call);
	struct listing listing = {call, json_object_get(baseline, "drops")};

	return weft_args_end(args)
		       ?: weft_drop_walk(call->weft, WEFT_ALL_WORKERS, show_reason, &listing);
}

/*
 * Workers count on while their counters are read, and some packets are held. `received` is
 * therefore derived from the rest, so that a packet that is still under way counts as received
 * after the clear.
 */
static void balance(struct weft *weft, json_t *stats)
{
	json_t *totals = json_object_get(stats, "totals"), *count;
	json_int_t dropped = 0;
	struct weft_totals later;
	const char *reason;

	json_object_foreach(json_object_get(stats, "drops"), reason, count)
		dropped += json_integer_value(count);
	/* A packet whose end has been counted was generated before this second reading. */
	weft_totals_get(weft, &later);
	json_integer_set(json_object_get(totals, "generated"), (json_int_t)later.generated);
	json_integer_set(json_object_get(totals, "dropped"), dropped);
	json_integer_set(json_object_get(totals, "received"),
			 count_of(totals, "sent") + count_of(totals, "delivered") +
				 count_of(totals, "merged") + dropped -
				 (json_int_t)later.generated);
	json_object_del(totals, "held");
}

static int clear(struct weft_call *call, struct weft_args *args)
{
	struct weft_stats_baseline *baseline = call->state;

	if (weft_args_end(args))
		return args->status;

	json_t *stats = stats_json(call->weft);
	if (!stats)
		return weft_fail_memory(call->error, "the counters");
	balance(call->weft, stats);
	json_object_del(stats, "workers");
	json_decref(baseline->stats);
	baseline->stats = stats;
	return 0;
}

void weft_stats_forget_port(struct weft_stats_baseline *baseline, const char *name)
{
	json_t *key = weft_json_text(name);

	json_object_del(json_object_get(baseline->stats, "ports"), json_string_value(key));
	json_decref(key);
}

static const struct weft_command commands[] = {
	{"show", "[all] [absolute]",
	 "Shows the counters of the ports, the totals, and the drops by reason.\n"
	 "Text leaves out the reasons that are at zero, unless `all` is given.\n"
	 "`absolute` counts from the start, whatever has been cleared.",
	 show, .concurrent = true},
	{"drops", "[absolute]", "Lists every drop reason, with its count and its meaning.", drops,
	 .concurrent = true},
	{"clear", "",
	 "Makes `stats show` and `stats drops` count from now.\n"
	 "Metrics, telemetry and the counters of other commands go on as before.",
	 clear},
	{0},
};

const struct weft_noun weft_stats_noun = {"stats", "packet counters", commands};
