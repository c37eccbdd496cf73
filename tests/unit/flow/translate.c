/* SPDX-License-Identifier: BSD-3-Clause */
/* Changing addresses and ports, against computing the checksums afresh. */
#include <stdlib.h>

#include "base/flow_hash.h"
#include "batch.h"
#include "frames.h"

static uint32_t add_bytes(uint32_t sum, const uint8_t *bytes, unsigned size)
{
	for (unsigned at = 0; at < size; at++)
		sum += bytes[at] << (at % 2 ? 0 : 8);
	return sum;
}

/* Returns the offset of the checksum that covers the addresses, or 0. */
static unsigned checksum_at(uint8_t proto)
{
	static const uint8_t offsets[256] = {[6] = 16, [17] = 6, [33] = 6, [58] = 2, [136] = 6};

	return offsets[proto];
}

/* Writes a packet with right checksums. The same seed gives the same payload. */
static unsigned write_checked(uint8_t *frame, const struct packet *packet, uint64_t seed)
{
	const unsigned length = write_packet(frame, packet, &seed), size = packet->ip6 ? 16 : 4;
	const struct weft_parsed parsed = weft_parse_frame(frame, length);

	if (!parsed.ip)
		abort();

	uint8_t *ip = (uint8_t *)parsed.ip, *transport = ip + parsed.payload.start;
	const unsigned left = frame + length - transport, at = checksum_at(packet->proto);

	if (!packet->ip6) {
		weft_put16(ip + 10, 0);
		weft_put16(ip + 10,
			   (0xffff - add_bytes(0, ip, parsed.payload.start) % 0xffff) % 0xffff);
	}
	if (at && !packet->fragment_offset) {
		weft_put16(transport + at, 0);

		uint32_t sum = add_bytes(packet->proto + left, transport, left);
		sum = add_bytes(add_bytes(sum, packet->src, size), packet->dst, size);
		sum = 0xffff - sum % 0xffff;
		weft_put16(transport + at,
			   packet->proto == 17 || packet->proto == 136 ? sum : sum % 0xffff);
	}
	return length;
}

static void gives_the_packet_that_the_sender_would_have_made(void **avx2)
{
	static const uint8_t protocols[] = {6, 17, 33, 136, 58, 1, 132, 47};
	struct test_batch *test = batch_create(*avx2);
	struct weft_batch *batch = &test->runner.batch;
	uint8_t expected[FRAME_ROOM];
	uint64_t state = 1;

	for (unsigned round = 0; round < 100000; round++) {
		struct packet packet = random_packet(&state);
		const struct packet other = random_packet(&state);
		const unsigned lane = round % WEFT_LANES;
		const bool dst = one_in(&state, 2);

		packet.proto = protocols[random_below(&state, sizeof(protocols))];
		packet.fragment_offset *= 2; /* An offset of 8 would overwrite TCP's flags. */
		batch_set_length(test, lane, write_checked(test->frames[lane], &packet, round));
		weft_flow_hashes(batch, weft_bit(lane));

		const bool has_port = weft_proto_has_ports(packet.proto) && packet.proto != 132 &&
				      !packet.fragment_offset;
		assert_true(weft_set_address(batch, lane, dst, other.src));
		assert_int_equal(weft_set_port(batch, lane, dst, htons(other.sport)), has_port);
		memcpy(dst ? packet.dst : packet.src, other.src, sizeof(other.src));
		if (has_port)
			*(dst ? &packet.dport : &packet.sport) = other.sport;

		const unsigned length = write_checked(expected, &packet, round);
		assert_int_equal(memcmp(test->frames[lane], expected, FRAME_ROOM), 0);
		/* The hash is computed from the columns, so this shows that they were updated. */
		assert_int_equal(weft_flow_hashes(batch, weft_bit(lane))[lane],
				 weft_flow_hash_by_quote(expected, length, 0));
	}
	free(test);
}

static void udp_keeps_a_checksum_or_the_lack_of_one(void **unused)
{
	struct test_batch *test = batch_create(false);
	uint8_t *frame = test->frames[0];

	batch_set_length(test, 0, frame_from_hex(MACS IP4("5", "001c", "0000", "11") UDP, frame));
	assert_true(weft_set_port(&test->runner.batch, 0, WEFT_FLOW_DST, htons(54)));
	assert_int_equal(weft_get16(frame + 40), 0);
	weft_put16(frame + 40, 1);
	assert_true(weft_set_port(&test->runner.batch, 0, WEFT_FLOW_DST, htons(55)));
	assert_int_equal(weft_get16(frame + 40), 0xffff);
	free(test);
}

static void leaves_alone_what_it_cannot_keep_right(void **unused)
{
	static const char *const frames[] = {
		MACS "0806 0001 0800 0604 0001",
		MACS IP4("5", "001c", "0000", "06") UDP,
		MACS IP4("5", "001a", "0000", "11") UDP, /* The checksum is in the padding. */
		MACS IP4("5", "001c", "0000", "11") "0400 0035 0008",
		MACS IP6("0004", "00") "1100 0000",
	};
	struct test_batch *test = batch_create(false);
	uint8_t before[FRAME_ROOM];

	for (unsigned n = 0; n < RTE_DIM(frames); n++) {
		batch_set_length(test, 0, frame_from_hex(frames[n], test->frames[0]));
		memcpy(before, test->frames[0], sizeof(before));
		assert_false(weft_set_address(&test->runner.batch, 0, WEFT_FLOW_SRC, before));
		assert_false(weft_set_port(&test->runner.batch, 0, WEFT_FLOW_SRC, 1));
		assert_memory_equal(test->frames[0], before, sizeof(before));
	}
	free(test);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH_VARIANTS(gives_the_packet_that_the_sender_would_have_made),
		cmocka_unit_test(udp_keeps_a_checksum_or_the_lack_of_one),
		cmocka_unit_test(leaves_alone_what_it_cannot_keep_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
