/* SPDX-License-Identifier: BSD-3-Clause */
/* The library never prints. It reports through errors and through a log callback. */
#pragma once

#include <weft/common.h>

WEFT_BEGIN_API

struct weft_error {
	int code; /* This is the negative errno value that the call returned. */
	char message[512]; /* This one line gives the cause and, where there is one, the remedy. */
};

enum weft_log_level {
	WEFT_LOG_ERROR,
	WEFT_LOG_WARNING,
	WEFT_LOG_INFO,
};

/*
 * The library sends its notices here. `write` gets one line without a newline, valid during the
 * call. It runs on any thread, though never on the hot path, and must not call the library. If it
 * is NULL, notices are discarded.
 */
struct weft_log {
	void (*write)(void *context, enum weft_log_level level, const char *line);
	void *context;
};

WEFT_END_API
