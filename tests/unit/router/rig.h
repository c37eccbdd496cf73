/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A router on ring ports, polled by the test's own thread, so that every batch is as the test made
 * it. Port N is pN, with 198.18.N.1/24 and 2001:2:0:N::1/64, and a known host at .9 and ::9.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <weft/control.h>
#include <weft/weft.h>

#include "frames.h"

enum {
	PORTS = 3,
	MAX_SENT = 1024,
};

struct rig {
	struct weft *weft;
	struct weft_control *control;
	struct weft_worker *worker;
	struct rte_ring *rx[PORTS], *tx[PORTS];
	struct rte_device *devices[PORTS];
	struct frame *sent; /* since the last rig_poll() began, port by port */
	unsigned sent_count;
};

struct rig_options {
	bool portable;
	const struct weft_module *module; /* optional */

	uint16_t mtu[PORTS];
	uint32_t hash_seed; /* 0: random */
};

#define assert_ok(call)                                \
	do {                                           \
		struct weft_error error;               \
		if (call)                              \
			fail_msg("%s", error.message); \
	} while (0)

/* Polls until the condition holds. What was sent meanwhile adds up in `sent`. */
#define rig_until(rig, condition)                                      \
	for (unsigned turn = (rig_poll(rig), 0); !(condition); turn++) \
	rig_wait(rig, turn, #condition)

int rig_eal(void **state);
int rig_eal_end(void **state);

struct rig *rig_open(struct rig_options options);
void rig_stop(struct rig *rig);
/* Checks that the packets add up, and that every buffer came back. */
void rig_close(struct rig *rig);

void rig_run(struct rig *rig, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Returns the answer, which the caller frees. */
char *rig_ask(struct rig *rig, const char *command);
/* Runs a command that must fail, with this in its message. */
void rig_refuse(struct rig *rig, const char *command, const char *part);

/* Queues a frame on its port. With `splits`, which end with 0, in segments of those sizes. */
void rig_feed(struct rig *rig, const struct frame *frame, const unsigned *splits);
void rig_inject(struct rig *rig, enum weft_entry entry, unsigned port, const struct frame *frame);
/* Takes the router's free buffers, but for a few, as one chain. */
struct rte_mbuf *rig_hoard(struct rig *rig, unsigned spared);
/* Polls until all that was fed has been handled. Returns how many frames were sent. */
unsigned rig_poll(struct rig *rig);
void rig_wait(struct rig *rig, unsigned turn, const char *what);
unsigned rig_exchange(struct rig *rig, const struct frame *frame);
/* The one frame that this one causes. */
const struct frame *rig_answer(struct rig *rig, const struct frame *frame);

uint64_t rig_drops(struct rig *rig, const char *reason);
struct weft_totals rig_totals(struct rig *rig);
