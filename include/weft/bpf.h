/* SPDX-License-Identifier: BSD-3-Clause */
/* eBPF on the frames that a port receives, before its filter. See <weft/bpf_program.h>. */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_BPF_STAGE_PRIORITY (-200) /* on the ingress hook */

struct weft_bpf_attachment {
	const char *port;
	const char *path; /* of an object file */
	const char *section; /* may be NULL if only one section has code */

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
	WEFT_BPF_COUNTERS, /* an array that programs fill, and so no part of the configuration */
	WEFT_BPF_PREFIXES,
};

/* A table exists while an attached program uses it. A key whose value is 0 has no entry. */
struct weft_bpf_entry {
	const char *table;
	uint32_t index; /* the key in an array */
	struct weft_prefix prefix; /* the key in a table of prefixes; otherwise zeros */
	uint64_t value;
	uint64_t reserved[2];
};

struct weft_bpf_table_info {
	const char *name;
	enum weft_bpf_table_kind kind;
	uint32_t size; /* of an array */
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
