/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions compare and classify addresses. */
#pragma once

#include <string.h>

#include <weft/addr.h>

static inline unsigned weft_family_bits(unsigned family)
{
	return family == WEFT_IP4 ? 32 : 128;
}

static inline struct weft_ip weft_ip_at(enum weft_family family, const void *bytes)
{
	struct weft_ip ip = {.family = family};

	if (family == WEFT_IP4)
		memcpy(ip.bytes, bytes, 4);
	else
		memcpy(ip.bytes, bytes, 16);
	return ip;
}

static inline bool weft_ip_equal(const struct weft_ip *a, const struct weft_ip *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool weft_ip_is_zero(const struct weft_ip *ip)
{
	return weft_ip_equal(ip, &(struct weft_ip){.family = ip->family});
}

static inline bool weft_ip_is_link_local(const struct weft_ip *ip)
{
	return ip->family == WEFT_IP6 && ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

/* Returns whether a single host on a link may have this address (RFC 1812 5.3.7, RFC 4291 2.5). */
static inline bool weft_ip_is_unicast(const struct weft_ip *ip)
{
	static const uint8_t zeros[15];

	if (ip->family == WEFT_IP4)
		return ip->bytes[0] != 0 && ip->bytes[0] != 127 && ip->bytes[0] < 224;
	return ip->bytes[0] != 0xff && (ip->bytes[15] > 1 || memcmp(ip->bytes, zeros, 15) != 0);
}

static inline bool weft_mac_equal(const struct weft_mac *a, const struct weft_mac *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool weft_mac_is_zero(const struct weft_mac *mac)
{
	return weft_mac_equal(mac, &(struct weft_mac){0});
}

static inline bool weft_mac_is_unicast(const struct weft_mac *mac)
{
	return !(mac->bytes[0] & 1) && !weft_mac_is_zero(mac);
}

/* These refuse malformed structs, which no parser produces but a caller may have filled in. */
int weft_ip_check(const struct weft_ip *ip, struct weft_error *error);
int weft_prefix_check(const struct weft_prefix *prefix, struct weft_error *error);
