/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * These headers are precompiled, because parsing them takes most of the time to compile a file.
 * Each file still includes what it uses, and .ci/lint checks that by doing without this one.
 */
#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
