/* SPDX-License-Identifier: BSD-3-Clause */
#include "bond/lacp.h"

#include "base/addr.h"

enum {
	CONFIGURED = WEFT_LACP_ACTIVE | WEFT_LACP_SHORT_TIMEOUT | WEFT_LACP_AGGREGATABLE,
	MUX = WEFT_LACP_IN_SYNC | WEFT_LACP_COLLECTING | WEFT_LACP_DISTRIBUTING,
};

static bool same_aggregator(const struct weft_lacp_end *a, const struct weft_lacp_end *b)
{
	return a->system_priority == b->system_priority && weft_mac_equal(&a->system, &b->system) &&
	       a->key == b->key;
}

/* Compares the identities of two ends, and some of their flags. */
static bool same_end(const struct weft_lacp_end *a, const struct weft_lacp_end *b, uint8_t flags)
{
	return same_aggregator(a, b) && a->port_priority == b->port_priority &&
	       a->port == b->port && !((a->state ^ b->state) & flags);
}

static uint64_t period_ms(const struct weft_lacp_end *listener)
{
	return listener->state & WEFT_LACP_SHORT_TIMEOUT ? WEFT_LACP_FAST_MS : WEFT_LACP_SLOW_MS;
}

static void set_state(struct weft_lacp *lacp, uint8_t flags, uint8_t values)
{
	const uint8_t state = (lacp->actor.state & ~flags) | values;

	lacp->need_to_transmit |= state != lacp->actor.state;
	lacp->actor.state = state;
}

void weft_lacp_configure(struct weft_lacp *lacp, const struct weft_lacp_end *actor)
{
	if (same_end(&lacp->actor, actor, CONFIGURED))
		return;
	lacp->actor = *actor;
	lacp->actor.state |= WEFT_LACP_DEFAULTED;
	lacp->partner = (struct weft_lacp_end){.state = WEFT_LACP_SHORT_TIMEOUT};
	lacp->need_to_transmit = true;
}

static void enter_expired(struct weft_lacp *lacp, uint64_t now_ms)
{
	lacp->partner.state = (lacp->partner.state & ~WEFT_LACP_IN_SYNC) | WEFT_LACP_SHORT_TIMEOUT;
	lacp->timeout_ms = now_ms + (uint64_t)WEFT_LACP_PERIODS_TO_TIMEOUT * WEFT_LACP_FAST_MS;
	set_state(lacp, WEFT_LACP_EXPIRED, WEFT_LACP_EXPIRED);
}

void weft_lacp_enable(struct weft_lacp *lacp, bool enabled, uint64_t now_ms)
{
	if (enabled == lacp->enabled)
		return;
	lacp->enabled = lacp->need_to_transmit = enabled;
	lacp->heard_ms = now_ms;
	enter_expired(lacp, now_ms);
}

void weft_lacp_receive(struct weft_lacp *lacp, const struct weft_lacpdu *pdu, uint64_t now_ms)
{
	const bool knows_us = same_end(&pdu->partner, &lacp->actor, WEFT_LACP_AGGREGATABLE);
	const bool is_individual = !(pdu->actor.state & WEFT_LACP_AGGREGATABLE);

	if (!lacp->enabled)
		return;
	/* The link leaves its aggregate when the partner changes. */
	if (!same_end(&pdu->actor, &lacp->partner, WEFT_LACP_AGGREGATABLE))
		set_state(lacp, MUX, 0);
	if (!same_end(&pdu->partner, &lacp->actor, CONFIGURED | WEFT_LACP_IN_SYNC))
		lacp->need_to_transmit = true;
	lacp->partner = pdu->actor;
	if (!knows_us && !is_individual)
		lacp->partner.state &= ~WEFT_LACP_IN_SYNC;
	set_state(lacp, WEFT_LACP_EXPIRED | WEFT_LACP_DEFAULTED, 0);
	lacp->heard_ms = now_ms;
	lacp->timeout_ms = now_ms + WEFT_LACP_PERIODS_TO_TIMEOUT * period_ms(&lacp->actor);
}

bool weft_lacp_has_timed_out(const struct weft_lacp *lacp, uint64_t now_ms)
{
	return lacp->enabled && now_ms >= lacp->timeout_ms;
}

/* The default partner asks for the fast rate, so that a real one is soon found. */
void weft_lacp_expire(struct weft_lacp *lacp, uint64_t now_ms)
{
	if (!(lacp->actor.state & WEFT_LACP_EXPIRED)) {
		enter_expired(lacp, now_ms);
		return;
	}
	lacp->partner = (struct weft_lacp_end){.state = WEFT_LACP_SHORT_TIMEOUT};
	lacp->timeout_ms = UINT64_MAX;
	set_state(lacp, WEFT_LACP_EXPIRED | WEFT_LACP_DEFAULTED, WEFT_LACP_DEFAULTED);
}

/* Attaching takes no time here, so the machine runs straight to its stable state (6.4.15). */
void weft_lacp_select(struct weft_lacp *lacp, bool selected)
{
	const bool collecting = selected && (lacp->partner.state & WEFT_LACP_IN_SYNC);
	const bool distributing = collecting && (lacp->partner.state & WEFT_LACP_COLLECTING);

	set_state(lacp, MUX,
		  (selected ? WEFT_LACP_IN_SYNC : 0) | (collecting ? WEFT_LACP_COLLECTING : 0) |
			  (distributing ? WEFT_LACP_DISTRIBUTING : 0));
}

/* It is the partner's timeout that sets the rate, and not the actor's own. */
bool weft_lacp_must_send(const struct weft_lacp *lacp, uint64_t now_ms)
{
	return lacp->enabled &&
	       (lacp->need_to_transmit || now_ms >= lacp->sent_ms[0] + period_ms(&lacp->partner)) &&
	       now_ms >= lacp->sent_ms[WEFT_LACP_MOST_A_SECOND - 1] + WEFT_LACP_FAST_MS;
}

void weft_lacp_sent(struct weft_lacp *lacp, uint64_t now_ms)
{
	memmove(lacp->sent_ms + 1, lacp->sent_ms, sizeof(lacp->sent_ms) - sizeof(*lacp->sent_ms));
	lacp->sent_ms[0] = now_ms;
	lacp->need_to_transmit = false;
}

bool weft_lacp_has_partner(const struct weft_lacp *lacp)
{
	return lacp->enabled && !(lacp->actor.state & WEFT_LACP_DEFAULTED);
}

bool weft_lacp_is_looped(const struct weft_lacp *lacp)
{
	return weft_lacp_has_partner(lacp) && same_aggregator(&lacp->actor, &lacp->partner);
}

bool weft_lacp_same_group(const struct weft_lacp *a, const struct weft_lacp *b)
{
	return a == b || (same_aggregator(&a->partner, &b->partner) &&
			  (a->partner.state & b->partner.state & WEFT_LACP_AGGREGATABLE));
}
