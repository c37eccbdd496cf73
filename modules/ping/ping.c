/* SPDX-License-Identifier: BSD-3-Clause */
/* The `ping` command. */
#include <inttypes.h>

#include "cli/units.h"
#include "ip/headers.h"
#include "ping/session.h"

enum {
	DEFAULT_COUNT = 5,
	DEFAULT_INTERVAL_US = 1000000,
	SHORTEST_INTERVAL_US = 1000,
};

struct ping_settings {
	uint64_t count, interval_us;
	unsigned ttl;
};

struct ping_totals {
	uint64_t received, duplicates, errors;
	double min_ms, max_ms, sum_ms;
};

static json_t *line_json(const char *kind, uint64_t number)
{
	return json_pack("{ss sI}", "kind", kind, "seq", (json_int_t)number);
}

static int report_reply(struct weft_ping_session *session, const struct weft_ping_result *result,
			struct ping_totals *totals)
{
	const bool duplicate = result->kind == WEFT_PING_DUPLICATE;
	const unsigned bytes = WEFT_ICMP_SIZE + session->options.size;
	json_t *json = json_pack("{ss sI si si}", "kind", duplicate ? "duplicate" : "reply", "seq",
				 (json_int_t)result->probe->number, "bytes", bytes, "ttl",
				 result->answer.ttl);

	if (duplicate) {
		totals->duplicates++;
	} else {
		totals->min_ms = totals->received++ ? RTE_MIN(totals->min_ms, result->rtt_ms)
						    : result->rtt_ms;
		totals->max_ms = RTE_MAX(totals->max_ms, result->rtt_ms);
		totals->sum_ms += result->rtt_ms;
	}
	return weft_stream_line(session->call, weft_ping_describe(json, result),
				"%u bytes from %s: icmp_seq=%" PRIu64 " ttl=%u time=%.3f ms%s",
				bytes, weft_ip_text(&result->answer.from).s, result->probe->number,
				result->answer.ttl, result->rtt_ms,
				duplicate ? " (duplicate)" : "");
}

static int report(struct weft_ping_session *session, const struct weft_ping_result *result,
		  struct ping_totals *totals)
{
	const uint64_t number = result->probe->number;

	if (result->kind == WEFT_PING_TIMEOUT)
		return weft_stream_line(session->call,
					weft_ping_describe(line_json("timeout", number), result),
					"no reply: icmp_seq=%" PRIu64 "%s%s", number,
					*result->reason ? " " : "", result->reason);
	if (result->kind != WEFT_PING_ERROR)
		return report_reply(session, result, totals);
	totals->errors++;
	return weft_stream_line(session->call,
				weft_ping_describe(line_json("error", number), result),
				"error from %s: icmp_seq=%" PRIu64 " %s",
				weft_ip_text(&result->answer.from).s, number, result->reason);
}

static int report_start(struct weft_ping_session *session)
{
	const struct weft_addr_text to = weft_ip_text(&session->options.destination);
	const struct weft_addr_text from = weft_ip_text(&weft_ping_probe(session, 1)->source);

	return weft_stream_line(session->call, weft_ping_start_json(session),
				"PING %s from %s, %u bytes of data", to.s, from.s,
				session->options.size);
}

/* A first probe that cannot leave ends the command. Later, the route or the link may come back. */
static int send_next(struct weft_ping_session *session, unsigned ttl, struct ping_totals *totals)
{
	const int status = weft_ping_send(session, ttl);

	if (session->sent == 1 || status != -EHOSTUNREACH)
		return status ?: session->sent == 1 ? report_start(session) : 0;

	const struct weft_error cause = *session->call->error;
	totals->errors++;
	return weft_stream_line(session->call,
				json_pack("{ss sI so}", "kind", "error", "seq",
					  (json_int_t)session->sent, "reason",
					  weft_json_text(cause.message)),
				"not sent: icmp_seq=%" PRIu64 " %s", session->sent, cause.message);
}

static int report_totals(const struct weft_ping_session *session, const struct ping_totals *totals)
{
	const double loss =
		100.0 * (double)(session->sent - totals->received) / (double)session->sent;
	const double mean_ms = totals->received ? totals->sum_ms / (double)totals->received : 0;
	char errors[40] = "", duplicates[40] = "", times[96] = "";
	json_t *rtt = json_null();

	if (totals->errors)
		snprintf(errors, sizeof(errors), ", %" PRIu64 " errors", totals->errors);
	if (totals->duplicates)
		snprintf(duplicates, sizeof(duplicates), ", %" PRIu64 " duplicates",
			 totals->duplicates);
	if (totals->received) {
		snprintf(times, sizeof(times), ", rtt min/avg/max %.3f/%.3f/%.3f ms",
			 totals->min_ms, mean_ms, totals->max_ms);
		rtt = json_pack("{sf sf sf}", "min", totals->min_ms, "avg", mean_ms, "max",
				totals->max_ms);
	}
	return weft_stream_line(
		session->call,
		json_pack("{ss sI sI sI sI sf so}", "kind", "summary", "sent",
			  (json_int_t)session->sent, "received", (json_int_t)totals->received,
			  "errors", (json_int_t)totals->errors, "duplicates",
			  (json_int_t)totals->duplicates, "loss_percent", loss, "rtt_ms", rtt),
		"%" PRIu64 " sent, %" PRIu64 " received%s%s, %.4g%% loss%s", session->sent,
		totals->received, errors, duplicates, loss, times);
}

static int ping(struct weft_ping_session *session, const void *context)
{
	const struct ping_settings *settings = context;
	struct weft_ping_result result;
	struct ping_totals totals = {0};
	uint64_t due_us = 0;
	int status = 0;

	while (!status && (session->sent < settings->count || session->waiting)) {
		const bool may_send =
			session->sent < settings->count && weft_ping_may_send(session);

		status = weft_ping_await(session, may_send ? due_us : UINT64_MAX, &result);
		if (status)
			break;
		if (result.kind != WEFT_PING_NOTHING_YET) {
			status = report(session, &result, &totals);
		} else {
			due_us = weft_ping_now_us() + settings->interval_us;
			status = send_next(session, settings->ttl, &totals);
		}
	}
	/* As in Linux, the probes that are still under way at an interrupt count as lost. */
	if (!status || status == -EINTR)
		status = report_totals(session, &totals);
	if (status || totals.received)
		return status;
	return weft_fail(session->call->error, EHOSTUNREACH, "no reply from %s",
			 weft_ip_text(&session->options.destination).s);
}

static int run(struct weft_call *call, struct weft_args *args)
{
	struct weft_ping_options options = weft_ping_take_destination(args);
	struct ping_settings settings = {DEFAULT_COUNT, DEFAULT_INTERVAL_US, WEFT_DEFAULT_TTL};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "count"))
			settings.count =
				weft_arg_number(args, "a number of requests", 0, UINT32_MAX)
					?: UINT64_MAX;
		else if (weft_keyword(args, "interval"))
			settings.interval_us =
				weft_arg_quantity(args, WEFT_WAIT, WEFT_PING_LONGEST_WAIT_US);
		else if (weft_keyword(args, "ttl"))
			settings.ttl = weft_arg_number(args, "a TTL", 1, UINT8_MAX);
		else if (!weft_ping_take_option(args, &options))
			break;
	}
	if (settings.interval_us < SHORTEST_INTERVAL_US)
		weft_args_fail(args, "the interval is too short; expected at least 1ms");
	return weft_args_end(args) ?: weft_ping_run(call, &options, ping, &settings);
}

static const struct weft_command commands[] = {
	{"",
	 "ADDRESS [count N] [interval SECONDS] [timeout SECONDS] [size BYTES] [ttl N] [df] [dscp N] "
	 "[source ADDRESS] [dev DEV] [vrf NAME]",
	 "Sends ICMP echo requests from the router, and fails if no reply comes.\n"
	 "By default it sends 5, one a second, with 56 bytes of data, and waits 2 seconds for each.\n"
	 "With `count 0` it goes on until it is interrupted. `df` forbids fragmentation.\n"
	 "A link-local address needs `dev`. In JSON, each line is one object.",
	 run, .unlocked = true},
	{0},
};

const struct weft_noun weft_ping_noun = {"ping", "whether a host answers the router", commands};
