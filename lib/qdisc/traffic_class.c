/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions read the DSCP of an IP frame, and set its ECN mark, behind any VLAN tags. */
#include "qdisc/traffic_class.h"

#include "base/parse.h"

enum {
	ECN_BITS = 3
};

static struct weft_parsed find_ip(const struct rte_mbuf *mbuf)
{
	return weft_find_ip(rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len);
}

unsigned weft_dscp_of(const struct rte_mbuf *mbuf)
{
	const struct weft_parsed parsed = find_ip(mbuf);

	return parsed.ip ? weft_parsed_dscp(&parsed) : 0;
}

bool weft_ecn_mark(struct rte_mbuf *mbuf)
{
	const struct weft_parsed parsed = find_ip(mbuf);
	const unsigned shift = weft_parsed_class_shift(&parsed);
	uint8_t *ip = (uint8_t *)parsed.ip;

	if (!ip || !(ip[1] >> shift & ECN_BITS))
		return false;

	const unsigned added = ~ip[1] & ECN_BITS << shift;
	ip[1] |= added;
	if (!parsed.ip6) { /* The checksum is updated as in RFC 1624. */
		uint8_t *checksum = ip + offsetof(struct rte_ipv4_hdr, hdr_checksum);
		const unsigned sum = (uint16_t)~weft_get16(checksum) + added;

		weft_put16(checksum, ~(sum + (sum >> 16)));
	}
	return true;
}
