/* SPDX-License-Identifier: BSD-3-Clause */
/* Filters in tcpdump's syntax, which libpcap compiles and runs. */
#pragma once

#include <pcap/pcap.h>

#include <weft/error.h>

struct weft_tcpdump_filter {
	struct bpf_program program;
	/* A filter that does not mention VLANs is shown each frame as if it had no tags. */
	bool skips_tags;
};

/* A NULL `text` accepts everything. */
int weft_tcpdump_compile(const char *text, struct weft_tcpdump_filter *filter,
			 struct weft_error *error);
void weft_tcpdump_free(struct weft_tcpdump_filter *filter);

bool weft_tcpdump_accepts(const struct weft_tcpdump_filter *filter, const struct rte_mbuf *mbuf);

/* Returns the offset of the EtherType that follows any 802.1Q and 802.1ad tags. */
unsigned weft_inner_type_offset(const uint8_t *frame, unsigned length);
/* Returns the id in a frame's outer 802.1Q tag, or 0 if it has none. */
unsigned weft_frame_vlan_id(const uint8_t *frame, unsigned length);
