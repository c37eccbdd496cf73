/* SPDX-License-Identifier: BSD-3-Clause */
/* How long a bond waits for a silent LACP partner while a member overflows, in simulated time. */
#include <rte_ethdev.h>

#include "base/time.h"
#include "bond/bond.h"
#include "core/core.h"
#include "rig.h"

enum {
	STEP_MS = 100,
	FOR_EVER_MS = 200000,
};

/* The engine's lock guards these counts, which every port reports. */
static struct rte_eth_stats losses;

/* A ring counts no losses, so this takes the place of ethdev's own function. */
int rte_eth_stats_get(uint16_t port_id, struct rte_eth_stats *stats)
{
	*stats = losses;
	return 0;
}

static void hear_partner(struct rig *rig, const struct weft_lacp *lacp)
{
	const struct weft_lacp_end partner = {.system = {{2, 0, 0, 0, 9, 0}},
					      .state = WEFT_LACP_ACTIVE | WEFT_LACP_AGGREGATABLE |
						       WEFT_LACP_IN_SYNC | WEFT_LACP_COLLECTING |
						       WEFT_LACP_DISTRIBUTING};
	struct frame frame = {.length = WEFT_LACP_FRAME_SIZE};

	weft_lacpdu_write(frame.bytes, &partner.system,
			  &(struct weft_lacpdu){partner, lacp->actor});
	rig_exchange(rig, &frame);
}

/* Returns how long p0 stays in use after its partner's last frame, if `count` grows for a time. */
static unsigned ms_in_use(const char *rate, uint64_t *count, unsigned growing_ms)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned ms;

	rig_answer(rig, packet(0)); /* The worker now has its queues. */
	rig_run(rig, "address del 198.18.0.1/24 dev p0");
	rig_run(rig, "address del 2001:2::1/64 dev p0");
	rig_run(rig, "bond add bond0 mode lacp lacp-rate %s", rate);
	rig_run(rig, "interface set p0 master bond0");

	/* The lock keeps housekeeping out, and the real clock with it. */
	weft_lock(rig->weft);

	const struct weft_bond *bond =
		rig->weft->net->ifaces[rig->weft->net->ifaces[0].master].state;
	const uint64_t start_ms = weft_now_ms();

	hear_partner(rig, &bond->bonds->members[0].lacp);
	for (ms = 0; ms < FOR_EVER_MS; ms += STEP_MS) {
		*count += ms < growing_ms;
		weft_modules_run_periodic(rig->weft, start_ms + ms);
		rig_poll(rig);
		if (!bond->distributing)
			break;
	}
	losses = (struct rte_eth_stats){0};
	weft_unlock(rig->weft);
	rig_close(rig);
	return ms;
}

static void a_member_that_loses_nothing_gets_no_grace(void **state)
{
	assert_int_equal(ms_in_use("fast", &losses.imissed, 0), 3000);
	assert_int_equal(ms_in_use("fast", &losses.ierrors, FOR_EVER_MS), 3000);
}

static void an_overflowing_member_gets_90_seconds_at_either_rate(void **state)
{
	assert_int_equal(ms_in_use("fast", &losses.imissed, FOR_EVER_MS), 90000);
	assert_int_equal(ms_in_use("fast", &losses.rx_nombuf, FOR_EVER_MS), 90000);
	assert_int_equal(ms_in_use("slow", &losses.imissed, FOR_EVER_MS), 90000);
}

static void the_grace_ends_after_a_second_without_losses(void **state)
{
	assert_int_equal(ms_in_use("fast", &losses.imissed, 10000), 11000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_member_that_loses_nothing_gets_no_grace),
		cmocka_unit_test(an_overflowing_member_gets_90_seconds_at_either_rate),
		cmocka_unit_test(the_grace_ends_after_a_second_without_losses),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
