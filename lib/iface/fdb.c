/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A forwarding database (FDB) maps MAC addresses to a bridge's members or a tunnel's remote ends.
 * An entry is one word, so workers learn by compare-and-swap. The control thread ages entries.
 */
#include "iface/fdb.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"
#include "base/time.h"

enum {
	/* In a table that is a quarter full, one address in 10^13 finds this many buckets full. */
	PROBES = 8,
	SPARSENESS = 4,
	MIN_SLOTS = 4096,
	MAX_SLOTS = SPARSENESS * WEFT_FDB_MAX_ENTRIES,
	SWEEPS_A_LIFETIME = 7,
	MOST_SWEPT_AT_ONCE = 1 << 16,
	HUGE_PAGE = 2 << 20,
};

#define LOWEST_BIT(field) ((field) & -(field))
#define add_atomically(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_RELAXED)

static size_t slots_of(const struct weft_fdb_table *table)
{
	return ((size_t)table->bucket_mask + 1) * WEFT_FDB_BUCKET;
}

static bool replace(uint64_t *slot, uint64_t old, uint64_t entry)
{
	return __atomic_compare_exchange_n(slot, &old, entry, false, __ATOMIC_RELEASE,
					   __ATOMIC_RELAXED);
}

struct found {
	uint64_t *slot; /* This is the address's slot, or else the first empty one, or NULL. */
	uint64_t entry;
};

static uint32_t hash_of(const struct weft_fdb_table *table, uint64_t mac)
{
	return weft_fdb_hash(table, (uint32_t)mac, (uint32_t)(mac >> 32 & 0xffff));
}

static uint64_t *bucket_of(const struct weft_fdb_table *table, uint32_t hash)
{
	return &table->entries[(size_t)(hash & table->bucket_mask) * WEFT_FDB_BUCKET];
}

/* The buckets come from double hashing, so full ones do not form runs. */
static struct found search(const struct weft_fdb_table *table, uint64_t mac)
{
	uint32_t hash = hash_of(table, mac);
	const uint32_t step = weft_hash_step(hash, (uint32_t)(mac >> 16)) | 1;
	uint64_t *empty = NULL;

	for (unsigned probe = 0; probe < PROBES; probe++, hash += step) {
		uint64_t *bucket = bucket_of(table, hash);

		for (uint64_t *slot = bucket; slot < bucket + WEFT_FDB_BUCKET; slot++) {
			const uint64_t entry = weft_observe(*slot);

			if (entry && (entry & WEFT_FDB_MAC) == mac)
				return (struct found){slot, entry};
			empty = empty || entry ? empty : slot;
		}
	}
	return (struct found){empty};
}

uint64_t weft_fdb_find(const struct weft_fdb *fdb, uint64_t mac)
{
	return search(weft_observe(fdb->table), mac).entry;
}

/* Changes a slot and the counts, unless another thread has changed the slot first. */
static bool change(struct weft_fdb *fdb, uint64_t *slot, uint64_t old, uint64_t entry)
{
	if (!replace(slot, old, entry))
		return false;
	if (!old != !entry)
		add_atomically(fdb->count, entry ? 1 : -1);
	if (weft_fdb_target(old) == weft_fdb_target(entry))
		return true;
	if (old)
		add_atomically(fdb->counts[weft_fdb_target(old)], -1);
	if (entry)
		add_atomically(fdb->counts[weft_fdb_target(entry)], 1);
	return true;
}

/* A removal may be counted before the insertion that it undoes, so a count can be below 0. */
static int count_of(const uint32_t *count)
{
	return RTE_MAX((int32_t)weft_observe(*count), 0);
}

static bool has_room(const struct weft_fdb *fdb, unsigned target)
{
	return count_of(&fdb->count) < (count_of(&fdb->counts[target]) < WEFT_FDB_RESERVE
						? WEFT_FDB_MAX_ENTRIES
						: WEFT_FDB_SHARED_ENTRIES);
}

/* A lost race is not retried, since the host's next frame has the same effect. */
void weft_fdb_learn(struct weft_fdb *fdb, uint64_t mac, unsigned target)
{
	if (!weft_observe(fdb->ageing) || weft_observe(fdb->frozen))
		return;

	const struct found found = search(weft_observe(fdb->table), mac);
	uint64_t entry = mac | (uint64_t)target << 48 | (found.entry & WEFT_FDB_MOVES);

	if (found.entry == entry || (found.entry & WEFT_FDB_STATIC))
		return;
	if (!found.entry && (!found.slot || !has_room(fdb, target))) {
		add_atomically(fdb->refusals, 1);
		add_atomically(fdb->overflows, !has_room(fdb, target));
		return;
	}
	if (found.entry && weft_fdb_target(found.entry) != target) {
		add_atomically(fdb->moves, 1);
		if ((entry & WEFT_FDB_MOVES) == WEFT_FDB_MOVES)
			weft_publish(fdb->flapping, entry);
		else
			entry += LOWEST_BIT(WEFT_FDB_MOVES);
	}
	change(fdb, found.slot, found.entry, entry);
}

/* The struct lies behind its entries, in the same mapping. */
static struct weft_fdb_table *create_table(size_t slots)
{
	const size_t size = slots * sizeof(uint64_t) + sizeof(struct weft_fdb_table);
	uint64_t *entries = weft_reserve(size, size >= HUGE_PAGE);
	uint32_t seed;

	if (!entries)
		return NULL;
	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) < 0)
		seed = weft_now_ns();

	struct weft_fdb_table *table = (struct weft_fdb_table *)(entries + slots);

	*table = (struct weft_fdb_table){entries, seed, slots / WEFT_FDB_BUCKET - 1};
	return table;
}

static void destroy_table(void *owner, void *item)
{
	const struct weft_fdb_table *table = item;

	weft_unreserve(table->entries, slots_of(table) * sizeof(uint64_t) + sizeof(*table));
}

int weft_fdb_init(struct weft_fdb *fdb, struct weft_rcu *rcu, unsigned ageing,
		  struct weft_error *error)
{
	fdb->rcu = rcu;
	fdb->ageing = ageing;
	fdb->table = create_table(MIN_SLOTS);
	return fdb->table ? 0 : weft_fail_memory(error, "a forwarding database");
}

void weft_fdb_fini(struct weft_fdb *fdb)
{
	if (fdb->table)
		destroy_table(NULL, fdb->table);
}

static uint64_t sweep_period_ms(const struct weft_fdb *fdb)
{
	return (fdb->ageing * UINT64_C(1000) + SWEEPS_A_LIFETIME - 1) / SWEEPS_A_LIFETIME;
}

/* Nobody else uses the new table yet, and it has no gaps, so the first empty slot will do. */
static bool copy_entry(const struct weft_fdb_table *table, uint64_t entry)
{
	uint64_t *slot = bucket_of(table, hash_of(table, entry));

	for (unsigned n = 0; n < WEFT_FDB_BUCKET; n++) {
		if (!slot[n]) {
			slot[n] = entry;
			return true;
		}
	}

	const struct found found = search(table, entry & WEFT_FDB_MAC);
	if (found.slot && !found.entry)
		*found.slot = entry;
	return found.slot && !found.entry;
}

/* Workers go on forwarding by the old table meanwhile, but do not learn. */
static void resize(struct weft_fdb *fdb, size_t slots)
{
	struct weft_fdb_table *old = fdb->table, *table = create_table(slots);

	if (!table)
		return;
	weft_publish(fdb->frozen, true);
	weft_rcu_synchronize(fdb->rcu);
	for (uint64_t *slot = old->entries; slot < old->entries + slots_of(old); slot++)
		if (*slot && !copy_entry(table, *slot))
			change(fdb, slot, *slot, 0);
	weft_publish(fdb->table, table);
	weft_publish(fdb->frozen, false);
	weft_rcu_defer(fdb->rcu, destroy_table, NULL, old);
	/* The entries are in a new order. A pause keeps any from being swept twice in a period. */
	fdb->sweep_start_ms = weft_now_ms() + sweep_period_ms(fdb);
	fdb->swept = 0;
}

static void fit_table(struct weft_fdb *fdb)
{
	const size_t needed = (size_t)count_of(&fdb->count) * SPARSENESS;
	const size_t slots = slots_of(fdb->table);
	const size_t fitting =
		RTE_MIN(RTE_MAX(rte_align64pow2(needed), (size_t)MIN_SLOTS), (size_t)MAX_SLOTS);

	if (fitting > slots || fitting < slots / 8)
		resize(fdb, fitting);
}

static void age(struct weft_fdb *fdb, uint64_t *slot)
{
	const uint64_t entry = weft_observe(*slot);

	if (!entry || (entry & WEFT_FDB_STATIC))
		return;
	change(fdb, slot, entry,
	       (entry & WEFT_FDB_AGE) == WEFT_FDB_AGE
		       ? 0
		       : (entry & ~WEFT_FDB_MOVES) + LOWEST_BIT(WEFT_FDB_AGE));
}

/*
 * Each sweep is spread evenly over its period. An entry expires at the eighth sweep since its
 * address was last seen.
 */
void weft_fdb_service(struct weft_fdb *fdb, uint64_t now_ms)
{
	fit_table(fdb);
	if (!fdb->ageing || !count_of(&fdb->count)) {
		fdb->sweep_start_ms = now_ms;
		fdb->swept = 0;
	}
	if (now_ms <= fdb->sweep_start_ms)
		return;

	const size_t slots = slots_of(fdb->table);
	const size_t due = (now_ms - fdb->sweep_start_ms) * slots / sweep_period_ms(fdb);
	const size_t end = RTE_MIN(RTE_MIN(due, slots), fdb->swept + MOST_SWEPT_AT_ONCE);

	for (; fdb->swept < end; fdb->swept++)
		age(fdb, &fdb->table->entries[fdb->swept]);
	if (fdb->swept == slots) {
		fdb->sweep_start_ms = now_ms;
		fdb->swept = 0;
	}
}

int weft_fdb_add(struct weft_fdb *fdb, uint64_t mac, unsigned target, struct weft_error *error)
{
	struct found found;

	fit_table(fdb);
	do {
		found = search(fdb->table, mac);
		if (!found.entry && count_of(&fdb->count) >= WEFT_FDB_MAX_ENTRIES)
			return weft_fail(error, ENOSPC, "the limit of %d stations is reached",
					 WEFT_FDB_MAX_ENTRIES);
		if (!found.slot)
			return weft_fail_memory(error, "a station");
	} while (!change(fdb, found.slot, found.entry,
			 mac | (uint64_t)target << 48 | WEFT_FDB_STATIC));
	return 0;
}

/* Two workers that race with a deletion can each insert an address, so there may be two. */
void weft_fdb_del(struct weft_fdb *fdb, uint64_t mac)
{
	for (unsigned tries = 0; tries < PROBES; tries++) {
		const struct found found = search(fdb->table, mac);

		if (found.entry)
			change(fdb, found.slot, found.entry, 0);
	}
}

void weft_fdb_flush(struct weft_fdb *fdb, unsigned target, bool static_too)
{
	const struct weft_fdb_table *table = fdb->table;

	if (!weft_observe(*(target ? &fdb->counts[target] : &fdb->count)))
		return;
	for (uint64_t *slot = table->entries; slot < table->entries + slots_of(table); slot++) {
		uint64_t entry;

		do
			entry = weft_observe(*slot);
		while (entry && (!target || weft_fdb_target(entry) == target) &&
		       (static_too || !(entry & WEFT_FDB_STATIC)) && !change(fdb, slot, entry, 0));
	}
}

static int by_address(const void *a, const void *b)
{
	return memcmp(a, b, RTE_ETHER_ADDR_LEN);
}

uint64_t *weft_fdb_list(const struct weft_fdb *fdb, bool static_only)
{
	const size_t slots = slots_of(fdb->table);
	uint64_t *list = malloc((slots + 1) * sizeof(*list));
	size_t count = 0;

	if (!list)
		return NULL;
	for (size_t n = 0; n < slots; n++) {
		list[count] = weft_observe(fdb->table->entries[n]);
		count += list[count] && (!static_only || (list[count] & WEFT_FDB_STATIC));
	}
	list[count] = 0;
	qsort(list, count, sizeof(*list), by_address);
	return list;
}
