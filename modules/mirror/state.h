/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The Linux mirror.
 *
 *   workers (stages.c) <- lines of copied frames -> the pump (pump.c) <-> taps (twin.c)
 *   the engine's tables <- routes.c, hosts.c <- the follower (follow.c) <- netlink
 *
 * All is under the engine's lock, but for what workers and the pump use. The pump never takes that
 * lock, so that no change of tables, however long, holds up a keepalive.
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
#include "mirror/shadow.h"
#include "port/rx_filter.h"

#define WEFT_MAX_TWINS 1024
#define WEFT_LINE_FRAMES 1024
#define WEFT_MIRROR_RATE 20000 /* the defaults */
#define WEFT_MIRROR_BUFFER (64 << 20)
#define WEFT_TAG_AT (2 * RTE_ETHER_ADDR_LEN) /* in a frame: the VLAN tag, or else the type */

/* Of frames for Linux. Each has its own rate and line, so a flood of one spares the others. */
enum weft_punt_class {
	WEFT_PUNT_LINK,
	WEFT_PUNT_ROUTING,
	WEFT_PUNT_OTHER,
	WEFT_PUNT_CLASSES,
};

/* A copy, so that Linux never keeps an mbuf from the ports. */
struct weft_parcel {
	uint16_t length, vlan;
	uint8_t port;
	uint8_t frame[RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN +
		      WEFT_MAX_MTU]; /* without its VLAN's tag */
};

/* Parcels go one way by `full`, and come back by `empty`. */
struct weft_line {
	struct rte_ring *full, *empty;
	struct weft_parcel *parcels;
};

struct weft_punt {
	struct weft_line line;
	_Atomic uint32_t rate; /* frames a second */
	struct weft_token_bucket bucket __rte_cache_aligned;
};

struct weft_twin_settings {
	struct weft_mac mac;
	uint16_t mtu;
	bool up;
};

struct weft_twin {
	char dev[WEFT_NAME_SIZE]; /* "" if not in use */
	char port_name[WEFT_NAME_SIZE];
	char name[IFNAMSIZ]; /* in Linux */
	uint8_t port;
	uint16_t vlan;
	int fd; /* -1 until the mirror starts; changed under `files_lock` too */
	uint32_t link; /* the kernel's index */
	uint32_t flags; /* IFF_*, as netlink last told */
	bool touched; /* netlink has told of it since its settings were read */
	bool carrier;
	bool blocked; /* weft_mirror_block() is in force. */
	struct weft_twin_settings agreed; /* a side that differs from these has been changed */
	atomic_bool up;
	_Atomic uint64_t to_linux, from_linux, errors;
};

struct weft_mirror_settings {
	uint32_t table; /* the kernel's */
	uint32_t buffer; /* bytes of notifications that may wait */
};

struct weft_mirror {
	struct weft *weft;
	const struct weft_log *log;
	struct weft_mirror_settings settings;
	bool running;
	atomic_bool stopping;
	pthread_t pump, follower;
	int taps; /* an epoll instance */
	int wake; /* an eventfd, for the follower */
	int requests; /* a socket, for ioctl() */

	pthread_mutex_t files_lock; /* the pump's, while it uses the twins' files */
	struct weft_twin twins[WEFT_MAX_TWINS];
	unsigned twin_end; /* none is in use from here on */
	_Atomic unsigned open_twins;
	struct weft_twin *_Atomic by_vlan[WEFT_MAX_PORTS][RTE_ETHER_MAX_VLAN_ID + 1];

	struct weft_punt punts[WEFT_PUNT_CLASSES];
	struct weft_line outward;
	unsigned drop_rate, drop_full, drop_down; /* reasons */
	struct weft_punt_counters {
		uint64_t passed[WEFT_PUNT_CLASSES], limited[WEFT_PUNT_CLASSES];
	} __rte_cache_aligned counters[WEFT_MAX_WORKERS];

	struct weft_mac_set groups[WEFT_MAX_PORTS]; /* Each port has joined these for its twins. */
	uint64_t groups_due_ms;

	struct weft_shadow routes, addresses, neighbors;
	uint8_t generation;
	/* A resync is due while these differ. The follower sets the second to the first. */
	_Atomic uint64_t resyncs_asked, resyncs_answered;
	/* The same for reading the notifications that wait. */
	_Atomic uint64_t flushes_asked, flushes_answered;
	uint64_t resyncs, overflows, refusals;
	struct weft_error last_refusal;
	uint64_t quiet_until_ms; /* refusals are logged once in a while */
};

#define weft_for_each_twin(twin, mirror)                              \
	for (struct weft_twin * (twin) = (mirror)->twins;             \
	     (twin) < (mirror)->twins + (mirror)->twin_end; (twin)++) \
		if ((twin)->dev[0])

/* life.c. Creating needs no EAL, and opens nothing. */
struct weft_mirror *weft_mirror_create(struct weft *weft, struct weft_error *error);
int weft_mirror_start(struct weft_mirror *mirror, struct weft_error *error);
void weft_mirror_destroy(struct weft_mirror *mirror);
void weft_mirror_ask_resync(struct weft_mirror *mirror);
/* Counts, and tells of, what Linux has and the engine cannot follow. */
void weft_mirror_refuse(struct weft_mirror *mirror, const struct weft_error *error);

/* twin.c. A twin that has been added does nothing until it is opened. */
struct weft_twin *weft_twin_add(struct weft_mirror *mirror, const char *dev, const char *name,
				struct weft_error *error);
int weft_twin_open(struct weft_mirror *mirror, struct weft_twin *twin, struct weft_error *error);
void weft_twin_del(struct weft_mirror *mirror, struct weft_twin *twin);
struct weft_twin *weft_twin_of_dev(struct weft_mirror *mirror, const char *dev);
struct weft_twin *weft_twin_of_link(struct weft_mirror *mirror, uint32_t link);
/* Brings each twin and its interface into step, or removes it if that has gone. */
void weft_twins_reconcile(struct weft_mirror *mirror);

/* groups.c */
void weft_mirror_follow_groups(struct weft_mirror *mirror, uint64_t now_ms);
void weft_mirror_leave_groups(struct weft_mirror *mirror);

/* stages.c */
int weft_mirror_attach(struct weft_mirror *mirror, struct weft_error *error);
void weft_mirror_detach(struct weft_mirror *mirror);
/* While a VLAN's twin is down, all that the VLAN receives is dropped. */
int weft_mirror_block(struct weft_mirror *mirror, const char *dev, bool blocked,
		      struct weft_error *error);

/* The threads, whose context is the mirror. */
void *weft_mirror_pump(void *context);
void *weft_mirror_follow(void *context);

/*
 * routes.c and hosts.c: what a message says goes into the shadow and on to the engine. The second
 * step of a route that was `dumped` waits for the sweep, so that no packet sees half a dump.
 */
void weft_mirror_hear_route(struct weft_mirror *mirror, const struct weft_kernel_message *message,
			    bool dumped);
void weft_mirror_hear_address(struct weft_mirror *mirror,
			      const struct weft_kernel_message *message);
void weft_mirror_hear_neighbor(struct weft_mirror *mirror,
			       const struct weft_kernel_message *message);
/* After a dump, these remove what this generation has not heard of. */
void weft_mirror_sweep_route(struct weft_shadow_entry *entry, void *mirror);
void weft_mirror_sweep_hosts(struct weft_mirror *mirror);
/* Takes a twin's addresses and neighbours from the engine. */
void weft_mirror_forget_hosts(struct weft_mirror *mirror, const struct weft_twin *twin);

/* These return whether Linux gave the engine this route or neighbour. `mirror` may be NULL. */
bool weft_mirror_has_route(struct weft_mirror *mirror, const struct weft_prefix *prefix);
bool weft_mirror_has_neighbor(struct weft_mirror *mirror, const struct weft_neighbor *neighbor);
