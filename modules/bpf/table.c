/* SPDX-License-Identifier: BSD-3-Clause */
#include "bpf/table.h"

#include <stdlib.h>

#include "base/counters.h"

enum {
	MAX_ARRAY_SIZE = 1 << 24
};

struct weft_bpf_prefix {
	uint64_t value;
	uint64_t rank; /* a longer prefix ranks before a shorter one */
	struct weft_prefix prefix;
	TAILQ_ENTRY(weft_bpf_prefix) link;
};

struct weft_bpf_table *weft_bpf_table_find(struct weft_bpf_table *first, const char *name,
					   struct weft_error *error)
{
	for (struct weft_bpf_table *table = first; table; table = TAILQ_NEXT(table, link))
		if (name && !strcmp(table->info.name, name))
			return table;
	weft_fail(error, ENOENT, "no attached program has a table '%.64s'; see 'bpf table show'",
		  name ?: "");
	return NULL;
}

static struct weft_bpf_table *create(const struct weft_bpf_table_info *wanted, struct weft_rcu *rcu)
{
	const size_t name_size = strlen(wanted->name) + 1;
	struct weft_bpf_table *table = calloc(1, sizeof(*table) + name_size);

	if (!table)
		return NULL;
	if (wanted->kind == WEFT_BPF_PREFIXES)
		table->classifier = weft_classifier_create(rcu, NULL);
	else
		table->cells = calloc(wanted->size + 1, sizeof(*table->cells));
	if (!table->classifier && !table->cells) {
		free(table);
		return NULL;
	}
	table->info = *wanted;
	table->info.name = memcpy(table + 1, wanted->name, name_size);
	table->rcu = rcu;
	TAILQ_INIT(&table->prefixes);
	return table;
}

int weft_bpf_table_acquire(struct weft_bpf_tables *tables, const struct weft_bpf_table_info *wanted,
			   struct weft_rcu *rcu, struct weft_bpf_table **table,
			   struct weft_error *error)
{
	struct weft_bpf_table *found = weft_bpf_table_find(TAILQ_FIRST(tables), wanted->name, NULL);

	if (wanted->kind != WEFT_BPF_PREFIXES && (!wanted->size || wanted->size > MAX_ARRAY_SIZE))
		return weft_fail(error, EINVAL, "array '%.64s' must have 1 to %u entries",
				 wanted->name, MAX_ARRAY_SIZE);
	if (found && (found->info.kind != wanted->kind || found->info.size != wanted->size))
		return weft_fail(error, EEXIST,
				 "an attached program has a table '%.64s' of another kind or size; "
				 "rename this one, or detach that program",
				 wanted->name);
	if (!found) {
		found = create(wanted, rcu);
		if (!found)
			return weft_fail_memory(error, "a table");
		TAILQ_INSERT_TAIL(tables, found, link);
	}
	found->info.programs++;
	*table = found;
	return 0;
}

void weft_bpf_table_release(struct weft_bpf_tables *tables, struct weft_bpf_table *table)
{
	if (--table->info.programs)
		return;
	TAILQ_REMOVE(tables, table, link);
	for (struct weft_bpf_prefix *at = TAILQ_FIRST(&table->prefixes), *next; at; at = next) {
		next = TAILQ_NEXT(at, link);
		free(at);
	}
	weft_classifier_destroy(table->classifier);
	free(table->cells);
	free(table);
}

static struct weft_match match_of(const struct weft_prefix *prefix)
{
	return (struct weft_match){.fields = WEFT_MATCH_DST, .dst = *prefix};
}

static void remove_prefix(struct weft_bpf_table *table, struct weft_bpf_prefix *gone)
{
	const struct weft_match match = match_of(&gone->prefix);
	const struct weft_pattern pattern = weft_pattern_of(&match);

	weft_classifier_remove(table->classifier, &pattern, gone->rank);
	TAILQ_REMOVE(&table->prefixes, gone, link);
	weft_rcu_free(table->rcu, gone);
}

static int add_prefix(struct weft_bpf_table *table, const struct weft_pattern *pattern,
		      const struct weft_bpf_entry *entry, struct weft_error *error)
{
	struct weft_bpf_prefix *added = malloc(sizeof(*added));

	if (!added)
		return weft_fail_memory(error, "an entry");
	*added = (struct weft_bpf_prefix){
		entry->value, (uint64_t)(128 - entry->prefix.length) << 32 | table->arrivals++,
		weft_prefix_network(&entry->prefix)};
	if (weft_classifier_insert(table->classifier, pattern, added->rank, added, error)) {
		free(added);
		return -ENOMEM;
	}
	TAILQ_INSERT_TAIL(&table->prefixes, added, link);
	return 0;
}

static bool any_value(const void *value, const void *context)
{
	return true;
}

static int fail_absent(const struct weft_bpf_table *table, struct weft_error *error)
{
	return weft_fail(error, ENOENT, "table '%.64s' has no such entry", table->info.name);
}

static int store_prefix(struct weft_bpf_table *table, const struct weft_bpf_entry *entry,
			struct weft_error *error)
{
	const struct weft_match match = match_of(&entry->prefix);

	if (weft_match_check(&match, NULL))
		return weft_fail(error, EINVAL,
				 "the keys of table '%.64s' are prefixes, like 198.18.0.0/24",
				 table->info.name);

	const struct weft_pattern pattern = weft_pattern_of(&match);
	struct weft_bpf_prefix *found =
		weft_classifier_find(table->classifier, &pattern, any_value, NULL);
	if (!found)
		return entry->value ? add_prefix(table, &pattern, entry, error)
				    : fail_absent(table, error);
	if (entry->value)
		weft_publish(found->value, entry->value);
	else
		remove_prefix(table, found);
	return 0;
}

int weft_bpf_table_store(struct weft_bpf_table *table, const struct weft_bpf_entry *entry,
			 struct weft_error *error)
{
	if (table->classifier)
		return store_prefix(table, entry, error);
	if (entry->prefix.ip.family || entry->index >= table->info.size)
		return weft_fail(error, EINVAL,
				 "the keys of table '%.64s' are numbers from 0 to %u",
				 table->info.name, table->info.size - 1);
	if (!entry->value && !weft_counter_read(&table->cells[entry->index]))
		return fail_absent(table, error);
	weft_publish(table->cells[entry->index], entry->value);
	return 0;
}

void weft_bpf_table_clear(struct weft_bpf_table *table)
{
	/* Writing only where needed leaves untouched pages unallocated. */
	for (uint32_t index = 0; index < table->info.size; index++)
		if (weft_counter_read(&table->cells[index]))
			weft_publish(table->cells[index], 0);
	while (!TAILQ_EMPTY(&table->prefixes))
		remove_prefix(table, TAILQ_FIRST(&table->prefixes));
}

int weft_bpf_table_visit(const struct weft_bpf_table *table,
			 int (*visit)(const struct weft_bpf_entry *, void *context), void *context)
{
	struct weft_bpf_entry entry = {table->info.name};
	int status = 0;

	for (; entry.index < table->info.size && !status; entry.index++) {
		entry.value = weft_counter_read(&table->cells[entry.index]);
		status = entry.value ? visit(&entry, context) : 0;
	}
	for (const struct weft_bpf_prefix *at = TAILQ_FIRST(&table->prefixes); at && !status;
	     at = TAILQ_NEXT(at, link)) {
		entry.prefix = at->prefix;
		entry.value = at->value;
		status = visit(&entry, context);
	}
	return status;
}

uint64_t weft_bpf_table_longest(const struct weft_bpf_table *table, enum weft_family family,
				const uint8_t *address)
{
	struct weft_key key = {.words = {0}};
	void *found;

	key.flags = WEFT_KEY_IP;
	memcpy(key.dst, address, sizeof(key.dst));
	if (family == WEFT_IP6) {
		key.flags |= WEFT_KEY_IP6;
		memcpy(key.dst_rest, address + sizeof(key.dst), sizeof(key.dst_rest));
	}
	if (!weft_classifier_lookup(table->classifier, &key, 1, &found))
		return 0;
	return weft_counter_read(&((struct weft_bpf_prefix *)found)->value);
}
