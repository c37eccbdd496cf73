/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions parse and print addresses. They need no engine. */
#pragma once

#include <weft/error.h>

WEFT_BEGIN_API

enum weft_family {
	WEFT_NO_FAMILY = 0,
	WEFT_IP4 = 4,
	WEFT_IP6 = 6,
};

struct weft_mac {
	uint8_t bytes[6];
};

struct weft_ip {
	uint8_t family; /* This is an enum weft_family. */
	/* They are in network order. IPv4 fills the first four, and the rest are 0. */
	uint8_t bytes[16];
};

struct weft_prefix {
	struct weft_ip ip;
	uint8_t length;
};

/* This is returned by value, so that weft_ip_text(&ip).s can be an argument of printf(). */
struct weft_addr_text {
	char s[52];
};

int weft_mac_parse(const char *text, struct weft_mac *mac, struct weft_error *error);
int weft_ip_parse(const char *text, struct weft_ip *ip, struct weft_error *error);
/* Without "/length" it is a host prefix. Bits past the length are kept. */
int weft_prefix_parse(const char *text, struct weft_prefix *prefix, struct weft_error *error);

struct weft_addr_text weft_mac_text(const struct weft_mac *mac);
struct weft_addr_text weft_ip_text(const struct weft_ip *ip);
struct weft_addr_text weft_prefix_text(const struct weft_prefix *prefix);

/* Returns the prefix with the bits past its length cleared. */
struct weft_prefix weft_prefix_network(const struct weft_prefix *prefix);
bool weft_prefix_contains(const struct weft_prefix *prefix, const struct weft_ip *ip);

WEFT_END_API
