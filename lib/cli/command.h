/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a file of commands needs. To add a noun, define its struct weft_noun as vlan.c does, and
 * name it in WEFT_NOUNS. Help, completion, suggestions, text and JSON follow from that.
 */
#pragma once

#include <jansson.h>

#include <weft/weft.h>

#include "cli/args.h"
#include "cli/reader.h"

/* In the order of `help` and of `config show`: a noun comes after those that it refers to. */
/* clang-format off */
#define WEFT_NOUNS(X) \
	X(port) \
	X(vlan) \
	X(address) \
	X(neighbor) \
	X(route) \
	X(mirror) \
	X(icmp) \
	X(qdisc) \
	X(police) \
	X(sched) \
	X(worker) \
	X(queue) \
	X(policy) \
	X(steer) \
	X(filter) \
	X(bpf) \
	X(stats) \
	X(stage) \
	X(pipeline) \
	X(trace) \
	X(capture) \
	X(metrics) \
	X(config) \
	X(help)
/* clang-format on */

/* How an answer becomes text. A list inside an object is a table wherever it is flat. */
enum weft_style {
	WEFT_AS_TABLE, /* a list of flat objects in columns; anything else as blocks */
	WEFT_AS_BLOCKS, /* a line for each member, with nested values indented */
	WEFT_AS_LINES, /* a line for each object, as in iproute2: VALUE key value key value... */
};

/* One command being run. */
struct weft_call {
	struct weft *weft;
	struct weft_control *control;
	struct weft_error *error; /* never NULL */
	bool json;
	const char *only_dev; /* see weft_call_select_dev() */

	/* The rest is the framework's. */
	FILE *output;
	const char *folder; /* of a client on the socket; otherwise NULL */
	enum weft_style style;
	bool locked;
	json_t *reply; /* what waits for the lock to be released */
	bool is_list;
	size_t items_written;
};

struct weft_command {
	const char *verb; /* one or more words after the noun; the longest match wins */
	const char *usage; /* the rest; completion follows its lower-case words */
	const char *help; /* a sentence on the first line, then any details */
	int (*run)(struct weft_call *call, struct weft_args *args);
	enum weft_style style;
	/* Runs without the engine's lock, so it may wait, and its items are written at once. */
	bool unlocked;
};

struct weft_noun {
	const char *name;
	const char *summary;
	const struct weft_command *commands; /* up to one without `run` */
	/* Optional: gives weft_reply_line() the commands that recreate the present state. */
	int (*config)(struct weft_call *call);
	bool config_unlocked;
	/* Optional: from weft_control_start() and weft_control_destroy(), without the lock. */
	int (*start)(struct weft_control *control, struct weft_error *error);
	void (*destroy)(struct weft_control *control);
};

#define WEFT_DECLARE_NOUN(name) extern const struct weft_noun weft_##name##_noun;
WEFT_NOUNS(WEFT_DECLARE_NOUN)

extern const struct weft_noun *const weft_nouns[]; /* up to a NULL */

/*
 * Answers. These take over the value, and fail if it is NULL, so json_pack() may be their
 * argument. A `show` that gives no answer has given an empty list.
 */
int weft_reply(struct weft_call *call, json_t *value);
/* Adds to an answer that is a list. */
int weft_reply_item(struct weft_call *call, json_t *item);
/* Adds a string to such a list: in text, a line. */
int weft_reply_line(struct weft_call *call, const char *format, ...) WEFT_PRINTF(2);

/* A JSON string of any bytes: what is not UTF-8 becomes '?'. For json_pack()'s "o". */
json_t *weft_json_text(const char *text);

/* Takes "dev NAME" if it comes next, to narrow a listing. The interface must exist. */
bool weft_call_select_dev(struct weft_call *call, struct weft_args *args);
bool weft_call_selects(const struct weft_call *call, const char *dev);

/*
 * Opens a file that a command names, or gives NULL and sets the call's error. For a client, a
 * relative name is in the client's folder, and only a regular file will do, since a pipe could keep
 * the lock for ever.
 */
struct weft_reader *weft_call_read(struct weft_call *call, const char *name);
/* Its absolute name, which the caller frees. NULL, with the call's error set, on failure. */
char *weft_call_path(struct weft_call *call, const char *name);
