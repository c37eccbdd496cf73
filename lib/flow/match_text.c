/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses matches from the words of a command, and prints them. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_common.h>

#include "base/error.h"
#include "flow/pattern.h"

static const struct keyword {
	const char *word;
	enum weft_match_field field;
	const char *expects; /* It is NULL if the keyword takes no value. */
} keywords[] = {
	{"ip4", WEFT_MATCH_FAMILY},
	{"ip6", WEFT_MATCH_FAMILY},
	{"vlan", WEFT_MATCH_VLAN, "a number from 0 to 4094"},
	{"src", WEFT_MATCH_SRC, "a prefix like 198.18.0.0/24 or 2001:2::/48"},
	{"dst", WEFT_MATCH_DST, "a prefix like 198.18.0.0/24 or 2001:2::/48"},
	{"proto", WEFT_MATCH_PROTO, "a name like tcp, udp, icmp or icmp6, or a number up to 255"},
	{"sport", WEFT_MATCH_SPORT, "a port up to 65535, or a range like 1024-2047"},
	{"dport", WEFT_MATCH_DPORT, "a port up to 65535, or a range like 1024-2047"},
	{"dscp", WEFT_MATCH_DSCP, "a number from 0 to 63"},
	{"icmp-type", WEFT_MATCH_ICMP_TYPE, "a number from 0 to 255"},
	{"tcp-flags", WEFT_MATCH_TCP_FLAGS, "flags and an optional mask, like rst or syn/syn,ack"},
	{"fragment", WEFT_MATCH_FRAGMENT},
};

/* If a protocol has several names, the first is printed. */
static const struct {
	const char *name;
	uint8_t number;
} protocols[] = {
	{"icmp", IPPROTO_ICMP},
	{"igmp", IPPROTO_IGMP},
	{"ipip", IPPROTO_IPIP},
	{"tcp", IPPROTO_TCP},
	{"udp", IPPROTO_UDP},
	{"dccp", IPPROTO_DCCP},
	{"gre", IPPROTO_GRE},
	{"esp", IPPROTO_ESP},
	{"ah", IPPROTO_AH},
	{"icmp6", IPPROTO_ICMPV6},
	{"icmpv6", IPPROTO_ICMPV6},
	{"ipv6-icmp", IPPROTO_ICMPV6},
	{"ospf", 89},
	{"pim", IPPROTO_PIM},
	{"vrrp", 112},
	{"sctp", IPPROTO_SCTP},
	{"udplite", IPPROTO_UDPLITE},
};

/* The flags are in the order of their bits. The last name is that of the empty set. */
static const char *const tcp_flags[] = {"fin", "syn", "rst", "psh", "ack",
					"urg", "ece", "cwr", "none"};

/* Reads a decimal or 0x number. Returns what follows it, or NULL. */
static const char *scan_number(const char *text, unsigned max, uint16_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;

	const unsigned long value =
		strtoul(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
	*number = value;
	return value <= max ? end : NULL;
}

static bool at_end(const char *text)
{
	return text && !*text;
}

static bool parse_byte(const char *text, uint8_t *byte)
{
	uint16_t number = 0;
	const char *end = scan_number(text, UINT8_MAX, &number);

	*byte = number;
	return at_end(end);
}

static bool parse_range(const char *text, struct weft_l4_range *range)
{
	text = scan_number(text, UINT16_MAX, &range->first);
	range->last = range->first;
	if (text && *text == '-')
		text = scan_number(text + 1, UINT16_MAX, &range->last);
	return at_end(text);
}

static bool parse_proto(const char *text, uint8_t *proto)
{
	for (unsigned i = 0; i < RTE_DIM(protocols); i++)
		if (!strcasecmp(text, protocols[i].name)) {
			*proto = protocols[i].number;
			return true;
		}
	return parse_byte(text, proto);
}

/* Reads names joined by commas. Returns what follows them, or NULL. */
static const char *scan_tcp_flags(const char *text, uint8_t *flags)
{
	for (*flags = 0;; text++) {
		const size_t size = strcspn(text, ",/");
		unsigned bit = 0;

		while (strlen(tcp_flags[bit]) != size ||
		       strncasecmp(text, tcp_flags[bit], size) != 0)
			if (++bit == RTE_DIM(tcp_flags))
				return NULL;
		*flags |= 1 << bit; /* `none` is bit 8, which does not fit, so it sets nothing. */
		text += size;
		if (*text != ',')
			return text;
	}
}

static bool parse_tcp_flags(const char *text, struct weft_match *match)
{
	text = scan_tcp_flags(text, &match->tcp_flags);
	/* Alone, "none" means that no flag is set; other names mean that at least those are. */
	match->tcp_flags_mask = match->tcp_flags ?: UINT8_MAX;
	if (text && *text == '/')
		text = scan_tcp_flags(text + 1, &match->tcp_flags_mask);
	return at_end(text);
}

static bool parse_value(enum weft_match_field field, const char *text, struct weft_match *match)
{
	switch (field) {
	case WEFT_MATCH_FAMILY:
		match->family = strcasecmp(text, "ip4") ? WEFT_IP6 : WEFT_IP4;
		return true;
	case WEFT_MATCH_VLAN:
		return at_end(scan_number(text, UINT16_MAX, &match->vlan));
	case WEFT_MATCH_SRC:
		return !weft_prefix_parse(text, &match->src, NULL);
	case WEFT_MATCH_DST:
		return !weft_prefix_parse(text, &match->dst, NULL);
	case WEFT_MATCH_PROTO:
		return parse_proto(text, &match->proto);
	case WEFT_MATCH_SPORT:
		return parse_range(text, &match->sport);
	case WEFT_MATCH_DPORT:
		return parse_range(text, &match->dport);
	case WEFT_MATCH_DSCP:
		return parse_byte(text, &match->dscp);
	case WEFT_MATCH_ICMP_TYPE:
		return parse_byte(text, &match->icmp_type);
	case WEFT_MATCH_TCP_FLAGS:
		return parse_tcp_flags(text, match);
	case WEFT_MATCH_FRAGMENT:
		break;
	}
	return true;
}

static const struct keyword *find_keyword(const char *word)
{
	for (unsigned i = 0; i < RTE_DIM(keywords); i++)
		if (!strcasecmp(word, keywords[i].word))
			return &keywords[i];
	return NULL;
}

int weft_match_parse(const char *const *words, unsigned count, struct weft_match *match,
		     struct weft_error *error)
{
	struct weft_match parsed = {0};
	const struct keyword *keyword;
	unsigned used = 0;

	for (; used < count && (keyword = find_keyword(words[used])); used++) {
		if (parsed.fields & keyword->field)
			return weft_fail(error, EINVAL,
					 "'%s' repeats a field; write a match for each value",
					 keyword->word);
		if (keyword->expects && ++used == count)
			return weft_fail(error, EINVAL, "'%s' needs a value: %s", keyword->word,
					 keyword->expects);
		if (!parse_value(keyword->field, words[used], &parsed))
			return weft_fail(error, EINVAL, "'%.64s' is not a valid %s; expected %s",
					 words[used], keyword->word, keyword->expects);
		parsed.fields |= keyword->field;
	}
	if (weft_match_check(&parsed, error))
		return -EINVAL;
	*match = parsed;
	return used;
}

static bool parse_classbench_ports(char ends[2][8], struct weft_l4_range *range)
{
	return at_end(scan_number(ends[0], UINT16_MAX, &range->first)) &&
	       at_end(scan_number(ends[1], UINT16_MAX, &range->last));
}

static bool is_narrowed(struct weft_l4_range range)
{
	return range.first != 0 || range.last != UINT16_MAX;
}

int weft_match_parse_classbench(const char *line, struct weft_match *match,
				struct weft_error *error)
{
	struct weft_match parsed = {.fields = WEFT_MATCH_SRC | WEFT_MATCH_DST};
	char src[64], dst[64], sport[2][8], dport[2][8], proto[8], mask[8], flags[16] = "", surplus;
	uint8_t proto_mask;
	const int columns = sscanf(
		line, " @%63s %63s %7[0-9] : %7[0-9] %7[0-9] : %7[0-9] %7[^/]/%7s %15s %c", src,
		dst, sport[0], sport[1], dport[0], dport[1], proto, mask, flags, &surplus);

	if (columns < 8 || columns > 9 || flags[strspn(flags, "0123456789abcdefABCDEFxX/")] ||
	    !parse_classbench_ports(sport, &parsed.sport) ||
	    !parse_classbench_ports(dport, &parsed.dport) || !parse_byte(proto, &parsed.proto) ||
	    !parse_byte(mask, &proto_mask))
		return weft_fail(error, EINVAL,
				 "not a ClassBench rule; expected one like "
				 "'@198.18.0.0/24 0.0.0.0/0 0 : 65535 80 : 80 0x06/0xFF'");
	if (proto_mask && proto_mask != UINT8_MAX)
		return weft_fail(error, EINVAL,
				 "protocol mask %s is not supported; use 0x00 or 0xFF", mask);
	parsed.fields |= (proto_mask ? WEFT_MATCH_PROTO : 0) |
			 (is_narrowed(parsed.sport) ? WEFT_MATCH_SPORT : 0) |
			 (is_narrowed(parsed.dport) ? WEFT_MATCH_DPORT : 0);
	if (weft_prefix_parse(src, &parsed.src, error) ||
	    weft_prefix_parse(dst, &parsed.dst, error) || weft_match_check(&parsed, error))
		return -EINVAL;
	*match = parsed;
	return 0;
}

static WEFT_PRINTF(2) void append(struct weft_match_string *text, const char *format, ...)
{
	const size_t used = strlen(text->s);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text->s + used, sizeof(text->s) - used, format, arguments);
	va_end(arguments);
	/* Each field begins with a space, which the first does not need. */
	if (!used)
		memmove(text->s, text->s + 1, strlen(text->s));
}

static void append_prefix(struct weft_match_string *text, const char *word,
			  const struct weft_prefix *prefix)
{
	const struct weft_prefix network = weft_prefix_network(prefix);

	append(text, " %s %s", word, weft_prefix_text(&network).s);
}

static void append_proto(struct weft_match_string *text, uint8_t proto)
{
	for (unsigned i = 0; i < RTE_DIM(protocols); i++)
		if (protocols[i].number == proto) {
			append(text, " proto %s", protocols[i].name);
			return;
		}
	append(text, " proto %u", proto);
}

static void append_range(struct weft_match_string *text, const char *word,
			 struct weft_l4_range range)
{
	append(text, " %s %u", word, range.first);
	if (range.last != range.first)
		append(text, "-%u", range.last);
}

static void append_tcp_flags(struct weft_match_string *text, const char *before, uint8_t flags)
{
	if (!flags)
		append(text, "%snone", before);
	for (; flags; flags &= flags - 1, before = ",")
		append(text, "%s%s", before, tcp_flags[__builtin_ctz(flags)]);
}

struct weft_match_string weft_match_text(const struct weft_match *match)
{
	struct weft_match_string text = {""};
	const uint32_t fields = match->fields;

	if (fields & WEFT_MATCH_FAMILY)
		append(&text, " ip%u", match->family);
	if (fields & WEFT_MATCH_VLAN)
		append(&text, " vlan %u", match->vlan);
	if (fields & WEFT_MATCH_SRC)
		append_prefix(&text, "src", &match->src);
	if (fields & WEFT_MATCH_DST)
		append_prefix(&text, "dst", &match->dst);
	if (fields & WEFT_MATCH_PROTO)
		append_proto(&text, match->proto);
	if (fields & WEFT_MATCH_SPORT)
		append_range(&text, "sport", match->sport);
	if (fields & WEFT_MATCH_DPORT)
		append_range(&text, "dport", match->dport);
	if (fields & WEFT_MATCH_DSCP)
		append(&text, " dscp %u", match->dscp);
	if (fields & WEFT_MATCH_ICMP_TYPE)
		append(&text, " icmp-type %u", match->icmp_type);
	if (fields & WEFT_MATCH_TCP_FLAGS) {
		append_tcp_flags(&text, " tcp-flags ", match->tcp_flags);
		append_tcp_flags(&text, "/", match->tcp_flags_mask);
	}
	if (fields & WEFT_MATCH_FRAGMENT)
		append(&text, " fragment");
	return text;
}
