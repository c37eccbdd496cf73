/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns what a PMD delivers into whole frames: in one segment, checksummed, and with their tags. */
#include <rte_net.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "port/internal.h"

struct rte_mbuf *weft_mbuf_copy(const struct rte_mbuf *mbuf, struct rte_mempool *pool)
{
	if (mbuf->pkt_len + RTE_PKTMBUF_HEADROOM > rte_pktmbuf_data_room_size(pool))
		return NULL;

	struct rte_mbuf *copy = rte_pktmbuf_alloc(pool);
	if (!copy)
		return NULL;

	char *to = rte_pktmbuf_append(copy, mbuf->pkt_len);
	const void *from = rte_pktmbuf_read(mbuf, 0, mbuf->pkt_len, to);
	if (from && from != to)
		memcpy(to, from, mbuf->pkt_len);
	copy->port = mbuf->port;
	copy->hash = mbuf->hash;
	copy->vlan_tci = mbuf->vlan_tci;
	copy->vlan_tci_outer = mbuf->vlan_tci_outer;
	copy->ol_flags = mbuf->ol_flags & ~(RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL);
	rte_mbuf_dynfield_copy(copy, mbuf);
	return copy;
}

static uint16_t fold(uint32_t sum)
{
	sum = (sum >> 16) + (sum & 0xffff);
	return sum + (sum >> 16);
}

/*
 * A sender that counts on offload leaves the pseudo-header's sum in the checksum field, and no
 * flag says so. If a finished checksum happens to equal that sum, finishing it changes nothing.
 */
static void finish_checksum(struct rte_mbuf *mbuf)
{
	struct rte_net_hdr_lens lens = {0};
	const uint32_t type = rte_net_get_ptype(
		mbuf, &lens, RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK);
	const bool tcp = (type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_TCP;
	uint8_t *ip = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, lens.l2_len);
	uint32_t ip_length, pseudo;

	if (!tcp && (type & RTE_PTYPE_L4_MASK) != RTE_PTYPE_L4_UDP)
		return;
	if (RTE_ETH_IS_IPV4_HDR(type)) {
		ip_length = rte_be_to_cpu_16(((struct rte_ipv4_hdr *)ip)->total_length);
		pseudo = rte_raw_cksum(ip + offsetof(struct rte_ipv4_hdr, src_addr), 8);
	} else {
		ip_length = rte_be_to_cpu_16(((struct rte_ipv6_hdr *)ip)->payload_len) +
			    sizeof(struct rte_ipv6_hdr);
		pseudo = rte_raw_cksum(ip + offsetof(struct rte_ipv6_hdr, src_addr), 32);
	}

	const unsigned at = tcp ? offsetof(struct rte_tcp_hdr, cksum)
				: offsetof(struct rte_udp_hdr, dgram_cksum);
	if (lens.l2_len + ip_length > mbuf->data_len || lens.l3_len + at + 2 > ip_length)
		return;

	uint8_t *l4 = ip + lens.l3_len;
	const uint16_t l4_length = ip_length - lens.l3_len;
	uint16_t checksum = fold(pseudo + rte_cpu_to_be_16(l4_length) +
				 rte_cpu_to_be_16(tcp ? IPPROTO_TCP : IPPROTO_UDP));
	if (memcmp(l4 + at, &checksum, sizeof(checksum)) != 0)
		return;
	checksum = ~rte_raw_cksum(l4, l4_length);
	if (!checksum && !tcp)
		checksum = 0xffff; /* In UDP, zero would mean no checksum (RFC 768). */
	memcpy(l4 + at, &checksum, sizeof(checksum));
}

static bool needs_copy(const struct weft_port *port, const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs > 1 || mbuf->pool != port->device->pool || !RTE_MBUF_DIRECT(mbuf) ||
	       rte_mbuf_refcnt_read(mbuf) > 1;
}

static bool is_outgoing(const struct weft_port *port, const struct rte_mbuf *mbuf)
{
	const struct rte_ether_hdr *ether = rte_pktmbuf_mtod(mbuf, struct rte_ether_hdr *);

	return weft_port_has(port, WEFT_SHARED) && mbuf->data_len >= sizeof(*ether) &&
	       memcmp(&ether->src_addr, &port->device->mac, RTE_ETHER_ADDR_LEN) == 0;
}

/* Returns NULL if it dropped the frame. */
static struct rte_mbuf *fix_up(struct weft_rxq *queue, struct rte_mbuf *mbuf,
			       struct weft_counters *counters)
{
	const struct weft_port *port = queue->port;

	if (is_outgoing(port, mbuf)) {
		weft_rxq_drop(queue, &mbuf, 1, WEFT_DROP_RX_OUTGOING, counters);
		return NULL;
	}
	if (mbuf->pkt_len > port->device->max_frame) {
		weft_count(&queue->too_long, 1);
		weft_rxq_drop(queue, &mbuf, 1, WEFT_DROP_RX_TOO_LONG, counters);
		return NULL;
	}
	if (needs_copy(port, mbuf)) {
		struct rte_mbuf *copy =
			weft_mbuf_copy(mbuf, weft_pools_general(port->device->pools, port->node));

		if (!copy) {
			weft_rxq_drop(queue, &mbuf, 1, WEFT_DROP_RX_NO_BUFFER, counters);
			return NULL;
		}
		rte_pktmbuf_free(mbuf);
		mbuf = copy;
	}
	if (weft_port_has(port, WEFT_PARTIAL_CHECKSUMS)) {
		finish_checksum(mbuf);
		mbuf->ol_flags = 0; /* vhost passes on its guest's requests for offload. */
	}
	return mbuf;
}

unsigned weft_rxq_fix_up(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned count,
			 struct weft_counters *counters)
{
	unsigned kept = 0;

	/*
	 * A PMD that does not copy has touched neither the frame nor the mbuf's second cache line.
	 */
	for (unsigned i = 0; i < count; i++) {
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], void *));
		rte_mbuf_prefetch_part2(mbufs[i]);
	}
	for (unsigned i = 0; i < count; i++) {
		mbufs[kept] = fix_up(queue, mbufs[i], counters);
		kept += mbufs[kept] != NULL;
	}
	return kept;
}

/* The mbuf does not record the tag's EtherType. A NIC strips 802.1Q tags unless told otherwise. */
static void push_tag(struct rte_mbuf *mbuf, uint16_t tci)
{
	const rte_be16_t tag[2] = {RTE_BE16(RTE_ETHER_TYPE_VLAN), rte_cpu_to_be_16(tci)};
	const size_t addresses = offsetof(struct rte_ether_hdr, ether_type);

	/* A received buffer has all of its headroom. */
	mbuf->data_off -= sizeof(tag);
	mbuf->data_len += sizeof(tag);
	mbuf->pkt_len += sizeof(tag);

	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	memmove(frame, frame + sizeof(tag), addresses);
	memcpy(frame + addresses, tag, sizeof(tag));
}

void weft_restore_vlan_tags(struct rte_mbuf **mbufs, unsigned count)
{
	const uint64_t stripped = RTE_MBUF_F_RX_VLAN_STRIPPED | RTE_MBUF_F_RX_QINQ_STRIPPED;

	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];

		if (likely(!(mbuf->ol_flags & stripped)))
			continue;
		if (mbuf->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED)
			push_tag(mbuf, mbuf->vlan_tci);
		if (mbuf->ol_flags & RTE_MBUF_F_RX_QINQ_STRIPPED)
			push_tag(mbuf, mbuf->vlan_tci_outer);
		mbuf->ol_flags &= ~stripped;
	}
}
