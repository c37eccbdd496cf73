/* SPDX-License-Identifier: BSD-3-Clause */
/* IPv4's type of service and IPv6's traffic class, behind any VLAN tags. Safe on any frame. */
#pragma once

#include <stdbool.h>

#include <rte_mbuf.h>

/* 0 for what is not IP. */
unsigned weft_dscp_of(const struct rte_mbuf *mbuf);

/* Sets "congestion experienced" (RFC 3168), or returns false if the sender would not see it. */
bool weft_ecn_mark(struct rte_mbuf *mbuf);
