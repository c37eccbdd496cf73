/* SPDX-License-Identifier: BSD-3-Clause */
/* The thread that makes the system calls for frames. No worker may wake it, so it naps. */
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "mirror/state.h"

enum {
	TURN = 32, /* frames of one line or tap */
	/* Naps double from the first to the second as the silence lasts. */
	SHORTEST_NAP_NS = 50000,
	LONGEST_NAP_NS = 1000000,
	UNUSED_NAP_NS = 50000000, /* without a twin */
};

static unsigned write_to_taps(struct weft_mirror *mirror, const struct weft_line *line)
{
	struct weft_parcel *parcels[TURN];
	const unsigned count = rte_ring_dequeue_burst(line->full, (void **)parcels, TURN, NULL);

	for (unsigned n = 0; n < count; n++) {
		const struct weft_parcel *parcel = parcels[n];
		struct weft_twin *twin = mirror->by_vlan[parcel->port][parcel->vlan];

		if (twin && write(twin->fd, parcel->frame, parcel->length) > 0)
			twin->to_linux++;
		else if (twin)
			twin->errors++;
	}
	rte_ring_enqueue_bulk(line->empty, (void **)parcels, count, NULL);
	return count;
}

/* When the line is full the frames stay in the tap's queue, which slows their senders. */
static unsigned read_from_tap(struct weft_mirror *mirror, struct weft_twin *twin)
{
	const struct weft_line *line = &mirror->outward;
	struct weft_parcel *parcel;
	unsigned count = 0;

	while (count < TURN && rte_ring_dequeue(line->empty, (void **)&parcel) == 0) {
		const ssize_t length = read(twin->fd, parcel->frame, sizeof(parcel->frame));

		if (length < RTE_ETHER_HDR_LEN) {
			rte_ring_enqueue(line->empty, parcel);
			break;
		}
		parcel->port = twin->port;
		parcel->vlan = twin->vlan;
		parcel->length = length;
		rte_ring_enqueue(line->full, parcel);
		count++;
	}
	twin->from_linux += count;
	return count;
}

void *weft_mirror_pump(void *context)
{
	struct weft_mirror *mirror = context;
	long nap_ns = SHORTEST_NAP_NS;

	while (!mirror->stopping) {
		struct epoll_event events[TURN];
		const int ready = epoll_wait(mirror->taps, events, RTE_DIM(events), 0);
		unsigned moved = 0;

		pthread_mutex_lock(&mirror->files_lock);
		for (unsigned class = 0; class < WEFT_PUNT_CLASSES; class ++)
			moved += write_to_taps(mirror, &mirror->punts[class].line);
		for (int n = 0; n < ready; n++)
			moved += read_from_tap(mirror, events[n].data.ptr);
		pthread_mutex_unlock(&mirror->files_lock);
		if (moved) {
			nap_ns = SHORTEST_NAP_NS;
			continue;
		}

		/* A tap that was ready and gave nothing would end the nap at once. */
		ppoll(&(struct pollfd){mirror->taps, POLLIN}, ready <= 0,
		      &(struct timespec){0, nap_ns}, NULL);
		nap_ns = mirror->open_twins ? RTE_MIN(2 * nap_ns, LONGEST_NAP_NS) : UNUSED_NAP_NS;
	}
	return NULL;
}
