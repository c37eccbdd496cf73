/* SPDX-License-Identifier: BSD-3-Clause */
/* This follows TCP's states and windows, as a router between the two ends sees them. */
#include "conntrack/tcp.h"

#include <netinet/tcp.h>

#include "base/bits.h"
#include "ip/headers.h"

/*
 * The two directions of a connection may be on different workers, and each reads the state of the
 * other end, so every member is accessed atomically.
 */
#define get(member) __atomic_load_n(&(member), __ATOMIC_RELAXED)
#define set(member, value) __atomic_store_n(&(member), value, __ATOMIC_RELAXED)

enum end_flag {
	OFFERS_SCALING = 1 << 0,
	/* The handshake or a segment's length was not seen, so only states are checked. */
	UNCHECKED = 1 << 1,
	SENT_STRAY_SYN = 1 << 2, /* The end may have restarted, and forgotten the connection. */
	SENT_FIN = 1 << 3,
};

enum {
	WINDOW_AT = 14,
	MAX_SCALE = 14, /* RFC 7323 2.3 */
	OLDEST_ACK = 66000, /* An acknowledgement may always lag by this many bytes. */
	CONTROL_FLAGS = TH_FIN | TH_SYN | TH_RST | TH_ACK | TH_URG,
};

enum segment_kind {
	SYN,
	SYN_ACK,
	FIN,
	ACK,
	RST,
	MALFORMED,
};

struct tcp_segment {
	uint32_t sequence, end, ack;
	uint16_t window;
	uint8_t flags;
};

/* The table of transitions has a state, or one of these. A missing entry means invalid. */
enum {
	BAD = 0,
	IGNORE = WEFT_CONNECTION_STATES,
	REOPEN,
	SENT = WEFT_TCP_SYN_SENT,
	CROSSED = WEFT_TCP_SYN_CROSSED,
	RECEIVED = WEFT_TCP_SYN_RECEIVED,
	PICKED_UP = WEFT_TCP_PICKED_UP,
	OPEN = WEFT_TCP_ESTABLISHED,
	FIN_WAIT = WEFT_TCP_FIN_WAIT,
	CLOSE_WAIT = WEFT_TCP_CLOSE_WAIT,
	LAST_ACK = WEFT_TCP_LAST_ACK,
	TIME_WAIT = WEFT_TCP_TIME_WAIT,
	CLOSED = WEFT_TCP_CLOSED,
};

/* clang-format off */
static const uint8_t transitions[WEFT_CONNECTION_STATES][2][RST] = {
	/*               From the end that began:                  From the other end:
	 *               SYN     SYN_ACK   FIN        ACK          SYN      SYN_ACK   FIN        ACK */
	[SENT]       = {{SENT,    BAD,      BAD,       BAD},        {CROSSED, RECEIVED, BAD,       IGNORE}},
	[CROSSED]    = {{CROSSED, RECEIVED, BAD,       BAD},        {CROSSED, RECEIVED, BAD,       IGNORE}},
	[RECEIVED]   = {{IGNORE,  RECEIVED, FIN_WAIT,  OPEN},       {BAD,     IGNORE,   FIN_WAIT,  RECEIVED}},
	[PICKED_UP]  = {{REOPEN,  BAD,      PICKED_UP, PICKED_UP},  {BAD,     IGNORE,   FIN_WAIT,  OPEN}},
	[OPEN]       = {{IGNORE,  BAD,      FIN_WAIT,  OPEN},       {BAD,     IGNORE,   FIN_WAIT,  OPEN}},
	[FIN_WAIT]   = {{IGNORE,  BAD,      LAST_ACK,  CLOSE_WAIT}, {BAD,     IGNORE,   LAST_ACK,  CLOSE_WAIT}},
	[CLOSE_WAIT] = {{IGNORE,  BAD,      LAST_ACK,  CLOSE_WAIT}, {BAD,     IGNORE,   LAST_ACK,  CLOSE_WAIT}},
	[LAST_ACK]   = {{IGNORE,  BAD,      LAST_ACK,  TIME_WAIT},  {BAD,     IGNORE,   LAST_ACK,  TIME_WAIT}},
	[TIME_WAIT]  = {{REOPEN,  BAD,      TIME_WAIT, TIME_WAIT},  {REOPEN,  IGNORE,   TIME_WAIT, TIME_WAIT}},
	[CLOSED]     = {{REOPEN,  BAD,      CLOSED,    CLOSED},     {BAD,     IGNORE,   CLOSED,    CLOSED}},
};
/* clang-format on */

static __rte_always_inline bool after(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) > 0;
}

static __rte_always_inline uint32_t later(uint32_t a, uint32_t b)
{
	return after(a, b) ? a : b;
}

/* The header's own length must have been checked. SYN and FIN are not counted yet. */
static __rte_always_inline struct tcp_segment read_segment(const uint8_t *tcp, unsigned size)
{
	const uint32_t sequence = rte_be_to_cpu_32(weft_get_word(tcp + WEFT_TCP_SEQUENCE));

	return (struct tcp_segment){sequence, sequence + size - weft_tcp_header_size(tcp),
				    rte_be_to_cpu_32(weft_get_word(tcp + WEFT_TCP_ACK)),
				    weft_get16(tcp + WINDOW_AT), tcp[WEFT_TCP_FLAGS]};
}

static enum segment_kind classify(const struct weft_tcp_packet *packet, struct tcp_segment *segment)
{
	*segment = read_segment(packet->header, packet->size);
	segment->end += !!(segment->flags & TH_SYN) + !!(segment->flags & TH_FIN);
	if (!weft_tcp_is_whole(packet->header, packet->readable))
		return MALFORMED;
	switch (segment->flags & CONTROL_FLAGS) {
	case TH_SYN:
	case TH_SYN | TH_URG:
		return SYN;
	case TH_SYN | TH_ACK:
		return SYN_ACK;
	case TH_FIN | TH_ACK:
	case TH_FIN | TH_ACK | TH_URG:
		return FIN;
	case TH_ACK:
	case TH_ACK | TH_URG:
		return ACK;
	case TH_RST:
	case TH_RST | TH_ACK:
		return RST;
	default:
		return MALFORMED;
	}
}

/* Returns the shift of the window scale option, or -1. */
static int read_scale(const uint8_t *tcp)
{
	const uint8_t *end = tcp + weft_tcp_header_size(tcp);

	for (const uint8_t *at = tcp + WEFT_TCP_SIZE; at + 1 < end && *at != TCPOPT_EOL;) {
		if (*at == TCPOPT_NOP) {
			at++;
			continue;
		}
		if (at[1] < 2 || at + at[1] > end)
			break;
		if (*at == TCPOPT_WINDOW && at[1] == TCPOLEN_WINDOW)
			return RTE_MIN(at[2], MAX_SCALE);
		at += at[1];
	}
	return -1;
}

/* Until the peer acknowledges a SYN, it allows nothing beyond it. */
static void note_syn(struct weft_tcp_end *own, struct weft_tcp_end *peer,
		     const struct weft_tcp_packet *packet, const struct tcp_segment *segment)
{
	const int scale = read_scale(packet->header);

	set(own->next, segment->end);
	set(own->max_window, segment->window);
	set(own->scale, RTE_MAX(scale, 0));
	set(own->flags, (scale >= 0 ? OFFERS_SCALING : 0) | (packet->fragment ? UNCHECKED : 0));
	set(peer->limit, segment->end);
}

/* Windows are scaled only if both ends have offered it (RFC 7323 2.2). */
static void agree_on_scaling(struct weft_tcp_end ends[2])
{
	if (get(ends[0].flags) & get(ends[1].flags) & OFFERS_SCALING)
		return;
	set(ends[0].scale, 0);
	set(ends[1].scale, 0);
}

static void stop_checking(struct weft_tcp_end ends[2])
{
	set(ends[0].flags, UNCHECKED);
	set(ends[1].flags, UNCHECKED);
}

int weft_tcp_begin(struct weft_connection *connection, const struct weft_tcp_packet *packet)
{
	struct tcp_segment segment;

	switch (classify(packet, &segment)) {
	case SYN:
		note_syn(&connection->ends[0], &connection->ends[1], packet, &segment);
		return WEFT_TCP_SYN_SENT;
	case ACK:
		stop_checking(connection->ends);
		return WEFT_TCP_PICKED_UP;
	default:
		return -1;
	}
}

static __rte_always_inline uint32_t widest_window(const struct weft_tcp_end *end)
{
	return (uint32_t)get(end->max_window) << get(end->scale);
}

/*
 * Returns whether the segment lies in the receiver's window, acknowledges only data that were sent,
 * and is too old in neither respect.
 */
static __rte_always_inline bool is_in_window(const struct weft_tcp_end *own,
					     const struct weft_tcp_end *peer,
					     const struct tcp_segment *segment)
{
	const uint32_t lag = get(peer->next) - segment->ack;

	return !after(segment->sequence, get(peer->limit)) &&
	       (likely(lag <= OLDEST_ACK) || lag <= widest_window(own)) &&
	       (likely(!after(get(own->next), segment->end)) ||
		get(own->next) - segment->end <= widest_window(peer));
}

static __rte_always_inline void advance(struct weft_tcp_end *own, const struct tcp_segment *segment,
					unsigned scale)
{
	/* A closed window still admits the probes that ask whether it has opened. */
	const uint32_t window = ((uint32_t)segment->window << scale) + !segment->window;

	set(own->next, later(segment->end, get(own->next)));
	set(own->limit, later(segment->ack + window, get(own->limit)));
	if (unlikely(segment->window > get(own->max_window)))
		set(own->max_window, segment->window);
}

static enum weft_tcp_verdict check_window(struct weft_tcp_end *own, struct weft_tcp_end *peer,
					  const struct tcp_segment *segment)
{
	if ((get(own->flags) | get(peer->flags)) & UNCHECKED || is_in_window(own, peer, segment))
		return WEFT_TCP_VALID;
	if (after(segment->ack, get(peer->next)))
		return WEFT_TCP_INVALID;
	if (!after(segment->sequence, get(peer->limit)))
		return WEFT_TCP_IGNORED;
	/* Some stacks send a little more than they may, and their peers acknowledge it. */
	if (segment->end - get(peer->limit) >= widest_window(peer) ||
	    get(peer->next) - segment->ack > RTE_MAX(widest_window(own), (uint32_t)OLDEST_ACK))
		return WEFT_TCP_INVALID;
	set(own->next, later(segment->end, get(own->next)));
	return WEFT_TCP_IGNORED;
}

/* Only the exact sequence number closes. The receiver challenges the others (RFC 5961 3.2). */
static enum weft_tcp_verdict follow_reset(struct weft_flow_table *table, struct weft_flow *flow,
					  bool reply, unsigned state,
					  const struct tcp_segment *segment)
{
	const struct weft_tcp_end *ends = weft_connection(flow)->ends;
	const struct weft_tcp_end *own = &ends[reply], *peer = &ends[!reply];
	const bool unchecked = (get(own->flags) | get(peer->flags)) & UNCHECKED;

	if (state == WEFT_TCP_SYN_SENT && reply) {
		if (segment->flags & TH_ACK && get(peer->next) - segment->ack > OLDEST_ACK)
			return after(segment->ack, get(peer->next)) ? WEFT_TCP_INVALID
								    : WEFT_TCP_IGNORED;
	} else if (!unchecked && segment->sequence != get(own->next)) {
		/* A restarted end answers the old connection's segments with any number. */
		if (get(own->flags) & SENT_STRAY_SYN || state == WEFT_TCP_SYN_SENT)
			return WEFT_TCP_IGNORED;
		return after(segment->sequence, get(peer->limit)) ||
				       after(get(own->next) - widest_window(peer),
					     segment->sequence)
			       ? WEFT_TCP_INVALID
			       : WEFT_TCP_IGNORED;
	}
	if (weft_state_is_answered(state))
		weft_flow_set_timer(table, flow, state, WEFT_TCP_CLOSED);
	else
		weft_flow_remove(table, flow);
	return WEFT_TCP_VALID;
}

/* If a stray SYN gets a SYN-ACK, both ends have begun again, at numbers that were not recorded. */
static void note_ignored(struct weft_flow_table *table, struct weft_flow *flow, unsigned state,
			 enum segment_kind kind)
{
	struct weft_tcp_end *ends = weft_connection(flow)->ends;

	if (state == WEFT_TCP_SYN_RECEIVED)
		return;
	if (kind == SYN) {
		set(ends[0].flags, get(ends[0].flags) | SENT_STRAY_SYN);
	} else if (kind == SYN_ACK && get(ends[0].flags) & SENT_STRAY_SYN) {
		stop_checking(ends);
		weft_flow_set_timer(table, flow, state, WEFT_TCP_SYN_RECEIVED);
	}
}

/* Data may still flow until both ends have sent a FIN, however often one does (RFC 5382 5). */
static unsigned while_closing(const struct weft_tcp_end ends[2], unsigned state, unsigned next)
{
	if (get(ends[0].flags) & get(ends[1].flags) & SENT_FIN)
		return LAST_ACK;
	return next == LAST_ACK ? state : next;
}

enum weft_tcp_verdict weft_tcp_follow(struct weft_flow_table *table, struct weft_flow *flow,
				      bool reply, const struct weft_tcp_packet *packet)
{
	struct weft_tcp_end *ends = weft_connection(flow)->ends;
	struct weft_tcp_end *own = &ends[reply], *peer = &ends[!reply];
	const unsigned state = weft_flow_get_timer(flow);
	struct tcp_segment segment;
	const enum segment_kind kind = classify(packet, &segment);

	if (kind >= RST)
		return kind == RST ? follow_reset(table, flow, reply, state, &segment)
				   : WEFT_TCP_INVALID;

	unsigned next = transitions[state][reply][kind];
	switch (next) {
	case BAD:
		return WEFT_TCP_INVALID;
	case IGNORE:
		note_ignored(table, flow, state, kind);
		return WEFT_TCP_IGNORED;
	case REOPEN:
		weft_flow_remove(table, flow);
		return WEFT_TCP_REOPENS;
	default:
		break;
	}
	if (kind == SYN || state == WEFT_TCP_SYN_SENT)
		note_syn(own, peer, packet, &segment);
	if (kind != SYN) {
		const enum weft_tcp_verdict verdict = check_window(own, peer, &segment);

		if (verdict != WEFT_TCP_VALID)
			return verdict;
		if (kind == SYN_ACK)
			agree_on_scaling(ends);
		/* The window in a SYN is never scaled. */
		advance(own, &segment, kind == SYN_ACK ? 0 : get(own->scale));
		if (packet->fragment)
			stop_checking(ends);
	}
	if (kind == FIN)
		set(own->flags, get(own->flags) | SENT_FIN);
	if (next >= FIN_WAIT && next <= LAST_ACK)
		next = while_closing(ends, state, next);
	/* If the other direction has changed the state meanwhile, its change stands. */
	weft_flow_set_timer(table, flow, state, next);
	return WEFT_TCP_VALID;
}

weft_lanes weft_tcp_follow_established(const struct weft_headers *headers,
				       const struct weft_flows *flows, weft_lanes lanes)
{
	weft_lanes valid = lanes;

	weft_for_each_lane(lane, lanes) {
		const uint8_t *ip = headers->ip[lane];
		const unsigned offset = headers->fields[lane].l4_offset;
		const unsigned size = weft_ip_size(ip) - offset;
		const struct tcp_segment segment = read_segment(ip + offset, size);
		const size_t reply = flows->replies >> lane & 1;
		struct weft_tcp_end *ends = weft_connection(flows->flow[lane])->ends;
		struct weft_tcp_end *own = &ends[reply];
		const bool plain = (segment.flags & CONTROL_FLAGS) == TH_ACK &&
				   weft_tcp_is_whole(ip + offset, size);

		if (likely(plain && is_in_window(own, &ends[!reply], &segment)))
			advance(own, &segment, get(own->scale));
		else if (!plain || !(get(own->flags) & UNCHECKED))
			valid &= ~weft_bit(lane);
	}
	return valid;
}
