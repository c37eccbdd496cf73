/* SPDX-License-Identifier: BSD-3-Clause */
/* This parses and hashes the headers of common packets, several at a time, with SIMD. */
#include "base/flow_hash.h"
#include "base/parse.h"
#include "base/vector.h"
#include "flow/columns.h"

enum {
	TYPE_AT = 2 * RTE_ETHER_ADDR_LEN,
	IP4_SIZE = sizeof(struct rte_ipv4_hdr),
	IP6_SIZE = sizeof(struct rte_ipv6_hdr),
	IP4_SOURCE_AT = RTE_ETHER_HDR_LEN + offsetof(struct rte_ipv4_hdr, src_addr),
	PORTS_SIZE = sizeof(struct weft_l4_ports),
	/* These are the EtherType and the byte after it, read as a little-endian word. */
	TAGGED = 0x0081,
	IP4_WITHOUT_OPTIONS = 0x450008,
	IP6 = 0x60dd86,
	IP6_MASK = 0xf0ffff,
	IP4_FRAGMENT_BITS = 0xff3f,
};

/* The first twelve bytes from the EtherType that follows any tag. */
struct start {
	weft_vector words[3];
	weft_signed tagged;
	weft_signed readable; /* This many bytes lie from the IP header to the frame's end. */
};

static __rte_always_inline void skip_tag(weft_vector words[4], weft_signed tagged)
{
	for (unsigned n = 0; n < 3; n++)
		words[n] = weft_select(tagged, words[n + 1], words[n]);
}

static __rte_always_inline struct start read_start(const struct weft_batch *batch, size_t at)
{
	weft_vector words[4];

	weft_transpose(&batch->frame[at], TYPE_AT, words);

	const weft_signed tagged = (words[0] & 0xffff) == TAGGED;
	const weft_signed length = (weft_signed)weft_load(&batch->length[at]);

	skip_tag(words, tagged);
	return (struct start){{words[0], words[1], words[2]},
			      tagged,
			      length - RTE_ETHER_HDR_LEN - (tagged & RTE_VLAN_HLEN)};
}

/* Whether `size` bytes hold TCP's fixed header or UDP's ports, after `before` bytes of others. */
static __rte_always_inline weft_signed has_transport(weft_vector proto, weft_signed size,
						     int before)
{
	return ((proto == IPPROTO_TCP) & (size > before + (int)sizeof(struct rte_tcp_hdr) - 1)) |
	       ((proto == IPPROTO_UDP) & (size > before + PORTS_SIZE - 1));
}

/* A struct weft_ip_fields, from words that have the DSCP in bits 16 to 21. */
static __rte_always_inline weft_vector fields_of(uint32_t l4_offset, weft_vector dscp,
						 weft_vector proto)
{
	return l4_offset | (dscp & 0x3f0000) | proto << 24;
}

static __rte_always_inline weft_lanes parse_ip4(const struct weft_batch *batch, size_t at,
						const struct start *start,
						struct weft_headers *headers)
{
	const weft_vector *words = start->words, proto = words[2] >> 24;
	const weft_signed size = weft_min((weft_signed)weft_field(words[1], 0, 2), start->readable);
	weft_vector flow[4];

	weft_transpose(&batch->frame[at], IP4_SOURCE_AT, flow);
	skip_tag(flow, start->tagged);
	weft_store(&headers->src[0][at], flow[0]);
	weft_store(&headers->dst[0][at], flow[1]);
	weft_store((uint32_t *)&headers->ports[at], flow[2]);
	weft_store((uint32_t *)&headers->fields[at], fields_of(IP4_SIZE, words[0] >> 10, proto));

	const weft_vector unusual =
		((words[0] & 0xffffff) ^ IP4_WITHOUT_OPTIONS) | (words[2] & IP4_FRAGMENT_BITS);
	return weft_where((unusual == 0) & has_transport(proto, size, IP4_SIZE), at);
}

static __rte_always_inline void store_where(void *column, weft_signed wanted, weft_vector words)
{
	weft_store(column, weft_select(wanted, words, weft_load(column)));
}

/* Overwrites what parse_ip4() made of the IPv6 packets. */
static __rte_always_inline weft_lanes parse_ip6(size_t at, const struct start *start,
						struct weft_headers *headers)
{
	const weft_vector *words = start->words, proto = words[2] & 0xff;
	const weft_signed size =
		weft_min((weft_signed)weft_field(words[1], 2, 2), start->readable - IP6_SIZE);
	const weft_signed ip6 = ((words[0] & IP6_MASK) == IP6) & has_transport(proto, size, 0);
	weft_vector src[4], dst[4], transport[4];

	if (!weft_where(ip6, 0))
		return 0;
	weft_transpose(&headers->ip[at], offsetof(struct rte_ipv6_hdr, src_addr), src);
	weft_transpose(&headers->ip[at], offsetof(struct rte_ipv6_hdr, dst_addr), dst);
	weft_transpose(&headers->ip[at], IP6_SIZE, transport);
	store_where(&headers->src[0][at], ip6, src[0]);
	store_where(&headers->dst[0][at], ip6, dst[0]);
	for (unsigned n = 1; n < 4; n++) {
		weft_store(&headers->src[n][at], src[n]);
		weft_store(&headers->dst[n][at], dst[n]);
	}
	store_where(&headers->ports[at], ip6, transport[0]);
	store_where(&headers->fields[at], ip6,
		    fields_of(IP6_SIZE, weft_field(words[0], 2, 2) << 10, proto));
	return weft_where(ip6, at);
}

void WEFT_VARIANT(weft_parse_common)(const struct weft_batch *batch, weft_lanes lanes,
				     struct weft_headers *restrict headers)
{
	weft_lanes ip4 = 0, ip6 = 0;

	weft_for_each_vector_with(at, lanes) {
		const struct start start = read_start(batch, at);

		weft_advance_pointers(&headers->ip[at], &batch->frame[at],
				      RTE_ETHER_HDR_LEN +
					      (weft_vector)(start.tagged & RTE_VLAN_HLEN));
		ip4 |= parse_ip4(batch, at, &start, headers);
	}
	weft_for_each_vector_with(at, lanes & ~ip4) {
		const struct start start = read_start(batch, at);

		ip6 |= parse_ip6(at, &start, headers);
	}
	headers->ip4 = ip4 & lanes;
	headers->ip6 = ip6 & lanes;
}

static __rte_always_inline weft_vector hash_addresses(const struct weft_headers *headers, size_t at,
						      unsigned word, weft_vector hash)
{
	hash = weft_hash_step(hash, weft_load(&headers->src[word][at]));
	return weft_hash_step(hash, weft_load(&headers->dst[word][at]));
}

void WEFT_VARIANT(weft_hash_columns)(const struct weft_headers *headers, weft_lanes lanes,
				     uint32_t seed, uint32_t *restrict hashes)
{
	const weft_lanes ip6 = lanes & headers->ip6;

	/* Each step waits for a multiplication, so short loops let the CPU overlap the vectors. */
	weft_for_each_vector_with(at, lanes)
		weft_store(&hashes[at], hash_addresses(headers, at, 0, weft_splat(seed)));
	for (unsigned word = 1; ip6 && word < 4; word++)
		weft_for_each_vector_with(at, ip6)
			store_where(&hashes[at], (weft_signed)weft_spread(ip6, at),
				    hash_addresses(headers, at, word, weft_load(&hashes[at])));
	weft_for_each_vector_with(at, lanes) {
		const weft_vector hash = weft_hash_step(
			weft_load(&hashes[at]), weft_load((const uint32_t *)&headers->ports[at]));
		const weft_vector proto = weft_load((const uint32_t *)&headers->fields[at]) >> 24;

		weft_store(&hashes[at], weft_hash_step(hash, proto));
	}
}
