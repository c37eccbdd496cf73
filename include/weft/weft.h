/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Weft: a poll-mode packet framework on DPDK. This header includes all the others.
 *
 * Rules that hold wherever a function does not say otherwise:
 * - An `int` result is 0 or a negative errno value. A call that fails changes nothing, and says
 *   why in its `error`, which may be NULL.
 * - Any thread may call, also while traffic flows, but not from inside a stage.
 * - Arguments are copied: the caller keeps what it passed.
 * - Zero is the default for every field of a configuration. Later releases add fields at the
 *   end, so write them with designated initialisers.
 * - A `_walk` function calls `visit` for each item until it returns non-zero, and returns that
 *   value. An item is valid during the visit only, and `visit` must not change the engine.
 */
#pragma once

#include <weft/addr.h>
#include <weft/bpf.h>
#include <weft/control.h>
#include <weft/endpoint.h>
#include <weft/engine.h>
#include <weft/error.h>
#include <weft/filter.h>
#include <weft/interface.h>
#include <weft/match.h>
#include <weft/neighbor.h>
#include <weft/police.h>
#include <weft/port.h>
#include <weft/qdisc.h>
#include <weft/rfc2544.h>
#include <weft/route.h>
#include <weft/sched.h>
#include <weft/stage.h>
#include <weft/stats.h>
