/* SPDX-License-Identifier: BSD-3-Clause */
/* The test's end of a port. tests/system/harness/nics.py speaks the other half. */
#pragma once

#include "nic.h"

/* Connects to the socket `cable` in the device's sysfs folder, and serves it from a thread. */
void cable_plug(struct nic *nic, const char *folder);
