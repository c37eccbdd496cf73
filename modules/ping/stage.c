/* SPDX-License-Identifier: BSD-3-Clause */
/* This stage takes the answers to probes, and lets every other local packet go on. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <rte_cycles.h>

#include "ip/stage.h"
#include "ping/session.h"

enum {
	ECHO_ID = 4,
	ECHO_SEQUENCE = 6,
	ERROR_DETAIL = 4,
};

/* This is an ICMP message, a fragment of one, or as much of one as an error quotes. */
struct icmp_message {
	const uint8_t *ip, *bytes;
	unsigned size;
	struct weft_payload payload;
};

/* Returns false unless the packet is ICMP. Its fixed header must be readable. */
static bool find_message(const uint8_t *ip, unsigned readable, struct icmp_message *message)
{
	const struct weft_payload payload = weft_ip_payload(ip, readable);
	const unsigned end = RTE_MIN(payload.end, readable);

	if (!weft_is_icmp(ip, &payload) || payload.start >= end)
		return false;
	*message = (struct icmp_message){ip, ip + payload.start, end - payload.start, payload};
	return payload.later_fragment || message->size >= WEFT_ICMP_SIZE;
}

/* The data must start where the pattern does, as that of every fragment does. */
static bool has_pattern(const struct weft_ping_session *session, uint16_t sequence,
			const uint8_t *data, unsigned size)
{
	uint8_t pattern[WEFT_PING_PATTERN];

	weft_ping_pattern(session, sequence, pattern);
	for (unsigned at = 0; at < size; at += sizeof(pattern))
		if (memcmp(data + at, pattern, RTE_MIN((size_t)size - at, sizeof(pattern))) != 0)
			return false;
	return true;
}

static bool is_reply(const struct weft_ping_session *session, const struct icmp_message *message,
		     struct weft_ping_answer *answer)
{
	const bool later = message->payload.later_fragment;
	const unsigned header = later ? 0 : WEFT_ICMP_SIZE, size = message->size - header;
	const unsigned end = message->payload.fragment_offset + message->size;
	const unsigned whole = WEFT_ICMP_SIZE + session->options.size;
	const uint8_t *bytes = message->bytes;
	const uint16_t sequence = !later     ? weft_get16(bytes + ECHO_SEQUENCE)
				  : size > 1 ? bytes[0] | bytes[1] << 8
					     : bytes[0];
	const bool is_from_destination =
		weft_ip_equal(&answer->from, &session->options.destination);
	const bool may_end_early = message->payload.fragment && size >= WEFT_PING_PATTERN;

	answer->slot = sequence;
	answer->bytes = message->size;
	/* A reply to an anycast address has another source, so a whole cookie counts for more. */
	return (size >= WEFT_PING_PATTERN || is_from_destination) &&
	       (may_end_early ? end <= whole : end == whole) &&
	       (later ||
		(bytes[0] == (weft_is_ip4(message->ip) ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY) &&
		 weft_get16(bytes + ECHO_ID) == session->id)) &&
	       has_pattern(session, sequence, bytes + header, size);
}

static bool is_error_type(bool ip4, uint8_t type)
{
	if (!ip4)
		return !(type & ICMP6_INFOMSG_MASK);
	return type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
	       type == ICMP_PARAMETERPROB;
}

/* Only one pattern is compared, since padding and extensions may follow the quote (RFC 4884). */
static bool is_error(const struct weft_ping_session *session, const struct icmp_message *message,
		     struct weft_ping_answer *answer)
{
	const bool ip4 = weft_is_ip4(message->ip);
	const uint8_t *quoted = message->bytes + WEFT_ICMP_SIZE;
	struct icmp_message probe;

	if (message->payload.fragment || !is_error_type(ip4, message->bytes[0]) ||
	    message->size < WEFT_ICMP_SIZE + weft_ip_header_size(answer->from.family) ||
	    weft_is_ip4(quoted) != ip4 ||
	    !find_message(quoted, message->size - WEFT_ICMP_SIZE, &probe) ||
	    probe.payload.later_fragment)
		return false;

	const struct weft_ip destination = weft_ip_destination(quoted);
	const uint16_t sequence = weft_get16(probe.bytes + ECHO_SEQUENCE);

	answer->slot = sequence;
	answer->is_error = true;
	answer->type = message->bytes[0];
	answer->code = message->bytes[1];
	answer->detail = weft_get32(message->bytes + ERROR_DETAIL);
	return weft_ip_equal(&destination, &session->options.destination) &&
	       probe.bytes[0] == (ip4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST) &&
	       weft_get16(probe.bytes + ECHO_ID) == session->id &&
	       has_pattern(session, sequence, probe.bytes + WEFT_ICMP_SIZE,
			   RTE_MIN(probe.size - WEFT_ICMP_SIZE, (unsigned)WEFT_PING_PATTERN));
}

/* A message with a wrong checksum goes on, for the ICMP stage to count it. */
static bool take(const struct weft_ping_session *session, const struct rte_mbuf *mbuf,
		 const struct icmp_message *message)
{
	struct weft_ping_answer answer = {
		.from = weft_ip_source(message->ip),
		.ttl = message->ip[weft_is_ip4(message->ip) ? WEFT_IP4_TTL : WEFT_IP6_HOPS],
	};

	if (answer.from.family != session->options.destination.family ||
	    !(is_reply(session, message, &answer) || is_error(session, message, &answer)) ||
	    (!message->payload.fragment &&
	     weft_payload_checksum(mbuf, message->ip, &message->payload) != 0))
		return false;
	answer.tsc = rte_rdtsc();
	return rte_ring_mp_enqueue_elem(session->answers, &answer, sizeof(answer)) == 0;
}

weft_lanes weft_ping_receive(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_ping_sessions *sessions = context;

	weft_for_each_lane(lane, lanes & ~weft_marks(batch)->to_group) {
		const struct rte_mbuf *mbuf = batch->mbuf[lane];
		struct icmp_message message;

		if (!find_message(batch->frame[lane] + WEFT_L3, mbuf->data_len - WEFT_L3, &message))
			continue;
		for (unsigned n = 0; n < WEFT_MAX_STREAMS; n++) {
			const struct weft_ping_session *session = weft_observe(sessions->list[n]);

			if (session && take(session, mbuf, &message)) {
				weft_consume(batch, weft_bit(lane));
				break;
			}
		}
	}
	return lanes;
}
