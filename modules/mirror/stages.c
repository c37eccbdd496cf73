/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The workers copy frames for Linux into the punt rings, and send the frames that Linux gives.
 * Linux sees them on the interface's twin, which is a tap that stands for it.
 *
 * Linux answers ARP and neighbour solicitations. The engine still asks for its own next hops, so
 * both get the answers and announcements.
 */
#include <limits.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>

#include <rte_arp.h>

#include "base/bits.h"
#include "base/bytes.h"
#include "base/counters.h"
#include "iface/stage.h"
#include "mirror/state.h"

#define STAGE_NAME "mirror"

enum {
	BURST_SHARE = 20, /* A twentieth of a second's frames may come at once. */
	SENT_A_ROUND = 32,
	IPPROTO_OSPF = 89,
	IPPROTO_VRRP = 112,
};

/* This describes a frame that may be for Linux. */
struct arrival {
	struct weft_twin *twin;
	enum weft_punt_class class;
	bool shared; /* The engine needs the frame too. */
};

/* Returns 0, or the reason why Linux will not get it. */
static unsigned copy_for_linux(struct weft_mirror *mirror, const struct weft_batch *batch,
			       unsigned lane, const struct arrival *arrival)
{
	struct weft_punt_counters *counters = &mirror->counters[batch->worker];
	struct weft_punt *punt = &mirror->punts[arrival->class];
	const unsigned length = batch->length[lane];
	const uint32_t rate = punt->rate, burst = rate / BURST_SHARE + 1;
	const struct weft_token_rate limit = weft_token_rate(rate, burst, rte_get_tsc_hz());
	struct weft_punted_packet *packet;

	if (!arrival->twin->up)
		return mirror->drop_down;
	if (!weft_token_bucket_take(&punt->bucket, &limit, rte_rdtsc(), 1)) {
		weft_count(&counters->limited[arrival->class], 1);
		return mirror->drop_rate;
	}
	if (length > sizeof(packet->frame) || rte_ring_dequeue(punt->ring.empty, (void **)&packet))
		return mirror->drop_full;
	packet->iface = weft_ingress_interfaces(batch)[lane];
	packet->length = length;
	memcpy(packet->frame, batch->frame[lane], length);
	rte_ring_enqueue(punt->ring.full, packet);
	weft_count(&counters->passed[arrival->class], 1);
	return 0;
}

/* Returns whether the lane goes on. */
static bool hand_over(struct weft_mirror *mirror, struct weft_batch *batch, unsigned lane,
		      const struct arrival *arrival)
{
	const unsigned reason = copy_for_linux(mirror, batch, lane, arrival);

	if (arrival->shared)
		return true;
	if (reason) {
		weft_drop(batch, (weft_lanes)1 << lane, reason);
	} else {
		weft_take(batch, (weft_lanes)1 << lane);
		rte_pktmbuf_free(batch->mbuf[lane]);
	}
	return false;
}

/* Returns whether the frame is a reply, or a request for its sender's address (RFC 5227 2.3). */
static bool is_arp_news(const uint8_t *frame, unsigned length)
{
	struct rte_arp_hdr arp;

	if (weft_get16(frame + WEFT_ETH_TYPE) != RTE_ETHER_TYPE_ARP ||
	    length < WEFT_L3 + sizeof(arp))
		return false;
	memcpy(&arp, frame + WEFT_L3, sizeof(arp));
	return arp.arp_opcode == RTE_BE16(RTE_ARP_OP_REPLY) ||
	       arp.arp_data.arp_sip == arp.arp_data.arp_tip;
}

/*
 * A frame that came in by an interface without a twin is the engine's alone. Of the frames that the
 * router makes, only a tunnel's errors count as having come in.
 */
static struct arrival arrival_of(struct weft_mirror *mirror, struct weft_batch *batch,
				 unsigned lane, enum weft_punt_class class)
{
	const unsigned iface = weft_ingress_interfaces(batch)[lane];
	const bool came_in =
		batch->port != WEFT_NO_PORT || weft_marks(batch)->rx_virtual >> lane & 1;

	return (struct arrival){
		.twin = came_in ? mirror->by_iface[iface] : NULL,
		.class = class,
	};
}

/* All that is not IP is for Linux: ARP, LLDP, IS-IS. */
static bool non_ip(struct weft_batch *batch, unsigned lane, void *mirror)
{
	struct arrival arrival = arrival_of(mirror, batch, lane, WEFT_PUNT_LINK);

	if (!arrival.twin)
		return true;
	arrival.shared = arrival.twin->up && is_arp_news(batch->frame[lane], batch->length[lane]);
	return hand_over(mirror, batch, lane, &arrival);
}

static weft_lanes drop_all(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	const struct weft_mirror *mirror = context;

	weft_drop(batch, lanes, mirror->drop_down);
	return 0;
}

int weft_mirror_block(struct weft_mirror *mirror, const char *dev, bool blocked,
		      struct weft_error *error)
{
	const struct weft_stage stage = {STAGE_NAME, drop_all, .context = mirror,
					 .priority = INT_MAX};

	if (blocked)
		return weft_stage_attach(mirror->weft, WEFT_HOOK_INGRESS, dev, &stage, error);
	weft_stage_detach(mirror->weft, WEFT_HOOK_INGRESS, dev, STAGE_NAME, NULL);
	return 0;
}

static bool is_routing_port(uint8_t protocol, uint16_t port)
{
	if (protocol == IPPROTO_TCP)
		return port == 179; /* BGP */
	return port == 520 || port == 521 /* RIP */ || port == 3784 || port == 4784 /* BFD */ ||
	       port == 6696; /* Babel */
}

static void classify(struct arrival *arrival, struct weft_batch *batch, unsigned lane)
{
	const struct weft_headers *headers = weft_parse(batch, weft_bit(lane));
	const struct weft_ip_fields ip = headers->fields[lane];
	const struct weft_l4_ports ports = headers->ports[lane];
	const weft_lanes whole_ip6 =
		headers->ip6 & ~(headers->later_fragments | headers->truncated);

	if (ip.proto == IPPROTO_OSPF || ip.proto == IPPROTO_VRRP || ip.proto == IPPROTO_PIM ||
	    ((ip.proto == IPPROTO_TCP || ip.proto == IPPROTO_UDP) &&
	     (is_routing_port(ip.proto, ntohs(ports.src)) ||
	      is_routing_port(ip.proto, ntohs(ports.dst))))) {
		arrival->class = WEFT_PUNT_ROUTING;
	} else if (ip.proto == IPPROTO_ICMPV6 && whole_ip6 >> lane & 1) {
		const uint8_t type = headers->ip[lane][ip.l4_offset];

		if (type >= ND_ROUTER_SOLICIT && type <= ND_NEIGHBOR_ADVERT)
			arrival->class = WEFT_PUNT_LINK;
		arrival->shared = type == ND_NEIGHBOR_ADVERT;
	}
}

bool weft_mirror_punt_ip(struct weft_batch *batch, unsigned lane, void *context)
{
	struct weft_mirror *mirror = context;
	struct arrival arrival = arrival_of(mirror, batch, lane, WEFT_PUNT_OTHER);

	if (!arrival.twin)
		return true;
	classify(&arrival, batch, lane);
	return hand_over(mirror, batch, lane, &arrival);
}

/* A packet waits in the ring while there is no mbuf for it. */
static void send_for_linux(struct weft_batch *batch, void *context)
{
	struct weft_mirror *mirror = context;
	const struct weft_punt_ring *ring = &mirror->outward;

	for (unsigned n = 0; n < SENT_A_ROUND && !rte_ring_empty(ring->full); n++) {
		struct rte_mbuf *mbuf = weft_alloc(batch);
		struct weft_punted_packet *packet;

		if (!mbuf || rte_ring_dequeue(ring->full, (void **)&packet) != 0) {
			rte_pktmbuf_free(mbuf);
			return;
		}

		struct weft_twin *twin = mirror->by_iface[packet->iface];
		char *frame = twin ? rte_pktmbuf_append(mbuf, packet->length) : NULL;
		if (frame) {
			memcpy(frame, packet->frame, packet->length);
			weft_generate(batch, (struct weft_injected){.mbuf = mbuf,
								    .iface = packet->iface,
								    .port = WEFT_NO_PORT,
								    .node = WEFT_NODE_LINK_OUTPUT});
		} else {
			rte_pktmbuf_free(mbuf);
			if (twin)
				twin->errors++;
		}
		rte_ring_enqueue(ring->empty, packet);
	}
}

static int add_reason(struct weft_mirror *mirror, unsigned *number, const char *name,
		      const char *description, struct weft_error *error)
{
	const int reason = weft_drop_reason(mirror->weft, name, description, error);

	*number = reason;
	return RTE_MIN(reason, 0);
}

/* The stages come last on their hooks, so that filters and policers guard Linux too. */
int weft_mirror_attach(struct weft_mirror *mirror, struct weft_error *error)
{
	const struct weft_stage frames = {STAGE_NAME, .packet = non_ip, .tick = send_for_linux,
					  .context = mirror, .priority = INT_MAX};
	const struct weft_stage packets = {STAGE_NAME, .packet = weft_mirror_punt_ip,
					   .context = mirror, .priority = INT_MAX};
	int status = add_reason(mirror, &mirror->drop_rate, "mirror-rate",
				"for Linux, above the rate of its class", error);

	status = status
			 ?: add_reason(mirror, &mirror->drop_full, "mirror-full",
				       "for Linux, which had not taken those before it", error);
	status = status
			 ?: add_reason(mirror, &mirror->drop_down, "mirror-down",
				       "came in by an interface whose twin is down", error);
	status = status ?: weft_stage_attach(mirror->weft, WEFT_HOOK_NON_IP, NULL, &frames, error);
	return status ?: weft_stage_attach(mirror->weft, WEFT_HOOK_LOCAL, NULL, &packets, error);
}

void weft_mirror_detach(struct weft_mirror *mirror)
{
	weft_for_each_twin(twin, mirror) {
		weft_twin_end_dhcp(mirror, twin);
		if (twin->blocked)
			weft_mirror_block(mirror, twin->dev, false, NULL);
	}
	weft_stage_detach(mirror->weft, WEFT_HOOK_NON_IP, NULL, STAGE_NAME, NULL);
	weft_stage_detach(mirror->weft, WEFT_HOOK_LOCAL, NULL, STAGE_NAME, NULL);
}
