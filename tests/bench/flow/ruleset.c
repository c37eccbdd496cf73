/* SPDX-License-Identifier: BSD-3-Clause */
#include "ruleset.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_byteorder.h>
#include <rte_random.h>

#include "flow/key.h"

void *need(void *memory)
{
	if (!memory)
		errx(2, "out of memory");
	return memory;
}

struct ruleset ruleset_read(const char *path)
{
	struct ruleset set = {0};
	struct weft_error error;
	char line[256];

	setenv("RULES", path, 1);
	FILE *file = need(popen("gzip -cdf -- \"$RULES\"", "r"));
	while (fgets(line, sizeof(line), file)) {
		set.rules = need(reallocarray(set.rules, set.count + 1, sizeof(*set.rules)));
		if (weft_match_parse_classbench(line, &set.rules[set.count++], &error))
			errx(2, "%s:%u: %s", path, set.count, error.message);
		if (set.rules[set.count - 1].src.ip.family != WEFT_IP4)
			errx(2, "%s:%u: only IPv4 rules are compared", path, set.count);
	}
	if (pclose(file) || !set.count)
		errx(2, "%s has no rules", path);
	return set;
}

static double share(struct weft_l4_range range)
{
	return (range.last - range.first + 1) / 65536.0;
}

unsigned ruleset_drop_broad(struct ruleset *set)
{
	const unsigned before = set->count;

	set->count = 0;
	for (const struct weft_match *rule = set->rules; rule < set->rules + before; rule++)
		if (ldexp(share(rule->sport) * share(rule->dport),
			  -rule->src.length - rule->dst.length) <= 1.0 / 256)
			set->rules[set->count++] = *rule;
	return before - set->count;
}

static uint32_t host_bits(const struct weft_prefix *prefix)
{
	return rte_cpu_to_be_32((uint64_t)UINT32_MAX >> prefix->length);
}

static uint32_t network(const struct weft_prefix *prefix)
{
	uint32_t address;

	memcpy(&address, prefix->ip.bytes, sizeof(address));
	return address & ~host_bits(prefix);
}

static bool within(struct weft_l4_range range, uint16_t port)
{
	return rte_be_to_cpu_16(port) >= range.first && rte_be_to_cpu_16(port) <= range.last;
}

static int linear_search(const struct ruleset *set, const struct tuple *tuple)
{
	for (unsigned i = 0; i < set->count; i++) {
		const struct weft_match *rule = &set->rules[i];

		if ((tuple->src & ~host_bits(&rule->src)) == network(&rule->src) &&
		    (tuple->dst & ~host_bits(&rule->dst)) == network(&rule->dst) &&
		    (!(rule->fields & WEFT_MATCH_PROTO) || tuple->proto == rule->proto) &&
		    within(rule->sport, tuple->sport) && within(rule->dport, tuple->dport))
			return i;
	}
	return NO_RULE;
}

static uint16_t port_in(struct weft_l4_range range)
{
	return rte_cpu_to_be_16(range.first + rte_rand_max(range.last - range.first + 1));
}

static struct tuple point_of_a_rule(const struct ruleset *set)
{
	const struct weft_match *rule = &set->rules[rte_rand_max(set->count)];
	const uint8_t any_proto = rte_rand() % 2 ? IPPROTO_TCP : IPPROTO_UDP;

	return (struct tuple){
		.proto = rule->fields & WEFT_MATCH_PROTO ? rule->proto : any_proto,
		.src = network(&rule->src) | (rte_rand() & host_bits(&rule->src)),
		.dst = network(&rule->dst) | (rte_rand() & host_bits(&rule->dst)),
		.sport = port_in(rule->sport),
		.dport = port_in(rule->dport),
	};
}

static struct tuple draw(const struct ruleset *set, enum traffic traffic)
{
	struct tuple tuple = point_of_a_rule(set);

	if (traffic == MISSES)
		tuple = (struct tuple){tuple.proto, rte_rand(), rte_rand(), rte_rand(), rte_rand()};
	if (traffic == NEAR_MISSES) {
		tuple.dst = point_of_a_rule(set).dst;
		tuple.sport = point_of_a_rule(set).sport;
		tuple.dport = point_of_a_rule(set).dport;
	}
	return tuple;
}

bool trace_fill(struct trace *trace, const struct ruleset *set, enum traffic traffic)
{
	unsigned filled = 0;

	/* It gives up once fewer than one draw in twenty has been of use. */
	for (unsigned draws = 0; filled < TRACE_SIZE && draws < 20 * (filled + 100); draws++) {
		trace->tuples[filled] = draw(set, traffic);
		trace->verdicts[filled] = linear_search(set, &trace->tuples[filled]);
		filled += (trace->verdicts[filled] != NO_RULE) == (traffic == HITS);
	}
	return filled == TRACE_SIZE;
}
