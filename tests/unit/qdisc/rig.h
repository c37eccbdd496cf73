/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transmit side on a scripted device. It stands in for weft_txq_send(), for freeing mbufs and
 * for the TSC's frequency, so it needs no EAL and knows the fate of every packet.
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
extern unsigned rig_free_buffers; /* in the pool of every packet */

enum fate {
	WAITING,
	SENT,
	FREED
};

struct packet {
	struct rte_mbuf mbuf;
	uint8_t frame[64]; /* the start of an IPv4 UDP frame */
	enum fate fate;
	unsigned flow;
	unsigned queue, rank; /* once sent: by which TX queue, and after how many on its port */
};

struct device {
	struct weft_port port;
	struct weft_txq txq[RIG_QUEUES];
	unsigned room[RIG_QUEUES]; /* frames that each queue will still take */
	unsigned sent, bursts;
	/* Optional, instead of `room`: returns how many it takes. */
	unsigned (*take)(struct weft_txq *txq, struct rte_mbuf **mbufs, unsigned count);
};

struct rig {
	struct weft_rcu rcu;
	struct weft_tx *tx;
	struct device device[RIG_PORTS];
	struct weft_counters counters[RIG_WORKERS + 1]; /* the last is the control thread's */
	struct weft_qdisc_stats stats;
	struct weft_tx_counters tx_counters; /* for calling a discipline directly */
	struct packet *packets;
	unsigned packet_count, packet_room;
};

/* Both ports are attached, and take everything. */
struct rig *rig_create(unsigned workers, unsigned tx_queues, unsigned packets);
/* Detaches, and demands that the counters agree with the packets' fates. */
void rig_destroy(struct rig *rig);

struct packet *rig_packet(struct rig *rig, unsigned flow, unsigned length);
void rig_set_tos(struct packet *packet, uint8_t tos);
void rig_set_room(struct rig *rig, unsigned port, unsigned room);
void rig_set_qdisc(struct rig *rig, struct weft_qdisc_config config);
struct weft_qdisc_info rig_info(struct rig *rig, int worker);

/* Puts `count` new packets in a worker's buffer. They follow the one returned. */
struct packet *rig_offer(struct rig *rig, unsigned worker, unsigned port, unsigned count);
bool rig_flush(struct rig *rig, unsigned worker);

uint64_t rig_held(const struct rig *rig);
uint64_t rig_drops(const struct rig *rig, enum weft_qdisc_drop_reason reason);
