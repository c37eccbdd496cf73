/* SPDX-License-Identifier: BSD-3-Clause */
/* The classifier against a linear search, on seeded random masks. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/bits.h"
#include "flow/classifier.h"

enum {
	RULES = 1500,
	THEMES = 12,
};

struct rule {
	struct weft_pattern pattern;
	uint64_t rank;
	bool present;
};

struct world {
	unsigned short seed[3];
	struct weft_rcu rcu;
	struct weft_classifier *classifier;
	struct weft_key
		themes[THEMES]; /* masks and values stay near these, so that rules overlap */
	struct rule rules[RULES];
	uint32_t serial;
};

static unsigned below(struct world *world, unsigned limit)
{
	return nrand48(world->seed) % limit;
}

static uint64_t noise(struct world *world)
{
	return (uint64_t)jrand48(world->seed) << 32 ^ jrand48(world->seed);
}

static struct weft_key near_a_theme(struct world *world, unsigned most_flips)
{
	struct weft_key key = world->themes[below(world, THEMES)];

	for (unsigned flips = below(world, most_flips + 1); flips; flips--)
		key.words[below(world, 2)] ^= weft_bit(below(world, 16) * 4);
	return key;
}

static struct weft_l4_range random_range(struct world *world)
{
	const uint16_t a = noise(world), b = noise(world);

	if (below(world, 4))
		return (struct weft_l4_range){0, UINT16_MAX};
	return (struct weft_l4_range){RTE_MIN(a, b), RTE_MAX(a, b)};
}

static void add(struct world *world, struct rule *rule)
{
	struct weft_pattern *pattern = &rule->pattern;

	pattern->value = near_a_theme(world, 4);
	pattern->mask = near_a_theme(world, 2);
	pattern->sport = random_range(world);
	pattern->dport = random_range(world);
	for (unsigned i = 0; i < WEFT_KEY_WORDS; i++)
		pattern->value.words[i] &= pattern->mask.words[i];
	rule->rank = (uint64_t)below(world, 1000) << 32 | world->serial++;
	rule->present = true;
	assert_int_equal(weft_classifier_insert(world->classifier, pattern, rule->rank, rule, NULL),
			 0);
}

static void toggle(struct world *world, struct rule *rule)
{
	if (!rule->present) {
		add(world, rule);
		return;
	}
	weft_classifier_remove(world->classifier, &rule->pattern, rule->rank);
	rule->present = false;
}

static struct world *create_world(unsigned short seed)
{
	struct world *world = calloc(1, sizeof(*world));

	assert_non_null(world);
	world->seed[2] = seed;
	assert_int_equal(weft_rcu_init(&world->rcu, NULL), 0);
	world->classifier = weft_classifier_create(&world->rcu, NULL);
	assert_non_null(world->classifier);
	for (unsigned theme = 0; theme < THEMES; theme++)
		for (unsigned i = 0; i < (theme % 3 ? WEFT_KEY_NARROW_WORDS : WEFT_KEY_WORDS); i++)
			world->themes[theme].words[i] = noise(world);
	return world;
}

static void destroy_world(struct world *world)
{
	weft_classifier_destroy(world->classifier);
	weft_rcu_fini(&world->rcu);
	free(world);
}

static const struct rule *linear_search(const struct world *world, const struct weft_key *key)
{
	const struct rule *best = NULL;

	for (const struct rule *rule = world->rules; rule < world->rules + RULES; rule++)
		if (rule->present && (!best || rule->rank < best->rank) &&
		    weft_pattern_test(&rule->pattern, key))
			best = rule;
	return best;
}

/* Half are inside a rule's mask, present or not; the others only near the themes. */
static void make_keys(struct world *world, struct weft_key *keys)
{
	for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
		const struct weft_pattern *pattern = &world->rules[below(world, RULES)].pattern;

		keys[lane] = near_a_theme(world, 6);
		for (unsigned i = 0; lane % 2 && i < WEFT_KEY_WORDS; i++)
			keys[lane].words[i] =
				pattern->value.words[i] | (noise(world) & ~pattern->mask.words[i]);
	}
}

/* Returns how many lanes matched. */
static unsigned check_batch(struct world *world, uint64_t lanes)
{
	struct weft_key keys[WEFT_LANES];
	void *values[WEFT_LANES] = {0};

	make_keys(world, keys);

	const uint64_t matched = weft_classifier_lookup(world->classifier, keys, lanes, values);
	for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
		const void *expected = lanes >> lane & 1 ? linear_search(world, &keys[lane]) : NULL;

		assert_ptr_equal(values[lane], expected);
		assert_int_equal(matched >> lane & 1, expected != NULL);
	}
	return weft_count_bits(matched);
}

static struct weft_classifier_usage usage_of(const struct world *world)
{
	struct weft_classifier_usage usage;

	weft_classifier_usage(world->classifier, &usage);
	return usage;
}

static void agrees_with_linear_search_under_churn(void **state)
{
	for (unsigned short seed = 1; seed <= 3; seed++) {
		struct world *world = create_world(seed);
		unsigned hits = 0;

		for (unsigned step = 0; step < 200; step++) {
			for (unsigned changes = below(world, 60); changes; changes--)
				toggle(world, &world->rules[below(world, RULES)]);
			if (!below(world, 10))
				weft_classifier_regroup(world->classifier);
			hits += check_batch(world, step % 2 ? UINT64_MAX : noise(world));
		}
		assert_in_range(hits, 2000, 8500);

		for (struct rule *rule = world->rules; rule < world->rules + RULES; rule++)
			if (rule->present)
				toggle(world, rule);
		assert_int_equal(check_batch(world, UINT64_MAX), 0);
		weft_classifier_regroup(world->classifier);
		assert_int_equal(usage_of(world).tables, 0);
		destroy_world(world);
	}
}

static void merging_saves_probes(void **state)
{
	struct world *world = create_world(4);
	struct weft_key keys[WEFT_LANES];

	for (unsigned i = 0; i < RULES; i++)
		add(world, &world->rules[i]);
	make_keys(world, keys);

	const unsigned plain = weft_classifier_probes(world->classifier, keys, UINT64_MAX);
	weft_classifier_regroup(world->classifier);
	assert_in_range(weft_classifier_probes(world->classifier, keys, UINT64_MAX), 64, plain / 4);
	destroy_world(world);
}

/* Rules for three masks that share only their low 16 bits, which are `spread` apart. */
static void set_family(struct world *world, unsigned spread, bool present)
{
	for (unsigned i = 0; i < 300; i++) {
		struct weft_pattern pattern = {.sport.last = UINT16_MAX, .dport.last = UINT16_MAX};
		const unsigned shift = 16 * (1 + i % 3), rank = spread * 1000 + i;

		pattern.mask.words[0] = 0xffff | UINT64_C(0xffff) << shift;
		pattern.value.words[0] = i * spread | (uint64_t)i << shift;
		if (present)
			assert_int_equal(weft_classifier_insert(world->classifier, &pattern, rank,
								world, NULL),
					 0);
		else
			weft_classifier_remove(world->classifier, &pattern, rank);
	}
}

static void a_group_that_prunes_nothing_is_split(void **state)
{
	struct world *world = create_world(5);

	set_family(world, 1, true);
	weft_classifier_regroup(world->classifier);
	assert_int_equal(usage_of(world).groups, 1);

	set_family(world, 0, true);
	set_family(world, 1, false);
	weft_classifier_regroup(world->classifier);
	assert_int_equal(usage_of(world).groups, 3);
	destroy_world(world);
}

struct reader {
	struct world *world;
	struct weft_key keys[WEFT_LANES];
	const struct rule *lasting[WEFT_LANES]; /* the best of the rules that never change */
	unsigned lookups, faults;
	bool stop;
};

/* A rule that comes and goes may win, but a lasting one must never be missed. */
static void *read_until_stopped(void *argument)
{
	struct reader *reader = argument;
	struct world *world = reader->world;

	while (!weft_observe(reader->stop)) {
		void *values[WEFT_LANES] = {0};

		weft_rcu_online(&world->rcu, 0);
		weft_classifier_lookup(world->classifier, reader->keys, UINT64_MAX, values);
		weft_rcu_offline(&world->rcu, 0);
		for (unsigned lane = 0; lane < WEFT_LANES; lane++) {
			const struct rule *found = values[lane], *lasting = reader->lasting[lane];

			reader->faults +=
				found != lasting &&
				(!found || (lasting && found->rank > lasting->rank) ||
				 !weft_pattern_test(&found->pattern, &reader->keys[lane]));
		}
		weft_publish(reader->lookups, reader->lookups + 1);
	}
	return NULL;
}

static void readers_see_every_lasting_rule(void **state)
{
	struct world *world = create_world(6);
	struct reader reader = {world};
	pthread_t thread;

	for (unsigned i = 0; i < RULES; i++)
		add(world, &world->rules[i]);
	for (unsigned i = RULES / 3; i < RULES; i++)
		toggle(world, &world->rules[i]);
	make_keys(world, reader.keys);
	for (unsigned lane = 0; lane < WEFT_LANES; lane++)
		reader.lasting[lane] = linear_search(world, &reader.keys[lane]);

	assert_int_equal(pthread_create(&thread, NULL, read_until_stopped, &reader), 0);
	for (unsigned step = 0; step < 40000 || weft_observe(reader.lookups) < 2000; step++) {
		struct rule *rule = &world->rules[RULES / 3 + below(world, RULES - RULES / 3)];

		if (rule->present)
			weft_classifier_remove(world->classifier, &rule->pattern, rule->rank);
		else
			assert_int_equal(weft_classifier_insert(world->classifier, &rule->pattern,
								rule->rank, rule, NULL),
					 0);
		rule->present = !rule->present;
		if (step % 2000 == 0)
			weft_classifier_regroup(world->classifier);
	}
	weft_publish(reader.stop, true);
	pthread_join(thread, NULL);
	assert_int_equal(reader.faults, 0);
	check_batch(world, UINT64_MAX);
	destroy_world(world);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_linear_search_under_churn),
		cmocka_unit_test(merging_saves_probes),
		cmocka_unit_test(a_group_that_prunes_nothing_is_split),
		cmocka_unit_test(readers_see_every_lasting_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
