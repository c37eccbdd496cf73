/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads the frames of a port, with what a NIC would say of each. */
#include <stdio.h>
#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_hash_crc.h>
#include <rte_ip.h>

#include "wire.h"

static struct descriptor describe(const uint8_t *frame, uint16_t len)
{
	struct descriptor d = {.len = len};

	/* As on ixgbe, the packet type does not tell of a tag. */
	frame = skip_tag(frame);
	if (!wire.offloads || !(is_ip4(frame) || is_ip6(frame)))
		return d;
	d.ptype = RTE_PTYPE_L2_ETHER | RTE_PTYPE_L4_UDP;
	d.ptype |= is_ip4(frame) ? RTE_PTYPE_L3_IPV4 : RTE_PTYPE_L3_IPV6;
	d.hash = is_ip4(frame) ? rte_hash_crc(frame + 26, 12, 0) : rte_hash_crc(frame + 22, 36, 0);
	d.flags = RTE_MBUF_F_RX_RSS_HASH;
	d.flags |= is_ip4(frame) && rte_raw_cksum(frame + 14, 20) != 0xffff
			   ? RTE_MBUF_F_RX_IP_CKSUM_BAD
			   : RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	return d;
}

void load_traffic(struct traffic *t, const char *path, uint16_t port)
{
	struct {
		uint32_t sec, usec, caplen, len;
	} record;
	struct rte_ether_addr mac;
	uint8_t skipped[SNAP];
	FILE *file = fopen(path, "rb");

	if (!file)
		return; /* a port without a file receives nothing */
	t->stride = 64;
	for (fseek(file, 24, SEEK_SET); fread(&record, sizeof(record), 1, file); t->count++) {
		if (record.len < 60 || record.len > 1518 ||
		    record.caplen != RTE_MIN(record.len, (uint32_t)SNAP))
			die(path, "frames must be 60..1518 bytes with a snap length of 128");
		t->stride = record.len > 64 ? SNAP : t->stride;
		if (!fread(skipped, record.caplen, 1, file))
			die(path, "truncated");
	}
	if (!t->count)
		die(path, "holds no frame");
	t->bytes = aligned_alloc(64, (size_t)t->count * t->stride);
	t->desc = calloc(t->count, sizeof(*t->desc));
	if (!t->bytes || !t->desc || rte_eth_macaddr_get(port, &mac) != 0)
		die(path, "cannot load");
	fseek(file, 24, SEEK_SET);
	for (uint32_t i = 0; i < t->count; i++) {
		uint8_t *frame = t->bytes + (size_t)i * t->stride;

		if (!fread(&record, sizeof(record), 1, file) ||
		    !fread(frame, record.caplen, 1, file))
			die(path, "truncated");
		if (!wire.switched && stamp_of(frame, record.len)->egress != BONDED)
			memcpy(frame, &mac, sizeof(mac));
		t->desc[i] = describe(frame, record.len);
	}
	fclose(file);
}
