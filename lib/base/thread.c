/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/thread.h"

#include <signal.h>
#include <string.h>

#include <rte_common.h>

#include "base/compat.h"
#include "base/error.h"

int weft_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		      struct weft_error *error)
{
	/* A fault whose signal is blocked kills the process without running its handler. */
	static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
	sigset_t blocked, before;

	sigfillset(&blocked);
	for (unsigned i = 0; i < RTE_DIM(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	const int failure = rte_lcore_count() ? weft_eal_thread_create(thread, name, run, argument)
					      : pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure)
		return weft_fail(error, failure, "cannot start the thread %s: %s", name,
				 strerror(failure));
	return 0;
}
