/* SPDX-License-Identifier: BSD-3-Clause */
/* What several stages do to a whole frame. */
#include "ip/stage.h"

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

void weft_pass_by_type(struct weft_batch *batch, unsigned lane)
{
	switch (weft_get16(batch->frame[lane] + WEFT_ETH_TYPE)) {
	case RTE_ETHER_TYPE_IPV4:
		weft_pass(batch, weft_bit(lane), WEFT_NODE_IP4_INPUT);
		break;
	case RTE_ETHER_TYPE_IPV6:
		weft_pass(batch, weft_bit(lane), WEFT_NODE_IP6_INPUT);
		break;
	case RTE_ETHER_TYPE_ARP:
		weft_pass(batch, weft_bit(lane), WEFT_NODE_ARP);
		break;
	default:
		weft_drop(batch, weft_bit(lane), WEFT_DROP_ETHERTYPE);
	}
}
