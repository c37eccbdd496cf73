/* SPDX-License-Identifier: BSD-3-Clause */
/* An interface is a port, a VLAN, the loopback, or of a kind that a module adds. */
#pragma once

#include <weft/interface.h>

#include "base/addr.h"
#include "pipeline/pipeline.h"

#define WEFT_LOOPBACK WEFT_MAX_PORTS /* The interface `lo` has this index. */

struct weft_fdb_ops;
struct weft_net;

/* This is what workers need to know of a link. It is one word, so that it changes atomically. */
union weft_link_state {
	struct {
		struct weft_mac mac; /* It is all zeros until the device has been probed. */
		uint16_t mtu : 14;
		uint16_t up : 1; /* The interface is enabled, and has a carrier. */
		uint16_t promiscuous : 1;
	};
	uint64_t word;
};

/* Each kind of interface has one of these tables. Operations that it does not need are NULL. */
struct weft_iface_kind {
	const char *name;
	/* Checks new settings, stores them, and calls weft_iface_set_link(). */
	int (*set)(struct weft_net *net, unsigned index, bool down, unsigned mtu,
		   struct weft_error *error);
	/* Runs when the parent's link has changed, and calls weft_iface_set_link(). */
	void (*follow_parent)(struct weft_net *net, unsigned index);
	/* Adds what workers have not counted. */
	void (*add_counters)(struct weft_net *net, unsigned index, struct weft_interface *info);

	/* A kind that can be a master has these three. `admit` may refuse, and changes nothing. */
	int (*admit)(struct weft_net *net, unsigned index, unsigned member,
		     struct weft_error *error);
	void (*join)(struct weft_net *net, unsigned index, unsigned member);
	void (*leave)(struct weft_net *net, unsigned index, unsigned member);
	/* Runs when a member's link may have changed. */
	void (*follow_member)(struct weft_net *net, unsigned index, unsigned member);

	bool carries_vlans; /* It may be the parent of VLANs, as a port may. */
	bool switches; /* Its members must receive frames for every MAC address. */
	const struct weft_fdb_ops *fdb; /* The `fdb` commands use these. */
};

struct weft_addresses {
	unsigned count;
	struct weft_iface_address {
		struct weft_prefix prefix;
		bool routeless;
		bool no_dad;
		bool duplicate; /* Another node has it, so the router does not use it. */
		bool joined; /* Its solicited-node group has been queued for an MLD report. */
		uint8_t announced; /* This many of the messages that announce it have been sent. */
		uint64_t due_ms; /* The next of those is due at this time. */
	} list[];
};

/* An entry of a parent's `vlans` table is an interface's index with these flags, or 0. */
enum {
	WEFT_VLAN_IFACE = 0x1fff,
	WEFT_VLAN_IN_VRF = 0x2000,
	WEFT_VLAN_DOWN = 0x4000,
};

/* The struct is never freed, so a queued packet may safely name a deleted interface. */
struct weft_iface {
	/* Workers read these members, which fill one cache line. */
	union weft_link_state link;
	/*
	 * It and its VLANs also route for these MAC addresses, such as VRRP's. An entry has its
	 * VLAN id in the top 16 bits. The list ends with 0, is replaced under RCU, and is NULL if
	 * empty.
	 */
	uint64_t *virtual_macs;
	struct weft_addresses *addresses; /* The list is replaced under RCU, and NULL if empty. */
	uint16_t *vlans; /* The table is indexed by VLAN id, and NULL before the first VLAN. */
	uint16_t vlan; /* Frames leave with this VLAN id, unless it is 0. */
	uint16_t vrf;
	uint8_t port; /* Frames leave by this port, or by `output_node` if it is WEFT_NO_PORT. */
	uint8_t output_node;
	uint8_t master_node; /* If it is not 0, this node of the master takes all that comes in. */
	uint16_t taken_vlans; /* This many of its VLANs have a `master_node`. */
	uint16_t parent, master; /* Each is WEFT_NO_IFACE if there is none. */
	bool moving; /* It is being set up or moved, and takes no IP packets meanwhile. */
	bool loopback; /* It only holds addresses, and no packet leaves by it. */
	void *state; /* This belongs to the interface's kind. */
	void *membership; /* This belongs to the master's kind. It is NULL without `master_node`. */

	/* The rest belongs to the control thread. */
	bool down; /* The user has disabled it. */
	bool deleting; /* Housekeeping runs during a long deletion, and must leave it alone. */
	uint16_t own_mtu; /* If this is 0, the interface has its parent's MTU. */
	uint16_t children;
	uint16_t members;
	uint16_t next_by_name;
	uint32_t first_neighbor, last_neighbor; /* The list has the newest first. */
	uint32_t learnt_count, incomplete_count;
	uint64_t flaps; /* Its link has gone down this many times. */
	uint64_t logged_flaps, quiet_until_ms;
	bool logged_down; /* The last line in the log says that its link is down. */
	uint32_t member_ports; /* A bond's frames use this set of ports. */
	const struct weft_iface_kind *kind; /* It is NULL while the index is not in use. */
	char name[WEFT_NAME_SIZE];
} __rte_cache_aligned;

/* Makes an entry for `virtual_macs`. */
static inline uint64_t weft_virtual_mac(const void *mac, uint16_t vlan)
{
	uint64_t entry = (uint64_t)vlan << 48;

	memcpy(&entry, mac, sizeof(struct weft_mac));
	return entry;
}

static inline bool weft_virtual_macs_have(const uint64_t *macs, const void *mac, uint16_t vlan)
{
	for (const uint64_t entry = weft_virtual_mac(mac, vlan); macs && *macs; macs++)
		if (*macs == entry)
			return true;
	return false;
}

/* Logs the links that have changed, as far as the rate allows. Housekeeping calls it. */
void weft_ifaces_log(struct weft_net *net, uint64_t now_ms);

/* Returns the index, or fails. */
int weft_iface_find(const struct weft_net *net, const char *name, struct weft_error *error);
/* Fails unless a new interface may have this name. */
int weft_iface_check_name(const struct weft_net *net, const char *name, struct weft_error *error);

/*
 * Adds an interface with a dead link, and returns its index. `model` gives its kind, parent, port
 * and VLAN id. A model without a parent, whose `port` is valid, gets that port's index.
 */
int weft_iface_add(struct weft_net *net, const char *name, const struct weft_iface *model,
		   struct weft_error *error);
/* Removes an interface with its children, and all that refers to them. */
void weft_iface_del(struct weft_net *net, unsigned index);
/* Fails unless the interface may have this master, which may be WEFT_NO_IFACE. */
int weft_iface_check_master(struct weft_net *net, unsigned index, unsigned master,
			    struct weft_error *error);
/* The master must have been checked. If memory runs out, the interface loses its addresses too. */
int weft_iface_set_master(struct weft_net *net, unsigned index, unsigned master,
			  struct weft_error *error);
/* While this is on, an interface that is added or changes its master takes no packets. */
void weft_ifaces_hold_input(struct weft_net *net, bool hold);
/*
 * Gives a member's frames to a node of its master, or with 0 and NULL takes them back. When this
 * returns, no worker goes by the old setting.
 */
void weft_iface_divert(struct weft_net *net, unsigned index, unsigned node, void *membership);
/* Checks and stores what a kind's `set` was given. `usual_mtu` applies if `mtu` is 0. */
int weft_iface_configure(struct weft_net *net, unsigned index, bool down, unsigned mtu,
			 unsigned usual_mtu, struct weft_error *error);
/* Returns the index of an interface that must be of this kind, or fails. */
int weft_iface_find_kind(const struct weft_net *net, const char *name,
			 const struct weft_iface_kind *kind, struct weft_error *error);
/* Fails for `lo` and for a VRF, where a stage or a capture would see nothing. */
int weft_iface_check_crossed(const struct weft_net *net, unsigned index, struct weft_error *error);
/* Fails if the interface has members or VLANs. */
int weft_iface_check_unused(const struct weft_net *net, unsigned index, struct weft_error *error);
/* Brings adjacencies, next-hop groups and children into step with the new link. */
void weft_iface_set_link(struct weft_net *net, unsigned index, union weft_link_state link);
/* Fills in the public description, with the counters of all workers. */
void weft_iface_describe(struct weft_net *net, unsigned index, struct weft_interface *info);

static inline union weft_link_state weft_iface_link(const struct weft_iface *iface)
{
	return (union weft_link_state){.word = weft_observe(iface->link.word)};
}

/* The address comes from the MAC address (RFC 4291 appendix A), and has no family without one. */
static inline struct weft_ip weft_iface_link_local(const struct weft_iface *iface)
{
	const struct weft_mac mac = weft_iface_link(iface).mac;
	const uint8_t *b = mac.bytes;

	if (weft_mac_is_zero(&mac))
		return (struct weft_ip){0};
	return (struct weft_ip){
		WEFT_IP6, {0xfe, 0x80, [8] = b[0] ^ 2, b[1], b[2], 0xff, 0xfe, b[3], b[4], b[5]}};
}

static inline unsigned weft_address_count(const struct weft_addresses *addresses)
{
	return addresses ? addresses->count : 0;
}

/* Returns the entry of an address that the interface was given, or NULL. */
static inline const struct weft_iface_address *weft_iface_lists(const struct weft_iface *iface,
								const struct weft_ip *ip)
{
	const struct weft_addresses *addresses = weft_observe(iface->addresses);

	for (unsigned n = 0; n < weft_address_count(addresses); n++)
		if (weft_ip_equal(&addresses->list[n].prefix.ip, ip))
			return &addresses->list[n];
	return NULL;
}

/* Returns whether the interface answers for an address. */
static inline bool weft_iface_owns(const struct weft_iface *iface, const struct weft_ip *ip)
{
	const struct weft_iface_address *listed = weft_iface_lists(iface, ip);
	const struct weft_ip link_local = weft_iface_link_local(iface);

	return listed ? !weft_observe(listed->duplicate) : weft_ip_equal(&link_local, ip);
}
