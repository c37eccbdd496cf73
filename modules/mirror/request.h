/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Requests to Linux over rtnetlink. Each waits for its answer, and returns 0 or a negative errno
 * value. A link is an interface's index in Linux.
 */
#pragma once

#include "mirror/netlink.h"

/* The address is usable at once, without duplicate address detection. */
int weft_linux_add_address(uint32_t link, const struct weft_prefix *address);
int weft_linux_del_address(uint32_t link, const struct weft_prefix *address);

int weft_linux_get_link(const char *name, struct weft_kernel_message *link);
/* Makes a VRF device, and sets it up. It fails with -EOPNOTSUPP if the kernel has none. */
int weft_linux_add_vrf(const char *name, uint32_t table);
/* A `master` of 0 takes the link from its master. */
int weft_linux_set_master(uint32_t link, uint32_t master);
