/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Weft: a poll-mode packet framework on DPDK. This header includes all the others.
 *
 * Rules that hold wherever a function does not say otherwise:
 * - An `int` result is 0 or a negative errno value. A call that fails changes nothing, and says
 *   why in its `error`, which may be NULL.
 * - Any thread may call, also while traffic flows, but not from inside a stage or a signal handler.
 *   Calls on one engine take turns. A function that takes a batch is for that batch's worker only.
 * - Arguments are copied, strings too: the caller keeps what it passed. A `context` is only handed
 *   back, and must last as long as its callback may run.
 * - A string that is returned is the library's, and lasts for ever.
 * - Start every struct from zeros, with a designated initialiser: zero is each field's default.
 *   Leave `reserved` alone. Later releases take new fields out of it, so that sizes never change.
 * - A `_walk` function calls `visit` for each item until it returns non-zero, and returns that
 *   value. An item is valid during the visit only, and `visit` must not change the engine.
 */
#pragma once

#include <weft/addr.h>
#include <weft/bpf.h>
#include <weft/command.h>
#include <weft/control.h>
#include <weft/endpoint.h>
#include <weft/engine.h>
#include <weft/error.h>
#include <weft/filter.h>
#include <weft/flow.h>
#include <weft/flow_table.h>
#include <weft/interface.h>
#include <weft/match.h>
#include <weft/module.h>
#include <weft/neighbor.h>
#include <weft/police.h>
#include <weft/port.h>
#include <weft/qdisc.h>
#include <weft/rfc2544.h>
#include <weft/route.h>
#include <weft/sched.h>
#include <weft/stage.h>
#include <weft/stats.h>
#include <weft/trace.h>
