/* SPDX-License-Identifier: BSD-3-Clause */
/* The punt thread moves frames through the taps. No worker may wake it, so it sleeps briefly. */
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "mirror/state.h"

enum {
	TURN = 32, /* One ring or tap moves at most this many frames in a turn. */
	/* Each sleep is twice as long as the last, within these bounds, while no frame comes. */
	SHORTEST_SLEEP_NS = 50000,
	LONGEST_SLEEP_NS = 1000000,
	UNUSED_SLEEP_NS = 50000000, /* The thread sleeps this long while there is no twin. */
};

static unsigned write_to_taps(struct weft_mirror *mirror, const struct weft_punt_ring *ring)
{
	struct weft_punted_packet *packets[TURN];
	const unsigned count = rte_ring_dequeue_burst(ring->full, (void **)packets, TURN, NULL);

	for (unsigned n = 0; n < count; n++) {
		const struct weft_punted_packet *packet = packets[n];
		struct weft_twin *twin = mirror->by_iface[packet->iface];

		if (twin && write(twin->fd, packet->frame, packet->length) > 0)
			twin->to_linux++;
		else if (twin)
			twin->errors++;
	}
	rte_ring_enqueue_bulk(ring->empty, (void **)packets, count, NULL);
	return count;
}

/* When the ring is full the frames stay in the tap's queue, which slows their senders. */
static unsigned read_from_tap(struct weft_mirror *mirror, struct weft_twin *twin)
{
	const struct weft_punt_ring *ring = &mirror->outward;
	struct weft_punted_packet *packet;
	unsigned count = 0;

	while (count < TURN && rte_ring_dequeue(ring->empty, (void **)&packet) == 0) {
		const ssize_t length = read(twin->fd, packet->frame, sizeof(packet->frame));

		if (length < RTE_ETHER_HDR_LEN) {
			rte_ring_enqueue(ring->empty, packet);
			break;
		}
		packet->iface = twin->iface;
		packet->length = length;
		if (!weft_mirror_hold_dhcp(mirror, packet))
			rte_ring_enqueue(ring->full, packet);
		count++;
	}
	twin->from_linux += count;
	return count;
}

void *weft_mirror_punt(void *context)
{
	struct weft_mirror *mirror = context;
	long sleep_ns = SHORTEST_SLEEP_NS;

	while (!mirror->stopping) {
		struct epoll_event events[TURN];
		const int ready = epoll_wait(mirror->taps, events, RTE_DIM(events), 0);
		unsigned moved = 0;

		pthread_mutex_lock(&mirror->files_lock);
		for (unsigned class = 0; class < WEFT_PUNT_CLASSES; class ++)
			moved += write_to_taps(mirror, &mirror->punts[class].ring);
		for (int n = 0; n < ready; n++)
			moved += read_from_tap(mirror, events[n].data.ptr);
		pthread_mutex_unlock(&mirror->files_lock);
		if (moved) {
			sleep_ns = SHORTEST_SLEEP_NS;
			continue;
		}

		/* A tap that was ready and gave nothing would end the sleep at once. */
		ppoll(&(struct pollfd){mirror->taps, POLLIN}, ready <= 0,
		      &(struct timespec){0, sleep_ns}, NULL);
		sleep_ns = mirror->open_twins ? RTE_MIN(2 * sleep_ns, LONGEST_SLEEP_NS)
					      : UNUSED_SLEEP_NS;
	}
	return NULL;
}
