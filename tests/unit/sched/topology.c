/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests read a CPU's place from a made-up sysfs. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "sched/topology.h"

static char root[] = "/tmp/weft-cpus-XXXXXX";

static void put(const char *name, const char *text)
{
	FILE *file = fopen(name, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static int make_sysfs(void **state)
{
	if (!mkdtemp(root) || chdir(root) || mkdir("cpu70", 0700) || mkdir("cpu70/topology", 0700))
		return -1;
	put("cpu70/topology/thread_siblings_list", "6,70\n");
	put("isolated", "1,4-5,68-71\n");
	return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_sysfs(void **state)
{
	return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static struct weft_cpu locate(int first, int last)
{
	cpu_set_t affinity;

	CPU_ZERO(&affinity);
	for (int cpu = first; cpu <= last; cpu++)
		CPU_SET(cpu, &affinity);
	return weft_topology_locate(root, &affinity);
}

static void finds_siblings_and_isolation(void **state)
{
	assert_int_equal(locate(70, 70).id, 70);
	assert_int_equal(locate(70, 70).core, 6);
	assert_int_equal(locate(3, 3).core, 3);
	for (int cpu = 0; cpu < 80; cpu++)
		assert_int_equal(locate(cpu, cpu).isolated,
				 cpu == 1 || cpu == 4 || cpu == 5 || (cpu >= 68 && cpu <= 71));
	put("isolated", "\n");
	assert_false(locate(1, 1).isolated);
}

static void a_thread_that_floats_has_no_cpu(void **state)
{
	assert_int_equal(locate(0, 1).id, -1);
	assert_int_equal(locate(0, 1).core, -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_siblings_and_isolation),
		cmocka_unit_test(a_thread_that_floats_has_no_cpu),
	};

	return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
