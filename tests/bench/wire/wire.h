/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A synthetic wire for any dynamically linked DPDK program (LD_PRELOAD). It makes every net_null
 * port behave like a NIC fed from a pcap file, checks what the program transmits, and reports
 * rate, doorbells, latency and CPU use. doc/benchmarks.md lists the settings.
 */
#pragma once

#include <stdbool.h>

#include <rte_cycles.h>
#include <rte_mbuf.h>
#include <rte_spinlock.h>

enum {
	PORTS = 8,
	QUEUES = 16,
	RING = 1024, /* descriptors per RX and TX ring */
	POSTED = 256, /* buffers held for RX; more would measure a virtual machine's TLB */
	KEPT = 64, /* sent buffers not yet freed */
	CHUNK = 32, /* buffers refilled, freed or announced by a doorbell at a time */
	SNAP = 128, /* bytes of each frame that are really written */
	SAMPLE_PERIOD = 61, /* when saturated, check one TX burst in this many */
	BUCKETS = 32 * 40,
	WINDOW_MS = 20,
	SENT_TTL = 64,
	ANY_EGRESS = 0xfe,
	BONDED = 0xfd, /* Any port is right, and this is the last byte of the MAC address. */
	VXLAN_OVERHEAD = 50,
	TRANSLATED_OCTET = 198, /* the first octet of a source address after NAT */
};

/* The last bytes of each frame's stored part. */
struct __attribute__((packed)) stamp {
	uint16_t vlan; /* from the pcap: the tag it must leave with, or 0 for none */
	uint8_t next_hop[2]; /* from the pcap: bytes 3 and 4 of the MAC address it must go to */
	uint8_t egress; /* from the pcap: the port it must leave by, or ANY_EGRESS */
	uint8_t flow; /* from the pcap: order is checked within a flow */
	uint8_t source; /* ingress port * QUEUES + queue */
	uint32_t seq;
};

struct descriptor {
	uint32_t ptype;
	uint32_t hash;
	uint16_t len;
	uint16_t flags;
};

struct traffic {
	uint8_t *bytes;
	struct descriptor *desc;
	uint32_t count;
	uint32_t stride;
};

struct rxq {
	struct rte_mempool *pool;
	const struct traffic *traffic;
	uint64_t rearm;
	uint32_t head, written, tail, cursor, frame_offset;
	uint8_t source;
	bool spent; /* under a limit on bursts: the next call finds nothing */
	uint64_t start, arrived, packets, missed;
	uint32_t backlog; /* paced frames that have arrived and wait from `head` on */
	uint32_t arrival_seq[RING];
	struct rte_mbuf *slot[RING];
	struct descriptor desc[RING];
} __rte_cache_aligned;

struct txq {
	struct rte_mempool *pool;
	uint16_t port;
	bool fast_free;
	uint32_t head, done, tail;
	uint64_t bursts, packets, doorbells, checked, wrong, reordered;
	struct rte_mbuf *slot[RING];
	uint64_t departure[RING];
	uint64_t latency[BUCKETS];
} __rte_cache_aligned;

struct port {
	struct traffic traffic;
	bool fast_free;
	void *rx[QUEUES];
	void *tx[QUEUES];
	rte_spinlock_t link; /* guards what a port's TX queues share, below */
	uint64_t link_free_at;
	uint32_t last_seq[PORTS * QUEUES][256];
};

struct settings {
	double cycles_per_arrival; /* 0: saturate */
	double cycles_per_tx_byte; /* 0: egress never congests */
	uint64_t doorbell_cycles;
	unsigned burst; /* the most frames that a poll finds; 0: no limit */
	unsigned paced_ports; /* a mask */
	int timed_flow; /* -1: all */
	uint32_t prelude; /* So many frames at the start of each file are sent only once. */
	bool offloads, routed, switched, translated;
};

/* The program must see nothing but the DPDK functions that the wire replaces. */
#pragma GCC visibility push(hidden)

extern struct port ports[PORTS];
extern struct settings wire;

double setting(const char *name, double fallback);
_Noreturn void die(const char *what, const char *detail);

void load_traffic(struct traffic *t, const char *path, uint16_t port);

uint32_t rx_count(void *queue);
uint16_t rx_burst(void *queue, struct rte_mbuf **out, uint16_t wanted);
void rx_release(struct rxq *q);

uint16_t tx_burst(void *queue, struct rte_mbuf **in, uint16_t offered);
void tx_release(struct txq *q);

/* A thread that waits for traffic, measures, writes the report, then asks the program to stop. */
void *observe(void *unused);

#pragma GCC visibility pop

static inline struct stamp *stamp_of(uint8_t *frame, uint32_t len)
{
	return (struct stamp *)(frame + RTE_MIN(len, (uint32_t)SNAP)) - 1;
}

static inline bool is_paced(uint8_t source)
{
	return wire.paced_ports >> source / QUEUES & 1;
}

static inline bool is_tagged(const uint8_t *frame)
{
	return frame[12] == 0x81 && frame[13] == 0x00;
}

/* Moves the start of a tagged frame, so that the offsets of an untagged one hold from byte 12. */
static inline const uint8_t *skip_tag(const uint8_t *frame)
{
	return is_tagged(frame) ? frame + 4 : frame;
}

static inline bool is_ip4(const uint8_t *frame)
{
	return frame[12] == 0x08 && frame[13] == 0x00;
}

static inline bool is_ip6(const uint8_t *frame)
{
	return frame[12] == 0x86 && frame[13] == 0xdd;
}

/* 32 buckets per power of two. */
static inline unsigned bucket_of(uint64_t cycles)
{
	unsigned shift = cycles < 64 ? 0 : 58 - __builtin_clzll(cycles);
	return RTE_MIN(shift * 32 + (unsigned)(cycles >> shift), BUCKETS - 1u);
}

static inline uint64_t cycles_of(unsigned bucket)
{
	return bucket < 64 ? bucket : (uint64_t)(32 + bucket % 32) << (bucket / 32 - 1);
}
