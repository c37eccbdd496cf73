/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the program's accesses to a BAR into calls of a model. */
#pragma once

#include "nic.h"

/* `bar` is mapped without access. Call it under models_lock(). */
void trap_watch(struct nic *nic, void *bar);
