/* SPDX-License-Identifier: BSD-3-Clause */
#include "trace/capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include <weft/port.h>

#include "base/ring.h"

enum {
	RING_SIZE = 4096,
	LONGEST_FRAME = WEFT_MAX_MTU + 64,
};

static int make_slots(struct weft_capture *capture, struct weft_error *error)
{
	const size_t size =
		RTE_CACHE_LINE_ROUNDUP(sizeof(struct weft_captured) + capture->snap_length);

	capture->empty = weft_ring_create(sizeof(void *), RING_SIZE);
	capture->full = weft_ring_create(sizeof(void *), RING_SIZE);
	capture->slots = calloc(RING_SIZE - 1, size);
	if (!capture->empty || !capture->full || !capture->slots)
		return weft_fail_memory(error, "a capture");
	for (unsigned slot = 0; slot < RING_SIZE - 1; slot++)
		rte_ring_enqueue(capture->empty, (char *)capture->slots + slot * size);
	return 0;
}

static int open_file(struct weft_pcapng *pcapng, int given, struct weft_error *error)
{
	const int fd = fcntl(given, F_DUPFD_CLOEXEC, 0);

	pcapng->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (pcapng->file)
		weft_pcapng_begin(pcapng);

	const int failure = pcapng->file ? pcapng->write_errno : errno;
	if (fd >= 0 && !pcapng->file)
		close(fd);
	return failure ? weft_fail(error, failure, "cannot write the capture: %s",
				   strerror(failure))
		       : 0;
}

static int find_flag(struct weft_capture *capture, struct weft_error *error)
{
	if (!capture->scope.vlan && capture->scope.port != WEFT_NO_PORT)
		return 0;

	const int bit = rte_mbuf_dynflag_register(&(struct rte_mbuf_dynflag){"weft_captured"});
	if (bit < 0)
		return weft_fail(error, ENOSPC,
				 "the mbuf has no dynamic flag left to mark packets in");
	capture->flag = weft_bit(bit);
	return 0;
}

static bool in_scope(const struct weft_capture_scope *scope, const struct rte_mbuf *mbuf,
		     unsigned port)
{
	if (!scope->name[0])
		return true;
	/* The frames of an interface without a port are taken as they cross it. */
	return port != WEFT_NO_PORT && port == scope->port &&
	       (!scope->vlan ||
		scope->vlan == weft_frame_vlan_id(rte_pktmbuf_mtod(mbuf, const uint8_t *),
						  mbuf->data_len));
}

static void take(struct weft_capture *capture, const struct rte_mbuf *mbuf,
		 enum weft_capture_point point, unsigned port, unsigned reason)
{
	struct weft_captured *slot;

	if (!weft_observe(capture->points[point]) || weft_observe(capture->wanted) <= 0 ||
	    !weft_tcpdump_accepts(&capture->filter, mbuf) ||
	    __atomic_fetch_sub(&capture->wanted, 1, __ATOMIC_RELAXED) <= 0)
		return;
	if (rte_ring_dequeue(capture->empty, (void **)&slot) != 0) {
		__atomic_fetch_add(&capture->missed, 1, __ATOMIC_RELAXED);
		__atomic_fetch_add(&capture->wanted, 1, __ATOMIC_RELAXED);
		return;
	}
	*slot = (struct weft_captured){
		rte_rdtsc(), mbuf->pkt_len, RTE_MIN(mbuf->data_len, capture->snap_length),
		point,	     port,	    reason};
	memcpy(slot->bytes, rte_pktmbuf_mtod(mbuf, const void *), slot->byte_count);
	rte_ring_enqueue(capture->full, slot);
}

static struct weft_capture *capture_of(struct weft_observer *observer)
{
	return container_of(observer, struct weft_capture, observer);
}

static void on_received(struct weft_observer *observer, const struct weft_batch *batch)
{
	struct weft_capture *capture = capture_of(observer);

	for (unsigned lane = 0; lane < batch->count; lane++) {
		struct rte_mbuf *mbuf = batch->mbuf[lane];

		mbuf->ol_flags &= ~capture->flag;
		if (!in_scope(&capture->scope, mbuf, batch->port))
			continue;
		mbuf->ol_flags |= capture->flag;
		take(capture, mbuf, WEFT_CAPTURE_RX, batch->port, 0);
	}
}

static void on_sent(struct weft_observer *observer, const struct weft_batch *batch,
		    weft_lanes lanes)
{
	struct weft_capture *capture = capture_of(observer);

	/* At this point a chain of mbufs is a list of fragments or segments, each a whole frame. */
	weft_for_each_lane(lane, lanes)
		for (struct rte_mbuf *frame = batch->mbuf[lane]; frame; frame = frame->next)
			if (in_scope(&capture->scope, frame, batch->egress[lane]))
				take(capture, frame, WEFT_CAPTURE_TX, batch->egress[lane], 0);
}

static void on_crossing(struct weft_observer *observer, const struct weft_batch *batch,
			weft_lanes lanes, unsigned iface, bool outbound)
{
	struct weft_capture *capture = capture_of(observer);
	const struct weft_capture_scope *scope = &capture->scope;

	if (scope->port != WEFT_NO_PORT || iface != scope->iface)
		return;
	weft_for_each_lane(lane, lanes) {
		if (scope->vlan &&
		    scope->vlan != weft_frame_vlan_id(batch->frame[lane], batch->length[lane]))
			continue;
		batch->mbuf[lane]->ol_flags |= capture->flag;
		take(capture, batch->mbuf[lane], outbound ? WEFT_CAPTURE_TX : WEFT_CAPTURE_RX,
		     WEFT_NO_PORT, 0);
	}
}

static void on_drop(struct weft_observer *observer, struct rte_mbuf *mbuf, unsigned port,
		    unsigned reason)
{
	struct weft_capture *capture = capture_of(observer);
	const struct weft_capture_scope *scope = &capture->scope;

	if (in_scope(scope, mbuf, port) || ((port == scope->port || scope->port == WEFT_NO_PORT) &&
					    (mbuf->ol_flags & capture->flag)))
		take(capture, mbuf, WEFT_CAPTURE_DROP, port, reason);
}

struct weft_capture *weft_capture_create(const struct weft_capture_config *config,
					 const struct weft_capture_scope *scope,
					 struct weft_error *error)
{
	const uint32_t snap_length =
		RTE_MIN(config->snap_length ?: UINT32_MAX, (uint32_t)LONGEST_FRAME);
	struct weft_capture *capture = malloc(sizeof(*capture));

	if (!capture) {
		weft_fail_memory(error, "a capture");
		return NULL;
	}
	*capture = (struct weft_capture){
		.observer = {.received = on_received,
			     .sent = on_sent,
			     .crossing = on_crossing,
			     .dropped = on_drop},
		.points = {config->rx, config->tx, config->drop},
		.scope = *scope,
		.snap_length = snap_length,
		.wanted = RTE_MIN(config->count ?: UINT64_MAX, (uint64_t)INT64_MAX),
		.pcapng.snap_length = snap_length,
	};
	if (weft_tcpdump_compile(config->filter, &capture->filter, error) == 0 &&
	    find_flag(capture, error) == 0 && make_slots(capture, error) == 0 &&
	    open_file(&capture->pcapng, config->fd, error) == 0)
		return capture;
	weft_capture_destroy(capture);
	return NULL;
}

void weft_capture_destroy(struct weft_capture *capture)
{
	if (capture->pcapng.file)
		fclose(capture->pcapng.file);
	weft_tcpdump_free(&capture->filter);
	free(capture->empty);
	free(capture->full);
	free(capture->slots);
	free(capture);
}

void weft_capture_end(struct weft_capture *capture)
{
	for (unsigned point = 0; point < WEFT_CAPTURE_POINTS; point++)
		weft_publish(capture->points[point], false);
}

void weft_capture_write(struct weft_capture *capture, const struct weft_capture_names *names)
{
	struct weft_captured *packet;

	for (unsigned left = rte_ring_count(capture->full);
	     left && rte_ring_dequeue(capture->full, (void **)&packet) == 0; left--) {
		const char *interface = capture->scope.name[0]
						? capture->scope.name
						: names->port(names->context, packet->port);

		weft_pcapng_write(&capture->pcapng, packet, interface ?: "weft",
				  names->reason(names->context, packet->reason));
		rte_ring_enqueue(capture->empty, packet);
	}
	weft_pcapng_flush(&capture->pcapng);
}
