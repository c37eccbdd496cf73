/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The inside of a flow table: an array of flows, and a hash index with a slot for each key.
 *
 * Workers fill slots and end flows, each with one compare-and-swap. Only the control thread empties
 * slots, and it reuses a flow only after an RCU grace period. Neither slots nor flows ever move, so
 * a reader needs no version check. The keys of a flow never change.
 */
#pragma once

#include <string.h>
#include <sys/queue.h>

#include <weft/flow_table.h>

#include "base/rcu.h"
#include "base/variant.h"

/* A stamp has a flow's timer, its phase, and above them the second when it was last touched. */
enum {
	WEFT_STAMP_TIMER = WEFT_FLOW_TIMERS - 1,
	WEFT_STAMP_LIVE = 0x80,
	WEFT_STAMP_PENDING = 0x40, /* It is being inserted, and lookups do not see it yet. */
	WEFT_STAMP_ENDED = 0x20, /* It was live, so the table's owner must release it. */
	WEFT_STAMP_TIME_SHIFT = 8,
};

enum {
	WEFT_BUCKET_SLOTS = 7,
	WEFT_FLOW_CACHE = 32, /* A worker takes free flows, and room under the limit, by so many. */
	/* So many flows beyond the limit cover those that have ended but cannot be reused yet. */
	WEFT_FLOW_SLACK = 65536,
};

/* Of IPv6 addresses it has the first words. */
struct weft_tuple {
	uint32_t src, dst;
	struct weft_l4_ports ports;
};

struct weft_flow {
	struct weft_tuple original;
	uint32_t kind; /* It holds the protocol, the family and the zone, as a key does. */
	struct weft_tuple reply;
	uint32_t stamp;
};

_Static_assert(sizeof(struct weft_flow) == 32, "weft_flow_state() depends on this size");

/* These are the other words of an IPv6 flow's first key. IPv4 never touches their memory. */
struct weft_flow_ip6 {
	uint32_t src[3], dst[3];
};

/*
 * A slot is 0 if empty. Otherwise it holds a reference in its low bits, and the top bits of the
 * key's hash in the rest. A reference is twice the flow's number, plus one for its second key.
 */
struct weft_bucket {
	uint32_t slots[WEFT_BUCKET_SLOTS];
	uint32_t overflows; /* So many keys found this bucket full, and lie in a later one. */
};

struct weft_flow_index {
	struct weft_bucket *buckets;
	uint32_t last_bucket; /* The number of buckets is a power of two. */
	uint32_t reference_mask;
	uint32_t capacity; /* It is the highest flow number. Number 0 is never used. */
};

struct weft_flow_worker {
	uint32_t cache[WEFT_FLOW_CACHE], cached;
	uint32_t credit; /* It may add so many flows, which `charged` already includes. */
	uint32_t hand; /* The search for a flow to evict goes on from this number. */
	uint32_t searches_skipped; /* After a search in vain, so many insertions fail at once. */
	uint64_t inserted, evicted, refused;
} __rte_cache_aligned;

struct weft_flow_table {
	struct weft_flow_index *index;
	char *flows;
	struct weft_flow_ip6 *ip6;
	uint32_t *links; /* A flow's link is the next number in the list that it is on, or 0. */
	uint32_t stride;
	uint32_t now; /* It is the time in seconds, shifted as in a stamp. */
	uint32_t limit;
	bool avx2;
	uint32_t seeds[10];
	struct weft_flow_table_config config;
	/* While a larger index is being filled, keys enter and leave it too. Otherwise it is NULL.
	 */
	struct weft_flow_index *next_index;

	/* Every worker writes these members. */
	uint32_t charged __rte_cache_aligned; /* It counts live flows and the workers' credit. */
	uint32_t highest; /* No flow above this number has ever been used. */
	uint32_t ended; /* This list holds the flows that are waiting to leave the index. */
	uint64_t free; /* A count of changes in the upper half guards this list against ABA. */

	/* These members belong to the control thread. */
	struct weft *weft __rte_cache_aligned;
	LIST_ENTRY(weft_flow_table) link;
	uint32_t unlinking; /* This list is what remains of an earlier `ended`. */
	uint32_t unlinked; /* This list has left the index since `token` was taken. */
	uint32_t resting; /* This list left it before, and waits for `token`. */
	uint64_t token;
	uint32_t swept; /* The search for expired flows goes on after this number. */
	uint32_t populated; /* Flows up to this number have their memory. */
	uint64_t last_ms, expired;
	uint64_t clock_offset_ms; /* It is added to the engine's clock. */

	struct weft_flow_worker workers[WEFT_MAX_WORKERS];
};

/*
 * A key's hash is weft_flow_hash_end() of the sum of its mixed words. Both take numbers or vectors.
 * After one multiplication a change of the top bit would have an effect that is known without the
 * seed, so there are two.
 */
#define weft_flow_hash_word(word, seed)                                           \
	({                                                                        \
		const __auto_type word_product = ((word) ^ (seed)) * 0x9e3779b1u; \
		(word_product ^ word_product >> 15) * ((seed) | 1);               \
	})
#define weft_flow_hash_end(sum)                                                      \
	({                                                                           \
		const __auto_type sum_product = ((sum) ^ (sum) >> 16) * 0x85ebca6bu; \
		sum_product ^ sum_product >> 15;                                     \
	})

enum {
	WEFT_SEED_PORTS,
	WEFT_SEED_KIND,
	WEFT_SEED_SRC,
	WEFT_SEED_DST = WEFT_SEED_SRC + 4,
};

/* The top bit keeps an empty slot and a count of overflows from matching. */
#define weft_slot_tag(index, hash) (((hash) | 0x80000000u) & ~(index)->reference_mask)

/*
 * A key has often just been written member by member. One load of several members would wait for
 * those stores to reach the cache, so these two are made to read each member by itself.
 */
#define weft_member(member) (*(const volatile typeof(member) *)&(member))

static inline uint32_t weft_key_ports(const struct weft_flow_key *key)
{
	return weft_member(key->ports.src) | (uint32_t)weft_member(key->ports.dst) << 16;
}

static inline uint32_t weft_key_kind(const struct weft_flow_key *key)
{
	return weft_member(key->proto) | weft_member(key->family) << 8 |
	       (uint32_t)weft_member(key->zone) << 16;
}

static inline uint32_t weft_flow_key_hash(const struct weft_flow_table *table,
					  const struct weft_flow_key *key)
{
	const uint32_t *seeds = table->seeds;
	uint32_t sum = weft_flow_hash_word(weft_key_ports(key), seeds[WEFT_SEED_PORTS]) +
		       weft_flow_hash_word(weft_key_kind(key), seeds[WEFT_SEED_KIND]);

	for (unsigned word = 0; word < (key->family == WEFT_IP6 ? 4 : 1); word++)
		sum += weft_flow_hash_word(key->src[word], seeds[WEFT_SEED_SRC + word]) +
		       weft_flow_hash_word(key->dst[word], seeds[WEFT_SEED_DST + word]);
	return weft_flow_hash_end(sum);
}

static inline struct weft_flow *weft_flow_at(const struct weft_flow_table *table, uint32_t number)
{
	return (struct weft_flow *)(table->flows + (size_t)number * table->stride);
}

static inline uint32_t weft_flow_number(const struct weft_flow_table *table,
					const struct weft_flow *flow)
{
	return ((const char *)flow - table->flows) / table->stride;
}

static inline const struct weft_tuple *weft_flow_tuple(const struct weft_flow *flow, bool reply)
{
	return RTE_PTR_ADD(flow, reply * offsetof(struct weft_flow, reply));
}

static inline uint8_t weft_flow_proto(const struct weft_flow *flow)
{
	return flow->kind;
}

static inline uint16_t weft_flow_zone(const struct weft_flow *flow)
{
	return flow->kind >> 16;
}

/* A line that is fetched for reading would cost a second miss when it is written. */
static inline void weft_prefetch_to_write(const void *line)
{
#ifdef __x86_64__
	/* DPDK's baseline CPU lacks this instruction but ignores it, so compilers do not use it. */
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* Starts to fetch the bucket that an insertion of this key will need. */
static inline void weft_flow_prefetch(const struct weft_flow_table *table,
				      const struct weft_flow_key *key)
{
	const struct weft_flow_index *index = weft_observe(table->index);

	weft_prefetch_to_write(
		&index->buckets[weft_flow_key_hash(table, key) & index->last_bucket]);
}

/* The clock only advances, but a reader may have read it before the stamp's writer did. */
static inline uint32_t weft_stamp_age(const struct weft_flow_table *table, uint32_t stamp)
{
	const int32_t age = (int32_t)((weft_observe(table->now) | 0xff) - stamp);

	return age < 0 ? 0 : age >> WEFT_STAMP_TIME_SHIFT;
}

static inline bool weft_stamp_is_expired(const struct weft_flow_table *table, uint32_t stamp)
{
	const uint32_t seconds =
		weft_observe(table->config.timers[stamp & WEFT_STAMP_TIMER].seconds);

	return seconds && weft_stamp_age(table, stamp) > seconds;
}

/* entry.c */

/* Ends a live flow, unless its stamp has changed. */
bool weft_flow_end(struct weft_flow_table *table, struct weft_flow *flow, uint32_t stamp);
/* Hands a flow that is no longer live or pending to the control thread. */
void weft_flow_retire(struct weft_flow_table *table, uint32_t number);

/* expiry.c, for the control thread */

/* Advances the clock, and does a bounded amount of expiring and recycling. */
void weft_flow_table_service(struct weft_flow_table *table, uint64_t now_ms);

/* lookup.c */

typedef void weft_flow_search_fn(struct weft_flow_table *table, const struct weft_headers *headers,
				 weft_lanes lanes, const uint16_t *zones, struct weft_flows *flows);
weft_flow_search_fn WEFT_VARIANTS(weft_flow_search);
typeof(weft_flow_find) WEFT_VARIANTS(weft_flow_search_one);

/* insert.c */

typeof(weft_flow_insert) WEFT_VARIANTS(weft_flow_add);
