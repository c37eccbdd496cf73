/* SPDX-License-Identifier: BSD-3-Clause */
#include "trace/tcpdump.h"

#include <string.h>

#include <rte_ether.h>

#include <weft/port.h>

#include "base/bytes.h"
#include "base/error.h"

enum {
	TYPE_OFFSET = 2 * RTE_ETHER_ADDR_LEN,
};

int weft_tcpdump_compile(const char *text, struct weft_tcpdump_filter *filter,
			 struct weft_error *error)
{
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	int status = 0;

	if (!pcap)
		return weft_fail_memory(error, "a filter");
	text = text ?: "";
	filter->skips_tags = *text && !strstr(text, "vlan") && !strstr(text, "0x8100") &&
			     !strcasestr(text, "0x88a8");
	if (pcap_compile(pcap, &filter->program, text, true, PCAP_NETMASK_UNKNOWN) != 0)
		status = weft_fail(error, EINVAL,
				   "'%.200s' is not a filter (%s); expected tcpdump's syntax", text,
				   pcap_geterr(pcap));
	pcap_close(pcap);
	return status;
}

void weft_tcpdump_free(struct weft_tcpdump_filter *filter)
{
	pcap_freecode(&filter->program);
}

unsigned weft_inner_type_offset(const uint8_t *frame, unsigned length)
{
	unsigned at = TYPE_OFFSET;

	while (at + RTE_VLAN_HLEN + RTE_ETHER_TYPE_LEN <= length &&
	       (weft_get16(frame + at) == RTE_ETHER_TYPE_VLAN ||
		weft_get16(frame + at) == RTE_ETHER_TYPE_QINQ))
		at += RTE_VLAN_HLEN;
	return at;
}

unsigned weft_frame_vlan_id(const uint8_t *frame, unsigned length)
{
	if (length < TYPE_OFFSET + RTE_VLAN_HLEN ||
	    weft_get16(frame + TYPE_OFFSET) != RTE_ETHER_TYPE_VLAN)
		return 0;
	return weft_get16(frame + RTE_ETHER_HDR_LEN) & RTE_ETHER_MAX_VLAN_ID;
}

bool weft_tcpdump_accepts(const struct weft_tcpdump_filter *filter, const struct rte_mbuf *mbuf)
{
	struct pcap_pkthdr header = {.caplen = mbuf->data_len, .len = mbuf->pkt_len};
	const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
	const unsigned type_at =
		filter->skips_tags ? weft_inner_type_offset(frame, mbuf->data_len) : TYPE_OFFSET;
	uint8_t untagged[RTE_ETHER_HDR_LEN + WEFT_MAX_MTU];

	if (type_at == TYPE_OFFSET)
		return pcap_offline_filter(&filter->program, &header, frame);
	header.caplen = RTE_MIN(mbuf->data_len - (type_at - TYPE_OFFSET), sizeof(untagged));
	memcpy(untagged, frame, TYPE_OFFSET);
	memcpy(untagged + TYPE_OFFSET, frame + type_at, header.caplen - TYPE_OFFSET);
	return pcap_offline_filter(&filter->program, &header, untagged);
}
