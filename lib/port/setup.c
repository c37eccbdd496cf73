/* SPDX-License-Identifier: BSD-3-Clause */
/* Configures and starts an ethdev, asking only for what it says it can do. */
#include "base/addr.h"
#include "port/internal.h"

enum {
	DEFAULT_RING = 1024,
	SLEEPING_RX_RING = 4096, /* It absorbs what arrives while the worker sleeps. */
	LOW_LATENCY_TX_RING = 256,
	DEFAULT_DOORBELL = 32,
	BUFFER_MULTIPLE = 1024, /* Some NICs round a buffer's size down to a multiple of this. */
};

#define RSS_TYPES (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_SCTP)

bool weft_device_has_rss(const struct weft_device *device)
{
	return device->info.flow_type_rss_offloads & RSS_TYPES && device->info.max_rx_queues > 1;
}

static void limit_useful_queues(struct weft_port *port)
{
	const unsigned most = RTE_MIN(port->device->info.max_rx_queues, WEFT_MAX_QUEUES);
	const bool parallel =
		weft_port_has(port, WEFT_ALL_QUEUES) ||
		(weft_device_has_rss(port->device) && !weft_port_has(port, WEFT_VIRTUAL));
	const unsigned useful = port->driver->default_rx_queues ?: parallel ? most : 1;

	port->useful_rx_queues = RTE_MAX(RTE_MIN(useful, most), 1u);
}

int weft_device_adopt(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;
	const int status = port->driver->open ? port->driver->open(port, error) : 0;

	if (status) {
		weft_error_prefix(error, "%s", device->name);
		return status;
	}
	if (!weft_mac_is_unicast(&device->mac))
		rte_eth_random_addr(device->mac.bytes);
	port->mac = weft_mac_is_zero(&port->config.mac) ? device->mac : port->config.mac;
	limit_useful_queues(port);
	return 0;
}

static uint16_t fit_ring(unsigned size, const struct rte_eth_desc_lim *limits)
{
	size = RTE_ALIGN_MUL_CEIL(size, RTE_MAX(limits->nb_align, 1));
	return RTE_MAX(RTE_MIN(size, limits->nb_max ?: size), limits->nb_min);
}

static void plan_queues(const struct weft_port *port, struct weft_setup *setup)
{
	const struct rte_eth_dev_info *info = &port->device->info;
	const struct weft_port_config *config = &port->config;

	setup->rx_queues = info->max_rx_queues;
	if (!weft_port_has(port, WEFT_ALL_QUEUES)) {
		const bool spreads = weft_device_has_rss(port->device) ||
				     weft_port_has(port, WEFT_PAIRED_QUEUES);

		setup->rx_queues =
			RTE_MIN(setup->rx_queues, spreads && port->rx_queues ? port->rx_queues : 1);
	}
	setup->tx_queues = weft_port_has(port, WEFT_PAIRED_QUEUES)
				   ? setup->rx_queues
				   : RTE_MIN(info->max_tx_queues, port->tx_queues);
	setup->rx_ring = port->tuning == WEFT_TUNE_CPU ? SLEEPING_RX_RING : DEFAULT_RING;
	setup->tx_ring = port->tuning == WEFT_TUNE_LATENCY ? LOW_LATENCY_TX_RING : DEFAULT_RING;
	setup->rx_ring = fit_ring(config->rx_ring ?: setup->rx_ring, &info->rx_desc_lim);
	setup->tx_ring = fit_ring(config->tx_ring ?: setup->tx_ring, &info->tx_desc_lim);
}

static uint16_t power_of_two(uint16_t least, uint16_t limit)
{
	return RTE_MIN(rte_align32pow2(least), rte_align32prevpow2(limit ?: UINT16_MAX));
}

/* It rounds up, for with too few queues software would have to spread every frame. */
void weft_setup_round_rx_queues(const struct weft_port *port, struct weft_setup *setup)
{
	setup->rx_queues = power_of_two(setup->rx_queues, port->device->info.max_rx_queues);
}

void weft_setup_round_rings(const struct weft_port *port, struct weft_setup *setup)
{
	setup->rx_ring = power_of_two(setup->rx_ring, port->device->info.rx_desc_lim.nb_max);
	setup->tx_ring = power_of_two(setup->tx_ring, port->device->info.tx_desc_lim.nb_max);
}

static void plan_frames(const struct weft_port *port, struct weft_setup *setup)
{
	/* A low MTU limits what is sent. As under Linux, standard frames are still received. */
	const unsigned mtu = RTE_MAX(port->config.mtu, RTE_ETHER_MTU);
	const unsigned frame = mtu + WEFT_FRAME_OVERHEAD + RTE_ETHER_CRC_LEN;

	setup->room = RTE_ALIGN_CEIL(frame, BUFFER_MULTIPLE);
	setup->room_limit = UINT16_MAX;
	if (weft_port_has(port, WEFT_ANY_MTU)) {
		setup->conf.rxmode.mtu = RTE_ETHER_MTU;
		setup->mtu_limit = WEFT_MAX_MTU;
	} else {
		const struct rte_eth_dev_info *info = &port->device->info;
		const uint32_t longest =
			info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;

		setup->mtu_limit = RTE_MIN(mtu, RTE_MIN((uint32_t)info->max_mtu, longest));
		setup->conf.rxmode.mtu = setup->mtu_limit;
	}
}

/* This is the RSS specification's key, repeated for longer keys, so that all NICs hash alike. */
static const uint8_t rss_key[52] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43,
	0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb,
	0x2d, 0xa3, 0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01,
	0xfa, 0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d,
};

static void plan_rss(const struct weft_port *port, struct weft_setup *setup)
{
	const struct weft_device *device = port->device;
	struct rte_eth_rss_conf *rss = &setup->conf.rx_adv_conf.rss_conf;

	if (setup->rx_queues < 2 || !weft_device_has_rss(device))
		return;
	setup->conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	setup->conf.rxmode.offloads |= device->info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_RSS_HASH;
	rss->rss_hf = device->info.flow_type_rss_offloads & RSS_TYPES;
	if (device->info.hash_key_size && device->info.hash_key_size <= sizeof(rss_key)) {
		rss->rss_key = (uint8_t *)rss_key;
		rss->rss_key_len = device->info.hash_key_size;
	}
	setup->reta = device->info.reta_size > 0 && !weft_port_has(port, WEFT_FIXED_RETA);
}

struct weft_setup weft_port_plan(const struct weft_port *port)
{
	const struct weft_device *device = port->device;
	struct weft_setup setup = {
		.rx_conf = device->info.default_rxconf,
		.tx_conf = device->info.default_txconf,
		.poll_size = WEFT_RX_CHUNK,
		.doorbell_size = DEFAULT_DOORBELL,
	};

	plan_queues(port, &setup);
	plan_frames(port, &setup);
	/* One queue that is not polled fast enough must not stall the others. */
	setup.rx_conf.rx_drop_en |= setup.rx_queues > 1;
	setup.conf.intr_conf.rxq = !weft_port_has(port, WEFT_VIRTUAL) &&
				   (port->interrupts || port->tuning == WEFT_TUNE_CPU);
	setup.conf.intr_conf.rmv = !!(*device->info.dev_flags & RTE_ETH_DEV_INTR_RMV);
	if (port->driver->tune)
		port->driver->tune(port, &setup);
	plan_rss(port, &setup);
	return setup;
}

static int fail_step(const struct weft_port *port, const char *step, int status,
		     struct weft_error *error)
{
	/* Some PMDs return -1, which does not mean EPERM. */
	const int errnum = status < -1 ? -status : EIO;

	return weft_check_capabilities(port->driver, error)
		       ?: weft_fail(error, errnum, "%s refused %s (%s); %s", port->device->name,
				    step, rte_strerror(errnum),
				    port->driver->start_cure ?: "DPDK's log above tells why");
}

static int configure(struct weft_port *port)
{
	struct weft_device *device = port->device;
	struct weft_setup *setup = &device->setup;

	if (weft_pools_single(device->pools))
		setup->conf.txmode.offloads |=
			device->info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	return rte_eth_dev_configure(port->ethdev, setup->rx_queues, setup->tx_queues,
				     &setup->conf);
}

static void notice_no_interrupts(const struct weft_port *port)
{
	weft_port_notice(port, WEFT_NOTICE_INTERRUPTS,
			 "the device gives no RX interrupts, so workers will nap");
}

/*
 * Returns whether a failed set-up may be retried without RX interrupts. A tap's queues are always
 * readable, so interrupts cannot be why it failed.
 */
static bool may_drop_interrupts(const struct weft_port *port)
{
	return port->device->setup.conf.intr_conf.rxq && !weft_port_has(port, WEFT_READABLE_QUEUES);
}

/*
 * virtio refuses a configuration that has too few interrupt vectors. Interrupts are then given up
 * before any queues are.
 */
static bool configure_without_interrupts(struct weft_port *port)
{
	struct rte_eth_intr_conf *interrupts = &port->device->setup.conf.intr_conf;

	if (!may_drop_interrupts(port))
		return false;
	interrupts->rxq = 0;
	if (configure(port) != 0) {
		interrupts->rxq = 1;
		return false;
	}
	notice_no_interrupts(port);
	return true;
}

/*
 * A PMD may advertise more queues than its PF or hypervisor grants, and say so only by refusing
 * them. This tries the powers of two below what was refused, and keeps the limit that it finds.
 */
static bool configure_fewer_queues(struct weft_port *port)
{
	struct weft_device *device = port->device;
	const struct rte_eth_dev_info advertised = device->info;
	const struct weft_setup refused = device->setup;
	const unsigned most = RTE_MAX(refused.rx_queues, refused.tx_queues);

	if (weft_port_has(port, WEFT_ALL_QUEUES))
		return false;
	for (uint16_t limit = rte_align32prevpow2(most - 1); limit; limit /= 2) {
		device->info.max_rx_queues = RTE_MIN(advertised.max_rx_queues, limit);
		device->info.max_tx_queues = RTE_MIN(advertised.max_tx_queues, limit);
		device->setup = weft_port_plan(port);
		device->setup.conf.intr_conf.rxq = refused.conf.intr_conf.rxq;
		if (configure(port) == 0) {
			limit_useful_queues(port);
			weft_port_notice(port, WEFT_NOTICE_QUEUES,
					 "the device refused %u queues, and runs with %u", most,
					 limit);
			return true;
		}
	}
	device->info = advertised;
	device->setup = refused;
	return false;
}

static int configure_and_start(struct weft_port *port, struct weft_error *error)
{
	const struct weft_setup *setup = &port->device->setup;
	int status = configure(port);

	if (status && !configure_without_interrupts(port) && !configure_fewer_queues(port))
		return fail_step(port, "its configuration", status, error);
	for (unsigned i = 0; i < setup->rx_queues; i++) {
		if (port->driver->setup_rx_queue)
			status = port->driver->setup_rx_queue(port, i);
		else
			status = rte_eth_rx_queue_setup(port->ethdev, i, setup->rx_ring, port->node,
							&setup->rx_conf, port->device->pool);
		if (status)
			return fail_step(port, "an RX queue", status, error);
	}
	for (unsigned i = 0; i < setup->tx_queues; i++) {
		status = rte_eth_tx_queue_setup(port->ethdev, i, setup->tx_ring, port->node,
						&setup->tx_conf);
		if (status)
			return fail_step(port, "a TX queue", status, error);
	}
	status = rte_eth_dev_start(port->ethdev);
	return status ? fail_step(port, "to start", status, error) : 0;
}

int weft_device_start(struct weft_port *port, struct weft_error *error)
{
	struct weft_device *device = port->device;
	struct rte_eth_conf *conf = &device->setup.conf;
	int status = configure_and_start(port, error);

	/* No capability says whether there are interrupts, or enough vectors. */
	if (status && may_drop_interrupts(port)) {
		conf->intr_conf.rxq = 0;
		status = configure_and_start(port, error);
		if (!status)
			notice_no_interrupts(port);
	}
	device->running = !status;
	device->failed_stats = 0;
	/* The counters start from here. Some PMDs crash if they are read before a start. */
	if (!status)
		rte_eth_stats_get(port->ethdev, &device->stats);
	return status;
}

void weft_device_stop(struct weft_port *port)
{
	if (!port->device->running)
		return;
	weft_port_read_stats(port);
	/* The PMD would leave a kernel interface promiscuous. */
	if (weft_port_has(port, WEFT_SHARED))
		rte_eth_promiscuous_disable(port->ethdev);
	rte_eth_dev_stop(port->ethdev);
	port->device->running = false;
}
