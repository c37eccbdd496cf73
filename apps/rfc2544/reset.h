/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions reset the device, by running a command or by asking the user. */
#pragma once

#include <weft/error.h>

/* Call it before the EAL starts, so that the command is not bound to the polling thread's CPU. */
void reset_prepare(const char *command);
/* This is the `reset` callback of struct weft_rfc2544_config. */
int reset_poll(void *context, struct weft_error *error);
