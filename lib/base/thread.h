/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <pthread.h>

#include <weft/error.h>

/* Starts a thread that takes no signals and, once the EAL is up, keeps off the lcores if it can. */
int weft_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		      struct weft_error *error);
