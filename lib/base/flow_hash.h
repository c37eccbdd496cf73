/* SPDX-License-Identifier: BSD-3-Clause */
/* The hash that keeps a flow together: for ECMP, software RSS and fair queueing. */
#pragma once

#include <stdint.h>

/*
 * Of addresses, protocol and ports, behind any VLAN tags. Fragments leave out the ports, so that
 * those of one datagram agree. Safe on any bytes; what is not IP is hashed by its MAC addresses.
 */
uint32_t weft_flow_hash(const uint8_t *frame, uint32_t length, uint32_t seed);
