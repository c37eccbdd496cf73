/* SPDX-License-Identifier: BSD-3-Clause */
/* The `traceroute` command. Its probes are echo requests, which are one flow to ECMP and to NAT. */
#include "ping/session.h"

enum {
	DEFAULT_HOPS = 30,
	DEFAULT_PROBES = 3,
	MAX_PROBES = 10,
	PROBE_TEXT_SIZE = 200,
};

struct traceroute_settings {
	unsigned first_ttl, max_ttl, probes;
};

/* This holds the results of the probes with one TTL. */
struct hop {
	unsigned ttl, count;
	struct weft_ping_result results[MAX_PROBES];
	bool reached;
	/* If it is set, this result says why later probes would get no further. */
	const struct weft_ping_result *obstacle;
};

static int report_start(struct weft_ping_session *session,
			const struct traceroute_settings *settings)
{
	const struct weft_addr_text to = weft_ip_text(&session->options.destination);
	const struct weft_addr_text from = weft_ip_text(&weft_ping_probe(session, 1)->source);

	return weft_stream_line(session->call, weft_ping_start_json(session),
				"traceroute to %s from %s, at most %u hops", to.s, from.s,
				settings->max_ttl);
}

/* A hop's probes wait together, so a silent hop costs one timeout. */
static int probe_hop(struct weft_ping_session *session, const struct traceroute_settings *settings,
		     struct hop *hop)
{
	const uint64_t first = session->sent + 1;
	struct weft_ping_result result;
	int status = 0;

	for (; !status && hop->count < settings->probes; hop->count++)
		status = weft_ping_send(session, hop->ttl);
	if (!status && first == 1)
		status = report_start(session, settings);
	while (!status && session->waiting) {
		status = weft_ping_await(session, UINT64_MAX, &result);
		if (!status && result.kind != WEFT_PING_DUPLICATE && result.probe->number >= first)
			hop->results[result.probe->number - first] = result;
	}
	for (struct weft_ping_result *at = hop->results; at < hop->results + hop->count; at++) {
		hop->reached |= at->kind == WEFT_PING_REPLY;
		if (at->kind == WEFT_PING_ERROR && weft_ping_is_ttl_exceeded(&at->answer))
			*at->reason = 0;
		if (*at->reason)
			hop->obstacle = at;
	}
	return status;
}

static int report_hop(struct weft_call *call, const struct hop *hop)
{
	char text[MAX_PROBES * PROBE_TEXT_SIZE] = "", *end = text;
	const struct weft_ip *named = NULL;
	json_t *probes = json_array();
	int failed = 0;

	for (const struct weft_ping_result *at = hop->results; at < hop->results + hop->count;
	     at++) {
		failed |= json_array_append_new(probes, weft_ping_describe(json_object(), at));
		if (at->kind == WEFT_PING_TIMEOUT) {
			end = stpcpy(end, "  *");
			continue;
		}
		if (!named || !weft_ip_equal(named, &at->answer.from))
			end += sprintf(end, "  %s", weft_ip_text(&at->answer.from).s);
		named = &at->answer.from;
		end += sprintf(end, "  %.3f ms", at->rtt_ms);
	}
	if (failed)
		json_decref(probes);
	return weft_stream_line(call,
				failed ? NULL
				       : json_pack("{ss si sb so}", "kind", "hop", "ttl", hop->ttl,
						   "reached", hop->reached, "probes", probes),
				"%2u%s%s%s", hop->ttl, text, hop->obstacle ? "  " : "",
				hop->obstacle ? hop->obstacle->reason : "");
}

static int traceroute(struct weft_ping_session *session, const void *context)
{
	const struct weft_addr_text to = weft_ip_text(&session->options.destination);
	const struct traceroute_settings *settings = context;
	struct weft_call *call = session->call;

	for (unsigned ttl = settings->first_ttl; ttl <= settings->max_ttl; ttl++) {
		struct hop hop = {ttl};
		const int status = probe_hop(session, settings, &hop) ?: report_hop(call, &hop);

		if (status || hop.reached)
			return status;
		if (hop.obstacle)
			return weft_fail(call->error, EHOSTUNREACH, "%s was not reached: %s", to.s,
					 hop.obstacle->reason);
	}
	return weft_fail(call->error, EHOSTUNREACH, "%s was not reached with a TTL of %u", to.s,
			 settings->max_ttl);
}

static int run(struct weft_call *call, struct weft_args *args)
{
	struct weft_ping_options options = weft_ping_take_destination(args);
	struct traceroute_settings settings = {1, DEFAULT_HOPS, DEFAULT_PROBES};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "first-ttl"))
			settings.first_ttl = weft_arg_number(args, "a TTL", 1, UINT8_MAX);
		else if (weft_keyword(args, "max-ttl"))
			settings.max_ttl = weft_arg_number(args, "a TTL", 1, UINT8_MAX);
		else if (weft_keyword(args, "probes"))
			settings.probes =
				weft_arg_number(args, "a number of probes", 1, MAX_PROBES);
		else if (!weft_ping_take_option(args, &options))
			break;
	}
	if (settings.first_ttl > settings.max_ttl)
		weft_args_fail(args, "first-ttl is above max-ttl, which is %u", settings.max_ttl);
	return weft_args_end(args) ?: weft_ping_run(call, &options, traceroute, &settings);
}

static const struct weft_command commands[] = {
	{"",
	 "ADDRESS [first-ttl N] [max-ttl N] [probes N] [timeout SECONDS] [size BYTES] [df] [dscp N] "
	 "[source ADDRESS] [dev DEV] [vrf NAME]",
	 "Lists the routers on the way to a host, and fails if the host is not reached.\n"
	 "By default it sends 3 ICMP echo requests with each TTL from 1 to 30, and waits 2 seconds.\n"
	 "In JSON, each line is one object.",
	 run, .unlocked = true},
	{0},
};

const struct weft_noun weft_traceroute_noun = {"traceroute", "the path from the router to a host",
					       commands};
