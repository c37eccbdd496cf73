/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * bench-matcher FILE...: TSC cycles a packet for parsing, hashing and matching, beside rte_acl,
 * with the first 10, 40, 250 and 1,000 of some ClassBench rules. Each packet is drawn from a random
 * rule. Exits 1 if a verdict differs from a linear search.
 */
#include <err.h>
#include <math.h>

#include <rte_acl.h>
#include <rte_eal.h>
#include <rte_random.h>

#include "base/parse.h"
#include "base/time.h"
#include "base/variant.h"
#include "flow/matcher.h"
#include "pipeline/runner.h"
#include "ruleset.h"

enum {
	ROUNDS = 50,
	FRAME_SIZE = 64,
};

enum job {
	PARSE,
	PARSE_AND_HASH,
	PARSE_AND_MATCH,
	RTE_ACL,
};

struct bench {
	struct weft_runner runner;
	struct weft_pipeline pipeline;
	struct rte_mbuf mbuf; /* All lanes share it, since only its lengths are read. */
	struct trace trace;
	struct weft_matcher *matcher;
	struct rte_acl_ctx *acl;
	unsigned wrong;
	uint8_t frames[TRACE_SIZE + 1][FRAME_SIZE] __rte_cache_aligned;
};

static void write_frame(uint8_t *frame, const struct tuple *tuple)
{
	const struct rte_ipv4_hdr ip = {.version_ihl = RTE_IPV4_VHL_DEF,
					.total_length = RTE_BE16(FRAME_SIZE - RTE_ETHER_HDR_LEN),
					.next_proto_id = tuple->proto,
					.src_addr = tuple->src,
					.dst_addr = tuple->dst};
	const struct weft_l4_ports ports = {tuple->sport, tuple->dport};

	weft_put16(frame + RTE_ETHER_HDR_LEN - RTE_ETHER_TYPE_LEN, RTE_ETHER_TYPE_IPV4);
	memcpy(mempcpy(frame + RTE_ETHER_HDR_LEN, &ip, sizeof(ip)), &ports, sizeof(ports));
}

/* Returns the cycles that one batch took, with those of reading the TSC. */
static uint64_t run_batch(struct bench *bench, enum job job, unsigned at)
{
	struct weft_batch *batch = &bench->runner.batch;
	uint32_t first[BATCH];
	int verdicts[BATCH];
	weft_lanes matched = 0;

	weft_forget_headers(batch, UINT64_MAX);
	for (unsigned lane = 0; lane < BATCH; lane++) {
		batch->mbuf[lane] = &bench->mbuf;
		batch->frame[lane] = bench->frames[at + lane];
		batch->length[lane] = FRAME_SIZE;
		rte_prefetch0(batch->frame[lane]);
	}

	const uint64_t start = rte_rdtsc_precise();
	if (job == PARSE)
		weft_parse(batch, UINT64_MAX);
	else if (job == PARSE_AND_HASH)
		weft_flow_hashes(batch, UINT64_MAX);
	else if (job == PARSE_AND_MATCH)
		matched = weft_matcher_run(bench->matcher, batch, UINT64_MAX, first);
	else
		acl_classify(bench->acl, &bench->trace.tuples[at], verdicts);

	const uint64_t cycles = rte_rdtsc_precise() - start;
	/* To ClassBench, packets of every protocol have ports. The others cannot be compared. */
	weft_for_each_lane(lane, job == PARSE_AND_MATCH ? bench->runner.headers.has_ports : 0)
		bench->wrong += (matched >> lane & 1 ? (int)first[lane] : NO_RULE) !=
				bench->trace.verdicts[at + lane];
	return cycles;
}

static double measure(struct bench *bench, enum job job)
{
	double best = INFINITY;

	for (unsigned round = 0; round < ROUNDS; round++) {
		double cycles = 0;

		for (unsigned at = 0; at < TRACE_SIZE; at += BATCH)
			cycles += run_batch(bench, job, at);
		best = fmin(best, cycles / TRACE_SIZE);
	}
	return best;
}

static void compare(struct bench *bench, const struct ruleset *set, const char *name)
{
	const uint64_t start = weft_now_ns();
	size_t acl_bytes;

	bench->matcher = need(weft_matcher_create(set->rules, set->count, NULL));

	const double build_ms = (weft_now_ns() - start) / 1e6;
	bench->acl = acl_build(set, &acl_bytes);
	trace_fill(&bench->trace, set, HITS);
	for (unsigned n = 0; n < TRACE_SIZE; n++)
		write_frame(bench->frames[n], &bench->trace.tuples[n]);
	printf("%-12s %5u  %-11s %8.2f", name, set->count, weft_matcher_search_name(bench->matcher),
	       build_ms);
	for (enum job job = PARSE; job <= RTE_ACL; job++)
		printf(" %8.1f", measure(bench, job));
	printf("\n");
	rte_acl_free(bench->acl);
	weft_matcher_destroy(bench->matcher);
}

int main(int argc, char **argv)
{
	static const unsigned counts[] = {10, 40, 250, 1000};
	char *eal[] = {argv[0], "--no-huge",	  "--no-pci", "--no-shconf",
		       "-m512", "--no-telemetry", "-l0",      "--log-level=error"};
	static struct bench bench;

	if (argc < 2)
		errx(2, "give one or more files of ClassBench rules");
	if (rte_eal_init(RTE_DIM(eal), eal) < 0)
		errx(2, "cannot start");
	bench.runner.pipeline = &bench.pipeline;
	bench.pipeline.avx2 = weft_cpu_has_avx2();
	printf("%-12s %5s  %-11s %8s %8s %8s %8s %8s\n", "file", "rules", "search", "build ms",
	       "parse", "+ hash", "+ match", "rte_acl");
	for (int file = 1; file < argc; file++) {
		const struct ruleset set = ruleset_read(argv[file]);

		rte_srand(1);
		for (unsigned n = 0; n < RTE_DIM(counts); n++)
			compare(&bench, &(struct ruleset){RTE_MIN(counts[n], set.count), set.rules},
				basename(argv[file]));
		free(set.rules);
	}
	printf("verdicts that differ from a linear search: %u\n", bench.wrong);
	rte_eal_cleanup();
	return bench.wrong != 0;
}
