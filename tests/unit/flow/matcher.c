/* SPDX-License-Identifier: BSD-3-Clause */
/* Each of a matcher's searches, against trying the rules in turn on a packet's description. */
#include "flow/matcher.h"

#include "batch.h"
#include "frames.h"

/* Rules and packets are variations on a few themes, so that they overlap in many ways. */
struct world {
	uint64_t state;
	struct packet themes[8];
	struct weft_match *rules;
	unsigned count;
};

static struct packet variation(struct world *world)
{
	uint64_t *state = &world->state;
	const struct packet *theme = &world->themes[random_below(state, RTE_DIM(world->themes))];
	struct packet packet = random_packet(state);
	const unsigned size = packet.ip6 ? 16 : 4;

	memcpy(packet.src, theme->src, size);
	memcpy(packet.dst, theme->dst, size);
	for (unsigned flips = random_below(state, 3); flips; flips--)
		(one_in(state, 2) ? packet.src : packet.dst)[random_below(state, size)] ^=
			1 << random_below(state, 8);
	packet.sport = theme->sport + random_below(state, 5) - 2;
	packet.dport = one_in(state, 4) ? packet.dport : theme->dport + random_below(state, 5) - 2;
	packet.vlan = 1 + theme->vlan % 4093 + random_below(state, 2);
	packet.dscp = theme->dscp;
	packet.detail = one_in(state, 2) ? packet.detail : theme->detail;
	return packet;
}

static struct weft_prefix prefix_around(uint64_t *state, bool ip6, const uint8_t *address)
{
	const unsigned bits = ip6 ? 128 : 32;
	struct weft_prefix prefix = {{.family = ip6 ? WEFT_IP6 : WEFT_IP4},
				     bits - random_below(state, one_in(state, 4) ? bits + 1 : 4)};

	memcpy(prefix.ip.bytes, address, bits / 8);
	return prefix;
}

static struct weft_l4_range range_around(uint64_t *state, unsigned port)
{
	const unsigned reach = 1u << random_below(state, 18);
	const unsigned below = random_below(state, reach), above = random_below(state, reach);

	return (struct weft_l4_range){port - RTE_MIN(port, below), RTE_MIN(port + above, 65535u)};
}

/* The more rules there are, the narrower they must be, or the first few would take every packet. */
static struct weft_match random_rule(struct world *world)
{
	uint64_t *state = &world->state;
	struct weft_match rule;

	do {
		const struct packet packet = variation(world);
		const uint8_t mask = random_bits(state);
		uint32_t fields = random_bits(state) & (2 * WEFT_MATCH_FRAGMENT - 1);

		if (!one_in(state, 1 + world->count / 8))
			fields |= WEFT_MATCH_SRC | WEFT_MATCH_DST;
		else
			fields &= random_bits(state) | (world->count > 64 ? UINT32_MAX : 0);
		rule = (struct weft_match){
			.fields = fields,
			.family = packet.ip6 ? WEFT_IP6 : WEFT_IP4,
			.vlan = packet.tags ? packet.vlan : 0,
			.src = prefix_around(state, packet.ip6, packet.src),
			.dst = prefix_around(state, packet.ip6, packet.dst),
			.proto = packet.proto,
			.sport = range_around(state, packet.sport),
			.dport = range_around(state, packet.dport),
			.dscp = packet.dscp,
			.icmp_type = packet.detail,
			.tcp_flags = packet.detail & mask,
			.tcp_flags_mask = mask,
		};
	} while (weft_match_check(&rule, NULL));
	return rule;
}

static bool in_prefix(const struct weft_prefix *prefix, bool ip6, const uint8_t *address)
{
	bool inside = (prefix->ip.family == WEFT_IP6) == ip6;

	for (unsigned bit = 0; inside && bit < prefix->length; bit++)
		inside = !((prefix->ip.bytes[bit / 8] ^ address[bit / 8]) & 0x80 >> bit % 8);
	return inside;
}

/* `size` is how much of the transport header the frame holds. */
static bool matches(const struct weft_match *rule, const struct packet *packet, unsigned size)
{
	const bool first = !packet->fragment_offset;
	const bool ports = first && size >= 4 && weft_proto_has_ports(packet->proto);
	const uint32_t agreeing =
		WEFT_MATCH_FAMILY * ((rule->family == WEFT_IP6) == packet->ip6) |
		WEFT_MATCH_VLAN * (rule->vlan == (packet->tags ? packet->vlan : 0)) |
		WEFT_MATCH_SRC | WEFT_MATCH_DST |
		WEFT_MATCH_PROTO * (rule->proto == packet->proto) |
		WEFT_MATCH_SPORT * (ports && packet->sport >= rule->sport.first &&
				    packet->sport <= rule->sport.last) |
		WEFT_MATCH_DPORT * (ports && packet->dport >= rule->dport.first &&
				    packet->dport <= rule->dport.last) |
		WEFT_MATCH_DSCP * (rule->dscp == packet->dscp) |
		WEFT_MATCH_ICMP_TYPE * (first && size >= 1 && rule->icmp_type == packet->detail) |
		WEFT_MATCH_TCP_FLAGS *
			(first && size >= 20 &&
			 rule->tcp_flags == (packet->detail & rule->tcp_flags_mask)) |
		WEFT_MATCH_FRAGMENT * !first;

	return !(rule->fields & ~agreeing) &&
	       (!(rule->fields & WEFT_MATCH_SRC) ||
		in_prefix(&rule->src, packet->ip6, packet->src)) &&
	       (!(rule->fields & WEFT_MATCH_DST) ||
		in_prefix(&rule->dst, packet->ip6, packet->dst));
}

/* Returns the first rule that the new packet matches, or the number of rules. */
static unsigned fill_lane(struct world *world, struct test_batch *test, unsigned lane)
{
	const struct packet packet = variation(world);
	uint8_t *frame = test->frames[lane];
	const unsigned length = write_packet(frame, &packet, &world->state);
	const unsigned size = one_in(&world->state, 16) ? random_below(&world->state, 20) : 20;
	const struct weft_parsed parsed = weft_parse_frame(frame, length);
	unsigned rule = 0;

	batch_set_length(test, lane, parsed.ip - frame + parsed.payload.start + size);
	if (one_in(&world->state, 32)) {
		weft_put16(frame + 12, RTE_ETHER_TYPE_ARP);
		return world->count;
	}
	while (rule < world->count && !matches(&world->rules[rule], &packet, size))
		rule++;
	return rule;
}

/* Returns how many packets matched a rule in the later half of the list. */
static unsigned check_world(struct test_batch *test, unsigned count, uint64_t seed)
{
	struct world world = {seed, .rules = calloc(count + 1, sizeof(*world.rules)),
			      .count = count};
	unsigned late = 0;

	for (unsigned n = 0; n < RTE_DIM(world.themes); n++)
		world.themes[n] = random_packet(&world.state);
	/* These themes lie at both ends of every field. */
	memset(&world.themes[0], 0, offsetof(struct packet, options));
	memset(world.themes[1].src, 0xff, sizeof(world.themes[1].src));
	memset(world.themes[1].dst, 0xff, sizeof(world.themes[1].dst));
	world.themes[1].sport = world.themes[1].dport = UINT16_MAX;
	for (unsigned rule = 0; rule < count; rule++)
		world.rules[rule] = random_rule(&world);

	struct weft_matcher *matcher = weft_matcher_create(world.rules, count, NULL);
	assert_non_null(matcher);
	for (unsigned round = 0; round < 24; round++) {
		const weft_lanes lanes = round % 3 ? UINT64_MAX >> random_below(&world.state, 3)
						   : random_bits(&world.state) << 40 >> round;
		const weft_lanes few =
			round % 12 ? lanes & random_bits(&world.state) : lanes & -lanes;
		const weft_lanes asked = round % 6 ? lanes : few;
		uint32_t expected[WEFT_LANES], first[WEFT_LANES];

		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			expected[lane] = fill_lane(&world, test, lane);

		const weft_lanes matched =
			weft_matcher_run(matcher, &test->runner.batch, asked, first);
		assert_int_equal(matched & ~asked, 0);
		weft_for_each_lane(lane, asked) {
			assert_int_equal(matched >> lane & 1, expected[lane] < count);
			assert_int_equal(matched >> lane & 1 ? first[lane] : count, expected[lane]);
			late += expected[lane] < count && expected[lane] >= count / 2;
		}
	}
	weft_matcher_destroy(matcher);
	free(world.rules);
	return late;
}

/* The counts lie on both sides of each change of search or of row length. */
static void finds_the_first_matching_rule(void **avx2)
{
	static const unsigned counts[] = {1,   3,   16,	 17,   40,   63,   64,
					  255, 256, 512, 1023, 1024, 2047, 2048};
	struct test_batch *test = batch_create(*avx2);

	check_world(test, 0, 0);
	for (unsigned n = 0; n < RTE_DIM(counts); n++) {
		unsigned late = 0;

		for (unsigned seed = 0; seed < (counts[n] <= 64 ? 20 : 2); seed++)
			late += check_world(test, counts[n], 100 * n + seed);
		assert_true(late > 20);
	}
	free(test);
}

/* Pairs of long prefixes that part far from each other make the largest tries. */
static void scattered_prefixes_are_all_found(void **avx2)
{
	static struct weft_match rules[WEFT_MAX_BIT_VECTOR_RULES];
	struct test_batch *test = batch_create(*avx2);
	uint64_t state = 3;
	uint32_t first[WEFT_LANES];

	for (unsigned n = 0; n < RTE_DIM(rules); n++) {
		rules[n] = (struct weft_match){WEFT_MATCH_DST, .dst = {{.family = WEFT_IP6}, 121}};
		for (unsigned bit = 0; bit < 11; bit++)
			rules[n].dst.ip.bytes[10 - bit] = (n >> bit & 1) << 7;
	}

	struct weft_matcher *matcher = weft_matcher_create(rules, RTE_DIM(rules), NULL);
	for (unsigned n = 0; n < RTE_DIM(rules); n++) {
		struct packet packet = {.ip6 = true, .proto = IPPROTO_UDP};

		memcpy(packet.dst, rules[n].dst.ip.bytes, sizeof(packet.dst));
		batch_set_length(test, 0, write_packet(test->frames[0], &packet, &state));
		assert_int_equal(weft_matcher_run(matcher, &test->runner.batch, 1, first), 1);
		assert_int_equal(first[0], n);
	}
	weft_matcher_destroy(matcher);
	free(test);
}

static void refuses_faulty_and_too_many_rules(void **unused)
{
	const struct weft_match rules[] = {{0}, {WEFT_MATCH_DSCP, .dscp = 64}};
	struct weft_error error;

	assert_null(weft_matcher_create(rules, 2, &error));
	assert_non_null(strstr(error.message, "dscp 64"));
	assert_null(weft_matcher_create(rules, WEFT_MAX_MATCHER_RULES + 1, &error));
	assert_int_equal(error.code, -ENOSPC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH_VARIANTS(finds_the_first_matching_rule),
		cmocka_unit_test(scattered_prefixes_are_all_found),
		cmocka_unit_test(refuses_faulty_and_too_many_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
