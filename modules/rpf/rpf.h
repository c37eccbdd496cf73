/* SPDX-License-Identifier: BSD-3-Clause */
/* Reverse-path checks (RFC 3704) drop packets whose source the router could not answer. */
#pragma once

#include <weft/stage.h>

enum weft_rpf_mode {
	WEFT_RPF_OFF,
	WEFT_RPF_STRICT, /* Some route to the source must leave by the ingress interface. */
	WEFT_RPF_LOOSE, /* Some route to the source must leave by any interface. */
};

struct weft_rpf {
	unsigned reason;
	uint8_t modes[WEFT_MAX_INTERFACES]; /* Each is an enum weft_rpf_mode. */
	struct weft_counter *dropped[WEFT_MAX_INTERFACES];
};

/* This stage runs on the prerouting hook. Its context is the struct weft_rpf. */
weft_lanes weft_rpf_check(struct weft_batch *batch, weft_lanes lanes, void *context);
