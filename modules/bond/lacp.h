/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The LACP state machines of one link (IEEE 802.1AX-2014 6.4), which is always active. They do no
 * input or output, and their caller gives them the time and the choice of aggregator.
 */
#pragma once

#include "bond/lacpdu.h"

enum {
	WEFT_LACP_FAST_MS = 1000,
	WEFT_LACP_SLOW_MS = 30000,
	WEFT_LACP_PERIODS_TO_TIMEOUT = 3,
	WEFT_LACP_MOST_A_SECOND = 3,
};

struct weft_lacp {
	struct weft_lacp_end actor, partner;
	bool enabled; /* The link is up. */
	bool need_to_transmit;
	uint64_t heard_ms; /* The partner was last heard, or the link came up, at this time. */
	uint64_t timeout_ms; /* What is known of the partner runs out at this time. */
	uint64_t sent_ms[WEFT_LACP_MOST_A_SECOND]; /* The latest comes first. */
};

/* Gives the actor its identity, and its flags for activity, timeout and aggregation. */
void weft_lacp_configure(struct weft_lacp *lacp, const struct weft_lacp_end *actor);
void weft_lacp_enable(struct weft_lacp *lacp, bool enabled, uint64_t now_ms);
void weft_lacp_receive(struct weft_lacp *lacp, const struct weft_lacpdu *pdu, uint64_t now_ms);

/* Returns whether weft_lacp_expire() is due. */
bool weft_lacp_has_timed_out(const struct weft_lacp *lacp, uint64_t now_ms);
void weft_lacp_expire(struct weft_lacp *lacp, uint64_t now_ms);

/* Runs the mux machine, which sets the actor's flags for sync, collecting and distributing. */
void weft_lacp_select(struct weft_lacp *lacp, bool selected);

/* Returns whether an LACPDU is due. Call weft_lacp_sent() once it has been sent. */
bool weft_lacp_must_send(const struct weft_lacp *lacp, uint64_t now_ms);
void weft_lacp_sent(struct weft_lacp *lacp, uint64_t now_ms);

bool weft_lacp_has_partner(const struct weft_lacp *lacp);
/* Returns whether the link leads back to this system. */
bool weft_lacp_is_looped(const struct weft_lacp *lacp);
/* Returns whether two links that have partners may be in one aggregate. */
bool weft_lacp_same_group(const struct weft_lacp *a, const struct weft_lacp *b);
