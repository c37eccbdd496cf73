/* SPDX-License-Identifier: BSD-3-Clause */
/* What is on the wire, and what the receiver makes of damage to it. */
#include "device.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "base/addr.h"
#include "rfc2544/receiver.h"

static struct {
	struct weft_rfc2544_config config;
	unsigned sizes[WEFT_MAX_FRAME + 1];
	bool ports[UINT16_MAX + 1], subnets[256];
} seen;

static unsigned sum_words(const uint8_t *bytes, unsigned length, unsigned sum)
{
	for (unsigned i = 0; i < length; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum % 0xffff;
}

static unsigned word_at(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static void check_frame(unsigned side, const uint8_t *frame, unsigned length)
{
	const unsigned l3 = word_at(frame + 12) == 0x8100 ? 18 : 14, type = word_at(frame + l3 - 2);
	const uint8_t *ip = frame + l3, *l4 = ip + (type == 0x0800 ? 20 : 40);
	const unsigned l4_length = frame + length - l4, addresses = type == 0x0800 ? 8 : 32;

	if (type == 0x0806)
		return;

	const unsigned protocol = ip[type == 0x0800 ? 9 : 6];
	if (type == 0x0800)
		assert_true(sum_words(ip, 20, 0) == 0 && word_at(ip + 2) == length - l3);
	else
		assert_int_equal(word_at(ip + 4), l4_length);
	assert_int_equal(sum_words(l4 - addresses, addresses + l4_length, protocol + l4_length), 0);
	if (protocol != IPPROTO_UDP || side != WEFT_LEFT)
		return;
	assert_int_equal(word_at(l4 + 4), l4_length);
	assert_int_not_equal(word_at(l4 + 6), 0);
	seen.sizes[length + 4]++;
	seen.ports[word_at(l4)] = true;
	seen.subnets[l4[-2]] = true;
}

static unsigned count_true(const bool *flags, unsigned length)
{
	unsigned count = 0;

	for (unsigned i = 0; i < length; i++)
		count += flags[i];
	return count;
}

static void every_kind_of_frame_is_valid_and_comes_back(void **state)
{
	for (unsigned kind = 0; kind < 8; kind++) {
		const bool ipv6 = kind & 1;
		const unsigned smallest = !ipv6 ? 64 : kind >> 1 ? 82 : 78;
		struct device device = {.observe = check_frame};
		struct weft_rfc2544_config config = {
			.left.vlan = kind & 2 ? 7 : 0,
			.right.vlan = kind & 4 ? 4094 : 0,
			.tests = WEFT_RFC2544_THROUGHPUT,
			.sizes = {smallest, 129, 9018},
			.duration = 0.05,
			.flows = 100,
			.ipv6 = ipv6,
		};

		memset(&seen, 0, sizeof(seen));

		const json_t *results = run_tester(&device, config);
		assert_int_equal(device.status, 0);
		assert_int_equal(row_count(results, "trials"), 3);
		assert_true(seen.sizes[smallest] && seen.sizes[129] && seen.sizes[9018]);
		assert_int_equal(count_true(seen.ports, RTE_DIM(seen.ports)), 100);

		config.left.device = "net_null0";
		config.right.device = "net_null1";
		config.sizes[0]--;
		assert_int_equal(weft_rfc2544_check(&config, NULL), -EINVAL);
	}
}

static void imix_is_seven_four_one_and_flows_spread_over_a_network(void **state)
{
	struct weft_rfc2544_config config = {.tests = WEFT_RFC2544_THROUGHPUT,
					     .sizes = {WEFT_RFC2544_IMIX},
					     .duration = 1,
					     .flows = 1000};

	weft_prefix_parse("198.19.0.0/16", &config.right.network, NULL);
	memset(&seen, 0, sizeof(seen));

	const json_t *results = run_tester(&(struct device){.observe = check_frame}, config);
	assert_string_equal(weft_json_text(row(results, "throughput", 0), "frame_size"), "imix");
	assert_near(seen.sizes[64], 32736 * 7 / 12.0, 0.01);
	assert_near(seen.sizes[594], 32736 * 4 / 12.0, 0.01);
	assert_near(seen.sizes[1518], 32736 / 12.0, 0.01);
	assert_int_equal(count_true(seen.subnets, RTE_DIM(seen.subnets)), 256);
}

/* The first trial sends 10,000 frames, after the probes' 20. */
static void assert_counts(struct device device, unsigned flows, const char *field, unsigned count)
{
	static const char *const fields[] = {"lost", "duplicated", "reordered", "corrupted"};
	const struct weft_rfc2544_config config = {
		.sizes = {105}, .duration = 0.1, .flows = flows, .one_way = true};

	device.stop_at = 0.7;

	const json_t *trial = row(run_tester(&device, config), "trials", 0);
	assert_int_equal(number(trial, "sent"), 10000);
	for (unsigned i = 0; i < RTE_DIM(fields); i++)
		assert_int_equal(number(trial, fields[i]), strcmp(fields[i], field) ? 0 : count);
	assert_string_equal(weft_json_text(trial, "verdict"),
			    strcmp(field, "lost") != 0 && strcmp(field, "corrupted") != 0
				    ? "passed"
				    : "device_lost");
}

static void faults_are_told_apart(void **state)
{
	assert_counts((struct device){.drop_every = 1000}, 1, "lost", 10);
	assert_counts((struct device){.drop_every = 10020}, 1, "lost", 1);
	assert_counts((struct device){.duplicate_every = 1000}, 1, "duplicated", 10);
	assert_counts((struct device){.delay_every = 1000}, 1, "reordered", 10);
	assert_counts((struct device){.delay_every = 1000}, 2, "reordered", 0);
	/* A duplicate does not make up for a loss. */
	const json_t *trial =
		row(run_tester(&(struct device){.drop_every = 1000,
						.duplicate_every = 999,
						.stop_at = 0.7},
			       (struct weft_rfc2544_config){.sizes = {105}, .duration = 0.1}),
		    "trials", 0);
	assert_true(number(trial, "lost") == 20 && number(trial, "duplicated") == 20);
}

static void damage_to_any_byte_fails_the_trial(void **state)
{
	/* Without its tag, a frame is not known for the trial's at all. */
	for (unsigned at = 14; at < 101; at++)
		assert_counts(
			(struct device){.corrupt_every = 5000, .corrupt_at = at, .step = 50e-6}, 1,
			at >= 42 && at < 46 ? "lost" : "corrupted", 2);
}

static void the_udp_checksum_holds_for_any_sequence_number(void **state)
{
	unsigned short seed[3] = {4, 5, 6};

	for (unsigned i = 0; i < 100000; i++) {
		const uint64_t edge = (UINT64_C(1) << i % 49) - 1;
		const uint64_t sequence = i < 49 ? edge : (uint64_t)(erand48(seed) * edge);
		const uint64_t checksummed = weft_checksummed(sequence);

		assert_int_equal(weft_sequence_of(checksummed), sequence);
		assert_int_equal(sum_words((const uint8_t *)&checksummed, sizeof(checksummed), 0),
				 0);
	}
}

/* A receiver on its own, fed one frame a poll. Each ends with its allocation, for ASan. */
static struct {
	struct weft_rig rig;
	struct weft_host host;
	struct weft_stream stream;
	struct weft_generator source;
	struct weft_receiver receiver;
	struct rte_mbuf mbuf;
} lone;

static uint64_t no_time(struct weft_rig *rig)
{
	return 1;
}

static unsigned one_frame(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			  unsigned room)
{
	mbufs[0] = &lone.mbuf;
	return 1;
}

static void feed(const uint8_t *frame, unsigned length)
{
	uint8_t *copy = malloc(length + 2);

	memcpy(copy + 2, frame, length);
	lone.mbuf = (struct rte_mbuf){
		.buf_addr = copy, .data_off = 2, .data_len = length, .refcnt = 2, .nb_segs = 1};
	weft_receiver_poll(&lone.receiver);
	free(copy);
}

static const uint8_t *numbered(uint64_t sequence)
{
	static uint8_t frame[128];
	const uint64_t checksummed = weft_checksummed(sequence);

	memcpy(frame, lone.stream.filler, sizeof(frame));
	memcpy(frame, lone.stream.heads->bytes, WEFT_HEAD_SIZE);
	memcpy(frame + lone.stream.signature_at + sizeof(uint32_t), &checksummed,
	       sizeof(checksummed));
	return frame;
}

static void open_lone(bool ipv6, unsigned vlan, unsigned frames)
{
	const struct weft_rfc2544_config config = {
		{"net_null0", .vlan = vlan}, {"net_null1"}, .ipv6 = ipv6};
	struct weft_rfc2544_config settings;

	assert_int_equal(weft_settings_complete(&config, &settings, NULL), 0);
	lone.rig = (struct weft_rig){.now = no_time, .receive = one_frame};
	lone.host = (struct weft_host){settings.left, .rig = &lone.rig};
	lone.source =
		(struct weft_generator){.stream = &lone.stream, .planned = frames, .sent = frames};
	assert_int_equal(
		weft_stream_init(&lone.stream, &settings, &lone.host, &lone.host, 128, 42, NULL),
		0);
	assert_int_equal(weft_receiver_init(&lone.receiver, &lone.host, &lone.source, 512, NULL),
			 0);
}

static void close_lone(void)
{
	weft_receiver_fini(&lone.receiver);
	weft_stream_fini(&lone.stream);
}

/* Trials of over 67 million frames reuse the record of what was seen. Here, 512 do. */
static void counts_hold_when_the_record_wraps(void **state)
{
	unsigned short seed[3] = {7, 8, 9};

	for (unsigned round = 0; round < 200; round++) {
		const unsigned frames = 1 + nrand48(seed) % 5000,
			       lossy = nrand48(seed) % (frames + 1);
		uint64_t received = 0, duplicated = 0, missing_end = 0;

		open_lone(false, 0, frames);
		lone.receiver.seen_words = RTE_MIN(lone.receiver.seen_words, 8UL);
		for (unsigned sequence = 0; sequence < frames; sequence++) {
			if (sequence < lossy && nrand48(seed) % 100 == 0) {
				missing_end = RTE_MIN(sequence + 1 + nrand48(seed) % 700, frames);
				sequence = missing_end - 1;
				continue;
			}
			for (unsigned copy = 0; copy < 1U + (sequence % 7 == 0); copy++) {
				feed(numbered(sequence), 124);
				*(copy ? &duplicated : &received) += 1;
			}
		}
		weft_receiver_finish(&lone.receiver);
		assert_int_equal(lone.receiver.received, received);
		assert_int_equal(lone.receiver.duplicated, duplicated);
		assert_int_equal(lone.receiver.missing_end, missing_end);
		close_lone();
	}
}

static void frames_cut_short_or_never_sent_do_not_count(void **state)
{
	for (unsigned kind = 0; kind < 4; kind++) {
		const unsigned l3 = kind & 2 ? 18 : 14;
		uint8_t control[2][124];

		open_lone(kind & 1, kind & 2, 1000);
		for (unsigned i = 0; i < 2; i++) {
			memcpy(control[i], numbered(0), sizeof(control[i]));
			memcpy(control[i] + l3 - 2,
			       i ? "\x86\xdd\x60\0\0\0\0\x20\x3a\xff"
				 : "\x08\x06\0\1\x08\0\6\4\0\2",
			       10);
			control[i][l3 + 40] = 136;
			control[i][lone.stream.signature_at] ^= 0xf0;
		}
		for (unsigned length = 0; length < 124; length++) {
			feed(numbered(length), length);
			feed(control[0], length);
			feed(control[1], length);
		}
		feed(numbered(1000), 124);
		assert_int_equal(lone.receiver.received, 0);
		feed(numbered(999), 124);
		assert_int_equal(lone.receiver.received, 1);
		close_lone();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_frame_is_valid_and_comes_back),
		cmocka_unit_test(imix_is_seven_four_one_and_flows_spread_over_a_network),
		cmocka_unit_test(faults_are_told_apart),
		cmocka_unit_test(counts_hold_when_the_record_wraps),
		cmocka_unit_test(frames_cut_short_or_never_sent_do_not_count),
		cmocka_unit_test(damage_to_any_byte_fails_the_trial),
		cmocka_unit_test(the_udp_checksum_holds_for_any_sequence_number),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
