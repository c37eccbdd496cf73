/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a struct weft_control. */
#include "cli/control.h"

#include <stdlib.h>

#include "cli/socket.h"
#include "core/core.h"

int weft_control_create(struct weft *weft, const struct weft_control_config *config,
			struct weft_control **control, struct weft_error *error)
{
	*control = calloc(1, sizeof(**control));
	if (!*control)
		return weft_fail_memory(error, "the command language");
	(*control)->weft = weft;
	if (config)
		(*control)->config = *config;
	return 0;
}

int weft_control_start(struct weft_control *control, struct weft_error *error)
{
	struct weft *weft = control->weft;
	WEFT_LOCKED(weft);

	if (control->started)
		return weft_fail(error, EALREADY, "weft_control_start() has been called already");
	control->started = true;
	/* An engine may have several controls. The first to start opens the modules for all. */
	if (weft->control)
		return 0;
	weft->control = control;
	return weft_modules_open(weft, error);
}

/* Returns whether this control was the one that had opened the modules. */
static bool resign(struct weft_control *control)
{
	struct weft *weft = control->weft;
	WEFT_LOCKED(weft);

	if (weft->control != control)
		return false;
	weft->control = NULL;
	return true;
}

void weft_control_destroy(struct weft_control *control)
{
	if (!control)
		return;
	control->closing = true;
	weft_socket_close(control);
	if (control->started && resign(control))
		weft_modules_close(control->weft);
	free(control);
}
