/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/pattern.h"

#include <rte_ether.h>

#include "base/addr.h"
#include "base/error.h"

enum {
	MAX_DSCP = 63,
	MAX_VLAN = 4094,
	PORT_FIELDS = WEFT_MATCH_SPORT | WEFT_MATCH_DPORT,
	DETAIL_FIELDS = WEFT_MATCH_ICMP_TYPE | WEFT_MATCH_TCP_FLAGS,
	ALL_FIELDS = 2 * WEFT_MATCH_FRAGMENT - 1,
};

enum weft_family weft_match_family(const struct weft_match *match)
{
	if (match->fields & WEFT_MATCH_FAMILY)
		return match->family;
	if (match->fields & WEFT_MATCH_SRC)
		return match->src.ip.family;
	return match->fields & WEFT_MATCH_DST ? match->dst.ip.family : WEFT_NO_FAMILY;
}

static int check_prefix(const struct weft_prefix *prefix, enum weft_family family,
			struct weft_error *error)
{
	if (prefix->ip.family != family)
		return weft_fail(error, EINVAL,
				 "a match cannot mix IPv4 and IPv6; write one for each");
	if (prefix->length > weft_family_bits(family))
		return weft_fail(error, EINVAL, "prefix length %u is too long; expected 0 to %u",
				 prefix->length, weft_family_bits(family));
	return 0;
}

static int check_network(const struct weft_match *match, struct weft_error *error)
{
	const enum weft_family family = weft_match_family(match);
	const uint32_t fields = match->fields;

	if (fields & (WEFT_MATCH_FAMILY | WEFT_MATCH_SRC | WEFT_MATCH_DST) && family != WEFT_IP4 &&
	    family != WEFT_IP6)
		return weft_fail(error, EINVAL, "the family must be WEFT_IP4 or WEFT_IP6");
	if ((fields & WEFT_MATCH_SRC && check_prefix(&match->src, family, error)) ||
	    (fields & WEFT_MATCH_DST && check_prefix(&match->dst, family, error)))
		return -EINVAL;
	if (fields & WEFT_MATCH_VLAN && match->vlan > MAX_VLAN)
		return weft_fail(error, EINVAL, "vlan %u is out of range; expected 0 to %u",
				 match->vlan, MAX_VLAN);
	if (fields & WEFT_MATCH_DSCP && match->dscp > MAX_DSCP)
		return weft_fail(error, EINVAL, "dscp %u is out of range; expected 0 to %u",
				 match->dscp, MAX_DSCP);
	return 0;
}

static int check_transport(const struct weft_match *match, struct weft_error *error)
{
	const uint32_t fields = match->fields;
	const bool has_proto = fields & WEFT_MATCH_PROTO;

	if ((fields & WEFT_MATCH_SPORT && match->sport.first > match->sport.last) ||
	    (fields & WEFT_MATCH_DPORT && match->dport.first > match->dport.last))
		return weft_fail(error, EINVAL, "a port range is backwards; put the lower first");
	if (fields & PORT_FIELDS && has_proto && !weft_proto_has_ports(match->proto))
		return weft_fail(error, EINVAL,
				 "protocol %u has no ports; leave out sport and dport",
				 match->proto);
	if (fields & WEFT_MATCH_ICMP_TYPE && !(has_proto && weft_proto_is_icmp(match->proto)))
		return weft_fail(error, EINVAL, "icmp-type needs 'proto icmp' or 'proto icmp6'");
	if (fields & WEFT_MATCH_TCP_FLAGS && !(has_proto && match->proto == IPPROTO_TCP))
		return weft_fail(error, EINVAL, "tcp-flags needs 'proto tcp'");
	if (fields & WEFT_MATCH_TCP_FLAGS && match->tcp_flags & ~match->tcp_flags_mask)
		return weft_fail(error, EINVAL, "tcp-flags sets a flag outside its mask; add it");
	if (fields & WEFT_MATCH_FRAGMENT && fields & (PORT_FIELDS | DETAIL_FIELDS))
		return weft_fail(error, EINVAL,
				 "a later fragment has no ports, ICMP type or TCP flags; "
				 "match it by address and protocol");
	return 0;
}

int weft_match_check(const struct weft_match *match, struct weft_error *error)
{
	if (match->fields & ~ALL_FIELDS)
		return weft_fail(error, EINVAL, "match fields 0x%x are unknown to this release",
				 match->fields & ~ALL_FIELDS);
	return check_network(match, error) ?: check_transport(match, error);
}

static bool is_host(const struct weft_prefix *prefix)
{
	return prefix->length == weft_family_bits(prefix->ip.family);
}

bool weft_match_is_exact(const struct weft_match *match)
{
	const uint32_t fields = match->fields;

	return !(fields & (WEFT_MATCH_TCP_FLAGS | WEFT_MATCH_FRAGMENT)) &&
	       (!(fields & WEFT_MATCH_SRC) || is_host(&match->src)) &&
	       (!(fields & WEFT_MATCH_DST) || is_host(&match->dst)) &&
	       (!(fields & WEFT_MATCH_SPORT) || match->sport.first == match->sport.last) &&
	       (!(fields & WEFT_MATCH_DPORT) || match->dport.first == match->dport.last);
}

static void split_address(const uint8_t *address, uint8_t *start, uint8_t *rest)
{
	memcpy(start, address, 4);
	memcpy(rest, address + 4, 12);
}

static struct weft_ip netmask(unsigned length)
{
	struct weft_prefix ones = {.length = length};

	memset(ones.ip.bytes, 0xff, sizeof(ones.ip.bytes));
	return weft_prefix_network(&ones).ip;
}

/* Masks the whole bytes that a range's ports share. A finer mask would only make more tables. */
static uint16_t range_mask(struct weft_l4_range range)
{
	if (range.first == range.last)
		return 0xffff;
	return range.first >> 8 == range.last >> 8 ? 0xff00 : 0;
}

static void require_flag(struct weft_pattern *pattern, enum weft_key_flag flag, bool set)
{
	pattern->mask.flags |= flag;
	pattern->value.flags |= set ? flag : 0;
}

struct weft_pattern weft_pattern_of(const struct weft_match *match)
{
	const struct weft_l4_range any = {0, UINT16_MAX};
	const uint32_t fields = match->fields;
	struct weft_pattern pattern;
	struct weft_key *value = &pattern.value, *mask = &pattern.mask;

	memset(&pattern, 0, sizeof(pattern));
	require_flag(&pattern, WEFT_KEY_IP, true);
	if (weft_match_family(match))
		require_flag(&pattern, WEFT_KEY_IP6, weft_match_family(match) == WEFT_IP6);
	if (fields & WEFT_MATCH_FRAGMENT)
		require_flag(&pattern, WEFT_KEY_FRAGMENT, true);
	if (fields & PORT_FIELDS)
		require_flag(&pattern, WEFT_KEY_PORTS, true);
	if (fields & DETAIL_FIELDS)
		require_flag(&pattern, WEFT_KEY_DETAIL, true);

	if (fields & WEFT_MATCH_SRC) {
		split_address(match->src.ip.bytes, value->src, value->src_rest);
		split_address(netmask(match->src.length).bytes, mask->src, mask->src_rest);
	}
	if (fields & WEFT_MATCH_DST) {
		split_address(match->dst.ip.bytes, value->dst, value->dst_rest);
		split_address(netmask(match->dst.length).bytes, mask->dst, mask->dst_rest);
	}
	pattern.sport = fields & WEFT_MATCH_SPORT ? match->sport : any;
	value->sport = pattern.sport.first;
	mask->sport = range_mask(pattern.sport);
	pattern.dport = fields & WEFT_MATCH_DPORT ? match->dport : any;
	value->dport = pattern.dport.first;
	mask->dport = range_mask(pattern.dport);

	value->vlan = match->vlan;
	mask->vlan = fields & WEFT_MATCH_VLAN ? RTE_ETHER_MAX_VLAN_ID : 0;
	value->proto = match->proto;
	mask->proto = fields & WEFT_MATCH_PROTO ? UINT8_MAX : 0;
	value->dscp = match->dscp;
	mask->dscp = fields & WEFT_MATCH_DSCP ? MAX_DSCP : 0;
	if (fields & DETAIL_FIELDS) {
		const bool icmp = fields & WEFT_MATCH_ICMP_TYPE;

		value->detail = icmp ? match->icmp_type : match->tcp_flags;
		mask->detail = icmp ? UINT8_MAX : match->tcp_flags_mask;
	}

	for (unsigned i = 0; i < WEFT_KEY_WORDS; i++)
		value->words[i] &= mask->words[i];
	return pattern;
}

bool weft_match_equal(const struct weft_match *a, const struct weft_match *b)
{
	const struct weft_pattern first = weft_pattern_of(a), second = weft_pattern_of(b);

	return weft_pattern_equal(&first, &second);
}
