/* SPDX-License-Identifier: BSD-3-Clause */
/* This header hides the differences between the DPDK releases that Weft builds on. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include <rte_lcore.h>
#include <rte_telemetry.h>
#include <rte_version.h>

#if RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0)
#define weft_telemetry_add rte_tel_data_add_dict_uint
#else
#define weft_telemetry_add rte_tel_data_add_dict_u64
#endif

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
#include <rte_thread.h>

struct weft_thread_job {
	void *(*run)(void *);
	void *argument;
};

static inline uint32_t weft_thread_job_run(void *allocated)
{
	const struct weft_thread_job job = *(struct weft_thread_job *)allocated;

	free(allocated);
	job.run(job.argument);
	return 0;
}

/* Returns 0 or a positive errno value, as pthread_create() does. */
static inline int weft_eal_thread_create(pthread_t *thread, const char *name, void *(*run)(void *),
					 void *argument)
{
	struct weft_thread_job *job = malloc(sizeof(*job));
	rte_thread_t created;

	if (!job)
		return ENOMEM;
	*job = (struct weft_thread_job){run, argument};

	const int failure = rte_thread_create_control(&created, name, weft_thread_job_run, job);
	if (failure)
		free(job);
	else
		*thread = (pthread_t)created.opaque_id;
	return abs(failure);
}
#else
static inline int weft_eal_thread_create(pthread_t *thread, const char *name, void *(*run)(void *),
					 void *argument)
{
	return abs(rte_ctrl_thread_create(thread, name, NULL, run, argument));
}
#endif
