/* SPDX-License-Identifier: BSD-3-Clause */
/* A policer drops what an interface receives above a rate, counted over all workers. */
#pragma once

#include <weft/error.h>

WEFT_BEGIN_API

/* The policer runs on the ingress hook, after the filter. */
#define WEFT_POLICE_STAGE_PRIORITY (-50)

struct weft_police_config {
	uint64_t rate; /* It is in bits a second, of frames without their FCS. */
	uint32_t burst; /* It is in bytes. 0 means 10 ms at the rate, and at least 16 KiB. */
	uint64_t reserved[4];
};

struct weft_police_info {
	struct weft_police_config config; /* This is what was asked for. */
	uint32_t burst; /* This is the burst in use. */
	uint64_t passed, dropped; /* These count packets since it was last set. */
	uint64_t reserved[4];
};

/* Adds or replaces the policer of the interface of this name. */
int weft_police_set(struct weft *weft, const char *name, const struct weft_police_config *config,
		    struct weft_error *error);

/* These fail with -ENOENT if the interface has none. */
int weft_police_del(struct weft *weft, const char *name, struct weft_error *error);
int weft_police_get(struct weft *weft, const char *name, struct weft_police_info *info,
		    struct weft_error *error);

WEFT_END_API
