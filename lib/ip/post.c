/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread has no TX queue, so it posts its frames to a ring that a worker sends from. */
#include "ip/post.h"

#include "ip/headers.h"

struct rte_mbuf *weft_post_alloc(const struct weft_net *net, bool urgent)
{
	const struct weft_pipeline *pipeline = net->pipeline;
	const unsigned reserve = urgent ? 0 : WEFT_POSTED_SIZE / 2;

	if (rte_ring_free_count(pipeline->posted) <= reserve || !pipeline->pools[0])
		return NULL;
	return rte_pktmbuf_alloc(pipeline->pools[0]);
}

void weft_post(struct weft_net *net, unsigned iface, struct rte_mbuf *mbuf)
{
	weft_pipeline_post(net->pipeline,
			   (struct weft_injected){mbuf, .iface = iface, .port = WEFT_NO_PORT,
						  .node = WEFT_NODE_LINK_OUTPUT});
}

bool weft_post_icmp6(struct weft_net *net, unsigned iface, const struct weft_ip *group,
		     const uint8_t *message, unsigned size, bool is_mld)
{
	/* This hop-by-hop header holds the router alert of RFC 2711, and padding. */
	static const uint8_t router_alert[] = {IPPROTO_ICMPV6, 0, 5, 2, 0, 0, 1, 0};
	const struct weft_ip source = weft_iface_link_local(&net->ifaces[iface]);
	const struct weft_mac macs[] = {weft_group_mac(group), net->ifaces[iface].link.mac};
	const unsigned options = is_mld ? sizeof(router_alert) : 0;
	const struct weft_payload payload = {.end = WEFT_IP6_SIZE + options + size,
					     .start = WEFT_IP6_SIZE + options,
					     .protocol = IPPROTO_ICMPV6};
	struct rte_mbuf *mbuf = weft_post_alloc(net, false);

	if (!mbuf)
		return false;

	uint8_t *frame = (uint8_t *)rte_pktmbuf_append(mbuf, WEFT_L3 + payload.end),
		*ip = frame + WEFT_L3;

	memcpy(frame, macs, sizeof(macs));
	weft_put16(frame + WEFT_ETH_TYPE, RTE_ETHER_TYPE_IPV6);
	weft_ip_write(ip, &source, group, is_mld ? IPPROTO_HOPOPTS : IPPROTO_ICMPV6, options + size,
		      is_mld ? 1 : UINT8_MAX);
	memcpy(ip + WEFT_IP6_SIZE, router_alert, options);
	memcpy(ip + payload.start, message, size);
	weft_put16(ip + payload.start + WEFT_ICMP_CHECKSUM,
		   weft_payload_checksum(mbuf, ip, &payload));
	weft_post(net, iface, mbuf);
	return true;
}
