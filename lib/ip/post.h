/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread sends frames by handing them to a worker. */
#pragma once

#include "iface/net.h"

/* An ICMPv6 message of this size fits every link, with its IPv6 header and a router alert. */
#define WEFT_MAX_POSTED_MESSAGE (1280 - 40 - 8)

static const struct weft_ip weft_all_nodes = {WEFT_IP6, {0xff, 2, [15] = 1}};
static const struct weft_ip weft_all_routers = {WEFT_IP6, {0xff, 2, [15] = 2}};

/* RFC 4291 2.7.1 derives this group from an address. */
static inline struct weft_ip weft_solicited_node(const struct weft_ip *ip)
{
	return (struct weft_ip){
		WEFT_IP6, {0xff, 2, [11] = 1, 0xff, ip->bytes[13], ip->bytes[14], ip->bytes[15]}};
}

/* RFC 2464 7 derives the MAC address of an IPv6 group. */
static inline struct weft_mac weft_group_mac(const struct weft_ip *group)
{
	const uint8_t *last = group->bytes + 12;

	return (struct weft_mac){{0x33, 0x33, last[0], last[1], last[2], last[3]}};
}

/*
 * Returns an empty mbuf, or NULL if the caller must try again later. Half of the workers' queue is
 * kept for `urgent` frames.
 */
struct rte_mbuf *weft_post_alloc(const struct weft_net *net, bool urgent);
void weft_post(struct weft_net *net, unsigned iface, struct rte_mbuf *mbuf);

/*
 * Sends an ICMPv6 message from the interface's link-local address to a group, and sets its
 * checksum. An MLD message gets a router alert and a hop limit of 1. Returns false if it must be
 * tried again.
 */
bool weft_post_icmp6(struct weft_net *net, unsigned iface, const struct weft_ip *group,
		     const uint8_t *message, unsigned size, bool is_mld);
