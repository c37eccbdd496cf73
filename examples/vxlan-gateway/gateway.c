/* SPDX-License-Identifier: BSD-3-Clause */
#include "gateway.h"

#include <netinet/in.h>
#include <string.h>

#include <rte_ether.h>
#include <rte_hash_crc.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
#include <rte_vxlan.h>

#define VNI_VALID RTE_BE32(0x08000000)
#define DYNAMIC_PORTS 0xc000
#define NO_PEER (-1)

static uint64_t key_of(const struct rte_ether_addr *mac)
{
	rte_be64_t key = 0;

	memcpy(&key, mac, sizeof(*mac));
	return rte_be_to_cpu_64(key);
}

static _Atomic uint64_t *slot_of(struct gateway *gateway, uint64_t key)
{
	return &gateway->stations[rte_hash_crc_8byte(key, 0) % STATIONS];
}

static int peer_behind(struct gateway *gateway, const struct rte_ether_addr *mac)
{
	const uint64_t key = key_of(mac), station = *slot_of(gateway, key);

	return station >> 16 == key >> 16 ? (uint16_t)station - 1 : NO_PEER;
}

/* Writes only on a change, so that the line stays in every worker's cache. */
static void learn(struct gateway *gateway, const struct rte_ether_addr *mac, int peer)
{
	if (rte_is_unicast_ether_addr(mac) && peer_behind(gateway, mac) != peer)
		*slot_of(gateway, key_of(mac)) = key_of(mac) | (peer + 1);
}

/* The underlay spreads its load by this port, so it comes from the inner addresses. */
static uint16_t source_port(const struct rte_ether_hdr *ether, uint32_t length)
{
	const struct rte_ipv4_hdr *ip4 = (const void *)(ether + 1);
	const struct rte_ipv6_hdr *ip6 = (const void *)(ether + 1);
	uint8_t flow[sizeof(*ether) + 32] __rte_aligned(8) = {0};

	memcpy(flow + 32, ether, sizeof(*ether));
	length -= sizeof(*ether);
	if (ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) && length >= sizeof(*ip4))
		memcpy(flow, (const char *)ip4 + offsetof(struct rte_ipv4_hdr, src_addr), 8);
	if (ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6) && length >= sizeof(*ip6))
		memcpy(flow, (const char *)ip6 + offsetof(struct rte_ipv6_hdr, src_addr), 32);
	return DYNAMIC_PORTS | rte_hash_crc(flow, sizeof(flow), 0);
}

static void tunnel(const struct gateway *gateway, struct weft_batch *batch, struct rte_mbuf *mbuf,
		   int peer)
{
	const struct rte_vxlan_hdr header = {.vx_flags = VNI_VALID,
					     .vx_vni = rte_cpu_to_be_32(gateway->vni << 8)};
	const struct weft_datagram datagram = {
		.destination = gateway->peers[peer],
		.protocol = IPPROTO_UDP,
		.source_port = source_port(rte_pktmbuf_mtod(mbuf, void *), mbuf->pkt_len),
		.destination_port = RTE_VXLAN_DEFAULT_PORT,
	};

	/* A received frame, like a new mbuf, has room in front for all the outer headers. */
	memcpy(rte_pktmbuf_prepend(mbuf, sizeof(header)), &header, sizeof(header));
	weft_send(batch, &datagram, mbuf);
}

/* Sends a copy to each peer but the first. Returns false if the buffers ran out. */
static bool flood(const struct gateway *gateway, struct weft_batch *batch, unsigned lane)
{
	for (unsigned peer = 1; peer < gateway->peer_count; peer++) {
		struct rte_mbuf *copy = weft_alloc(batch);
		void *room = copy ? rte_pktmbuf_append(copy, batch->length[lane]) : NULL;

		if (!room) {
			rte_pktmbuf_free(copy);
			return false;
		}
		memcpy(room, batch->frame[lane], batch->length[lane]);
		tunnel(gateway, batch, copy, peer);
	}
	return true;
}

/* A stage on the ingress hook of the access port, where nothing has been checked yet. */
static bool encapsulate(struct weft_batch *batch, unsigned lane, void *context)
{
	const struct rte_ether_hdr *ether = (const void *)batch->frame[lane];
	const weft_lanes self = (weft_lanes)1 << lane;
	struct gateway *gateway = context;

	if (batch->length[lane] < sizeof(*ether)) {
		weft_drop(batch, self, gateway->malformed);
		return false;
	}
	learn(gateway, &ether->src_addr, NO_PEER);

	const int peer = peer_behind(gateway, &ether->dst_addr);
	if (peer == NO_PEER && !flood(gateway, batch, lane)) {
		weft_drop(batch, self, gateway->no_copy);
		return false;
	}
	weft_take(batch, self);
	tunnel(gateway, batch, batch->mbuf[lane], peer == NO_PEER ? 0 : peer);
	return false;
}

static int peer_at(const struct gateway *gateway, const struct weft_ip *ip)
{
	for (unsigned peer = 0; peer < gateway->peer_count; peer++)
		if (memcmp(&gateway->peers[peer], ip, sizeof(*ip)) == 0)
			return peer;
	return NO_PEER;
}

/* The endpoint of UDP port 4789. */
static void decapsulate(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct gateway *gateway = context;

	weft_for_each_lane(lane, lanes) {
		const struct weft_datagram datagram = weft_datagram_of(batch, lane);
		const struct rte_vxlan_hdr *header = (void *)(batch->frame[lane] + datagram.offset);
		const unsigned least = sizeof(*header) + sizeof(struct rte_ether_hdr);
		const int peer = peer_at(gateway, &datagram.source);

		/* What was reassembled may have its data in further segments. */
		if (datagram.length < least ||
		    batch->mbuf[lane]->data_len < datagram.offset + least ||
		    !(header->vx_flags & VNI_VALID)) {
			weft_drop(batch, (weft_lanes)1 << lane, gateway->malformed);
		} else if (peer == NO_PEER ||
			   rte_be_to_cpu_32(header->vx_vni) >> 8 != gateway->vni) {
			weft_drop(batch, (weft_lanes)1 << lane, gateway->foreign);
		} else {
			struct rte_mbuf *mbuf = weft_datagram_take(batch, lane);
			const struct rte_ether_hdr *ether =
				(void *)rte_pktmbuf_adj(mbuf, sizeof(*header));

			learn(gateway, &ether->src_addr, peer);
			weft_inject(batch, WEFT_ENTRY_TRANSMIT, gateway->access_port, mbuf);
		}
	}
}

static int add_reason(struct weft *weft, int *reason, const char *name, const char *description,
		      struct weft_error *error)
{
	*reason = weft_drop_reason(weft, name, description, error);
	return *reason < 0;
}

int gateway_attach(struct gateway *gateway, struct weft *weft, const char *access_port,
		   struct weft_error *error)
{
	const struct weft_stage stage = {"vxlan", .packet = encapsulate, .context = gateway};
	const struct weft_endpoint endpoint = {
		.name = "vxlan",
		.protocol = IPPROTO_UDP,
		.port = RTE_VXLAN_DEFAULT_PORT,
		.receive = decapsulate,
		.context = gateway,
	};
	struct weft_port_info port;

	if (weft_port_get(weft, access_port, &port, error))
		return error->code;
	gateway->access_port = port.index;
	port.config.promiscuous = true;

	if (weft_port_set(weft, &port.config, error) ||
	    add_reason(weft, &gateway->malformed, "vxlan-malformed", "too short, or no VNI",
		       error) ||
	    add_reason(weft, &gateway->foreign, "vxlan-foreign", "another VNI or peer", error) ||
	    add_reason(weft, &gateway->no_copy, "vxlan-no-copy", "no buffer to flood it", error) ||
	    weft_endpoint_add(weft, &endpoint, error) ||
	    weft_stage_attach(weft, WEFT_HOOK_INGRESS, access_port, &stage, error))
		return error->code;
	return 0;
}
