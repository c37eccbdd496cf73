/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads any bytes as a list of frames: each is a sample, changed, and perhaps with sound sums. */
#pragma once

#include "../unit/router/samples.h"

struct script {
	const uint8_t *at, *end;
};

struct script_step {
	struct frame frame;
	unsigned copies;
	bool ends_batch;
};

/* 0 past the end. */
uint8_t script_byte(struct script *script);
/* False at the end. */
bool script_next(struct script *script, struct script_step *step);
