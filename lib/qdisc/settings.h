/* SPDX-License-Identifier: BSD-3-Clause */
/* What the user and the policy ask of a port's qdisc, and what follows from it. */
#pragma once

#include <weft/qdisc.h>

struct weft_qdisc_settings {
	struct weft_qdisc_config config;
	bool urgent;
};

int weft_qdisc_check(const struct weft_qdisc_config *config, struct weft_error *error);

/* `config` with its defaults filled in. */
struct weft_qdisc_config weft_qdisc_effective(const struct weft_qdisc_config *config);

/* Whether all workers must feed one discipline. */
static inline bool weft_qdisc_is_scheduled(const struct weft_qdisc_settings *settings)
{
	const struct weft_qdisc_config *config = &settings->config;

	return settings->urgent || config->kind != WEFT_QDISC_FIFO || config->rate ||
	       config->speed_mbps;
}
