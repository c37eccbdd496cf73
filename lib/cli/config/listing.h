/* SPDX-License-Identifier: BSD-3-Clause */
/* A listing is the lines of `config show`, in memory. Equal settings have equal text there. */
#pragma once

#include "cli/control.h"
#include "cli/setting.h"
#include "core/core.h"

struct weft_config_line {
	const char *text;
	const struct weft_added_noun *noun; /* It is the running engine's. */

	/* The rest is set by weft_diff_make(), and `setting` only where it is needed. */
	const struct weft_setting *setting;
	struct weft_config_line
		*other; /* This line of the other listing is about the same thing. */
	struct weft_config_line *next_in_list;
	bool differs; /* Without `other` it is to be added or removed, and with it to be changed. */
	bool reordered; /* It only has another place in its list. */
	bool lost; /* It goes with an interface that is deleted or changes its master. */
	bool creates; /* It makes an interface. */
	bool early; /* It is to be handled before the other lines of its listing. */
};

struct weft_listing {
	char *text;
	struct weft_config_line *lines; /* They are in the order of the nouns. */
	size_t count;
};

#define weft_for_each_line(line, listing)                      \
	for (struct weft_config_line *line = (listing)->lines; \
	     line < (listing)->lines + (listing)->count; line++)

/* Gives weft_reply_line() the lines of one noun of the call's engine. Hold its bulk lock. */
int weft_noun_config(struct weft_call *call, const struct weft_added_noun *noun);
/* Returns the engine's noun of this name, or NULL. */
const struct weft_added_noun *weft_noun_named(const struct weft *weft, const char *name);

/* Lists `weft`, which is the call's engine or a candidate. `only` is one noun's name, or NULL. */
int weft_listing_make(struct weft_call *call, struct weft *weft, const char *only,
		      struct weft_listing *listing);
void weft_listing_free(struct weft_listing *listing);

/* A line, split into words and matched with its setting's form. */
struct weft_parsed_line {
	struct weft_args args; /* It is at the first word after the form's leading keywords. */
	unsigned form_end; /* This is the first word after the form. */
	const char *name, *dev; /* These are the form's NAME and DEV, or NULL. */
	const char *master; /* This is NULL if the line names none. */
	char words[4 * WEFT_MAX_LINE];
};

/* Also sets the line's `setting` and `creates`. It fails if the noun has no setting for it. */
int weft_line_parse(struct weft_config_line *line, struct weft_parsed_line *parsed,
		    struct weft_error *error);

static inline const struct weft_setting_hooks *weft_hooks_of(const struct weft_setting *setting)
{
	static const struct weft_setting_hooks none;

	return setting->hooks ?: &none;
}
