/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/key.h"

void weft_key_extract(struct weft_key *key, const uint8_t *frame, uint32_t length)
{
	const struct weft_parsed parsed = weft_parse_frame(frame, length);

	memset(key, 0, sizeof(*key));
	key->vlan = parsed.vlan;
	if (!parsed.ip)
		return;

	const uint8_t *src = weft_parsed_source(&parsed);
	const uint8_t *dst = src + weft_parsed_address_size(&parsed);
	const uint8_t *transport = parsed.ip + parsed.payload.start;

	memcpy(key->src, src, sizeof(key->src));
	memcpy(key->dst, dst, sizeof(key->dst));
	if (parsed.ip6) {
		memcpy(key->src_rest, src + sizeof(key->src), sizeof(key->src_rest));
		memcpy(key->dst_rest, dst + sizeof(key->dst), sizeof(key->dst_rest));
	}
	if (parsed.has_ports) {
		key->sport = weft_get16(transport);
		key->dport = weft_get16(transport + 2);
	}
	key->proto = parsed.payload.protocol;
	key->dscp = weft_parsed_dscp(&parsed);
	key->flags = WEFT_KEY_IP | parsed.ip6 * WEFT_KEY_IP6 | parsed.has_ports * WEFT_KEY_PORTS |
		     parsed.payload.later_fragment * WEFT_KEY_FRAGMENT |
		     parsed.truncated * WEFT_KEY_EVASIVE;
	if (weft_proto_has_detail(key->proto) && !parsed.payload.later_fragment &&
	    !parsed.truncated) {
		key->detail = weft_read_detail(key->proto, transport);
		key->flags |= WEFT_KEY_DETAIL;
	}
}
