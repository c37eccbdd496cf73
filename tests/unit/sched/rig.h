/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The rig is an engine between rings. Numbered packets enter by "in0", "in1"... and leave by "out".
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>
#include <rte_spinlock.h>

#include <weft/weft.h>

#include "base/time.h"

enum {
	INPUTS = 4,
	FLOWS = 64,
	LCORES = 3,
	DEADLINE_MS = 120000,
};

/* A rig starts zeroed, except for `link_size`. */
struct rig {
	unsigned link_size; /* The link holds this many packets. 0 means enough for all. */
	struct weft *weft;
	/* These are attached, and the test's own thread polls both. */
	struct weft_worker *workers[2];
	unsigned inputs;
	struct rte_ring *in[INPUTS], *link, *silence;
	uint16_t ethdevs[INPUTS + 1];

	/* Workers run the traffic, under this lock. Flow N enters by input N % inputs. */
	rte_spinlock_t lock;
	uint64_t active; /* These flows are being sent. */
	unsigned next_flow;
	uint64_t sent, arrived, disordered;
	uint32_t numbers_sent[FLOWS], numbers_arrived[FLOWS];
};

#define assert_ok(call)                                \
	do {                                           \
		struct weft_error error;               \
		if (call)                              \
			fail_msg("%s", error.message); \
	} while (0)

#define eventually(rig, condition)                                                \
	for (const uint64_t deadline = weft_now_ms() + DEADLINE_MS; !(condition); \
	     rig_pass_time(rig))                                                  \
		if (weft_now_ms() > deadline)                                     \
	fail_msg("it never came true that %s", #condition)

int rig_eal(void **state);
int rig_eal_end(void **state);

/*
 * Each input gets `queues`. With `attached` two workers attach, and otherwise lcores 1 and 2 work.
 */
void rig_start(struct rig *rig, unsigned inputs, unsigned queues, bool attached);
/* Checks that every packet came out, and every buffer came back. */
void rig_finish(struct rig *rig);

void rig_pass_time(struct rig *rig);
void rig_send(struct rig *rig, uint64_t flows);
uint64_t rig_arrived(struct rig *rig);
void rig_watch(struct rig *rig, weft_lanes (*batch)(struct weft_batch *, weft_lanes, void *),
	       void *context);

struct weft_queue_info rig_queue(struct rig *rig, unsigned input, unsigned queue);
unsigned rig_flow_of(const uint8_t *frame);
