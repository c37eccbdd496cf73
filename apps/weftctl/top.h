/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <weft/weft.h>

/* Shows a router's rates until interrupted. `words`, up to a NULL, are those after "top". */
int top(const char *socket, char **words, struct weft_error *error);
