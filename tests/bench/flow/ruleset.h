/* SPDX-License-Identifier: BSD-3-Clause */
/* ClassBench rules, traffic for them, and the linear search that judges every classifier. */
#pragma once

#include <weft/match.h>

enum {
	BATCH = 64,
	TRACE_SIZE = 128 * BATCH,
	NO_RULE = -1,
};

struct ruleset {
	unsigned count;
	struct weft_match *rules; /* the first that matches wins */
};

/* In network order, and laid out as rte_acl wants its input. */
struct tuple {
	uint8_t proto;
	uint32_t src, dst;
	uint16_t sport, dport;
};

enum traffic {
	HITS, /* a random point of a random rule */
	MISSES, /* random addresses and ports that no rule matches */
	NEAR_MISSES, /* the same, but each field comes from some rule */
	TRAFFIC_KINDS,
};

struct trace {
	struct tuple tuples[TRACE_SIZE];
	int verdicts[TRACE_SIZE];
};

/* These exit on failure. A file may be gzipped. */
void *need(void *memory);
struct ruleset ruleset_read(const char *path);

/* Takes out each rule that matches over 1/256 of all addresses and ports. Returns how many. */
unsigned ruleset_drop_broad(struct ruleset *set);

/* Fails if such traffic is too rare to find. */
bool trace_fill(struct trace *trace, const struct ruleset *set, enum traffic traffic);

/* The peer. */
struct rte_acl_ctx *acl_build(const struct ruleset *set, size_t *bytes);
void acl_classify(const struct rte_acl_ctx *acl, const struct tuple *tuples, int *verdicts);
