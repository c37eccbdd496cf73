/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's modules, and the calls that go to all of them. Hold the lock, except to close. */
#pragma once

#include <weft/module.h>

/* The lists grow only while the engine has a single user, so they are read without the lock. */
struct weft_modules {
	unsigned count, noun_count;
	struct weft_added_module {
		const struct weft_module *module;
		void *state;
	} list[WEFT_MAX_NOUNS];
	struct weft_added_noun {
		const struct weft_noun *noun;
		void *state;
	} nouns[WEFT_MAX_NOUNS];
};

#define weft_for_each_module(at, engine)                                  \
	for (const struct weft_added_module *at = (engine)->modules.list; \
	     at < (engine)->modules.list + (engine)->modules.count; at++)
#define weft_for_each_noun(at, engine)                                   \
	for (const struct weft_added_noun *at = (engine)->modules.nouns; \
	     at < (engine)->modules.nouns + (engine)->modules.noun_count; at++)

int weft_modules_start(struct weft *weft, struct weft_error *error);
int weft_modules_open(struct weft *weft, struct weft_error *error);
void weft_modules_close(struct weft *weft);
void weft_modules_stop(struct weft *weft);
void weft_modules_destroy(struct weft *weft);
void weft_modules_run_periodic(struct weft *weft, uint64_t now_ms);

/*
 * Tells every module of an event. Only WEFT_EVENT_MTU can fail; `error` may be NULL. Stop an
 * interface's traffic before WEFT_EVENT_DELETING, or packets could pass it unfiltered.
 */
int weft_modules_notify(struct weft *weft, const struct weft_event *event,
			struct weft_error *error);
