/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the MAC address, MTU, state and carrier of a twin and its interface in step. */
#include <linux/if_tun.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <rte_string_fns.h>

#include "mirror/state.h"
#include "port/port.h"

/* The call may wait for a lock of the kernel's, so housekeeping runs meanwhile. */
static bool request(const struct weft_mirror *mirror, const struct weft_twin *twin,
		    unsigned long code, struct ifreq *data)
{
	WEFT_PAUSED(mirror->weft);

	memcpy(data->ifr_name, twin->name, IFNAMSIZ);
	return ioctl(mirror->requests, code, data) == 0;
}

/* Also reads the name, which users may change. It fails if the twin has left the namespace. */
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

static int write_port(struct weft *weft, const struct weft_twin *twin,
		      const struct weft_twin_settings *in_linux, struct weft_error *error)
{
	struct weft_port_config config = weft->ports[twin->iface]->config;

	if (!weft_mac_equal(&in_linux->mac, &twin->agreed.mac))
		config.mac = in_linux->mac;
	if (in_linux->mtu != twin->agreed.mtu)
		config.mtu = in_linux->mtu;
	if (in_linux->up != twin->agreed.up)
		config.down = !in_linux->up;
	return weft_port_set(weft, &config, error);
}

/* Linux can enable a virtual interface. If Linux sets the twin down, the mirror only blocks it. */
static int write_virtual(struct weft *weft, const struct weft_twin *twin,
			 const struct weft_twin_settings *in_linux, struct weft_error *error)
{
	struct weft_interface info;

	weft_iface_describe(weft->net, twin->iface, &info);
	if (in_linux->mtu != twin->agreed.mtu)
		info.own_mtu = in_linux->mtu;
	if (in_linux->up && !twin->agreed.up)
		info.down = false;
	return weft_interface_set(weft, &info, error);
}

/* Gives the interface the settings that were changed in Linux. */
static void follow_linux(struct weft_mirror *mirror, const struct weft_twin *twin,
			 const struct weft_twin_settings *in_linux)
{
	struct weft_error error;

	if (weft_mac_equal(&in_linux->mac, &twin->agreed.mac) &&
	    in_linux->mtu == twin->agreed.mtu && in_linux->up == twin->agreed.up)
		return;
	if ((twin->iface < WEFT_MAX_PORTS ? write_port : write_virtual)(mirror->weft, twin,
									in_linux, &error) != 0) {
		weft_error_prefix(&error, "the change to %s is undone", twin->name);
		weft_mirror_refuse(mirror, &error);
	}
}

/* Gives the twin its interface's settings. An unplugged port has no MAC address to give. */
static int follow_iface(struct weft_mirror *mirror, struct weft_twin *twin,
			const struct weft_twin_settings *in_linux, struct weft_error *error)
{
	const struct weft_iface *iface = &mirror->weft->net->ifaces[twin->iface];
	const union weft_link_state link = iface->link;
	const bool is_port = twin->iface < WEFT_MAX_PORTS;
	const int carrier = link.up;

	twin->agreed = (struct weft_twin_settings){
		.mac = weft_mac_is_zero(&link.mac) ? in_linux->mac : link.mac,
		.mtu = link.mtu ? link.mtu : in_linux->mtu,
		.up = !iface->down && (is_port || twin->disabled || in_linux->up),
	};
	twin->disabled = iface->down;
	twin->up = twin->agreed.up;
	if (carrier != twin->carrier && ioctl(twin->fd, TUNSETCARRIER, &carrier) == 0)
		twin->carrier = carrier;

	const int status = write_linux(mirror, twin, in_linux, &twin->agreed, error);
	/* A setting that Linux refused to change must not be mistaken for a user's change. */
	if (status)
		read_linux(mirror, twin, &twin->agreed);
	return status;
}

int weft_twin_configure(struct weft_mirror *mirror, struct weft_twin *twin,
			struct weft_error *error)
{
	struct weft_twin_settings in_linux;

	if (!read_linux(mirror, twin, &in_linux))
		return weft_fail(error, errno, "cannot read the settings of %s: %m", twin->name);
	twin->disabled = true; /* A new twin comes up, as if its interface had just been enabled. */
	return follow_iface(mirror, twin, &in_linux, error);
}

bool weft_twin_reconcile(struct weft_mirror *mirror, struct weft_twin *twin)
{
	struct weft_twin_settings in_linux = twin->agreed;
	struct weft_error error;

	/* Reading also fails while the twin is being renamed. */
	if (twin->touched && !read_linux(mirror, twin, &in_linux))
		return if_indextoname(twin->link, (char[IFNAMSIZ]){0}) != NULL;
	twin->touched = false;
	follow_linux(mirror, twin, &in_linux);
	if (follow_iface(mirror, twin, &in_linux, &error) != 0)
		weft_mirror_refuse(mirror, &error);
	if (twin->iface < WEFT_MAX_PORTS || twin->blocked != twin->up)
		return true;
	if (weft_mirror_block(mirror, twin->dev, !twin->up, &error) == 0)
		twin->blocked = !twin->up;
	else
		weft_mirror_refuse(mirror, &error);
	return true;
}
