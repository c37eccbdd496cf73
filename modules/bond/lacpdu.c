/* SPDX-License-Identifier: BSD-3-Clause */
#include "bond/lacpdu.h"

#include <string.h>

#include <rte_ether.h>

#include "base/bytes.h"

enum {
	SUBTYPE_AT = RTE_ETHER_HDR_LEN,
	VERSION_AT,
	FIRST_TLV_AT,
	END_SIZE = 20,
	PARTNER_AT = FIRST_TLV_AT + END_SIZE,
	COLLECTOR_AT = PARTNER_AT + END_SIZE,
	COLLECTOR_SIZE = 16,
	MARKER_SIZE = 16,
};

enum {
	SUBTYPE_LACP = 1,
	SUBTYPE_MARKER = 2,

	TLV_ACTOR = 1,
	TLV_PARTNER = 2,
	TLV_COLLECTOR = 3,

	TLV_MARKER = 1,
	TLV_MARKER_RESPONSE = 2,
};

const struct weft_mac weft_slow_protocols_group = {{0x01, 0x80, 0xc2, 0, 0, 2}};

/* A receiver may check LACP's lengths, but not its version or its TLV types (6.4.12). */
enum weft_slow_frame weft_slow_classify(const uint8_t *frame, size_t length)
{
	if (length <= SUBTYPE_AT)
		return WEFT_SLOW_MALFORMED;
	if (frame[SUBTYPE_AT] != SUBTYPE_LACP && frame[SUBTYPE_AT] != SUBTYPE_MARKER)
		return WEFT_SLOW_OTHER;
	if (length < WEFT_LACP_FRAME_SIZE)
		return WEFT_SLOW_MALFORMED;
	if (frame[SUBTYPE_AT] == SUBTYPE_MARKER)
		return frame[FIRST_TLV_AT] == TLV_MARKER && frame[FIRST_TLV_AT + 1] == MARKER_SIZE
			       ? WEFT_SLOW_MARKER
			       : WEFT_SLOW_MALFORMED;
	return frame[FIRST_TLV_AT + 1] == END_SIZE && frame[PARTNER_AT + 1] == END_SIZE
		       ? WEFT_SLOW_LACP
		       : WEFT_SLOW_MALFORMED;
}

static struct weft_lacp_end read_end(const uint8_t *tlv)
{
	struct weft_lacp_end end = {
		.system_priority = weft_get16(tlv + 2),
		.key = weft_get16(tlv + 10),
		.port_priority = weft_get16(tlv + 12),
		.port = weft_get16(tlv + 14),
		.state = tlv[16],
	};

	memcpy(&end.system, tlv + 4, sizeof(end.system));
	return end;
}

static void write_end(uint8_t *tlv, uint8_t type, const struct weft_lacp_end *end)
{
	tlv[0] = type;
	tlv[1] = END_SIZE;
	weft_put16(tlv + 2, end->system_priority);
	memcpy(tlv + 4, &end->system, sizeof(end->system));
	weft_put16(tlv + 10, end->key);
	weft_put16(tlv + 12, end->port_priority);
	weft_put16(tlv + 14, end->port);
	tlv[16] = end->state;
}

struct weft_lacpdu weft_lacpdu_read(const uint8_t *frame)
{
	return (struct weft_lacpdu){read_end(frame + FIRST_TLV_AT), read_end(frame + PARTNER_AT)};
}

static void write_header(uint8_t *frame, const struct weft_mac *source, uint8_t subtype)
{
	memcpy(frame, &weft_slow_protocols_group, RTE_ETHER_ADDR_LEN);
	memcpy(frame + RTE_ETHER_ADDR_LEN, source, RTE_ETHER_ADDR_LEN);
	weft_put16(frame + SUBTYPE_AT - RTE_ETHER_TYPE_LEN, RTE_ETHER_TYPE_SLOW);
	frame[SUBTYPE_AT] = subtype;
	frame[VERSION_AT] = 1;
}

void weft_lacpdu_write(uint8_t *frame, const struct weft_mac *source, const struct weft_lacpdu *pdu)
{
	memset(frame, 0, WEFT_LACP_FRAME_SIZE);
	write_header(frame, source, SUBTYPE_LACP);
	write_end(frame + FIRST_TLV_AT, TLV_ACTOR, &pdu->actor);
	write_end(frame + PARTNER_AT, TLV_PARTNER, &pdu->partner);
	frame[COLLECTOR_AT] = TLV_COLLECTOR;
	frame[COLLECTOR_AT + 1] = COLLECTOR_SIZE;
}

void weft_marker_answer(uint8_t *frame, const struct weft_mac *source)
{
	write_header(frame, source, SUBTYPE_MARKER);
	frame[FIRST_TLV_AT] = TLV_MARKER_RESPONSE;
}
