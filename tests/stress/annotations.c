/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells ThreadSanitizer of synchronisation that it does not know. The linker sends calls here. */
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

#include <rte_launch.h>

static struct job {
	lcore_function_t *function;
	void *argument;
} jobs[RTE_MAX_LCORE];

typeof(rte_eal_remote_launch) __real_rte_eal_remote_launch, __wrap_rte_eal_remote_launch;
typeof(rte_eal_wait_lcore) __real_rte_eal_wait_lcore, __wrap_rte_eal_wait_lcore;
typeof(pthread_mutex_clocklock) __real_pthread_mutex_clocklock, __wrap_pthread_mutex_clocklock;

static int run_job(void *argument)
{
	struct job *job = argument;
	const int status = job->function(job->argument);

	__tsan_release(job);
	return status;
}

int __wrap_rte_eal_remote_launch(lcore_function_t *f, void *arg, unsigned worker_id)
{
	jobs[worker_id] = (struct job){f, arg};
	return __real_rte_eal_remote_launch(run_job, &jobs[worker_id], worker_id);
}

/* The EAL waits for a job's end on an atomic variable, inside its library. */
int __wrap_rte_eal_wait_lcore(unsigned worker_id)
{
	const int status = __real_rte_eal_wait_lcore(worker_id);

	__tsan_acquire(&jobs[worker_id]);
	return status;
}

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
