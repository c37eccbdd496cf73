/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Exports NAT events as IPFIX over UDP (RFC 7011, RFC 8158). Workers only put events in a ring. The
 * control thread sends them through the host's kernel.
 */
#pragma once

#include <weft/addr.h>

#define WEFT_IPFIX_PORT 4739
#define WEFT_IPFIX_QUEUE 65536 /* events */

/* These are values of the element natEvent. RFC 8158 calls a mapping a BIB entry. */
enum weft_nat_event {
	WEFT_NAT_MAPPING_CREATED = 8,
	WEFT_NAT_MAPPING_DELETED = 9,
};

/* Addresses and ports are in network order. */
struct weft_nat_record {
	uint64_t tsc;
	uint32_t inside, outside;
	uint16_t inside_port, outside_port;
	uint16_t vrf;
	uint8_t proto, event;
};

struct weft_ipfix {
	struct rte_ring *queue;
	uint64_t lost; /* These events found the queue full, or could not be sent. */

	/* The rest belongs to the control thread. */
	struct weft_ip collector;
	uint16_t port;
	int socket;
	uint32_t sequence;
	uint64_t sent;
	uint64_t next_template_ms;
};

int weft_ipfix_create(const struct weft_ip *collector, uint16_t port, struct weft_ipfix **created,
		      struct weft_error *error);
/* Sends what is still queued. No worker may be using it. NULL is allowed. */
void weft_ipfix_destroy(struct weft_ipfix *ipfix);

/* Any thread may call this. */
void weft_ipfix_report(struct weft_ipfix *ipfix, const struct weft_nat_record *record);
/* Sends a bounded number of messages. Returns whether it left any events in the queue. */
bool weft_ipfix_send(struct weft_ipfix *ipfix, uint64_t now_ms);
