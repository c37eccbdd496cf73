/* SPDX-License-Identifier: BSD-3-Clause */
/* Tracks one packet at a time: all that begins or changes a connection, and all of ICMP. */
#include "conntrack/packet.h"

#include <netinet/tcp.h>

#include "conntrack/icmp.h"
#include "conntrack/tcp.h"
#include "ip/headers.h"

/* This is a lane's transport header. Its packet may not have been checked yet. */
struct transport {
	const uint8_t *header;
	unsigned size, readable;
	uint8_t proto;
	bool fragment, icmp;
	bool sound; /* The packet is as long as it claims, and has a whole transport header. */
};

static struct transport transport_of(struct weft_batch *batch, unsigned lane)
{
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const struct rte_mbuf *mbuf = batch->mbuf[lane];
	const struct weft_ip_fields fields = headers->fields[lane];
	const uint8_t *ip = headers->ip[lane];
	const int in_frame = batch->frame[lane] + batch->length[lane] - ip - fields.l4_offset;
	const int in_segment = in_frame - (int)(mbuf->pkt_len - mbuf->data_len);
	const int size = (int)weft_ip_size(ip) - fields.l4_offset;
	const bool icmp = fields.proto == (weft_is_ip4(ip) ? IPPROTO_ICMP : IPPROTO_ICMPV6);
	const int least = icmp || fields.proto == IPPROTO_UDP ? WEFT_UDP_SIZE : 0;
	const int readable = RTE_MIN(size, in_segment);

	return (struct transport){ip + fields.l4_offset,
				  size,
				  readable,
				  fields.proto,
				  headers->fragments >> lane & 1,
				  icmp,
				  size <= in_frame && readable >= least &&
					  !(headers->truncated >> lane & 1)};
}

static struct weft_tcp_packet tcp_of(const struct transport *transport)
{
	return (struct weft_tcp_packet){transport->header, transport->size, transport->readable,
					transport->fragment};
}

static bool has_sound_udp_length(const struct transport *transport)
{
	const unsigned length = weft_get16(transport->header + WEFT_UDP_LENGTH);

	return length >= WEFT_UDP_SIZE && (length <= transport->size || transport->fragment);
}

/* Returns the state of a connection that begins with this lane, or -1 if none can. */
static int begin(struct weft_batch *batch, unsigned lane, struct weft_connection *connection)
{
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const struct transport transport = transport_of(batch, lane);
	const struct weft_tcp_packet tcp = tcp_of(&transport);

	if (!transport.sound || headers->later_fragments >> lane & 1)
		return -1;
	if (transport.proto == IPPROTO_TCP)
		return weft_tcp_begin(connection, &tcp);
	if (transport.proto == IPPROTO_UDP)
		return has_sound_udp_length(&transport) ? WEFT_UDP_UNANSWERED : -1;
	if (!transport.icmp)
		return WEFT_OTHER_UNANSWERED;

	struct weft_flow_key key = weft_flow_key_of(headers, lane, 0);
	return weft_icmp_read(transport.header, &key) == WEFT_ICMP_REQUEST ? WEFT_ICMP_UNANSWERED
									   : -1;
}

static void connect_lane(struct weft_tracking *tracking, unsigned lane, struct weft_flow *flow,
			 bool reply)
{
	tracking->flows.flow[lane] = flow;
	weft_put_lane(&tracking->connected, lane, flow);
	weft_put_lane(&tracking->replies, lane, flow && reply);
}

static enum weft_packet_state judge_unconnected(struct weft_batch *batch, unsigned lane)
{
	const struct transport transport = transport_of(batch, lane);

	if (begin(batch, lane, &(struct weft_connection){0}) >= 0)
		return WEFT_NEW;
	/* The router's own reset answers a packet that was refused before it had a connection. */
	if (batch->port == WEFT_NO_PORT && transport.sound && transport.proto == IPPROTO_TCP &&
	    transport.header[WEFT_TCP_FLAGS] & TH_RST)
		return WEFT_RELATED;
	return WEFT_INVALID;
}

void weft_conntrack_follow(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
			   struct weft_flow *flow, bool reply)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct transport transport = transport_of(batch, lane);
	const unsigned state = flow ? weft_flow_get_timer(flow) : 0;
	enum weft_packet_state verdict =
		reply || weft_state_is_answered(state) ? WEFT_ESTABLISHED : WEFT_NEW;

	connect_lane(tracking, lane, flow, reply);
	if (weft_runner(batch)->headers.later_fragments >> lane & 1)
		return;
	if (!flow) {
		verdict = judge_unconnected(batch, lane);
	} else if (!transport.sound) {
		verdict = WEFT_INVALID;
	} else if (transport.proto != IPPROTO_TCP) {
		weft_flow_set_timer(tracker->connections, flow, state, state | reply);
	} else {
		const struct weft_tcp_packet tcp = tcp_of(&transport);

		switch (weft_tcp_follow(tracker->connections, flow, reply, &tcp)) {
		case WEFT_TCP_REOPENS:
			connect_lane(tracking, lane, NULL, false);
			verdict = WEFT_NEW;
			break;
		case WEFT_TCP_INVALID:
			verdict = WEFT_INVALID;
			break;
		default:
			break;
		}
	}
	weft_set_state(tracking, lane, verdict);
}

int weft_conntrack_create(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
			  const struct weft_flow_key *key, const struct weft_flow_key *reply,
			  struct weft_connection connection, struct weft_flow **flow)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const int state = begin(batch, lane, &connection);

	*flow = NULL;
	if (state < 0)
		return -EPROTO;

	const int status =
		weft_flow_insert(tracker->connections, batch, key, reply, state, &connection, flow);
	if (status)
		return status;
	connect_lane(tracking, lane, *flow, false);
	weft_set_state(tracking, lane, WEFT_NEW);
	tracking->created |= weft_bit(lane);
	return 0;
}

static bool has_sound_checksum(struct weft_batch *batch, unsigned lane,
			       const struct transport *transport)
{
	const uint8_t *ip = weft_runner(batch)->headers.ip[lane];
	const struct weft_payload payload = {.end = weft_ip_size(ip),
					     .start = transport->header - ip,
					     .protocol = transport->proto};

	return weft_payload_checksum(batch->mbuf[lane], ip, &payload) == 0;
}

/* An error that quotes a damaged IPv4 header belongs to no connection (RFC 5508 REQ-3a). */
static bool quotes_damage(const struct weft_batch *batch, const uint8_t *quoted)
{
	return batch->port != WEFT_NO_PORT && weft_header_is_damaged(quoted);
}

/* An error goes to the sender of the packet that it quotes, and changes no state (RFC 5508 4.3). */
struct weft_flow *weft_conntrack_follow_error(struct weft_conntrack *tracker,
					      struct weft_batch *batch, unsigned lane,
					      uint16_t zone)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct transport transport = transport_of(batch, lane);
	const struct weft_flow_key outer =
		weft_flow_key_of(&weft_runner(batch)->headers, lane, zone);
	struct weft_flow_key quoted = outer;
	bool reply;

	if (!weft_icmp_read_quoted(transport.header + WEFT_ICMP_SIZE,
				   transport.readable - WEFT_ICMP_SIZE, &quoted) ||
	    memcmp(quoted.src, outer.dst, sizeof(quoted.src)) != 0 ||
	    quotes_damage(batch, transport.header + WEFT_ICMP_SIZE) ||
	    !(transport.fragment || has_sound_checksum(batch, lane, &transport)))
		return NULL;

	const struct weft_flow_key key = weft_flow_key_reverse(&quoted);
	struct weft_flow *flow = weft_flow_find(tracker->connections, &key, &reply);
	if (flow) {
		connect_lane(tracking, lane, flow, reply);
		weft_set_state(tracking, lane, WEFT_RELATED);
	}
	return flow;
}

/* The router's own errors are about packets that may have had no connection yet. */
static void track_error(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);

	tracking->errors |= weft_bit(lane);
	if (!weft_conntrack_follow_error(tracker, batch, lane, tracking->zones[lane]) &&
	    batch->port == WEFT_NO_PORT)
		weft_set_state(tracking, lane, WEFT_RELATED);
}

/* A packet whose destination has been translated has the reverse of the other direction's key. */
static struct weft_flow *find_translated(struct weft_conntrack *tracker,
					 const struct weft_flow_key *key, bool *reply)
{
	const struct weft_flow_key reverse = weft_flow_key_reverse(key);
	struct weft_flow *flow = weft_flow_find(tracker->connections, &reverse, reply);

	*reply = !*reply;
	return flow && weft_connection(flow)->translation ? flow : NULL;
}

void weft_track_packet(struct weft_conntrack *tracker, struct weft_batch *batch, unsigned lane,
		       struct weft_flow *flow, bool reply, bool resumed)
{
	struct weft_tracking *tracking = weft_tracking(tracker, batch);
	const struct transport transport = transport_of(batch, lane);
	struct weft_flow_key key =
		weft_flow_key_of(&weft_runner(batch)->headers, lane, tracking->zones[lane]);

	if (transport.icmp) {
		const enum weft_icmp_role role = transport.sound
							 ? weft_icmp_read(transport.header, &key)
							 : WEFT_ICMP_UNKNOWN;

		if (role > WEFT_ICMP_REPLY) {
			connect_lane(tracking, lane, NULL, false);
			weft_set_state(tracking, lane,
				       role == WEFT_ICMP_UNTRACKED ? WEFT_UNTRACKED : WEFT_INVALID);
			if (role == WEFT_ICMP_ERROR)
				track_error(tracker, batch, lane);
			return;
		}
		tracking->keyed |= weft_bit(lane);
		tracking->ports[lane] = key.ports;
		flow = weft_flow_find(tracker->connections, &key, &reply);
		/* The ports of a request can equal those of a reply, but the direction tells. */
		flow = reply == (role == WEFT_ICMP_REPLY) ? flow : NULL;
	}
	if (!flow && resumed && (flow = find_translated(tracker, &key, &reply)))
		tracking->arrived_translated |= weft_bit(lane);
	weft_conntrack_follow(tracker, batch, lane, flow, reply);
}
