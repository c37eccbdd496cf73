/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The pacer says how many bytes a port may send now. It has two token buckets:
 *
 * `shaper` enforces the configured rate, in bytes of frames. It allows a larger burst while the
 * port is backlogged, to make up for a worker that came late.
 *
 * `link` estimates what is in the NIC's TX ring, since no PMD reports that portably. It is charged
 * for bytes on the wire, refills at the link's speed, and never rises above zero, so its debt is
 * what the NIC has yet to send. The byte queue limit (BQL) caps that debt, so that packets wait in
 * the qdisc, which can schedule them, and not in the ring.
 */
#include "qdisc/pacer.h"

/*
 * The link is taken to be a little slower than its nominal speed. Neither its crystal nor the TSC's
 * frequency is exact, and an estimate that is too fast would slowly fill the TX ring.
 */
#define CLOCK_MARGIN 0.996
#define BYTES_PER_MBIT (1e6 / 8 * CLOCK_MARGIN)

void weft_pacer_init(struct weft_pacer *pacer, const struct weft_port *port,
		     const struct weft_qdisc_config *config, uint64_t ticks_per_second)
{
	*pacer = (struct weft_pacer){
		.speed_mbps = config->speed_mbps ? &pacer->configured_mbps : &port->speed_mbps,
		.configured_mbps = config->speed_mbps,
		.ticks_per_second = ticks_per_second,
		.shaped = config->rate,
	};
	weft_token_bucket_fill(&pacer->shaper);
	if (pacer->shaped)
		pacer->rates = weft_shaper_rates(config->rate, ticks_per_second);
}

/* A link comes up, or changes speed, long after its port has started. 0 means unknown. */
static uint32_t link_speed(const struct weft_pacer *pacer)
{
	return __atomic_load_n(pacer->speed_mbps, __ATOMIC_RELAXED);
}

static struct weft_token_rate link_rate(const struct weft_pacer *pacer, uint32_t mbps)
{
	return (struct weft_token_rate){pacer->ticks_per_second / (mbps * BYTES_PER_MBIT), 0};
}

static const struct weft_token_rate *shaper_rate(const struct weft_pacer *pacer, bool backlogged)
{
	return backlogged ? &pacer->rates.backlogged : &pacer->rates.idle;
}

struct weft_tx_budget weft_pacer_budget(const struct weft_pacer *pacer, uint64_t now,
					bool backlogged)
{
	struct weft_tx_budget budget = {WEFT_NO_LIMIT, WEFT_NO_LIMIT};
	const uint32_t mbps = link_speed(pacer);

	if (pacer->shaped)
		budget.bytes = weft_whole_tokens(weft_token_bucket_level(
			&pacer->shaper, shaper_rate(pacer, backlogged), now));
	if (mbps) {
		const struct weft_token_rate rate = link_rate(pacer, mbps);

		budget.wire_bytes =
			weft_whole_tokens(__atomic_load_n(&pacer->byte_limit, __ATOMIC_RELAXED) +
					  weft_token_bucket_level(&pacer->link, &rate, now));
	}
	return budget;
}

void weft_pacer_charge(struct weft_pacer *pacer, uint64_t now, bool backlogged,
		       struct weft_tx_budget spent)
{
	const uint32_t mbps = link_speed(pacer);

	if (pacer->shaped)
		weft_token_bucket_charge(&pacer->shaper, shaper_rate(pacer, backlogged), now,
					 spent.bytes);
	if (mbps) {
		const struct weft_token_rate rate = link_rate(pacer, mbps);

		weft_token_bucket_charge(&pacer->link, &rate, now, spent.wire_bytes);
	}
}

/* Returns the bytes that the NIC has yet to send. It is negative if the link has gone idle. */
static double in_flight(const struct weft_pacer *pacer, uint64_t now)
{
	return ((double)weft_token_bucket_empty_at(&pacer->link) - (double)now) /
	       link_rate(pacer, pacer->bql_mbps).ticks_per_token;
}

/*
 * Each run of the qdisc starts here. The byte limit starts afresh if the link's speed has changed,
 * and adapts if it alone kept packets waiting in the last run (`held_back`).
 */
void weft_pacer_visit(struct weft_pacer *pacer, uint64_t now, bool backlogged)
{
	const uint32_t mbps = link_speed(pacer);

	if (pacer->shaped && !backlogged)
		weft_shaper_leave_idle(&pacer->shaper, &pacer->rates, now);
	if (unlikely(mbps != pacer->bql_mbps)) {
		pacer->bql_mbps = mbps;
		weft_byte_limit_init(&pacer->bql, mbps * BYTES_PER_MBIT, pacer->ticks_per_second);
		weft_token_bucket_fill(&pacer->link);
	} else if (pacer->held_back && mbps) {
		weft_byte_limit_adapt(&pacer->bql, in_flight(pacer, now), now);
	} else {
		return;
	}
	__atomic_store_n(&pacer->byte_limit, mbps ? (uint32_t)pacer->bql.limit : 0,
			 __ATOMIC_RELAXED);
}

/* The NIC has refused a frame, so the estimated debt is raised to that of a full TX ring. */
void weft_pacer_refused(struct weft_pacer *pacer, uint64_t now, unsigned ring_size)
{
	if (!pacer->bql_mbps)
		return;

	const struct weft_token_rate rate = link_rate(pacer, pacer->bql_mbps);
	const double missing = weft_byte_limit_full_ring(&pacer->bql, ring_size) +
			       weft_token_bucket_level(&pacer->link, &rate, now);

	if (missing > 0)
		weft_token_bucket_charge(&pacer->link, &rate, now, (int64_t)missing);
}
