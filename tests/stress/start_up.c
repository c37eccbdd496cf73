/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Starts a router as weft-l3fwd does, once for each allocation, which fails. Arguments: a file of
 * commands; a path for the control socket; the EAL's options.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <jansson.h>
#include <rte_eal.h>

#include <weft/control.h>
#include <weft/weft.h>

#include "famine.h"

static const char *config_path, *socket_path;

struct attempt {
	const char *refused;
	int status;
	struct weft_error error;
	char *config; /* of a router that started */
};

static char *config_of(struct weft_control *control)
{
	char *text;
	size_t size;
	const struct weft_request request = {.line = "config show",
					     .output = open_memstream(&text, &size)};

	assert_int_equal(weft_control_run(control, &request, NULL), 0);
	fclose(request.output);
	return text;
}

static struct attempt start_and_stop(unsigned number, bool lasting)
{
	struct attempt attempt = {0};
	struct weft_error *error = &attempt.error;
	struct weft_control *control = NULL;
	struct weft *weft = NULL;

	famine_begin(number, lasting);

	int status = weft_create(NULL, &weft, error);
	status = status ?: weft_control_create(weft, NULL, &control, error);
	status = status
			 ?: weft_control_run(control, &(struct weft_request){.file = config_path},
					     error);
	status = status ?: weft_start(weft, error);
	status = status ?: weft_control_start(control, error);
	attempt.status = status ?: weft_control_listen(control, socket_path, error);
	if (!attempt.status) {
		attempt.refused = famine_end();
		attempt.config = config_of(control);
	}
	weft_control_destroy(control);
	if (weft)
		assert_int_equal(weft_stop(weft, NULL), 0);
	weft_destroy(weft);
	attempt.refused = famine_end();
	return attempt;
}

static const char *fault_in(const struct attempt *attempt, const char *config,
			    struct holdings before, struct holdings after)
{
	const char *message = attempt->error.message;

	if (attempt->status && attempt->error.code != attempt->status)
		return "the error has another code";
	if (attempt->status && !strstr(message, "memory") && !strstr(message, "no room"))
		return "the message hides the cause";
	/* It may find another way, such as a smaller pool. */
	if (!attempt->status && strcmp(attempt->config, config) != 0)
		return "it left something out";
	if (after.blocks != before.blocks || after.mapped_bytes != before.mapped_bytes)
		return "memory leaked";
	if (after.dpdk_blocks != before.dpdk_blocks)
		return "DPDK's memory leaked";
	if (after.descriptors != before.descriptors || after.ethdevs != before.ethdevs)
		return "a descriptor or a device leaked";
	return NULL;
}

static void starve(bool lasting)
{
	const struct attempt fed = start_and_stop(UINT32_MAX, false);
	unsigned number = 0, survived = 0, faults = 0;

	if (fed.status)
		fail_msg("%s", fed.error.message);
	for (;; number++) {
		const struct holdings before = holdings();
		const struct attempt attempt = start_and_stop(number, lasting);
		const char *fault = fault_in(&attempt, fed.config, before, holdings());

		(fault ? print_error : print_message)(
			"%u, %s: %s: %s\n", number, attempt.refused ?: "none", fault ?: "right",
			attempt.status ? attempt.error.message : "started");
		faults += fault != NULL;
		free(attempt.config);
		if (!attempt.refused)
			break;
		survived += !attempt.status;
	}
	print_message("%u allocations; it started without %u of them\n", number, survived);
	free(fed.config);
	assert_int_equal(faults, 0);
	assert_true(number > 2 * survived);
}

static void one_allocation_fails(void **state)
{
	starve(false);
}

static void so_do_all_after_it(void **state)
{
	starve(true);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_allocation_fails),
		cmocka_unit_test(so_do_all_after_it),
	};

	if (argc < 3)
		return 2;
	config_path = argv[1];
	socket_path = argv[2];
	json_set_alloc_funcs(malloc, free); /* which here are the rationed ones */
	if (weft_eal_init(argc - 2, argv + 2, false, NULL) != 0)
		return 2;

	const int failed = cmocka_run_group_tests_name("start-up", tests, NULL, NULL);
	return rte_eal_cleanup() || failed;
}
