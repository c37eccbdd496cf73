/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Loose reverse-path filtering (RFC 3704 2.4): drops untagged IPv4 packets whose source has no
 * route, or a blackhole. A host that has no address yet, as in DHCP, is let through.
 */
#include <weft/bpf_program.h>

uint32_t reverse_path(const uint8_t *frame, uint32_t length)
{
	const uint8_t *source = frame + 14 + 12;
	struct weft_bpf_hop hop;

	if (weft_be16(frame + 12) != 0x0800 || length < 14 + 20 || !*(const uint32_t *)source)
		return WEFT_BPF_PASS;
	if (weft_route4(&weft_fib, source, 0, &hop) == WEFT_BPF_ROUTE_NONE)
		return WEFT_BPF_DROP;
	return WEFT_BPF_PASS;
}
