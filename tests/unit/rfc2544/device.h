/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A simulated router between two wires, on a virtual clock. The tester's real generator,
 * receiver and searches drive it, so every result is known beforehand.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rfc2544/report.h"
#include "rfc2544/stream.h"
#include "rfc2544/tester.h"

/* Times are in seconds, and zero turns a thing off. Each direction has its own queue. */
struct device {
	double fps; /* what it can forward */
	unsigned buffer; /* frames */
	double delay;
	unsigned longest_frame; /* with the FCS */
	double hangover; /* after its buffer overflows, it drops every other frame for this long */
	double pause, mean_pause_gap; /* it stops at random, and its buffer fills */
	double reset_length;
	double dies_at;
	unsigned drop_every, duplicate_every, delay_every, corrupt_every;
	unsigned corrupt_at; /* the byte */
	bool deaf, reflects, no_route, link_down[WEFT_SIDES];
	/* It may change the IP packet, and returns false to drop it. */
	bool (*track)(unsigned side, uint8_t *packet, double at);

	/* Of the tester's own ports, which count none of it. */
	double tx_fps;
	double stall, stall_gap, first_stall_at; /* its thread is held up */
	bool shares_rings;
	uint32_t speed_mbps;

	double step; /* that a poll takes; default: 10 us */
	double estimate_at; /* when `estimate` is taken */
	double stop_at; /* the user interrupts */
	void (*observe)(unsigned side, const uint8_t *frame, unsigned length);

	/* What the run gave. */
	int status;
	struct weft_error error;
	double elapsed;
	double estimate; /* of the time left */
};

/* The line rate defaults to 100 Mbit/s. The results last until the next run, and may be NULL. */
json_t *run_tester(struct device *device, struct weft_rfc2544_config config);

int start_eal(void **state);
int stop_eal(void **state);

static inline json_t *row(const json_t *results, const char *section, size_t index)
{
	json_t *found = json_array_get(json_object_get(results, section), index);

	assert_non_null(found);
	return found;
}

static inline size_t row_count(const json_t *results, const char *section)
{
	return json_array_size(json_object_get(results, section));
}

static inline double number(const json_t *object, const char *key)
{
	assert_true(json_is_number(json_object_get(object, key)));
	return weft_json_number(object, key);
}

static inline bool limited(const json_t *object)
{
	assert_true(json_is_boolean(json_object_get(object, "tester_limited")));
	return weft_json_flag(object, "tester_limited");
}

#define assert_between(value, least, most)                                          \
	do {                                                                        \
		const double actual = (value);                                      \
		if (!(actual >= (least) && actual <= (most)))                       \
			fail_msg("%s is %.10g, not %.10g to %.10g", #value, actual, \
				 (double)(least), (double)(most));                  \
	} while (0)
#define assert_near(value, expected, share) \
	assert_between(value, (expected) * (1 - (share)), (expected) * (1 + (share)))
