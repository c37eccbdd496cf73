/* SPDX-License-Identifier: BSD-3-Clause */
/* Virtual functions of the Intel 82599, X540 and X550. */
#include "drivers/drivers.h"
#include "drivers/intel.h"

enum {
	TX_THRESHOLD = 32, /* The VF has the PF's TX paths, and their one vector threshold. */
	MAILBOX_GROUPS =
		30, /* ixgbe_update_mc_addr_list_vf() drops what one message cannot hold. */
};

static int ixgbevf_open(struct weft_port *port, struct weft_error *error)
{
	port->device->vf = true;
	weft_intel_align_rings(port->device, TX_THRESHOLD);
	return 0;
}

static void ixgbevf_tune(const struct weft_port *port, struct weft_setup *setup)
{
	weft_intel_tune(setup, TX_THRESHOLD);
	/* ixgbevf_dev_rx_init() refuses other counts. */
	weft_setup_round_rx_queues(port, setup);
	/* With SR-IOV the NIC always filters VLANs, even for a promiscuous VF. */
	setup->conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
}

/*
 * The PMD hides a PF's refusal of the default address. It does report the refusal of a secondary
 * address, which the PF judges by the same rule, so that is tried first.
 */
static int ixgbevf_set_mac(const struct weft_port *port, struct rte_ether_addr *address)
{
	if (memcmp(address, &port->device->mac, sizeof(*address)) != 0) {
		const int status = rte_eth_dev_mac_addr_add(port->ethdev, address, 0);

		if (status)
			return status;
		rte_eth_dev_mac_addr_remove(port->ethdev, address);
	}
	return rte_eth_dev_default_mac_addr_set(port->ethdev, address);
}

/* At a start the PMD only logs a PF's refusal of the frame size, and the VF then gets nothing. */
static int ixgbevf_set_mtu(struct weft_port *port, uint16_t mtu, struct weft_error *error)
{
	if (rte_eth_dev_set_mtu(port->ethdev, port->device->setup.mtu_limit) != 0)
		return weft_fail(
			error, EINVAL,
			"the PF of %s refused an MTU of %u; on the host, raise the PF's MTU",
			port->device->name, mtu);
	return 0;
}

const struct weft_driver weft_ixgbevf_driver = {
	.name = "ixgbevf",
	.pmds = WEFT_LIST("net_ixgbe_vf"),
	/* The PMD's call to disable an interrupt writes a register that can only enable them. */
	.traits = WEFT_SELF_MASKING,
	.max_groups = MAILBOX_GROUPS,
	.start_cure = "its PF must be up",
	.open = ixgbevf_open,
	.tune = ixgbevf_tune,
	.started = weft_intel_name_paths,
	.set_mtu = ixgbevf_set_mtu,
	.set_mac = ixgbevf_set_mac,
};
