/* SPDX-License-Identifier: BSD-3-Clause */
/* Solarflare SFN7000, SFN8000 and X2 (EF10), and Alveo SN1000 (EF100). */
#include "drivers/drivers.h"
#include "port/driver.h"

enum {
	SOLARFLARE = 0x1924, /* The EF100 has Xilinx's vendor ID instead. */
	BUFFER_LOSS = 269, /* A buffer loses this much to the RX prefix and to alignment. */
	FRAME_PADDING = 42, /* EFX_MAC_PDU() exceeds the MTU by at most this. */
	DOORBELL_SIZE = 256, /* A burst of any size takes one doorbell. */
};

/* Datapaths and the event profile are fixed by the probe. */
static int sfc_prepare(const struct weft_port *port, char *arguments, struct weft_error *error)
{
	weft_argument_default(arguments, "tx_datapath=ef10_simple");
	weft_argument_default(arguments, "perf_profile=%s",
			      port->tuning == WEFT_TUNE_LATENCY ? "low-latency" : "throughput");
	return 0;
}

static void get_datapath(const struct weft_port *port, const char *key, char *name, size_t size)
{
	const bool ef10 = weft_pci_attribute(port->device->name, "vendor") == SOLARFLARE;

	if (!weft_argument_get(weft_port_arguments(port), key, name, size))
		snprintf(name, size, ef10 ? "ef10" : "ef100");
}

static void sfc_tune(const struct weft_port *port, struct weft_setup *setup)
{
	char tx_path[16];

	get_datapath(port, "tx_datapath", tx_path, sizeof(tx_path));
	if (strcmp(tx_path, "ef10_simple") == 0)
		setup->conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	setup->room =
		RTE_MAX(setup->room,
			RTE_ALIGN_CEIL(setup->mtu_limit + FRAME_PADDING + BUFFER_LOSS + 0u, 1024));
	setup->doorbell_size = DOORBELL_SIZE;
	/* By default it refills an eighth of the ring at once, which stalls that poll. */
	if (port->tuning == WEFT_TUNE_LATENCY)
		setup->rx_conf.rx_free_thresh = 32;
}

static int sfc_started(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;

	get_datapath(port, "rx_datapath", device->rx_path, sizeof(device->rx_path));
	get_datapath(port, "tx_datapath", device->tx_path, sizeof(device->tx_path));
	if (strcmp(device->rx_path, "efx") == 0)
		weft_port_notice(port, WEFT_NOTICE_RX_PATH,
				 "rx_datapath=efx is the slowest RX path; leave it out");
	if (strcmp(device->tx_path, "efx") == 0 || strcmp(device->tx_path, "ef10") == 0)
		weft_port_notice(
			port, WEFT_NOTICE_TX_PATH,
			"TX is on %s, not the faster ef10_simple, because the device was "
			"probed so; give it tx_datapath=ef10_simple, or name it in `port add` alone",
			device->tx_path);
	return 0;
}

/* The firmware decides which sets of fields it can match, and the PMD refuses the others. */
static const struct weft_flow_support firmware_filters = {0};

const struct weft_driver weft_sfc_driver = {
	.name = "sfc",
	.pmds = WEFT_LIST("net_sfc"),
	.pci_vendor = SOLARFLARE,
	.traits = WEFT_RESTARTS_ITSELF,
	.flow_support = &firmware_filters,
	.prepare = sfc_prepare,
	.tune = sfc_tune,
	.started = sfc_started,
};
