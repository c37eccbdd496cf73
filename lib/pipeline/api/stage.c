/* SPDX-License-Identifier: BSD-3-Clause */
/* The control side of <weft/stage.h>. */
#include "core/core.h"
#include "iface/iface.h"
#include "pipeline/hook.h"

/* Returns the index that an attachment is kept under, or fails. */
static int place(struct weft *weft, enum weft_hook hook, const char *dev, const char *name,
		 struct weft_error *error)
{
	if ((unsigned)hook >= WEFT_HOOK_IFACE_INGRESS)
		return weft_fail(error, EINVAL, "%d is not a hook; see enum weft_hook", hook);
	if (!name || !*name || strlen(name) >= WEFT_NAME_SIZE)
		return weft_fail(error, EINVAL, "a stage needs a name of 1 to %d characters",
				 WEFT_NAME_SIZE - 1);
	return dev ? weft_iface_find(weft->net, dev, error) : WEFT_ANY_IFACE;
}

int weft_stage_attach(struct weft *weft, enum weft_hook hook, const char *dev,
		      const struct weft_stage *stage, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int index = place(weft, hook, dev, stage->name, error);

	if (index < 0)
		return index;
	if (!!stage->batch + !!stage->packet + !!stage->tap != 1)
		return weft_fail(error, EINVAL, "stage %s needs one of `batch`, `packet` and `tap`",
				 stage->name);
	return weft_hook_attach(weft->pipeline, hook, index, stage, error);
}

int weft_stage_detach(struct weft *weft, enum weft_hook hook, const char *dev, const char *name,
		      struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int index = place(weft, hook, dev, name, error);

	if (index < 0)
		return index;
	if (!weft_hook_detach(weft->pipeline, hook, index, name))
		return weft_fail(error, ENOENT, "no stage %s is attached there", name);
	return 0;
}

int weft_scratch_add(struct weft *weft, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	if (weft->pipeline->scratch_columns == WEFT_MAX_SCRATCH)
		return weft_fail(error, ENOSPC, "the limit of %d scratch columns is reached",
				 WEFT_MAX_SCRATCH);
	return weft->pipeline->scratch_columns++;
}
