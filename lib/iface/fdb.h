/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A forwarding database maps MAC addresses to small numbers, called targets: a bridge's members, or
 * a tunnel's remote ends. Workers learn addresses themselves, so a host is known before the reply
 * to it arrives.
 *
 * An entry is one word, and changes by compare-and-swap. It lies in one of a few buckets that its
 * hash names, nearly always the first. A miss tries them all, so deletion needs no tombstones.
 */
#pragma once

#include "base/flow_hash.h"
#include "core/journal.h"
#include "iface/net.h"

enum {
	WEFT_FDB_TARGETS = 1024, /* Targets are numbered from 1. */
	WEFT_FDB_MAX_ENTRIES = 1 << 20,
	/* Past this many entries, only targets with less than their reserve may have more. */
	WEFT_FDB_SHARED_ENTRIES = 1000000,
	WEFT_FDB_RESERVE = 1024,
	WEFT_FDB_DEFAULT_AGEING = 300,
	WEFT_FDB_BUCKET = 4,
	WEFT_FDB_CACHED_BUCKETS = 1 << 15, /* A larger table does not stay in the L2 cache. */
};

/* These are the fields of an entry. An empty one is 0. */
#define WEFT_FDB_MAC ((UINT64_C(1) << 48) - 1)
#define WEFT_FDB_TARGET ((uint64_t)(WEFT_FDB_TARGETS - 1) << 48)
#define WEFT_FDB_STATIC (UINT64_C(1) << 58)
/* This counts the address's moves since the last sweep. */
#define WEFT_FDB_MOVES (UINT64_C(3) << 59)
/* This counts the sweeps since the address was last seen. */
#define WEFT_FDB_AGE (UINT64_C(7) << 61)

struct weft_fdb_table {
	uint64_t *entries;
	uint32_t seed; /* Hosts choose the addresses, so this is secret. */
	uint32_t bucket_mask;
};

struct weft_fdb {
	struct weft_fdb_table *table; /* It is replaced under RCU as it grows and shrinks. */
	bool frozen; /* Workers must not write to the table. */
	uint32_t ageing; /* This is in seconds. With 0, nothing is learnt. */

	/* Workers change these members atomically. */
	uint32_t count __rte_cache_aligned;
	uint64_t moves, refusals;
	uint64_t
		overflows; /* These refusals were due to a limit, and not to a table yet to grow. */
	uint64_t flapping; /* This is the entry that last moved too often, or 0. */
	uint32_t counts[WEFT_FDB_TARGETS];

	/* The rest belongs to the control thread. */
	struct weft_rcu *rcu;
	uint64_t sweep_start_ms;
	size_t swept;
	struct weft_table_watch watch;
};

/* This is an entry as the `fdb` commands see it. */
struct weft_station {
	struct weft_mac mac;
	unsigned iface;
	struct weft_ip remote; /* It has a family only in a tunnel's table. */
	bool is_static;
};

/* A kind of interface that has a forwarding database offers these. */
struct weft_fdb_ops {
	int (*add)(struct weft_net *net, unsigned index, const struct weft_station *station,
		   struct weft_error *error);
	int (*del)(struct weft_net *net, unsigned index, const struct weft_station *station,
		   struct weft_error *error);
	/* Removes what has been learnt. */
	void (*flush)(struct weft_net *net, unsigned index);
	/* Housekeeping may run inside `visit`. */
	int (*walk)(struct weft_net *net, unsigned index, bool static_only,
		    int (*visit)(const struct weft_station *, void *context), void *context);
};

/* The struct must be zeroed. */
int weft_fdb_init(struct weft_fdb *fdb, struct weft_rcu *rcu, unsigned ageing,
		  struct weft_error *error);
void weft_fdb_fini(struct weft_fdb *fdb);
/* Ages entries and resizes the table. Call it every few milliseconds. */
void weft_fdb_service(struct weft_fdb *fdb, uint64_t now_ms);

/* Adds a static entry, which replaces any other for that address. */
int weft_fdb_add(struct weft_fdb *fdb, uint64_t mac, unsigned target, struct weft_error *error);
void weft_fdb_del(struct weft_fdb *fdb, uint64_t mac);
/* Removes the entries of one target, or with 0 of all. */
void weft_fdb_flush(struct weft_fdb *fdb, unsigned target, bool static_too);
/* Returns the entries in order of address, ending with 0, or NULL. The caller frees them. */
uint64_t *weft_fdb_list(const struct weft_fdb *fdb, bool static_only);

/* Workers may call the rest. */

/* Returns the entry, or 0. */
uint64_t weft_fdb_find(const struct weft_fdb *fdb, uint64_t mac);
/* Notes that a unicast address was heard from a target. */
void weft_fdb_learn(struct weft_fdb *fdb, uint64_t mac, unsigned target);

/* Returns the key of a MAC address in a frame, where two more bytes can be read. */
static __rte_always_inline uint64_t weft_fdb_key(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word & WEFT_FDB_MAC;
}

static inline uint64_t weft_fdb_key_of(const struct weft_mac *mac)
{
	uint64_t word = 0;

	memcpy(&word, mac, sizeof(*mac));
	return word;
}

static inline struct weft_mac weft_fdb_mac(uint64_t entry)
{
	return (union weft_link_state){.word = entry}.mac;
}

static inline bool weft_fdb_is_unicast(uint64_t mac)
{
	return mac && !(mac & RTE_ETHER_GROUP_ADDR);
}

static __rte_always_inline unsigned weft_fdb_target(uint64_t entry)
{
	return entry >> 48 & (WEFT_FDB_TARGETS - 1);
}

/* Returns whether learning the address on this target would leave its entry unchanged. */
static __rte_always_inline bool weft_fdb_is_fresh(uint64_t entry, unsigned target)
{
	return (entry & (WEFT_FDB_TARGET | WEFT_FDB_AGE)) == (uint64_t)target << 48;
}

/* Hashes the first four bytes of an address and the last two, as numbers or as vectors. */
#define weft_fdb_hash(table, low, high)                                             \
	({                                                                          \
		const __auto_type hash_of_low = weft_hash_step((table)->seed, low); \
		weft_hash_step(hash_of_low, high);                                  \
	})
