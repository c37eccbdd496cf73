/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of a struct weft_setting that only built-in nouns have. */
#pragma once

#include "cli/command.h"

/* The lines that a file gives one interface, of a setting that is `ordered`. */
struct weft_lines;

/* Returns the words of the next line, as `change` would get them, or NULL after the last. */
struct weft_args *weft_lines_next(struct weft_lines *lines);

typedef int weft_list_hook(struct weft_call *call, const char *dev, struct weft_lines *lines);

struct weft_setting_key {
	char s[512];
};

/* All of these are optional. The list hooks run as bulk commands do. */
struct weft_setting_hooks {
	/* Says which thing a line is about, where the words of the form do not. */
	void (*identify)(struct weft_args *args, struct weft_setting_key *key);
	/* Before anything changes, this may refuse a line that is to be added or removed. */
	int (*check)(struct weft_call *call, struct weft_args *args);

	/* These run before the first change and after the last. `begin` may come more than once. */
	void (*begin)(struct weft_call *call);
	void (*end)(struct weft_call *call);

	/* Puts a list in order once its new lines have been added, so that none need be removed. */
	weft_list_hook *arrange;
	/*
	 * With these, a list changes as a whole and not line by line. `preview` runs once the
	 * interfaces exist and before any other setting changes, and `commit` after them all.
	 */
	weft_list_hook *preview, *commit;

	/* It may fail for reasons outside Weft, so it is added before anything else changes. */
	bool opens_device;
	/* The thing is lost when an interface that it names joins or leaves a master. */
	bool lost_on_move;
	/* It draws traffic, so it is added after all other settings, and removed before them. */
	bool last;
};
