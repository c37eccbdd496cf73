/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions pad, shorten and copy frames, and find the interface that they came in by. */
#include <weft/qdisc.h>

#include "iface/stage.h"
#include "pipeline/recirculate.h"

void weft_pad(struct rte_mbuf *mbuf)
{
	if (mbuf->pkt_len >= WEFT_MIN_FRAME)
		return;

	const unsigned missing = WEFT_MIN_FRAME - mbuf->pkt_len;
	char *tail = rte_pktmbuf_append(mbuf, missing);

	if (tail)
		memset(tail, 0, missing);
}

void weft_shorten(struct rte_mbuf *mbuf, unsigned length)
{
	struct rte_mbuf *last = mbuf;

	if (length >= mbuf->pkt_len)
		return;
	mbuf->pkt_len = length;
	for (mbuf->nb_segs = 1; length > last->data_len; mbuf->nb_segs++) {
		length -= last->data_len;
		last = last->next;
	}
	last->data_len = length;
	rte_pktmbuf_free(last->next);
	last->next = NULL;
}

void weft_fit(struct weft_batch *batch, unsigned lane, unsigned length)
{
	weft_shorten(batch->mbuf[lane], length);
	weft_pad(batch->mbuf[lane]);
	weft_refresh(batch, lane);
}

unsigned weft_vlan_of(const struct weft_batch *batch, unsigned lane)
{
	const struct weft_runner *runner = (const struct weft_runner *)batch;
	const struct weft_net *net = runner->pipeline->slots[WEFT_NODE_VLAN_INPUT].context;
	const unsigned iface = runner->iface[lane];

	return iface < WEFT_MAX_INTERFACES ? weft_observe(net->ifaces[iface].vlan) : 0;
}

/* Returns the interface's VLAN that a frame's first tag names, or 0. */
static unsigned vlan_for(const struct weft_iface *iface, const uint8_t *frame)
{
	const uint16_t *vlans = weft_observe(iface->vlans);

	if (!vlans || weft_get16(frame + WEFT_ETH_TYPE) != RTE_ETHER_TYPE_VLAN)
		return 0;
	return weft_observe(vlans[weft_get16(frame + WEFT_L3) & RTE_ETHER_MAX_VLAN_ID]) &
	       WEFT_VLAN_IFACE;
}

/* It takes the steps of interface-input: a VLAN comes first, and then a bond or bridge. */
unsigned weft_routing_iface(const struct weft_net *net, unsigned index, const uint8_t *frame)
{
	while (index != WEFT_NO_IFACE) {
		const struct weft_iface *iface = &net->ifaces[index];
		const unsigned vlan = frame ? vlan_for(iface, frame) : 0;
		const unsigned master = weft_observe(iface->master);

		if (vlan) {
			index = vlan;
			frame += RTE_VLAN_HLEN;
		} else if (master != WEFT_NO_IFACE && weft_observe(iface->master_node)) {
			index = master;
		} else {
			break;
		}
	}
	return index;
}

unsigned weft_ingress_iface_of(const struct weft_net *net, struct weft_batch *batch, unsigned lane)
{
	const unsigned index = weft_runner(batch)->iface[lane];

	/* A tag on a routed frame that is leaving is that of its egress interface. */
	if (weft_is_routed_out(net, batch, lane))
		return index;
	return weft_routing_iface(net, index, batch->frame[lane]);
}

bool weft_is_routed_out(const struct weft_net *net, struct weft_batch *batch, unsigned lane)
{
	const unsigned index = weft_runner(batch)->iface[lane];

	return weft_marks(batch)->outbound & weft_bit(lane) &&
	       (index == WEFT_NO_IFACE || !weft_observe(net->ifaces[index].master_node));
}

void weft_queue_copy(struct weft_batch *batch, unsigned lane, struct weft_injected copy)
{
	struct weft_runner *runner = weft_runner(batch);

	copy.mbuf = batch->mbuf[lane]->nb_segs == 1 ? weft_alloc(batch) : NULL;
	copy.nesting = weft_nesting_of(runner, lane);

	char *frame = copy.mbuf ? rte_pktmbuf_append(copy.mbuf, batch->length[lane]) : NULL;
	if (!frame) {
		rte_pktmbuf_free(copy.mbuf);
		weft_count(&runner->counters.generated, 1);
		weft_count(&runner->counters.drops[WEFT_DROP_NO_BUFFER], 1);
		return;
	}
	memcpy(frame, batch->frame[lane], batch->length[lane]);
	weft_mark_set(copy.mbuf, weft_mark_get(batch->mbuf[lane]));
	weft_generate(batch, copy);
}
