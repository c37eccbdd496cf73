/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An input is a byte of options, and then a VXLAN datagram from its UDP length on. It goes to a
 * bridged tunnel twice: plain, for vxlan-input, and with an IP option, for the endpoint. The same
 * frames must come out, and the packets must add up.
 */
#include <string.h>

#include <rte_ip.h>
#include <rte_jhash.h>

#include "../unit/router/rig.h"
#include "core/core.h"
#include "fuzz.h"

enum {
	SKIPPED = 4, /* The UDP ports are not part of the input. */
	LONGEST = 1400,
};

static struct rig *rig;

void fuzz_prepare(void)
{
	demand(rig_eal(NULL) == 0, "there is no pool");
	rig = rig_open((struct rig_options){0});
	rig_run(rig, "bridge add br0 ageing 0");
	rig_run(rig, "vxlan add four id 1 local " ROUTER4 " remote " HOST4);
	rig_run(rig, "vxlan add six id 1 local " ROUTER6 " remote " HOST6);
	rig_run(rig, "interface set four master br0");
	rig_run(rig, "interface set six master br0");
	rig_run(rig, "interface set p1 master br0");
}

/* Returns a digest of the frames that the bridge's port sends. */
static uint32_t play(uint8_t options, const uint8_t *data, size_t size, bool plain)
{
	static struct frame frame;
	const bool ip6 = options & 4;
	uint32_t digest = 0;

	frame_of(&frame, (struct packet){ip6 ? HOST6 : HOST4, ip6 ? ROUTER6 : ROUTER4,
					 .destination_port = 4789, .size = size - SKIPPED,
					 .options = plain ? NULL
						    : ip6 ? "\x11\0\1\4\0\0\0\0"
							  : "\1\1\1\1",
					 .options_size = plain ? 0
							 : ip6 ? 8
							       : 4,
					 .extension = IPPROTO_DSTOPTS});

	uint8_t *udp = frame.bytes + frame.length - size - SKIPPED;

	memcpy(udp + SKIPPED, data, size);
	if (options & 8)
		put16(udp + SKIPPED, size + SKIPPED);
	if (options & 16) {
		const uint8_t *addresses = frame.bytes + L3 + (ip6 ? 8 : 12);

		put16(udp + 6, 0);

		uint32_t sum = rte_be_to_cpu_16(rte_raw_cksum(udp, size + SKIPPED)) +
			       rte_be_to_cpu_16(rte_raw_cksum(addresses, ip6 ? 32 : 8)) +
			       IPPROTO_UDP + size + SKIPPED;

		sum = (sum & 0xffff) + (sum >> 16);
		put16(udp + 6, (uint16_t) ~(sum + (sum >> 16)) ?: 0xffff);
	}
	(ip6 ? damaged : changed)(&frame, L3 + 1, (options & 3) << (ip6 ? 4 : 0));
	rig_exchange(rig, padded(&frame, 0));
	for (unsigned n = 0; n < rig->sent_count; n++)
		if (rig->sent[n].port == 1)
			digest += rte_jhash(rig->sent[n].bytes, rig->sent[n].length, 1);
	return digest;
}

void fuzz(const uint8_t *data, size_t size)
{
	if (size <= SKIPPED || size > LONGEST)
		return;
	/* The control thread must not send anything of its own meanwhile. */
	weft_lock(rig->weft);
	demand(play(data[0], data + 1, size - 1, true) == play(data[0], data + 1, size - 1, false),
	       "vxlan-input and the endpoint disagree");

	const struct weft_totals totals = rig_totals(rig);

	demand(totals.received + totals.generated == totals.sent + totals.delivered +
							     totals.merged + totals.held +
							     totals.dropped,
	       "the packets do not add up");
	weft_unlock(rig->weft);
}
