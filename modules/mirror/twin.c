/* SPDX-License-Identifier: BSD-3-Clause */
/* Twins: the taps that stand for interfaces in Linux, and the settings that each pair shares. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if_arp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "base/addr.h"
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
	weft_for_each_twin(twin, mirror) {
		if (twin->fd >= 0 && twin->link == link)
			return twin;
	}
	return NULL;
}

static int take_if_named(const struct weft_vlan *vlan, void *context)
{
	struct weft_twin *twin = context;

	if (strcmp(vlan->name, twin->dev) != 0)
		return 0;
	rte_strscpy(twin->port_name, vlan->port, sizeof(twin->port_name));
	twin->vlan = vlan->id;
	return 1;
}

/* As the kernel's dev_valid_name(), and without the '%' that it would put a number in. */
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
	struct weft_port_info port;

	if (weft_twin_of_dev(mirror, dev))
		return weft_fail(error, EEXIST, "%s has a twin already", dev);
	rte_strscpy(twin->dev, dev, sizeof(twin->dev));
	rte_strscpy(twin->port_name, dev, sizeof(twin->port_name));
	rte_strscpy(twin->name, name, sizeof(twin->name));
	weft_vlan_walk(mirror->weft, take_if_named, twin);
	if (strcmp(twin->dev, dev) != 0 ||
	    weft_port_get(mirror->weft, twin->port_name, &port, NULL) != 0)
		return weft_fail(error, ENODEV,
				 "there is no interface '%.64s'; expected a port or a VLAN", dev);
	twin->port = port.index;
	return check_name(mirror, name, error);
}

struct weft_twin *weft_twin_add(struct weft_mirror *mirror, const char *dev, const char *name,
				struct weft_error *error)
{
	struct weft_twin added = {.fd = -1};
	unsigned place = 0;

	if (describe(mirror, &added, dev, name, error) != 0)
		return NULL;
	while (place < WEFT_MAX_TWINS && mirror->twins[place].dev[0])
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

static bool request(const struct weft_mirror *mirror, const struct weft_twin *twin,
		    unsigned long code, struct ifreq *data)
{
	memcpy(data->ifr_name, twin->name, IFNAMSIZ);
	return ioctl(mirror->requests, code, data) == 0;
}

/* Also learns its name, which users may change. False if it has gone, or left the namespace. */
static bool read_linux(const struct weft_mirror *mirror, struct weft_twin *twin,
		       struct weft_twin_settings *settings)
{
	struct ifreq name = {.ifr_ifindex = twin->link}, mac, mtu, flags;

	if (ioctl(mirror->requests, SIOCGIFNAME, &name) != 0)
		return false;
	rte_strscpy(twin->name, name.ifr_name, sizeof(twin->name));
	if (!request(mirror, twin, SIOCGIFHWADDR, &mac) ||
	    !request(mirror, twin, SIOCGIFMTU, &mtu) ||
	    !request(mirror, twin, SIOCGIFFLAGS, &flags))
		return false;
	memcpy(&settings->mac, mac.ifr_hwaddr.sa_data, sizeof(settings->mac));
	settings->mtu = mtu.ifr_mtu;
	settings->up = flags.ifr_flags & IFF_UP;
	return true;
}

static int write_linux(const struct weft_mirror *mirror, const struct weft_twin *twin,
		       const struct weft_twin_settings *old, const struct weft_twin_settings *new,
		       struct weft_error *error)
{
	struct ifreq mac = {.ifr_hwaddr.sa_family = ARPHRD_ETHER}, mtu = {.ifr_mtu = new->mtu},
		     flags;
	bool done = true;

	memcpy(mac.ifr_hwaddr.sa_data, &new->mac, sizeof(new->mac));
	if (!weft_mac_equal(&old->mac, &new->mac))
		done = request(mirror, twin, SIOCSIFHWADDR, &mac);
	if (done && old->mtu != new->mtu)
		done = request(mirror, twin, SIOCSIFMTU, &mtu);
	if (done && old->up != new->up && (done = request(mirror, twin, SIOCGIFFLAGS, &flags))) {
		flags.ifr_flags = (flags.ifr_flags & ~IFF_UP) | (new->up ? IFF_UP : 0);
		done = request(mirror, twin, SIOCSIFFLAGS, &flags);
	}
	return done ? 0 : weft_fail(error, errno, "cannot configure %s in Linux: %m", twin->name);
}

/* Gives a port the settings that were changed in Linux, and reads it again. */
static void write_port(struct weft_mirror *mirror, const struct weft_twin *twin,
		       const struct weft_twin_settings *in_linux, struct weft_port_info *port)
{
	struct weft_port_config config = port->config;
	struct weft_error error;

	if (!weft_mac_equal(&in_linux->mac, &twin->agreed.mac))
		config.mac = in_linux->mac;
	if (in_linux->mtu != twin->agreed.mtu)
		config.mtu = in_linux->mtu;
	if (in_linux->up != twin->agreed.up)
		config.down = !in_linux->up;
	if (weft_mac_equal(&config.mac, &port->config.mac) && config.mtu == port->config.mtu &&
	    config.down == port->config.down)
		return;
	if (weft_port_set(mirror->weft, &config, &error) != 0) {
		weft_error_prefix(&error, "the change to %s is undone", twin->name);
		weft_mirror_refuse(mirror, &error);
	}
	weft_port_get(mirror->weft, twin->port_name, port, NULL);
}

/* A VLAN has its port's MAC address and MTU, but is set up and down on its own, in Linux. */
static int follow_port(struct weft_mirror *mirror, struct weft_twin *twin,
		       const struct weft_twin_settings *in_linux, const struct weft_port_info *port,
		       struct weft_error *error)
{
	const int carrier = port->link_up && !port->config.down;

	twin->agreed = (struct weft_twin_settings){
		.mac = weft_mac_is_zero(&port->mac) ? in_linux->mac : port->mac, /* if unplugged */
		.mtu = port->config.mtu,
		.up = twin->vlan ? in_linux->up : !port->config.down,
	};
	twin->up = twin->agreed.up;
	if (carrier != twin->carrier && ioctl(twin->fd, TUNSETCARRIER, &carrier) == 0)
		twin->carrier = carrier;

	const int status = write_linux(mirror, twin, in_linux, &twin->agreed, error);
	if (status) /* or what Linux still has would pass for a user's change */
		read_linux(mirror, twin, &twin->agreed);
	return status;
}

static int open_tap(struct weft_mirror *mirror, struct weft_twin *twin, struct weft_error *error)
{
	struct ifreq tap = {.ifr_flags = IFF_TAP | IFF_NO_PI};
	const int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return weft_fail(error, errno, "cannot open /dev/net/tun: %m");
	memcpy(tap.ifr_name, twin->name, IFNAMSIZ);
	if (ioctl(fd, TUNSETIFF, &tap) == 0 && request(mirror, twin, SIOCGIFINDEX, &tap) &&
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
	const int old = twin->fd;

	pthread_mutex_lock(&mirror->files_lock);
	twin->fd = fd;
	mirror->by_vlan[twin->port][twin->vlan] = fd < 0 ? NULL : twin;
	pthread_mutex_unlock(&mirror->files_lock);
	if (old >= 0)
		close(old);
	mirror->open_twins += fd < 0 ? -1 : 1;
	weft_mirror_ask_resync(mirror);
}

int weft_twin_open(struct weft_mirror *mirror, struct weft_twin *twin, struct weft_error *error)
{
	struct weft_twin_settings in_linux;
	struct weft_port_info port;
	const int fd = weft_port_get(mirror->weft, twin->port_name, &port, error)
			       ?: weft_mirror_start(mirror, error) ?: open_tap(mirror, twin, error);

	if (fd < 0)
		return fd;
	set_file(mirror, twin, fd);
	if (!read_linux(mirror, twin, &in_linux))
		return weft_fail(error, errno, "cannot read the settings of %s: %m", twin->name);

	/* The port's settings come first: the link-local address is made as the tap comes up. */
	int status = follow_port(mirror, twin, &in_linux, &port, error);
	if (!status && twin->vlan) {
		in_linux = twin->agreed;
		twin->up = twin->agreed.up = true;
		status = write_linux(mirror, twin, &in_linux, &twin->agreed, error);
	}
	return status ?: mirror->open_twins == 1 ? weft_mirror_attach(mirror, error) : 0;
}

void weft_twin_del(struct weft_mirror *mirror, struct weft_twin *twin)
{
	if (twin->fd >= 0) {
		weft_mirror_forget_hosts(mirror, twin);
		set_file(mirror, twin, -1);
		if (!mirror->open_twins)
			weft_mirror_detach(mirror);
	}
	if (twin->blocked)
		weft_mirror_block(mirror, twin->dev, false, NULL);
	twin->dev[0] = '\0';
}

static void reconcile(struct weft_mirror *mirror, struct weft_twin *twin,
		      struct weft_port_info *port)
{
	struct weft_twin_settings in_linux = twin->agreed;
	struct weft_error error;

	if (twin->touched && !read_linux(mirror, twin, &in_linux)) {
		if (if_indextoname(twin->link, (char[IFNAMSIZ]){0}))
			return; /* it was being renamed */
		weft_log(mirror->log, WEFT_LOG_WARNING,
			 "mirror: %s has gone from Linux, so %s has no twin now", twin->name,
			 twin->dev);
		weft_twin_del(mirror, twin);
		return;
	}
	twin->touched = false;
	if (!twin->vlan)
		write_port(mirror, twin, &in_linux, port);
	if (follow_port(mirror, twin, &in_linux, port, &error) != 0)
		weft_mirror_refuse(mirror, &error);
	if (!twin->vlan || twin->blocked != twin->up)
		return;
	if (weft_mirror_block(mirror, twin->dev, !twin->up, &error) == 0)
		twin->blocked = !twin->up;
	else
		weft_mirror_refuse(mirror, &error);
}

static int is_vlan_of(const struct weft_vlan *vlan, void *context)
{
	const struct weft_twin *twin = context;

	return vlan->id == twin->vlan && strcmp(vlan->name, twin->dev) == 0 &&
	       strcmp(vlan->port, twin->port_name) == 0;
}

void weft_twins_reconcile(struct weft_mirror *mirror)
{
	/* Each is read once, since that asks its device. */
	struct weft_port_info ports[WEFT_MAX_PORTS];
	bool known[WEFT_MAX_PORTS] = {0};

	weft_for_each_twin(twin, mirror) {
		struct weft_port_info *port = &ports[twin->port];

		if (!known[twin->port])
			known[twin->port] =
				weft_port_get(mirror->weft, twin->port_name, port, NULL) == 0;
		if (!known[twin->port] || port->index != twin->port ||
		    (twin->vlan && !weft_vlan_walk(mirror->weft, is_vlan_of, twin)))
			weft_twin_del(mirror, twin);
		else if (twin->fd >= 0)
			reconcile(mirror, twin, port);
	}
}
