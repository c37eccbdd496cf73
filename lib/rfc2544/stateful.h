/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the steps that a trial of a NAT or firewall takes besides those of RFC 2544. */
#pragma once

#include "rfc2544/trial.h"

/* Empties the device's table, by the user's command or by waiting for its timeout. */
int weft_stateful_empty(struct weft_tester *tester);
/* Draws the four-tuples of `count` connections. */
int weft_stateful_draw(struct weft_tester *tester, unsigned count);

/*
 * Runs phase 1 on an empty table, and then the validation. The verdict covers both, and `received`
 * counts the connections that came through the last of the two that ran.
 */
int weft_stateful_open(struct weft_tester *tester, struct weft_trial *trial);
/*
 * Does the same for `count` connections, more slowly each time while that may help. If the device
 * loses some, `received` is the most that any attempt left.
 */
int weft_stateful_fill(struct weft_tester *tester, unsigned count, struct weft_trial *trial);
/* Opens the connections that the settings ask for, or fails and says why. */
int weft_stateful_establish(struct weft_tester *tester, struct weft_trial *trial);
