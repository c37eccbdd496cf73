/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The journal keeps the latest events of links, gateways, bond members and full tables, for
 * `monitor`. Each event goes to the log too. Whoever adds events must bound their rate.
 */
#pragma once

#include <weft/module.h>

#include "base/error.h"

#define WEFT_JOURNAL_SIZE 4096

enum weft_journal_kind {
	WEFT_JOURNAL_LINK,
	WEFT_JOURNAL_GATEWAY,
	WEFT_JOURNAL_BOND,
	WEFT_JOURNAL_TABLE,
};

struct weft_journal_event {
	enum weft_journal_kind kind;
	enum weft_log_level level;
	const char *state; /* The string is a constant, such as "down". */
	/* This names the interface, the gateway's address, the bond's member or the table. */
	const char *name;
	const char *dev; /* It is on this interface, or on none if this is NULL. */
};

struct weft_journal_entry {
	uint64_t time_ms; /* It counts from 1970, in UTC. */
	enum weft_journal_kind kind;
	const char *state;
	char name[sizeof(struct weft_addr_text)], dev[WEFT_NAME_SIZE], message[160];
};

/* These three need no lock, and the readers of the journal never hold up its writers for long. */

void weft_journal_add(struct weft *weft, const struct weft_journal_event *event, const char *format,
		      ...) WEFT_PRINTF(3);
/* Gives the numbers of the oldest event that is kept, and of the next one to come. */
void weft_journal_span(struct weft *weft, uint64_t *oldest, uint64_t *next);
/* Returns false if that event is no longer kept, or is yet to come. */
bool weft_journal_read(struct weft *weft, uint64_t number, struct weft_journal_entry *entry);

/* This is what the journal has said of one table. It starts as zeros. */
struct weft_table_watch {
	uint64_t overflows; /* The table had this count at the last look. */
	uint64_t overflows_before; /* It had this count before it filled up. */
	uint64_t full_until_ms; /* It is 0 unless the last event says that the table is full. */
};

/*
 * Reports a table as full when `overflows`, its count of refusals and evictions, grows. It reports
 * the end when the count has stood still for ten seconds, which bounds the rate. `dev` may be NULL.
 */
void weft_journal_watch(struct weft *weft, struct weft_table_watch *watch, const char *table,
			const char *dev, uint64_t overflows, uint64_t now_ms);
