/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Replays one direction of a captured TCP connection, from the host on port 0 to the one on port 1,
 * through GRO. Arguments: a file of frames, each behind a 16-bit length; a pattern of tests.
 */
#include <stdlib.h>
#include <string.h>

#include "rig.h"

static const char *path;

/* Feeds the next batch to each rig, with made-up IP IDs if there is a seed. */
static bool feed_batch(FILE *file, struct rig *const rigs[2], unsigned short *seed)
{
	uint8_t length[2];
	unsigned count = 0;

	for (; count < WEFT_LANES && fread(length, sizeof(length), 1, file); count++) {
		struct frame frame = {.length = get16(length)};

		assert_in_range(frame.length, 1, sizeof(frame.bytes));
		assert_int_equal(fread(frame.bytes, frame.length, 1, file), 1);
		memcpy(frame.bytes, packet(0)->bytes, 12);
		if (seed && is_ip4(&frame) && nrand48(seed) % 2)
			changed(&frame, L3 + 5, nrand48(seed));
		rig_feed(rigs[0], &frame, NULL);
		rig_feed(rigs[1], &frame, NULL);
	}
	rig_poll(rigs[0]);
	rig_poll(rigs[1]);
	return count;
}

static double packets_a_merge(struct rig *rig)
{
	const struct weft_totals totals = rig_totals(rig);

	return (double)totals.received / (double)(totals.received - totals.merged);
}

static void cutting_what_was_merged_gives_the_same_packets(void **state)
{
	struct rig *const rigs[] = {rig_open((struct rig_options){0}),
				    rig_open((struct rig_options){0})};
	FILE *file = fopen(path, "rb");

	assert_non_null(file);
	assert_ok(weft_forward_gro_set(rigs[1]->weft, "p0", true, &error));
	while (feed_batch(file, rigs, NULL)) {
		assert_int_equal(rigs[1]->sent_count, rigs[0]->sent_count);
		for (unsigned n = 0; n < rigs[0]->sent_count; n++)
			assert_memory_equal(&rigs[1]->sent[n], &rigs[0]->sent[n],
					    offsetof(struct frame, bytes) +
						    rigs[0]->sent[n].length);
	}
	assert_int_equal(rig_totals(rigs[1]).dropped, 0);
	assert_true(rig_totals(rigs[1]).merged > 0);
	print_message("strict, as captured: %.1f packets a merge\n", packets_a_merge(rigs[1]));
	rig_close(rigs[0]);
	rig_close(rigs[1]);
	fclose(file);
}

static void count_bytes(struct weft_batch *batch, weft_lanes lanes, void *bytes)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_datagram datagram = weft_datagram_of(batch, lane);

		*(uint64_t *)bytes +=
			datagram.length - batch->frame[lane][datagram.offset + 12] / 16 * 4;
	}
}

static void loose_merges_more_when_ids_are_irregular(void **state)
{
	struct rig *const rigs[] = {rig_open((struct rig_options){0}),
				    rig_open((struct rig_options){0})};
	FILE *file = fopen(path, "rb");
	unsigned short seed[3] = {1};
	uint64_t bytes[2] = {0};

	assert_non_null(file);
	for (unsigned n = 0; n < 2; n++) {
		const struct weft_endpoint endpoint = {
			"tcp", IPPROTO_TCP, .gro = WEFT_GRO_STRICT + n, .receive = count_bytes,
			.context = &bytes[n]};

		rig_run(rigs[n], "neighbor del " FAR4 " dev p1");
		rig_run(rigs[n], "neighbor del " FAR6 " dev p1");
		rig_run(rigs[n], "address add " FAR4 "/24 dev p1");
		rig_run(rigs[n], "address add " FAR6 "/64 dev p1");
		assert_ok(weft_endpoint_add(rigs[n]->weft, &endpoint, &error));
	}
	while (feed_batch(file, rigs, seed))
		;
	assert_int_equal(bytes[1], bytes[0]);
	assert_true(packets_a_merge(rigs[1]) > packets_a_merge(rigs[0]));
	print_message("irregular IDs: strict %.1f, loose %.1f packets a merge\n",
		      packets_a_merge(rigs[0]), packets_a_merge(rigs[1]));
	rig_close(rigs[0]);
	rig_close(rigs[1]);
	fclose(file);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cutting_what_was_merged_gives_the_same_packets),
		cmocka_unit_test(loose_merges_more_when_ids_are_irregular),
	};

	if (argc != 3)
		return 2;
	path = argv[1];
	cmocka_set_test_filter(argv[2]);
	return cmocka_run_group_tests_name("replay", tests, rig_eal, rig_eal_end);
}
