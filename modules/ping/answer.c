/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts answers into words. The codes are those of RFC 792, RFC 1812 5.2.7.1 and RFC 4443. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ping/session.h"

enum {
	ANY_CODE = -1,
};

static const struct {
	enum weft_family family;
	int type, code;
	const char *name;
} errors[] = {
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_NET_UNREACH, "network unreachable"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_HOST_UNREACH, "host unreachable"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_PROT_UNREACH, "protocol unreachable"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, "port unreachable"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_NET_ANO, "administratively prohibited"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_HOST_ANO, "administratively prohibited"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ICMP_PKT_FILTERED, "administratively prohibited"},
	{WEFT_IP4, ICMP_DEST_UNREACH, ANY_CODE, "destination unreachable"},
	{WEFT_IP4, ICMP_TIME_EXCEEDED, ICMP_EXC_TTL, "TTL exceeded"},
	{WEFT_IP4, ICMP_TIME_EXCEEDED, ICMP_EXC_FRAGTIME, "reassembly time exceeded"},
	{WEFT_IP4, ICMP_PARAMETERPROB, ANY_CODE, "parameter problem"},
	{WEFT_IP6, ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE, "network unreachable"},
	{WEFT_IP6, ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADMIN, "administratively prohibited"},
	{WEFT_IP6, ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE, "beyond the source's scope"},
	{WEFT_IP6, ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADDR, "host unreachable"},
	{WEFT_IP6, ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT, "port unreachable"},
	{WEFT_IP6, ICMP6_DST_UNREACH, ANY_CODE, "destination unreachable"},
	{WEFT_IP6, ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_TRANSIT, "TTL exceeded"},
	{WEFT_IP6, ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_REASSEMBLY, "reassembly time exceeded"},
	{WEFT_IP6, ICMP6_PARAM_PROB, ANY_CODE, "parameter problem"},
};

bool weft_ping_is_ttl_exceeded(const struct weft_ping_answer *answer)
{
	const bool ip4 = answer->from.family == WEFT_IP4;

	return answer->is_error && !answer->code &&
	       answer->type == (ip4 ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED);
}

void weft_ping_name_error(const struct weft_ping_answer *answer, char *text, size_t size)
{
	const bool ip4 = answer->from.family == WEFT_IP4;
	size_t n = 0;

	while (n < RTE_DIM(errors) &&
	       (errors[n].family != answer->from.family || errors[n].type != answer->type ||
		(errors[n].code != answer->code && errors[n].code != ANY_CODE)))
		n++;
	if (ip4 ? answer->type == ICMP_DEST_UNREACH && answer->code == ICMP_FRAG_NEEDED
		: answer->type == ICMP6_PACKET_TOO_BIG)
		snprintf(text, size, "too big for an MTU of %u",
			 ip4 ? (uint16_t)answer->detail : answer->detail);
	else if (n < RTE_DIM(errors) && errors[n].code != ANY_CODE)
		snprintf(text, size, "%s", errors[n].name);
	else
		snprintf(text, size, "%s (ICMP type %u, code %u)",
			 n < RTE_DIM(errors) ? errors[n].name : "error", answer->type,
			 answer->code);
}

json_t *weft_ping_start_json(struct weft_ping_session *session)
{
	return json_pack("{ss ss ss si}", "kind", "start", "destination",
			 weft_ip_text(&session->options.destination).s, "source",
			 weft_ip_text(&weft_ping_probe(session, 1)->source).s, "size",
			 session->options.size);
}

json_t *weft_ping_describe(json_t *object, const struct weft_ping_result *result)
{
	const struct weft_ping_answer *answer = &result->answer;
	int failed = 0;

	if (result->kind != WEFT_PING_TIMEOUT)
		failed |= json_object_update_new(object, json_pack("{ss sf}", "from",
								   weft_ip_text(&answer->from).s,
								   "rtt_ms", result->rtt_ms));
	if (result->kind == WEFT_PING_ERROR)
		failed |= json_object_update_new(
			object,
			json_pack("{si si}", "icmp_type", answer->type, "icmp_code", answer->code));
	if (*result->reason)
		failed |= json_object_set_new(object, "reason", weft_json_text(result->reason));
	if (failed)
		json_decref(object);
	return failed ? NULL : object;
}
