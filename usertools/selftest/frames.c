/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds test frames, sends them, and compares what arrives with what was sent. */
#include <unistd.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "base/addr.h"
#include "base/time.h"
#include "cable.h"

#define MAGIC 0x74666577
#define REPEAT_MS 250

/* It ends each frame, so that it is found even if a tag was added or removed. */
struct trailer {
	uint32_t magic;
	uint16_t serial, index;
};

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
	memcpy(at, bytes, size);
	return at + size;
}

static uint8_t *put16(uint8_t *at, uint16_t value)
{
	return put(at, &(rte_be16_t){rte_cpu_to_be_16(value)}, sizeof(value));
}

static uint8_t *put_ip4(uint8_t *at, const struct frame *frame)
{
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(frame->ip_length),
		.time_to_live = 1,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = rte_cpu_to_be_32(RTE_IPV4(198u, 18, 0, 1) + frame->flow),
		.dst_addr = RTE_BE32(RTE_IPV4(198u, 19, 0, 1)),
	};

	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	return put(put16(at, RTE_ETHER_TYPE_IPV4), &ip, sizeof(ip));
}

static uint8_t *put_ip6(uint8_t *at, const struct frame *frame)
{
	const uint8_t source[16] = {0x20, 1, 0, 2, [14] = 1, frame->flow};
	const uint8_t destination[16] = {0x20, 1, 0, 2, [15] = 1};
	struct rte_ipv6_hdr ip = {
		.vtc_flow = RTE_BE32(6 << 28),
		.payload_len = rte_cpu_to_be_16(frame->ip_length - sizeof(ip)),
		.proto = IPPROTO_UDP,
		.hop_limits = 1,
	};

	memcpy(&ip.src_addr, source, sizeof(source));
	memcpy(&ip.dst_addr, destination, sizeof(destination));
	return put(put16(at, RTE_ETHER_TYPE_IPV6), &ip, sizeof(ip));
}

struct rte_mbuf *frame_build(const struct direction *way, const struct frame *frame, unsigned index)
{
	const struct trailer trailer = {MAGIC, way->cable->serial, index};
	const unsigned link_header = RTE_ETHER_HDR_LEN + (frame->tci ? RTE_VLAN_HLEN : 0);
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(way->from->device->pool);

	if (!mbuf)
		return NULL;

	uint8_t *at = (uint8_t *)rte_pktmbuf_append(mbuf, link_header + frame->ip_length);
	uint8_t *ip = at + link_header, *end = ip + frame->ip_length;

	at = put(at, weft_mac_is_zero(&frame->destination) ? &way->to->mac : &frame->destination,
		 RTE_ETHER_ADDR_LEN);
	at = put(at, &way->from->mac, RTE_ETHER_ADDR_LEN);
	if (frame->tci)
		at = put16(put16(at, RTE_ETHER_TYPE_VLAN), frame->tci);

	uint8_t *udp = (frame->ip6 ? put_ip6 : put_ip4)(at, frame);
	at = put16(put16(udp, FIRST_SOURCE_PORT + frame->flow), DISCARD_PORT);
	at = put16(put16(at, end - udp), 0);
	for (; at < end; at++)
		*at = at - udp;
	put(end - sizeof(trailer), &trailer, sizeof(trailer));

	const uint16_t checksum = frame->ip6 ? rte_ipv6_udptcp_cksum((void *)ip, udp)
					     : rte_ipv4_udptcp_cksum((void *)ip, udp);
	put(udp + offsetof(struct rte_udp_hdr, dgram_cksum), &checksum, sizeof(checksum));
	return mbuf;
}

int frame_index(const struct cable *cable, const struct rte_mbuf *mbuf)
{
	struct trailer trailer;

	if (mbuf->data_len < sizeof(trailer))
		return -1;
	memcpy(&trailer, rte_pktmbuf_mtod_offset(mbuf, void *, mbuf->data_len - sizeof(trailer)),
	       sizeof(trailer));
	return trailer.magic == MAGIC && trailer.serial == cable->serial ? trailer.index : -1;
}

void send_frame(const struct direction *way, const struct frame *frame, unsigned index)
{
	struct rte_mbuf *mbuf = frame_build(way, frame, index);

	if (mbuf && !weft_txq_send(way->from->txq, &mbuf, 1, &way->cable->counters))
		rte_pktmbuf_free(mbuf);
}

static void note_arrival(const struct direction *way, struct frame *frame, unsigned index,
			 const struct rte_mbuf *mbuf, unsigned queue)
{
	struct rte_mbuf *sent = frame_build(way, frame, index);

	if (!sent)
		return;
	frame->arrived = true;
	frame->queue = queue;
	frame->altered |= mbuf->data_len != sent->data_len ||
			  memcmp(rte_pktmbuf_mtod(mbuf, void *), rte_pktmbuf_mtod(sent, void *),
				 sent->data_len) != 0;
	rte_pktmbuf_free(sent);
}

static unsigned receive(const struct direction *way, struct frame *frames, unsigned count)
{
	struct rte_mbuf *mbufs[BURST];
	unsigned ours = 0;

	for (unsigned queue = 0; queue < way->to->rx_queues; queue++) {
		const unsigned polled =
			weft_rxq_poll(&way->to->rxq[queue], mbufs, BURST, &way->cable->counters);

		for (unsigned i = 0; i < polled; i++) {
			const int index = frame_index(way->cable, mbufs[i]);

			ours += index >= 0;
			if (index >= 0 && (unsigned)index < count)
				note_arrival(way, &frames[index], index, mbufs[i], queue);
		}
		rte_pktmbuf_free_bulk(mbufs, polled);
	}
	return ours;
}

unsigned drain(const struct direction *way)
{
	return receive(way, NULL, 0);
}

static unsigned count_arrivals(const struct frame *frames, unsigned count)
{
	unsigned arrived = 0;

	for (unsigned i = 0; i < count; i++)
		arrived += frames[i].arrived;
	return arrived;
}

unsigned exchange(const struct direction *way, struct frame *frames, unsigned count,
		  unsigned patience_ms)
{
	uint64_t deadline = weft_now_ms() + patience_ms, repeat = 0;
	unsigned arrived = 0;

	way->cable->serial++;
	for (unsigned i = 0; i < count; i++)
		frames[i].arrived = frames[i].altered = false;
	while (arrived < count && weft_now_ms() < deadline) {
		cable_service(way->cable);
		if (weft_now_ms() >= repeat) {
			for (unsigned i = 0; i < count; i++)
				if (!frames[i].arrived)
					send_frame(way, &frames[i], i);
			repeat = weft_now_ms() + REPEAT_MS;
		}
		if (!receive(way, frames, count))
			usleep(1000);
		if (count_arrivals(frames, count) > arrived) {
			arrived = count_arrivals(frames, count);
			repeat = weft_now_ms() + REPEAT_MS;
			deadline = weft_now_ms() + patience_ms;
		}
	}
	return arrived;
}
