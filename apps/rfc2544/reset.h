/* SPDX-License-Identifier: BSD-3-Clause */
/* Resetting the device, by a command or by asking the user. */
#pragma once

#include <weft/error.h>

/* Before the EAL starts, so that the command does not inherit the polling thread's CPU. */
void reset_prepare(const char *command);
/* For struct weft_rfc2544_config. */
int reset_poll(void *context, struct weft_error *error);
