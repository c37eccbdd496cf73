/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * bench-classifier FILE...: the classifier with and without merging, and rte_acl, on ClassBench
 * rules. Without merging it is plain tuple-space search, which also stops as early as it can.
 * Exits 1 if a verdict differs from a linear search.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_acl.h>
#include <rte_eal.h>
#include <rte_random.h>

#include "base/time.h"
#include "flow/classifier.h"
#include "ruleset.h"

enum {
	ROUNDS = 9,
	CHANGES = 1000,
};

enum contender {
	PLAIN,
	MERGED,
	ACL,
	CONTENDERS
};

struct contest {
	struct ruleset set;
	struct weft_rcu rcu;
	struct weft_classifier *classifiers[ACL];
	struct rte_acl_ctx *acl;
	size_t acl_bytes;
	double merging_ms, acl_ms; /* rte_acl changes a rule by building anew */
	struct trace trace;
	struct weft_key keys[TRACE_SIZE];
	unsigned wrong;
};

static void insert(struct contest *contest, enum contender contender, unsigned rule)
{
	const struct weft_pattern pattern = weft_pattern_of(&contest->set.rules[rule]);
	struct weft_error error;

	if (weft_classifier_insert(contest->classifiers[contender], &pattern, rule,
				   &contest->set.rules[rule], &error))
		errx(2, "%s", error.message);
}

static void withdraw(struct contest *contest, enum contender contender, unsigned rule)
{
	const struct weft_pattern pattern = weft_pattern_of(&contest->set.rules[rule]);

	weft_classifier_remove(contest->classifiers[contender], &pattern, rule);
}

static struct weft_key key_of(const struct tuple *tuple)
{
	struct weft_key key = {.words = {0}};

	memcpy(key.src, &tuple->src, sizeof(key.src));
	memcpy(key.dst, &tuple->dst, sizeof(key.dst));
	key.proto = tuple->proto;
	key.sport = rte_be_to_cpu_16(tuple->sport);
	key.dport = rte_be_to_cpu_16(tuple->dport);
	/* ClassBench's packets have ports whatever their protocol. */
	key.flags = WEFT_KEY_IP | WEFT_KEY_PORTS;
	return key;
}

static void classify(const struct contest *contest, enum contender contender, unsigned at,
		     int *verdicts)
{
	void *rules[BATCH];

	if (contender == ACL) {
		acl_classify(contest->acl, &contest->trace.tuples[at], verdicts);
		return;
	}

	const uint64_t matched = weft_classifier_lookup(contest->classifiers[contender],
							&contest->keys[at], UINT64_MAX, rules);
	for (unsigned lane = 0; lane < BATCH; lane++)
		verdicts[lane] = matched >> lane & 1
					 ? (struct weft_match *)rules[lane] - contest->set.rules
					 : NO_RULE;
}

/* Nanoseconds a lookup. */
static double run(struct contest *contest, enum contender contender)
{
	int verdicts[TRACE_SIZE];
	const uint64_t start = weft_now_ns();

	for (unsigned at = 0; at < TRACE_SIZE; at += BATCH)
		classify(contest, contender, at, &verdicts[at]);

	const double elapsed = weft_now_ns() - start;
	for (unsigned i = 0; i < TRACE_SIZE; i++)
		contest->wrong += verdicts[i] != contest->trace.verdicts[i];
	return elapsed / TRACE_SIZE;
}

static double probes(const struct contest *contest, enum contender contender)
{
	double sum = 0;

	for (unsigned at = 0; at < TRACE_SIZE; at += BATCH)
		sum += weft_classifier_probes(contest->classifiers[contender], &contest->keys[at],
					      UINT64_MAX);
	return sum / TRACE_SIZE;
}

static void compare_lookups(struct contest *contest, enum traffic traffic)
{
	static const char *const names[TRAFFIC_KINDS] = {"hits", "misses", "near misses"};
	double best[CONTENDERS] = {1e9, 1e9, 1e9};

	if (!trace_fill(&contest->trace, &contest->set, traffic)) {
		printf("  %-11s too rare under these rules\n", names[traffic]);
		return;
	}
	for (unsigned i = 0; i < TRACE_SIZE; i++)
		contest->keys[i] = key_of(&contest->trace.tuples[i]);
	for (unsigned round = 0; round < ROUNDS; round++)
		for (enum contender contender = 0; contender < CONTENDERS; contender++) {
			run(contest, contender); /* takes the caches back from the one before */
			best[contender] = RTE_MIN(best[contender], run(contest, contender));
		}

	const double plain = probes(contest, PLAIN), merged = probes(contest, MERGED);
	printf("  %-11s probes: plain %5.1f, merged %4.1f (%4.1f%%)   "
	       "ns: plain %4.0f, merged %3.0f (%4.1fx), rte_acl %3.0f\n",
	       names[traffic], plain, merged, 100 * merged / plain, best[PLAIN], best[MERGED],
	       best[PLAIN] / best[MERGED], best[ACL]);
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* A change takes one rule out and puts it back. */
static void time_changes(struct contest *contest, double *us)
{
	for (unsigned i = 0; i < CHANGES; i++) {
		const unsigned rule = rte_rand_max(contest->set.count);
		const uint64_t start = weft_now_ns();

		withdraw(contest, MERGED, rule);
		insert(contest, MERGED, rule);
		us[i] = (weft_now_ns() - start) / 1e3;
	}
	qsort(us, CHANGES, sizeof(*us), by_value);
}

static double ms_since(uint64_t start)
{
	return (weft_now_ns() - start) / 1e6;
}

static void build(struct contest *contest)
{
	for (enum contender contender = PLAIN; contender <= MERGED; contender++) {
		contest->classifiers[contender] = need(weft_classifier_create(&contest->rcu, NULL));
		for (unsigned rule = 0; rule < contest->set.count; rule++)
			insert(contest, contender, rule);
	}

	uint64_t start = weft_now_ns();
	weft_classifier_regroup(contest->classifiers[MERGED]);
	weft_rcu_reclaim(&contest->rcu);
	contest->merging_ms = ms_since(start);

	start = weft_now_ns();
	contest->acl = acl_build(&contest->set, &contest->acl_bytes);
	contest->acl_ms = ms_since(start);
}

static void demolish(struct contest *contest)
{
	rte_acl_free(contest->acl);
	weft_classifier_destroy(contest->classifiers[PLAIN]);
	weft_classifier_destroy(contest->classifiers[MERGED]);
}

static void compare(struct contest *contest, const char *path)
{
	struct weft_classifier_usage usage;
	double us[CHANGES];

	contest->set = ruleset_read(path);
	build(contest);
	weft_classifier_usage(contest->classifiers[MERGED], &usage);
	printf("%s: %zu rules, %zu tables, merged into %zu groups in %.0f ms\n", basename(path),
	       usage.rules, usage.tables, usage.groups, contest->merging_ms);
	printf("  memory      %.2f MB, rte_acl %.2f MB\n", usage.bytes / 1e6,
	       contest->acl_bytes / 1e6);
	compare_lookups(contest, HITS);
	time_changes(contest, us);
	printf("  one change  median %.1f us, 99%% %.1f us, worst %.1f us; rte_acl %.0f ms\n",
	       us[CHANGES / 2], us[CHANGES * 99 / 100], us[CHANGES - 1], contest->acl_ms);
	run(contest, MERGED); /* the verdicts must not have changed */
	demolish(contest);

	printf("  without the %u broadest rules, under which nothing misses:\n",
	       ruleset_drop_broad(&contest->set));
	if (contest->set.count) {
		build(contest);
		compare_lookups(contest, MISSES);
		compare_lookups(contest, NEAR_MISSES);
		demolish(contest);
	}
	free(contest->set.rules);
}

int main(int argc, char **argv)
{
	char *eal[] = {argv[0],	 "--no-huge",	   "--no-pci", "--no-shconf",
		       "-m1024", "--no-telemetry", "-l0",      "--log-level=error"};
	static struct contest contest;

	if (argc < 2)
		errx(2, "give one or more files of ClassBench rules");
	if (rte_eal_init(RTE_DIM(eal), eal) < 0 || weft_rcu_init(&contest.rcu, NULL))
		errx(2, "cannot start");
	setlinebuf(stdout);
	for (int i = 1; i < argc; i++) {
		rte_srand(1);
		compare(&contest, argv[i]);
	}
	printf("verdicts that differ from a linear search: %u\n", contest.wrong);
	weft_rcu_fini(&contest.rcu);
	rte_eal_cleanup();
	return contest.wrong != 0;
}
