/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds, opens and deletes twins. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "mirror/state.h"

struct weft_twin *weft_twin_of_dev(struct weft_mirror *mirror, const char *dev)
{
	weft_for_each_twin(twin, mirror) {
		if (strcmp(twin->dev, dev) == 0)
			return twin;
	}
	return NULL;
}

struct weft_twin *weft_twin_of_link(struct weft_mirror *mirror, uint32_t link)
{
	struct weft_twin *twin = mirror->by_link[link % WEFT_MAX_TWINS];

	while (twin && twin->link != link)
		twin = twin->next_by_link;
	return twin;
}

/* These are the rules of dev_valid_name() in Linux, which would also turn a '%' into a number. */
static int check_name(struct weft_mirror *mirror, const char *name, struct weft_error *error)
{
	if (!*name || strlen(name) >= IFNAMSIZ || strpbrk(name, "/:% \t\n\v\f\r") ||
	    strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return weft_fail(error, EINVAL,
				 "Linux cannot call an interface '%.64s'; expected `name` and 1 to "
				 "%d characters, without space, '/', ':' or '%%'",
				 name, IFNAMSIZ - 1);
	weft_for_each_twin(twin, mirror) {
		if (strcmp(twin->name, name) == 0)
			return weft_fail(error, EEXIST,
					 "%s is the twin of %s; expected another `name`", name,
					 twin->dev);
	}
	return 0;
}

static int describe(struct weft_mirror *mirror, struct weft_twin *twin, const char *dev,
		    const char *name, struct weft_error *error)
{
	const struct weft_net *net = mirror->weft->net;
	const int iface = weft_iface_find(net, dev, error);

	if (iface < 0)
		return iface;
	if (net->ifaces[iface].loopback)
		return weft_fail(error, EINVAL, "%s carries no frames, and so needs no twin", dev);
	if (weft_twin_of_dev(mirror, dev))
		return weft_fail(error, EEXIST, "%s has a twin already", dev);
	twin->dev = net->ifaces[iface].name;
	twin->iface = iface;
	rte_strscpy(twin->name, name, sizeof(twin->name));
	return check_name(mirror, name, error);
}

struct weft_twin *weft_twin_add(struct weft_mirror *mirror, const char *dev, const char *name,
				struct weft_error *error)
{
	struct weft_twin added = {.fd = -1};
	unsigned place = 0;

	if (describe(mirror, &added, dev, name, error) != 0)
		return NULL;
	while (place < WEFT_MAX_TWINS && mirror->twins[place].dev)
		place++;
	if (place == WEFT_MAX_TWINS) {
		weft_fail(error, ENOSPC, "the limit of %d twins is reached", WEFT_MAX_TWINS);
		return NULL;
	}
	pthread_mutex_lock(&mirror->files_lock);
	mirror->twins[place] = added;
	pthread_mutex_unlock(&mirror->files_lock);
	mirror->twin_end = RTE_MAX(mirror->twin_end, place + 1);
	return &mirror->twins[place];
}

static int open_tap(struct weft_mirror *mirror, struct weft_twin *twin, struct weft_error *error)
{
	struct ifreq tap = {.ifr_flags = IFF_TAP | IFF_NO_PI};
	const int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return weft_fail(error, errno, "cannot open /dev/net/tun: %m");
	memcpy(tap.ifr_name, twin->name, IFNAMSIZ);
	if (ioctl(fd, TUNSETIFF, &tap) == 0 && ioctl(mirror->requests, SIOCGIFINDEX, &tap) == 0 &&
	    epoll_ctl(mirror->taps, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {twin}}) ==
		    0) {
		twin->link = tap.ifr_ifindex;
		/* Until its carrier has changed once, a tap's state is "unknown". */
		twin->carrier = ioctl(fd, TUNSETCARRIER, &(int){0}) != 0;
		return fd;
	}

	const char *cure = errno == EPERM		       ? "; it needs CAP_NET_ADMIN"
			   : errno == EINVAL || errno == EBUSY ? "; expected a `name` that is free"
							       : "";
	const int status =
		weft_fail(error, errno, "cannot make the tap %s: %m%s", twin->name, cure);
	close(fd);
	return status;
}

static void set_file(struct weft_mirror *mirror, struct weft_twin *twin, int fd)
{
	struct weft_twin **place = &mirror->by_link[twin->link % WEFT_MAX_TWINS];
	const int old = twin->fd;

	while (*place && *place != twin)
		place = &(*place)->next_by_link;
	*place = fd < 0 ? twin->next_by_link : twin;
	pthread_mutex_lock(&mirror->files_lock);
	twin->fd = fd;
	mirror->by_iface[twin->iface] = fd < 0 ? NULL : twin;
	pthread_mutex_unlock(&mirror->files_lock);
	if (old >= 0)
		close(old);
	mirror->open_twins += fd < 0 ? -1 : 1;
	weft_mirror_ask_resync(mirror);
}

int weft_twin_open(struct weft_mirror *mirror, struct weft_twin *twin, struct weft_error *error)
{
	const int fd = weft_mirror_start(mirror, error) ?: open_tap(mirror, twin, error);

	if (fd < 0)
		return fd;
	set_file(mirror, twin, fd);

	const int status = weft_twin_configure(mirror, twin, error);
	if (status)
		return status;
	weft_twin_follow_vrf(mirror, twin);
	twin->export_due = true;
	weft_mirror_export(mirror);
	return mirror->open_twins == 1 ? weft_mirror_attach(mirror, error) : 0;
}

void weft_twin_del(struct weft_mirror *mirror, struct weft_twin *twin)
{
	if (twin->fd >= 0) {
		weft_twin_end_dhcp(mirror, twin);
		weft_mirror_unexport(mirror, twin);
		weft_mirror_forget_hosts(mirror, twin->iface);
		set_file(mirror, twin, -1);
		mirror->macvlans_due = true;
		weft_mirror_follow_macvlans(mirror);
		if (!mirror->open_twins)
			weft_mirror_detach(mirror);
	}
	if (twin->blocked)
		weft_mirror_block(mirror, twin->dev, false, NULL);
	twin->dev = NULL;
}

void weft_twins_reconcile(struct weft_mirror *mirror)
{
	weft_for_each_twin(twin, mirror) {
		if (twin->fd >= 0 && !weft_twin_reconcile(mirror, twin)) {
			weft_log(mirror->log, WEFT_LOG_WARNING,
				 "mirror: %s has gone from Linux, so %s has no twin now",
				 twin->name, twin->dev);
			weft_twin_del(mirror, twin);
		}
		weft_yield(mirror->weft, NULL);
	}
}
