/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Generic segmentation offload (GSO) splits a large TCP packet, which GRO has merged or the
 * application has sent, into segments. Each is a copy. They are linked into a list that takes the
 * packet's lane (its place in the batch), so they leave in order.
 *
 * Neither rte_gso nor the NIC's TSO is used, because chained mbufs and TX offloads both turn off
 * the driver's vector TX path.
 */
#include <rte_tcp.h>

#include "ip/segments.h"
#include "ip/stage.h"

static void adjust_headers(uint8_t *ip, uint8_t *tcp, unsigned index, unsigned offset, bool last)
{
	if (weft_is_ip4(ip))
		weft_put16(ip + WEFT_IP4_ID, weft_get16(ip + WEFT_IP4_ID) + index);
	weft_put32(tcp + WEFT_TCP_SEQUENCE, weft_get32(tcp + WEFT_TCP_SEQUENCE) + offset);
	if (index)
		tcp[WEFT_TCP_FLAGS] &= ~RTE_TCP_CWR_FLAG;
	if (!last)
		tcp[WEFT_TCP_FLAGS] &= ~(RTE_TCP_PSH_FLAG | RTE_TCP_FIN_FLAG);
}

/* Returns a drop reason, or WEFT_DROP_NOTHING if the segments have replaced the packet. */
static unsigned segment_packet(struct weft_router *router, struct weft_batch *batch, unsigned lane)
{
	struct weft_ip_worker *worker = weft_ip_worker(router, batch);
	const unsigned link_size = weft_link_size(batch, lane);
	const uint8_t *whole = batch->frame[lane] + WEFT_L3;
	const struct weft_payload payload = weft_ip_first_payload(whole);
	const unsigned headers = payload.start + weft_tcp_header_size(whole + payload.start);
	const int mss = RTE_MIN((int)batch->mbuf[lane]->tso_segsz,
				worker->egress[lane].max_frame - WEFT_L3 - (int)headers);
	struct weft_segments list = weft_segments_start(batch, lane, link_size + headers);
	unsigned offset = 0;

	/* A stage may have changed the packet since GRO merged it, so it is checked again. */
	if (payload.protocol != IPPROTO_TCP || payload.end < headers ||
	    link_size + headers > batch->mbuf[lane]->data_len ||
	    WEFT_L3 + payload.end > batch->length[lane])
		return WEFT_DROP_L4_MALFORMED;
	if (mss <= 0)
		return WEFT_DROP_TOO_BIG;
	do {
		const unsigned left = payload.end - headers - offset;
		const unsigned part = RTE_MIN(left, (unsigned)mss);
		struct rte_mbuf *piece = weft_segments_add(&list, 0, offset, part);

		if (!piece)
			return WEFT_DROP_NO_BUFFER;

		uint8_t *ip = rte_pktmbuf_mtod_offset(piece, uint8_t *, link_size);
		adjust_headers(ip, ip + payload.start, list.count - 1, offset, part == left);
		weft_ip_resize(ip, headers + part);
		weft_payload_set_checksum(piece, ip, WEFT_TCP_CHECKSUM);
		offset += part;
	} while (headers + offset < payload.end);
	/* The router's own next packet must not repeat the IPv4 ID of one of these segments. */
	worker->ids_used += list.count - 1;
	weft_segments_finish(&list);
	return WEFT_DROP_NOTHING;
}

static void gso(struct weft_batch *batch, weft_lanes lanes, void *router)
{
	weft_for_each_lane(lane, lanes)
		weft_drop_or_pass(batch, lane, segment_packet(router, batch, lane),
				  weft_node_after_cut(batch, lane));
}

const struct weft_node weft_gso = {.name = "gso", .run = gso, .next = WEFT_TO(TRANSMIT)};
