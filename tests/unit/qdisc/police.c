/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests run the policer on a clock of nanoseconds. */
#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "police/police.h"
#include "rig.h"

#define SECOND UINT64_C(1000000000)

static struct weft_policer *create(uint64_t rate, uint32_t burst)
{
	struct weft_policer *policer = weft_zalloc(sizeof(*policer));

	rig_tsc_hz = SECOND;
	assert_non_null(policer);
	assert_int_equal(
		weft_policer_init(policer, &(struct weft_police_config){rate, burst}, 1514, NULL),
		0);
	return policer;
}

static weft_lanes meter(struct weft_policer *policer, unsigned worker, weft_lanes lanes,
			uint64_t now)
{
	struct weft_batch batch = {.worker = worker};

	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		batch.length[lane] = lane == 63 ? 100 : 1000;
	return weft_policer_meter(policer, &batch, lanes, now);
}

static void a_full_bucket_passes_one_burst(void **state)
{
	struct weft_policer *policer = create(8000, 3100);

	assert_int_equal(meter(policer, 0, 0x1f4 | weft_bit(63), 100 * SECOND),
			 0x34 | weft_bit(63));
	assert_int_equal(meter(policer, 1, 1, 100 * SECOND), 0);
	assert_int_equal(meter(policer, 2, 1, 99 * SECOND), 0); /* This worker's clock lags. */
	assert_int_equal(meter(policer, 1, 3, 101 * SECOND), 1);
	free(policer);
}

static void the_rate_holds_however_workers_share_the_load(void **state)
{
	for (uint64_t rate = 3000000; rate < 400 * SECOND; rate *= 10) {
		for (unsigned workers = 1; workers <= 7; workers += 6) {
			struct weft_policer *policer = create(rate, 16000);
			/* Eight frames are offered in the time that the rate gives to four. */
			const uint64_t step = 4 * 8000 * SECOND / rate;
			unsigned passed = 0;

			for (unsigned i = 0; i < 10000; i++)
				passed += weft_count_bits(
					meter(policer, i % workers, 0xff, SECOND + i * step));
			assert_in_range(passed, 39600, 40420);
			free(policer);
		}
	}
}

struct racer {
	struct weft_policer *policer;
	unsigned worker, passed;
};

static void *race(void *context)
{
	struct racer *racer = context;

	for (unsigned i = 0; i < 50000; i++)
		racer->passed += weft_count_bits(meter(racer->policer, racer->worker, 7, SECOND));
	return NULL;
}

static void racing_workers_spend_each_token_once(void **state)
{
	struct weft_policer *policer = create(8000, 500000 * 1000);
	struct racer racers[4];
	pthread_t threads[4];

	for (unsigned i = 0; i < 4; i++) {
		racers[i] = (struct racer){policer, i};
		assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
	}
	for (unsigned i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(racers[0].passed + racers[1].passed + racers[2].passed + racers[3].passed,
			 500000);
	free(policer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_bucket_passes_one_burst),
		cmocka_unit_test(the_rate_holds_however_workers_share_the_load),
		cmocka_unit_test(racing_workers_spend_each_token_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
