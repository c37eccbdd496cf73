/* SPDX-License-Identifier: BSD-3-Clause */
/* The filter stage, with each of its searches, against trying each rule on each frame. */
#include "filter/filter.h"

#include "../flow/batch.h"
#include "../flow/frames.h"

enum {
	MOST_RULES = 48,
	WORKERS = 2,
	BY_RULE = WEFT_DROPS_ADDED,
	EVASIVE,
};

struct rig {
	unsigned short seed[3];
	struct weft_rcu rcu;
	struct test_batch *test;
	struct weft_runner *runner;
	struct weft_filter_shared shared;
	struct weft_conntrack tracker;
	struct weft_filter *filter;
	struct weft_filter_rule
		rules[MOST_RULES]; /* in the order of trial, with the right counts */
	unsigned count, visited;
	uint64_t dropped, evasive;
};

static const unsigned workers = WORKERS;

static unsigned below(struct rig *rig, unsigned limit)
{
	return nrand48(rig->seed) % limit;
}

#define PICK(rig, choices) ((choices)[below(rig, RTE_DIM(choices))])

static struct weft_filter_rule random_rule(struct rig *rig)
{
	static const char *const networks[] = {
		"",
		"ip4",
		"ip6",
		"vlan 0",
		"vlan 7",
		"src 198.18.0.2",
		"src 198.18.0.0/23",
		"dst 198.19.0.3",
		"dst 198.19.0.2/31 dscp 46",
		"dscp 47",
		"dst 2001:2:0:1::/64",
	};
	static const char *const transports[] = {
		"",	      "proto udp",	    "proto icmp",
		"dport 53",   "dport 54-65535",	    "sport 0-1024 dport 52-53",
		"sport 1025", "proto tcp dport 53", "proto tcp tcp-flags syn",
		"fragment",
	};
	char line[128];

	snprintf(line, sizeof(line), "%s %s", PICK(rig, networks), PICK(rig, transports));
	return (struct weft_filter_rule){match_of(line), below(rig, 2), below(rig, 4)};
}

static void random_frame(struct rig *rig, unsigned lane)
{
	static const char *const frames[] = {
		MACS IP4("5", "001c", "4000", "11") UDP,
		MACS IP4("5", "0028", "0000", "06") TCP("02"),
		MACS IP4("5", "0028", "2000", "06") TCP("10"),
		MACS IP4("6", "0020", "0000", "11") "01010101" UDP,
		MACS "8100 0007" IP4("5", "001c", "0000", "11") UDP,
		MACS IP6("0008", "11") UDP,
	};
	uint8_t *frame = rig->test->frames[lane];
	const unsigned length = frame_from_hex(PICK(rig, frames), frame);

	for (unsigned flips = below(rig, 3); flips; flips--)
		frame[12 + below(rig, 26)] ^= 1 << below(rig, 8);
	batch_set_length(rig->test, lane, below(rig, 8) ? length : below(rig, length));
}

static void add(struct rig *rig)
{
	const struct weft_filter_rule rule = random_rule(rig);
	bool known = false;
	unsigned at = 0;

	for (; at < rig->count && rig->rules[at].priority <= rule.priority; at++)
		known |= rig->rules[at].priority == rule.priority &&
			 rig->rules[at].action == rule.action &&
			 weft_match_equal(&rig->rules[at].match, &rule.match);
	assert_int_equal(weft_filter_insert(rig->filter, &rule, NULL), known ? -EEXIST : 0);
	if (known)
		return;
	memmove(&rig->rules[at + 1], &rig->rules[at], (rig->count++ - at) * sizeof(rule));
	rig->rules[at] = rule;
}

static void del(struct rig *rig)
{
	struct weft_filter_rule *rule = &rig->rules[below(rig, rig->count)];

	assert_int_equal(weft_filter_remove(rig->filter, rule, NULL), 0);
	assert_int_equal(weft_filter_remove(rig->filter, rule, NULL), -ENOENT);
	memmove(rule, rule + 1, (&rig->rules[--rig->count] - rule) * sizeof(*rule));
}

static bool should_drop(struct rig *rig, const uint8_t *frame, unsigned length)
{
	struct weft_key key;

	weft_key_extract(&key, frame, length);
	for (unsigned i = 0; key.flags & WEFT_KEY_EVASIVE && i < rig->count; i++) {
		const struct weft_match *match = &rig->rules[i].match;
		const enum weft_family other = key.flags & WEFT_KEY_IP6 ? WEFT_IP4 : WEFT_IP6;

		if (weft_match_family(match) != other &&
		    match->fields & (WEFT_MATCH_PROTO | WEFT_MATCH_SPORT | WEFT_MATCH_DPORT))
			return ++rig->evasive;
	}
	for (struct weft_filter_rule *rule = rig->rules; rule < rig->rules + rig->count; rule++) {
		const struct weft_pattern pattern = weft_pattern_of(&rule->match);

		if (weft_pattern_test(&pattern, &key)) {
			rule->packets++;
			rule->bytes += length;
			rig->dropped += rule->action == WEFT_FILTER_DROP;
			return rule->action == WEFT_FILTER_DROP;
		}
	}
	return false;
}

static int check_rule(const struct weft_filter_rule *rule, void *context)
{
	struct rig *rig = context;
	const struct weft_filter_rule *expected = &rig->rules[rig->visited++];

	assert_true(weft_match_equal(&rule->match, &expected->match));
	assert_int_equal(rule->priority, expected->priority);
	assert_int_equal(rule->packets, expected->packets);
	assert_int_equal(rule->bytes, expected->bytes);
	return 0;
}

static void check_batch(struct rig *rig)
{
	struct weft_batch *batch = &rig->runner->batch;
	const weft_lanes lanes =
		weft_first_bits(1 + below(rig, 64)) & ~weft_bit(1 + below(rig, 63));
	weft_lanes expected = 0;

	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		random_frame(rig, lane);
	weft_for_each_lane(lane, lanes)
		expected |= (weft_lanes)should_drop(rig, batch->frame[lane], batch->length[lane])
			    << lane;
	batch->worker = below(rig, WORKERS);
	rig->runner->marks.dropped = 0;
	weft_filter_port_in(batch, lanes, rig->filter);
	assert_int_equal(rig->runner->marks.dropped, expected);
	assert_int_equal(rig->runner->counters.drops[BY_RULE], rig->dropped);
	assert_int_equal(rig->runner->counters.drops[EVASIVE], rig->evasive);

	assert_int_equal(weft_filter_entry_sum(rig->filter->dropped, WORKERS).packets,
			 rig->dropped + rig->evasive);

	rig->visited = 0;
	assert_int_equal(weft_filter_visit(rig->filter, check_rule, rig, NULL), 0);
	assert_int_equal(rig->visited, rig->count);
}

static void set_up(struct rig *rig, bool avx2)
{
	*rig = (struct rig){
		{1, avx2},
		.test = batch_create(avx2),
		.shared = {BY_RULE, EVASIVE, .tracker = &rig->tracker, &rig->rcu, &workers}};
	rig->runner = &rig->test->runner;
	TAILQ_INIT(&rig->shared.changed);
	assert_int_equal(weft_rcu_init(&rig->rcu, NULL), 0);
	rig->filter = weft_filter_create(&rig->shared, WEFT_FILTER_IN, NULL);
	assert_non_null(rig->filter);
}

static void tear_down(struct rig *rig)
{
	weft_filter_destroy(rig->filter);
	assert_true(LIST_EMPTY(&rig->shared.pool.with_room) && TAILQ_EMPTY(&rig->shared.changed));
	weft_rcu_fini(&rig->rcu);
	free(rig->test);
}

static void agrees_with_trying_each_rule(void **avx2)
{
	static const unsigned sizes[] = {1, 2, 3, 5, WEFT_MAX_LINEAR_RULES, MOST_RULES - 1, 1};
	unsigned uncompiled = 0;
	struct rig rig;

	set_up(&rig, *avx2);
	for (unsigned step = 0; step < 300 * RTE_DIM(sizes); step++) {
		if (rig.count > sizes[step / 300])
			del(&rig);
		else
			add(&rig);
		/* The first call is too soon after the change to compile anything. */
		weft_filters_optimize(&rig.shared, 0);
		uncompiled += !rig.filter->view->compiled;
		check_batch(&rig);
		while (!TAILQ_EMPTY(&rig.shared.changed))
			weft_filters_optimize(&rig.shared, UINT64_MAX);
		assert_non_null(rig.filter->view->compiled);
		check_batch(&rig);
	}
	assert_true(rig.dropped > 1000 && rig.evasive > 1000 && uncompiled > 100);
	tear_down(&rig);
}

static void load(struct rig *rig, bool replace, unsigned count, bool keep)
{
	assert_int_equal(weft_filter_load_begin(rig->filter, replace, NULL), 0);
	for (unsigned n = 0; n < count; n++) {
		struct weft_filter_rule rule = random_rule(rig);

		rule.priority = n;
		assert_int_equal(weft_filter_load_rule(rig->filter, &rule, NULL), 0);
	}
	check_batch(rig);
	weft_filter_load_end(rig->filter, replace, keep);
}

static void a_load_changes_nothing_unless_it_is_kept(void **unused)
{
	struct rig rig;

	set_up(&rig, false);
	for (unsigned round = 0; round < MOST_RULES; round++) {
		add(&rig);
		load(&rig, round % 2, round * 50, false);
		check_batch(&rig);
		load(&rig, false, 0, true);
		check_batch(&rig);
	}
	load(&rig, true, 0, true);
	rig.count = 0;
	check_batch(&rig);
	tear_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH_VARIANTS(agrees_with_trying_each_rule),
		cmocka_unit_test(a_load_changes_nothing_unless_it_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
