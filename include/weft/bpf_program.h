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

/* A program may access this many bytes of `frame`. Those past `length` are undefined. */
#define WEFT_BPF_WINDOW 1536

/* Verdicts are numbered as in XDP. Any other value drops the frame as an error. */
enum weft_bpf_verdict {
	WEFT_BPF_DROP = 1,
	WEFT_BPF_PASS,
	WEFT_BPF_TX, /* The frame leaves by the port that it came in by. */
	WEFT_BPF_REDIRECT, /* Use WEFT_BPF_REDIRECT_TO() to name the port. */
};

/* Sends the frame, as it now is, out of the port with this index. */
#define WEFT_BPF_REDIRECT_TO(port) (WEFT_BPF_REDIRECT | (uint32_t)(uint8_t)(port) << 8)

/* A verdict may be ORed with one band, one TX queue, or both. See <weft/qdisc.h>. */
#define WEFT_BPF_MARK_SHIFT 16
#define WEFT_BPF_URGENT (1u << WEFT_BPF_MARK_SHIFT)
#define WEFT_BPF_BACKGROUND (2u << WEFT_BPF_MARK_SHIFT)
#define WEFT_BPF_TX_QUEUE(queue) (((uint32_t)(queue) + 1) << (WEFT_BPF_MARK_SHIFT + 8))

enum weft_bpf_route {
	WEFT_BPF_ROUTE_FOUND,
	WEFT_BPF_ROUTE_UNRESOLVED, /* `dst_mac` is unknown. Pass the frame to have it resolved. */
	WEFT_BPF_ROUTE_LOCAL,
	WEFT_BPF_ROUTE_NONE, /* There is no route, or the route drops packets. */
};

struct weft_bpf_hop {
	uint8_t dst_mac[6], src_mac[6];
	uint32_t port;
	uint32_t vlan; /* It is 0 for untagged frames. */
	uint32_t mtu;
} __attribute__((aligned(8)));

#ifdef __bpf__

#define WEFT_SECTION(name) __attribute__((section(name), used))

/*
 * These macros declare tables, which start as zeros. Programs that declare the same name share one
 * table, which lasts while any of them is attached. Arrays and counters are read and written in
 * place, as C arrays.
 */
#define WEFT_ARRAY(name, size) uint64_t name[size] WEFT_SECTION("weft.arrays")
#define WEFT_COUNTERS(name, size) uint64_t name[size] WEFT_SECTION("weft.counters")
#define WEFT_PREFIXES(name) struct weft_bpf_handle name WEFT_SECTION("weft.prefixes")

struct weft_bpf_handle {
	uint64_t opaque;
};

/* Several workers run a program at once, so a plain += could lose counts. */
#define weft_count(counter, n) ((void)__sync_fetch_and_add(counter, n))

/* These return the value of the longest prefix that contains the address, or 0. */
uint64_t weft_lookup4(struct weft_bpf_handle *prefixes, const void *address);
uint64_t weft_lookup6(struct weft_bpf_handle *prefixes, const void *address);

/* These look an address up in the routing table `weft_fib`. `flow` picks among equal next hops. */
extern struct weft_bpf_handle weft_fib;
enum weft_bpf_route weft_route4(struct weft_bpf_handle *fib, const void *address, uint32_t flow,
				struct weft_bpf_hop *hop);
enum weft_bpf_route weft_route6(struct weft_bpf_handle *fib, const void *address, uint32_t flow,
				struct weft_bpf_hop *hop);

/* Reads a 16-bit field that is in network order. */
#define weft_be16(at) __builtin_bswap16(*(const uint16_t *)(at))

#endif
