/* SPDX-License-Identifier: BSD-3-Clause */
/* These definitions take the place of ethdev's own, in Weft and within DPDK. */
#include "fake.h"

#include <dlfcn.h>

#include <rte_dev.h>

#include "base/addr.h"

#define REAL(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

/* Leaves other ethdevs to DPDK. */
#define ONLY_FAKE(function, ...)                            \
	do {                                                \
		if (port_id != fake.ethdev)                 \
			return REAL(function)(__VA_ARGS__); \
		assert_false(fake.recovering);              \
	} while (0)

struct fake fake = {.ethdev = -1};

static void describe(uint16_t ethdev, struct rte_eth_dev_info *info)
{
	static const uint32_t removal_flags = RTE_ETH_DEV_INTR_RMV;
	const struct fake_pmd *pmd = &fake.pmd;

	if (ethdev != fake.ethdev)
		return;
	info->driver_name = pmd->name;
	info->max_rx_queues = info->max_tx_queues = pmd->queues ?: 1;
	info->reta_size = pmd->late_reta && !fake.starts ? 0 : pmd->reta_size;
	info->rx_offload_capa |= pmd->rx_offloads;
	info->rx_desc_lim.nb_max = info->tx_desc_lim.nb_max = 4096;
	if (pmd->passive_errors)
		info->err_handle_mode = RTE_ETH_ERROR_HANDLE_MODE_PASSIVE;
	if (pmd->removal_event)
		info->dev_flags = &removal_flags;
}

void fake_create(const struct fake_pmd *pmd, int ethdev)
{
	uint16_t probed;

	if (ethdev < 0) {
		assert_int_equal(rte_dev_probe("net_null_fake,no-rx=1"), 0);
		assert_int_equal(rte_eth_dev_get_port_by_name("net_null_fake", &probed), 0);
		ethdev = probed;
	}
	fake = (struct fake){.pmd = *pmd, .ethdev = ethdev};
	rig_amend_info = describe;
}

void fake_destroy(void)
{
	fake.ethdev = -1;
	rte_eal_hotplug_remove("vdev", "net_null_fake");
}

void fake_raise(enum rte_eth_event_type event)
{
	if (!fake.callbacks[event].call)
		fail_msg("no callback is registered for event %d", event);
	else
		fake.callbacks[event].call(fake.ethdev, event, fake.callbacks[event].argument,
					   NULL);
}

static int find(const struct weft_mac *table, unsigned count, const void *mac)
{
	for (unsigned i = 0; i < count; i++)
		if (memcmp(&table[i], mac, sizeof(*table)) == 0)
			return i;
	return -1;
}

bool fake_accepts(const struct weft_mac *mac, int vlan)
{
	if (fake.promiscuous)
		return true;
	if (vlan >= 0 && fake.pmd.vlans && !fake.vlans[vlan])
		return false;
	if (weft_mac_is_unicast(mac))
		return find(fake.unicast, fake.unicast_count, mac) >= 0;
	return fake.all_multicast || find(fake.groups, fake.group_count, mac) >= 0;
}

int rte_eth_dev_callback_register(uint16_t port_id, enum rte_eth_event_type event,
				  rte_eth_dev_cb_fn cb_fn, void *cb_arg)
{
	if (port_id == fake.ethdev) {
		fake.callbacks[event].call = cb_fn;
		fake.callbacks[event].argument = cb_arg;
	}
	return REAL(rte_eth_dev_callback_register)(port_id, event, cb_fn, cb_arg);
}

int rte_eth_dev_configure(uint16_t port_id, uint16_t nb_rx_queue, uint16_t nb_tx_queue,
			  const struct rte_eth_conf *eth_conf)
{
	const struct fake_pmd *pmd = &fake.pmd;
	struct rte_eth_conf plain = *eth_conf;

	ONLY_FAKE(rte_eth_dev_configure, port_id, nb_rx_queue, nb_tx_queue, eth_conf);
	if (pmd->granted_queues && RTE_MAX(nb_rx_queue, nb_tx_queue) > pmd->granted_queues)
		return -1;
	if (pmd->vectors && eth_conf->intr_conf.rxq && nb_rx_queue > pmd->vectors)
		return -1;
	if (pmd->power_of_two_queues && !rte_is_power_of_2(nb_rx_queue))
		return -EINVAL;
	fake.conf = *eth_conf;
	fake.rx_queues = nb_rx_queue;
	fake.tx_queues = nb_tx_queue;
	plain.intr_conf.rmv = 0;
	return REAL(rte_eth_dev_configure)(port_id, nb_rx_queue, nb_tx_queue, &plain);
}

int rte_eth_rx_queue_setup(uint16_t port_id, uint16_t rx_queue_id, uint16_t nb_rx_desc,
			   unsigned socket_id, const struct rte_eth_rxconf *rx_conf,
			   struct rte_mempool *mb_pool)
{
	if (port_id == fake.ethdev) {
		if (fake.pmd.power_of_two_rings && !rte_is_power_of_2(nb_rx_desc))
			return -EINVAL;
		/* mlx5 registers a pool's memory with the NIC, unless it has this flag. */
		if (strstr(fake.pmd.name, "mlx5") && mb_pool->flags & RTE_MEMPOOL_F_NON_IO)
			return -ENOENT;
		fake.rx_ring = nb_rx_desc;
	}
	return REAL(rte_eth_rx_queue_setup)(port_id, rx_queue_id, nb_rx_desc, socket_id, rx_conf,
					    mb_pool);
}

int rte_eth_tx_queue_setup(uint16_t port_id, uint16_t tx_queue_id, uint16_t nb_tx_desc,
			   unsigned socket_id, const struct rte_eth_txconf *tx_conf)
{
	if (port_id == fake.ethdev) {
		if (fake.pmd.power_of_two_rings && !rte_is_power_of_2(nb_tx_desc))
			return -EINVAL;
		fake.tx_conf = *tx_conf;
	}
	return REAL(rte_eth_tx_queue_setup)(port_id, tx_queue_id, nb_tx_desc, socket_id, tx_conf);
}

int rte_eth_dev_start(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_dev_start, port_id);
	fake.starts++;
	return REAL(rte_eth_dev_start)(port_id);
}

int rte_eth_dev_stop(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_dev_stop, port_id);
	return REAL(rte_eth_dev_stop)(port_id);
}

/* net_null frees a queue only when a configuration takes it away, and never at a close. */
int rte_eth_dev_close(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_dev_close, port_id);
	REAL(rte_eth_dev_configure)(port_id, 0, 1, &(struct rte_eth_conf){0});
	REAL(rte_eth_dev_configure)(port_id, 1, 0, &(struct rte_eth_conf){0});
	fake.closed = true;
	return REAL(rte_eth_dev_close)(port_id);
}

/* A reset empties every filter. */
int rte_eth_dev_reset(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_dev_reset, port_id);
	fake.resets++;
	fake.silent = fake.promiscuous = fake.all_multicast = false;
	fake.group_count = fake.unicast_count = fake.vlan_count = 0;
	memset(fake.vlans, 0, sizeof(fake.vlans));
	return 0;
}

int rte_eth_dev_is_removed(uint16_t port_id)
{
	return port_id == fake.ethdev && fake.removed;
}

int rte_eth_stats_get(uint16_t port_id, struct rte_eth_stats *stats)
{
	ONLY_FAKE(rte_eth_stats_get, port_id, stats);
	return fake.silent ? -ETIME : REAL(rte_eth_stats_get)(port_id, stats);
}

int rte_eth_dev_set_mtu(uint16_t port_id, uint16_t mtu)
{
	ONLY_FAKE(rte_eth_dev_set_mtu, port_id, mtu);
	fake.mtu = mtu;
	return 0;
}

int rte_eth_dev_rss_reta_update(uint16_t port_id, struct rte_eth_rss_reta_entry64 *reta_conf,
				uint16_t reta_size)
{
	ONLY_FAKE(rte_eth_dev_rss_reta_update, port_id, reta_conf, reta_size);
	if (reta_size != fake.pmd.reta_size)
		return -EINVAL;
	fake.reta_updates++;
	fake.highest_reta_entry = 0;
	for (unsigned i = 0; i < reta_size; i++)
		fake.highest_reta_entry = RTE_MAX(
			fake.highest_reta_entry,
			reta_conf[i / RTE_ETH_RETA_GROUP_SIZE].reta[i % RTE_ETH_RETA_GROUP_SIZE]);
	return 0;
}

static int set_mode(bool *mode, bool on)
{
	if (fake.pmd.no_modes)
		return -ENOTSUP;
	*mode = on && !fake.pmd.untrusted;
	return 0;
}

int rte_eth_promiscuous_enable(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_promiscuous_enable, port_id);
	return set_mode(&fake.promiscuous, true);
}

int rte_eth_promiscuous_disable(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_promiscuous_disable, port_id);
	return set_mode(&fake.promiscuous, false);
}

int rte_eth_allmulticast_enable(uint16_t port_id)
{
	ONLY_FAKE(rte_eth_allmulticast_enable, port_id);
	return set_mode(&fake.all_multicast, true);
}

/* Like iavf, it keeps the old list when it refuses a new one. */
int rte_eth_dev_set_mc_addr_list(uint16_t port_id, struct rte_ether_addr *mc_addr_set,
				 uint32_t nb_mc_addr)
{
	ONLY_FAKE(rte_eth_dev_set_mc_addr_list, port_id, mc_addr_set, nb_mc_addr);
	if (!fake.pmd.groups)
		return -ENOTSUP;
	if (nb_mc_addr > fake.pmd.groups)
		return -EIO;
	memcpy(fake.groups, mc_addr_set, nb_mc_addr * sizeof(*mc_addr_set));
	fake.group_count = nb_mc_addr;
	fake.list_updates++;
	return 0;
}

int rte_eth_dev_mac_addr_add(uint16_t port_id, struct rte_ether_addr *mac_addr, uint32_t pool)
{
	ONLY_FAKE(rte_eth_dev_mac_addr_add, port_id, mac_addr, pool);
	if (find(fake.unicast, fake.unicast_count, mac_addr) >= 0)
		return 0;
	if (fake.unicast_count == fake.pmd.unicast)
		return fake.pmd.unicast ? -ENOSPC : -ENOTSUP;
	memcpy(&fake.unicast[fake.unicast_count++], mac_addr, sizeof(*mac_addr));
	return 0;
}

int rte_eth_dev_mac_addr_remove(uint16_t port_id, struct rte_ether_addr *mac_addr)
{
	ONLY_FAKE(rte_eth_dev_mac_addr_remove, port_id, mac_addr);

	const int at = find(fake.unicast, fake.unicast_count, mac_addr);
	if (at >= 0)
		fake.unicast[at] = fake.unicast[--fake.unicast_count];
	return 0;
}

int rte_eth_dev_vlan_filter(uint16_t port_id, uint16_t vlan_id, int on)
{
	ONLY_FAKE(rte_eth_dev_vlan_filter, port_id, vlan_id, on);
	if (!(fake.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER))
		return -ENOSYS;
	if (on && !fake.vlans[vlan_id] && fake.vlan_count == fake.pmd.vlans)
		return -EIO;
	fake.vlan_count += !!on - fake.vlans[vlan_id];
	fake.vlans[vlan_id] = on;
	return 0;
}
