/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the calls with which a stage drops, takes, redirects, allocates or injects packets. */
#include "pipeline/runner.h"

const struct weft_drop_name weft_pipeline_drop_names[] = {
	{"stage", "an added stage did not let it on, and gave no reason"},
	{"inject-full", "the queue of new packets was full"},
	{"no-such-port", "a stage sent it to a port index out of range"},
	{"chained", "a stage redirected, or injected as received, a frame of several segments"},
	{"shutdown", "still held when its worker stopped"},
	{"interface-gone", "its interface was deleted or moved while it waited"},
	{"nesting", "entered or left too many tunnels, as in a routing loop"},
	{NULL},
};

/*
 * Counts a drop against the egress interface once that is known, or else against the ingress one. A
 * packet that the router made and never routed belongs to no interface.
 */
static void count_for_iface(struct weft_runner *runner, unsigned lane)
{
	if (runner->marks.outbound & weft_bit(lane))
		weft_count(&runner->drops[weft_output_of(runner, lane).iface].tx, 1);
	else if (runner->batch.port != WEFT_NO_PORT)
		weft_count(&runner->drops[runner->iface[lane]].rx, 1);
}

void weft_drop(struct weft_batch *batch, weft_lanes lanes, unsigned reason)
{
	struct weft_runner *runner = weft_runner(batch);

	lanes &= ~(runner->marks.dropped | runner->marks.taken);
	runner->marks.dropped |= lanes;
	reason = reason < WEFT_MAX_DROP_REASONS ? reason : WEFT_DROP_BY_STAGE;
	weft_for_each_lane(lane, lanes) {
		weft_count_drop(&runner->counters, batch->mbuf[lane], batch->port, reason);
		count_for_iface(runner, lane);
	}
}

void weft_take(struct weft_batch *batch, weft_lanes lanes)
{
	weft_keep(batch, lanes, &weft_runner(batch)->counters.delivered);
}

void weft_redirect(struct weft_batch *batch, weft_lanes lanes)
{
	weft_marks(batch)->redirected |= lanes;
}

void weft_refresh(struct weft_batch *batch, unsigned lane)
{
	batch->frame[lane] = rte_pktmbuf_mtod(batch->mbuf[lane], uint8_t *);
	batch->length[lane] = batch->mbuf[lane]->pkt_len;
	weft_forget_headers(batch, weft_bit(lane));
}

const uint16_t *weft_ingress_interfaces(const struct weft_batch *batch)
{
	return ((const struct weft_runner *)batch)->iface;
}

const uint16_t *weft_egress_interfaces(struct weft_batch *batch)
{
	struct weft_runner *runner = weft_runner(batch);

	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		runner->egress_iface[lane] = batch->egress[lane];
	weft_for_each_lane(lane, runner->marks.tx_virtual)
		runner->egress_iface[lane] = runner->output[lane].iface;
	return runner->egress_iface;
}

/* A scratch column is cleared when a batch first uses it, so other batches pay nothing. */
struct weft_scratch_column *weft_scratch(struct weft_batch *batch, unsigned number)
{
	struct weft_runner *runner = weft_runner(batch);

	if (!(runner->marks.scratch_used & weft_bit(number)))
		runner->scratch[number].lanes = 0;
	runner->marks.scratch_used |= weft_bit(number);
	return &runner->scratch[number];
}

struct rte_mbuf *weft_alloc(struct weft_batch *batch)
{
	struct rte_mempool *pool = weft_observe(weft_runner(batch)->pipeline->pools[batch->worker]);

	return pool ? rte_pktmbuf_alloc(pool) : NULL;
}

void weft_drop_held(struct weft_counters *counters, struct rte_mbuf *mbuf, unsigned reason)
{
	weft_count(&counters->held, -1);
	weft_drop_mbufs(counters, &mbuf, 1, WEFT_NO_PORT, reason);
}

void weft_release(struct weft_batch *batch, const struct weft_injected *packet)
{
	struct weft_runner *runner = weft_runner(batch);

	if (packet->port >= WEFT_MAX_PORTS && packet->port != WEFT_NO_PORT)
		weft_drop_held(&runner->counters, packet->mbuf, WEFT_DROP_NO_SUCH_PORT);
	else if (packet->node == WEFT_NODE_ETH_INPUT && rte_pktmbuf_linearize(packet->mbuf) != 0)
		weft_drop_held(&runner->counters, packet->mbuf, WEFT_DROP_CHAINED);
	else if (runner->inject_tail - runner->inject_head == WEFT_INJECT_SIZE)
		weft_drop_held(&runner->counters, packet->mbuf, WEFT_DROP_INJECT_FULL);
	else
		runner->injected[runner->inject_tail++ % WEFT_INJECT_SIZE] = *packet;
}

void weft_generate(struct weft_batch *batch, struct weft_injected packet)
{
	packet.generation = weft_generation(weft_runner(batch)->pipeline, packet.iface);
	weft_count(&weft_runner(batch)->counters.generated, 1);
	weft_count(&weft_runner(batch)->counters.held, 1);
	weft_release(batch, &packet);
}

void weft_inject(struct weft_batch *batch, enum weft_entry entry, unsigned port,
		 struct rte_mbuf *mbuf)
{
	struct weft_injected packet = {.mbuf = mbuf, .port = WEFT_NO_PORT};

	/* The mbuf may be reused, so the offload flags of its previous packet are cleared. */
	mbuf->ol_flags &=
		~(RTE_MBUF_F_TX_OFFLOAD_MASK | RTE_MBUF_F_RX_LRO | RTE_MBUF_F_RX_RSS_HASH);
	packet.iface = RTE_MIN(port, (unsigned)WEFT_MAX_PORTS);
	if (entry == WEFT_ENTRY_ROUTE) {
		packet.node = WEFT_NODE_IP_OUTPUT;
		packet.iface = port < WEFT_MAX_PORTS ? port : WEFT_NO_IFACE;
	} else if (entry == WEFT_ENTRY_TRANSMIT && port < WEFT_MAX_PORTS) {
		packet.node = WEFT_NODE_LINK_OUTPUT;
	} else {
		packet.node = WEFT_NODE_ETH_INPUT;
		packet.port = packet.iface;
	}
	weft_generate(batch, packet);
}
