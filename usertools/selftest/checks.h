/* SPDX-License-Identifier: BSD-3-Clause */
/* The checks. Each tries one feature in one direction, mostly of the receiving port. */
#pragma once

#include "cable.h"

enum verdict {
	PASSED,
	LACKING, /* The device says that it lacks the feature, so Weft would not count on it. */
	FAILED,
};

struct result {
	enum verdict verdict;
	char detail[sizeof(((struct weft_error *)0)->message) + 32];
};

struct result check_link(const struct direction *way);
struct result check_unicast(const struct direction *way);
struct result check_secondary_mac(const struct direction *way);
struct result check_multicast(const struct direction *way);
struct result check_vlans(const struct direction *way);
struct result check_jumbo(const struct direction *way);
struct result check_rss(const struct direction *way);
struct result check_steering(const struct direction *way);
struct result check_interrupts(const struct direction *way);
struct result check_rate(const struct direction *way);
