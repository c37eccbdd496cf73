/* SPDX-License-Identifier: BSD-3-Clause */
/* Matches: their text, and which frames they take. */
#include <errno.h>

#include <rte_common.h>

#include "flow/pattern.h"
#include "frames.h"

static void text_is_canonical_and_reads_back(void **state)
{
	static const char *const cases[][2] = {
		{"", ""},
		{"dport 53 proto 17", "proto udp dport 53"},
		{"src 198.18.0.77/24 dst 198.19.0.2", "src 198.18.0.0/24 dst 198.19.0.2/32"},
		{"sport 0-1023 dscp 0x2e vlan 0 ip6", "ip6 vlan 0 sport 0-1023 dscp 46"},
		{"proto ipv6-icmp icmp-type 128", "proto icmp6 icmp-type 128"},
		{"proto TCP tcp-flags syn/ack,syn", "proto tcp tcp-flags syn/syn,ack"},
		{"proto tcp tcp-flags rst", "proto tcp tcp-flags rst/rst"},
		{"proto tcp tcp-flags none",
		 "proto tcp tcp-flags none/fin,syn,rst,psh,ack,urg,ece,cwr"},
		{"fragment proto 253", "proto 253 fragment"},
	};

	for (unsigned i = 0; i < RTE_DIM(cases); i++) {
		const struct weft_match given = match_of(cases[i][0]),
					again = match_of(cases[i][1]);

		assert_string_equal(weft_match_text(&given).s, cases[i][1]);
		assert_true(weft_match_equal(&given, &again));
	}
	assert_int_equal(parse_line("proto udp priority 5", &(struct weft_match){0}, NULL), 2);
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{"dport", "needs a value"},
		{"dport 65536", "'65536' is not a valid dport"},
		{"dport 99999999999999999999", "not a valid dport"},
		{"sport -1", "not a valid sport"},
		{"sport 5-", "not a valid sport"},
		{"sport 9-5", "backwards"},
		{"dport 1 dport 2", "repeats"},
		{"src 198.18.0.0/33", "not a valid src"},
		{"src 198.18.0.0/24 dst 2001:2::/48", "cannot mix"},
		{"ip6 dst 198.18.0.1", "cannot mix"},
		{"proto 256", "not a valid proto"},
		{"proto icmp dport 1", "has no ports"},
		{"dscp 64", "0 to 63"},
		{"vlan 4095", "0 to 4094"},
		{"icmp-type 8", "needs 'proto icmp'"},
		{"tcp-flags syn", "needs 'proto tcp'"},
		{"proto tcp tcp-flags syn,", "not a valid tcp-flags"},
		{"proto tcp tcp-flags syn/ack", "outside its mask"},
		{"fragment dport 53", "has no ports"},
	};
	struct weft_match match;
	struct weft_error error;

	for (unsigned i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(parse_line(cases[i][0], &match, &error), -EINVAL);
		if (!strstr(error.message, cases[i][1]))
			fail_msg("'%s' gave: %s", cases[i][0], error.message);
	}
}

static void classbench_rules_are_read(void **state)
{
	static const char *const wrong[] = {
		"@198.18.0.0/24 0.0.0.0/0 0 : 65535 0 : 65535",
		"@198.18.0.0/24 0.0.0.0/0 0 : 65536 0 : 65535 0x06/0xFF",
		"@198.18.0.0/24 0.0.0.0/0 0 : 65535 0 : 65535 0x06/0xFE",
		"@198.18.0.0/24 0.0.0.0/0 0 : 65535 0 : 65535 0x06/0xFF priority 3",
		"@198.18.0/24 0.0.0.0/0 0 : 65535 0 : 65535 0x06/0xFF",
	};
	struct weft_match match;

	assert_int_equal(weft_match_parse_classbench("@198.18.0.0/24\t0.0.0.0/0\t0 : 65535\t20 : 21"
						     "\t0x06/0xFF\t0x1000/0x1000\t\n",
						     &match, NULL),
			 0);
	assert_string_equal(weft_match_text(&match).s,
			    "src 198.18.0.0/24 dst 0.0.0.0/0 proto tcp dport 20-21");
	for (unsigned i = 0; i < RTE_DIM(wrong); i++)
		assert_int_equal(weft_match_parse_classbench(wrong[i], &match, NULL), -EINVAL);
}

static bool is_exact(const char *line)
{
	const struct weft_match match = match_of(line);

	return weft_match_is_exact(&match);
}

static void only_whole_fields_are_exact(void **state)
{
	assert_true(is_exact("src 198.18.0.2 proto udp dport 53"));
	assert_false(is_exact("src 198.18.0.2/31"));
	assert_false(is_exact("dst 2001:2::/32"));
	assert_false(is_exact("dport 53-54"));
}

/* From a buffer of just that size, so that ASan sees any read past it. */
static struct weft_key key_of(const uint8_t *frame, unsigned length)
{
	uint8_t *copy = malloc(length ?: 1);
	struct weft_key key;

	assert_non_null(copy);
	weft_key_extract(&key, memcpy(copy, frame, length), length);
	free(copy);
	return key;
}

static const struct {
	const char *frame, *takes, *leaves;
	bool evasive;
} frames[] = {
	{MACS IP4("5", "001c", "4000", "11") UDP,
	 "vlan 0 src 198.18.0.2 dst 198.19.0.0/30 proto udp sport 1024 dport 53 dscp 46", "ip6"},
	{MACS IP4("5", "001c", "0000", "11") UDP, "dport 53-300", "dport 54-300"},
	{MACS IP4("5", "001c", "0000", "11") UDP, "sport 1000-1024", "sport 1000-1023"},
	{MACS IP4("5", "001c", "0000", "11") UDP, "", "src ::/0"},
	{MACS IP4("6", "0020", "0000", "11") "01010101" UDP, "dport 53", "dport 257"},
	{MACS "88a8 a007 8100 0009" IP4("5", "001c", "0000", "11") UDP, "vlan 7 dport 53",
	 "vlan 9"},
	{MACS "8100 a000" IP4("5", "001c", "0000", "11") UDP, "vlan 0 dport 53", "vlan 1"},
	{MACS IP4("5", "0028", "0000", "06") TCP("12"), "proto tcp tcp-flags syn",
	 "proto tcp tcp-flags syn/syn,ack"},
	{MACS IP4("5", "001c", "0000", "01") "0800 0035 00000000", "proto icmp icmp-type 8",
	 "dport 53"},
	/* First, later, tiny and overlapping fragments; then padding where ports would be. */
	{MACS IP4("5", "001c", "2000", "11") UDP, "dport 53", "fragment"},
	{MACS IP4("5", "001c", "0001", "11") UDP, "proto udp fragment", "dport 0-65535"},
	{MACS IP4("5", "001c", "2000", "06") TCP("10"), "dport 53", "proto tcp tcp-flags ack",
	 true},
	{MACS IP4("5", "0028", "0001", "06") TCP("02"), "fragment", "dport 53", true},
	{MACS IP4("5", "0014", "2000", "11") UDP, "proto udp", "dport 53", true},

	{MACS IP6("0008", "11") UDP, "src 2001:2::2 dst 2001:2:0:1::/64 dport 53 dscp 46",
	 "dst 2001:2:0:1::3"},
	{MACS IP6("0008", "11") UDP, "ip6", "src 32.1.0.2"},
	{MACS IP6("002c", "00") "3c00 000000000000 3301 0000000000000000000000000000"
				"1101 00000000000000000000" UDP,
	 "proto udp dport 53", "proto 0"},
	{MACS IP6("0010", "2c") "11ff 0001 00000001" UDP, "dport 53", "fragment"},
	{MACS IP6("0010", "2c") "1100 0008 00000001" UDP, "proto udp fragment", "dport 53"},
	/* The chain of headers runs on into the second fragment. */
	{MACS IP6("0010", "2c") "3c00 0001 00000001 1101 000000000000", "ip6", "proto udp", true},
	{MACS IP6("0010", "2c") "3c00 0001 00000001 1100 000000000000", "ip6", "dport 53", true},
};

static bool takes(const char *line, const struct weft_key *key)
{
	const struct weft_match match = match_of(line);
	const struct weft_pattern pattern = weft_pattern_of(&match);

	return weft_pattern_test(&pattern, key);
}

static void frames_are_matched(void **state)
{
	uint8_t frame[256];

	for (unsigned i = 0; i < RTE_DIM(frames); i++) {
		const struct weft_key key = key_of(frame, frame_from_hex(frames[i].frame, frame));

		if (!takes(frames[i].takes, &key) || takes(frames[i].leaves, &key) ||
		    !(key.flags & WEFT_KEY_EVASIVE) == frames[i].evasive)
			fail_msg("frame %u, for '%s'", i, frames[i].takes);
	}

	const struct weft_key arp = key_of(frame, frame_from_hex(MACS "0806" TCP("00"), frame));
	assert_false(takes("", &arp));
}

static void damaged_frames_are_read_within_bounds(void **state)
{
	unsigned short seed[3] = {7};
	uint8_t frame[256];

	for (unsigned round = 0; round < 100000; round++) {
		const unsigned whole = frame_from_hex(frames[round % RTE_DIM(frames)].frame, frame);
		const unsigned length = nrand48(seed) % (whole + 1);

		frame[nrand48(seed) % whole] = nrand48(seed);

		const struct weft_key key = key_of(frame, length);
		assert_true(length >= 34 || !key.flags);
		assert_true(length >= 38 || !(key.flags & WEFT_KEY_PORTS));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_canonical_and_reads_back),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(classbench_rules_are_read),
		cmocka_unit_test(only_whole_fields_are_exact),
		cmocka_unit_test(frames_are_matched),
		cmocka_unit_test(damaged_frames_are_read_within_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
