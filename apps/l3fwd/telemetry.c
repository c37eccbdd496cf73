/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * DPDK gives a telemetry callback no context, and cannot unregister it. So this takes a global,
 * which is why it is in the program and not in the library.
 */
#include "telemetry.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>

#include <rte_common.h>
#include <rte_telemetry.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct weft_control *source;

static int answer(const char *command, const char *parameters, struct rte_tel_data *data)
{
	pthread_mutex_lock(&lock);
	const int status =
		source ? weft_control_telemetry(source, command, parameters, data) : -ENODEV;
	pthread_mutex_unlock(&lock);
	return status;
}

static void set_source(struct weft_control *control)
{
	pthread_mutex_lock(&lock);
	source = control;
	pthread_mutex_unlock(&lock);
}

void telemetry_open(struct weft_control *control)
{
	static const char *const commands[][2] = {
		{"/weft/totals", "Returns packets by their fate. Takes no parameters"},
		{"/weft/drops", "Returns dropped packets by reason. Takes no parameters"},
		{"/weft/ports", "Returns the ports, or the counters of one. Parameters: [name]"},
		{"/weft/stages", "Returns the stages, or the counters of one. Parameters: [name]"},
	};

	set_source(control);
	for (size_t i = 0; i < RTE_DIM(commands); i++)
		if (rte_telemetry_register_cmd(commands[i][0], answer, commands[i][1]) != 0)
			warnx("warning: cannot add %s to DPDK's telemetry", commands[i][0]);
}

void telemetry_close(void)
{
	set_source(NULL);
}
