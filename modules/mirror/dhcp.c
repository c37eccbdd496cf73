/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A DHCP server sends its offer to the address that it offers (RFC 2131 4.1), which is not yet the
 * router's, so the offer looks like transit. A stage picks it out. That stage is attached only for
 * a while after Linux has asked for an address, so that transit pays nothing at other times.
 */
#include <limits.h>
#include <netinet/in.h>
#include <sys/eventfd.h>

#include "base/bytes.h"
#include "base/time.h"
#include "ip/stage.h"
#include "mirror/state.h"

#define STAGE_NAME "mirror-dhcp"

enum {
	PATIENCE_MS = 10000,
	SERVER_PORT = 67,
	CLIENT_PORT = 68,
	/* These are offsets from the UDP header (RFC 2131 2). */
	CLIENT_ADDRESS = 8 + 12,
	CLIENT_MAC = 8 + 28,
	SHORTEST = CLIENT_MAC + RTE_ETHER_ADDR_LEN,
};

/* Returns the UDP header of a frame that holds a DHCP message for this port, or NULL. */
static const uint8_t *message_in(const uint8_t *frame, unsigned length, uint16_t port)
{
	const uint8_t *ip = frame + WEFT_L3;

	if (length < WEFT_L3 + WEFT_IP4_SIZE ||
	    weft_get16(frame + WEFT_ETH_TYPE) != RTE_ETHER_TYPE_IPV4 ||
	    ip[offsetof(struct rte_ipv4_hdr, next_proto_id)] != IPPROTO_UDP ||
	    (weft_get16(ip + offsetof(struct rte_ipv4_hdr, fragment_offset)) &
	     RTE_IPV4_HDR_OFFSET_MASK) ||
	    length < WEFT_L3 + weft_ip4_header_size(ip) + SHORTEST)
		return NULL;

	const uint8_t *udp = ip + weft_ip4_header_size(ip);
	return weft_get16(udp + 2) == port ? udp : NULL;
}

/* An answer to a client behind the router names another MAC address, and so is forwarded. */
static bool take_answer(struct weft_batch *batch, unsigned lane, void *mirror)
{
	const uint8_t *frame = batch->frame[lane];
	const uint8_t *udp = message_in(frame, batch->mbuf[lane]->data_len, CLIENT_PORT);

	if (!udp || memcmp(udp + CLIENT_MAC, frame, RTE_ETHER_ADDR_LEN) != 0)
		return true;
	return weft_mirror_punt_ip(batch, lane, mirror);
}

/* The request waits until the stage is attached, or a quick server's answer would be missed. */
bool weft_mirror_hold_dhcp(struct weft_mirror *mirror, struct weft_punted_packet *packet)
{
	const uint8_t *udp = message_in(packet->frame, packet->length, SERVER_PORT);

	if (!udp || weft_get16(udp) != CLIENT_PORT || weft_get32(udp + CLIENT_ADDRESS) ||
	    rte_ring_enqueue(mirror->dhcp_requests, packet) != 0)
		return false;
	eventfd_write(mirror->wake, 1);
	return true;
}

static void await_answer(struct weft_mirror *mirror, struct weft_twin *twin)
{
	const struct weft_stage stage = {STAGE_NAME, .packet = take_answer, .context = mirror,
					 .priority = INT_MAX, .flags = WEFT_STAGE_KEEPS_HEADERS};
	struct weft_error error;

	if (twin->dhcp_until_ms ||
	    weft_stage_attach(mirror->weft, WEFT_HOOK_PREROUTING, twin->dev, &stage, &error) == 0)
		twin->dhcp_until_ms = weft_now_ms() + PATIENCE_MS;
	else
		weft_mirror_refuse(mirror, &error);
}

void weft_twin_end_dhcp(struct weft_mirror *mirror, struct weft_twin *twin)
{
	if (twin->dhcp_until_ms)
		weft_stage_detach(mirror->weft, WEFT_HOOK_PREROUTING, twin->dev, STAGE_NAME, NULL);
	twin->dhcp_until_ms = 0;
}

void weft_mirror_follow_dhcp(struct weft_mirror *mirror)
{
	const uint64_t now_ms = weft_now_ms();
	struct weft_punted_packet *request;

	for (unsigned left = rte_ring_count(mirror->dhcp_requests);
	     left && rte_ring_dequeue(mirror->dhcp_requests, (void **)&request) == 0; left--) {
		struct weft_twin *twin = mirror->by_iface[request->iface];

		if (twin)
			await_answer(mirror, twin);
		rte_ring_enqueue(mirror->outward.full, request);
	}
	weft_for_each_twin(twin, mirror) {
		if (now_ms >= twin->dhcp_until_ms)
			weft_twin_end_dhcp(mirror, twin);
	}
}
