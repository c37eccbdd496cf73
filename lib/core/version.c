/* SPDX-License-Identifier: BSD-3-Clause */
#include <weft/engine.h>

const char *weft_version(void)
{
	return WEFT_VERSION;
}
