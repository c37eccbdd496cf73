/* SPDX-License-Identifier: BSD-3-Clause */
/* RSS, steering, and waking the queue that a frame is steered to. */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "rig.h"

#define FLOWS 256

/* These stand in for DPDK's, to give a ring an interrupt and room for three rules. */
static int device_fd, rules_held, rules_made;

int rte_eth_dev_rx_intr_ctl_q_get_fd(uint16_t port_id, uint16_t queue_id)
{
	return device_fd;
}

struct rte_flow *rte_flow_create(uint16_t port_id, const struct rte_flow_attr *attr,
				 const struct rte_flow_item pattern[],
				 const struct rte_flow_action actions[],
				 struct rte_flow_error *error)
{
	if (rules_held == 3)
		return NULL;
	rules_held++;
	rules_made++;
	return malloc(1);
}

int rte_flow_destroy(uint16_t port_id, struct rte_flow *flow, struct rte_flow_error *error)
{
	rules_held--;
	free(flow);
	return 0;
}

static void ask_for_interrupts(const struct weft_port *port, struct weft_setup *setup)
{
	setup->conf.intr_conf.rxq = 1;
}

static const struct weft_driver capable = {
	.name = "capable",
	.traits = WEFT_ALL_QUEUES | WEFT_UNFILTERED | WEFT_READABLE_QUEUES,
	.flow_support = &(const struct weft_flow_support){.ip4_only = true},
	.tune = ask_for_interrupts,
};

static struct end *start_capable(struct rig *rig, unsigned device_queues)
{
	struct end *end =
		rig_open(rig, (const struct weft_driver *[]){&capable, NULL}, device_queues);

	end->port.rx_queues = 2;
	rig_start(rig, end);
	return end;
}

static struct end *start(struct rig *rig, unsigned device_queues, unsigned queues)
{
	struct end *end = rig_open(rig, weft_drivers, device_queues);

	end->port.rx_queues = queues;
	rig_start(rig, end);
	return end;
}

/* Polls every queue in turn, for the one that gets a frame of this flow. */
static unsigned queue_of(struct rig *rig, struct end *end, uint16_t flow)
{
	struct rte_mbuf *mbufs[64];
	unsigned queue = 0;

	rig_arrive(rig, end, 0, flow, 0);
	while (!rig_poll(rig, end, queue, mbufs))
		assert_true(++queue < end->port.rx_queues);
	rig_deliver(rig, mbufs, 1);
	return queue;
}

static struct weft_steer_rule rule(uint16_t first, uint16_t last, uint16_t queue)
{
	return (struct weft_steer_rule){{WEFT_MATCH_SPORT, .sport = {first, last}}, queue};
}

static void flows_spread_evenly_whole_and_in_order(void **state)
{
	struct rig *rig = *state;
	struct end *end = start(rig, 1, 4);
	unsigned next[FLOWS] = {0}, home[FLOWS], load[4] = {0}, received = 0;
	struct rte_mbuf *mbufs[64];

	for (unsigned i = 0; i < 4 * FLOWS; i++)
		rig_arrive(rig, end, 0, i % FLOWS, i / FLOWS);
	for (unsigned poll = 0; received < 4 * FLOWS; poll++) {
		const unsigned queue = poll % 4, count = rig_poll(rig, end, queue, mbufs);

		assert_true(poll < 1000);
		for (unsigned i = 0; i < count; i++) {
			const unsigned flow = rig_flow(mbufs[i]);
			const unsigned bucket = weft_rxq_bucket(&end->port.rxq[queue], mbufs[i]);

			home[flow] = next[flow] ? home[flow] : queue;
			assert_int_equal(home[flow], queue);
			assert_int_equal(rig_tag(mbufs[i]), next[flow]++);
			assert_int_equal(weft_port_rss(&end->port)->queue[bucket], queue);
		}
		rig_deliver(rig, mbufs, count);
		load[queue] += count;
		received += count;
	}
	for (unsigned queue = 0; queue < 4; queue++)
		assert_in_range(load[queue], FLOWS / 2, 3 * FLOWS / 2);
}

static void a_table_outlives_a_restart_with_as_many_queues(void **state)
{
	struct rig *rig = *state;
	struct end *end = start(rig, 2, 2);
	struct weft_rss_table table;

	assert_false(weft_port_rss_movable(&end->port));
	memset(&table, 2, sizeof(table));
	assert_int_equal(weft_port_set_rss(&end->port, &table, &rig->error), -EINVAL);
	assert_int_equal(queue_of(rig, end, 5), 0);
	memset(&table, 1, sizeof(table));
	assert_int_equal(weft_port_set_rss(&end->port, &table, &rig->error), 0);
	assert_int_equal(queue_of(rig, end, 5), 1);
	rig_start(rig, end);
	assert_int_equal(queue_of(rig, end, 5), 1);

	weft_port_stop(&end->port, &rig->counters);
	end->port.rx_queues = 3;
	rig_start(rig, end);
	assert_int_equal(weft_port_rss(&end->port)->queue[5], 2);
}

static void the_first_rule_wins_and_rules_outlive_a_restart(void **state)
{
	struct rig *rig = *state;
	struct end *end = start(rig, 3, 3);
	struct weft_steer_rule rules[] = {rule(9, 9, 3), rule(7, 7, 1), rule(5, 9, 2),
					  rule(3, 3, 1)};

	rules[3].device_only = true;
	assert_int_equal(weft_port_steer(&end->port, rules, 4, &rig->rcu, &rig->error), 0);
	assert_false(weft_port_rule_offloaded(&end->port, 1));
	assert_says(rig->notices, "the device cannot steer 'sport 7', so software does");
	for (int round = 0; round < 2; round++) {
		assert_int_equal(queue_of(rig, end, 3), 0);
		assert_int_equal(queue_of(rig, end, 7), 1);
		assert_int_equal(queue_of(rig, end, 9), 2);
		rig_start(rig, end);
	}
	weft_port_stop(&end->port, &rig->counters);
	end->port.rx_queues = 4;
	rig_start(rig, end);
	assert_int_equal(queue_of(rig, end, 9), 3);
}

static void ending_software_steering_strands_no_frame(void **state)
{
	struct rig *rig = *state;
	struct end *end = start(rig, 2, 2);
	const struct weft_steer_rule to_one = rule(7, 7, 1);
	struct rte_mbuf *mbufs[64];

	assert_int_equal(weft_port_steer(&end->port, &to_one, 1, &rig->rcu, NULL), 0);
	rig_arrive(rig, end, 0, 7, 0);
	assert_int_equal(rig_poll(rig, end, 0, mbufs), 0);
	assert_int_equal(weft_port_steer(&end->port, NULL, 0, &rig->rcu, NULL), 0);
	rig_arrive(rig, end, 1, 7, 1);
	for (unsigned tag = 0; tag < 2; tag++) {
		assert_int_equal(rig_poll(rig, end, 1, mbufs), 1);
		assert_int_equal(rig_tag(mbufs[0]), tag);
		rig_deliver(rig, mbufs, 1);
	}
	assert_int_equal(queue_of(rig, end, 7), 0);
}

static void a_queue_that_is_behind_drops_and_counts(void **state)
{
	struct rig *rig = *state;
	struct end *end = start(rig, 1, 2);
	const struct weft_steer_rule to_one = rule(7, 7, 1);
	struct rte_mbuf *mbufs[64];
	struct weft_port_info info;

	assert_int_equal(weft_port_steer(&end->port, &to_one, 1, &rig->rcu, NULL), 0);
	for (unsigned i = 0; i < 1500; i++) {
		rig_arrive(rig, end, 0, 7, i);
		assert_int_equal(rig_poll(rig, end, 0, mbufs), 0);
	}

	const unsigned capacity = rte_ring_get_capacity(end->port.rxq[1].ring);
	assert_int_equal(rig->counters.held, capacity);
	assert_int_equal(rig->counters.drops[WEFT_DROP_RX_RING_FULL], 1500 - capacity);
	weft_port_stop(&end->port, &rig->counters);
	assert_int_equal(rig->counters.drops[WEFT_DROP_RX_PORT_DOWN], capacity);
	weft_port_describe(&end->port, &info);
	assert_int_equal(info.rx_packets, 1500);
}

static struct weft_steer_rule parse(const char *const *words, uint16_t queue)
{
	struct weft_steer_rule parsed = {.queue = queue};
	unsigned count = 0;

	while (words[count])
		count++;
	assert_int_equal(weft_match_parse(words, count, &parsed.match, NULL), count);
	return parsed;
}

static void a_device_gets_exact_rules_that_none_overrules(void **state)
{
	struct rig *rig = *state;
	struct end *end = start_capable(rig, 2);
	const struct weft_steer_rule rules[] = {
		parse(WEFT_LIST("ip4", "proto", "udp", "sport", "1"), 1),
		parse(WEFT_LIST("dst", "198.18.0.0/24", "proto", "tcp"), 0), /* not exact */
		parse(WEFT_LIST("dst", "198.18.0.9", "proto", "tcp"), 1), /* overruled */
		parse(WEFT_LIST("dst", "2001:2::9", "proto", "udp"),
		      1), /* not in the flow_support */
		parse(WEFT_LIST("dst", "198.18.1.9", "proto", "tcp"), 1),
		parse(WEFT_LIST("ip4", "proto", "udp", "sport", "2"), 1),
		parse(WEFT_LIST("ip4", "proto", "udp", "sport", "3"), 1), /* no room */
	};
	const bool offloaded[] = {true, false, false, false, true, true, false};

	assert_int_equal(weft_port_steer(&end->port, rules, 1, &rig->rcu, NULL), 0);
	assert_int_equal(end->port.rxq->work, 0);
	assert_int_equal(weft_port_steer(&end->port, rules, RTE_DIM(rules), &rig->rcu, NULL), 0);
	assert_int_equal(rules_made, 3); /* the first was left in place */
	for (int round = 0; round < 2; round++) {
		for (unsigned i = 0; i < RTE_DIM(rules); i++)
			assert_int_equal(weft_port_rule_offloaded(&end->port, i), offloaded[i]);
		assert_int_equal(queue_of(rig, end, 3), 1);
		rig_start(rig, end);
	}
	weft_port_stop(&end->port, &rig->counters);
	assert_int_equal(rules_held, 0);
}

static bool is_woken(const struct weft_rxq *queue)
{
	return poll(&(struct pollfd){queue->event_fd, POLLIN}, 1, 0) == 1;
}

static void the_device_wakes_its_reader_who_wakes_the_target(void **state)
{
	struct rig *rig = *state;
	struct end *end = start_capable(rig, 1);
	struct weft_rxq *reader = &end->port.rxq[0], *target = &end->port.rxq[1];
	const struct weft_steer_rule to_one = rule(7, 7, 1);
	struct rte_mbuf *mbufs[64];

	assert_int_equal(weft_port_steer(&end->port, &to_one, 1, &rig->rcu, NULL), 0);
	assert_true(weft_rxq_arm(reader) && weft_rxq_arm(target));
	assert_false(is_woken(reader) || is_woken(target));
	rig_arrive(rig, end, 0, 7, 0);
	eventfd_write(device_fd, 1);
	assert_true(is_woken(reader) && !is_woken(target));
	assert_int_equal(rig_poll(rig, end, 0, mbufs), 0);
	assert_true(is_woken(target));
	assert_int_equal(rig_poll(rig, end, 1, mbufs), 1);
	rig_deliver(rig, mbufs, 1);

	/* A queue that is awake costs its feeder no system call. */
	weft_rxq_disarm(target);
	assert_int_equal(queue_of(rig, end, 7), 1);
	assert_false(is_woken(target));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(flows_spread_evenly_whole_and_in_order),
		rig_test(a_table_outlives_a_restart_with_as_many_queues),
		rig_test(the_first_rule_wins_and_rules_outlive_a_restart),
		rig_test(ending_software_steering_strands_no_frame),
		rig_test(a_queue_that_is_behind_drops_and_counts),
		rig_test(a_device_gets_exact_rules_that_none_overrules),
		rig_test(the_device_wakes_its_reader_who_wakes_the_target),
	};

	device_fd = eventfd(0, 0);
	return rig_run(tests);
}
