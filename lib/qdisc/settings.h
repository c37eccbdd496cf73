/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the settings of a port's qdiscs, with their checks and defaults. */
#pragma once

#include <weft/qdisc.h>

/* The shaped VLANs of one port hold at most this many packets between them. */
#define WEFT_VLAN_SHARED_LIMIT 10240

/* The counts are written by whichever worker holds the port's running flag. */
struct weft_vlan_qdisc {
	struct weft_qdisc_stats stats;
	uint32_t backlog;
	struct weft_qdisc_config config;
};

struct weft_qdisc_settings {
	struct weft_qdisc_config config;
	bool urgent; /* The port's policy asks for bands and a byte queue limit. */
	unsigned vlan_count;
	struct weft_vlan_qdisc *
		*vlans; /* This is indexed by VLAN ID, or NULL until one is shaped. */
};

int weft_qdisc_check(const struct weft_qdisc_config *config, struct weft_error *error);
int weft_vlan_qdisc_check(const struct weft_qdisc_config *config, struct weft_error *error);

/* These return `config` with the defaults for a port, or for a VLAN, filled in. */
struct weft_qdisc_config weft_qdisc_effective(const struct weft_qdisc_config *config);
struct weft_qdisc_config weft_vlan_qdisc_effective(const struct weft_qdisc_config *config);

/* Returns whether all workers must share one discipline. */
static inline bool weft_qdisc_is_scheduled(const struct weft_qdisc_settings *settings)
{
	const struct weft_qdisc_config *config = &settings->config;

	return settings->urgent || settings->vlan_count || config->kind != WEFT_QDISC_FIFO ||
	       config->rate || config->speed_mbps;
}
