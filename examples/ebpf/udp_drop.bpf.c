/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Drops untagged UDP to the ports in a table. It does not follow IPv6 extension headers.
 *
 *	bpf attach p0 udp_drop.bpf.o
 *	bpf table add udp_ports 1900
 */
#include <weft/bpf_program.h>

enum {
	IP4 = 0x0800,
	IP6 = 0x86dd,
	UDP = 17
};

WEFT_ARRAY(udp_ports, 65536);

uint32_t udp_drop(const uint8_t *frame, uint32_t length)
{
	const uint8_t *ip = frame + 14;
	uint64_t udp;

	/* Only the first fragment has ports. */
	if (weft_be16(frame + 12) == IP4 && ip[9] == UDP && !(weft_be16(ip + 6) & 0x1fff))
		udp = 14 + (ip[0] & 0xf) * 4;
	else if (weft_be16(frame + 12) == IP6 && ip[6] == UDP)
		udp = 14 + 40;
	else
		return WEFT_BPF_PASS;

	if (udp_ports[weft_be16(frame + udp + 2)] && udp + 4 <= length)
		return WEFT_BPF_DROP;
	return WEFT_BPF_PASS;
}
