/* SPDX-License-Identifier: BSD-3-Clause */
/* What systemd and Kubernetes say through the environment. */
#pragma once

#include <weft/weft.h>

/* Tells a service manager, if there is one, of a state such as "READY=1". */
void host_notify(const char *state);

/* weft_eal_init(), except that in a pod "all devices" are those that the pod was given. */
int host_eal_init(int argc, char **argv, bool probe_all, struct weft_error *error);
