/* SPDX-License-Identifier: BSD-3-Clause */
/* Ingress policing: what a port receives above a rate is dropped, on whichever worker. */
#pragma once

#include <weft/error.h>

WEFT_BEGIN_API

#define WEFT_POLICE_STAGE_PRIORITY (-50) /* on the ingress hook: after the filter */

struct weft_police_config {
	uint64_t rate; /* bits a second, of frames without their FCS */
	uint32_t burst; /* bytes; 0: 10 ms at the rate, and at least 16 KiB */
	uint64_t reserved[4];
};

struct weft_police_info {
	struct weft_police_config config; /* as asked for */
	uint32_t burst; /* in use */
	uint64_t passed, dropped; /* packets, since it was last set */
	uint64_t reserved[4];
};

/* Adds or replaces the policer of the port of this name. */
int weft_police_set(struct weft *weft, const char *name, const struct weft_police_config *config,
		    struct weft_error *error);

/* These fail with -ENOENT if the port has none. */
int weft_police_del(struct weft *weft, const char *name, struct weft_error *error);
int weft_police_get(struct weft *weft, const char *name, struct weft_police_info *info,
		    struct weft_error *error);

WEFT_END_API
