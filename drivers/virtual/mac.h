/* SPDX-License-Identifier: BSD-3-Clause */
/* A MAC address for devices whose PMD would draw a new one at each start. */
#pragma once

#include "port/driver.h"

/*
 * Returns a locally administered address that depends only on the machine's ID and on the device's
 * name and arguments. Neighbours' caches then stay right across a restart.
 */
struct weft_mac weft_stable_mac(const struct weft_port *port);
