/* SPDX-License-Identifier: BSD-3-Clause */
/* Forwarding faults that users of other dataplanes have met, with both sets of primitives. */
#include <string.h>

#include "rig.h"

static struct rig *open_with(void **portable, uint16_t mtu0, uint16_t mtu1)
{
	return rig_open((struct rig_options){*portable != NULL, .mtu = {mtu0, mtu1}});
}

/* `out` is `in` after one hop to the host on port 1. */
static void assert_forwarded(const struct frame *out, struct frame in)
{
	const unsigned ttl_at = L3 + (is_ip4(&in) ? 8 : 7);

	assert_int_equal(out->port, 1);
	assert_memory_equal(out->bytes, "\2\0\0\0\x09\1\2\0\0\0\1\1", 12);
	assert_true(header_is_sound(out));
	changed(&in, ttl_at, in.bytes[ttl_at] - 1);
	assert_memory_equal(out->bytes + 12, in.bytes + 12, 2 + packet_size(&in));
}

static void malformed_ip4_is_dropped_and_counted(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);

	assert_int_equal(rig_exchange(rig, changed(packet(.size = 30), L3, 0x55)), 0);
	assert_int_equal(rig_exchange(rig, changed(packet(.size = 30), L3, 0x43)), 0);
	assert_int_equal(rig_exchange(rig, cut_to(packet(.size = 30), L3 + 10)), 0);
	assert_int_equal(rig_drops(rig, "ip4-header"), 2);
	assert_int_equal(rig_drops(rig, "ip4-length"), 1);
	rig_close(rig);
}

static void assert_two_hops(struct rig *rig, struct frame *frame)
{
	for (unsigned hop = 0; hop < 2; hop++) {
		const struct frame *out = rig_answer(rig, frame);

		assert_forwarded(out, *frame);
		memcpy(frame->bytes + L3, out->bytes + L3, packet_size(out));
	}
}

static void only_the_right_checksum_and_unicast_addresses_pass(void **portable)
{
	struct rig *rig = rig_open((struct rig_options){*portable});
	struct frame frame = *packet(.size = 18);
	const unsigned right = get16(frame.bytes + L3 + 10);

	for (unsigned checksum = 0; checksum <= UINT16_MAX; checksum++) {
		put16(frame.bytes + L3 + 10, checksum);
		assert_int_equal(rig_exchange(rig, &frame), checksum == right);
	}
	assert_int_equal(rig_drops(rig, "ip4-checksum"), UINT16_MAX);

	rig_run(rig, "route add default via " FAR4);
	for (unsigned first = 0; first < 256; first++) {
		const bool unicast = first != 0 && first != 127 && first < 224;

		assert_int_equal(rig_exchange(rig, changed(packet(.size = 18), L3 + 12, first)),
				 unicast);
		assert_int_equal(rig_exchange(rig, changed(packet(.size = 18), L3 + 16, first)),
				 unicast);
	}
	rig_close(rig);
}

static void every_checksum_survives_two_hops(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);
	unsigned zeros = 0;

	for (unsigned id = 0; id <= UINT16_MAX; id++) {
		struct frame frame;

		frame_of(&frame, (struct packet){.id = id, .size = 18});
		if (get16(frame.bytes + L3 + 10) == 0) {
			struct frame all_ones = frame;

			put16(all_ones.bytes + L3 + 10, 0xffff);
			assert_two_hops(rig, &all_ones);
			zeros++;
		}
		assert_two_hops(rig, &frame);
	}
	assert_true(zeros > 0);
	rig_close(rig);
}

static void only_a_ttl_above_one_is_forwarded(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);

	for (unsigned ttl = 0; ttl < 2; ttl++) {
		assert_int_equal(*payload_of(rig_answer(rig, changed(packet(0), L3 + 8, ttl))), 11);
		assert_int_equal(*payload_of(rig_answer(rig, changed(packet(HOST6), L3 + 7, ttl))),
				 3);
	}
	assert_int_equal(rig_drops(rig, "ttl-exceeded"), 4);
	assert_forwarded(rig_answer(rig, packet(.ttl = 2)), *packet(.ttl = 2));
	assert_forwarded(rig_answer(rig, packet(HOST6, .ttl = 2)), *packet(HOST6, .ttl = 2));
	rig_close(rig);
}

/* The forwarded frame, or one of length 0. */
static struct frame fate_of(struct rig *rig, const struct frame *frame)
{
	const bool forwarded = rig_exchange(rig, frame) && rig->sent[0].port == 1;

	return forwarded ? rig->sent[0] : (struct frame){0};
}

/* A trailer makes a frame take the thorough way: ip4-check or ip6-check, then ip-forward. */
static void the_quick_way_agrees_with_the_thorough_one(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);
	const struct frame sound[] = {*packet(.size = 30), *packet(HOST6, .size = 30)};

	rig_run(rig, "route add default via " FAR4);
	rig_run(rig, "route add default via " FAR6);
	rig_run(rig, "icmp rate 0");
	for (const struct frame *base = sound; base < sound + 2; base++) {
		/* Not into the destination's subnet, whose other hosts would be solicited. */
		for (unsigned n = 0; n < 256 * (is_ip4(base) ? 18 : 26); n++) {
			struct frame frame = *base;
			const struct frame quick =
				fate_of(rig, changed(&frame, L3 + n / 256, n % 256));

			frame.length += 3;

			const struct frame thorough = fate_of(rig, &frame);
			/* The trailer is payload to a header that claims it. */
			if (packet_size(&frame) > packet_size(base))
				continue;
			assert_int_equal(quick.length, thorough.length);
			assert_memory_equal(quick.bytes, thorough.bytes, quick.length);
		}
	}
	assert_in_range(rig_totals(rig).sent, 2 * 256 * 25, 2 * 256 * 43);
	rig_close(rig);
}

/* Lanes that agree share a lookup and a next hop. */
static void one_stranger_in_a_train_goes_its_own_way(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);
	const char *const hosts[][3] = {{HOST4, FAR4, "198.18.2.9"},
					{HOST6, FAR6, "2001:2:0:2::9"}};

	for (unsigned n = 0; n < 4 * WEFT_LANES; n++) {
		const char *const *train = hosts[n % 2], *const *other = hosts[n / 2 % 2];
		const struct frame usual = *packet(train[0], train[1], .size = 30);

		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			rig_feed(rig,
				 lane == n / 4 ? packet(other[0], other[2], .size = 30) : &usual,
				 NULL);
		assert_int_equal(rig_poll(rig), WEFT_LANES);
		for (unsigned at = 0; at < WEFT_LANES - 1; at++)
			assert_forwarded(&rig->sent[at], usual);

		const struct frame *stranger = &rig->sent[WEFT_LANES - 1];
		assert_int_equal(stranger->port, 2);
		assert_memory_equal(stranger->bytes, "\2\0\0\0\x09\2", 6);
		assert_true(header_is_sound(stranger));
	}
	rig_close(rig);
}

static void padding_is_never_taken_for_payload(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);
	struct frame *ack = padded(packet(.protocol = IPPROTO_TCP), 0xaa);

	assert_forwarded(rig_answer(rig, ack), *ack);
	assert_true(payload_is_sound(rig->sent));

	const struct frame *error = rig_answer(rig, changed(ack, L3 + 8, 1));
	assert_int_equal(packet_size(error), 20 + 8 + 40);
	assert_true(payload_is_sound(error));

	/* Its checksum is right over the IP length, so it gets as far as the closed port. */
	rig_answer(rig, padded(packet(.to = ROUTER4, .protocol = IPPROTO_TCP), 0xaa));
	assert_int_equal(rig_drops(rig, "closed-port"), 1);
	rig_close(rig);
}

static void too_big_gets_one_short_error(void **portable)
{
	struct rig *rig = open_with(portable, 0, 1280);
	const struct frame *error =
		rig_answer(rig, packet(.size = 1472, .fragment = DONT_FRAGMENT));

	assert_int_equal(error->port, 0);
	assert_int_equal(packet_size(error), 576);
	assert_int_equal(get16(payload_of(error)), 0x0304);
	assert_int_equal(get32(payload_of(error) + 4), 1280);
	assert_true(header_is_sound(error) && payload_is_sound(error));
	rig_close(rig);
}

static void a_fragment_with_options_is_cut_again(void **portable)
{
	struct rig *rig = open_with(portable, 0, 576);
	/* Router Alert is copied to every fragment; the made-up option 0x1e is not. */
	const struct frame *in = packet(.size = 1464, .fragment = MORE_FRAGMENTS | 1480 / 8,
					.options = "\x94\4\0\0\x1e\4ab", .options_size = 8);

	assert_int_equal(rig_exchange(rig, in), 3);
	assert_forwarded(joined(&(struct frame){0}, rig->sent, 3, 576), *in);
	assert_memory_equal(rig->sent[2].bytes + L3 + 20, "\x94\4\0\0\1\1\1\1", 8);
	rig_close(rig);
}

static void jumbo_frames_may_arrive_in_segments(void **portable)
{
	static const unsigned plain[] = {0}, header_split[] = {20, 7, 0};
	const struct frame *in = packet(.size = 9000 - 28);

	for (const uint16_t *mtu = (const uint16_t[]){9000, 4000, 1500, 0}; *mtu; mtu++) {
		struct rig *rig = open_with(portable, 9000, *mtu);

		for (unsigned split = 0; split < 2; split++) {
			rig_feed(rig, in, split ? header_split : plain);
			assert_int_equal(rig_poll(rig), (8980 + *mtu - 21) / (*mtu - 20));
			assert_forwarded(
				joined(&(struct frame){0}, rig->sent, rig->sent_count, *mtu), *in);
		}
		rig_close(rig);
	}
}

static void a_priority_tag_is_as_none(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);
	const struct frame *out = rig_answer(rig, tagged(packet(.size = 14), 0xa000));

	assert_int_equal(out->length, 60);
	assert_forwarded(out, *packet(.size = 14));
	rig_close(rig);
}

static void fragments_keep_their_place_and_their_tag(void **portable)
{
	struct rig *rig = open_with(portable, 0, 1000);
	static const unsigned sizes[] = {10, 1400, 20}, ids[] = {0, 1, 1, 2};

	rig_run(rig, "vlan add v dev p1 id 7");
	rig_run(rig, "route add 198.19.0.0/16 lladdr 02:00:00:00:09:01 dev v");
	for (unsigned n = 0; n < 3; n++)
		rig_feed(rig, packet(.to = "198.19.0.1", .id = n, .size = sizes[n]), NULL);
	assert_int_equal(rig_poll(rig), 4);
	for (unsigned n = 0; n < 4; n++) {
		assert_memory_equal(rig->sent[n].bytes + 12, "\x81\0\0\7\x08\0", 6);
		assert_int_equal(get16(rig->sent[n].bytes + L3 + 4 + 4), ids[n]);
		assert_in_range(rig->sent[n].length, 60, 1018);
	}
	rig_close(rig);
}

static void the_route_is_recorded(void **portable)
{
	struct rig *rig = open_with(portable, 0, 0);
	const struct frame *out =
		rig_answer(rig, packet(.options = "\7\7\4\0\0\0\0\1\x44\x0c\5\1\0\0\0\0\0\0\0\0",
				       .options_size = 20));

	assert_true(header_is_sound(out));
	assert_memory_equal(out->bytes + L3 + 20,
			    "\7\7\x08\xc6\x12\1\1\1\x44\x0c\x0d\1\xc6\x12\1\1", 16);
	assert_in_range(get32(out->bytes + L3 + 36), 0, 24 * 3600 * 1000);
	rig_close(rig);
}

#define BOTH(test)                                                     \
	{#test, test},                                                 \
	{                                                              \
#test " (portable)", test, .initial_state = "portable" \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH(malformed_ip4_is_dropped_and_counted),
		BOTH(only_the_right_checksum_and_unicast_addresses_pass),
		BOTH(every_checksum_survives_two_hops),
		BOTH(only_a_ttl_above_one_is_forwarded),
		BOTH(the_quick_way_agrees_with_the_thorough_one),
		BOTH(one_stranger_in_a_train_goes_its_own_way),
		BOTH(padding_is_never_taken_for_payload),
		BOTH(too_big_gets_one_short_error),
		BOTH(a_fragment_with_options_is_cut_again),
		BOTH(jumbo_frames_may_arrive_in_segments),
		BOTH(a_priority_tag_is_as_none),
		BOTH(fragments_keep_their_place_and_their_tag),
		BOTH(the_route_is_recorded),
	};

	return cmocka_run_group_tests_name("forwarding", tests, rig_eal, rig_eal_end);
}
