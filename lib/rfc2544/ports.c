/* SPDX-License-Identifier: BSD-3-Clause */
/* This file implements struct weft_rig on real DPDK ports. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/time.h"
#include "drivers/drivers.h"
#include "port/driver.h"
#include "port/pools.h"
#include "rfc2544/stream.h"
#include "rfc2544/tester.h"

enum {
	RX_RING = 4096, /* A long ring holds what arrives while the receiver is held up. */
	SPARE_FRAMES = 2048, /* A burst and the lcores' caches need these beyond the TX ring. */
};

struct ports {
	struct weft_rig rig;
	struct weft_pools *pools;
	struct weft_port ports[WEFT_SIDES];
	struct {
		struct weft_counters rx __rte_cache_aligned;
		struct weft_counters tx __rte_cache_aligned;
	} counters[WEFT_SIDES];
};

static struct ports *ports_of(struct weft_rig *rig)
{
	return container_of(rig, struct ports, rig);
}

/* This is not the TSC, whose frequency the EAL may only have estimated, to the nearest 10 MHz. */
static uint64_t read_clock(struct weft_rig *rig)
{
	return weft_now_ns();
}

static unsigned send_frames(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			    unsigned count)
{
	struct ports *ports = ports_of(rig);

	return weft_txq_send(ports->ports[side].txq, mbufs, count, &ports->counters[side].tx);
}

static unsigned receive_frames(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			       unsigned room)
{
	struct ports *ports = ports_of(rig);

	return weft_rxq_poll(ports->ports[side].rxq, mbufs, room, &ports->counters[side].rx);
}

static void inspect(struct weft_rig *rig, unsigned side, struct weft_rig_link *link)
{
	struct ports *ports = ports_of(rig);
	struct weft_port *port = &ports->ports[side];
	struct weft_port_info info;

	weft_port_service(port, weft_now_ms());
	weft_port_describe(port, &info);
	*link = (struct weft_rig_link){
		.mac = info.mac,
		.pmd = info.pmd,
		.up = info.link_up,
		.shares_rings = port->driver->traits & WEFT_SHARES_RINGS,
		.speed_mbps = info.speed_mbps,
		.rx_ring = port->rxq->ring_size,
		.rx_dropped = info.rx_missed + info.rx_no_buffer,
		.tx_dropped = info.tx_errors,
	};
	for (unsigned reason = 0; reason < WEFT_MAX_DROP_REASONS; reason++)
		link->tx_dropped += ports->counters[side].tx.drops[reason];
}

static int open_port(struct weft_port *port, unsigned side,
		     const struct weft_rfc2544_config *settings, struct weft_error *error)
{
	const unsigned mtu = weft_largest_of(settings) - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;

	*port = (struct weft_port){
		.config = {.mtu = RTE_MAX(mtu, (unsigned)RTE_ETHER_MTU),
			   .rx_ring = RX_RING,
			   .promiscuous = true},
		.index = side,
		.log = &settings->log,
		.rx_queues = 1,
		.tx_queues = 1,
	};
	snprintf(port->config.name, sizeof(port->config.name), "%s", weft_side_name(side));
	snprintf(port->config.device, sizeof(port->config.device), "%s",
		 side == WEFT_LEFT ? settings->left.device : settings->right.device);
	return weft_port_open(port, weft_drivers, error);
}

static int start_port(struct ports *ports, unsigned side, unsigned largest_size,
		      struct weft_error *error)
{
	struct weft_port *port = &ports->ports[side];
	const int result = weft_port_start(port, ports->pools, error);
	char name[RTE_MEMPOOL_NAMESIZE];

	if (result)
		return result;
	snprintf(name, sizeof(name), "weft-rfc2544-%u", port->ethdev);
	ports->rig.frames[side] = weft_frame_pool_create(name, port->txq->ring_size + SPARE_FRAMES,
							 largest_size, port->node);
	if (!ports->rig.frames[side])
		return weft_fail(
			error, ENOMEM,
			"no room for its frames; reserve more hugepages, or raise the EAL's -m");
	return 0;
}

static int on_port(int result, unsigned side, struct weft_error *error)
{
	if (result)
		weft_error_prefix(error, "%s port", weft_side_name(side));
	return result;
}

static int open_ports(struct ports *ports, const struct weft_rfc2544_config *settings,
		      struct weft_error *error)
{
	struct weft_port *const both[] = {&ports->ports[WEFT_LEFT], &ports->ports[WEFT_RIGHT]};
	int result = 0;

	ports->pools = weft_pools_create(false, false, error);
	if (!ports->pools)
		return -ENOMEM;
	for (unsigned side = 0; side < WEFT_SIDES && !result; side++)
		result = on_port(open_port(both[side], side, settings, error), side, error);
	if (!result)
		result = weft_pools_provide(ports->pools, both, WEFT_SIDES, 1 + ports->rig.workers,
					    0, error);
	for (unsigned side = 0; side < WEFT_SIDES && !result; side++)
		result = on_port(start_port(ports, side, weft_largest_of(settings), error), side,
				 error);
	return result;
}

void weft_rig_close(struct weft_rig *rig)
{
	struct ports *ports = ports_of(rig);

	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		weft_port_stop(&ports->ports[side], &ports->counters[side].rx);
		weft_port_close(&ports->ports[side]);
	}
	for (unsigned side = 0; side < WEFT_SIDES; side++)
		rte_mempool_free(rig->frames[side]);
	weft_pools_destroy(ports->pools, NULL);
	free(ports);
}

int weft_rig_open(const struct weft_rfc2544_config *settings, struct weft_rig **rig,
		  struct weft_error *error)
{
	if (rte_lcore_id() != rte_get_main_lcore())
		return weft_fail(error, EINVAL, "the tester must run on the main lcore of an EAL");

	struct ports *ports = weft_zalloc(sizeof(*ports));
	if (!ports)
		return weft_fail_memory(error, "the ports");
	ports->rig = (struct weft_rig){
		read_clock,
		send_frames,
		receive_frames,
		inspect,
		.workers = RTE_MIN(rte_lcore_count() - 1, (unsigned)WEFT_MOST_WORKER_LCORES),
	};

	const int result = open_ports(ports, settings, error);
	if (result)
		weft_rig_close(&ports->rig);
	else
		*rig = &ports->rig;
	return result;
}
