/* SPDX-License-Identifier: BSD-3-Clause */
/* The same rules in rte_acl. */
#include <err.h>

#include <rte_acl.h>
#include <rte_lcore.h>
#include <rte_malloc.h>

#include "ruleset.h"

RTE_ACL_RULE_DEF(acl_rule, 5);

static const struct rte_acl_config config = {
	.num_categories = 1,
	.num_fields = 5,
	.defs =
		{
			{RTE_ACL_FIELD_TYPE_BITMASK, 1, 0, 0, offsetof(struct tuple, proto)},
			{RTE_ACL_FIELD_TYPE_MASK, 4, 1, 1, offsetof(struct tuple, src)},
			{RTE_ACL_FIELD_TYPE_MASK, 4, 2, 2, offsetof(struct tuple, dst)},
			{RTE_ACL_FIELD_TYPE_RANGE, 2, 3, 3, offsetof(struct tuple, sport)},
			{RTE_ACL_FIELD_TYPE_RANGE, 2, 4, 3, offsetof(struct tuple, dport)},
		},
};

static size_t heap_in_use(void)
{
	struct rte_malloc_socket_stats stats = {0};

	rte_malloc_get_socket_stats(rte_socket_id(), &stats);
	return stats.heap_allocsz_bytes;
}

static struct rte_acl_field prefix_field(const struct weft_prefix *prefix)
{
	const uint8_t *b = prefix->ip.bytes;

	return (struct rte_acl_field){{.u32 = (uint32_t)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3]},
				      {.u32 = prefix->length}};
}

struct rte_acl_ctx *acl_build(const struct ruleset *set, size_t *bytes)
{
	const size_t before = heap_in_use();
	struct rte_acl_ctx *acl = need(rte_acl_create(&(struct rte_acl_param){
		"peer", SOCKET_ID_ANY, sizeof(struct acl_rule), set->count}));

	for (unsigned i = 0; i < set->count; i++) {
		const struct weft_match *match = &set->rules[i];
		const uint8_t proto_mask = match->fields & WEFT_MATCH_PROTO ? UINT8_MAX : 0;
		const struct acl_rule rule = {
			{.category_mask = 1, .priority = set->count - i, .userdata = i + 1},
			{
				{{.u8 = match->proto}, {.u8 = proto_mask}},
				prefix_field(&match->src),
				prefix_field(&match->dst),
				{{.u16 = match->sport.first}, {.u16 = match->sport.last}},
				{{.u16 = match->dport.first}, {.u16 = match->dport.last}},
			},
		};

		if (rte_acl_add_rules(acl, (const struct rte_acl_rule *)&rule, 1))
			errx(2, "rte_acl refuses rule %u", i + 1);
	}
	if (rte_acl_build(acl, &config))
		errx(2, "rte_acl cannot build its tries");
	*bytes = heap_in_use() - before;
	return acl;
}

void acl_classify(const struct rte_acl_ctx *acl, const struct tuple *tuples, int *verdicts)
{
	const uint8_t *inputs[BATCH];
	uint32_t results[BATCH];

	for (unsigned lane = 0; lane < BATCH; lane++)
		inputs[lane] = (const uint8_t *)&tuples[lane];
	rte_acl_classify(acl, inputs, results, BATCH, 1);
	for (unsigned lane = 0; lane < BATCH; lane++)
		verdicts[lane] = (int)results[lane] - 1;
}
