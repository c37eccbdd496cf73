/* SPDX-License-Identifier: BSD-3-Clause */
/* What every public header needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define WEFT_BEGIN_API _Pragma("GCC visibility push(default)") extern "C" {
#define WEFT_END_API } _Pragma("GCC visibility pop")
#else
#define WEFT_BEGIN_API _Pragma("GCC visibility push(default)")
#define WEFT_END_API _Pragma("GCC visibility pop")
#endif
/* clang-format on */

#define WEFT_MAX_PORTS 32
#define WEFT_NO_PORT 0xff /* in place of an index: of a packet that was made here, say */
#define WEFT_MAX_INTERFACES 8191 /* of all kinds; a port's interface has the port's index */
#define WEFT_MAX_WORKERS 128
#define WEFT_NAME_SIZE 32 /* of an interface, stage or drop reason, with the final NUL */

struct weft;
struct rte_mbuf;
