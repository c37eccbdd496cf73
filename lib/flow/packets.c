/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions gather the fields that rules match on, from a batch's parsed headers. */
#include "flow/packets.h"

#include "base/bits.h"

/* Returns whether a lane has TCP's flags or ICMP's type. */
static bool has_detail(const struct weft_headers *headers, size_t lane)
{
	return weft_proto_has_detail(headers->fields[lane].proto) &&
	       !((headers->later_fragments | headers->truncated) >> lane & 1);
}

void weft_packets_read_extra(struct weft_packets *packets, const struct weft_batch *batch,
			     weft_lanes lanes, uint32_t fields, const uint16_t *vlans)
{
	const struct weft_headers *headers = packets->headers;

	weft_for_each_lane(lane, lanes) {
		const struct weft_ip_fields ip = headers->fields[lane];
		struct weft_extra_fields extra = {0};

		if (fields & WEFT_MATCH_VLAN)
			extra.vlan = rte_cpu_to_be_16(
				vlans && vlans[lane]
					? vlans[lane]
					: weft_find_ip(batch->frame[lane], batch->length[lane])
						  .vlan);
		if (has_detail(headers, lane))
			extra.detail = weft_read_detail(ip.proto, headers->ip[lane] + ip.l4_offset);
		packets->extra[lane] = extra;
	}
}

static void fill_key(struct weft_key *key, const struct weft_headers *headers, size_t lane)
{
	memset(key, 0, sizeof(*key));
	memcpy(key->src, &headers->src[0][lane], sizeof(key->src));
	memcpy(key->dst, &headers->dst[0][lane], sizeof(key->dst));
	for (size_t word = 1; headers->ip6 >> lane & 1 && word < 4; word++) {
		memcpy(&key->src_rest[4 * (word - 1)], &headers->src[word][lane], 4);
		memcpy(&key->dst_rest[4 * (word - 1)], &headers->dst[word][lane], 4);
	}
	key->sport = rte_be_to_cpu_16(headers->ports[lane].src);
	key->dport = rte_be_to_cpu_16(headers->ports[lane].dst);
	key->proto = headers->fields[lane].proto;
	key->dscp = headers->fields[lane].dscp;
	key->flags = WEFT_KEY_IP | (headers->ip6 >> lane & 1) * WEFT_KEY_IP6 |
		     (headers->has_ports >> lane & 1) * WEFT_KEY_PORTS |
		     (headers->later_fragments >> lane & 1) * WEFT_KEY_FRAGMENT;
}

weft_lanes weft_packets_classify(const struct weft_packets *packets, weft_lanes lanes,
				 uint32_t fields, const struct weft_classifier *classifier,
				 void **values)
{
	struct weft_key keys[WEFT_LANES];

	weft_for_each_lane(lane, lanes)
		fill_key(&keys[lane], packets->headers, lane);
	weft_for_each_lane(lane, packets->state ? lanes : 0)
		keys[lane].state = packets->state;
	weft_for_each_lane(lane, fields & WEFT_EXTRA_FIELDS ? lanes : 0) {
		keys[lane].vlan = rte_be_to_cpu_16(packets->extra[lane].vlan);
		keys[lane].detail = packets->extra[lane].detail;
		keys[lane].flags |= has_detail(packets->headers, lane) * WEFT_KEY_DETAIL;
	}
	return weft_classifier_lookup(classifier, keys, lanes, values);
}
