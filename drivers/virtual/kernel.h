/* SPDX-License-Identifier: BSD-3-Clause */
/* Helpers for devices on a kernel interface. The device's `handle` is that one's index, or 0. */
#pragma once

#include <linux/capability.h>
#include <net/if.h>

#include "port/driver.h"

/* This advice is logged when the peer's TSO or the interface's GRO makes frames too long. */
#define WEFT_KERNEL_TOO_LONG_CURE                                                                \
	"run `ethtool -K PEER tso off gso off` on the far end of a veth, and `ethtool -K IFACE " \
	"gro off lro off` on the near one, or give both ends the port's MTU"

/* Returns 0 or a negative errno value. */
int weft_kernel_ioctl(unsigned index, unsigned long command, struct ifreq *request);

/* Fails unless the interface that `key` names is there. */
int weft_kernel_require(const char *arguments, const char *key, struct weft_error *error);
/* Sets `handle` from the argument `key`, if there is one. */
void weft_kernel_attach(struct weft_port *port, const char *key);

/* These serve as members of struct weft_driver. */
int weft_kernel_open(struct weft_port *port, struct weft_error *error);
int weft_kernel_check_mtu(struct weft_port *port, uint16_t mtu, struct weft_error *error);
bool weft_kernel_link_up(const struct weft_port *port);
bool weft_kernel_is_lost(struct weft_port *port);
bool weft_kernel_is_back(const char *arguments);
