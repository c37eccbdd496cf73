/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions report errors to the caller, and write to the log. */
#pragma once

#include <errno.h>

#include <weft/error.h>

#define WEFT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void weft_error_set(struct weft_error *error, int code, const char *format, ...) WEFT_PRINTF(3);

/* Fills `error`, which may be NULL, and yields -errnum: return weft_fail(error, EINVAL, "..."). */
#define weft_fail(error, errnum, ...)                          \
	({                                                     \
		const int fail_code = -(errnum);               \
		weft_error_set(error, fail_code, __VA_ARGS__); \
		fail_code;                                     \
	})

#define weft_fail_memory(error, what) weft_fail(error, ENOMEM, "out of memory for %s", what)

/* Puts "CONTEXT: " before the message that `error` already holds. */
void weft_error_prefix(struct weft_error *error, const char *format, ...) WEFT_PRINTF(2);

void weft_log(const struct weft_log *log, enum weft_log_level level, const char *format, ...)
	WEFT_PRINTF(3);
