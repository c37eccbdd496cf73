/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/interrupt_thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SETTLE_MS 1000 /* A PMD's callback may be blocked by a peer that has stalled. */

struct rte_intr_handle *weft_interrupt_handle(int fd)
{
	struct rte_intr_handle *handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);

	if (handle && fd >= 0 && rte_intr_fd_set(handle, fd) == 0 &&
	    rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT) == 0)
		return handle;
	rte_intr_instance_free(handle);
	return NULL;
}

struct interrupt_job {
	void (*run)(void *context);
	void *context;
	int trigger;
	sem_t done;
};

static void run_job(void *argument)
{
	struct interrupt_job *job = argument;
	eventfd_t count;

	if (eventfd_read(job->trigger, &count) != 0)
		return;
	job->run(job->context);
	sem_post(&job->done);
}

/* Unregistering the job makes the thread build its epoll set anew. */
bool weft_on_interrupt_thread(void (*run)(void *context), void *context)
{
	struct interrupt_job job = {run, context, eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK)};
	struct rte_intr_handle *handle = weft_interrupt_handle(job.trigger);
	const bool queued = handle && sem_init(&job.done, 0, 0) == 0 &&
			    rte_intr_callback_register(handle, run_job, &job) == 0;

	if (queued) {
		while (sem_wait(&job.done) != 0)
			continue;
		rte_intr_callback_unregister_sync(handle, run_job, &job);
	}
	if (job.trigger >= 0)
		close(job.trigger);
	rte_intr_instance_free(handle);
	return queued;
}

/* These stay registered for good, since unregistering them would give the thread work again. */
static int ping = -1, pong = -1;

static void answer_ping(void *unused)
{
	eventfd_t count;

	if (eventfd_read(ping, &count) == 0)
		eventfd_write(pong, 1);
}

static bool register_ping(void)
{
	ping = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pong = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	struct rte_intr_handle *handle = pong < 0 ? NULL : weft_interrupt_handle(ping);
	const bool registered =
		handle && rte_intr_callback_register(handle, answer_ping, NULL) == 0;

	rte_intr_instance_free(handle);
	if (!registered) {
		close(ping);
		close(pong);
		ping = pong = -1;
	}
	return registered;
}

/*
 * The thread may answer the first ping in the same turn in which it learns of a change. It answers
 * the second only after it has rebuilt its epoll set.
 */
void weft_interrupt_thread_settle(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	eventfd_t late_answers;

	pthread_mutex_lock(&lock);
	for (unsigned n = 0; n < 2 && (ping >= 0 || register_ping()); n++) {
		eventfd_read(pong, &late_answers);
		eventfd_write(ping, 1);
		while (poll(&(struct pollfd){pong, POLLIN}, 1, SETTLE_MS) < 0 && errno == EINTR)
			continue;
	}
	pthread_mutex_unlock(&lock);
}
