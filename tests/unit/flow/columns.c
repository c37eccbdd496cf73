/* SPDX-License-Identifier: BSD-3-Clause */
/* The columns of parsed headers and flow hashes, on both sets of primitives. */
#include "base/flow_hash.h"
#include "batch.h"
#include "frames.h"

static bool has(weft_lanes set, unsigned lane)
{
	return set >> lane & 1;
}

static void assert_addresses(const struct weft_headers *headers, unsigned lane, const uint8_t *src,
			     const uint8_t *dst)
{
	for (size_t word = 0; word < (has(headers->ip6, lane) ? 4 : 1); word++) {
		assert_memory_equal(&headers->src[word][lane], src + 4 * word, 4);
		assert_memory_equal(&headers->dst[word][lane], dst + 4 * word, 4);
	}
}

static void assert_describes(const struct weft_headers *headers, unsigned lane,
			     const struct packet *packet, const uint8_t *frame)
{
	const bool fragment = packet->more_fragments || packet->fragment_offset;
	const bool ports = weft_proto_has_ports(packet->proto) && !packet->fragment_offset;

	assert_int_equal(has(headers->ip4, lane), !packet->ip6);
	assert_int_equal(has(headers->ip6, lane), packet->ip6);
	assert_int_equal(has(headers->has_ports, lane), ports);
	assert_int_equal(has(headers->fragments, lane), fragment);
	assert_int_equal(has(headers->later_fragments, lane), packet->fragment_offset != 0);
	assert_int_equal(has(headers->truncated, lane),
			 packet->proto == IPPROTO_TCP && packet->fragment_offset == 8);
	assert_int_equal(headers->ip[lane] - frame, 14 + 4 * packet->tags);
	assert_int_equal(headers->fields[lane].proto, packet->proto);
	assert_int_equal(headers->fields[lane].dscp, packet->dscp);
	assert_int_equal(headers->fields[lane].l4_offset,
			 packet->ip6 ? 40 + 16 * packet->options + 8 * fragment
				     : 20 + 4 * packet->options);
	assert_int_equal(ntohs(headers->ports[lane].src), ports ? packet->sport : 0);
	assert_int_equal(ntohs(headers->ports[lane].dst), ports ? packet->dport : 0);
	assert_addresses(headers, lane, packet->src, packet->dst);
}

/* A later request must also leave the answers to earlier ones as they were. */
static void columns_describe_the_packets_in_any_order_of_asking(void **avx2)
{
	struct test_batch *test = batch_create(*avx2);
	struct weft_batch *batch = &test->runner.batch;
	struct packet packets[WEFT_LANES];
	uint64_t state = 1;

	for (unsigned round = 0; round < 300; round++) {
		weft_lanes asked = 0;

		test->pipeline.hash_seed = random_bits(&state);
		for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
			packets[lane] = random_packet(&state);
			batch_set_length(test, lane,
					 write_packet(test->frames[lane], &packets[lane], &state));
		}
		for (unsigned request = 0; request < 3; request++) {
			const weft_lanes lanes =
				random_bits(&state) >> random_below(&state, 64)
							       << random_below(&state, 64);
			const uint32_t *hashes = weft_flow_hashes(batch, lanes);
			const struct weft_headers *headers = weft_parse(batch, lanes);

			asked |= lanes;
			weft_for_each_lane(lane, asked) {
				assert_describes(headers, lane, &packets[lane], test->frames[lane]);
				assert_int_equal(hashes[lane],
						 weft_flow_hash_by_quote(batch->frame[lane],
									 batch->length[lane],
									 test->pipeline.hash_seed));
			}
		}
	}
	free(test);
}

static void assert_as_parser(struct weft_batch *batch, unsigned lane)
{
	const struct weft_headers *headers = weft_parse(batch, UINT64_MAX);
	const unsigned length = batch->length[lane];
	/* In a copy of exactly its length, a sanitizer notices any read past the frame. */
	uint8_t *copy = memcpy(malloc(length + !length), batch->frame[lane], length);
	const struct weft_parsed parsed = weft_parse_frame(copy, length);

	assert_int_equal(weft_flow_hashes(batch, UINT64_MAX)[lane],
			 weft_flow_hash_by_quote(copy, length, 0));
	assert_int_equal(has(headers->ip4, lane), parsed.ip && !parsed.ip6);
	assert_int_equal(has(headers->ip6, lane), parsed.ip6);
	assert_int_equal(has(headers->has_ports, lane), parsed.has_ports);
	assert_int_equal(has(headers->fragments, lane), parsed.payload.fragment);
	assert_int_equal(has(headers->truncated, lane), parsed.truncated);
	if (parsed.ip) {
		const uint8_t *source = weft_parsed_source(&parsed);

		assert_int_equal(headers->ip[lane] - batch->frame[lane], parsed.ip - copy);
		assert_int_equal(headers->fields[lane].proto, parsed.payload.protocol);
		assert_int_equal(headers->fields[lane].l4_offset, parsed.payload.start);
		assert_addresses(headers, lane, source, source + weft_parsed_address_size(&parsed));
	}
	free(copy);
}

static void vectors_agree_with_the_parser_on_damaged_frames(void **avx2)
{
	struct test_batch *test = batch_create(*avx2);
	uint64_t state = 2;

	for (unsigned round = 0; round < 2000; round++) {
		for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
			const struct packet packet = random_packet(&state);
			const unsigned length = write_packet(test->frames[lane], &packet, &state);

			batch_set_length(test, lane, damage(test->frames[lane], length, &state));
		}
		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			assert_as_parser(&test->runner.batch, lane);
	}
	free(test);
}

static void columns_are_kept_until_a_refresh(void **avx2)
{
	struct test_batch *test = batch_create(*avx2);
	struct weft_batch *batch = &test->runner.batch;

	batch_set_length(test, 0,
			 frame_from_hex(MACS "8100 0005" IP4("5", "001c", "0000", "11") UDP,
					test->frames[0]));

	const uint32_t hash = weft_flow_hashes(batch, 1)[0];
	test->frames[0][41] = 54;
	assert_int_equal(ntohs(weft_parse(batch, 1)->ports[0].dst), 53);
	assert_int_equal(weft_flow_hashes(batch, 1)[0], hash);
	weft_refresh(batch, 0);
	assert_int_equal(ntohs(weft_parse(batch, 1)->ports[0].dst), 54);
	assert_int_not_equal(weft_flow_hashes(batch, 1)[0], hash);
	free(test);
}

static uint32_t hash_of(const char *hex)
{
	uint8_t frame[FRAME_ROOM];

	return weft_flow_hash_by_quote(frame, frame_from_hex(hex, frame), 7);
}

static void fragments_of_a_datagram_hash_alike(void **unused)
{
	assert_int_equal(hash_of(MACS IP4("5", "001c", "2000", "11") UDP),
			 hash_of(MACS IP4("5", "001c", "0001", "11") "1111111111111111"));
	/* Only the first fragment shows that UDP follows the destination options. */
	assert_int_equal(hash_of(MACS IP6("0018", "2c") "3c000001 00000009 1100000000000000" UDP),
			 hash_of(MACS IP6("0010", "2c") "3c000010 00000009 1111111111111111"));
}

/* These are the replies to IP4() and IP6(), as an error quotes them. */
#define REPLY4(fragment) "4500 05dc 0000" fragment "4006 0000 c6130002 c6120002 0035 0400 00000000"
#define REPLY6(next)                                               \
	"60000000 05b4" next "40 20010002000000010000000000000002" \
	"20010002000000000000000000000002"
#define ERROR4(type) MACS IP4("5", "0038", "0000", "01") type "04 0000 00000500"
#define ERROR6(type) MACS IP6("0040", "3a") type "00 0000 00000500"

static void an_icmp_error_hashes_as_the_flow_to_its_receiver(void **unused)
{
	const uint32_t tcp4 = hash_of(MACS IP4("5", "0028", "0000", "06") TCP("10"));
	const uint32_t udp6 = hash_of(MACS IP6("0008", "11") UDP);

	assert_int_equal(hash_of(ERROR4("03") REPLY4("4000")), tcp4);
	assert_int_equal(hash_of(ERROR4("0b") REPLY4("2000")), tcp4);
	assert_int_equal(hash_of(ERROR6("02") REPLY6("11") "0035 0400"), udp6);
	assert_int_equal(hash_of(ERROR6("02") REPLY6("2c") "11000001 00000009 0035 0400"), udp6);
	/* An echo request quotes nothing, whatever it holds, and nor does an error cut short. */
	assert_int_equal(hash_of(ERROR4("08") REPLY4("4000")), hash_of(ERROR4("03") "4500"));
	assert_int_equal(hash_of(ERROR6("80") REPLY6("11") "0035 0400"), hash_of(ERROR6("02")));
}

static void an_icmp_error_may_end_anywhere(void **avx2)
{
	static const char *const errors[] = {ERROR4("03") REPLY4("4000"),
					     ERROR6("02")
						     REPLY6("2c") "11000001 00000009 0035 0400"};
	struct test_batch *test = batch_create(*avx2);

	for (unsigned n = 0; n < RTE_DIM(errors); n++) {
		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			batch_set_length(test, lane,
					 frame_from_hex(errors[n], test->frames[lane]) - lane);
		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			assert_as_parser(&test->runner.batch, lane);
	}
	free(test);
}

/* The flows differ in one field, and the two routers' seeds in one bit. */
static void two_routers_split_flows_evenly_and_independently(void **unused)
{
	static const unsigned fields[] = {26, 28, 30, 32, 34, 36};
	uint8_t frame[FRAME_ROOM];

	for (unsigned test = 0; test < RTE_DIM(fields) * 32; test++) {
		const unsigned length =
			frame_from_hex(MACS IP4("5", "001c", "0000", "11") UDP, frame);
		unsigned low[16] = {0}, high[16] = {0};

		for (unsigned flow = 0; flow < 4096; flow++) {
			weft_put16(frame + fields[test / 32], flow);

			const uint32_t first = weft_flow_hash(frame, length, 12345);
			const uint32_t second =
				weft_flow_hash(frame, length, 12345 ^ 1u << test % 32);
			low[first % 4 * 4 + second % 4]++;
			high[(first >> 30) * 4 + (second >> 30)]++;
		}
		/* The mean is 256, and these bounds are six standard deviations from it. */
		for (unsigned pair = 0; pair < 16; pair++) {
			assert_in_range(low[pair], 160, 352);
			assert_in_range(high[pair], 160, 352);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH_VARIANTS(columns_describe_the_packets_in_any_order_of_asking),
		ON_BOTH_VARIANTS(vectors_agree_with_the_parser_on_damaged_frames),
		ON_BOTH_VARIANTS(columns_are_kept_until_a_refresh),
		cmocka_unit_test(fragments_of_a_datagram_hash_alike),
		cmocka_unit_test(an_icmp_error_hashes_as_the_flow_to_its_receiver),
		ON_BOTH_VARIANTS(an_icmp_error_may_end_anywhere),
		cmocka_unit_test(two_routers_split_flows_evenly_and_independently),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
