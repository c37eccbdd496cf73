/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These are the NAT stages of an outside interface. Their fast path translates whole TCP and UDP
 * packets of known connections. The rest take the slow path, in inbound.c and outbound.c.
 */
#include "nat/stage.h"

#include <weft/trace.h>

#include "iface/net.h"
#include "nat/parse.h"

static __rte_noinline void note_traced(const struct weft_nat *nat, struct weft_batch *batch,
				       weft_lanes lanes, const uint16_t *interfaces,
				       enum weft_flow_end end)
{
	const struct weft_tracking *tracking = weft_tracking(nat->tracker, batch);
	const struct weft_headers *headers = &weft_runner(batch)->headers;
	const weft_lanes translated =
		end == WEFT_FLOW_SRC ? tracking->leaving_translated : tracking->arrived_translated;
	const char *what = end == WEFT_FLOW_SRC ? "source" : "destination";

	lanes = weft_trace_lanes(batch, weft_still_here(batch, lanes));
	weft_for_each_lane(lane, lanes & ~translated)
		weft_trace_note(batch, lane, "no rule of %s translates the %s",
				nat->tracker->net->ifaces[interfaces[lane]].name, what);
	weft_for_each_lane(lane, lanes & translated) {
		const struct weft_nat_rule *rule =
			tracking->connected >> lane & 1
				? weft_nat_rule_of(nat, tracking->flows.flow[lane])
				: NULL;
		struct weft_flow_key key = weft_conntrack_key(tracking, headers, lane, 0);

		if (rule)
			weft_nat_note_rule(nat, rule, batch, lane);
		key.proto = tracking->errors >> lane & 1 ? IPPROTO_NONE : key.proto;
		weft_trace_note(batch, lane, "%s becomes %s", what,
				weft_endpoint_text(&key, end).s);
	}
}

/* Hands lanes to the slow path, one outside interface at a time. */
static __rte_noinline void decide_by_interface(struct weft_nat *nat, struct weft_batch *batch,
					       weft_lanes lanes, const uint16_t *interfaces,
					       enum weft_flow_end end)
{
	while (lanes) {
		const struct weft_nat_job job =
			weft_nat_job(nat, batch, interfaces[__builtin_ctzll(lanes)]);
		weft_lanes group = 0;

		weft_for_each_lane(lane, lanes)
			group |= (weft_lanes)(interfaces[lane] == job.iface) << lane;
		lanes &= ~group;
		if (job.rules)
			(end == WEFT_FLOW_SRC ? weft_nat_outbound : weft_nat_inbound)(&job, group);
	}
}

/* `end` is what gets translated: the source on the way out, the destination on the way in. */
static __rte_always_inline void run(struct weft_nat *nat, struct weft_batch *batch,
				    weft_lanes lanes, const uint16_t *interfaces,
				    enum weft_flow_end end)
{
	const struct weft_runner *runner = weft_runner(batch);
	const struct weft_headers *headers = weft_parse(batch, lanes);
	struct weft_tracking *tracking = weft_tracking(nat->tracker, batch);
	uint16_t wanted[WEFT_LANES];

	lanes = weft_conntrack_track(nat->tracker, batch, lanes & headers->ip4,
				     end == WEFT_FLOW_SRC);
	/* The fast path needs a connection translated at this interface, in this direction. */
	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		wanted[lane] = weft_nat_iface_code(interfaces[lane]) | (end == WEFT_FLOW_DST);

	const weft_lanes common =
		lanes & tracking->connected &
		~(tracking->states[WEFT_INVALID] | tracking->errors | headers->fragments);
	const weft_lanes rest = lanes & ~(*WEFT_PICK(weft_translate_lanes, runner->pipeline->avx2))(
						tracking, batch, common, wanted, end);
	if (rest)
		decide_by_interface(nat, batch, rest, interfaces, end);
	if (unlikely(runner->watched))
		note_traced(nat, batch, lanes, interfaces, end);
}

/* The stages return all their lanes, because the hook takes out those that were dropped. */

weft_lanes weft_nat_prerouting(struct weft_batch *batch, weft_lanes lanes, void *nat)
{
	run(nat, batch, lanes, weft_ingress_interfaces(batch), WEFT_FLOW_DST);
	return lanes;
}

weft_lanes weft_nat_postrouting(struct weft_batch *batch, weft_lanes lanes, void *nat)
{
	run(nat, batch, lanes, weft_egress_interfaces(batch), WEFT_FLOW_SRC);
	return lanes;
}
