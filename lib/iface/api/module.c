/* SPDX-License-Identifier: BSD-3-Clause */
/* This module registers the interfaces' commands and metrics, and logs changes of links. */
#include "core/core.h"
#include "iface/iface.h"

extern const struct weft_noun weft_interface_noun, weft_fdb_noun;

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_ifaces_log(weft->net, now_ms);
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"interface show", NULL, {{"interface", "name"}, {"kind", "kind"}}, (const struct weft_metric[]){
		{"link", "interface_up", "1 while the interface is enabled and has a carrier."},
		{"flaps", "interface_flaps_total", "Times that the link has gone down."},
		{"rx_packets", "interface_rx_packets_total", "Packets received."},
		{"rx_bytes", "interface_rx_bytes_total", "Bytes received."},
		{"rx_dropped", "interface_rx_dropped_total", "Packets dropped after they came in."},
		{"tx_packets", "interface_tx_packets_total", "Packets sent."},
		{"tx_bytes", "interface_tx_bytes_total", "Bytes sent."},
		{"tx_dropped", "interface_tx_dropped_total", "Packets dropped on their way out."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_iface_module = {
	.name = "iface",
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_interface_noun, &weft_fdb_noun, NULL},
	.metrics = metrics,
};
