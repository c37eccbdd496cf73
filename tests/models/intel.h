/* SPDX-License-Identifier: BSD-3-Clause */
/* The 82599 and the X710 fill their RX rings alike. */
#pragma once

#include "nic.h"

/* A written-back descriptor: `status` is its second word, less DD, EOP and the length. */
struct intel_write_back {
	uint64_t info, status;
	unsigned length_shift;
};

/* Spreads a frame over as many buffers as it needs. Returns 0 or an `enum loss`. */
int intel_fill(struct nic *nic, unsigned queue, const struct frame *frame,
	       const struct intel_write_back *write_back);
