/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells ThreadSanitizer of synchronisation that it does not know. The linker sends calls here. */
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

typeof(pthread_mutex_clocklock) __real_pthread_mutex_clocklock, __wrap_pthread_mutex_clocklock;

/* Clang 14 does not intercept this function. */
int __wrap_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
				   const struct timespec *abstime)
{
	__tsan_mutex_pre_lock(mutex, __tsan_mutex_try_lock);

	const int status = __real_pthread_mutex_clocklock(mutex, clock, abstime);
	const unsigned failed = status ? __tsan_mutex_try_lock_failed : 0;

	__tsan_mutex_post_lock(mutex, __tsan_mutex_try_lock | failed, 0);
	return status;
}
