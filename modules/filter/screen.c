/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter/screen.h"

#include "base/vector.h"

enum {
	TYPE_AT = 12,
	IP_AT = 14,
	ADDRESSES_AT = 26,
	IP4_WITHOUT_OPTIONS = 0x450008, /* the EtherType and the first byte, read little-endian */
	IP6_TYPE = 0xdd86,
	FRAGMENT_OFFSET = 0xff1f,
	UDP_LENGTH = 28, /* with the IP header */
	TCP_LENGTH = 40,
};

struct columns {
	weft_vector src, dst, kind;
	weft_signed sport, dport;
};

static __rte_always_inline struct columns read_columns(const struct weft_batch *batch, size_t at,
						       struct weft_screening *result)
{
	weft_vector head[4], tail[4];

	/* Type, version, TOS; length, ID; offset, TTL, protocol. Then addresses and ports. */
	weft_transpose(&batch->frame[at], TYPE_AT, head);
	weft_transpose(&batch->frame[at], ADDRESSES_AT, tail);

	const weft_vector proto = head[2] >> 24, ports = weft_field(tail[2], 0, 4);
	const weft_signed tcp = proto == IPPROTO_TCP;
	const weft_signed length = (weft_signed)weft_field(head[1], 0, 2);
	const weft_signed other = (length < UDP_LENGTH + (tcp & (TCP_LENGTH - UDP_LENGTH))) |
				  (length + IP_AT > (weft_signed)weft_load(&batch->length[at]));
	const weft_signed plain = ((head[0] & 0xffffff) == IP4_WITHOUT_OPTIONS) &
				  ((head[2] & FRAGMENT_OFFSET) == 0) &
				  (tcp | (proto == IPPROTO_UDP));

	result->plain |= weft_where(plain & ~other, at);
	result->ip6 |= weft_where((head[0] & 0xffff) == IP6_TYPE, at);
	return (struct columns){tail[0], tail[1], proto << WEFT_SCREEN_PROTO_SHIFT | head[0] >> 24,
				(weft_signed)(ports >> 16), (weft_signed)(ports & 0xffff)};
}

static __rte_always_inline weft_signed test(const struct weft_screen_rule *rule,
					    const struct columns *in)
{
	const weft_vector difference = ((in->src & rule->mask.src) ^ rule->value.src) |
				       ((in->dst & rule->mask.dst) ^ rule->value.dst) |
				       ((in->kind & rule->mask.kind) ^ rule->value.kind);
	const weft_signed outside =
		(in->sport < rule->sport_first) | (in->sport > rule->sport_last) |
		(in->dport < rule->dport_first) | (in->dport > rule->dport_last);

	return (difference | (weft_vector)outside) == 0;
}

void WEFT_VARIANT(weft_screen_run)(const struct weft_screen *screen, const struct weft_batch *batch,
				   weft_lanes lanes, struct weft_screening *restrict result)
{
	struct columns columns[WEFT_LANES / WEFT_WIDTH];

	result->plain = result->ip6 = 0;
	weft_for_each_vector(at, lanes)
		columns[at / WEFT_WIDTH] = read_columns(batch, at, result);
	for (unsigned i = 0; i < screen->count; i++) {
		weft_lanes matches = 0;

		weft_for_each_vector(at, lanes)
			matches |=
				weft_where(test(&screen->rules[i], &columns[at / WEFT_WIDTH]), at);
		result->matches[i] = matches;
	}
}
