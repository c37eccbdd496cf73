/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's ports, with the pools, qdiscs and workers that serve them. Hold the lock. */
#pragma once

#include "core/core.h"

/* Returns NULL, with -ENODEV in `error`, if there is no such port. */
struct weft_port *weft_engine_port(struct weft *weft, const char *name, struct weft_error *error);

/* Grows the pools to cover what can now be held. It does nothing before the engine starts. */
int weft_engine_provide(struct weft *weft, struct weft_error *error);

/* Restarts a port with this configuration. If that fails, it goes back to the one that it had. */
int weft_engine_restart_port(struct weft *weft, struct weft_port *port,
			     const struct weft_port_config *config, struct weft_error *error);

/* Opening a port also starts it. */
int weft_engine_open_port(struct weft *weft, struct weft_port *port, struct weft_error *error);
void weft_engine_close_port(struct weft *weft, struct weft_port *port);
int weft_engine_start_ports(struct weft *weft, struct weft_error *error);
void weft_engine_close_ports(struct weft *weft);
void weft_engine_service_ports(struct weft *weft, uint64_t now_ms);
/* Tells the router the port's MAC address, MTU and state. */
void weft_engine_follow_link(struct weft *weft, const struct weft_port *port);
