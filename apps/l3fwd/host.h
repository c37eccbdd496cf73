/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions work with systemd and Kubernetes, through environment variables. */
#pragma once

#include <weft/weft.h>

/* Tells a service manager, if there is one, of a state such as "READY=1". */
void host_notify(const char *state);

/* Calls weft_eal_init(). In a pod, `probe_all` covers only the devices that the pod was given. */
int host_eal_init(int argc, char **argv, bool probe_all, struct weft_error *error);
