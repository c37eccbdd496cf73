/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <pthread.h>

#include "cli/command.h"

/* Not under the engine's lock: closing the server waits for scrapes, which take that one. */
struct weft_metrics {
	pthread_mutex_t lock;
	struct weft_ip ip;
	uint16_t port; /* 0: off */
	struct weft_server *server;
};

/* Answers in Prometheus' text format. */
int weft_metrics_run_dump(struct weft_call *call, struct weft_args *args);
