/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/journal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/time.h"
#include "core/core.h"

enum {
	CALM_SECONDS = 10,
};

struct journal {
	pthread_mutex_t lock;
	uint64_t oldest, next;
	struct weft_journal_entry *entries; /* The ring exists from the first event. */
};

extern const struct weft_module weft_journal_module;

static struct journal *lock(struct weft *weft)
{
	struct journal *journal = weft_module_state(weft, &weft_journal_module);

	pthread_mutex_lock(&journal->lock);
	return journal;
}

/* Without memory for the ring, an event still gets its number, so readers count it as lost. */
static void keep(struct weft *weft, const struct weft_journal_entry *entry)
{
	struct journal *journal = lock(weft);

	journal->entries = journal->entries ?: calloc(WEFT_JOURNAL_SIZE, sizeof(*entry));
	if (journal->entries)
		journal->entries[journal->next % WEFT_JOURNAL_SIZE] = *entry;
	journal->next++;
	journal->oldest += !journal->entries || journal->next - journal->oldest > WEFT_JOURNAL_SIZE;
	pthread_mutex_unlock(&journal->lock);
}

void weft_journal_add(struct weft *weft, const struct weft_journal_event *event, const char *format,
		      ...)
{
	struct weft_journal_entry entry = {.kind = event->kind, .state = event->state};
	va_list values;

	entry.time_ms = weft_clock_ns(CLOCK_REALTIME) / 1000000;
	snprintf(entry.name, sizeof(entry.name), "%s", event->name);
	snprintf(entry.dev, sizeof(entry.dev), "%s", event->dev ?: "");
	va_start(values, format);
	vsnprintf(entry.message, sizeof(entry.message), format, values);
	va_end(values);
	keep(weft, &entry);
	weft_log(&weft->config.log, event->level, "%s", entry.message);
}

void weft_journal_span(struct weft *weft, uint64_t *oldest, uint64_t *next)
{
	struct journal *journal = lock(weft);

	*oldest = journal->oldest;
	*next = journal->next;
	pthread_mutex_unlock(&journal->lock);
}

bool weft_journal_read(struct weft *weft, uint64_t number, struct weft_journal_entry *entry)
{
	struct journal *journal = lock(weft);
	const bool kept = number >= journal->oldest && number < journal->next;

	if (kept)
		*entry = journal->entries[number % WEFT_JOURNAL_SIZE];
	pthread_mutex_unlock(&journal->lock);
	return kept;
}

void weft_journal_watch(struct weft *weft, struct weft_table_watch *watch, const char *table,
			const char *dev, uint64_t overflows, uint64_t now_ms)
{
	const bool grown = overflows > watch->overflows;

	if (grown && !watch->full_until_ms) {
		watch->overflows_before = watch->overflows;
		weft_journal_add(weft,
				 &(struct weft_journal_event){WEFT_JOURNAL_TABLE, WEFT_LOG_WARNING,
							      "full", table, dev},
				 "table %s%s%s is full", table, dev ? " of " : "", dev ?: "");
	}
	if (grown) {
		watch->full_until_ms = now_ms + CALM_SECONDS * UINT64_C(1000);
	} else if (watch->full_until_ms && now_ms >= watch->full_until_ms) {
		watch->full_until_ms = 0;
		weft_journal_add(
			weft,
			&(struct weft_journal_event){WEFT_JOURNAL_TABLE, WEFT_LOG_INFO, "ok", table,
						     dev},
			"table %s%s%s has not overflowed for %d seconds (overflows: %" PRIu64 ")",
			table, dev ? " of " : "", dev ?: "", CALM_SECONDS,
			watch->overflows - watch->overflows_before);
	}
	/* The count starts again if the table is replaced. */
	if (overflows < watch->overflows)
		watch->overflows_before -= watch->overflows - overflows;
	watch->overflows = overflows;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	*(struct journal *)state = (struct journal){PTHREAD_MUTEX_INITIALIZER};
	return 0;
}

static void destroy(struct weft *weft, void *state)
{
	struct journal *journal = state;

	pthread_mutex_destroy(&journal->lock);
	free(journal->entries);
}

const struct weft_module weft_journal_module = {
	.name = "journal",
	.state_size = sizeof(struct journal),
	.create = create,
	.destroy = destroy,
};
