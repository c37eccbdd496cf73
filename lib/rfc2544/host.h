/* SPDX-License-Identifier: BSD-3-Clause */
/* On each link the tester acts as a host. It resolves the device by ARP or ND, and answers it. */
#pragma once

#include <rte_ether.h>

#include "base/bytes.h"
#include "rfc2544/rig.h"

struct weft_host {
	struct weft_rfc2544_side config; /* Its `dut_mac` is all zeros until it is learnt. */
	struct weft_mac mac;
	struct weft_rig *rig;
	unsigned side;
	struct rte_mbuf *answer; /* The receiving thread leaves a reply here for the sending one. */
	uint64_t heard; /* This counts the received frames that were not the trial's. */
};

static inline unsigned weft_host_l2_length(const struct weft_rfc2544_side *side)
{
	return RTE_ETHER_HDR_LEN + (side->vlan ? RTE_VLAN_HLEN : 0);
}

/* Returns the frame's EtherType, or 0 if it is not on the host's VLAN. It reads 18 bytes. */
static inline uint16_t weft_host_frame_type(const struct weft_host *host, const uint8_t *frame)
{
	const uint16_t outer = weft_get16(frame + 12);

	if (!host->config.vlan)
		return outer;
	if (outer != RTE_ETHER_TYPE_VLAN ||
	    (weft_get16(frame + 14) & RTE_ETHER_MAX_VLAN_ID) != host->config.vlan)
		return 0;
	return weft_get16(frame + 16);
}

/* Each writes a header, and returns what follows it. */
void *weft_host_put_ethernet(const struct weft_host *host, uint8_t *frame,
			     const struct weft_mac *to, uint16_t type);
void *weft_host_put_ip6(const struct weft_host *host, void *header, const struct weft_ip *to,
			uint8_t protocol, unsigned payload_length);

/* Asks for the device's address. This is also the learning frame of RFC 2544 section 23. */
void weft_host_solicit(struct weft_host *host);
/* Handles any frame that is not the trial's, on the receiving thread. It may be malformed. */
void weft_host_input(struct weft_host *host, const uint8_t *frame, unsigned length);
/* Sends the answer that waits, if there is one, on the sending thread. */
void weft_host_flush(struct weft_host *host);
