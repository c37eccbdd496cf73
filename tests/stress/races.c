/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * races [ROUNDS]: changes the whole configuration, and reads all of it, while two workers forward
 * good and bad packets. ThreadSanitizer is the judge; .ci/races builds and runs this.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "../unit/router/samples.h"
#include "cable.h"

enum {
	WORKERS = 2,
	FRAMES_A_STEP = 300, /* Each worker sees every frame of its ports at least once. */
	PATIENCE_TURNS = 300 * 1000,
};

/* Each line is one change and its undoing, or several. A semicolon lets traffic pass. */
static const char *const changes[] = {
	"port set p2 down; port set p2 up",
	"port set p2 mtu 1280; port set p2 mtu 1500",
	"port set p1 mac 02:00:00:00:01:77; port set p1 mac 02:00:00:00:01:01",
	"port set p2 promisc on; port set p2 promisc off",
	"port set p2 rx-ring 512; port set p2 rx-ring 1024",
	"port add p3 net_ring3; address add 198.18.3.1/24 dev p3;"
	"route add 198.19.200.0/24 lladdr 02:00:00:00:09:03 dev p3; port del p3",
	"vlan add v8 dev p0 id 8; address add 198.18.8.1/24 dev v8;"
	"route add 198.19.200.0/24 via 198.18.8.9;"
	"neighbor add 198.18.8.9 lladdr 02:00:00:00:09:08 dev v8; vlan del v8",
	"vlan add v8 dev p0 id 8; address add 198.18.8.1/24 dev v8;"
	"route add 198.19.200.0/24 lladdr 02:00:00:00:09:08 dev v8; interface set v8 mtu 1280;"
	"filter add v8 drop proto tcp; filter add v8 drop out proto udp sport 6-8;"
	"interface set v8 down; interface set v8 up; interface show; vlan del v8",
	"bridge add br0 ageing 1; vlan add v8 dev p1 id 8; vlan add v9 dev p2 id 9;"
	"vxlan add vx id 1 local 198.18.0.1 remote 198.18.1.9; interface set v8 master br0;"
	"interface set v9 master br0; interface set vx master br0;"
	"route add 198.19.200.0/24 lladdr 02:00:00:00:09:08 dev br0;"
	"fdb add 00:00:00:00:00:00 dev vx dst 198.18.2.9; fdb add 02:00:00:00:09:08 dev vx;"
	"fdb show; vxlan del vx; vlan del v8; vlan del v9; bridge del br0",
	"port add p3 net_ring3; bond add bond0 mode balance; interface set p3 master bond0;"
	"route add 198.19.200.0/24 lladdr 02:00:00:00:09:03 dev bond0; bond show;"
	"port del p3; bond del bond0",
	"vlan add v8 dev p2 id 8; route add 198.19.200.0/24 lladdr 02:00:00:00:09:08 dev v8;"
	"qdisc set v8 fq_codel rate 10mbit; qdisc show; qdisc del v8;"
	"qdisc set v8 fq_codel rate 1gbit; vlan del v8",
	"vrf add red; vlan add v8 dev p0 id 8; interface set v8 master red; police set v8 rate 1mbit;"
	"route add default dev v8 vrf red; interface set v8 nomaster; vlan del v8; vrf del red",
	"address add 198.19.200.9/32 dev lo; address del 198.19.200.9/32 dev lo",
	"route add 198.19.200.0/24 via 198.18.1.9 metric 9;"
	"route add 198.19.200.0/24 via 198.18.2.9 metric 5; port set p2 down; port set p2 up;"
	"route del 198.19.200.0/24 metric 5; route del 198.19.200.0/24 metric 9",
	"filter add p2 drop out proto udp sport 1-2; filter summary show; filter flush p2",
	"address add 198.18.0.2/24 dev p0; address del 198.18.0.2/24 dev p0",
	"address add 2001:2:0:c8::1/64 dev p1; address del 2001:2:0:c8::1/64 dev p1",
	"neighbor replace 198.18.1.9 lladdr 02:11:11:11:11:11 dev p1;"
	"neighbor del 198.18.1.9 dev p1; neighbor add 198.18.1.9 lladdr 02:00:00:00:09:01 dev p1",
	"neighbor replace 2001:2:0:1::9 lladdr 02:11:11:11:11:11 dev p1;"
	"neighbor replace 2001:2:0:1::9 lladdr 02:00:00:00:09:01 dev p1",
	"route add 198.19.200.0/24 via 198.18.1.9; route add 198.19.200.8/29 via 198.18.0.77;"
	"route replace 198.19.200.0/24 nexthop via 198.18.1.9 nexthop via 198.18.2.9 weight 3;"
	"port set p2 down; port set p2 up; route replace unreachable 198.19.200.0/24;"
	"route del 198.19.200.8/29; route del 198.19.200.0/24",
	"route add 2001:2:0:c8::/64 via 2001:2:0:1::9; route add 2001:2:0:c8::8/125 dev p2;"
	"route replace 2001:2:0:c8::/64 nexthop via 2001:2:0:1::9 nexthop via 2001:2:0:2::9;"
	"route del 2001:2:0:c8::8/125; route del 2001:2:0:c8::/64",
	"filter add p0 drop proto tcp; filter add p1 drop proto udp sport 3-9;"
	"filter add p0 accept dst 2001:2::/48 priority 5; filter show; filter del p0 drop proto tcp;"
	"filter flush p0; filter flush p1",
	"conntrack set limit 16; filter add p0 accept state established; filter add p1 drop state invalid;"
	"nat add snat dev p2 to 198.19.7.0/31 port-limit 4; nat collector add 198.19.7.9;"
	"nat add dnat dev p1 proto udp sport 5 to 198.18.2.9; conntrack show; conntrack flush;"
	"conntrack set limit 300000 timeout udp 1; nat show; nat lookup 198.19.7.1 4000;"
	"nat del snat dev p2; nat add masquerade dev p2; conntrack summary show;"
	"nat del dnat dev p1 proto udp sport 5; nat del masquerade dev p2; nat collector del;"
	"filter flush p0; filter flush p1",
	"qdisc set p2 fq_codel rate 10mbit limit 200; qdisc show; qdisc set p2 fq_codel rate 1gbit;"
	"qdisc set p2 prio; qdisc set p2 fifo limit 64; qdisc del p2",
	"police set p0 rate 10mbit; police set p0 rate 1gbit; police show; police del p0",
	"policy set p0 latency; policy set p0 cpu; policy set p2 mix; policy set p0 none;"
	"policy set p2 none",
	"policy add latency flow proto udp sport 5; policy del flow proto udp sport 5",
	"queue pin p2 0 lcore 0; queue pin p2 0 lcore 1; queue unpin p2 0",
	"trace add 50; trace show; trace del",
	"mirror add p0; mirror rate other 100; mirror show; mirror del p0",
	"icmp rate 10; icmp rate 100000",
	"neighbor timers retransmit 3; neighbor timers retransmit 2",
	"stats show all; stage show; sched show; port show; neighbor show; route show; metrics dump;"
	"config show",
};

static unsigned rounds = 3;

/* Waits until both workers have run a good many packets through the present configuration. */
static void let_traffic_pass(void)
{
	uint64_t goal[WORKERS];

	for (unsigned lcore = 0; lcore < WORKERS; lcore++)
		goal[lcore] = cable_received(lcore) + FRAMES_A_STEP;
	for (unsigned lcore = 0, turn = 0; lcore < WORKERS; turn++, usleep(200)) {
		assert_in_range(turn, 0, PATIENCE_TURNS);
		lcore += cable_received(lcore) >= goal[lcore];
	}
}

static void run_steps(struct rig *rig, const char *steps)
{
	for (const char *end; *steps; steps = end + !!*end) {
		end = strchrnul(steps, ';');
		rig_run(rig, "%.*s", (int)(end - steps), steps);
		let_traffic_pass();
	}
}

/* This is the cable of port 2, as the device reports it. */
static void set_link(struct rig *rig, bool up)
{
	struct weft_port_info port = {.link_up = !up};

	assert_int_equal((up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(2), 0);
	for (unsigned turn = 0; port.link_up != up; turn++, usleep(200)) {
		assert_in_range(turn, 0, PATIENCE_TURNS);
		assert_ok(weft_port_get(rig->weft, "p2", &port, &error));
	}
	let_traffic_pass();
}

/* The counters are plain, so a stage that still runs after its detachment is reported as a race. */
static void count_batch(const struct weft_batch *batch, weft_lanes lanes, void *counters)
{
	((unsigned *)counters)[batch->worker]++;
}

static void attach_and_detach(struct rig *rig, enum weft_hook hook, const char *port)
{
	unsigned *counters = calloc(WEFT_MAX_WORKERS, sizeof(*counters));
	const struct weft_stage stage = {"count", .tap = count_batch, .context = counters};

	assert_ok(weft_stage_attach(rig->weft, hook, port, &stage, &error));
	let_traffic_pass();
	assert_ok(weft_stage_detach(rig->weft, hook, port, stage.name, &error));
	free(counters);
}

static void capture(struct rig *rig)
{
	char folder[] = "/tmp/weft-XXXXXX", path[64];

	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/frames", folder);
	rig_run(rig, "capture add %s rx tx drop", path);
	run_steps(rig, "capture show; capture del");
	assert_int_equal(unlink(path) | rmdir(folder), 0);
}

/* No host is behind the cables, so each command fails, but only after its probes have left. */
static void probe(struct rig *rig)
{
	rig_refuse(rig, "ping 198.18.1.9 count 20 interval 1ms timeout 20ms", "no reply");
	rig_refuse(rig, "ping 2001:2:0:2::9 count 3 interval 1ms timeout 20ms size 3000",
		   "no reply");
	rig_refuse(rig, "traceroute 198.18.2.9 max-ttl 3 timeout 10ms", "not reached");
}

static void apply_saved(struct rig *rig)
{
	char folder[] = "/tmp/weft-XXXXXX", path[64];

	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/saved", folder);
	rig_run(rig, "filter add p1 accept proto udp");
	rig_run(rig, "config save %s", path);
	run_steps(rig,
		  "vlan add v8 dev p0 id 8; filter add v8 drop; filter add p1 drop state invalid;"
		  "nat add masquerade dev p2; address add 198.18.0.2/24 dev p0");
	rig_run(rig, "config apply %s confirm 3600", path);
	run_steps(rig, "config rollback");
	rig_run(rig, "config apply %s", path);
	rig_run(rig, "filter flush p1");
	assert_int_equal(unlink(path) | rmdir(folder), 0);
}

static void *change_everything(void *argument)
{
	struct rig *rig = argument;

	for (unsigned round = 0; round < rounds; round++) {
		for (unsigned n = 0; n < RTE_DIM(changes); n++)
			run_steps(rig, changes[n]);
		run_steps(rig, "route add 198.19.200.0/24 nexthop via 198.18.1.9 "
			       "nexthop via 198.18.2.9");
		set_link(rig, false);
		set_link(rig, true);
		run_steps(rig, "route del 198.19.200.0/24");
		capture(rig);
		probe(rig);
		apply_saved(rig);
		for (enum weft_hook hook = WEFT_HOOK_INGRESS; hook <= WEFT_HOOK_EGRESS; hook++)
			attach_and_detach(rig, hook, round % 2 ? "p1" : NULL);
	}
	weft_interrupt(rig->weft);
	return NULL;
}

/* Ports 0 and 1 both send to port 2 and to the prefixes that change, so the workers meet there. */
static void plug_cables(void)
{
	static const char *const destinations[] = {"198.18.2.9",     "198.19.200.9", "198.18.0.77",
						   "2001:2:0:c8::9", FAR4,	     FAR6};
	static struct frame frames[128];
	unsigned count, made = 0;
	const struct sample *all = samples(&count);

	while (made < count) {
		frames[made] = all[made].frame;
		made++;
	}
	for (unsigned n = 0; n < 6 * RTE_DIM(destinations); n++)
		frames[made++] =
			*packet(.to = destinations[n / 6], .port = n % 2, .source_port = n);
	/* Each worker gets one direction of a TCP connection, and one fragment of a datagram. */
	for (unsigned port = 0; port < 2; port++) {
		frames[made++] = *packet(port ? FAR4 : HOST4, port ? HOST4 : FAR4, port,
					 IPPROTO_TCP, .source_port = 80, .destination_port = 80);
		fragment_of(&frames[made++], packet(.to = "198.18.2.9", .port = port, .size = 120),
			    64 * port, 64);
	}
	/* The stage of a ping reads its session for every echo reply, also for a stranger's. */
	for (unsigned port = 0; port < 2; port++)
		frames[made++] = *packet(port ? FAR4 : HOST4, ROUTER4, port, IPPROTO_ICMP);
	/* A learnt neighbour keeps changing its MAC address. */
	for (unsigned n = 0; n < 2; n++) {
		struct frame *reply = arp_from(&frames[made++], 0, 2, "198.18.0.77", ROUTER4);

		reply->bytes[11] = reply->bytes[L3 + 13] = 0x70 + n;
	}
	cable_plug(frames, made);
}

static void configure(struct rig *rig)
{
	for (unsigned n = 0; n < PORTS; n++) {
		rig_run(rig, "port add p%u net_ring%u mac 02:00:00:00:01:0%u", n, n, n);
		rig_run(rig, "address add 198.18.%u.1/24 dev p%u", n, n);
		rig_run(rig, "address add 2001:2:0:%u::1/64 dev p%u", n, n);
		rig_run(rig, "neighbor add 198.18.%u.9 lladdr 02:00:00:00:09:0%u dev p%u", n, n, n);
		rig_run(rig, "neighbor add 2001:2:0:%u::9 lladdr 02:00:00:00:09:0%u dev p%u", n, n,
			n);
	}
	for (unsigned lcore = 0; lcore < WORKERS; lcore++) {
		rig_run(rig, "port set p%u queues 1", lcore);
		rig_run(rig, "queue pin p%u 0 lcore %u", lcore, lcore);
	}
	samples_configure(rig);
}

static void changes_under_traffic_do_not_race(void **state)
{
	struct rig rig = {0};
	pthread_t thread;

	assert_ok(weft_create(&(struct weft_config){.portable = true}, &rig.weft, &error));
	assert_ok(weft_control_create(rig.weft, NULL, &rig.control, &error));
	configure(&rig);
	plug_cables();
	assert_ok(weft_start(rig.weft, &error));
	assert_ok(weft_control_start(rig.control, &error));
	assert_int_equal(pthread_create(&thread, NULL, change_everything, &rig), 0);
	weft_run(rig.weft);
	pthread_join(thread, NULL);
	cable_unplug();
	weft_control_destroy(rig.control);
	assert_ok(weft_stop(rig.weft, &error));
	weft_destroy(rig.weft);
	for (unsigned lcore = 0; lcore < WORKERS; lcore++) {
		print_message("lcore %u received %" PRIu64 " frames and sent %" PRIu64 "\n", lcore,
			      cable_received(lcore), cable_sent(lcore));
		assert_true(cable_sent(lcore) > cable_received(lcore) / 10);
	}
}

/* The lcores float over the CPUs that the process has, so any machine will do. */
static int start_eal(void **state)
{
	char lcores[8192] = "(0,1)@(";
	char *argv[] = {"races",
			"--no-pci",
			"--no-huge",
			"--no-shconf",
			"--no-telemetry",
			"--log-level=*:warning",
			"-m",
			"512",
			"--lcores",
			lcores};
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus))
			sprintf(strchr(lcores, '\0'), "%u,", cpu);
	*strrchr(lcores, ',') = ')';
	assert_ok(weft_eal_init(RTE_DIM(argv), argv, false, &error));
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(changes_under_traffic_do_not_race)};

	if (argc > 1)
		rounds = strtoul(argv[1], NULL, 10);
	setenv("CMOCKA_TEST_ABORT", "1", 1); /* Two threads assert. */
	return cmocka_run_group_tests_name("races", tests, start_eal, NULL);
}
