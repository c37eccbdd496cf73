/* SPDX-License-Identifier: BSD-3-Clause */
/* A queue discipline decides what waits for a port or VLAN, and in which order it leaves. */
#pragma once

#include <rte_mbuf_core.h>

#include <weft/error.h>
#include <weft/stats.h>

WEFT_BEGIN_API

enum weft_qdisc_kind {
	WEFT_QDISC_FIFO,
	WEFT_QDISC_PRIO, /* Three FIFOs have strict priority. The mark or the DSCP chooses one. */
	WEFT_QDISC_FQ_CODEL, /* This is RFC 8290. */
};

/* A member that is 0 has its default. */
struct weft_qdisc_config {
	enum weft_qdisc_kind kind;
	uint32_t limit; /* It is in packets. The default depends on the kind and the rate. */
	uint64_t rate; /* It is in bits a second, of frames without FCS. 0 means no shaping. */
	uint32_t speed_mbps; /* Byte queue limits use it in place of the device's link speed. */

	/* The rest are for fq_codel only. */
	uint32_t target_us; /* The default is 5 ms, or more at a rate too low for that. */
	uint32_t interval_us; /* The default is 95 ms more than the target. */
	uint32_t flows; /* The default is 1024 for a port, and 128 for a VLAN. */
	uint32_t quantum; /* The default is 1514 bytes. */
	bool no_ecn; /* Even packets that could be marked are dropped. */
	uint64_t reserved[4];
};

/*
 * The counts run on when the qdisc is replaced. They go to the worker that sent, marked or dropped.
 * A port's include those of its VLANs.
 */
struct weft_qdisc_stats {
	uint64_t packets; /* The device took these. */
	uint64_t bypassed; /* These were sent without being queued. */
	uint64_t doorbells;
	uint64_t marked; /* These got ECN's "congestion experienced". */
	uint64_t dropped_full, dropped_codel, dropped_stalled, dropped_flushed;
};

struct weft_qdisc_info {
	struct weft_qdisc_config config; /* This is what was asked for. */
	struct weft_qdisc_config effective; /* This has the defaults filled in. */
	bool urgent; /* The port's policy asks for bands and byte queue limits. */

	/* The rest is zero, or "", while the port is not running. */
	const char *mode; /* It is "exclusive", "shared" or "scheduled"; see doc/qdiscs.md. */
	uint32_t backlog; /* These packets wait; for one worker, in the queue that it uses. */
	uint32_t byte_limit; /* The device may now hold this much. 0 means no limit. */
	struct weft_qdisc_stats stats;
	uint64_t reserved[8];
};

/*
 * Gives the port or VLAN of this name a qdisc. Zeros give the default, which for a VLAN is none.
 * A VLAN takes only fq_codel with a rate, which then holds under the port's own. Under traffic, the
 * backlog passes in order to the new qdisc, as far as its limit allows.
 */
int weft_qdisc_set(struct weft *weft, const char *name, const struct weft_qdisc_config *config,
		   struct weft_error *error);

/*
 * `worker` is WEFT_ALL_WORKERS, or for a port may be below weft_worker_count(). It fails with
 * -ENOENT for a VLAN that has no qdisc.
 */
int weft_qdisc_get(struct weft *weft, const char *name, int worker, struct weft_qdisc_info *info,
		   struct weft_error *error);

/*
 * A stage may mark a packet, and so may a NIC by rte_flow's MARK action. The mark's low byte is the
 * band, and the next is one more than the TX queue. Only a "scheduled" port looks at the mark.
 */
enum weft_band {
	WEFT_BAND_NORMAL,
	WEFT_BAND_URGENT,
	WEFT_BAND_BACKGROUND,
};

/* Returns 0 for a packet without a mark. */
static inline uint32_t weft_mark_get(const struct rte_mbuf *mbuf)
{
	return mbuf->ol_flags & RTE_MBUF_F_RX_FDIR_ID ? mbuf->hash.fdir.hi : 0;
}

static inline void weft_mark_set(struct rte_mbuf *mbuf, uint32_t mark)
{
	mbuf->hash.fdir.hi = mark;
	mbuf->ol_flags |= RTE_MBUF_F_RX_FDIR_ID;
}

static inline void weft_mark_band(struct rte_mbuf *mbuf, enum weft_band band)
{
	weft_mark_set(mbuf, (weft_mark_get(mbuf) & ~0xffu) | band);
}

/* `queue` is below 255, and is taken modulo the port's TX queues. */
static inline void weft_mark_tx_queue(struct rte_mbuf *mbuf, unsigned queue)
{
	weft_mark_set(mbuf, (weft_mark_get(mbuf) & ~0xff00u) | (queue + 1) << 8);
}

WEFT_END_API
