/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/virtual/interrupt_thread.h"

#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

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
