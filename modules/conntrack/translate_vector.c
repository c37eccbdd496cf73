/* SPDX-License-Identifier: BSD-3-Clause */
/* Translates the common packets. Vectors compute the changes, and one loop then writes them. */
#include "base/vector_shared.h"
#include "conntrack/translate.h"
#include "ip/headers.h"

/* Each sum is what the change adds to the checksummed words, with its carries not yet folded in. */
struct changes {
	uint32_t address_sums[WEFT_LANES], transport_sums[WEFT_LANES];
};

static __rte_always_inline weft_vector fold(weft_vector words)
{
	return (words & 0xffff) + (words >> 16);
}

/* Returns the lanes that have the wanted translation, and puts their new values in the columns. */
static __rte_always_inline weft_lanes compute(const struct weft_tracking *tracking,
					      struct weft_headers *headers, weft_lanes lanes,
					      const uint16_t *wanted, bool source,
					      struct changes *restrict changes)
{
	static const uint32_t blank[2 * sizeof(struct weft_flow) / sizeof(uint32_t)];
	uint32_t *addresses = source ? headers->src[0] : headers->dst[0];
	uint32_t *ports = (uint32_t *)headers->ports;
	uint8_t *others[WEFT_LANES];
	uint32_t translations[WEFT_LANES];
	weft_lanes chosen = 0;

	weft_for_each_vector_with(at, lanes) {
		weft_store(&translations[at], weft_splat(0));
		for (size_t n = 0; n < WEFT_WIDTH; n++)
			others[at + n] = (uint8_t *)blank;
	}
	weft_for_each_lane(lane, lanes) {
		const struct weft_flow *flow = tracking->flows.flow[lane];

		others[lane] = (uint8_t *)weft_flow_tuple(flow, !(tracking->replies >> lane & 1));
		translations[lane] = weft_connection(flow)->translation;
	}
	weft_for_each_vector_with(at, lanes) {
		const weft_vector code = weft_collect(lane, at, wanted[lane]) ^
					 (weft_spread(tracking->replies, at) & 1);
		const weft_signed match = (weft_load(&translations[at]) & 0xffff) == code;
		const weft_vector old_address = weft_load(&addresses[at]);
		const weft_vector old_ports = weft_load(&ports[at]);
		weft_vector other[4];

		weft_transpose_shared(&others[at], 0, other);

		const weft_vector address = other[source];
		const weft_vector new_ports = source ? (old_ports & 0xffff0000) | other[2] >> 16
						     : (old_ports & 0xffff) | other[2] << 16;
		const weft_vector sum = fold(~old_address) + fold(address);

		weft_store(&changes->address_sums[at], sum);
		weft_store(&changes->transport_sums[at], sum + fold(~old_ports) + fold(new_ports));
		weft_store(&addresses[at], weft_select(match, address, old_address));
		weft_store(&ports[at], weft_select(match, new_ports, old_ports));
		chosen |= weft_where(match, at);
	}
	return chosen & lanes;
}

/* The result is never 0, which for UDP would mean that there is no checksum (RFC 768). */
static __rte_always_inline uint16_t adjusted(uint16_t checksum, uint32_t sum)
{
	/* Subtracting from the checksum is adding to the sum that it complements (RFC 1624). */
	const uint32_t total = checksum + 8 * 0xffff - sum;

	return (total + (total >> 16 | total << 16)) >> 16;
}

static __rte_always_inline void write_lane(const struct weft_headers *headers, size_t lane,
					   bool source, const struct changes *changes)
{
	const struct weft_ip_fields fields = headers->fields[lane];
	const bool tcp = fields.proto == IPPROTO_TCP;
	struct rte_ipv4_hdr *ip = (void *)headers->ip[lane];
	uint8_t *transport = RTE_PTR_ADD(ip, fields.l4_offset);
	unaligned_uint16_t *checksum =
		RTE_PTR_ADD(transport, tcp ? WEFT_TCP_CHECKSUM : WEFT_UDP_CHECKSUM);

	ip->hdr_checksum = adjusted(ip->hdr_checksum, changes->address_sums[lane]);
	if (source)
		ip->src_addr = headers->src[0][lane];
	else
		ip->dst_addr = headers->dst[0][lane];
	memcpy(transport, &headers->ports[lane], sizeof(headers->ports[lane]));
	if (likely(*checksum || tcp))
		*checksum = adjusted(*checksum, changes->transport_sums[lane]);
}

static __rte_always_inline weft_lanes translate(struct weft_tracking *tracking,
						struct weft_batch *batch, weft_lanes lanes,
						const uint16_t *wanted, bool source)
{
	struct weft_headers *headers = &weft_runner(batch)->headers;
	struct changes changes;

	lanes = compute(tracking, headers, lanes, wanted, source, &changes);
	weft_for_each_lane(lane, lanes)
		write_lane(headers, lane, source, &changes);
	weft_marks(batch)->hashed &= ~lanes;
	*(source ? &tracking->leaving_translated : &tracking->arrived_translated) |= lanes;
	return lanes;
}

weft_lanes WEFT_VARIANT(weft_translate_lanes)(struct weft_tracking *tracking,
					      struct weft_batch *batch, weft_lanes lanes,
					      const uint16_t *wanted, enum weft_flow_end end)
{
	return end == WEFT_FLOW_SRC ? translate(tracking, batch, lanes, wanted, true)
				    : translate(tracking, batch, lanes, wanted, false);
}
