/* SPDX-License-Identifier: BSD-3-Clause */
/* Linked into a copy of weft-l3fwd, this attaches an empty forward stage to p3 before the start. */
#include <weft/weft.h>

int __real_weft_start(struct weft *weft, struct weft_error *error);
int __wrap_weft_start(struct weft *weft, struct weft_error *error);

static weft_lanes pass_all(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	return lanes;
}

int __wrap_weft_start(struct weft *weft, struct weft_error *error)
{
	const struct weft_stage stage = {"empty", .batch = pass_all};

	return weft_stage_attach(weft, WEFT_HOOK_FORWARD, "p3", &stage, error)
		       ?: __real_weft_start(weft, error);
}
