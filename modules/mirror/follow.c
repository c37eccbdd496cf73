/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The netlink thread follows the kernel's notifications, and resyncs where those fall short. It
 * holds the lock as a bulk command does, so housekeeping never waits for it.
 *
 * A resync subscribes afresh, dumps on another socket, and only then reads the notifications, so
 * that no dumped entry overrules a later change. What it has not heard of by then is swept away.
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
	/* These bound the work that is done before the thread looks at anything else. */
	NOTIFICATIONS_AT_ONCE = 4096,
	CATCH_UP_TURNS = 256,
	BUCKETS_AT_ONCE = 4096,
	LOCK_PAUSE_US = 50, /* A mutex is not fair, and this pause lets commands have it. */
	IP6_DUMPS = 3,
};

struct follower {
	struct weft_mirror *mirror;
	struct mnl_socket *notifications; /* It is NULL without twins, or after an overflow. */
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

	if (!twin) {
		weft_mirror_hear_upper(follower->mirror, message);
		return message->gone || (message->changed & ~message->state & IFF_UP);
	}

	const uint32_t changed = twin->flags ^ message->state;
	twin->flags = message->state;
	twin->touched = twin->export_due = true;
	follower->reconcile_ms = 0;
	return message->gone || (changed & (IFF_UP | IFF_RUNNING | WEFT_IFF_LOWER_UP));
}

static bool has_ip4_from_linux(const struct weft_iface *iface)
{
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++)
		if (iface->addresses->list[n].routeless &&
		    iface->addresses->list[n].prefix.ip.family == WEFT_IP4)
			return true;
	return false;
}

/*
 * Returns whether routes may have changed in silence. Any IPv4 address may be a route's source, and
 * a link's first one revives its paths.
 */
static bool hear_address(struct weft_mirror *mirror, const struct weft_kernel_message *message)
{
	struct weft_twin *twin = weft_twin_of_link(mirror, message->link);
	const bool is_first = twin && !has_ip4_from_linux(&mirror->weft->net->ifaces[twin->iface]);

	if (twin)
		twin->export_due = true;
	weft_mirror_hear_address(mirror, message);
	return message->prefix.ip.family == WEFT_IP4 && (message->gone || is_first);
}

/*
 * Returns whether routes may have changed in silence. The kernel reports them when their nexthop
 * object is replaced, but not when it is deleted, or when it is a group that has lost a member.
 */
static bool hear_nexthop(const struct weft_mirror *mirror,
			 const struct weft_kernel_message *message)
{
	return mirror->nexthop_users[message->nexthop_id % WEFT_NEXTHOP_COUNTERS] &&
	       (message->gone || !(message->flags & NLM_F_REPLACE));
}

static void hear(const struct weft_kernel_message *message, void *context)
{
	struct follower *follower = context;
	struct weft_mirror *mirror = follower->mirror;
	bool unreported = false;

	switch (message->subject) {
	case WEFT_KERNEL_LINK:
		unreported = hear_link(follower, message);
		break;
	case WEFT_KERNEL_ADDRESS:
		unreported = hear_address(mirror, message);
		break;
	case WEFT_KERNEL_NEIGHBOR:
		weft_mirror_hear_neighbor(mirror, message);
		break;
	case WEFT_KERNEL_ROUTE:
		weft_mirror_hear_route(mirror, message, follower->dumping);
		follower->ip6_route_went |= message->gone && message->prefix.ip.family == WEFT_IP6;
		break;
	case WEFT_KERNEL_NEXTHOP:
		unreported = hear_nexthop(mirror, message);
		break;
	case WEFT_KERNEL_DONE:
		follower->dump_done = true;
		follower->dump_error = follower->dump_error ?: message->error;
		break;
	}
	if (message->flags & NLM_F_DUMP_INTR)
		follower->dump_error = -EAGAIN;
	if (unreported && !follower->dumping)
		weft_mirror_ask_resync(mirror);
	weft_yield(mirror->weft, NULL);
}

/* Handles one datagram. Returns 0 or a negative errno value. */
static int receive(struct follower *follower, const struct mnl_socket *socket)
{
	const ssize_t size =
		mnl_socket_recvfrom(socket, follower->datagram, sizeof(follower->datagram));

	if (size < 0)
		return -errno;

	WEFT_LOCKED_BULK(follower->mirror->weft);
	const int status = weft_netlink_parse(follower->datagram, size, hear, follower);

	if (!follower->dumping)
		weft_mirror_follow_macvlans(follower->mirror);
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

	/* In a user namespace, the buffer cannot exceed net.core.rmem_max. */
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
		weft_lock_bulk(mirror->weft);
		mirror->overflows++;
		weft_mirror_ask_resync(mirror);
		weft_unlock_bulk(mirror->weft);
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

	weft_lock_bulk(mirror->weft);
	weft_mirror_sweep_uppers(mirror, false);
	weft_mirror_sweep_hosts(mirror);
	weft_mirror_follow_macvlans(mirror);
	for (size_t at = 0; at < mirror->routes.size && !mirror->stopping; at += BUCKETS_AT_ONCE) {
		weft_shadow_walk(&mirror->routes, at, BUCKETS_AT_ONCE, weft_mirror_sweep_route,
				 mirror);
		weft_unlock_bulk(mirror->weft);
		usleep(LOCK_PAUSE_US);
		read_notifications(follower);
		weft_lock_bulk(mirror->weft);
	}
	mirror->resyncs++;
	weft_unlock_bulk(mirror->weft);
}

static void resync(struct follower *follower)
{
	struct weft_mirror *mirror = follower->mirror;
	struct weft_error error;

	weft_lock_bulk(mirror->weft);
	const uint64_t asked = mirror->resyncs_asked;
	const uint32_t buffer = mirror->settings.buffer;
	const bool has_twins = mirror->open_twins;
	mirror->generation++;
	weft_mirror_index_vrfs(mirror);
	weft_unlock_bulk(mirror->weft);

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
		weft_lock_bulk(mirror->weft);
		weft_mirror_refuse(mirror, &error);
		weft_unlock_bulk(mirror->weft);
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

/* Returns whether it has changed addresses in Linux, which then has more to report. */
static bool reconcile(struct follower *follower)
{
	struct weft_mirror *mirror = follower->mirror;
	WEFT_LOCKED_BULK(mirror->weft);

	follower->reconcile_ms = weft_now_ms() + RECONCILE_MS;
	weft_twins_reconcile(mirror);
	weft_mirror_follow_dhcp(mirror);
	return weft_mirror_export(mirror);
}

void *weft_mirror_follow(void *context)
{
	struct follower follower = {.mirror = context};
	struct weft_mirror *mirror = context;

	while (!mirror->stopping) {
		const uint64_t flushes = mirror->flushes_asked;
		bool more = read_notifications(&follower);

		if (weft_now_ms() >= follower.reconcile_ms || flushes != mirror->flushes_answered ||
		    !rte_ring_empty(mirror->dhcp_requests))
			more |= reconcile(&follower);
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
