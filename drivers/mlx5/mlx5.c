/* SPDX-License-Identifier: BSD-3-Clause */
/* NVIDIA (Mellanox) ConnectX-4 and later, and BlueField. The PMD shares them with the kernel. */
#include <linux/capability.h>

#include "drivers/drivers.h"
#include "port/driver.h"

enum {
	MELLANOX = 0x15b3,
	VECTOR_BURST = 64, /* The vector path returns this many frames, and refills as it goes. */
	DOORBELL_SIZE = 256, /* A burst of any size takes one doorbell. */
};

/* A guest sees no PF in sysfs, so only the device ID tells. A sub-function is not on PCI. */
static bool is_vf(const struct weft_device *device)
{
	static const uint16_t ids[] = {0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3};
	const unsigned id = weft_pci_attribute(rte_dev_name(device->info.device), "device");

	for (size_t i = 0; i < RTE_DIM(ids); i++)
		if (id == ids[i])
			return true;
	return strcmp(device->info.driver_name, "mlx5_auxiliary") == 0;
}

static int mlx5_open(struct weft_port *port, struct weft_error *error)
{
	port->device->vf = is_vf(port->device);
	return 0;
}

static void mlx5_tune(const struct weft_port *port, struct weft_setup *setup)
{
	/* The PMD would round them up itself, and hold more buffers than were provided. */
	weft_setup_round_rings(port, setup);
	setup->poll_size = VECTOR_BURST;
	setup->doorbell_size = DOORBELL_SIZE;
}

static const struct weft_flow_support flow_tables = {0};

const struct weft_driver weft_mlx5_driver = {
	.name = "mlx5",
	.pmds = WEFT_LIST("mlx5_pci", "mlx5_auxiliary"),
	.pci_vendor = MELLANOX,
	/*
	 * To change the RSS table, mlx5_traffic_restart() removes the flows that receive, and then
	 * makes them again. mlx5_rx_intr_disable() must read each event itself, to count it.
	 */
	.traits = WEFT_FIXED_RETA | WEFT_CONSUMES_EVENTS,
	.flow_support = &flow_tables,
	.kernel_driver = "mlx5_core",
	.capabilities = 1 << CAP_NET_RAW | 1 << CAP_NET_ADMIN,
	.probe_cure = "the module mlx5_ib must be loaded, and the port must be in Ethernet mode",
	.open = mlx5_open,
	.tune = mlx5_tune,
};
