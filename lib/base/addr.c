/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/addr.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_ether.h>

#include "base/error.h"

int weft_mac_parse(const char *text, struct weft_mac *mac, struct weft_error *error)
{
	struct rte_ether_addr parsed;

	if (rte_ether_unformat_addr(text, &parsed) != 0)
		return weft_fail(
			error, EINVAL,
			"'%.64s' is not a MAC address; expected one like 02:00:00:00:00:01", text);
	memcpy(mac, &parsed, sizeof(*mac));
	return 0;
}

int weft_ip_parse(const char *text, struct weft_ip *ip, struct weft_error *error)
{
	struct weft_ip parsed = {.family = strchr(text, ':') ? WEFT_IP6 : WEFT_IP4};

	if (inet_pton(parsed.family == WEFT_IP4 ? AF_INET : AF_INET6, text, parsed.bytes) != 1)
		return weft_fail(
			error, EINVAL,
			"'%.64s' is not an IP address; expected one like 198.18.0.1 or 2001:2::1",
			text);
	*ip = parsed;
	return 0;
}

int weft_prefix_parse(const char *text, struct weft_prefix *prefix, struct weft_error *error)
{
	char address[INET6_ADDRSTRLEN] = "";
	const char *slash = strchrnul(text, '/');
	struct weft_ip ip;

	if ((size_t)(slash - text) < sizeof(address))
		memcpy(address, text, slash - text);
	if (weft_ip_parse(address, &ip, NULL) != 0)
		return weft_fail(
			error, EINVAL,
			"'%.64s' is not a prefix; expected one like 198.18.0.0/24 or 2001:2::/48",
			text);

	const unsigned bits = weft_family_bits(ip.family);
	unsigned long length = bits;
	if (*slash) {
		const size_t digits = strspn(slash + 1, "0123456789");

		length = strtoul(slash + 1, NULL, 10);
		if (!digits || slash[1 + digits] || length > bits)
			return weft_fail(error, EINVAL,
					 "'%.64s' has a wrong prefix length; expected 0 to %u",
					 text, bits);
	}
	*prefix = (struct weft_prefix){ip, length};
	return 0;
}

struct weft_addr_text weft_mac_text(const struct weft_mac *mac)
{
	const uint8_t *b = mac->bytes;
	struct weft_addr_text text;

	snprintf(text.s, sizeof(text.s), "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3],
		 b[4], b[5]);
	return text;
}

/* Returns the end of the text. With printf(), these numbers are most of a route list's cost. */
static char *put_decimal(char *to, uint8_t number)
{
	if (number >= 100)
		*to++ = '0' + number / 100;
	if (number >= 10)
		*to++ = '0' + number / 10 % 10;
	*to++ = '0' + number % 10;
	*to = 0;
	return to;
}

struct weft_addr_text weft_ip_text(const struct weft_ip *ip)
{
	struct weft_addr_text text;

	if (ip->family != WEFT_IP4) {
		inet_ntop(AF_INET6, ip->bytes, text.s, sizeof(text.s));
		return text;
	}

	char *end = put_decimal(text.s, ip->bytes[0]);

	for (unsigned n = 1; n < 4; n++)
		end = put_decimal(stpcpy(end, "."), ip->bytes[n]);
	return text;
}

struct weft_addr_text weft_prefix_text(const struct weft_prefix *prefix)
{
	struct weft_addr_text text = weft_ip_text(&prefix->ip);

	put_decimal(stpcpy(strchr(text.s, 0), "/"), prefix->length);
	return text;
}

struct weft_prefix weft_prefix_network(const struct weft_prefix *prefix)
{
	struct weft_prefix network = *prefix;

	for (int at = 0; at < 128; at += 64) {
		const int kept = RTE_MAX(prefix->length - at, 0);
		uint64_t half;

		memcpy(&half, prefix->ip.bytes + at / 8, sizeof(half));
		half &= kept >= 64 ? UINT64_MAX : htobe64(~(UINT64_MAX >> kept));
		memcpy(network.ip.bytes + at / 8, &half, sizeof(half));
	}
	return network;
}

bool weft_prefix_contains(const struct weft_prefix *prefix, const struct weft_ip *ip)
{
	const struct weft_prefix ours = weft_prefix_network(prefix);
	const struct weft_prefix theirs =
		weft_prefix_network(&(struct weft_prefix){*ip, prefix->length});

	return weft_ip_equal(&ours.ip, &theirs.ip);
}

int weft_ip_check(const struct weft_ip *ip, struct weft_error *error)
{
	const struct weft_ip clean = weft_ip_at(ip->family, ip->bytes);

	if ((ip->family != WEFT_IP4 && ip->family != WEFT_IP6) || !weft_ip_equal(ip, &clean))
		return weft_fail(error, EINVAL,
				 "a struct weft_ip is malformed; expected the family WEFT_IP4 or "
				 "WEFT_IP6, and zeros after an IPv4 address");
	return 0;
}

int weft_prefix_check(const struct weft_prefix *prefix, struct weft_error *error)
{
	const unsigned bits = weft_family_bits(prefix->ip.family);

	if (prefix->length > bits)
		return weft_fail(error, EINVAL, "prefix length %u is too long; expected 0 to %u",
				 prefix->length, bits);
	return weft_ip_check(&prefix->ip, error);
}
