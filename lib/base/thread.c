/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/thread.h"

#include <signal.h>
#include <string.h>

#include "base/compat.h"
#include "base/error.h"

int weft_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		      struct weft_error *error)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	const int failure = rte_lcore_count() ? weft_eal_thread_create(thread, name, run, argument)
					      : pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure)
		return weft_fail(error, failure, "cannot start the thread %s: %s", name,
				 strerror(failure));
	return 0;
}
