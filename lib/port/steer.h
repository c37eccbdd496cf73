/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The first steering rule that matches a packet chooses its RX queue. If none does, the RSS table
 * chooses. The device does what it can of this, and software the rest. A change can reorder a flow.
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
	uint16_t queue; /* The rule has no effect while the port lacks this queue. */
	bool device_only; /* Software never applies the rule, and may overrule it. */
};

/* The port must be started. The table outlives a restart, unless the number of queues changes. */
const struct weft_rss_table *weft_port_rss(const struct weft_port *port);
int weft_port_set_rss(struct weft_port *port, const struct weft_rss_table *table,
		      struct weft_error *error);

/* Returns whether a new table is free: the device takes one, or software spreads already. */
bool weft_port_rss_movable(const struct weft_port *port);
/* Returns the RSS bucket of a frame that the caller has polled, or WEFT_RSS_BUCKETS if unknown. */
unsigned weft_rxq_bucket(const struct weft_rxq *queue, const struct rte_mbuf *mbuf);

/* Replaces all rules, without disturbing those that stay. Rules outlive a restart. */
int weft_port_steer(struct weft_port *port, const struct weft_steer_rule *rules, unsigned count,
		    struct weft_rcu *rcu, struct weft_error *error);

/* Returns whether the device holds the rule that was given at this index. */
bool weft_port_rule_offloaded(const struct weft_port *port, unsigned index);
