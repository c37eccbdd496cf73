/* SPDX-License-Identifier: BSD-3-Clause */
#include "pipeline/capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_cycles.h>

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

static int open_file(struct weft_capture *capture, int given, struct weft_error *error)
{
	const int fd = fcntl(given, F_DUPFD_CLOEXEC, 0);

	capture->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (capture->file)
		weft_capture_begin_file(capture);

	const int failure = capture->file ? capture->write_errno : errno;
	if (fd >= 0 && !capture->file)
		close(fd);
	return failure ? weft_fail(error, failure, "cannot write the capture: %s",
				   strerror(failure))
		       : 0;
}

struct weft_capture *weft_capture_create(const struct weft_capture_config *config, unsigned port,
					 struct weft_error *error)
{
	struct weft_capture *capture = malloc(sizeof(*capture));

	if (!capture) {
		weft_fail_memory(error, "a capture");
		return NULL;
	}
	*capture = (struct weft_capture){
		.points = {config->rx, config->tx, config->drop},
		.port = port,
		.snap_length = RTE_MIN(config->snap_length ?: UINT32_MAX, (uint32_t)LONGEST_FRAME),
		.wanted = RTE_MIN(config->count ?: UINT64_MAX, (uint64_t)INT64_MAX),
	};
	if (weft_tcpdump_compile(config->filter, &capture->filter, error) == 0 &&
	    make_slots(capture, error) == 0 && open_file(capture, config->fd, error) == 0)
		return capture;
	weft_capture_destroy(capture);
	return NULL;
}

void weft_capture_destroy(struct weft_capture *capture)
{
	if (capture->file)
		fclose(capture->file);
	pcap_freecode(&capture->filter);
	free(capture->empty);
	free(capture->full);
	free(capture->slots);
	free(capture);
}

void weft_capture_add(struct weft_capture *capture, const struct rte_mbuf *mbuf,
		      enum weft_capture_point point, unsigned port, unsigned reason)
{
	struct weft_captured *slot;

	if (!capture->points[point] || (capture->port != WEFT_NO_PORT && capture->port != port) ||
	    weft_observe(capture->wanted) <= 0 || !weft_tcpdump_accepts(&capture->filter, mbuf) ||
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
