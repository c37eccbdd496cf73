/* SPDX-License-Identifier: BSD-3-Clause */
/* Naming, opening, adjusting and closing ports. */
#include <rte_dev.h>

#include "rig.h"

static int open_device(struct rig *rig, struct weft_port *port, const char *device)
{
	*port = (struct weft_port){.config = {"q", .mtu = 1500}, .log = &rig->log};
	snprintf(port->config.device, WEFT_DEVICE_SIZE, "%s", device);
	return weft_port_open(port, weft_drivers, &rig->error);
}

static void device_names_are_checked(void **state)
{
	static const char *const good[] = {
		"0000:03:00.0",		"3:0.1,fw_variant=dpdk", "0", "31", "net_tap0,iface=h0",
		"virtio_user0,path=/s", "vdev:net_null0"};
	static const char *const bad[] = {
		"",	"eth0",	      "tap0",	    "0000:03:00", "0000:03:00.8",
		"net_", "4294967296", "1,queues=2", "-1",	  ",iface=h0"};

	for (unsigned i = 0; i < RTE_DIM(good); i++)
		assert_int_equal(weft_port_check_device(good[i], NULL), 0);
	for (unsigned i = 0; i < RTE_DIM(bad); i++)
		assert_int_equal(weft_port_check_device(bad[i], NULL), -EINVAL);
}

static void arguments_are_read_and_defaulted(void **state)
{
	char arguments[WEFT_ARGUMENTS_SIZE] = "rx_iface_in=a,persist,iface=b", value[8];

	assert_false(weft_argument_get(arguments, "rx_iface", NULL, 0));
	assert_true(weft_argument_get(arguments, "persist", value, sizeof(value)));
	assert_string_equal(value, "");
	assert_true(weft_argument_get(arguments, "iface", value, sizeof(value)));
	assert_string_equal(value, "b");
	weft_argument_default(arguments, "iface=c");
	weft_argument_default(arguments, "size=%d", 9);
	assert_string_equal(arguments, "rx_iface_in=a,persist,iface=b,size=9");
}

static void a_failed_probe_names_the_device_and_the_reason(void **state)
{
	static const char *const cases[][2] = {
		{"net_null1,sixe=64", "net_null1: unknown argument 'sixe'; expected one of size"},
		{"net_nul1", "net_nul1: DPDK has no driver of that name"},
		{"net_af_packet0,iface=absent0", "no interface 'absent0'"},
		{"net_pcap0,rx_pcap=/absent.pcap", "cannot read /absent.pcap: No such file"},
		{"00fa:01:00.0", "00fa:01:00.0: the EAL was given --no-pci"},
		{"17", "no port 17"},
		{"net_null0,size=99", "has probed net_null0 already, without 'size=99'"},
		{"net_null9", "net_null9: unknown argument 'sise'"}, /* from --vdev */
	};
	struct rig *rig = *state;
	struct weft_port port;

	assert_int_not_equal(weft_port_check_eal(weft_drivers, NULL, &rig->error), 0);
	assert_says(rig->error.message, "net_null9: unknown argument 'sise'");
	assert_int_equal(weft_port_check_eal(weft_drivers, "net_null9", &rig->error), 0);
	for (unsigned i = 0; i < RTE_DIM(cases); i++) {
		assert_true(open_device(rig, &port, cases[i][0]) < 0);
		assert_says(rig->error.message, cases[i][1]);
		assert_null(port.device);
	}
	assert_int_equal(open_device(rig, &port, "net_null1"), 0);
	weft_port_close(&port);
}

static void a_device_serves_one_port_at_a_time(void **state)
{
	struct rig *rig = *state;
	const unsigned before = rte_eth_dev_count_total();
	struct weft_port first, second;

	for (int round = 0; round < 2; round++) {
		assert_int_equal(open_device(rig, &first, "net_null2,no-rx=1"), 0);
		assert_int_equal(open_device(rig, &second, "net_null2"), -EBUSY);
		assert_says(rig->error.message, "net_null2 already belongs to port q");
		weft_port_close(&first);
		assert_int_equal(rte_eth_dev_count_total(), before);
	}
}

static void a_plain_device_adapts_to_two_workers_and_says_so(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, rig_generic, 1);
	struct weft_port_info info;

	assert_int_equal(end->port.useful_rx_queues, 1);
	end->port.rx_queues = end->port.tx_queues = 2;
	rig_start(rig, end);
	weft_port_describe(&end->port, &info);
	assert_int_equal(info.rx_queues, 2);
	assert_int_equal(info.tx_queues, 1);
	assert_string_equal(info.driver, "generic");
	assert_says(info.in_software, "RSS, TX queue sharing");
	assert_says(rig->notices, "port p0: 2 workers share the device's 1 TX queue\n");
	assert_says(rig->notices, "port p0: software spreads flows over 2 queues");

	rig->notices[0] = '\0';
	weft_port_stop(&end->port, &rig->counters);
	end->port.tx_queues = 2;
	rig_start(rig, end);
	assert_string_equal(rig->notices, "");
}

static void a_port_may_only_transmit(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);
	struct weft_port_info info;

	end->port.rx_queues = 0;
	rig_start(rig, end);
	weft_port_describe(&end->port, &info);
	assert_true(info.link_up);
	assert_int_equal(info.rx_queues, 0);
}

static void only_some_changes_need_a_restart(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);
	struct weft_port_config config = end->port.config;
	struct rte_mbuf *mbufs[64];

	rig_start(rig, end);
	config.mtu = 1280;
	config.mac = (struct weft_mac){{2, 0, 0, 0, 0, 7}};
	config.down = true;
	assert_true(weft_port_adjust(&end->port, &config));
	assert_memory_equal(&end->port.mac, &config.mac, sizeof(config.mac));
	assert_false(end->port.link_up);
	rig_arrive(rig, end, 0, 1, 0);
	assert_int_equal(rig_poll(rig, end, 0, mbufs), 0);
	assert_int_equal(rig->counters.drops[WEFT_DROP_RX_PORT_DOWN], 1);

	config.down = false;
	config.mtu = 9000;
	assert_false(weft_port_adjust(&end->port, &config));
	assert_int_equal(end->port.config.mtu, 1280);
	config.mtu = 1500;
	assert_true(weft_port_adjust(&end->port, &config));
	assert_true(end->port.link_up);
}

static void link_changes_are_reported_once(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, rig_generic, 1);

	rig_start(rig, end);
	assert_int_equal(end->port.speed_mbps, 10000);
	assert_false(weft_port_service(&end->port, 1000));
	rte_eth_dev_set_link_down(end->ethdev);
	assert_true(weft_port_service(&end->port, 2000));
	assert_false(weft_port_service(&end->port, 3000));
	assert_false(end->port.link_up);
	assert_int_equal(end->port.speed_mbps, 0);
}

static void counters_outlive_restarts_and_the_device(void **state)
{
	struct rig *rig = *state;
	struct end *end = rig_open(rig, weft_drivers, 1);
	struct weft_port_info info;
	struct rte_mbuf *mbufs[64];

	for (int round = 0; round < 3; round++) {
		rig_start(rig, end);
		rig_arrive(rig, end, 0, 1, 0);
		assert_int_equal(rig_poll(rig, end, 0, mbufs), 1);
		assert_int_equal(weft_txq_send(end->port.txq, mbufs, 1, &rig->counters), 1);
	}
	weft_port_stop(&end->port, &rig->counters);
	weft_port_close(&end->port);
	weft_port_describe(&end->port, &info);
	assert_int_equal(info.rx_packets, 3);
	assert_int_equal(info.tx_packets, 3);
	assert_true(rte_eth_dev_is_valid_port(end->ethdev));
}

static void a_removal_request_reaches_its_port_alone(void **state)
{
	struct rig *rig = *state;
	struct end *a = rig_open(rig, weft_drivers, 1), *b = rig_open(rig, weft_drivers, 1);

	rte_dev_event_callback_process(rte_dev_name(b->port.device->info.device),
				       RTE_DEV_EVENT_REMOVE);
	assert_false(weft_port_removal_requested(&a->port));
	assert_true(weft_port_removal_requested(&b->port));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(device_names_are_checked),
		cmocka_unit_test(arguments_are_read_and_defaulted),
		rig_test(a_failed_probe_names_the_device_and_the_reason),
		rig_test(a_device_serves_one_port_at_a_time),
		rig_test(a_plain_device_adapts_to_two_workers_and_says_so),
		rig_test(a_port_may_only_transmit),
		rig_test(only_some_changes_need_a_restart),
		rig_test(link_changes_are_reported_once),
		rig_test(counters_outlive_restarts_and_the_device),
		rig_test(a_removal_request_reaches_its_port_alone),
	};

	return rig_run(tests);
}
