/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * bench-noop with|without FILE: runs a file of commands, forwards for a while with or without a
 * stage on p0 that does nothing, and prints the packets received and sent. stages.py counts its
 * instructions.
 */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include <rte_common.h>
#include <rte_eal.h>

#include <weft/weft.h>

enum {
	ROUNDS = 2000
};

static weft_lanes do_nothing(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	return lanes;
}

int main(int argc, char **argv)
{
	char *eal[] = {argv[0], "--no-huge",	  "--no-pci",	      "--no-shconf",
		       "-m256", "--no-telemetry", "--log-level=error"};
	const struct weft_stage stage = {.name = "nothing", .batch = do_nothing};
	struct weft_control *control;
	struct weft_worker *worker;
	struct weft_totals totals;
	struct weft_error error;
	struct weft *weft;

	if (argc != 3)
		errx(2, "usage: bench-noop with|without FILE");
	if (weft_create(&(struct weft_config){.attached_workers = 1}, &weft, &error) ||
	    weft_control_create(weft, NULL, &control, &error) ||
	    weft_control_run(control, &(struct weft_request){.file = argv[2]}, &error) ||
	    (!strcmp(argv[1], "with") &&
	     weft_stage_attach(weft, WEFT_HOOK_INGRESS, "p0", &stage, &error)) ||
	    weft_eal_init(RTE_DIM(eal), eal, false, &error) || weft_start(weft, &error) ||
	    weft_worker_attach(weft, &worker, &error))
		errx(2, "%s", error.message);

	for (unsigned round = 0; round < ROUNDS; round++)
		weft_worker_poll(worker);
	weft_worker_detach(weft, worker);
	weft_totals_get(weft, &totals);
	printf("%" PRIu64 " %" PRIu64 "\n", totals.received, totals.sent);
	weft_control_destroy(control);
	weft_destroy(weft);
	return rte_eal_cleanup();
}
