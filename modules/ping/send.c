/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Builds probes, and hands them to a worker. They then take the path of any packet of the router's
 * own, through NAT and the filters.
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <rte_cycles.h>

#include "base/flow_hash.h"
#include "core/core.h"
#include "iface/group.h"
#include "iface/neighbor.h"
#include "ip/address.h"
#include "ip/post.h"
#include "ip/stage.h"
#include "ip/vrf.h"
#include "ping/session.h"
#include "sched/sched.h"

enum {
	RETRY_US = 1000,
};

/* The room for an Ethernet header lets the probe be hashed as ip-output will hash it. */
struct frame {
	unsigned size; /* This is the size of the IP packet. */
	uint8_t bytes[WEFT_L3 + WEFT_IP6_SIZE + WEFT_ICMP_SIZE + WEFT_PING_MAX_SIZE];
};

static void write_frame(const struct weft_ping_session *session, uint16_t sequence, unsigned ttl,
			struct frame *frame)
{
	const struct weft_ping_options *options = &session->options;
	const bool ip4 = options->destination.family == WEFT_IP4;
	const unsigned header = weft_ip_header_size(options->destination.family);
	uint8_t *ip = frame->bytes + WEFT_L3, *echo = ip + header;
	uint8_t pattern[WEFT_PING_PATTERN];

	frame->size = header + WEFT_ICMP_SIZE + options->size;
	weft_put16(frame->bytes + WEFT_ETH_TYPE, ip4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	weft_ip_write(ip, &options->source, &options->destination,
		      ip4 ? IPPROTO_ICMP : IPPROTO_ICMPV6, frame->size - header, ttl);
	weft_put16(ip, weft_get16(ip) | options->dscp << (ip4 ? 2 : 6));
	if (ip4 && options->dont_fragment)
		weft_put16(ip + WEFT_IP4_FRAGMENT, RTE_IPV4_HDR_DF_FLAG);
	echo[0] = ip4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST;
	weft_put32(echo + WEFT_ICMP_SIZE - sizeof(uint32_t),
		   (uint32_t)session->id << 16 | sequence);
	weft_ping_pattern(session, sequence, pattern);
	for (unsigned at = 0; at < options->size; at++)
		echo[WEFT_ICMP_SIZE + at] = pattern[at % WEFT_PING_PATTERN];
}

/* Returns the interface that gives a probe its VRF and, if it is link-local, its link. */
static int find_scope(const struct weft_router *router, const struct weft_ping_options *options,
		      struct weft_error *error)
{
	const int vrf = weft_vrf_find(router, options->vrf, error);

	if (vrf < 0 || !options->dev)
		return vrf < 0 ? vrf : router->vrfs[vrf]->iface;

	const int dev = weft_iface_find(&router->net, options->dev, error);
	if (dev >= 0 && options->vrf && router->net.ifaces[dev].vrf != vrf)
		return weft_fail(error, EINVAL, "%s is not in VRF %s; expected dev or vrf alone",
				 options->dev, options->vrf);
	return dev;
}

static bool is_own(const struct weft_router *router, unsigned scope, const struct weft_ip *ip)
{
	if (weft_ip_is_link_local(ip))
		return weft_iface_owns(&router->net.ifaces[scope], ip);
	return weft_adjacency_range(weft_route_lookup_one(router, scope, ip)) == WEFT_ADJ_LOCAL;
}

/* A NAT pool has a local route too, but answers to it are not the router's. */
static bool may_send_from(const struct weft_router *router, unsigned scope,
			  const struct weft_ip *ip)
{
	const uint32_t adjacency = weft_route_lookup_one(router, scope, ip);

	if (!is_own(router, scope, ip))
		return false;
	if (weft_ip_is_link_local(ip) || !weft_adjacency_has_paths(adjacency))
		return true;

	const struct weft_iface *owner = &router->net.ifaces[adjacency - WEFT_ADJ_LOCAL];
	return owner->loopback || weft_iface_owns(owner, ip);
}

/* Returns the adjacency that ip-output will choose, or says why a probe would be dropped. */
static int find_adjacency(const struct weft_router *router, unsigned scope,
			  const struct weft_ip *destination, const struct frame *frame,
			  struct weft_error *error)
{
	static const char *const discards[] = {[WEFT_ADJ_BLACKHOLE] = "blackhole",
					       [WEFT_ADJ_UNREACHABLE] = "unreachable",
					       [WEFT_ADJ_PROHIBIT] = "prohibit"};
	const struct weft_addr_text text = weft_ip_text(destination);
	uint32_t adjacency = weft_route_lookup_one(router, scope, destination);

	if (is_own(router, scope, destination))
		return weft_fail(error, EINVAL, "%s is the router's own; expected another host",
				 text.s);
	if (weft_ip_is_link_local(destination))
		adjacency = router->net.ifaces[scope].loopback ? WEFT_ADJ_NONE
							       : WEFT_ADJ_ON_LINK + scope;
	if (weft_adjacency_is_local(adjacency))
		return weft_fail(error, EINVAL, "%s is a broadcast address; expected one host",
				 text.s);
	if (weft_adjacency_is_group(adjacency))
		adjacency =
			weft_adjacency_choose(&router->net, adjacency,
					      weft_flow_hash(frame->bytes, WEFT_L3 + frame->size,
							     router->net.pipeline->hash_seed));
	if (adjacency < RTE_DIM(discards) && discards[adjacency])
		return weft_fail(error, EHOSTUNREACH, "the route to %s is of type %s", text.s,
				 discards[adjacency]);
	if (adjacency < WEFT_ADJ_CONNECTED)
		return weft_fail(error, EHOSTUNREACH, "there is no route to %s", text.s);
	return (int)adjacency;
}

/* Fills in where the probe goes and what its source is, and checks that it can leave. */
static int find_path(const struct weft_router *router, const struct weft_ping_options *options,
		     unsigned scope, const struct frame *frame, struct weft_ping_probe *probe,
		     struct weft_error *error)
{
	const int adjacency = find_adjacency(router, scope, &options->destination, frame, error);

	if (adjacency < 0)
		return adjacency;
	probe->iface = weft_adjacency_iface(&router->net, adjacency);
	probe->next_hop = adjacency >= WEFT_ADJ_NEIGHBOR
				  ? weft_neighbor_at(&router->net, adjacency)->ip
				  : options->destination;
	probe->source = options->source.family
				? options->source
				: weft_source_address(router, probe->iface, &options->destination);

	const struct weft_iface *iface = &router->net.ifaces[probe->iface];
	const unsigned source_scope = weft_ip_is_link_local(&probe->source) ? probe->iface : scope;

	if (options->dev && probe->iface != scope && !router->net.ifaces[scope].loopback)
		return weft_fail(error, EHOSTUNREACH, "the route to %s leaves by %s, not by %s",
				 weft_ip_text(&options->destination).s, iface->name, options->dev);
	if (options->source.family && !may_send_from(router, source_scope, &options->source))
		return weft_fail(error, EINVAL, "%s is not an address of the router in that VRF",
				 weft_ip_text(&options->source).s);
	if (!iface->link.up)
		return weft_fail(error, EHOSTUNREACH, "the link of %s is down", iface->name);
	if (weft_ip_is_zero(&probe->source))
		return weft_fail(error, EHOSTUNREACH, "%s has no address to send from",
				 iface->name);
	if (options->dont_fragment && frame->size > iface->link.mtu)
		return weft_fail(error, EHOSTUNREACH,
				 "a packet of %u bytes exceeds the MTU of %s, which is %u",
				 frame->size, iface->name, iface->link.mtu);
	return 0;
}

/* Returns NULL if the workers have not kept up, or buffers are short. */
static struct rte_mbuf *copy_to_mbuf(const struct weft_net *net, const struct frame *frame)
{
	struct rte_mbuf *first = NULL;

	for (unsigned done = 0; done < frame->size;) {
		struct rte_mbuf *mbuf = weft_post_alloc(net, false);

		if (!mbuf) {
			rte_pktmbuf_free(first);
			return NULL;
		}

		const unsigned part =
			RTE_MIN(frame->size - done, (unsigned)rte_pktmbuf_tailroom(mbuf));
		memcpy(rte_pktmbuf_append(mbuf, part), frame->bytes + WEFT_L3 + done, part);
		done += part;
		if (first)
			rte_pktmbuf_chain(first, mbuf);
		first = first ?: mbuf;
	}
	return first;
}

/* It returns -ENOBUFS, without a message, if it must be tried again. */
static int post(struct weft *weft, const struct weft_ping_options *options,
		const struct frame *frame, struct weft_ping_probe *probe, struct weft_error *error)
{
	if (weft->phase != WEFT_RUNNING)
		return weft_fail(error, ECANCELED, "the router is shutting down");

	const int scope = find_scope(weft->router, options, error);
	const int status =
		scope < 0 ? scope : find_path(weft->router, options, scope, frame, probe, error);
	if (status)
		return status;

	struct rte_mbuf *mbuf = copy_to_mbuf(weft->net, frame);
	if (!mbuf)
		return -ENOBUFS;
	mbuf->ol_flags |= WEFT_NEEDS_CHECKSUM;
	probe->sent_tsc = rte_rdtsc();
	weft_pipeline_post(weft->pipeline,
			   (struct weft_injected){mbuf, .iface = scope, .port = WEFT_NO_PORT,
						  .node = WEFT_NODE_IP_OUTPUT});
	weft_sched_wake_for_posted(weft->sched);
	return 0;
}

/* Workers that are behind delay a probe, since to lose it here would be blamed on the network. */
static int post_patiently(struct weft_ping_session *session, const struct frame *frame,
			  struct weft_ping_probe *probe)
{
	const uint64_t deadline_us = weft_ping_now_us() + session->options.timeout_us;
	struct weft_call *call = session->call;

	for (;;) {
		/* This lock is not kept waiting by a long command. */
		weft_lock_concurrent(call->weft);

		int status = post(call->weft, &session->options, frame, probe, call->error);
		weft_unlock(call->weft);
		if (status != -ENOBUFS)
			return status;
		if (weft_ping_now_us() >= deadline_us)
			return weft_fail(call->error, EHOSTUNREACH,
					 "the router has no buffer to send it in");
		status = weft_stream_sleep(call, RETRY_US);
		if (status)
			return status;
	}
}

int weft_ping_send(struct weft_ping_session *session, unsigned ttl)
{
	const uint64_t number = ++session->sent;
	struct weft_ping_probe *probe = weft_ping_probe(session, number);
	struct frame frame = {0};

	*probe = (struct weft_ping_probe){number};
	write_frame(session, number, ttl, &frame);

	const int status = post_patiently(session, &frame, probe);
	probe->deadline_us = weft_ping_now_us() + session->options.timeout_us;
	probe->waiting = !status;
	session->waiting += !status;
	return status;
}
