/* SPDX-License-Identifier: BSD-3-Clause */
/* What weft_eal_init() hands to the EAL. A stand-in takes DPDK's place, so nothing is probed. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include <rte_eal.h>

#include <weft/engine.h>

#define NO_DEVICE " --allow=ffff:ff:1f.7"

static char given[256];

int rte_eal_init(int argc, char **argv)
{
	for (int n = 0, used = 0; n < argc; n++)
		used += snprintf(given + used, sizeof(given) - used, "%s%s", n ? " " : "", argv[n]);
	return argc - 1;
}

static void assert_given(char *const *argv, bool probe_all, const char *expected)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	assert_int_equal(weft_eal_init(argc, argv, probe_all, NULL), 0);
	assert_string_equal(given, expected);
}

static void only_devices_that_were_asked_for_are_probed(void **state)
{
	assert_given((char *[]){"app", "-l", "1", NULL}, false, "app -l 1" NO_DEVICE);
	assert_given((char *[]){"app", "-l", "1", NULL}, true, "app -l 1");
	assert_given((char *[]){"app", "-a", "03:00.0", NULL}, false, "app -a 03:00.0");
	assert_given((char *[]){"app", "--no-pci", NULL}, false, "app --no-pci");
}

static void what_follows_two_dashes_is_ignored(void **state)
{
	assert_given((char *[]){"app", "-l", "1", "--", "-a", NULL}, false, "app -l 1" NO_DEVICE);
	assert_given((char *[]){"app", "--", "-l", "1", NULL}, true, "app");
}

/* The EAL would take the allow-list for the program's name, and probe everything. */
static void the_programs_name_is_needed(void **state)
{
	assert_int_equal(weft_eal_init(0, (char *[]){NULL}, false, NULL), -EINVAL);
	assert_given((char *[]){"--", NULL}, false, "--" NO_DEVICE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_devices_that_were_asked_for_are_probed),
		cmocka_unit_test(what_follows_two_dashes_is_ignored),
		cmocka_unit_test(the_programs_name_is_needed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
