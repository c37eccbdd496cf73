/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The worker that queues a packet classifies it, while the frame is still in its cache. The one
 * worker that runs the port's discipline then needs to read neither the mbuf nor the frame.
 */
#pragma once

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "base/bytes.h"

#define WEFT_VLAN_IDS 4096

/* The bands are served in this order. */
enum weft_qdisc_band {
	WEFT_QDISC_BAND_URGENT,
	WEFT_QDISC_BAND_NORMAL,
	WEFT_QDISC_BAND_BACKGROUND,
	WEFT_QDISC_BANDS,
};

struct weft_qdisc_packet {
	struct rte_mbuf *mbuf;
	uint16_t length; /* This is never 0, so a queue that has packets also has bytes. */
	uint16_t flow_hash;
	uint16_t vlan; /* This is 0 unless the packet's VLAN is shaped. */
	uint8_t band;
	uint8_t txq;
};

struct weft_qdisc_classifier {
	bool by_flow, by_dscp, by_vlan;
	uint16_t tx_queues;
	uint64_t seed;
	/* Only this bitmap changes under traffic. */
	uint64_t shaped_vlans[WEFT_VLAN_IDS / 64];
};

/* Returns the ID in the frame's outer tag if that VLAN is shaped, and otherwise 0. */
static inline unsigned weft_qdisc_shaped_vlan(const struct weft_qdisc_classifier *classifier,
					      const struct rte_mbuf *mbuf)
{
	const uint8_t *tag = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, 2 * RTE_ETHER_ADDR_LEN);

	if (weft_get16(tag) != RTE_ETHER_TYPE_VLAN)
		return 0;

	const unsigned id = weft_get16(tag + 2) % WEFT_VLAN_IDS;
	const uint64_t word = __atomic_load_n(&classifier->shaped_vlans[id / 64], __ATOMIC_ACQUIRE);

	return word >> id % 64 & 1 ? id : 0;
}

/* Fills in `packets`. They will leave on the TX queue `txq`, unless their marks name another. */
void weft_qdisc_classify(const struct weft_qdisc_classifier *classifier,
			 struct rte_mbuf *const *mbufs, unsigned count, unsigned txq,
			 struct weft_qdisc_packet *packets);
