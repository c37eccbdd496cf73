/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The rig runs the transmit side on a scripted device. It replaces weft_txq_send(), the freeing of
 * mbufs and the TSC's frequency, so it needs no EAL and knows the fate of every packet.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "qdisc/accounting.h"
#include "qdisc/sender.h"

enum {
	RIG_PORTS = 2,
	RIG_QUEUES = 8,
	RIG_WORKERS = 8,
	RIG_RING = 512,
	RIG_DOORBELL = 32
};
#define RIG_UNLIMITED UINT32_MAX

extern uint64_t rig_tsc_hz;
extern unsigned rig_free_buffers; /* The packets' pool reports this many. */

enum fate {
	WAITING,
	SENT,
	FREED
};

struct packet {
	struct rte_mbuf mbuf;
	uint8_t frame[64]; /* This is the start of an IPv4 UDP frame. */
	enum fate fate;
	unsigned flow;
	unsigned queue, rank; /* It left on this TX queue, after `rank` others of its port. */
};

struct device {
	struct weft_port port;
	struct weft_txq txq[RIG_QUEUES];
	unsigned room[RIG_QUEUES]; /* Each queue will still take this many frames. */
	unsigned sent, bursts;
	/* If this is set, it decides in place of `room`, and returns how many it takes. */
	unsigned (*take)(struct weft_txq *txq, struct rte_mbuf **mbufs, unsigned count);
};

struct rig {
	struct weft_rcu rcu;
	struct weft_tx *tx;
	struct device device[RIG_PORTS];
	struct weft_counters counters[RIG_WORKERS + 1]; /* The last is the control thread's. */
	struct weft_qdisc_stats stats;
	struct weft_tx_counters tx_counters; /* A test that calls a discipline gives it these. */
	struct packet *packets;
	unsigned packet_count, packet_room;
};

/* Both ports are attached, and take everything. */
struct rig *rig_create(unsigned workers, unsigned tx_queues, unsigned packets);
/* Detaches, and demands that the counters agree with the packets' fates. */
void rig_destroy(struct rig *rig);

struct packet *rig_packet(struct rig *rig, unsigned flow, unsigned length);
void rig_set_tos(struct packet *packet, uint8_t tos);
void rig_set_vlan(struct packet *packet, unsigned vlan);
void rig_set_room(struct rig *rig, unsigned port, unsigned room);
void rig_set_qdisc(struct rig *rig, struct weft_qdisc_config config);
struct weft_qdisc_info rig_info(struct rig *rig, int worker);

/* Puts `count` new packets in a worker's TX buffer. They follow the one returned. */
struct packet *rig_offer(struct rig *rig, unsigned worker, unsigned port, unsigned count);
bool rig_flush(struct rig *rig, unsigned worker);

void rig_assert_sent_in_order(const struct packet *packets, unsigned count);
uint64_t rig_held(const struct rig *rig);
uint64_t rig_drops(const struct rig *rig, enum weft_qdisc_drop_reason reason);
