/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that follows the kernel: by its notifications, and by a resync where those fall short.
 *
 * A resync subscribes afresh, dumps on another socket, and only then reads the notifications, so
 * that no dumped line overrules a later change. What it has not heard of by then is swept away.
 */
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/time.h"
#include "mirror/state.h"

enum {
	DATAGRAM_SIZE = 65536,
	RECONCILE_MS = 100,
	RETRY_MS = 1000,
	/* Bounds on work between looks at all else. */
	NOTIFICATIONS_AT_ONCE = 4096,
	CATCH_UP_TURNS = 256,
	BUCKETS_AT_ONCE = 4096,
	LOCK_PAUSE_US = 50, /* a mutex is not fair: this lets others have it */
	IP6_DUMPS = 3,
	LOWER_UP = 1 << 16, /* IFF_LOWER_UP, which <net/if.h> lacks */
};

struct follower {
	struct weft_mirror *mirror;
	struct mnl_socket *notifications; /* NULL without twins, and after an overflow */
	bool dumping, dump_done;
	int dump_error;
	bool ip6_route_went;
	uint64_t reconcile_ms, retry_ms;
	uint32_t datagram[DATAGRAM_SIZE / sizeof(uint32_t)];
};

/* Returns whether routes may have gone, died or revived, of which the kernel says nothing. */
static bool hear_link(struct follower *follower, const struct weft_kernel_message *message)
{
	struct weft_twin *twin = weft_twin_of_link(follower->mirror, message->link);

	if (!twin)
		return message->gone || (message->changed & ~message->state & IFF_UP);

	const uint32_t changed = twin->flags ^ message->state;
	twin->flags = message->state;
	twin->touched = true;
	follower->reconcile_ms = 0;
	return message->gone || (changed & (IFF_UP | IFF_RUNNING | LOWER_UP));
}

static int is_ip4_of(const struct weft_address *address, void *twin)
{
	return address->prefix.ip.family == WEFT_IP4 &&
	       strcmp(address->dev, ((const struct weft_twin *)twin)->dev) == 0;
}

/* The same. Any IPv4 address may be a route's source, and a link's first revives its paths. */
static bool hear_address(struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	struct weft_twin *twin = weft_twin_of_link(mirror, message->link);
	const bool is_first = twin && !weft_address_walk(mirror->weft, is_ip4_of, twin);

	weft_mirror_hear_address(mirror, message);
	return message->prefix.ip.family == WEFT_IP4 && (message->gone || is_first);
}

static void hear(const struct weft_kernel_message *message, void *context)
{
	struct follower *follower = context;
	struct weft_mirror *mirror = follower->mirror;
	bool untold = false;

	switch (message->subject) {
	case WEFT_KERNEL_LINK:
		untold = hear_link(follower, message);
		break;
	case WEFT_KERNEL_ADDRESS:
		untold = hear_address(mirror, message);
		break;
	case WEFT_KERNEL_NEIGHBOR:
		weft_mirror_hear_neighbor(mirror, message);
		break;
	case WEFT_KERNEL_ROUTE:
		weft_mirror_hear_route(mirror, message, follower->dumping);
		follower->ip6_route_went |= message->gone && message->prefix.ip.family == WEFT_IP6;
		break;
	case WEFT_KERNEL_NEXTHOP:
		untold = message->gone;
		break;
	case WEFT_KERNEL_DONE:
		follower->dump_done = true;
		follower->dump_error = follower->dump_error ?: message->error;
		break;
	}
	if (message->flags & NLM_F_DUMP_INTR)
		follower->dump_error = -EAGAIN;
	if (untold && !follower->dumping)
		weft_mirror_ask_resync(mirror);
}

/* One datagram. Returns 0 or a negative errno value. */
static int receive(struct follower *follower, const struct mnl_socket *socket)
{
	const ssize_t size =
		mnl_socket_recvfrom(socket, follower->datagram, sizeof(follower->datagram));

	if (size < 0)
		return -errno;
	weft_lock(follower->mirror->weft);
	const int status = weft_netlink_parse(follower->datagram, size, hear, follower);
	weft_unlock(follower->mirror->weft);
	return status;
}

static void unsubscribe(struct follower *follower)
{
	if (follower->notifications)
		mnl_socket_close(follower->notifications);
	follower->notifications = NULL;
}

static int subscribe(struct follower *follower, int buffer)
{
	const unsigned groups = RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_IFADDR |
				RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE;
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);

	follower->notifications = socket;
	if (!socket || mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID) != 0)
		return -errno;
	/* A kernel that refuses this has no nexthop objects. */
	mnl_socket_setsockopt(socket, NETLINK_ADD_MEMBERSHIP, &(int){RTNLGRP_NEXTHOP}, sizeof(int));

	/* In a user namespace, net.core.rmem_max is the most. */
	const int fd = mnl_socket_get_fd(socket);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer, sizeof(buffer)) != 0)
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer));
	return 0;
}

/* Returns whether more may be waiting. */
static bool read_notifications(struct follower *follower)
{
	struct weft_mirror *mirror = follower->mirror;
	int status = follower->notifications ? 0 : -EAGAIN;

	for (unsigned n = 0; n < NOTIFICATIONS_AT_ONCE && !status; n++)
		status = receive(follower, follower->notifications);
	if (status && status != -EAGAIN) {
		unsubscribe(follower);
		weft_lock(mirror->weft);
		mirror->overflows++;
		weft_mirror_ask_resync(mirror);
		weft_unlock(mirror->weft);
	}
	return !status;
}

static int dump(struct follower *follower, uint16_t type, uint8_t family)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	struct nlmsghdr *request = mnl_nlmsg_put_header(follower->datagram);
	struct rtgenmsg *selector = mnl_nlmsg_put_extra_header(request, sizeof(*selector));

	if (!socket)
		return -errno;
	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	selector->rtgen_family = family;

	int status = mnl_socket_sendto(socket, request, request->nlmsg_len) < 0 ? -errno : 0;
	follower->dumping = true;
	follower->dump_done = false;
	follower->dump_error = 0;
	while (!status && !follower->dump_done)
		status = follower->mirror->stopping ? -EAGAIN : receive(follower, socket);
	follower->dumping = false;
	mnl_socket_close(socket);
	return status ?: follower->dump_error;
}

/* The kernel keeps its place in an IPv6 dump by count, so a removal may make it skip a route. */
static int dump_ip6_routes(struct follower *follower)
{
	int status = 0;

	follower->ip6_route_went = true;
	for (unsigned n = 0; n < IP6_DUMPS && follower->ip6_route_went && !status; n++) {
		follower->ip6_route_went = false;
		status = dump(follower, RTM_GETROUTE, AF_INET6);
		for (unsigned turn = 0; !status && turn < CATCH_UP_TURNS; turn++)
			if (!read_notifications(follower))
				break;
	}
	return status;
}

/* Links come first: that dump waits for the kernel's lock, and so for a removal under way. */
static int dump_all(struct follower *follower)
{
	int status = dump(follower, RTM_GETLINK, AF_UNSPEC);

	status = status ?: dump(follower, RTM_GETADDR, AF_UNSPEC);
	status = status ?: dump(follower, RTM_GETNEIGH, AF_UNSPEC);
	status = status ?: dump(follower, RTM_GETROUTE, AF_INET);
	return status ?: dump_ip6_routes(follower);
}

/* Changes go on meanwhile. If the table grows, what is yet to be swept only moves further on. */
static void sweep(struct follower *follower)
{
	struct weft_mirror *mirror = follower->mirror;

	weft_lock(mirror->weft);
	weft_mirror_sweep_hosts(mirror);
	for (size_t at = 0; at < mirror->routes.size && !mirror->stopping; at += BUCKETS_AT_ONCE) {
		weft_shadow_walk(&mirror->routes, at, BUCKETS_AT_ONCE, weft_mirror_sweep_route,
				 mirror);
		weft_unlock(mirror->weft);
		usleep(LOCK_PAUSE_US);
		read_notifications(follower);
		weft_lock(mirror->weft);
	}
	mirror->resyncs++;
	weft_unlock(mirror->weft);
}

static void resync(struct follower *follower)
{
	struct weft_mirror *mirror = follower->mirror;
	struct weft_error error;

	weft_lock(mirror->weft);
	const uint64_t asked = mirror->resyncs_asked;
	const uint32_t buffer = mirror->settings.buffer;
	const bool has_twins = mirror->open_twins;
	mirror->generation++;
	weft_unlock(mirror->weft);

	unsubscribe(follower);
	const int status = has_twins ? subscribe(follower, buffer) ?: dump_all(follower) : 0;
	if (!status) {
		sweep(follower);
		mirror->resyncs_answered = asked;
		return;
	}
	/* Half a dump is no ground for changes: the engine keeps what it has until the next. */
	unsubscribe(follower);
	follower->retry_ms = weft_now_ms() + (status == -EAGAIN ? 0 : RETRY_MS);
	if (status != -EAGAIN) {
		weft_fail(&error, -status, "cannot read Linux's tables: %s", strerror(-status));
		weft_lock(mirror->weft);
		weft_mirror_refuse(mirror, &error);
		weft_unlock(mirror->weft);
	}
}

static void await(const struct follower *follower)
{
	struct pollfd files[] = {
		{follower->mirror->wake, POLLIN},
		{follower->notifications ? mnl_socket_get_fd(follower->notifications) : -1, POLLIN},
	};
	eventfd_t wakes;

	poll(files, RTE_DIM(files), RECONCILE_MS);
	eventfd_read(follower->mirror->wake, &wakes);
}

void *weft_mirror_follow(void *context)
{
	struct follower follower = {.mirror = context};
	struct weft_mirror *mirror = context;

	while (!mirror->stopping) {
		const uint64_t flushes = mirror->flushes_asked;
		const bool more = read_notifications(&follower);

		if (weft_now_ms() >= follower.reconcile_ms) {
			weft_lock(mirror->weft);
			weft_twins_reconcile(mirror);
			weft_unlock(mirror->weft);
			follower.reconcile_ms = weft_now_ms() + RECONCILE_MS;
		}
		if (mirror->resyncs_asked != mirror->resyncs_answered &&
		    weft_now_ms() >= follower.retry_ms) {
			resync(&follower);
		} else if (more) {
			usleep(LOCK_PAUSE_US);
		} else {
			if (mirror->resyncs_asked == mirror->resyncs_answered)
				mirror->flushes_answered = flushes;
			await(&follower);
		}
	}
	unsubscribe(&follower);
	return NULL;
}
