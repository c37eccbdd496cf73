/* SPDX-License-Identifier: BSD-3-Clause */
/* A packet's fate must not depend on its batch or on the primitives, and none may leak. */
#include <stdlib.h>
#include <string.h>

#include <rte_mempool.h>

#include "iface/stage.h"
#include "ip/router.h"
#include "samples.h"

static struct rig *open_configured(bool portable)
{
	struct rig *rig = rig_open((struct rig_options){portable});

	samples_configure(rig);
	return rig;
}

static void add_size(struct rte_mempool *pool, void *largest)
{
	*(unsigned *)largest = RTE_MAX(*(unsigned *)largest, pool->size);
}

static void every_drop_is_counted_and_frees_its_buffer(void **state)
{
	struct rig *rig = open_configured(false);
	unsigned count, pool_size = 0;
	const struct sample *all = samples(&count);

	rte_mempool_walk(add_size, &pool_size);
	for (const struct sample *sample = all; sample < all + count; sample++) {
		const unsigned batches = sample->reason ? 10 * pool_size / WEFT_LANES + 1 : 1;
		const uint64_t dropped = rig_totals(rig).dropped;
		const uint64_t before = sample->reason ? rig_drops(rig, sample->reason) : 0;

		for (unsigned batch = 0; batch < batches; batch++) {
			for (unsigned lane = 0; lane < WEFT_LANES; lane++)
				rig_feed(rig, &sample->frame, NULL);
			assert_true(rig_poll(rig) >= WEFT_LANES || sample->reason);
		}
		if (sample->reason &&
		    rig_drops(rig, sample->reason) - before != batches * WEFT_LANES)
			fail_msg("sample %td was not dropped as %s", sample - all, sample->reason);
		assert_int_equal(rig_totals(rig).dropped - dropped,
				 sample->reason ? batches * WEFT_LANES : 0);
	}
	rig_close(rig);
}

/* These need a neighbour, a pool or an interface in some state. drops.c sees to them. */
static const char stateful_reasons[] =
	"interface-down link-down hold-full no-neighbor no-buffer source-mac no-member "
	"inactive-member slow-protocol tunnel-header no-tunnel no-remote tunnel-ecn";

static void assert_covered(const struct weft_drop_name *reasons)
{
	unsigned count;
	const struct sample *all = samples(&count);

	for (const struct weft_drop_name *reason = reasons; reason->name; reason++) {
		bool found = strstr(stateful_reasons, reason->name);

		for (unsigned n = 0; n < count; n++)
			found |= all[n].reason && strcmp(all[n].reason, reason->name) == 0;
		if (!found)
			fail_msg("no sample is dropped as %s", reason->name);
	}
}

static void the_samples_cover_the_reasons(void **state)
{
	assert_covered(weft_link_drop_names);
	assert_covered(weft_ip_drop_names);
}

/* What the router itself says has an IP ID and a place in the order of its own. */
static bool is_forwarded(const struct frame *frame)
{
	const uint8_t *type = frame->bytes + (get16(frame->bytes + 12) == 0x8100 ? 16 : 12);

	return get16(type) != 0x0806 && type[2 + (get16(type) == 0x0800 ? 8 : 7)] % 64 &&
	       !(get16(type) == 0x86dd && type[2 + 6] == IPPROTO_ICMPV6);
}

struct outcome {
	uint64_t digests[PORTS]; /* of what was forwarded, in order */
	unsigned answers;
};

static void note_sent(struct rig *rig, struct outcome *outcome)
{
	rig_poll(rig);
	for (const struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++) {
		outcome->answers += !is_forwarded(frame);
		for (unsigned at = 0; at < frame->length && is_forwarded(frame); at++)
			outcome->digests[frame->port] =
				outcome->digests[frame->port] * 1000003 + frame->bytes[at] + 1;
	}
}

static void mutate(struct frame *frame, unsigned short *seed)
{
	for (unsigned changes = nrand48(seed) % 4; changes; changes--) {
		const unsigned at = 12 + nrand48(seed) % 60;
		const uint8_t value = nrand48(seed) % 2 ? nrand48(seed)
							: frame->bytes[at] ^ 1 << nrand48(seed) % 8;

		(nrand48(seed) % 4 ? changed : damaged)(frame, at, value);
	}
	if (nrand48(seed) % 8 == 0)
		frame->length = nrand48(seed) % (frame->length + 40);
}

/* Both rigs are engines in this one process. */
static void compare(bool mutated, unsigned rounds)
{
	struct rig *alone = open_configured(true), *together = open_configured(false);
	unsigned short seed[3] = {mutated};
	unsigned count;
	const struct sample *all = samples(&count);

	/* Otherwise time would decide what is held, asked for and given up. */
	for (unsigned n = 0; n < 2 && mutated; n++)
		rig_run(n ? alone : together, "neighbor timers retransmit 1000000");
	for (unsigned round = 0; round < rounds; round++) {
		struct outcome expected = {0}, got = {0};

		for (unsigned lane = 0; lane <= round % WEFT_LANES; lane++) {
			struct frame frame = all[nrand48(seed) % (round % 3 ? count : 3)].frame;

			if (mutated)
				mutate(&frame, seed);
			/* Nor may a frame teach one rig a neighbour sooner than the other. */
			if (mutated && (!is_ip4(&frame) && get16(frame.bytes + 12) != 0x86dd))
				frame.bytes[L3 + 8] |= 1;
			rig_feed(together, &frame, NULL);
			rig_feed(alone, &frame, NULL);
			note_sent(alone, &expected);
		}
		note_sent(together, &got);
		assert_memory_equal(got.digests, expected.digests, sizeof(got.digests));
		if (!mutated)
			assert_int_equal(got.answers, expected.answers);
	}
	for (unsigned n = 0; n < count; n++)
		if (all[n].reason && strcmp(all[n].reason, "local-fragment") != 0)
			assert_int_equal(rig_drops(together, all[n].reason),
					 rig_drops(alone, all[n].reason));
	rig_close(alone);
	rig_close(together);
}

static void mixed_batches_of_every_size_equal_one_at_a_time(void **state)
{
	compare(false, 6 * WEFT_LANES);
}

static void so_do_batches_of_damaged_frames(void **state)
{
	compare(true, 100 * WEFT_LANES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_drop_is_counted_and_frees_its_buffer),
		cmocka_unit_test(the_samples_cover_the_reasons),
		cmocka_unit_test(mixed_batches_of_every_size_equal_one_at_a_time),
		cmocka_unit_test(so_do_batches_of_damaged_frames),
	};

	return cmocka_run_group_tests_name("batches", tests, rig_eal, rig_eal_end);
}
