/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives RSS tables and steering rules to a device. */
#include <rte_flow.h>

#include "flow/pattern.h"
#include "port/internal.h"

#define LARGEST_RETA 2048

/* This holds the values or masks of rte_flow items. TCP and UDP both begin with their ports. */
struct headers {
	struct rte_flow_item_ipv4 ip4;
	struct rte_flow_item_ipv6 ip6;
	union {
		struct rte_flow_item_udp udp;
		struct rte_flow_item_tcp tcp;
	} l4;
};

bool weft_offload_rss(const struct weft_port *port)
{
	struct rte_eth_rss_reta_entry64 groups[LARGEST_RETA / RTE_ETH_RETA_GROUP_SIZE];
	const struct weft_device *device = port->device;
	const unsigned size = device->info.reta_size;

	if (size > LARGEST_RETA)
		return false;
	for (unsigned i = 0; i < RTE_ALIGN_CEIL(size, RTE_ETH_RETA_GROUP_SIZE); i++) {
		struct rte_eth_rss_reta_entry64 *group = &groups[i / RTE_ETH_RETA_GROUP_SIZE];

		group->mask = UINT64_MAX;
		group->reta[i % RTE_ETH_RETA_GROUP_SIZE] = device->rss.queue[i % WEFT_RSS_BUCKETS];
	}
	return rte_eth_dev_rss_reta_update(port->ethdev, groups, size) == 0;
}

/* A device gets only TCP or UDP matches in which each address and port is exact or absent. */
static bool is_offloadable(const struct weft_match *match,
			   const struct weft_flow_support *flow_support)
{
	const uint32_t ends = WEFT_MATCH_SRC | WEFT_MATCH_DST | WEFT_MATCH_SPORT | WEFT_MATCH_DPORT;
	const enum weft_family family = weft_match_family(match);

	return weft_match_is_exact(match) && match->fields & ends &&
	       (match->fields & ~(ends | WEFT_MATCH_FAMILY)) == WEFT_MATCH_PROTO &&
	       (family == WEFT_IP4 || (family == WEFT_IP6 && !flow_support->ip4_only)) &&
	       (match->proto == IPPROTO_TCP || match->proto == IPPROTO_UDP);
}

static void set_field(void *value, void *mask, const void *bytes, size_t size)
{
	memcpy(value, bytes, size);
	memset(mask, 0xff, size);
}

#define SET(field, bytes) set_field(&value->field, &mask->field, bytes, sizeof(value->field))

static void fill_headers(const struct weft_match *match,
			 const struct weft_flow_support *flow_support, struct headers *value,
			 struct headers *mask)
{
	if (match->fields & WEFT_MATCH_SRC) {
		SET(ip4.hdr.src_addr, match->src.ip.bytes);
		SET(ip6.hdr.src_addr, match->src.ip.bytes);
	}
	if (match->fields & WEFT_MATCH_DST) {
		SET(ip4.hdr.dst_addr, match->dst.ip.bytes);
		SET(ip6.hdr.dst_addr, match->dst.ip.bytes);
	}
	if (flow_support->masks_protocol) {
		SET(ip4.hdr.next_proto_id, &match->proto);
		SET(ip6.hdr.proto, &match->proto);
	}
	if (match->fields & WEFT_MATCH_SPORT)
		SET(l4.udp.hdr.src_port, &(rte_be16_t){rte_cpu_to_be_16(match->sport.first)});
	if (match->fields & WEFT_MATCH_DPORT)
		SET(l4.udp.hdr.dst_port, &(rte_be16_t){rte_cpu_to_be_16(match->dport.first)});
}

struct rte_flow *weft_offload_rule(const struct weft_port *port, const struct weft_steer_rule *rule)
{
	const struct weft_flow_support *flow_support = port->driver->flow_support;
	const struct weft_match *match = &rule->match;
	struct headers value = {0}, mask = {0};
	struct rte_flow_error ignored;

	if (!is_offloadable(match, flow_support))
		return NULL;
	memset(&value.l4, 0, sizeof(value.l4));
	memset(&mask.l4, 0, sizeof(mask.l4));
	fill_headers(match, flow_support, &value, &mask);

	const struct rte_flow_attr attributes = {.ingress = 1};
	const struct rte_flow_item ip4 = {RTE_FLOW_ITEM_TYPE_IPV4, &value.ip4, NULL, &mask.ip4};
	const struct rte_flow_item ip6 = {RTE_FLOW_ITEM_TYPE_IPV6, &value.ip6, NULL, &mask.ip6};
	const struct rte_flow_item pattern[] = {
		{RTE_FLOW_ITEM_TYPE_ETH},
		weft_match_family(match) == WEFT_IP4 ? ip4 : ip6,
		{match->proto == IPPROTO_TCP ? RTE_FLOW_ITEM_TYPE_TCP : RTE_FLOW_ITEM_TYPE_UDP,
		 &value.l4, NULL, &mask.l4},
		{RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){.index = rule->queue}},
		{RTE_FLOW_ACTION_TYPE_END},
	};

	return rte_flow_create(port->ethdev, &attributes, pattern, actions, &ignored);
}
