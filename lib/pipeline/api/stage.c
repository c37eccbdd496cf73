/* SPDX-License-Identifier: BSD-3-Clause */
/* The control side of <weft/stage.h>. */
#include "core/core.h"
#include "pipeline/hook.h"
#include "port/port.h"

/* Returns the index that an attachment is kept under, or fails. */
static int place(struct weft *weft, enum weft_hook hook, const char *port_name, const char *name,
		 struct weft_error *error)
{
	if ((unsigned)hook >= WEFT_HOOKS)
		return weft_fail(error, EINVAL, "%d is not a hook; see enum weft_hook", hook);
	if (!name || !*name || strlen(name) >= WEFT_NAME_SIZE)
		return weft_fail(error, EINVAL, "a stage needs a name of 1 to %d characters",
				 WEFT_NAME_SIZE - 1);
	if (!port_name)
		return WEFT_ANY_PORT;

	const struct weft_port *port = weft_engine_port(weft, port_name, error);
	return port ? (int)port->index : -ENODEV;
}

int weft_stage_attach(struct weft *weft, enum weft_hook hook, const char *port,
		      const struct weft_stage *stage, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int index = place(weft, hook, port, stage->name, error);

	if (index < 0)
		return index;
	if (!!stage->batch + !!stage->packet + !!stage->tap != 1)
		return weft_fail(error, EINVAL, "stage %s needs one of `batch`, `packet` and `tap`",
				 stage->name);
	return weft_hook_attach(weft->pipeline, hook, index, stage, error);
}

int weft_stage_detach(struct weft *weft, enum weft_hook hook, const char *port, const char *name,
		      struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const int index = place(weft, hook, port, name, error);

	if (index < 0)
		return index;
	if (!weft_hook_detach(weft->pipeline, hook, index, name))
		return weft_fail(error, ENOENT, "no stage %s is attached there", name);
	return 0;
}
