/* SPDX-License-Identifier: BSD-3-Clause */
/* VXLAN (RFC 7348). A tunnel is an Ethernet interface, which routes or is a bridge's member. */
#pragma once

#include <weft/module.h>

#include "iface/fdb.h"
#include "ip/stage.h"

#define WEFT_MAX_TUNNELS 4096
#define WEFT_VXLAN_BUCKETS 4096

enum {
	WEFT_VXLAN_PORT = 4789,
	WEFT_VXLAN_MAX_VNI = (1 << 24) - 1,
	WEFT_VXLAN_SIZE = 8,
	WEFT_VXLAN_VNI_VALID = 0x08,
	WEFT_VXLAN_LONGEST_HEADER = WEFT_L3 + WEFT_IP6_SIZE + WEFT_UDP_SIZE + WEFT_VXLAN_SIZE,
};

/* These are the ECN codepoints of RFC 3168. */
enum {
	WEFT_NOT_ECT,
	WEFT_ECT_1,
	WEFT_ECT_0,
	WEFT_CE,
};

struct weft_vxlan_config {
	uint32_t vni;
	uint16_t port;
	uint16_t underlay; /* This is the interface of the underlay's VRF, or the loopback. */
	struct weft_ip local;
	struct weft_ip remote; /* It has no family if there is none. */
	bool learning;
	struct weft_mac mac; /* If it is all zeros, one is made from the address and the VNI. */
};

enum weft_remote_state {
	WEFT_REMOTE_FREE,
	WEFT_REMOTE_CLAIMED, /* A thread is writing its address. */
	WEFT_REMOTE_READY,
	WEFT_REMOTE_RETIRED, /* Its address is valid, but no more stations may be learnt on it. */
};

/* A remote end. The forwarding database knows it by its index, which is never 0. */
struct weft_remote {
	struct weft_ip ip;
	uint8_t state;
	bool floods; /* It is on the flood list. */
};

struct weft_tunnel {
	struct weft_tunnel *next; /* This is the next tunnel of the hash bucket. */
	struct weft_vxlan_config config;
	uint16_t iface;
	uint16_t vrf; /* This is the underlay's. */
	uint16_t remote_end; /* No remote end has this index, or a higher one. */
	uint16_t only_flooded; /* If the flood list has just one remote end, this is its index. */
	uint8_t header[WEFT_VXLAN_LONGEST_HEADER]; /* It is that of an empty packet to address 0. */
	struct weft_fdb fdb;
	struct weft_remote remotes[WEFT_FDB_TARGETS];
};

/* This is the module's state, and the context of its stages. */
struct weft_tunnels {
	struct weft_router *router;
	struct weft_tunnel *buckets[WEFT_VXLAN_BUCKETS];
	const struct weft_vxlan_stages *stages;
	unsigned count;
	uint64_t next_tidying_ms;
};

/* Plain datagrams take the node. All others come to the endpoint, by way of the local stack. */
struct weft_vxlan_stages {
	struct weft_node input;
	void (*receive)(struct weft_batch *batch, weft_lanes lanes, void *tunnels);
};

extern const struct weft_iface_kind weft_vxlan_kind;
extern const struct weft_noun weft_vxlan_noun;
extern const struct weft_vxlan_stages WEFT_VARIANTS(weft_vxlan_input);
extern const struct weft_node WEFT_VARIANTS(weft_vxlan_output);

static inline unsigned weft_vxlan_bucket(uint32_t vni)
{
	return vni * UINT32_C(0x9e3779b1) / (UINT32_MAX / WEFT_VXLAN_BUCKETS + 1);
}

/* Returns the bytes that go in front of a frame. */
static inline unsigned weft_vxlan_overhead(unsigned family)
{
	return WEFT_L3 + weft_ip_header_size(family) + WEFT_UDP_SIZE + WEFT_VXLAN_SIZE;
}

static inline unsigned weft_ecn_of(const uint8_t *ip)
{
	return ip[1] >> (weft_is_ip4(ip) ? 0 : 4) & WEFT_CE;
}

/* vxlan.c */
int weft_tunnel_add(struct weft_tunnels *tunnels, const char *name,
		    const struct weft_vxlan_config *config, struct weft_error *error);
int weft_tunnel_del(struct weft_tunnels *tunnels, const char *name, struct weft_error *error);

/* remotes.c */
extern const struct weft_fdb_ops weft_tunnel_fdb_ops;
/* Fails unless a tunnel from `local` can have this remote end. */
int weft_remote_check(const struct weft_ip *local, const struct weft_ip *remote,
		      struct weft_error *error);
/* Frees the remote ends that no station is behind any more. */
void weft_remotes_tidy(struct weft_tunnel *tunnel);
/* Notes that a station was heard from a remote end. Workers call it. */
void weft_tunnel_learn(struct weft_tunnel *tunnel, uint64_t mac, const struct weft_ip *remote);

/* too_big.c */
/*
 * Takes a frame that is too long for the tunnel or for its path. If its IP packet may not be
 * fragmented, this drops it, tells the sender, and returns true.
 */
bool weft_tunnel_refuse(const struct weft_tunnel *tunnel, struct weft_batch *batch, unsigned lane,
			unsigned tunnel_max_frame, unsigned path_max_frame);
