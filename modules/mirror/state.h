/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The Linux mirror. A twin is a tap in Linux that stands for one of the engine's interfaces.
 *
 *   workers (stages.c) <-> punt rings <-> the punt thread (punt.c) <-> twins (twin.c)
 *   the engine's tables <- routes.c, hosts.c, links.c <- the netlink thread (follow.c) <- Linux
 *
 * The engine's lock guards all but what workers and the punt thread use. The punt thread never
 * takes that lock, so that no change of tables, however long, holds up a keepalive.
 */
#pragma once

#include <net/if.h>
#include <pthread.h>
#include <stdatomic.h>

#include <rte_ether.h>
#include <rte_ring.h>

#include "base/token_bucket.h"
#include "cli/control.h"
#include "core/core.h"
#include "core/journal.h"
#include "iface/net.h"
#include "mirror/shadow.h"
#include "port/rx_filter.h"

#define WEFT_MAX_TWINS 1024
#define WEFT_MAX_UPPERS 1024
#define WEFT_PUNT_RING_SIZE 1024
#define WEFT_NEXTHOP_COUNTERS 65536
#define WEFT_MIRROR_DEFAULT_RATE 20000
#define WEFT_MIRROR_DEFAULT_BUFFER (64 << 20)

/* Each class of frames for Linux has its own rate and ring, so a flood of one spares the others. */
enum weft_punt_class {
	WEFT_PUNT_LINK,
	WEFT_PUNT_ROUTING,
	WEFT_PUNT_OTHER,
	WEFT_PUNT_CLASSES,
};

/* A packet is copied on its way to or from Linux, so that Linux never keeps an mbuf. */
struct weft_punted_packet {
	uint16_t length, iface;
	uint8_t frame[RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + WEFT_MAX_MTU];
};

/* Packets go one way through `full`, and their buffers come back through `empty`. */
struct weft_punt_ring {
	struct rte_ring *full, *empty;
	struct weft_punted_packet *packets;
};

struct weft_punt {
	struct weft_punt_ring ring;
	_Atomic uint32_t rate; /* The unit is frames a second. */
	struct weft_token_bucket bucket __rte_cache_aligned;
};

struct weft_twin_settings {
	struct weft_mac mac;
	uint16_t mtu;
	bool up;
};

struct weft_twin {
	const char *dev; /* This is the interface's name, or NULL if the slot is free. */
	unsigned iface;
	char name[IFNAMSIZ]; /* Linux knows the twin by this name. */
	int fd; /* It is -1 until the mirror starts, and changes under `files_lock`. */
	uint32_t link; /* This is the twin's index in Linux. */
	struct weft_twin *next_by_link;
	uint32_t flags; /* Netlink last reported these IFF_* flags. */
	bool touched; /* Netlink has reported the twin since its settings were read. */
	bool carrier;
	bool disabled; /* The interface was set down when the two were last compared. */
	bool blocked; /* weft_mirror_block() is in force. */
	bool in_vrf_device; /* The mirror has made it a member of a VRF device in Linux. */
	bool export_due; /* Linux may lack an address that the interface was given in Weft. */
	uint64_t dhcp_until_ms; /* A DHCP answer is awaited until then, unless this is 0. */
	struct weft_twin_settings agreed; /* A side that differs from these has been changed. */
	atomic_bool up;
	_Atomic uint64_t to_linux, from_linux, errors;
};

/* An upper device is one that Linux stacks on others: a macvlan, or a VRF device. */
struct weft_upper {
	uint32_t link; /* This is its index in Linux, or 0 if the slot is free. */
	struct weft_kernel_link info;
	bool running;
	uint8_t generation;
	uint64_t virtual_mac; /* Unless it is 0, this entry is in the `virtual_macs` of `holder`. */
	unsigned holder;
};

struct weft_mirror_settings {
	uint32_t table; /* The default VRF follows this table of Linux's. */
	uint32_t buffer; /* This many bytes of notifications may wait. */
};

struct weft_mirror {
	struct weft *weft;
	const struct weft_log *log;
	struct weft_mirror_settings settings;
	bool running;
	atomic_bool stopping;
	pthread_t punt_thread, netlink_thread;
	int taps; /* This epoll instance watches the twins. */
	int wake; /* This eventfd wakes the netlink thread. */
	int requests; /* This socket serves ioctl(). */

	pthread_mutex_t files_lock; /* The punt thread holds it while it uses the twins' files. */
	struct weft_twin twins[WEFT_MAX_TWINS];
	unsigned twin_end; /* No twin from this slot on is in use. */
	_Atomic unsigned open_twins;
	struct weft_twin *_Atomic by_iface[WEFT_MAX_INTERFACES]; /* Only open twins are here. */
	struct weft_twin *by_link[WEFT_MAX_TWINS]; /* These are the buckets of a hash table. */

	struct weft_punt punts[WEFT_PUNT_CLASSES];
	struct weft_punt_ring outward;
	struct rte_ring
		*dhcp_requests; /* These packets of `outward` wait for the netlink thread. */
	unsigned drop_rate, drop_full, drop_down;
	struct weft_punt_counters {
		uint64_t passed[WEFT_PUNT_CLASSES], limited[WEFT_PUNT_CLASSES];
	} __rte_cache_aligned counters[WEFT_MAX_WORKERS];

	struct weft_mac_set macs[WEFT_MAX_PORTS]; /* Each port receives these for its twins. */
	uint64_t macs_due_ms;
	struct weft_upper uppers[WEFT_MAX_UPPERS];
	unsigned upper_end; /* No upper device from this slot on is in use. */
	bool macvlans_due; /* A macvlan or one of its addresses has changed. */

	struct weft_shadow routes, addresses, neighbors;
	struct weft_shadow exported; /* The mirror has given the twins these addresses. */
	uint32_t address_changes; /* `exported` reflects this count of the engine's. */
	struct weft_shadow tables; /* This maps the numbers of Linux's tables to VRFs. */
	uint32_t prefixes[WEFT_MAX_VRFS + 1]; /* `routes` has this many entries for each VRF. */
	/* These count the routes of each nexthop object. A shared counter only costs a resync. */
	uint32_t nexthop_users[WEFT_NEXTHOP_COUNTERS];
	uint8_t generation; /* It grows with each resync. */
	/* A resync is due while these differ. The netlink thread sets the second to the first. */
	_Atomic uint64_t resyncs_asked, resyncs_answered;
	/* `mirror wait` waits while these differ. */
	_Atomic uint64_t flushes_asked, flushes_answered;
	uint64_t resyncs, overflows, refusals;
	uint64_t over_limits; /* These refusals were due to a full table. */
	struct weft_table_watch watch;
	struct weft_error last_refusal;
	uint64_t quiet_until_ms; /* No refusal is logged before this time. */
};

#define weft_for_each_twin(twin, mirror)                              \
	for (struct weft_twin * (twin) = (mirror)->twins;             \
	     (twin) < (mirror)->twins + (mirror)->twin_end; (twin)++) \
		if ((twin)->dev)

#define weft_for_each_upper(upper, mirror)                                \
	for (struct weft_upper * (upper) = (mirror)->uppers;              \
	     (upper) < (mirror)->uppers + (mirror)->upper_end; (upper)++) \
		if ((upper)->link)

/* life.c: creating a mirror needs no EAL, and opens nothing. */
struct weft_mirror *weft_mirror_create(struct weft *weft, struct weft_error *error);
int weft_mirror_start(struct weft_mirror *mirror, struct weft_error *error);
/* Ends the threads, which need the lock. Call it without the lock, before destroying. */
void weft_mirror_stop(struct weft_mirror *mirror);
void weft_mirror_destroy(struct weft_mirror *mirror);
void weft_mirror_ask_resync(struct weft_mirror *mirror);
/* Counts and logs something that one side has and the other cannot follow. */
void weft_mirror_refuse(struct weft_mirror *mirror, const struct weft_error *error);

/* These are the threads, whose context is the mirror. */
void *weft_mirror_punt(void *context);
void *weft_mirror_follow(void *context);

/* twin.c: a twin that has been added does nothing until it is opened. */
struct weft_twin *weft_twin_add(struct weft_mirror *mirror, const char *dev, const char *name,
				struct weft_error *error);
int weft_twin_open(struct weft_mirror *mirror, struct weft_twin *twin, struct weft_error *error);
void weft_twin_del(struct weft_mirror *mirror, struct weft_twin *twin);
struct weft_twin *weft_twin_of_dev(struct weft_mirror *mirror, const char *dev);
struct weft_twin *weft_twin_of_link(struct weft_mirror *mirror, uint32_t link);
/* Brings each twin and its interface into step, and removes the twins that Linux has lost. */
void weft_twins_reconcile(struct weft_mirror *mirror);

/* settings.c: the first gives a new twin its interface's settings. */
int weft_twin_configure(struct weft_mirror *mirror, struct weft_twin *twin,
			struct weft_error *error);
/* Passes each side's changes to the other. Returns false if the twin has gone from Linux. */
bool weft_twin_reconcile(struct weft_mirror *mirror, struct weft_twin *twin);

/* export.c: the first gives the twins the addresses of `address add`. It says if any changed. */
bool weft_mirror_export(struct weft_mirror *mirror);
void weft_mirror_unexport(struct weft_mirror *mirror, const struct weft_twin *twin);

/* links.c keeps the upper devices. */
void weft_mirror_hear_upper(struct weft_mirror *mirror, const struct weft_kernel_message *message);
struct weft_upper *weft_upper_of_link(struct weft_mirror *mirror, uint32_t link);
/* Returns the twin that a link is, or that it is a macvlan of, or NULL. */
struct weft_twin *weft_twin_under(struct weft_mirror *mirror, uint32_t link);
/* Makes the interfaces route for the MAC addresses of the macvlans that are in use. */
void weft_mirror_follow_macvlans(struct weft_mirror *mirror);
/* Forgets the upper devices that this generation has not heard of, or else `all`. */
void weft_mirror_sweep_uppers(struct weft_mirror *mirror, bool all);

/* vrfs.c: the first returns the VRF that follows a table of Linux's, or 0 if none does. */
unsigned weft_mirror_vrf_of_table(const struct weft_mirror *mirror, uint32_t table);
void weft_mirror_index_vrfs(struct weft_mirror *mirror);
void weft_mirror_forget_vrf(struct weft_mirror *mirror, unsigned vrf);
/* Makes a twin a member of the device for its interface's VRF, if Linux has VRF devices. */
void weft_twin_follow_vrf(struct weft_mirror *mirror, struct weft_twin *twin);
/* Returns the VRF of a twin's interface if Linux does not know of it, and otherwise 0. */
unsigned weft_twin_hidden_vrf(const struct weft_mirror *mirror, const struct weft_twin *twin);

/* rx_macs.c tells the ports which MAC addresses to receive. */
void weft_mirror_follow_macs(struct weft_mirror *mirror, uint64_t now_ms);
void weft_mirror_release_macs(struct weft_mirror *mirror);

/* dhcp.c: the punt thread calls the first, which returns whether it has taken the packet. */
bool weft_mirror_hold_dhcp(struct weft_mirror *mirror, struct weft_punted_packet *packet);
void weft_mirror_follow_dhcp(struct weft_mirror *mirror);
void weft_twin_end_dhcp(struct weft_mirror *mirror, struct weft_twin *twin);

/* stages.c is the workers' side. */
int weft_mirror_attach(struct weft_mirror *mirror, struct weft_error *error);
void weft_mirror_detach(struct weft_mirror *mirror);
/* Drops all that an interface receives, or stops doing so. */
int weft_mirror_block(struct weft_mirror *mirror, const char *dev, bool blocked,
		      struct weft_error *error);
/* This stage gives an IP packet to Linux, if the packet came in by an interface with a twin. */
bool weft_mirror_punt_ip(struct weft_batch *batch, unsigned lane, void *mirror);

/*
 * routes.c and hosts.c put what a message says into a shadow table, and from there into the engine.
 * A route that was `dumped` reaches the engine in the sweep, so that no packet sees half a dump.
 */
void weft_mirror_hear_route(struct weft_mirror *mirror, const struct weft_kernel_message *message,
			    bool dumped);
void weft_mirror_hear_address(struct weft_mirror *mirror,
			      const struct weft_kernel_message *message);
void weft_mirror_hear_neighbor(struct weft_mirror *mirror,
			       const struct weft_kernel_message *message);
/* After a dump, these remove what this generation has not heard of. */
void weft_mirror_sweep_route(struct weft_shadow_entry *entry, void *context);
void weft_mirror_sweep_hosts(struct weft_mirror *mirror);
/* Forgets Linux's routes in a VRF, and leaves the engine's tables as they are. */
void weft_mirror_forget_routes(struct weft_mirror *mirror, unsigned vrf);
/* Takes the addresses and neighbours that Linux gave an interface from the engine. */
void weft_mirror_forget_hosts(struct weft_mirror *mirror, unsigned iface);
/* Returns whether Linux gave the engine this neighbour. `mirror` may be NULL. */
bool weft_mirror_has_neighbor(struct weft_mirror *mirror, const struct weft_neighbor *neighbor);

/* install.c gives the RIB a prefix's routes, in place of those that it had from Linux. */
void weft_mirror_install(struct weft_mirror *mirror, struct weft_shadow_entry *entry);
void weft_mirror_refuse_route(struct weft_mirror *mirror, const struct weft_prefix *prefix,
			      struct weft_error *error);
