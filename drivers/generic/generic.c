/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Any PMD that no other driver serves. It keeps the PMD's own thresholds and asks for no offload
 * but RSS and fast free, which is how most PMDs choose their fastest path. Nothing that the
 * device says of a frame is trusted, and it gets no flow rule: some PMDs widen them in silence.
 */
#include "drivers/drivers.h"
#include "port/driver.h"

const struct weft_driver weft_generic_driver = {
	.name = "generic",
};
