/* SPDX-License-Identifier: BSD-3-Clause */
/* The x86-64 instructions that drivers reach registers with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct move {
	enum {
		LOAD,
		STORE,
		STORE_CONSTANT,
		STORE_XMM
	} kind;
	unsigned length; /* of the instruction */
	unsigned size; /* of the access: 4, 8 or 16 */
	unsigned reg; /* by its number in the encoding */
	int32_t constant;
};

/* The address is left out, because the fault gives it. Returns false for any other form. */
bool decode_move(const uint8_t *code, struct move *move);
