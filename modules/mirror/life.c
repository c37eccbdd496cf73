/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates, starts and destroys the mirror. */
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/ring.h"
#include "base/thread.h"
#include "base/time.h"
#include "mirror/state.h"

enum {
	QUIET_MS = 1000,
	HELD_DHCP_REQUESTS = 64,
};

#define PACKETS_SIZE (WEFT_PUNT_RING_SIZE * sizeof(struct weft_punted_packet))

static bool ring_init(struct weft_punt_ring *ring)
{
	/* A ring frees a place a little after its element is taken, and so needs spare room. */
	ring->full = weft_ring_create(sizeof(void *), 2 * WEFT_PUNT_RING_SIZE);
	ring->empty = weft_ring_create(sizeof(void *), 2 * WEFT_PUNT_RING_SIZE);
	ring->packets = weft_reserve(PACKETS_SIZE, false);
	if (!ring->full || !ring->empty || !ring->packets)
		return false;
	for (unsigned n = 0; n < WEFT_PUNT_RING_SIZE; n++)
		rte_ring_enqueue(ring->empty, &ring->packets[n]);
	return true;
}

static void ring_fini(struct weft_punt_ring *ring)
{
	free(ring->full);
	free(ring->empty);
	weft_unreserve(ring->packets, PACKETS_SIZE);
}

struct weft_mirror *weft_mirror_create(struct weft *weft, struct weft_error *error)
{
	struct weft_mirror *mirror = weft_zalloc(sizeof(*mirror));
	bool whole = mirror;

	if (mirror) {
		mirror->weft = weft;
		mirror->log = weft->control ? &weft->control->config.log : &weft->config.log;
		mirror->settings =
			(struct weft_mirror_settings){RT_TABLE_MAIN, WEFT_MIRROR_DEFAULT_BUFFER};
		pthread_mutex_init(&mirror->files_lock, NULL);
		mirror->routes.weft = weft;
		mirror->dhcp_requests = weft_ring_create(sizeof(void *), HELD_DHCP_REQUESTS);
		whole = mirror->dhcp_requests && ring_init(&mirror->outward);
	}
	for (unsigned class = 0; whole && class < WEFT_PUNT_CLASSES; class ++) {
		mirror->punts[class].rate = WEFT_MIRROR_DEFAULT_RATE;
		whole = ring_init(&mirror->punts[class].ring);
	}
	if (whole)
		return mirror;
	weft_mirror_destroy(mirror);
	weft_fail_memory(error, "the Linux mirror");
	return NULL;
}

static void close_files(struct weft_mirror *mirror)
{
	const int files[] = {mirror->taps, mirror->wake, mirror->requests};

	for (unsigned n = 0; n < RTE_DIM(files); n++)
		if (files[n] >= 0)
			close(files[n]);
}

static int start_threads(struct weft_mirror *mirror, struct weft_error *error)
{
	int status = weft_thread_start(&mirror->punt_thread, "weft-punt", weft_mirror_punt, mirror,
				       error);

	if (status)
		return status;
	status = weft_thread_start(&mirror->netlink_thread, "weft-netlink", weft_mirror_follow,
				   mirror, error);
	if (status) {
		mirror->stopping = true;
		pthread_join(mirror->punt_thread, NULL);
		mirror->stopping = false;
	}
	return status;
}

int weft_mirror_start(struct weft_mirror *mirror, struct weft_error *error)
{
	if (mirror->running)
		return 0;
	mirror->taps = epoll_create1(EPOLL_CLOEXEC);
	mirror->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	mirror->requests = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	const int status = mirror->taps < 0 || mirror->wake < 0 || mirror->requests < 0
				   ? weft_fail(error, errno, "cannot start the mirror: %m")
				   : start_threads(mirror, error);
	if (status)
		close_files(mirror);
	mirror->running = !status;
	return status;
}

void weft_mirror_stop(struct weft_mirror *mirror)
{
	if (!mirror || !mirror->running)
		return;
	mirror->stopping = true;
	eventfd_write(mirror->wake, 1);
	pthread_join(mirror->punt_thread, NULL);
	pthread_join(mirror->netlink_thread, NULL);
}

/* The addresses, routes and neighbours that Linux gave the engine stay there. */
void weft_mirror_destroy(struct weft_mirror *mirror)
{
	if (!mirror)
		return;
	if (mirror->running) {
		weft_mirror_detach(mirror);
		weft_mirror_release_macs(mirror);
		close_files(mirror);
	}
	weft_for_each_twin(twin, mirror) {
		if (twin->fd >= 0)
			close(twin->fd);
	}
	for (unsigned class = 0; class < WEFT_PUNT_CLASSES; class ++)
		ring_fini(&mirror->punts[class].ring);
	ring_fini(&mirror->outward);
	free(mirror->dhcp_requests);
	weft_shadow_walk(&mirror->routes, 0, SIZE_MAX, weft_shadow_free_candidates, NULL);
	weft_shadow_clear(&mirror->routes);
	weft_shadow_clear(&mirror->exported);
	weft_shadow_clear(&mirror->tables);
	weft_shadow_clear(&mirror->addresses);
	weft_shadow_clear(&mirror->neighbors);
	free(mirror);
}

void weft_mirror_ask_resync(struct weft_mirror *mirror)
{
	mirror->resyncs_asked++;
	if (mirror->running)
		eventfd_write(mirror->wake, 1);
}

void weft_mirror_refuse(struct weft_mirror *mirror, const struct weft_error *error)
{
	const uint64_t now_ms = weft_now_ms();
	const bool is_news = strcmp(error->message, mirror->last_refusal.message) != 0;

	mirror->refusals++;
	mirror->over_limits += error->code == -ENOSPC;
	mirror->last_refusal = *error;
	if (is_news && now_ms >= mirror->quiet_until_ms) {
		weft_log(mirror->log, WEFT_LOG_WARNING, "mirror: %s", error->message);
		mirror->quiet_until_ms = now_ms + QUIET_MS;
	}
}
