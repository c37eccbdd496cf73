/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A router with a stage of its own, which refuses transit to IPv4 options and IPv6 routing headers:
 *
 *	stage [EAL options] -- FILE-OF-COMMANDS
 */
#include <err.h>
#include <netinet/in.h>

#include <rte_ether.h>

#include <weft/weft.h>

static weft_lanes plain_only(struct weft_batch *batch, weft_lanes lanes, void *reason)
{
	weft_lanes refused = 0;

	weft_for_each_lane(lane, lanes) {
		const uint8_t *ip = batch->frame[lane] + RTE_ETHER_HDR_LEN;
		const bool odd = ip[0] >> 4 == 4 ? (ip[0] & 0xf) > 5 : ip[6] == IPPROTO_ROUTING;

		refused |= (weft_lanes)odd << lane;
	}
	weft_drop(batch, refused, *(int *)reason);
	return lanes & ~refused;
}

static int attach(struct weft *weft, struct weft_error *error)
{
	static int reason;
	const struct weft_stage stage = {"plain-only", .batch = plain_only, .context = &reason};

	reason = weft_drop_reason(weft, "not-plain", "it had options or a routing header", error);
	return reason < 0 ? reason
			  : weft_stage_attach(weft, WEFT_HOOK_FORWARD, NULL, &stage, error);
}

int main(int argc, char **argv)
{
	const struct weft_request configuration = {.file = argv[argc - 1]};
	struct weft_control *control;
	struct weft_error error;
	struct weft *weft;

	if (argc < 2)
		errx(2, "expected: [EAL options] -- FILE");
	if (weft_create(NULL, &weft, &error) || attach(weft, &error) ||
	    weft_control_create(weft, NULL, &control, &error) ||
	    weft_control_run(control, &configuration, &error) ||
	    weft_eal_init(argc - 1, argv, false, &error) || weft_start(weft, &error) ||
	    weft_control_start(control, &error) || weft_control_listen(control, NULL, &error))
		errx(1, "%s", error.message);
	fputs("ready\n", stderr);
	weft_run(weft); /* until a signal ends the process */
}
