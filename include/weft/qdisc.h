/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue disciplines: what waits for a port, and in which order it leaves. */
#pragma once

#include <rte_mbuf_core.h>

#include <weft/error.h>
#include <weft/stats.h>

WEFT_BEGIN_API

enum weft_qdisc_kind {
	WEFT_QDISC_FIFO,
	WEFT_QDISC_PRIO, /* a FIFO for each band, in strict priority; by mark, or else by DSCP */
	WEFT_QDISC_FQ_CODEL, /* RFC 8290 */
};

struct weft_qdisc_config {
	enum weft_qdisc_kind kind;
	uint32_t limit; /* packets; 0: chosen for the kind and the rate */
	uint64_t rate; /* bits a second, of frames without their FCS; 0: no shaping */
	uint32_t speed_mbps; /* of the link, for byte queue limits; 0: what the device reports */

	/* For fq_codel only. */
	uint32_t target_us; /* 0: 5 ms, or more at a rate too low for that */
	uint32_t interval_us; /* 0: 95 ms more than the target */
	uint32_t flows; /* 0: 1024 */
	uint32_t quantum; /* bytes; 0: 1514 */
	bool no_ecn; /* drop even what could be marked */
	uint64_t reserved[4];
};

/* Counts run on when the qdisc is replaced. They go to the worker that sent, marked or dropped. */
struct weft_qdisc_stats {
	uint64_t packets; /* taken by the device */
	uint64_t bypassed; /* those of them that were never queued */
	uint64_t doorbells;
	uint64_t marked; /* with ECN's "congestion experienced" */
	uint64_t dropped_full, dropped_codel, dropped_stalled, dropped_flushed;
};

struct weft_qdisc_info {
	struct weft_qdisc_config config; /* as asked for */
	struct weft_qdisc_config effective; /* with the defaults filled in */
	bool urgent; /* the port's policy asks for bands and byte queue limits */

	/* The rest is zero, or "", while the port is not running. */
	const char *mode; /* "exclusive" or "shared" TX queues, or "scheduled": one for the port */
	uint32_t backlog; /* packets; for one worker, those in the queue that it feeds */
	uint32_t byte_limit; /* what the device may now hold; 0: no limit */
	struct weft_qdisc_stats stats;
	uint64_t reserved[8];
};

/*
 * Gives the port of this name a qdisc; zeros give the default. Under traffic, the backlog passes
 * in order to the new qdisc, as far as its limit allows.
 */
int weft_qdisc_set(struct weft *weft, const char *name, const struct weft_qdisc_config *config,
		   struct weft_error *error);

/* `worker` is below weft_worker_count(), or WEFT_ALL_WORKERS. */
int weft_qdisc_get(struct weft *weft, const char *name, int worker, struct weft_qdisc_info *info,
		   struct weft_error *error);

/*
 * A packet's mark, which a stage may set, or a NIC by rte_flow's MARK action: the band in the low
 * byte, and above it one more than the TX queue. Only a "scheduled" port looks at it.
 */
enum weft_band {
	WEFT_BAND_NORMAL,
	WEFT_BAND_URGENT,
	WEFT_BAND_BACKGROUND,
};

/* 0 for a packet without one. */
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
