/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This header is for defining commands. A command parses its words, and answers with a JSON value
 * of the jansson library. Weft derives its help, completion, typo suggestions and text output from
 * that.
 */
#pragma once

#include <weft/control.h>
#include <weft/match.h>

WEFT_BEGIN_API

struct json_t;
struct weft_args;
struct weft_setting_hooks;

/* This describes a command while it runs. */
struct weft_call {
	struct weft *weft;
	struct weft_control *control;
	void *state; /* This is the state of the module that the command belongs to. */
	struct weft_error *error; /* It is never NULL. */
	const char *only_dev; /* weft_call_select_dev() sets this. */
	bool json; /* The answer will be sent as JSON. */
};

/* A style says how an answer is shown as text. A nested list of flat objects is always a table. */
enum weft_style {
	/* A list of flat objects is shown in columns, and anything else as blocks. */
	WEFT_AS_TABLE,
	WEFT_AS_BLOCKS, /* Each member gets a line, and nested values are indented. */
	WEFT_AS_LINES, /* Each object gets a line, as in iproute2: VALUE key value key value... */
};

/* A command runs under weft_lock(), unless one of its three flags says otherwise. */
struct weft_command {
	const char *verb; /* One or more words follow the noun. The longest match wins. */
	/* This shows the rest of the line. Completion offers its lower-case words. */
	const char *usage;
	const char *help; /* The first line is one sentence, and any details follow it. */
	int (*run)(struct weft_call *call, struct weft_args *args);
	enum weft_style style;
	/* It may take long, so housekeeping runs inside its weft_yield() and weft_reply_item(). */
	bool bulk;
	/* It is brief and only reads, so it need not wait for a bulk command to end. */
	bool concurrent;
	/* It runs without the lock, so that it may wait for another thread. */
	bool unlocked;
	uint64_t reserved[2];
};

/*
 * A setting tells `config apply` about one kind of a noun's lines in `config show`. A new line is
 * simply run. A line that has changed is removed and then run, unless it can change in place.
 */
struct weft_setting {
	/*
	 * The line goes on with these words after the noun, and they say which thing it is about.
	 * One in capitals stands for any word. NAME is an interface that the line makes. DEV is one
	 * that it needs, as is any later word after `dev`, `vrf` or `master`.
	 */
	const char *form;
	/*
	 * These get a line's words after the form's leading keywords, as `del` would. `remove`
	 * undoes the line. If `change` is set, it makes a new line true, whatever the thing's
	 * state.
	 */
	int (*remove)(struct weft_call *call, struct weft_args *args);
	int (*change)(struct weft_call *call, struct weft_args *args);
	bool bulk; /* Those two run as a bulk command does. */
	bool overwrites; /* Running the line changes the thing in place. */
	bool ordered; /* The order matters among the lines that have the same DEV, or none. */
	bool overlaps; /* Old lines are removed after all new ones have been added, not before. */
	const struct weft_setting_hooks *hooks; /* Only Weft's own nouns have these. */
	uint64_t reserved[2];
};

/* A noun groups the commands that begin with the same word. */
struct weft_noun {
	const char *name; /* It must be in lower case. */
	const char *summary;
	const struct weft_command *commands; /* The array ends with an entry that has no `run`. */
	/* If set, it gives weft_reply_line() the commands that `config show` lists for the noun. */
	int (*config)(struct weft_call *call);
	bool config_bulk; /* `config` runs as a bulk command does. */
	/*
	 * The array ends with an entry that has no form. `config apply` tries a file on a second
	 * engine that never starts, so a module with settings must keep all its data in its state.
	 */
	const struct weft_setting *settings;
	uint64_t reserved[1];
};

/*
 * These functions parse a command's words from left to right. The first mistake is kept, and after
 * it every function returns zeros. A command can therefore take all that it expects, and call
 * weft_args_end() once before it acts.
 */

/* Returns whether words are left and there has been no mistake. */
bool weft_args_more(const struct weft_args *args);
/* Returns the first mistake, which may be a word left over, or 0. */
int weft_args_end(struct weft_args *args);
/* Records a mistake, unless there is one already. Returns the first. */
int weft_args_fail(struct weft_args *args, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Fails at the next word, and names the keywords that would have been right. */
int weft_args_unexpected(struct weft_args *args);

/* Takes the next word if it is `keyword`. To give a keyword twice is a mistake. */
bool weft_keyword(struct weft_args *args, const char *keyword);
/* Takes one of `names`, which ends with NULL. Returns its index. */
unsigned weft_arg_choice(struct weft_args *args, const char *const *names);
/* `what` completes "expected ..." in a message, as "a port name" does. */
const char *weft_arg_word(struct weft_args *args, const char *what);
/* Takes a decimal number, or a hexadecimal one after 0x. */
uint64_t weft_arg_number(struct weft_args *args, const char *what, uint64_t min, uint64_t max);
struct weft_mac weft_arg_mac(struct weft_args *args);
struct weft_ip weft_arg_ip(struct weft_args *args);
struct weft_prefix weft_arg_prefix(struct weft_args *args);
/* Takes words up to the first that is no part of a match, so it may take none. */
struct weft_match weft_arg_match(struct weft_args *args);

/* Takes "dev NAME" if it comes next, to narrow a listing. The interface must exist. */
bool weft_call_select_dev(struct weft_call *call, struct weft_args *args);
/* Returns whether the listing includes this interface. */
bool weft_call_selects(const struct weft_call *call, const char *dev);

/*
 * These functions give the answer. They take ownership of the value, and fail if it is NULL, so
 * json_pack() may be their argument. A `show` command that gives no answer returns an empty list.
 */
int weft_reply(struct weft_call *call, struct json_t *value);
/* Adds to an answer that is a list. A long list does not stay in memory. */
int weft_reply_item(struct weft_call *call, struct json_t *item);
/* Adds a string to such a list. In text it is a line. */
int weft_reply_line(struct weft_call *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Makes a JSON string of any bytes, with '?' for what is not UTF-8. */
struct json_t *weft_json_text(const char *text);

struct weft_quoted {
	char s[4096];
};

/* Puts a word in quotes if it needs them to be read back as one word. A longer one is cut. */
struct weft_quoted weft_quote(const char *word);

WEFT_END_API
