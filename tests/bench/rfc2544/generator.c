/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the frames a second that real trials send into a null port. Takes the EAL's options. */
#include <err.h>

#include <rte_eal.h>

#include "rfc2544/trial.h"

#define TRIALS 3
#define UNREACHABLE_FPS 1e9

int main(int argc, char **argv)
{
	const struct weft_rfc2544_config config = {
		.left.device = "net_null0,no-rx=1",
		.right.device = "net_null1,no-rx=1",
		.sizes = {64},
		.drain = 0.001,
		.one_way = true,
	};
	struct weft_error error;
	struct weft_tester tester = {.error = &error};

	if (rte_eal_init(argc, argv) < 0)
		errx(1, "the EAL did not start");
	if (weft_settings_complete(&config, &tester.settings, &error) != 0 ||
	    weft_rig_open(&tester.settings, &tester.rig, &error) != 0)
		errx(1, "%s", error.message);
	tester.hosts[0] = (struct weft_host){tester.settings.left, .rig = tester.rig};
	tester.hosts[1] = (struct weft_host){tester.settings.right, .rig = tester.rig, .side = 1};
	for (unsigned i = 0; i < TRIALS; i++) {
		struct weft_trial trial = {.size = 64, .schedule = {UNREACHABLE_FPS, 1}};

		if (weft_trial_run(&tester, &trial) != 0)
			errx(1, "%s", error.message);
		printf("Tx-pps: %.0f\n", trial.offered_fps);
	}
	weft_rig_close(tester.rig);
	return rte_eal_cleanup();
}
