/* SPDX-License-Identifier: BSD-3-Clause */
/* This compiles a few rules into lists of masked comparisons, for a linear search. */
#include "flow/linear.h"

#include <stdlib.h>

enum {
	/* Each column is compared at most once, except that of the two ports. */
	MOST_COMPARISONS = WEFT_COLUMN_EXTRA + 2,
};

/* These append a comparison unless every packet would pass it, and return the new end. */

static struct weft_comparison *add_equal(struct weft_comparison *end, unsigned column,
					 uint32_t mask, uint32_t value)
{
	if (mask)
		*end++ = (struct weft_comparison){column, mask, value};
	return end;
}

static struct weft_comparison *add_range(struct weft_comparison *end, struct weft_l4_range range,
					 unsigned shift)
{
	const uint32_t span = range.last - range.first;

	if (span < UINT16_MAX)
		*end++ = (struct weft_comparison){WEFT_COLUMN_PORTS, (uint32_t)UINT16_MAX << shift,
						  (uint32_t)range.first << shift, span << shift};
	return end;
}

/* The search leaves a rule once no lane is left, so the most selective fields come first. */
static struct weft_comparison *add_rule(struct weft_comparison *end,
					const struct weft_pattern *pattern)
{
	const struct weft_key *mask = &pattern->mask, *value = &pattern->value;

	for (unsigned word = 4; word-- > 0;) {
		end = add_equal(end, WEFT_COLUMN_SRC + word,
				weft_address_word(mask->src, mask->src_rest, word),
				weft_address_word(value->src, value->src_rest, word));
		end = add_equal(end, WEFT_COLUMN_DST + word,
				weft_address_word(mask->dst, mask->dst_rest, word),
				weft_address_word(value->dst, value->dst_rest, word));
	}
	end = add_range(end, pattern->dport, 0);
	end = add_range(end, pattern->sport, 16);
	end = add_equal(end, WEFT_COLUMN_FIELDS, mask->dscp << 8 | mask->proto,
			value->dscp << 8 | value->proto);
	return add_equal(end, WEFT_COLUMN_EXTRA, mask->vlan << 16 | mask->detail << 8,
			 value->vlan << 16 | value->detail << 8);
}

struct weft_linear *weft_linear_create(const struct weft_pattern *patterns, unsigned count)
{
	const size_t head =
		RTE_ALIGN_CEIL(sizeof(struct weft_linear) + count * sizeof(struct weft_linear_rule),
			       sizeof(struct weft_comparison));
	struct weft_comparison scratch[MOST_COMPARISONS];
	size_t total = 0;

	for (unsigned rule = 0; rule < count; rule++)
		total += add_rule(scratch, &patterns[rule]) - scratch;

	struct weft_linear *linear = malloc(head + total * sizeof(scratch[0]));
	if (!linear)
		return NULL;

	struct weft_comparison *end = RTE_PTR_ADD(linear, head);
	linear->count = count;
	linear->comparisons = end;
	for (unsigned rule = 0; rule < count; rule++) {
		const struct weft_pattern *pattern = &patterns[rule];
		const struct weft_comparison *start = end;

		end = add_rule(end, pattern);
		linear->rules[rule] =
			(struct weft_linear_rule){weft_pattern_allows(pattern, false) |
							  weft_pattern_allows(pattern, true) << 1,
						  weft_pattern_need(pattern), end - start};
	}
	return linear;
}
