/* SPDX-License-Identifier: BSD-3-Clause */
#include "sched/topology.h"

#include <ctype.h>
#include <limits.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>

/* Reads a list such as "0-3,8". libnuma's parser would refuse CPUs outside our own cpuset. */
static bool read_cpus(const char *root, const char *name, cpu_set_t *cpus)
{
	char path[PATH_MAX], line[4096] = "";

	CPU_ZERO(cpus);
	snprintf(path, sizeof(path), "%s/%s", root, name);

	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	for (char *at = fgets(line, sizeof(line), file); at && isdigit(*at); at += *at == ',') {
		const unsigned long first = strtoul(at, &at, 10);
		const unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, cpus);
	}
	fclose(file);
	return CPU_COUNT(cpus) > 0;
}

static int lowest(const cpu_set_t *cpus)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus))
			return cpu;
	return -1;
}

static int common_node(const cpu_set_t *cpus)
{
	if (numa_available() < 0)
		return 0;

	const int node = numa_node_of_cpu(lowest(cpus));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && numa_node_of_cpu(cpu) != node)
			return -1;
	return node;
}

struct weft_cpu weft_topology_locate(const char *root, const cpu_set_t *affinity)
{
	struct weft_cpu cpu = {.id = -1, .node = common_node(affinity), .core = -1};
	char siblings[64];
	cpu_set_t cpus;

	if (CPU_COUNT(affinity) != 1)
		return cpu;
	cpu.id = lowest(affinity);
	snprintf(siblings, sizeof(siblings), "cpu%d/topology/thread_siblings_list", cpu.id);
	cpu.core = read_cpus(root, siblings, &cpus) ? lowest(&cpus) : cpu.id;
	cpu.isolated = read_cpus(root, "isolated", &cpus) && CPU_ISSET(cpu.id, &cpus);
	return cpu;
}
