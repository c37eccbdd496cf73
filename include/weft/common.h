/* SPDX-License-Identifier: BSD-3-Clause */
/* Every public header includes these definitions. */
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
#define WEFT_NO_PORT 0xff /* It stands for a port index, as for a packet that the router made. */
/* This counts interfaces of all kinds. A port's interface has the port's index. */
#define WEFT_MAX_INTERFACES 8191
#define WEFT_MAX_WORKERS 128
/* This is the size of the name of an interface, stage or drop reason, with its final NUL. */
#define WEFT_NAME_SIZE 32

struct weft;
struct rte_mbuf;
