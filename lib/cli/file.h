/* SPDX-License-Identifier: BSD-3-Clause */
/* Replaces a file in one step, so that a reader or a crash finds either the old or the new. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include <weft/error.h>

struct weft_new_file {
	FILE *stream;
	char target[PATH_MAX]; /* If the path is a symbolic link, this is the file that it names. */
	char temporary[PATH_MAX];
};

/* Opens a temporary file beside `path`. It has the mode and owner of the file there, if any. */
int weft_new_file_open(struct weft_new_file *file, const char *path, struct weft_error *error);
/*
 * Closes the file. If `status` is 0 it replaces the target, and otherwise it is removed. Returns
 * `status`, or its own failure.
 */
int weft_new_file_close(struct weft_new_file *file, int status, struct weft_error *error);
