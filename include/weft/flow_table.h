/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flow tables: state for each connection, which any worker can find and add without a lock.
 *
 * A flow has two keys, one for the packets of each direction, so it does not matter which worker
 * either direction reaches. A flow that a stage has found stays readable until the end of the
 * batch. Several workers may use one flow at once, so give each direction fields of its own, or
 * use atomic operations. The engine's housekeeping expires flows, with or without traffic.
 */
#pragma once

#include <weft/flow.h>

WEFT_BEGIN_API

#define WEFT_MAX_FLOWS 32000000 /* in one table */
#define WEFT_MAX_FLOW_STATE 992 /* bytes */
#define WEFT_FLOW_TIMERS 32
#define WEFT_MAX_FLOW_TIMEOUT (14 * 24 * 3600) /* seconds */

struct weft_flow_table;
struct weft_flow;

/* All is in network order, as in struct weft_headers. IPv4 has only word 0 of each address. */
struct weft_flow_key {
	uint32_t src[4], dst[4];
	struct weft_l4_ports ports;
	uint8_t proto;
	uint8_t family; /* enum weft_family */
	uint16_t zone; /* It keeps equal addresses apart, such as those of two VRFs. */
};

/* Each flow runs on one of its table's timers, which it may change. */
struct weft_flow_timer {
	uint32_t seconds; /* A flow expires when it has been idle for longer. 0 means never. */
	bool evictable; /* When the table is full, such a flow gives way to a new one. */
};

struct weft_flow_table_config {
	uint32_t limit;
	uint32_t highest_limit; /* Address space is set aside for this many; 0 means `limit`. */
	uint32_t state_size; /* A flow with up to 32 bytes of state fits one cache line. */
	struct weft_flow_timer timers[WEFT_FLOW_TIMERS];
	/*
	 * Optional. It runs under the engine's lock for each flow that has ended in any way, once
	 * no worker can be using it. It must be brief.
	 */
	void (*release)(struct weft_flow *flow, void *context);
	void *context;
	uint64_t reserved[4];
};

int weft_flow_table_create(struct weft *weft, const struct weft_flow_table_config *config,
			   struct weft_flow_table **created, struct weft_error *error);
/* Releases every flow. No stage may still be using the table. NULL is allowed. */
void weft_flow_table_destroy(struct weft_flow_table *table);

/*
 * Existing flows stay, even if there are more than the new limit. A higher limit may need a
 * larger index. While that is built, lookups and insertions go on under the old limit.
 */
int weft_flow_table_set_limit(struct weft_flow_table *table, uint32_t limit,
			      struct weft_error *error);
/* It applies to existing flows too. */
int weft_flow_table_set_timer(struct weft_flow_table *table, unsigned number,
			      struct weft_flow_timer timer, struct weft_error *error);

struct weft_flow_table_stats {
	uint64_t flows, limit;
	uint64_t inserted, expired, evicted;
	uint64_t refused; /* These insertions failed because the table was full. */
	uint64_t bytes; /* The table has used this much memory so far. */
	uint64_t reserved[4];
};

void weft_flow_table_get_stats(struct weft_flow_table *table, struct weft_flow_table_stats *stats);

/*
 * Visits the flows while the workers go on, until `visit` returns other than 0. A flow may be
 * removed during its visit. It must not be used after a call that may let housekeeping run.
 */
int weft_flow_table_walk(struct weft_flow_table *table,
			 int (*visit)(struct weft_flow *flow, void *context), void *context,
			 struct weft_error *error);
/* Returns once every flow that had ended before the call has been released. */
void weft_flow_table_drain(struct weft_flow_table *table);

/* The rest are for stages. Those that take no batch may also be called under weft_lock(). */

/* The sets hold only lanes that were asked for. */
struct weft_flows {
	weft_lanes found;
	weft_lanes replies; /* These matched their flow's second key. */
	weft_lanes touched; /* The timers of these flows were restarted within this second. */
	uint64_t reserved;
	struct weft_flow *flow[WEFT_LANES]; /* Lanes that were not asked for keep their pointers. */
	uint8_t timer[WEFT_LANES];
};

/*
 * Finds the flows of a batch by the columns of weft_parse(), and restarts no timer. Later fragments
 * and frames that are not IP have no flow. `zones` is a column, or NULL for zone 0.
 */
void weft_flow_lookup(struct weft_flow_table *table, struct weft_batch *batch, weft_lanes lanes,
		      const uint16_t *zones, struct weft_flows *flows);

/*
 * Does the same, restarts the timers of the flows that it finds, and inserts the missing ones with
 * zeroed state. Returns the lanes that made a flow. A lane is not `found` if there was no room.
 */
weft_lanes weft_flow_track(struct weft_flow_table *table, struct weft_batch *batch,
			   weft_lanes lanes, const uint16_t *zones, unsigned timer,
			   struct weft_flows *flows);

/* Returns NULL if no flow has this key. `reply` may be NULL. */
struct weft_flow *weft_flow_find(struct weft_flow_table *table, const struct weft_flow_key *key,
				 bool *reply);

/*
 * Adds a flow with a copy of `state`, or with zeros for NULL. The second key is `reply`, or for
 * NULL the reverse of `key`; only IPv4 may have another, with the same protocol and zone.
 *
 * Fails with -EEXIST if a flow has the first key, and with -EADDRINUSE if one has the second.
 * `*flow` is then that other flow. Fails with -ENOSPC if there is no room.
 */
int weft_flow_insert(struct weft_flow_table *table, const struct weft_batch *batch,
		     const struct weft_flow_key *key, const struct weft_flow_key *reply,
		     unsigned timer, const void *state, struct weft_flow **flow);

/* Restarts a flow's timer. It writes to shared memory at most once a second. */
void weft_flow_touch(struct weft_flow_table *table, struct weft_flow *flow);
/* Moves a flow to another timer and restarts it. Fails if the flow is no longer on `from`. */
bool weft_flow_set_timer(struct weft_flow_table *table, struct weft_flow *flow, unsigned from,
			 unsigned to);
/* Ends a flow. Returns false if it had ended already. */
bool weft_flow_remove(struct weft_flow_table *table, struct weft_flow *flow);

unsigned weft_flow_get_timer(const struct weft_flow *flow);
uint32_t weft_flow_idle_seconds(const struct weft_flow_table *table, const struct weft_flow *flow);
struct weft_flow_key weft_flow_get_key(const struct weft_flow_table *table,
				       const struct weft_flow *flow, bool reply);

/* The state is aligned to 8 bytes. */
static inline void *weft_flow_state(const struct weft_flow *flow)
{
	return (char *)flow + 32;
}

/* These two name each word, so that the compiler keeps a key in registers until it is passed on. */

/* The lane must be IP. */
static inline struct weft_flow_key weft_flow_key_of(const struct weft_headers *headers,
						    unsigned lane, uint16_t zone)
{
	struct weft_flow_key key = {{headers->src[0][lane], 0, 0, 0},
				    {headers->dst[0][lane], 0, 0, 0},
				    headers->ports[lane],
				    headers->fields[lane].proto,
				    WEFT_IP4,
				    zone};

	if (headers->ip6 >> lane & 1) {
		key.src[1] = headers->src[1][lane];
		key.src[2] = headers->src[2][lane];
		key.src[3] = headers->src[3][lane];
		key.dst[1] = headers->dst[1][lane];
		key.dst[2] = headers->dst[2][lane];
		key.dst[3] = headers->dst[3][lane];
		key.family = WEFT_IP6;
	}
	return key;
}

static inline struct weft_flow_key weft_flow_key_reverse(const struct weft_flow_key *key)
{
	const struct weft_flow_key reverse = {{key->dst[0], key->dst[1], key->dst[2], key->dst[3]},
					      {key->src[0], key->src[1], key->src[2], key->src[3]},
					      {key->ports.dst, key->ports.src},
					      key->proto,
					      key->family,
					      key->zone};

	return reverse;
}

WEFT_END_API
