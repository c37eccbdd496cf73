/* SPDX-License-Identifier: BSD-3-Clause */
/* The drivers of PMDs that have no model, and the receive filter, on the test device. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmds.h"

static int teardown(void **state)
{
	struct rig *rig = *state;

	weft_port_stop(&rig->ends[0].port, &rig->counters);
	weft_port_close(&rig->ends[0].port);
	fake_destroy();
	return rig_teardown(state);
}

#define fake_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, teardown)

static struct weft_port *open_fake(struct rig *rig, const struct fake_pmd *pmd, const char *driver)
{
	struct end *end = &rig->ends[rig->count++];

	fake_create(pmd, -1);
	end->ethdev = fake.ethdev;
	end->port = (struct weft_port){.config = {"p0", "net_null_fake", .mtu = 1500},
				       .log = &rig->log,
				       .rx_queues = 1,
				       .tx_queues = 1};
	assert_int_equal(weft_port_open(&end->port, weft_drivers, &rig->error), 0);
	assert_string_equal(end->port.driver->name, driver);
	return &end->port;
}

static struct weft_port *start_fake(struct rig *rig, const struct fake_pmd *pmd, const char *driver)
{
	struct weft_port *port = open_fake(rig, pmd, driver);

	rig_start(rig, rig->ends);
	return port;
}

static const struct weft_mac *group(unsigned n)
{
	static struct weft_mac mac;

	mac = (struct weft_mac){{0x33, 0x33, 0xff, 0, n >> 8, n}};
	return &mac;
}

static const struct weft_mac vrrp[2] = {{{0, 0, 0x5e, 0, 1, 1}}, {{0, 0, 0x5e, 0, 1, 2}}};

static void mlx5_starts_on_our_pools_and_keeps_its_rss_table(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = open_fake(rig, &mlx5, "mlx5");

	assert_int_equal(rte_eal_iova_mode(), RTE_IOVA_VA);
	port->rx_queues = 4;
	port->config.rx_ring = 1500;
	rig_start(rig, rig->ends);
	assert_int_equal(fake.reta_updates, 0);
	assert_false(weft_port_rss_movable(port));
	assert_int_equal(fake.rx_ring, 2048);
	assert_true(fake.conf.intr_conf.rmv);

	/* A new list would interrupt reception too, and a PF needs none. */
	weft_port_add_mac(port, group(1));
	weft_port_service(port, 1);
	assert_true(fake_accepts(group(1), -1));
	assert_int_equal(fake.list_updates, 0);
	assert_string_equal(rig->notices, "");
}

static void an_mlx5_vf_is_known_by_its_device_id(void **state)
{
	char tree[] = "/tmp/weft-XXXXXX", folder[64], path[64];
	struct fake_pmd pmd = mlx5;

	assert_non_null(mkdtemp(tree));
	snprintf(folder, sizeof(folder), "%s/net_null_fake", tree);
	snprintf(path, sizeof(path), "%s/device", folder);
	assert_int_equal(mkdir(folder, 0700), 0);

	FILE *file = fopen(path, "w");
	assert_true(file && fputs("0x101e\n", file) >= 0 && fclose(file) == 0);
	setenv("SYSFS_PCI_DEVICES", tree, 1);
	pmd.untrusted = true;

	struct weft_port *port = start_fake(*state, &pmd, "mlx5");
	unsetenv("SYSFS_PCI_DEVICES");
	assert_false(unlink(path) || rmdir(folder) || rmdir(tree));
	weft_port_add_mac(port, group(1));
	weft_port_service(port, 1);
	assert_true(fake_accepts(group(1), -1));
}

static void an_untrusted_vf_gets_the_groups_that_are_in_use(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = open_fake(rig, &iavf, "iavf");

	weft_port_add_mac(port, group(1));
	weft_port_add_mac(port, group(1));
	rig_start(rig, rig->ends);
	assert_true(fake_accepts(group(1), -1));
	assert_false(fake_accepts(group(2), -1));

	weft_port_add_mac(port, group(2));
	weft_port_add_mac(port, group(3));
	weft_port_del_mac(port, group(1));
	weft_port_service(port, 1);
	assert_int_equal(fake.group_count, 3);
	assert_int_equal(fake.list_updates, 2);

	weft_port_del_mac(port, group(1));
	weft_port_service(port, 2);
	assert_false(fake_accepts(group(1), -1));
	assert_true(fake_accepts(group(2), -1) && fake_accepts(group(3), -1));
	assert_string_equal(rig->notices, "");
}

static void a_vf_with_too_many_groups_keeps_the_oldest_and_says_so(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = start_fake(rig, &iavf, "iavf");
	const unsigned count = WEFT_FILTER_MACS + 44;

	for (unsigned i = 0; i < count; i++)
		weft_port_add_mac(port, group(i));
	weft_port_service(port, 1);
	for (unsigned i = 0; i < count; i++)
		assert_int_equal(fake_accepts(group(i), -1), i < 16);
	assert_says(rig->notices, "takes 16 of 300 multicast groups");
	assert_says(rig->notices, "trust on");

	for (unsigned i = 0; i < count; i++)
		if (i != 100)
			weft_port_del_mac(port, group(i));
	weft_port_service(port, 2);
	assert_int_equal(fake.group_count, 1);
	assert_true(fake_accepts(group(100), -1));
	assert_int_equal(port->rx_filter.unlisted_groups, 0);
}

static void promiscuous_mode_stands_in_for_a_refused_address(void **state)
{
	struct rig *rig = *state;
	struct fake_pmd pmd = ice;

	pmd.unicast = 1;

	struct weft_port *port = start_fake(rig, &pmd, "ice");
	weft_port_add_mac(port, &vrrp[0]);
	weft_port_service(port, 1);
	assert_true(fake_accepts(&vrrp[0], -1));
	assert_false(fake.promiscuous);

	weft_port_add_mac(port, &vrrp[1]);
	weft_port_service(port, 2);
	assert_true(fake.promiscuous);

	weft_port_del_mac(port, &vrrp[0]);
	weft_port_service(port, 3);
	assert_true(fake_accepts(&vrrp[1], -1));
	assert_false(fake_accepts(&vrrp[0], -1));

	weft_port_add_promiscuous(port);
	weft_port_add_promiscuous(port);
	weft_port_del_promiscuous(port);
	weft_port_service(port, 4);
	assert_true(fake.promiscuous);
	weft_port_del_promiscuous(port);
	weft_port_service(port, 5);
	assert_false(fake.promiscuous);
	assert_string_equal(rig->notices, "");
}

static void a_vf_that_must_be_promiscuous_asks_for_trust(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = start_fake(rig, &iavf, "iavf");

	weft_port_add_mac(port, &vrrp[0]);
	weft_port_add_mac(port, &vrrp[1]);
	weft_port_service(port, 1);
	assert_says(rig->notices, "for a MAC address that its PF refused");
	assert_says(rig->notices, "trust on");
}

static void virtio_is_told_every_vlan_in_bounded_steps(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = start_fake(rig, &virtio, "virtio-pci");

	assert_int_equal(port->useful_rx_queues, 4);
	assert_true(fake_accepts(group(1), 0));
	assert_false(fake_accepts(group(1), 7));
	for (unsigned id = 1; id <= 4094; id++)
		weft_port_add_vlan(port, id);
	weft_port_service(port, 1);
	assert_in_range(fake.vlan_count, 2, 100);
	for (unsigned round = 0; round < 100; round++)
		weft_port_service(port, 1);
	assert_int_equal(fake.vlan_count, 4095);

	weft_port_add_vlan(port, 7);
	weft_port_del_vlan(port, 7);
	weft_port_del_vlan(port, 8);
	weft_port_service(port, 1);
	assert_true(fake_accepts(group(1), 7));
	assert_false(fake_accepts(group(1), 8));
}

static void promiscuous_mode_stands_in_for_a_refused_vlan(void **state)
{
	struct rig *rig = *state;
	struct fake_pmd pmd = virtio;

	pmd.vlans = 2;

	struct weft_port *port = start_fake(rig, &pmd, "virtio-pci");
	weft_port_add_vlan(port, 10);
	weft_port_add_vlan(port, 20);
	weft_port_service(port, 1);
	assert_true(fake.promiscuous);
	assert_says(rig->notices, "refused VLAN 20");
	weft_port_del_vlan(port, 10);
	weft_port_service(port, 2);
	assert_false(fake.promiscuous);
	assert_true(fake_accepts(group(1), 20));
}

static void iavf_leaves_the_vlan_filter_alone_and_stays_on_its_vector_path(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = open_fake(rig, &iavf, "iavf");

	weft_port_add_vlan(port, 10);
	rig_start(rig, rig->ends);
	assert_int_equal(fake.conf.rxmode.offloads, RTE_ETH_RX_OFFLOAD_IPV4_CKSUM);
	assert_int_equal(fake.vlan_count, 0);
	assert_int_equal(fake.tx_conf.tx_rs_thresh, 64);
	assert_string_equal(rig->notices, "");
}

static void refused_queue_counts_fall_back(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = open_fake(rig, &iavf, "iavf");

	assert_int_equal(port->useful_rx_queues, 16);
	port->rx_queues = 4;
	port->tx_queues = 17;
	port->interrupts = true;
	rig_start(rig, rig->ends);
	assert_true(fake.conf.intr_conf.rxq);
	assert_int_equal(fake.rx_queues, 4);
	assert_int_equal(fake.tx_queues, 16);
	assert_int_equal(port->tx_queues, 16);
	assert_says(rig->notices, "refused 17 queues, and runs with 16");

	/* The PF has since given some of its queues to other VFs. */
	weft_port_stop(port, &rig->counters);
	fake.pmd.granted_queues = 2;
	rig_start(rig, rig->ends);
	assert_int_equal(fake.rx_queues, 2);
	assert_int_equal(port->useful_rx_queues, 2);
	assert_says(rig->notices, "software spreads flows over 4 queues");
}

static void a_lack_of_vectors_costs_the_interrupts_and_not_the_queues(void **state)
{
	struct rig *rig = *state;
	struct fake_pmd pmd = virtio;

	pmd.vectors = 2;

	struct weft_port *port = open_fake(rig, &pmd, "virtio-pci");
	port->rx_queues = 4;
	port->interrupts = true;
	rig_start(rig, rig->ends);
	assert_int_equal(fake.rx_queues, 4);
	assert_string_equal(rig->notices,
			    "port p0: the device gives no RX interrupts, so workers will nap\n");
}

static void vmxnet3_serves_three_queues_with_four(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = open_fake(rig, &vmxnet3, "vmxnet3");
	struct weft_port_info info;

	port->rx_queues = port->tx_queues = 3;
	port->config.rx_ring = 4096;
	rig_start(rig, rig->ends);
	weft_port_describe(port, &info);
	assert_int_equal(fake.rx_queues, 4);
	assert_int_equal(fake.highest_reta_entry, 2);
	assert_string_equal(info.in_software, "");
	assert_says(rig->notices, "only a power of two of RX queues");
	/* Each RX queue fills two rings. */
	assert_true(port->device->pool->size > 2 * 4 * 4096);
}

static void ena_gets_its_mtu_and_ring_sizes_without_a_false_alarm(void **state)
{
	struct rig *rig = *state;
	struct weft_port *port = open_fake(rig, &ena, "ena");

	port->config.mtu = 9001;
	port->config.rx_ring = port->config.tx_ring = 1000;
	rig_start(rig, rig->ends);
	assert_int_equal(fake.mtu, 9001);
	assert_int_equal(fake.rx_ring, 1024);
	assert_string_equal(rig->notices, "");
}

static void an_unknown_pmd_without_modes_raises_no_false_alarm(void **state)
{
	struct rig *rig = *state;

	start_fake(rig, &(struct fake_pmd){"net_gve", .no_modes = true}, "generic");
	assert_string_equal(rig->notices, "");
}

static void an_unknown_vf_gets_its_groups_and_vlans(void **state)
{
	struct rig *rig = *state;
	const struct fake_pmd pmd = {"net_e1000_igb_vf", .rx_offloads = VLAN_OFFLOADS,
				     .untrusted = true, .groups = 30, .vlans = 32};
	struct weft_port *port = start_fake(rig, &pmd, "generic");

	weft_port_add_mac(port, group(1));
	weft_port_add_vlan(port, 10);
	weft_port_service(port, 1);
	assert_true(fake_accepts(group(1), 10));
}

static void expect_tags(struct rig *rig, struct end *end, uint64_t flags, const uint8_t *tags,
			unsigned size)
{
	struct rte_mbuf *mbufs[64];
	uint8_t frame[64];

	rig_frame(frame, 4, IPPROTO_UDP, sizeof(frame), 1, 1);
	memset(frame, 0xa5, 12);
	mbufs[0] = rig_mbuf(end->port.device->pool, frame, sizeof(frame), sizeof(frame));
	mbufs[0]->ol_flags = flags;
	mbufs[0]->vlan_tci = 0xa00a;
	mbufs[0]->vlan_tci_outer = 20;
	assert_int_equal(rte_ring_enqueue(end->in[0], mbufs[0]), 0);
	assert_int_equal(rig_poll(rig, end, 0, mbufs), 1);

	const uint8_t *data = rte_pktmbuf_mtod(mbufs[0], uint8_t *);
	assert_int_equal(mbufs[0]->pkt_len, sizeof(frame) + size);
	assert_int_equal(mbufs[0]->data_len, sizeof(frame) + size);
	assert_memory_equal(data, frame, 12);
	assert_memory_equal(data + 12, tags, size);
	assert_memory_equal(data + 12 + size, frame + 12, sizeof(frame) - 12);
	rig_deliver(rig, mbufs, 1);
}

static void stripped_tags_are_put_back(void **state)
{
	static const uint8_t tags[] = {0x81, 0, 0, 20, 0x81, 0, 0xa0, 0x0a};
	const uint64_t inner = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	const uint64_t outer = RTE_MBUF_F_RX_QINQ | RTE_MBUF_F_RX_QINQ_STRIPPED;
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);

	weft_port_close(&end->port);
	fake_create(&iavf, end->ethdev);
	assert_int_equal(weft_port_open(&end->port, weft_drivers, &rig->error), 0);
	rig_start(rig, end);
	expect_tags(rig, end, RTE_MBUF_F_RX_VLAN, tags, 0);
	expect_tags(rig, end, inner, tags + 4, 4);
	expect_tags(rig, end, inner | outer, tags, 8);
}

static void a_pmd_that_keeps_tags_stays_on_the_fast_path(void **state)
{
	assert_int_equal(start_fake(*state, &ice, "ice")->rxq->work, 0);
	assert_int_equal(fake.tx_conf.tx_rs_thresh, 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fake_test(mlx5_starts_on_our_pools_and_keeps_its_rss_table),
		fake_test(an_mlx5_vf_is_known_by_its_device_id),
		fake_test(an_untrusted_vf_gets_the_groups_that_are_in_use),
		fake_test(a_vf_with_too_many_groups_keeps_the_oldest_and_says_so),
		fake_test(promiscuous_mode_stands_in_for_a_refused_address),
		fake_test(a_vf_that_must_be_promiscuous_asks_for_trust),
		fake_test(virtio_is_told_every_vlan_in_bounded_steps),
		fake_test(promiscuous_mode_stands_in_for_a_refused_vlan),
		fake_test(iavf_leaves_the_vlan_filter_alone_and_stays_on_its_vector_path),
		fake_test(refused_queue_counts_fall_back),
		fake_test(a_lack_of_vectors_costs_the_interrupts_and_not_the_queues),
		fake_test(vmxnet3_serves_three_queues_with_four),
		fake_test(ena_gets_its_mtu_and_ring_sizes_without_a_false_alarm),
		fake_test(an_unknown_pmd_without_modes_raises_no_false_alarm),
		fake_test(an_unknown_vf_gets_its_groups_and_vlans),
		fake_test(stripped_tags_are_put_back),
		fake_test(a_pmd_that_keeps_tags_stays_on_the_fast_path),
	};

	return rig_run(tests);
}
