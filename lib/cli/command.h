/* SPDX-License-Identifier: BSD-3-Clause */
/* What a file of built-in commands needs: <weft/command.h>, and ways to read files. */
#pragma once

#include <jansson.h>

#include <weft/weft.h>

#include "cli/args.h"
#include "cli/reader.h"

/*
 * Opens a file that a command names, or returns NULL and sets the call's error. For a client of the
 * socket, a relative name is in the client's folder, and only a regular file will do, since a pipe
 * could keep the lock for ever. In a bulk command, the reader calls weft_yield() for each line.
 */
struct weft_reader *weft_call_read(struct weft_call *call, const char *name);
/* Returns the file's absolute name, which the caller frees, or NULL with the call's error set. */
char *weft_call_path(struct weft_call *call, const char *name);
