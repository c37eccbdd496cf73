/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The one header that an eBPF program needs. Build with `clang -O2 -target bpf -mcpu=v2 -c`.
 * A program is one function, which gets each frame that a port receives and returns a verdict:
 *
 *	uint32_t program(uint8_t *frame, uint32_t length);
 */
#pragma once

#ifdef __bpf__
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
#else
#include <stdint.h>
#endif

/* How far into `frame` a program may read and write. What lies past `length` means nothing. */
#define WEFT_BPF_WINDOW 1536

/* Numbered as in XDP. Any other value drops the frame as an error. */
enum weft_bpf_verdict {
	WEFT_BPF_DROP = 1,
	WEFT_BPF_PASS,
	WEFT_BPF_TX, /* back out of the port that it came from */
	WEFT_BPF_REDIRECT, /* use WEFT_BPF_REDIRECT_TO() */
};

/* Sends the frame, as it now is, out of the port with this index. */
#define WEFT_BPF_REDIRECT_TO(port) (WEFT_BPF_REDIRECT | (uint32_t)(uint8_t)(port) << 8)

/* Marks, to be ORed into a verdict: one band, one TX queue, or both. See <weft/qdisc.h>. */
#define WEFT_BPF_MARK_SHIFT 16
#define WEFT_BPF_URGENT (1u << WEFT_BPF_MARK_SHIFT)
#define WEFT_BPF_BACKGROUND (2u << WEFT_BPF_MARK_SHIFT)
#define WEFT_BPF_TX_QUEUE(queue) (((uint32_t)(queue) + 1) << (WEFT_BPF_MARK_SHIFT + 8))

enum weft_bpf_route {
	WEFT_BPF_ROUTE_FOUND,
	WEFT_BPF_ROUTE_UNRESOLVED, /* `dst_mac` is unknown; pass the frame to have it resolved */
	WEFT_BPF_ROUTE_LOCAL,
	WEFT_BPF_ROUTE_NONE, /* also for routes that drop */
};

struct weft_bpf_hop {
	uint8_t dst_mac[6], src_mac[6];
	uint32_t port;
	uint32_t vlan; /* 0: untagged */
	uint32_t mtu;
} __attribute__((aligned(8)));

#ifdef __bpf__

#define WEFT_SECTION(name) __attribute__((section(name), used))

/*
 * Tables. They start as zeros. Programs that declare one name share one table, which lasts while
 * any of them is attached. Arrays and counters are read and written in place, as C arrays.
 */
#define WEFT_ARRAY(name, size) uint64_t name[size] WEFT_SECTION("weft.arrays")
#define WEFT_COUNTERS(name, size) uint64_t name[size] WEFT_SECTION("weft.counters")
#define WEFT_PREFIXES(name) struct weft_bpf_handle name WEFT_SECTION("weft.prefixes")

struct weft_bpf_handle {
	uint64_t opaque;
};

/* Workers run a program side by side, so a plain += could lose counts. */
#define weft_count(counter, n) ((void)__sync_fetch_and_add(counter, n))

/* The value of the longest prefix that holds the address, or 0. */
uint64_t weft_lookup4(struct weft_bpf_handle *prefixes, const void *address);
uint64_t weft_lookup6(struct weft_bpf_handle *prefixes, const void *address);

/* Asks `weft_fib` where an address leads. Among several next hops, `flow` picks one. */
extern struct weft_bpf_handle weft_fib;
enum weft_bpf_route weft_route4(struct weft_bpf_handle *fib, const void *address, uint32_t flow,
				struct weft_bpf_hop *hop);
enum weft_bpf_route weft_route6(struct weft_bpf_handle *fib, const void *address, uint32_t flow,
				struct weft_bpf_hop *hop);

/* A 16-bit field in network order. */
#define weft_be16(at) __builtin_bswap16(*(const uint16_t *)(at))

#endif
