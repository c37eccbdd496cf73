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

/* The programs of one engine share this. */
struct weft_bpf_host {
	struct weft *weft;
	struct weft_rcu *rcu;
	unsigned drop_by_verdict, drop_aborted; /* drop reasons */

	struct weft_bpf_tables tables;
	struct weft_bpf_table fib; /* only its address matters: it is the programs' `weft_fib` */

	/* This stream stands in for DPDK's log, to catch the verifier's reason. */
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

/* Call it after the last program has been destroyed. */
void weft_bpf_host_fini(struct weft_bpf_host *host);

/* Needs no EAL. `section` may be NULL. */
int weft_bpf_program_load(struct weft_bpf_host *host, const char *path, const char *section,
			  struct weft_bpf_program **loaded, struct weft_error *error);
/* No worker may be running it. NULL is allowed. */
void weft_bpf_program_destroy(struct weft_bpf_program *program);

/* This is the stage. Its context is the address of the program's pointer, which RCU protects. */
weft_lanes weft_bpf_run(struct weft_batch *batch, weft_lanes lanes, void *context);

/* Verifies and compiles the linked code, and sets `compiled` and `run`. */
int weft_bpf_compile(struct weft_bpf_program *program, struct weft_error *error);

extern const struct rte_bpf_xsym weft_bpf_helpers[WEFT_BPF_HELPERS];

/* Returns the address that a table's name stands for in a program's code. */
static inline void *weft_bpf_table_address(struct weft_bpf_table *table)
{
	return table->cells ?: (void *)table;
}

/*
 * A handle is a pointer that a program can pass to a helper, but cannot forge, offset or
 * dereference. It is declared as an mbuf pointer, for which the verifier accepts no other type, and
 * with size 0, so that every access through it is out of bounds.
 */
#define WEFT_BPF_HANDLE .type = RTE_BPF_ARG_PTR_MBUF, .size = 0
