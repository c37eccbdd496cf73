/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's answer to ethdev's reset, recovery and removal events, on the test device. */
#include <unistd.h>

#include <weft/engine.h>

#include "core/core.h"
#include "pmds.h"

#define PATIENCE_MS 60000

/* The control thread drives the device under the engine's lock, so the test takes it too. */
#define wait_until(weft, condition)                      \
	for (int waited = 0;; waited++) {                \
		weft_lock(weft);                         \
		const bool met = (condition);            \
		weft_unlock(weft);                       \
		if (met)                                 \
			break;                           \
		assert_in_range(waited, 0, PATIENCE_MS); \
		usleep(1000);                            \
	}

static const struct weft_mac ospf = {{1, 0, 0x5e, 0, 0, 5}};

static struct weft_port_info describe(struct weft *weft)
{
	struct weft_port_info info;

	assert_int_equal(weft_port_get(weft, "p0", &info, NULL), 0);
	return info;
}

static struct weft *start(void **state, const struct fake_pmd *pmd)
{
	const struct weft_port_config port = {"p0", "net_null_fake"};
	struct weft *weft;

	fake_create(pmd, -1);
	assert_int_equal(weft_create(&(struct weft_config){.attached_workers = 1}, &weft, NULL), 0);
	*state = weft;
	assert_int_equal(weft_port_add(weft, &port, NULL), 0);
	weft_port_add_mac(weft->ports[0], &ospf);
	assert_int_equal(weft_start(weft, NULL), 0);
	assert_true(describe(weft).link_up);
	return weft;
}

static int stop(void **state)
{
	const int status = weft_stop(*state, NULL);

	weft_destroy(*state);
	fake_destroy();
	return status;
}

static void a_reset_restores_the_filters(void **state)
{
	struct weft *weft = start(state, &iavf);

	fake_raise(RTE_ETH_EVENT_INTR_RESET);
	wait_until(weft, fake.resets == 1 && describe(weft).link_up && fake_accepts(&ospf, -1));
}

static void a_recovering_device_is_left_alone_and_then_restarted(void **state)
{
	struct weft *weft = start(state, &(struct fake_pmd){"net_bnxt"});
	struct weft_port_config config = describe(weft).config;

	weft_lock(weft);
	fake.recovering = true;
	fake_raise(RTE_ETH_EVENT_ERR_RECOVERING);
	weft_unlock(weft);
	wait_until(weft, !describe(weft).link_up);

	config.rx_ring = 512;
	assert_int_equal(weft_port_set(weft, &config, NULL), 0);
	weft_lock(weft);
	fake.recovering = false;
	fake_raise(RTE_ETH_EVENT_RECOVERY_SUCCESS);
	weft_unlock(weft);
	wait_until(weft, describe(weft).link_up);
	assert_int_equal(fake.rx_ring, 512);
	assert_int_equal(fake.resets, 0);
}

static void a_failed_recovery_closes_the_device(void **state)
{
	struct weft *weft = start(state, &(struct fake_pmd){"net_bnxt"});

	weft_lock(weft);
	fake_raise(RTE_ETH_EVENT_ERR_RECOVERING);
	fake_raise(RTE_ETH_EVENT_RECOVERY_FAILED);
	weft_unlock(weft);
	wait_until(weft, fake.closed);
}

static void a_removal_closes_the_device_whatever_follows(void **state)
{
	struct weft *weft = start(state, &mlx5);

	weft_lock(weft);
	fake_raise(RTE_ETH_EVENT_INTR_RMV);
	fake_raise(RTE_ETH_EVENT_INTR_RESET);
	weft_unlock(weft);
	wait_until(weft, fake.closed);
	assert_int_equal(fake.resets, 0);
}

/* These two drive the port's clock themselves, to spare the seconds between its checks. */
static enum weft_device_state state_after(struct weft *weft, unsigned checks)
{
	struct weft_port *port = weft->ports[0];

	while (checks--)
		weft_port_service(port, port->device->stats_due_ms);
	return weft_port_device_state(port);
}

static void a_removal_without_an_event_is_found(void **state)
{
	struct weft *weft = start(state, &mlx5);

	weft_lock(weft);
	fake.removed = true;

	const enum weft_device_state found = state_after(weft, 1);
	weft_unlock(weft);
	assert_int_equal(found, WEFT_DEVICE_LOST);
	wait_until(weft, fake.closed);
}

static void a_device_that_stops_answering_is_reset(void **state)
{
	struct weft *weft = start(state, &ena);

	weft_lock(weft);
	fake.silent = true;

	const enum weft_device_state early = state_after(weft, 2), late = state_after(weft, 1);
	weft_unlock(weft);
	assert_int_equal(early, WEFT_DEVICE_WORKING);
	assert_int_equal(late, WEFT_DEVICE_NEEDS_RESET);
	wait_until(weft, fake.resets == 1 && describe(weft).link_up);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_reset_restores_the_filters, stop),
		cmocka_unit_test_teardown(a_recovering_device_is_left_alone_and_then_restarted,
					  stop),
		cmocka_unit_test_teardown(a_failed_recovery_closes_the_device, stop),
		cmocka_unit_test_teardown(a_removal_closes_the_device_whatever_follows, stop),
		cmocka_unit_test_teardown(a_removal_without_an_event_is_found, stop),
		cmocka_unit_test_teardown(a_device_that_stops_answering_is_reset, stop),
	};

	return rig_run(tests);
}
