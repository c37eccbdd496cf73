/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tests of the firewall and of NAT share. */
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "base/time.h"
#include "conntrack/conntrack.h"
#include "rig.h"

static inline void put32(uint8_t *at, uint32_t value)
{
	put16(at, value >> 16);
	put16(at + 2, value & 0xffff);
}

/* Writes the checksum of an IP packet's payload. */
static inline struct frame *with_checksum(struct frame *frame, unsigned offset)
{
	uint8_t *payload = (uint8_t *)payload_of(frame);
	const uint8_t *ip = frame->bytes + L3;
	const unsigned size = packet_size(frame) - header_size(frame);
	const unsigned protocol = ip[is_ip4(frame) ? 9 : 6];
	uint64_t sum = protocol == IPPROTO_ICMP ? 0 : protocol + size;

	put16(payload + offset, 0);
	for (unsigned at = is_ip4(frame) ? 12 : 8;
	     protocol != IPPROTO_ICMP && at < header_size(frame); at += 2)
		sum += get16(ip + at);
	for (unsigned at = 0; at < size; at++)
		sum += payload[at] << (at % 2 ? 0 : 8);
	put16(payload + offset, 0xffff - sum % 0xffff);
	return frame;
}

/* Gives a TCP packet exactly these flags and numbers. */
static inline struct frame *segment(struct frame *frame, uint8_t flags, uint32_t sequence,
				    uint32_t ack)
{
	uint8_t *tcp = (uint8_t *)payload_of(frame);

	put32(tcp + 4, sequence);
	put32(tcp + 8, ack);
	tcp[13] = flags;
	put16(tcp + 14, 10000);
	return with_checksum(frame, 16);
}

static inline struct frame *echo(struct frame *frame, uint8_t type, unsigned identifier)
{
	uint8_t *icmp = (uint8_t *)payload_of(frame);

	icmp[0] = type;
	put16(icmp + 4, identifier);
	return with_checksum(frame, 2);
}

/* Makes the error that a node behind `port` sends about an IPv4 packet, which it quotes whole. */
static inline struct frame *error_about(struct frame *error, const struct frame *cause,
					const char *from, unsigned port)
{
	char to[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, cause->bytes + L3 + 12, to, sizeof(to));
	frame_of(error, (struct packet){from, to, port, IPPROTO_ICMP, .icmp_type = 11,
					.size = packet_size(cause)});
	memcpy((uint8_t *)payload_of(error) + 8, cause->bytes + L3, packet_size(cause));
	return with_checksum(error, 2);
}

static inline bool passes(struct rig *rig, const struct frame *frame)
{
	return rig_exchange(rig, frame) == 1 && rig->sent->port != frame->port;
}

static inline void assert_dropped(struct rig *rig, const struct frame *frame, const char *reason)
{
	const uint64_t before = rig_drops(rig, reason);

	assert_int_equal(rig_exchange(rig, frame), 0);
	assert_int_equal(rig_drops(rig, reason), before + 1);
}

static inline void assert_shows(struct rig *rig, const char *command, const char *part)
{
	char *text = rig_ask(rig, command);

	if (*part ? !strstr(text, part) : *text)
		fail_msg("'%s' gave '%s'; expected '%s'", command, text, part);
	free(text);
}

static inline struct weft_flow_table *connections_of(struct rig *rig)
{
	const struct weft_conntrack *tracker = weft_module_state(rig->weft, &weft_conntrack_module);

	return tracker->connections;
}

static inline struct weft_flow_table_stats stats_of(struct weft_flow_table *table)
{
	struct weft_flow_table_stats stats;

	weft_flow_table_get_stats(table, &stats);
	return stats;
}

static inline void let_time_pass(struct weft_flow_table *table, unsigned seconds)
{
	weft_lock(table->weft);
	table->clock_offset_ms += seconds * UINT64_C(1000);
	weft_flow_table_service(table, weft_now_ms());
	weft_unlock(table->weft);
}
