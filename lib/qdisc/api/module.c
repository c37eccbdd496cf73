/* SPDX-License-Identifier: BSD-3-Clause */
/* This module registers the `qdisc` commands, and the metrics that come from them. */
#include "core/core.h"
#include "iface/net.h"
#include "qdisc/tx.h"

extern const struct weft_noun weft_qdisc_noun;

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"qdisc show", NULL, {{"port", "port"}}, (const struct weft_metric[]){
		{"backlog", "qdisc_backlog_packets", "Packets queued to leave."},
		{"packets", "qdisc_sent_packets_total", "Packets that a qdisc let leave."},
		{"drop_full", "qdisc_overflow_packets_total", "Packets dropped by a full qdisc."},
		{"drop_codel", "qdisc_codel_dropped_packets_total", "Packets dropped by CoDel."},
		{"marked", "qdisc_marked_packets_total", "Packets marked with ECN."},
		{0}}},
	{0},
};
/* clang-format on */

/* What waits for a deleted VLAN is dropped, as its ID may soon belong to somebody else. */
static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	const struct weft_iface *iface = &weft->net->ifaces[event->interface];

	if (event->kind == WEFT_EVENT_DELETING && iface->vlan && iface->parent < WEFT_MAX_PORTS)
		weft_tx_unshape_vlan(weft->tx, weft->ports[iface->parent], iface->vlan, true);
	return 0;
}

const struct weft_module weft_qdisc_module = {
	.name = "qdisc",
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_qdisc_noun, NULL},
	.metrics = metrics,
};
