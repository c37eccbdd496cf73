/* SPDX-License-Identifier: BSD-3-Clause */
/* The filter stage. */
#include "filter/filter.h"

#include "base/bits.h"
#include "base/counters.h"

/* Counts the lanes that a rule has won, and returns those that it drops. */
static weft_lanes decide(const struct weft_filter_entry *entry, const struct weft_batch *batch,
			 weft_lanes lanes)
{
	struct weft_filter_count *count = &entry->counts[batch->worker * WEFT_SHELF_SIZE];
	uint64_t bytes = 0;

	weft_for_each_lane(lane, lanes)
		bytes += batch->length[lane];
	weft_count(&count->packets, weft_count_bits(lanes));
	weft_count(&count->bytes, bytes);
	return entry->action == WEFT_FILTER_DROP ? lanes : 0;
}

/* Returns the lanes to drop, and leaves in `open` those that only the classifier can decide. */
static weft_lanes screen(const struct weft_filter *filter, const struct weft_filter_view *view,
			 const struct weft_batch *batch, weft_lanes *open)
{
	struct weft_screening result;
	weft_lanes dropped = 0;

	filter->run_screen(&view->screen, batch, *open, &result);

	weft_lanes unmatched = *open & result.plain;
	*open &= ~result.plain & (view->has_ip6 ? UINT64_MAX : ~result.ip6);
	for (unsigned i = 0; i < view->screen.count; i++) {
		const struct weft_screen_rule *rule = &view->screen.rules[i];
		const weft_lanes won = unmatched & result.matches[i];

		unmatched &= ~won;
		if (rule->partial)
			*open |= won;
		else if (won)
			dropped |= decide(rule->owner, batch, won);
	}
	return dropped;
}

static __rte_noinline weft_lanes classify(const struct weft_filter *filter,
					  const struct weft_filter_view *view,
					  struct weft_batch *batch, weft_lanes lanes)
{
	struct weft_key keys[WEFT_LANES];
	void *entries[WEFT_LANES];
	weft_lanes evasive = 0, dropped = 0;

	weft_for_each_lane(lane, lanes) {
		struct weft_key *key = &keys[lane];

		weft_key_extract(key, batch->frame[lane], batch->length[lane]);
		if (unlikely(key->flags & WEFT_KEY_EVASIVE) &&
		    view->inspects[!!(key->flags & WEFT_KEY_IP6)])
			evasive |= weft_bit(lane);
	}
	if (evasive)
		weft_drop(batch, evasive, filter->parts.drop_evasive);

	const weft_lanes matched = weft_classifier_lookup(weft_observe(filter->classifier), keys,
							  lanes & ~evasive, entries);
	weft_for_each_lane(lane, matched)
		dropped |= decide(entries[lane], batch, weft_bit(lane));
	return dropped;
}

weft_lanes weft_filter_run(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_filter *filter = context;
	const struct weft_filter_view *view = weft_observe(filter->view);
	weft_lanes open = lanes, dropped = 0;

	if (view->screened)
		dropped = screen(filter, view, batch, &open);
	if (open)
		dropped |= classify(filter, view, batch, open);
	if (dropped)
		weft_drop(batch, dropped, filter->parts.drop_by_rule);
	return lanes; /* the hook takes out what was dropped */
}
