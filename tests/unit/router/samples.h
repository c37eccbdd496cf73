/* SPDX-License-Identifier: BSD-3-Clause */
/* A frame for each way through the router, and for each reason to drop one. */
#pragma once

#include "rig.h"

struct sample {
	const char *reason; /* NULL: it is forwarded or answered */
	struct frame frame;
};

/* Adds the routes and the VLAN that the samples count on. */
void samples_configure(struct rig *rig);
const struct sample *samples(unsigned *count);
