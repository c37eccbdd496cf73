/* SPDX-License-Identifier: BSD-3-Clause */
/* Two LACP machines on a cable, in simulated time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bond/lacp.h"

struct cable {
	struct weft_lacp ends[2];
	unsigned sent[2];
	bool cut; /* Nothing reaches the first end. */
	uint64_t now_ms;
};

static void run(struct cable *cable, uint64_t ms)
{
	for (const uint64_t end = cable->now_ms + ms; cable->now_ms < end; cable->now_ms += 10) {
		for (unsigned n = 0; n < 2; n++) {
			struct weft_lacp *lacp = &cable->ends[n];
			uint8_t frame[WEFT_LACP_FRAME_SIZE];

			if (weft_lacp_has_timed_out(lacp, cable->now_ms))
				weft_lacp_expire(lacp, cable->now_ms);
			weft_lacp_select(lacp, weft_lacp_has_partner(lacp));
			if (!weft_lacp_must_send(lacp, cable->now_ms))
				continue;
			weft_lacpdu_write(frame, &lacp->actor.system,
					  &(struct weft_lacpdu){lacp->actor, lacp->partner});
			weft_lacp_sent(lacp, cable->now_ms);
			cable->sent[n]++;

			const struct weft_lacpdu pdu = weft_lacpdu_read(frame);
			if (n == 0 || !cable->cut)
				weft_lacp_receive(&cable->ends[!n], &pdu, cable->now_ms);
		}
	}
}

static bool distributes(const struct cable *cable, unsigned n)
{
	return cable->ends[n].actor.state & WEFT_LACP_DISTRIBUTING;
}

static struct cable plug_in(bool first_is_fast)
{
	struct cable cable = {.now_ms = 1000000};

	for (unsigned n = 0; n < 2; n++) {
		const uint8_t timeout = first_is_fast && n == 0 ? WEFT_LACP_SHORT_TIMEOUT : 0;

		weft_lacp_configure(&cable.ends[n],
				    &(struct weft_lacp_end){
					    1,
					    {{2, n}},
					    1,
					    1,
					    1,
					    WEFT_LACP_ACTIVE | WEFT_LACP_AGGREGATABLE | timeout});
		weft_lacp_enable(&cable.ends[n], true, cable.now_ms);
	}
	run(&cable, 2000);
	assert_true(distributes(&cable, 0) && distributes(&cable, 1));
	cable.sent[0] = cable.sent[1] = 0;
	return cable;
}

static void each_end_sends_at_the_rate_that_the_other_asks_for(void **state)
{
	struct cable cable = plug_in(true);

	run(&cable, 300000);
	assert_int_equal(cable.sent[0], 10);
	assert_int_equal(cable.sent[1], 300);
	assert_true(distributes(&cable, 0) && distributes(&cable, 1));
}

static void a_silent_partner_is_given_up_and_found_again(void **state)
{
	for (int fast = 0; fast <= 1; fast++) {
		struct cable cable = plug_in(fast);
		const uint64_t left_ms =
			cable.ends[0].heard_ms + (fast ? 3000 : 90000) - cable.now_ms;

		cable.cut = true;
		run(&cable, left_ms);
		assert_true(distributes(&cable, 0));
		run(&cable, 3100);
		assert_false(weft_lacp_has_partner(&cable.ends[0]));
		assert_false(distributes(&cable, 0) || distributes(&cable, 1));
		cable.cut = false;
		run(&cable, 3000);
		assert_true(distributes(&cable, 0) && distributes(&cable, 1));
	}
}

static void a_restless_partner_gets_three_frames_a_second(void **state)
{
	struct cable cable = plug_in(false);

	for (unsigned n = 0; n < 1000; n++) {
		weft_lacp_receive(&cable.ends[0], &(struct weft_lacpdu){.actor.port = n},
				  cable.now_ms);
		run(&cable, 10);
	}
	assert_in_range(cable.sent[0], 27, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_end_sends_at_the_rate_that_the_other_asks_for),
		cmocka_unit_test(a_silent_partner_is_given_up_and_found_again),
		cmocka_unit_test(a_restless_partner_gets_three_frames_a_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
