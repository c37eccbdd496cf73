/* SPDX-License-Identifier: BSD-3-Clause */
#include <weft/module.h>

extern const struct weft_noun weft_qdisc_noun;

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"qdisc show", NULL, {{"port", "port"}}, (const struct weft_metric[]){
		{"backlog", "qdisc_backlog_packets", "Packets queued to leave."},
		{"marked", "qdisc_marked_packets_total", "Packets marked with ECN."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_qdisc_module = {
	.name = "qdisc",
	.nouns = (const struct weft_noun *const[]){&weft_qdisc_noun, NULL},
	.metrics = metrics,
};
