/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This classifies packets for a qdisc: it finds their length, flow hash, band, VLAN and TX queue.
 */
#include "qdisc/packet.h"

#include <weft/qdisc.h>

#include "base/flow_hash.h"
#include "base/parse.h"
#include "qdisc/traffic_class.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* One wide multiplication mixes the whole five-tuple, where weft_flow_hash() takes four in turn. */
static uint16_t hash_ip4(const void *addresses, uint32_t ports, uint8_t protocol, uint64_t seed)
{
	uint64_t both;

	memcpy(&both, addresses, sizeof(both));

	const unsigned __int128 product = (unsigned __int128)(both ^ seed) *
					  (((uint64_t)protocol << 32 | ports) ^ GOLDEN_RATIO);
	return (uint16_t)(product >> 64) ^ (uint64_t)product >> 48;
}

static __rte_noinline uint16_t hash_any_frame(const uint8_t *frame, uint32_t length, uint64_t seed)
{
	const struct weft_parsed parsed = weft_find_ip(frame, length);

	if (!parsed.ip || parsed.ip6)
		return weft_flow_hash(frame, length, seed) >> 16;

	/* Only a first fragment has ports, so no fragment is hashed by them. */
	const struct weft_parsed ip4 = weft_parse_frame(frame, length);
	return hash_ip4(weft_parsed_source(&ip4),
			ip4.payload.fragment ? 0 : weft_parsed_ports(&ip4), ip4.payload.protocol,
			seed);
}

/*
 * A whole TCP or UDP packet in IPv4 without options has its fields at fixed places, which saves
 * parsing it. The NIC's hash will not do, as the flows of one RX queue share some of its bits.
 */
static __rte_always_inline uint16_t hash_flow(const struct rte_mbuf *mbuf, uint64_t seed)
{
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	const unsigned tag = weft_get16(frame + 2 * RTE_ETHER_ADDR_LEN) == RTE_ETHER_TYPE_VLAN
				     ? RTE_VLAN_HLEN
				     : 0;
	const uint8_t *start = frame + RTE_ETHER_HDR_LEN + tag;
	const struct rte_ipv4_hdr *ip = (const void *)start;

	if (unlikely(mbuf->data_len < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + sizeof(*ip) + 4 ||
		     weft_get16(start - RTE_ETHER_TYPE_LEN) != RTE_ETHER_TYPE_IPV4 ||
		     ip->version_ihl != RTE_IPV4_VHL_DEF ||
		     ip->fragment_offset &
			     RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK) ||
		     (ip->next_proto_id != IPPROTO_UDP && ip->next_proto_id != IPPROTO_TCP)))
		return hash_any_frame(frame, mbuf->data_len, seed);
	return hash_ip4(&ip->src_addr, weft_get_word(start + sizeof(*ip)), ip->next_proto_id, seed);
}

/* These code points are from RFC 8622 and RFC 4594. */
enum {
	DSCP_LE = 1,
	DSCP_CS1 = 8,
	DSCP_CS5 = 40,
};

static enum weft_qdisc_band band_of(const struct rte_mbuf *mbuf, uint8_t marked, bool by_dscp)
{
	if (marked == WEFT_BAND_URGENT)
		return WEFT_QDISC_BAND_URGENT;
	if (marked == WEFT_BAND_BACKGROUND)
		return WEFT_QDISC_BAND_BACKGROUND;
	if (!by_dscp)
		return WEFT_QDISC_BAND_NORMAL;

	const unsigned dscp = weft_dscp_of(mbuf);
	if (dscp >= DSCP_CS5)
		return WEFT_QDISC_BAND_URGENT;
	return dscp == DSCP_LE || dscp == DSCP_CS1 ? WEFT_QDISC_BAND_BACKGROUND
						   : WEFT_QDISC_BAND_NORMAL;
}

static void choose_band_and_txq(const struct weft_qdisc_classifier *classifier,
				struct weft_qdisc_packet *packet)
{
	const uint32_t mark = weft_mark_get(packet->mbuf);
	const uint8_t marked_txq = mark >> 8;

	packet->band = band_of(packet->mbuf, mark, classifier->by_dscp);
	if (marked_txq)
		packet->txq = (marked_txq - 1u) % classifier->tx_queues;
}

/* Returns the union of the mbufs' flags. `by_vlan` is a constant, so each use gets its own loop. */
static __rte_always_inline uint64_t describe(const struct weft_qdisc_classifier *classifier,
					     struct rte_mbuf *const *mbufs, unsigned count,
					     unsigned txq, struct weft_qdisc_packet *packets,
					     bool by_vlan)
{
	const uint64_t seed = classifier->seed;
	const bool by_flow = classifier->by_flow;
	uint64_t flags = 0;

	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		const unsigned vlan = by_vlan ? weft_qdisc_shaped_vlan(classifier, mbuf) : 0;

		flags |= mbuf->ol_flags;
		packets[i] = (struct weft_qdisc_packet){
			.mbuf = mbuf,
			.length = mbuf->pkt_len + !mbuf->pkt_len,
			.flow_hash = by_flow || vlan ? hash_flow(mbuf, seed) : 0,
			.vlan = vlan,
			.band = WEFT_QDISC_BAND_NORMAL,
			.txq = txq,
		};
	}
	return flags;
}

void weft_qdisc_classify(const struct weft_qdisc_classifier *classifier,
			 struct rte_mbuf *const *mbufs, unsigned count, unsigned txq,
			 struct weft_qdisc_packet *packets)
{
	const uint64_t flags = classifier->by_vlan
				       ? describe(classifier, mbufs, count, txq, packets, true)
				       : describe(classifier, mbufs, count, txq, packets, false);

	if (classifier->by_dscp || flags & RTE_MBUF_F_RX_FDIR_ID)
		for (unsigned i = 0; i < count; i++)
			choose_band_and_txq(classifier, &packets[i]);
}
