/* SPDX-License-Identifier: BSD-3-Clause */
#include "qdisc/traffic_class.h"

#include <rte_ether.h>
#include <rte_ip.h>

#include "base/bytes.h"

enum {
	ECN_BITS = 3
};

/* The whole fixed IP header, or NULL. `shift` places the class in its first 16 bits. */
static uint8_t *find_ip(const struct rte_mbuf *mbuf, unsigned *shift)
{
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

	for (unsigned at = RTE_ETHER_HDR_LEN; at + sizeof(struct rte_ipv4_hdr) <= mbuf->data_len;
	     at += RTE_VLAN_HLEN) {
		switch (weft_get16(frame + at - 2)) {
		case RTE_ETHER_TYPE_VLAN:
		case RTE_ETHER_TYPE_QINQ:
			continue;
		case RTE_ETHER_TYPE_IPV4:
			*shift = 0;
			return frame + at;
		case RTE_ETHER_TYPE_IPV6:
			*shift = 4;
			return at + sizeof(struct rte_ipv6_hdr) <= mbuf->data_len ? frame + at
										  : NULL;
		default:
			return NULL;
		}
	}
	return NULL;
}

unsigned weft_dscp_of(const struct rte_mbuf *mbuf)
{
	unsigned shift;
	const uint8_t *ip = find_ip(mbuf, &shift);

	return ip ? (uint8_t)(weft_get16(ip) >> shift) >> 2 : 0;
}

bool weft_ecn_mark(struct rte_mbuf *mbuf)
{
	unsigned shift;
	uint8_t *ip = find_ip(mbuf, &shift);

	if (!ip || !(ip[1] >> shift & ECN_BITS))
		return false;

	const unsigned added = ~ip[1] & ECN_BITS << shift;
	ip[1] |= added;
	if (shift == 0) { /* IPv4: update the checksum as in RFC 1624 */
		uint8_t *checksum = ip + offsetof(struct rte_ipv4_hdr, hdr_checksum);
		const unsigned sum = (uint16_t)~weft_get16(checksum) + added;

		weft_put16(checksum, ~(sum + (sum >> 16)));
	}
	return true;
}
