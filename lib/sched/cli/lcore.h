/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "cli/setting.h"

/* These hooks refuse a line that ends with, or else begins with, an lcore that has no worker. */
extern const struct weft_setting_hooks weft_lcore_hooks;
