/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Modules. A module is one feature with its state, commands and metrics. Weft's own features are
 * modules, and an application adds its own in the same way.
 */
#pragma once

#include <weft/command.h>
#include <weft/stage.h>

WEFT_BEGIN_API

/* The limit is for all modules together, and also limits the modules. */
#define WEFT_MAX_NOUNS 64
#define WEFT_MAX_LABELS 4
#define WEFT_MAX_COUNTERS 65536

enum weft_event_kind {
	WEFT_EVENT_ADDED,
	/* The interface can still be named. A port's VLANs are deleted before the port. */
	WEFT_EVENT_DELETING,
	/* Its link, its administrative state, its MAC address or its MTU may have changed. */
	WEFT_EVENT_CHANGED,
	/* It is about to get `mtu`. Any module may refuse, so do not act on this one. */
	WEFT_EVENT_MTU,
	/* It has joined or left a master, and has lost its neighbours and the routes through it. */
	WEFT_EVENT_MASTER,
};

/* An event tells modules of a change to an interface of any kind. */
struct weft_event {
	enum weft_event_kind kind;
	unsigned interface; /* This is its index. A port's is below WEFT_MAX_PORTS. */
	const char *name;
	unsigned mtu; /* It is set for WEFT_EVENT_CHANGED and WEFT_EVENT_MTU. */
	bool up; /* With WEFT_EVENT_CHANGED, this says that it can carry traffic. */
	uint64_t reserved[2];
};

struct weft_metric {
	const char *key; /* This member of a row holds the value. "a.b" is member b of a. */
	const char *name; /* It gets the prefix "weft_". Only a counter's name ends in "_total". */
	const char *help;
};

struct weft_metric_label {
	const char *name;
	const char *key; /* This member of a row holds the label's value. */
};

/*
 * Metrics are taken from the JSON of a command, so the two cannot differ. Each row of a list gives
 * a sample. So does each member of an object, whose key is then the value of the one label. Without
 * labels, the answer is a single row.
 */
struct weft_metric_table {
	/* It runs as a `concurrent` command, so it must be brief and only read. */
	const char *command;
	const char *member; /* This part of the answer holds the rows. NULL means all of it. */
	struct weft_metric_label labels[WEFT_MAX_LABELS];
	const struct weft_metric *metrics; /* The array ends with an entry that has no name. */
};

/* All but the name are optional. The functions run under weft_lock(), except `close`. */
struct weft_module {
	const char *name;
	/* The engine allocates `state` with this size, zeroed and cache-aligned. */
	size_t state_size;

	/* Runs when the module is added. There may be no EAL yet. */
	int (*create)(struct weft *weft, void *state, struct weft_error *error);
	/* Runs at the end of weft_start(), with the ports and the workers up. */
	int (*start)(struct weft *weft, void *state, struct weft_error *error);
	/* Runs in weft_control_start(). It is the time to open what commands have asked for. */
	int (*open)(struct weft *weft, void *state, struct weft_error *error);
	/*
	 * These undo the three above, and take the modules in reverse order. `close` and `stop`
	 * also run when the start has failed, perhaps before it reached this module.
	 */
	void (*close)(struct weft *weft, void *state);
	void (*stop)(struct weft *weft, void *state);
	void (*destroy)(struct weft *weft, void *state);

	/*
	 * Runs every 4 to 16 ms while the engine does, also in the middle of a bulk command. It
	 * must be brief, and must not add or delete interfaces, addresses, routes or rules.
	 */
	void (*periodic)(struct weft *weft, void *state, uint64_t now_ms);
	/*
	 * Only WEFT_EVENT_MTU may fail. A link may change in the middle of a bulk command, so the
	 * rules of `periodic` hold for WEFT_EVENT_CHANGED too.
	 */
	int (*event)(struct weft *weft, void *state, const struct weft_event *event,
		     struct weft_error *error);

	const struct weft_noun *const *nouns; /* The array ends with NULL. */
	/* The array ends with an entry that has no command. */
	const struct weft_metric_table *metrics;
	uint64_t reserved[8];
};

/*
 * Adds a module to an engine that has not started, while no other thread uses the engine. The
 * descriptor and what it points to are not copied, and must outlast the engine.
 */
int weft_module_add(struct weft *weft, const struct weft_module *module, struct weft_error *error);

/* Returns the module's state, or NULL if it has not been added. */
void *weft_module_state(const struct weft *weft, const struct weft_module *module);

/*
 * A bulk command calls this between steps, as often as it likes, where its data is fit to be read.
 * Housekeeping and scrapes then get their turn, while other commands stay out. Fails with
 * -ECANCELED if the command should undo its work because weft_control_destroy() waits for it.
 * Nothing else runs if the caller is inside weft_lock(), or in a walk that cannot be interrupted.
 */
int weft_yield(struct weft *weft, struct weft_error *error);

/*
 * Calls release(memory) once no worker can still be reading it. Publish the replacement first, with
 * a release store. `release` runs under the lock, and must not call the library.
 */
void weft_defer(struct weft *weft, void (*release)(void *memory), void *memory);

/* Each worker adds to its own copy of a counter. For a gauge, add negative values too. */
struct weft_counter;

int weft_counter_create(struct weft *weft, struct weft_counter **counter, struct weft_error *error);
/* Workers may go on adding until they leave the stage that they are in. NULL is allowed. */
void weft_counter_destroy(struct weft *weft, struct weft_counter *counter);
int64_t weft_counter_sum(struct weft *weft, const struct weft_counter *counter);

static inline void weft_counter_add(const struct weft_batch *batch, struct weft_counter *counter,
				    int64_t amount)
{
	uint64_t *own = (uint64_t *)counter + (size_t)batch->worker * WEFT_MAX_COUNTERS;

	/* There is one writer, so the store is atomic only to prevent torn reads. */
	__atomic_store_n(own, *own + (uint64_t)amount, __ATOMIC_RELAXED);
}

WEFT_END_API
