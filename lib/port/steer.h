/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which RX queue of an open port gets a packet: the first rule that matches, or else the RSS
 * table. The device does what it can and software the rest. A change can reorder a flow.
 */
#pragma once

#include <weft/match.h>

#include "base/rcu.h"
#include "port/port.h"

#define WEFT_RSS_BUCKETS 128

struct weft_rss_table {
	uint8_t queue[WEFT_RSS_BUCKETS];
};

struct weft_steer_rule {
	struct weft_match match;
	uint16_t queue; /* the rule lies idle while the port has no such queue */
	bool device_only; /* software never applies it, and may overrule it */
};

/* Of a started port. The table outlives a restart, unless the number of queues changes. */
const struct weft_rss_table *weft_port_rss(const struct weft_port *port);
int weft_port_set_rss(struct weft_port *port, const struct weft_rss_table *table,
		      struct weft_error *error);

/* Whether a new table costs nothing: the device takes one, or software spreads already. */
bool weft_port_rss_movable(const struct weft_port *port);
/* For the queue's user: the bucket of a frame that it polled, or WEFT_RSS_BUCKETS if unknown. */
unsigned weft_rxq_bucket(const struct weft_rxq *queue, const struct rte_mbuf *mbuf);

/* Replaces all rules, which outlive a restart. Those that stay are not disturbed. */
int weft_port_steer(struct weft_port *port, const struct weft_steer_rule *rules, unsigned count,
		    struct weft_rcu *rcu, struct weft_error *error);

/* Whether the device holds the rule that was given at this index. */
bool weft_port_rule_offloaded(const struct weft_port *port, unsigned index);
