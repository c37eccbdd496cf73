/* SPDX-License-Identifier: BSD-3-Clause */
/* This module registers the ports' commands and metrics, and their periodic checks. */
#include "core/core.h"
#include "port/api/ports.h"

extern const struct weft_noun weft_port_noun;

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_engine_service_ports(weft, now_ms);
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"stats show absolute", "ports", {{"port"}}, (const struct weft_metric[]){
		{"rx_packets", "port_rx_packets_total", "Packets received."},
		{"tx_packets", "port_tx_packets_total", "Packets that the device took."},
		{"rx_bytes", "port_rx_bytes_total", "Bytes received, by the device's count."},
		{"tx_bytes", "port_tx_bytes_total", "Bytes sent, by the device's count."},
		{"rx_missed", "port_rx_missed_total", "Packets that found the RX ring full."},
		{"rx_errors", "port_rx_errors_total", "Bad frames that the device received."},
		{"rx_no_buffer", "port_rx_no_buffer_total", "Times the device got no buffer."},
		{"tx_errors", "port_tx_errors_total", "Packets that the device failed to send."},
		{0}}},
	{"port show", NULL, {{"port", "name"}}, (const struct weft_metric[]){
		{"link", "port_link_up", "1 while the link is up."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_port_module = {
	.name = "port",
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_port_noun, NULL},
	.metrics = metrics,
};
