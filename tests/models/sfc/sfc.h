/* SPDX-License-Identifier: BSD-3-Clause */
/* One function of a Medford2 (X2522). Commands have the names that the PMD gives them. */
#pragma once

#include "filter.h"
#include "nic.h"

enum {
	SFC_QUEUES = 64,
	RSS_CONTEXTS = 8,
	MCDI_PAYLOAD = 1024,
	PHY_10G_WITH_PAUSE = 0x780,
};

/* An MCDI command. Its handler returns the reply's length, or minus an errno. */
struct mcdi {
	struct sfc *sfc;
	uint8_t in[MCDI_PAYLOAD], out[MCDI_PAYLOAD];
};

/* The counters of the MAC_STATS buffer that the model keeps, by their place in it. */
enum {
	STAT_GENERATION_START = 0x00,
	STAT_TX_PACKETS = 0x01,
	STAT_TX_BYTES = 0x07,
	STAT_RX_PACKETS = 0x1c,
	STAT_RX_BYTES = 0x23,
	STAT_RX_TOO_LONG = 0x35,
	STAT_RX_NO_DESCRIPTOR = 0x36,
	STAT_GENERATION_END = 0x60,
};

struct event_queue {
	struct ring ring; /* `head` is the next slot to write */
	int vector; /* -1: it never interrupts */
};

/* Where an RX or TX queue reports. */
struct binding {
	unsigned event_queue, label;
	bool scatter;
};

struct rss_context {
	bool used;
	uint32_t modes;
	uint8_t key[40], table[128];
};

struct sfc {
	struct nic nic;
	struct event_queue events[SFC_QUEUES];
	struct binding rx[SFC_QUEUES], tx[SFC_QUEUES];
	struct filters filters;
	struct rss_context rss[RSS_CONTEXTS]; /* a handle is the index plus 1 */
	unsigned longest_frame;
	uint64_t stats[STAT_GENERATION_END + 1];
	uint64_t stats_buffer; /* 0 unless the driver wants them kept up to date */
};

/* device.c */
int sfc_get_link(struct mcdi *mcdi);
int sfc_set_mac(struct mcdi *mcdi);
int sfc_mac_stats(struct mcdi *mcdi);
void sfc_count(struct sfc *sfc, unsigned stat, unsigned amount);

/* mcdi.c */
void sfc_execute(struct sfc *sfc, uint64_t buffer);

/* steer.c */
int sfc_list_matches(struct mcdi *mcdi);
int sfc_filter_op(struct mcdi *mcdi);
int sfc_rss_alloc(struct mcdi *mcdi);
int sfc_rss_free(struct mcdi *mcdi);
int sfc_rss_set_key(struct mcdi *mcdi);
int sfc_rss_set_table(struct mcdi *mcdi);
int sfc_rss_set_flags(struct mcdi *mcdi);
/* Returns the queue, or LOST_FILTERED. */
int sfc_steer(const struct sfc *sfc, const struct frame *frame, uint32_t *hash);

/* rings.c */
int sfc_init_evq(struct mcdi *mcdi);
int sfc_init_rxq(struct mcdi *mcdi);
int sfc_init_txq(struct mcdi *mcdi);
int sfc_fini_evq(struct mcdi *mcdi);
int sfc_fini_rxq(struct mcdi *mcdi);
int sfc_fini_txq(struct mcdi *mcdi);
void sfc_post_firmware_event(struct sfc *sfc, unsigned event_queue, uint64_t code, uint32_t data);
void sfc_prime(struct sfc *sfc, unsigned event_queue, unsigned read_pointer);
int sfc_receive(struct nic *nic, const struct frame *frame);
void sfc_transmit(struct nic *nic, unsigned queue);
