/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Endless traffic for a program under ThreadSanitizer, which sees nothing that happens inside
 * DPDK's libraries. The burst functions of every port are replaced by ones that it does see. They
 * run on the workers and share nothing, so they hide no race by ordering one thread after another.
 */
#pragma once

#include "../unit/router/frames.h"

/* Each port receives, over and over, the frames that name it. Call this after the EAL's start. */
void cable_plug(const struct frame *frames, unsigned count);
/* Ends the traffic, so that a port that is being closed can be drained. */
void cable_unplug(void);

/* The frames that an lcore has received and sent so far. Any thread may ask. */
uint64_t cable_received(unsigned lcore);
uint64_t cable_sent(unsigned lcore);
