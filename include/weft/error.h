/* SPDX-License-Identifier: BSD-3-Clause */
/* How the library reports: it never prints. */
#pragma once

#include <weft/common.h>

WEFT_BEGIN_API

struct weft_error {
	int code; /* the negative errno value that the call returned */
	char message[512]; /* one line: the cause and, where there is one, the cure */
};

enum weft_log_level {
	WEFT_LOG_ERROR,
	WEFT_LOG_WARNING,
	WEFT_LOG_INFO,
};

/*
 * Where notices go. `write` gets one line without a newline, valid during the call. It runs on any
 * thread, though never on the hot path, and must not call the library. NULL discards them.
 */
struct weft_log {
	void (*write)(void *context, enum weft_log_level level, const char *line);
	void *context;
};

WEFT_END_API
