/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel says about a CPU. `root` is WEFT_SYSFS_CPUS, or a copy of its layout. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#define WEFT_SYSFS_CPUS "/sys/devices/system/cpu"

struct weft_cpu {
	int id; /* -1: a thread that may run on several */
	int node; /* -1: several */
	int core; /* the lowest of its SMT siblings, or -1 */
	bool isolated;
};

/* Describes the place of a thread with this affinity. */
struct weft_cpu weft_topology_locate(const char *root, const cpu_set_t *affinity);
