/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An eBPF program runs on the frames that a port receives, before its filter. <weft/bpf_program.h>
 * says how to write one.
 */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_BPF_STAGE_PRIORITY (-200) /* The program runs on the ingress hook. */

struct weft_bpf_attachment {
	const char *port;
	const char *path; /* This names the object file. */
	const char *section; /* It may be NULL if only one section has code. */

	/* Only a walk fills in the rest. */
	unsigned instructions;
	uint64_t packets, dropped, aborted, redirected, marked;
	uint64_t reserved[4];
};

/* Replaces the port's program in one step. If the new one is rejected, the old one stays. */
int weft_bpf_attach(struct weft *weft, const struct weft_bpf_attachment *attachment,
		    struct weft_error *error);
int weft_bpf_detach(struct weft *weft, const char *port, struct weft_error *error);
int weft_bpf_walk(struct weft *weft,
		  int (*visit)(const struct weft_bpf_attachment *, void *context), void *context);

enum weft_bpf_table_kind {
	WEFT_BPF_ARRAY,
	WEFT_BPF_COUNTERS, /* Programs fill this array, so it is not part of the configuration. */
	WEFT_BPF_PREFIXES,
};

/* A table exists while an attached program uses it. A key whose value is 0 has no entry. */
struct weft_bpf_entry {
	const char *table;
	uint32_t index; /* This is the key in an array. */
	/* This is the key in a table of prefixes, and otherwise zeros. */
	struct weft_prefix prefix;
	uint64_t value;
	uint64_t reserved[2];
};

struct weft_bpf_table_info {
	const char *name;
	enum weft_bpf_table_kind kind;
	uint32_t size; /* Only an array has a size. */
	unsigned programs;
};

/* Adds an entry, changes it, or with the value 0 removes it, which fails if there is none. */
int weft_bpf_table_set(struct weft *weft, const struct weft_bpf_entry *entry,
		       struct weft_error *error);
int weft_bpf_table_flush(struct weft *weft, const char *table, struct weft_error *error);
int weft_bpf_table_walk(struct weft *weft,
			int (*visit)(const struct weft_bpf_table_info *, void *context),
			void *context);
int weft_bpf_entry_walk(struct weft *weft, const char *table,
			int (*visit)(const struct weft_bpf_entry *, void *context), void *context,
			struct weft_error *error);

WEFT_END_API
