/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions check IPv4 and IPv6 options, and update Record Route and Timestamp. */
#include "ip/options.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <time.h>

#include "ip/headers.h"

enum {
	TIMESTAMP_FLAGS = 3, /* This byte of the option also counts overflows. */
	OVERFLOW_STEP = 0x10,
};

/*
 * Returns the offset of the first option from `at` on that is not padding, or of the header's end.
 */
static unsigned skip_padding(const uint8_t *ip, unsigned at)
{
	const unsigned end = weft_ip4_header_size(ip);

	while (at < end && ip[at] == IPOPT_NOP)
		at++;
	return at < end && ip[at] != IPOPT_END ? at : end;
}

#define for_each_option(at, ip)                                                              \
	for (unsigned at = skip_padding(ip, WEFT_IP4_SIZE); (at) < weft_ip4_header_size(ip); \
	     (at) = skip_padding(ip, (at) + (ip)[(at) + IPOPT_OLEN]))

static bool is_recording(const uint8_t *option)
{
	return option[0] == IPOPT_RR || option[0] == IPOPT_TS;
}

/* Returns the size of one router's entry in a Record Route or Timestamp option. */
static unsigned entry_size(const uint8_t *option)
{
	return option[0] == IPOPT_TS && (option[TIMESTAMP_FLAGS] & 0xf) != IPOPT_TS_TSONLY ? 8 : 4;
}

/*
 * The pointer counts from 1. If it is past the end, the option is full. If it leaves room for only
 * part of an entry, the option is malformed (RFC 791).
 */
static bool has_valid_pointer(const uint8_t *option)
{
	const unsigned first = IPOPT_MINOFF + (option[0] == IPOPT_TS);
	const unsigned length = option[IPOPT_OLEN];

	if (length < first - 1 || option[IPOPT_OFFSET] < first)
		return false;
	return option[IPOPT_OFFSET] > length ||
	       option[IPOPT_OFFSET] - 1 + entry_size(option) <= length;
}

struct weft_options_verdict weft_ip4_check_options(const uint8_t *ip)
{
	const unsigned end = weft_ip4_header_size(ip);

	for_each_option(at, ip) {
		if (at + 2 > end || ip[at + IPOPT_OLEN] < 2 || at + ip[at + IPOPT_OLEN] > end)
			return (struct weft_options_verdict){WEFT_DROP_IP4_OPTION, at};
		/* Source-routed packets are dropped (RFC 7126 4.3). */
		if (ip[at] == IPOPT_LSRR || ip[at] == IPOPT_SSRR)
			return (struct weft_options_verdict){WEFT_DROP_SOURCE_ROUTE};
		if (is_recording(ip + at) && !has_valid_pointer(ip + at))
			return (struct weft_options_verdict){WEFT_DROP_IP4_OPTION,
							     at + IPOPT_OFFSET};
	}
	return (struct weft_options_verdict){0};
}

static uint32_t ms_since_midnight(void)
{
	struct timespec now;

	/* The vDSO serves this without a system call. */
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return now.tv_sec % (24 * 3600) * 1000 + now.tv_nsec / 1000000;
}

static void record(uint8_t *option, const struct weft_ip *address)
{
	const bool timed = option[0] == IPOPT_TS;
	const unsigned size = entry_size(option);
	uint8_t *entry = option + option[IPOPT_OFFSET] - 1;

	if (option[IPOPT_OFFSET] > option[IPOPT_OLEN]) {
		if (timed && option[TIMESTAMP_FLAGS] < 0xf0)
			option[TIMESTAMP_FLAGS] += OVERFLOW_STEP;
		return;
	}
	if (timed && (option[TIMESTAMP_FLAGS] & 0xf) == IPOPT_TS_PRESPEC &&
	    memcmp(entry, address->bytes, 4) != 0)
		return;
	memcpy(entry, address->bytes, 4);
	if (timed)
		weft_put32(entry + size - 4, ms_since_midnight());
	option[IPOPT_OFFSET] += size;
}

void weft_ip4_record(uint8_t *ip, const struct weft_ip *address)
{
	for_each_option(at, ip) {
		if (is_recording(ip + at))
			record(ip + at, address);
	}
	weft_ip_resize(ip, weft_ip_size(ip));
}

void weft_ip4_strip_uncopied(uint8_t *ip)
{
	const unsigned end = weft_ip4_header_size(ip);

	/* A stage or the application may have written these, so they are not trusted. */
	for (unsigned at = skip_padding(ip, WEFT_IP4_SIZE); at + 2 <= end;) {
		const unsigned length = RTE_MIN(RTE_MAX(ip[at + IPOPT_OLEN], 2u), end - at);

		if (!IPOPT_COPIED(ip[at]))
			memset(ip + at, IPOPT_NOP, length);
		at = skip_padding(ip, at + length);
	}
}

/* The router acts on no option, so the top two bits of each type decide (RFC 8200 4.2). */
struct weft_options_verdict weft_ip6_check_options(const uint8_t *ip, unsigned start, unsigned end)
{
	for (unsigned at = start + 2; at < end; at += ip[at] == IP6OPT_PAD1 ? 1 : 2 + ip[at + 1]) {
		if (ip[at] != IP6OPT_PAD1 && (at + 2 > end || at + 2 + ip[at + 1] > end))
			return (struct weft_options_verdict){WEFT_DROP_IP6_LENGTH, .silent = true};
		if (IP6OPT_TYPE(ip[at]) != IP6OPT_TYPE_SKIP)
			return (struct weft_options_verdict){WEFT_DROP_IP6_OPTION, at,
							     .silent = IP6OPT_TYPE(ip[at]) ==
								       IP6OPT_TYPE_DISCARD};
	}
	return (struct weft_options_verdict){0};
}
