/* SPDX-License-Identifier: BSD-3-Clause */
/* Virtual functions of the Intel 700 and 800 series. */
#include "drivers/drivers.h"
#include "drivers/intel.h"

enum {
	TX_THRESHOLD = 64, /* This is the most that stays on the vector path. */
	/* The PMD advertises 256 queues. Only a PF that supports "large VFs" grants over 16. */
	USUAL_QUEUES = 16,
};

/*
 * The VLAN filter is left alone. A PF passes all VLANs to a VF that has asked for none, whereas
 * i40e allows an untrusted VF only 16, and starts to strip tags at the first. A PF may also
 * refuse to stop stripping, and iavf_dev_configure() carries on.
 */
static int iavf_open(struct weft_port *port, struct weft_error *error)
{
	port->device->vf = port->device->strips_vlan = true;
	weft_intel_align_rings(port->device, TX_THRESHOLD);
	return 0;
}

static void iavf_tune(const struct weft_port *port, struct weft_setup *setup)
{
	weft_intel_tune(setup, TX_THRESHOLD);
	/* Without any RX offload, the AVX paths do not report the tags that were stripped. */
	setup->conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_IPV4_CKSUM;
}

/* Only an ice PF offers its flow director to VFs. Under i40e the PMD refuses every rule. */
static const struct weft_flow_support flow_director = {0};

const struct weft_driver weft_iavf_driver = {
	.name = "iavf",
	.pmds = WEFT_LIST("net_iavf"),
	.flow_support = &flow_director,
	.default_rx_queues = USUAL_QUEUES,
	.start_cure = "its PF must be up; the host's kernel log tells what the PF refused",
	.open = iavf_open,
	.tune = iavf_tune,
	.started = weft_intel_name_paths,
};
