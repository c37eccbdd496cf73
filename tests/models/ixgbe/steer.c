/* SPDX-License-Identifier: BSD-3-Clause */
/* The VLAN and MAC filters admit a frame. The 5-tuple filters or RSS choose its queue. */
#include "filter.h"
#include "ixgbe.h"

enum {
	FCTRL = 0x5080,
	FCTRL_ALL_MULTICAST = 1 << 8,
	FCTRL_ALL_UNICAST = 1 << 9,
	FCTRL_BROADCAST = 1 << 10,
	VLNCTRL = 0x5088,
	VLNCTRL_FILTER = 1 << 30,
	VFTA = 0xa000,
	MCSTCTRL = 0x5090,
	MCSTCTRL_USE_TABLE = 1 << 2,
	MTA = 0x5200,
	RAL = 0x5400,
	ADDRESSES = 16,
	ADDRESS_VALID_BIT = 63,

	MRQC = 0x5818,
	MRQC_RSS = 1 << 0,
	RETA = 0x5c00,
	RETA_SIZE = 128,
	RSSRK = 0x5c80,

	SAQF = 0xe000,
	DAQF = 0xe200,
	SDPQF = 0xe400,
	FTQF = 0xe600,
	L34T_IMIR = 0xe800,
	FIVE_TUPLE_FILTERS = 128,
	FILTER_ENABLE_BIT = 31,

	ETQF = 0x5128,
	ETHER_TYPE_FILTERS = 8,
	SYNQF = 0xec30,
	FDIRCTRL = 0xee00,
};

static uint8_t *bytes_at(const struct nic *nic, uint32_t offset)
{
	return (uint8_t *)&REG(nic, offset);
}

void ixgbe_reset_address(struct nic *nic)
{
	put_le(bytes_at(nic, RAL), 8, get_le(nic->mac, MAC_SIZE) | BIT(ADDRESS_VALID_BIT));
}

void ixgbe_refuse_unknown_filters(const struct nic *nic, uint32_t offset, uint32_t value)
{
	unsigned index;

	if (offset == FDIRCTRL || (offset == SYNQF && value & 1) ||
	    (in_array(offset, ETQF, 4, ETHER_TYPE_FILTERS, &index) &&
	     value & BIT(FILTER_ENABLE_BIT)))
		die("%s: the filter at register %#x is not modelled", nic->address, offset);
}

bool ixgbe_accepts(const struct nic *nic, const struct frame *frame)
{
	const uint32_t modes = REG(nic, FCTRL);
	const uint64_t mac = get_le(frame->data, MAC_SIZE);
	const unsigned hash = mac >> 36, vlan = get_be16(frame->headers.vlan);

	if (frame->tagged && REG(nic, VLNCTRL) & VLNCTRL_FILTER &&
	    !(bytes_at(nic, VFTA)[vlan / 8] & BIT(vlan % 8)))
		return false;
	for (unsigned i = 0; i < ADDRESSES; i++) {
		const uint64_t entry = get_le(bytes_at(nic, RAL + 8 * i), 8);

		if (entry & BIT(ADDRESS_VALID_BIT) && bits(entry, 0, 48) == mac)
			return true;
	}
	if (!frame_is_multicast(frame))
		return modes & FCTRL_ALL_UNICAST;
	if (modes & FCTRL_ALL_MULTICAST || (frame_is_broadcast(frame) && modes & FCTRL_BROADCAST))
		return true;
	return REG(nic, MCSTCTRL) & MCSTCTRL_USE_TABLE &&
	       bytes_at(nic, MTA)[hash / 8] & BIT(hash % 8);
}

static bool five_tuple_hits(const struct nic *nic, unsigned filter, const struct frame *frame)
{
	static const unsigned protocols[] = {[TCP] = 0, [UDP] = 1, [OTHER] = 3, [FRAGMENT] = 3};
	const uint32_t control = REG(nic, FTQF + 4 * filter);
	/* The register's mask bits are in the order of `enum field`, and set to ignore. */
	const unsigned fields = bits(~control, 25, 5);
	struct headers wanted = {.protocol = bits(control, 0, 2)}, seen = frame->headers;

	memcpy(wanted.src_ip, bytes_at(nic, SAQF + 4 * filter), 4);
	memcpy(wanted.dst_ip, bytes_at(nic, DAQF + 4 * filter), 4);
	memcpy(wanted.src_port, bytes_at(nic, SDPQF + 4 * filter), 2);
	memcpy(wanted.dst_port, bytes_at(nic, SDPQF + 4 * filter) + 2, 2);
	seen.protocol = protocols[frame->transport];
	return control & BIT(FILTER_ENABLE_BIT) && frame->network == IP4 &&
	       headers_match(&wanted, &seen, fields);
}

static struct ixgbe_verdict spread(const struct nic *nic, const struct frame *frame)
{
	/* The first that fits the frame and is enabled in MRQC decides. */
	static const struct hash_type {
		enum network network;
		enum transport transport;
		unsigned enable_bit, reported_as;
	} types[] = {
		{IP4, TCP, 16, 1}, {IP4, UDP, 22, 7}, {IP4, OTHER, 17, 2},
		{IP6, TCP, 21, 3}, {IP6, UDP, 23, 8}, {IP6, OTHER, 20, 5},
	};
	const uint32_t enabled = REG(nic, MRQC) & MRQC_RSS ? REG(nic, MRQC) : 0;

	for (const struct hash_type *type = types; type < types + LENGTH(types); type++) {
		const bool ports = type->transport != OTHER;

		if (type->network != frame->network || !(enabled & BIT(type->enable_bit)) ||
		    (ports && type->transport != frame->transport))
			continue;

		const uint32_t hash = frame_hash(frame, FIELD_ADDRESSES | (ports ? FIELD_PORTS : 0),
						 bytes_at(nic, RSSRK));

		return (struct ixgbe_verdict){bytes_at(nic, RETA)[hash % RETA_SIZE] & 15,
					      type->reported_as, hash};
	}
	return (struct ixgbe_verdict){0};
}

struct ixgbe_verdict ixgbe_steer(const struct nic *nic, const struct frame *frame)
{
	struct ixgbe_verdict verdict = spread(nic, frame);
	int best = -1;

	for (unsigned filter = 0; filter < FIVE_TUPLE_FILTERS; filter++) {
		const int priority = bits(REG(nic, FTQF + 4 * filter), 2, 3);

		if (priority > best && five_tuple_hits(nic, filter, frame)) {
			best = priority;
			verdict.queue = bits(REG(nic, L34T_IMIR + 4 * filter), 21, 7);
		}
	}
	return verdict;
}
