/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter.h"

bool headers_match(const struct headers *a, const struct headers *b, unsigned fields)
{
#define SAME(field, member) \
	(!(fields & (field)) || memcmp(&a->member, &b->member, sizeof(a->member)) == 0)

	return SAME(FIELD_SRC_IP, src_ip) && SAME(FIELD_DST_IP, dst_ip) &&
	       SAME(FIELD_SRC_PORT, src_port) && SAME(FIELD_DST_PORT, dst_port) &&
	       SAME(FIELD_PROTOCOL, protocol) && SAME(FIELD_ETHER_TYPE, ether_type) &&
	       SAME(FIELD_DST_MAC, dst_mac) && SAME(FIELD_VLAN, vlan);
}

static bool hits(const struct filter *filter, unsigned kind, const struct headers *headers)
{
	return filter->used && filter->kind == kind &&
	       headers_match(&filter->headers, headers, filter->fields);
}

int filters_add(struct filters *filters, const struct filter *filter)
{
	for (int slot = 0; slot < MAX_FILTERS; slot++) {
		if (!filters->slots[slot].used) {
			filters->slots[slot] = *filter;
			filters->slots[slot].used = true;
			return slot;
		}
	}
	return -1;
}

void filters_remove(struct filters *filters, const struct filter *filter)
{
	for (struct filter *old = filters->slots; old < filters->slots + MAX_FILTERS; old++)
		if (old->fields == filter->fields && hits(old, filter->kind, &filter->headers))
			old->used = false;
}

const struct filter *filters_find(const struct filters *filters, unsigned kind,
				  const struct headers *headers)
{
	for (unsigned slot = 0; slot < MAX_FILTERS; slot++)
		if (hits(&filters->slots[slot], kind, headers))
			return &filters->slots[slot];
	return NULL;
}
