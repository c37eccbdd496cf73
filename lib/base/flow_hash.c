/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/flow_hash.h"

#include <rte_ether.h>
#include <rte_hash_crc.h>
#include <rte_ip.h>

#include "base/bytes.h"

static bool has_ports(uint8_t protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP;
}

/* A CRC is linear: without this, routers with different seeds would still split flows alike. */
static uint32_t mix(uint32_t hash)
{
	return (hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) ^ hash >> 15;
}

uint32_t weft_flow_hash(const uint8_t *frame, uint32_t length, uint32_t seed)
{
	uint32_t at = RTE_ETHER_HDR_LEN, hash;
	uint8_t protocol;

	if (length < at)
		return 0;
	while (at + RTE_VLAN_HLEN <= length && (weft_get16(frame + at - 2) == RTE_ETHER_TYPE_VLAN ||
						weft_get16(frame + at - 2) == RTE_ETHER_TYPE_QINQ))
		at += RTE_VLAN_HLEN;

	const uint16_t type = weft_get16(frame + at - 2);
	if (type == RTE_ETHER_TYPE_IPV4 && at + sizeof(struct rte_ipv4_hdr) <= length) {
		const struct rte_ipv4_hdr *ip = (const void *)(frame + at);

		hash = rte_hash_crc_4byte(ip->dst_addr, rte_hash_crc_4byte(ip->src_addr, seed));
		protocol = ip->next_proto_id;
		if (ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK))
			at = length;
		at += rte_ipv4_hdr_len(ip);
	} else if (type == RTE_ETHER_TYPE_IPV6 && at + sizeof(struct rte_ipv6_hdr) <= length) {
		const struct rte_ipv6_hdr *ip = (const void *)(frame + at);
		uint64_t addresses[4];

		memcpy(addresses, frame + at + offsetof(struct rte_ipv6_hdr, src_addr), 32);
		hash = rte_hash_crc(addresses, sizeof(addresses), seed);
		protocol = ip->proto;
		at += sizeof(*ip);
	} else {
		uint64_t macs[2] = {0};

		memcpy(macs, frame, 2 * RTE_ETHER_ADDR_LEN);
		return mix(rte_hash_crc(macs, sizeof(macs), seed));
	}
	if (has_ports(protocol) && at + 4 <= length) {
		uint32_t ports;

		memcpy(&ports, frame + at, sizeof(ports));
		hash = rte_hash_crc_4byte(ports, hash);
	}
	return mix(rte_hash_crc_1byte(protocol, hash));
}
