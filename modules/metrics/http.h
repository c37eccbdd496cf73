/* SPDX-License-Identifier: BSD-3-Clause */
/* As much of HTTP/1.1 (RFC 9112) as a Prometheus scrape needs: one GET a connection. */
#pragma once

#include <weft/addr.h>

#include "cli/server.h"

/* Serves /metrics at a TCP address. On failure it returns NULL and sets `error`. */
struct weft_server *weft_http_listen(struct weft_control *control, const struct weft_ip *ip,
				     uint16_t port, struct weft_error *error);
