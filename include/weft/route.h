/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Routes. A prefix may have several, and the best one that is alive forwards: a local route first,
 * then the lowest metric, then by source. Changes take effect without stopping a worker.
 */
#pragma once

#include <weft/addr.h>
#include <weft/stage.h>

WEFT_BEGIN_API

#define WEFT_MAX_NEXTHOPS 64 /* The limit is for one route. */
/* The limit is on distinct sets of ECMP or backup next hops. */
#define WEFT_MAX_NEXTHOP_GROUPS 16384
#define WEFT_MAX_ROUTES_PER_PREFIX 64 /* Routes that come from addresses do not count. */

/* A next hop is a gateway (`via`), a bare MAC address as in l3fwd (`lladdr`), or else the link. */
struct weft_nexthop {
	const char *dev; /* NULL means the interface whose subnet holds `via`. */
	/* It may be of either family. With `dev`, it need not lie in a subnet. */
	struct weft_ip via;
	struct weft_mac lladdr;
	uint16_t weight; /* This is its share of the flows, from 1 to 256. 0 means 1. */
	bool dead; /* Weft reports here that its link is down, or its gateway does not answer. */
	uint64_t reserved[1];
};

enum weft_route_type {
	WEFT_ROUTE_UNICAST,
	WEFT_ROUTE_BLACKHOLE, /* Packets are dropped silently. */
	WEFT_ROUTE_UNREACHABLE, /* Packets are dropped with "host unreachable" or "no route". */
	WEFT_ROUTE_PROHIBIT, /* Packets are dropped with "administratively prohibited". */
	/* These come and go with addresses. The last two may also be added, with no next hop. */
	WEFT_ROUTE_CONNECTED,
	WEFT_ROUTE_LOCAL,
	WEFT_ROUTE_BROADCAST,
};

/* With equal metrics, an address's route is preferred to a static one, and that to Linux's. */
enum weft_route_source {
	WEFT_ROUTE_STATIC,
	WEFT_ROUTE_FROM_LINUX,
	WEFT_ROUTE_FROM_ADDRESS, /* Only adding an address makes such a route. */
};

/* The VRF, the prefix, the source and the metric together identify a route. */
struct weft_route {
	struct weft_prefix prefix;
	enum weft_route_type type;
	unsigned nexthop_count; /* Several next hops share the flows by hash. */
	const struct weft_nexthop *nexthops;
	uint32_t metric;
	enum weft_route_source source;
	bool backup; /* When reported, this says that another route to the prefix is forwarding. */
	/* In a load, this route does not replace an earlier one of the same identity. */
	bool if_absent;
	/* NULL means the default VRF. A `dev` in another VRF leaks the route there. */
	const char *vrf;
	uint64_t reserved[1];
};

int weft_route_add(struct weft *weft, const struct weft_route *route, struct weft_error *error);
/*
 * Adds a route, or changes it atomically. If it adds one of metric 0, that takes the place of those
 * that weft_route_load() gave a metric.
 */
int weft_route_replace(struct weft *weft, const struct weft_route *route, struct weft_error *error);
/* Removes every static route to the prefix or, if it has none, those from Linux. */
int weft_route_del(struct weft *weft, const struct weft_prefix *prefix, struct weft_error *error);
/* Removes the one route of this identity. */
int weft_route_remove(struct weft *weft, const struct weft_route *route, struct weft_error *error);

/*
 * Gives many prefixes new static routes in place of their old ones, all or none. `next` fills in a
 * route and returns 1, or returns 0 at the end, or fails. What the route points to must last until
 * `next` is called again. No packet sees any of them before the last has been accepted; a failure
 * is about the last one given. `next` runs on the caller's thread, and must not change the engine.
 */
int weft_route_load(struct weft *weft,
		    int (*next)(struct weft_route *, void *context, struct weft_error *),
		    void *context, struct weft_error *error);

/* Visits the route that packets to `ip` take. Fails with -ENETUNREACH if there is none. */
int weft_route_get(struct weft *weft, const struct weft_ip *ip,
		   int (*visit)(const struct weft_route *, void *context), void *context,
		   struct weft_error *error);

/* Visits the routes to exactly this prefix, best first. Returns 0 if there is none. */
int weft_route_find(struct weft *weft, const struct weft_prefix *prefix,
		    int (*visit)(const struct weft_route *, void *context), void *context);

/*
 * Visits routes in order of address, then length. Here and below, WEFT_NO_FAMILY means both
 * families, IPv4 first.
 */
int weft_route_walk(struct weft *weft, enum weft_family family,
		    int (*visit)(const struct weft_route *, void *context), void *context);

struct weft_route_usage {
	size_t routes;
	size_t bytes;
	uint64_t reserved[2];
};

/* Adds up all VRFs. */
void weft_route_usage_get(struct weft *weft, enum weft_family family,
			  struct weft_route_usage *usage);

#define WEFT_MAX_VRFS 4095 /* The default VRF does not count. */

/*
 * A VRF is a routing table of its own, for the interfaces whose master it is. It is an interface
 * too, which holds addresses for that VRF as `lo` does for the default one.
 */
struct weft_vrf {
	const char *name;
	uint32_t table; /* The Linux mirror follows this table of the kernel's, unless it is 0. */
	unsigned members; /* A walk reports this, and the number of routes. */
	size_t routes;
	uint64_t reserved[4];
};

int weft_vrf_add(struct weft *weft, const struct weft_vrf *vrf, struct weft_error *error);
/* Its routes and addresses go with it. It fails while the VRF has members or endpoints. */
int weft_vrf_del(struct weft *weft, const char *name, struct weft_error *error);
int weft_vrf_walk(struct weft *weft, int (*visit)(const struct weft_vrf *, void *context),
		  void *context);

/*
 * Of the calls above, those without a struct weft_route use the default VRF. These take a VRF's
 * name.
 */
int weft_vrf_route_del(struct weft *weft, const char *vrf, const struct weft_prefix *prefix,
		       struct weft_error *error);
int weft_vrf_route_get(struct weft *weft, const char *vrf, const struct weft_ip *ip,
		       int (*visit)(const struct weft_route *, void *context), void *context,
		       struct weft_error *error);
/* Visits the routes within a prefix, or with `exact` only those to the prefix itself. */
int weft_vrf_route_walk(struct weft *weft, const char *vrf, const struct weft_prefix *within,
			bool exact, int (*visit)(const struct weft_route *, void *context),
			void *context, struct weft_error *error);

struct weft_route_path {
	uint16_t interface; /* This is the index of the egress interface. */
	uint16_t vlan, mtu;
	uint8_t port;
	bool resolved; /* The neighbour is known and its link is up, so `destination` is valid. */
	struct weft_mac source, destination;
	uint64_t reserved[2];
};

/*
 * A stage calls this to look an address up in the VRF of one of its lanes. `hash` chooses among
 * equal paths. It fills in `path` for WEFT_ROUTE_UNICAST. Without a route it returns UNREACHABLE.
 */
enum weft_route_type weft_route_lookup(struct weft_batch *batch, unsigned lane,
				       const struct weft_ip *ip, uint32_t hash,
				       struct weft_route_path *path);

WEFT_END_API
