/* SPDX-License-Identifier: BSD-3-Clause */
/* eBPF programs: read from an object file, verified and compiled, and run as a stage. */
#pragma once

#include <pthread.h>
#include <stdio.h>

#include <rte_bpf.h>

#include <weft/bpf_program.h>
#include <weft/stage.h>

#include "bpf/table.h"

enum {
	WEFT_BPF_MAX_INSTRUCTIONS = 4096,
	WEFT_BPF_MAX_TABLES = 32, /* of one program */
	WEFT_BPF_HELPERS = 4,
};

/* What the programs of one engine share. Its owner sets it up as far as `tables`. */
struct weft_bpf_host {
	struct weft *weft;
	struct weft_rcu *rcu;
	unsigned drop_by_verdict, drop_aborted; /* drop reasons */
	/* Runs on the workers. */
	enum weft_bpf_route (*route)(void *context, enum weft_family family, const uint8_t *address,
				     uint32_t flow, struct weft_bpf_hop *hop);
	void *context;

	struct weft_bpf_tables tables;
	struct weft_bpf_table fib; /* only its address matters: it is the programs' `weft_fib` */

	/* A stream that catches what the verifier logs. */
	struct weft_bpf_listener {
		FILE *stream, *displaced;
		pthread_t thread;
		char reason[160];
	} listener;
};

struct weft_bpf_program {
	uint64_t (*run)(void *mbuf);
	struct weft_bpf_host *host;
	struct weft_bpf_counters {
		uint64_t packets, dropped, aborted, redirected, marked;
	} __rte_cache_aligned counters[WEFT_MAX_WORKERS];

	struct rte_bpf *compiled;
	char *path, *section;
	struct weft_bpf_table *tables[WEFT_BPF_MAX_TABLES];
	unsigned table_count;
	struct ebpf_insn code[WEFT_BPF_MAX_INSTRUCTIONS];
	unsigned length;
};

/* After its last program has been destroyed. */
void weft_bpf_host_fini(struct weft_bpf_host *host);

/* Needs no EAL. `section` may be NULL. */
int weft_bpf_program_load(struct weft_bpf_host *host, const char *path, const char *section,
			  struct weft_bpf_program **loaded, struct weft_error *error);
/* No worker may be running it. NULL is allowed. */
void weft_bpf_program_destroy(struct weft_bpf_program *program);

/* The stage. Its context is the place that holds the program, under RCU. */
weft_lanes weft_bpf_run(struct weft_batch *batch, weft_lanes lanes, void *context);

/* The last step of loading: verifies the linked code, and sets `compiled` and `run`. */
int weft_bpf_compile(struct weft_bpf_program *program, struct weft_error *error);

extern const struct rte_bpf_xsym weft_bpf_helpers[WEFT_BPF_HELPERS];

/* What the name of a table stands for in a program's code. */
static inline void *weft_bpf_table_address(struct weft_bpf_table *table)
{
	return table->cells ?: (void *)table;
}

/*
 * A pointer that a program can hold and pass on, but not forge, move or follow: the verifier lets
 * no other kind stand in for one to an mbuf, and nothing fits in its size.
 */
#define WEFT_BPF_HANDLE .type = RTE_BPF_ARG_PTR_MBUF, .size = 0
