/* SPDX-License-Identifier: BSD-3-Clause */
/* What any thread may do with one flow. */
#include "flow_table/table.h"

void weft_flow_retire(struct weft_flow_table *table, uint32_t number)
{
	uint32_t first = weft_observe(table->ended);

	do
		weft_publish(table->links[number], first);
	while (!__atomic_compare_exchange_n(&table->ended, &first, number, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
}

bool weft_flow_end(struct weft_flow_table *table, struct weft_flow *flow, uint32_t stamp)
{
	if (!__sync_bool_compare_and_swap(&flow->stamp, stamp,
					  stamp ^ WEFT_STAMP_LIVE ^ WEFT_STAMP_ENDED))
		return false;
	__atomic_sub_fetch(&table->charged, 1, __ATOMIC_RELAXED);
	weft_flow_retire(table, weft_flow_number(table, flow));
	return true;
}

bool weft_flow_remove(struct weft_flow_table *table, struct weft_flow *flow)
{
	for (uint32_t stamp; (stamp = weft_observe(flow->stamp)) & WEFT_STAMP_LIVE;)
		if (weft_flow_end(table, flow, stamp))
			return true;
	return false;
}

bool weft_flow_set_timer(struct weft_flow_table *table, struct weft_flow *flow, unsigned from,
			 unsigned to)
{
	const uint32_t wanted = weft_observe(table->now) | WEFT_STAMP_LIVE | to % WEFT_FLOW_TIMERS;

	for (uint32_t stamp;
	     (uint8_t)(stamp = weft_observe(flow->stamp)) == (WEFT_STAMP_LIVE | from);)
		if (stamp == wanted || __sync_bool_compare_and_swap(&flow->stamp, stamp, wanted))
			return true;
	return false;
}

void weft_flow_touch(struct weft_flow_table *table, struct weft_flow *flow)
{
	const unsigned timer = weft_flow_get_timer(flow);

	/* If this fails, another worker has just restarted the timer or ended the flow. */
	weft_flow_set_timer(table, flow, timer, timer);
}

unsigned weft_flow_get_timer(const struct weft_flow *flow)
{
	return weft_observe(flow->stamp) & WEFT_STAMP_TIMER;
}

uint32_t weft_flow_idle_seconds(const struct weft_flow_table *table, const struct weft_flow *flow)
{
	return weft_stamp_age(table, weft_observe(flow->stamp));
}

struct weft_flow_key weft_flow_get_key(const struct weft_flow_table *table,
				       const struct weft_flow *flow, bool reply)
{
	const struct weft_tuple *tuple = weft_flow_tuple(flow, reply);
	struct weft_flow_key key = {{tuple->src},	   {tuple->dst},    tuple->ports,
				    weft_flow_proto(flow), flow->kind >> 8, weft_flow_zone(flow)};

	if (key.family == WEFT_IP6) {
		const struct weft_flow_ip6 *rest = &table->ip6[weft_flow_number(table, flow)];

		memcpy(key.src + 1, reply ? rest->dst : rest->src, sizeof(rest->src));
		memcpy(key.dst + 1, reply ? rest->src : rest->dst, sizeof(rest->dst));
	}
	return key;
}
