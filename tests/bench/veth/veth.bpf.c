/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's XDP programs for veth.py: an IPv4 router and a sink. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define AF_INET 2

char licence[] SEC("license") = "Dual BSD/GPL";

SEC("xdp") int sink(struct xdp_md *frame)
{
	return XDP_DROP;
}

/* By the kernel's own tables. It checks no checksum and no address. */
SEC("xdp") int route(struct xdp_md *frame)
{
	struct ethhdr *ether = (void *)(long)frame->data;
	struct iphdr *ip = (void *)(ether + 1);

	if ((void *)(ip + 1) > (void *)(long)frame->data_end ||
	    ether->h_proto != bpf_htons(ETH_P_IP) || ip->ttl < 2)
		return XDP_PASS;

	struct bpf_fib_lookup path = {.family = AF_INET,
				      .ifindex = frame->ingress_ifindex,
				      .ipv4_src = ip->saddr,
				      .ipv4_dst = ip->daddr};
	if (bpf_fib_lookup(frame, &path, sizeof(path), 0) != BPF_FIB_LKUP_RET_SUCCESS)
		return XDP_PASS;

	const __u32 checksum = ip->check + bpf_htons(0x0100);
	ip->check = checksum + (checksum >= 0xffff);
	ip->ttl--;
	__builtin_memcpy(ether->h_dest, path.dmac, ETH_ALEN);
	__builtin_memcpy(ether->h_source, path.smac, ETH_ALEN);
	return bpf_redirect(path.ifindex, 0);
}
