/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These functions ask the kernel about a CPU. `root` is WEFT_SYSFS_CPUS, or a copy of its layout.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

#define WEFT_SYSFS_CPUS "/sys/devices/system/cpu"

struct weft_cpu {
	int id; /* It is -1 for a thread that may run on several CPUs. */
	int node; /* It is -1 if those are on several nodes. */
	int core; /* It is the lowest of the SMT siblings, or -1. */
	bool isolated;
};

/* Describes the place of a thread with this affinity. */
struct weft_cpu weft_topology_locate(const char *root, const cpu_set_t *affinity);
