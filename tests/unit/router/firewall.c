/* SPDX-License-Identifier: BSD-3-Clause */
/* Connection tracking, through the filter's `state` and `reject`. Port 1 leads outside. */
#include "connections.h"

#define answer(...) \
	packet(FAR4, HOST4, 1, .source_port = 4001, .destination_port = 4000, __VA_ARGS__)
#define from_client(flags, sequence, ack) \
	segment(packet(.protocol = IPPROTO_TCP), flags, sequence, ack)
#define from_server(flags, sequence, ack) \
	segment(answer(.protocol = IPPROTO_TCP), flags, sequence, ack)

static struct rig *firewall(void)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "filter add p1 accept state established,related");
	rig_run(rig, "filter add p1 drop");
	rig_run(rig, "filter add p1 drop out state invalid");
	return rig;
}

static void only_answers_come_in(void **state)
{
	struct rig *rig = firewall();
	const struct frame *answer6 =
		packet(FAR6, HOST6, 1, .source_port = 4001, .destination_port = 4000);

	assert_dropped(rig, answer(), "filter");
	assert_dropped(rig, answer6, "filter");
	assert_shows(rig, "conntrack show", "");
	assert_true(passes(rig, packet(0)) && passes(rig, packet(HOST6)));
	assert_shows(rig, "conntrack show ip4",
		     "udp src 198.18.0.9:4000 dst 198.18.1.9:4001 state unanswered");
	assert_true(passes(rig, answer()) && passes(rig, answer6));
	assert_shows(rig, "conntrack show dst " FAR6, "dst [2001:2:0:1::9]:4001 state established");

	let_time_pass(connections_of(rig), 200);
	assert_true(passes(rig, answer()));
	let_time_pass(connections_of(rig), 200);
	assert_true(passes(rig, answer()));
	assert_dropped(rig, answer6, "filter");
	rig_run(rig, "conntrack flush proto tcp");
	assert_true(passes(rig, answer()));
	rig_run(rig, "conntrack flush sport 4000");
	assert_dropped(rig, answer(), "filter");

	assert_true(passes(rig, packet(.protocol = IPPROTO_GRE, .size = 8)));
	assert_true(passes(rig, answer(.protocol = IPPROTO_GRE, .size = 8)));
	assert_dropped(rig, answer(.protocol = IPPROTO_ESP, .size = 8), "filter");
	rig_close(rig);
}

static void icmp_belongs_to_its_query_or_its_quoted_packet(void **state)
{
	struct rig *rig = firewall();
	struct frame error;

	assert_dropped(rig, echo(packet(.protocol = IPPROTO_ICMP), 0, 7), "filter");
	assert_true(passes(rig, echo(packet(.protocol = IPPROTO_ICMP), 8, 7)));
	assert_dropped(rig, echo(answer(.protocol = IPPROTO_ICMP), 0, 6), "filter");
	assert_dropped(rig, echo(answer(.protocol = IPPROTO_ICMP), 8, 7), "filter");
	assert_true(passes(rig, echo(answer(.protocol = IPPROTO_ICMP), 0, 7)));

	error_about(&error, packet(0), "198.19.0.1", 1);
	assert_dropped(rig, &error, "filter");
	assert_true(passes(rig, packet(0)) && passes(rig, &error));
	assert_dropped(rig, damaged(&error, error.length - 1, 0x55), "filter");
	rig_close(rig);
}

static void tcp_is_held_to_its_states_and_windows(void **state)
{
	struct rig *rig = firewall();

	assert_dropped(rig, from_client(TH_FIN | TH_PUSH | TH_URG, 1, 0), "filter");
	assert_true(passes(rig, from_client(TH_SYN, 100, 0)));
	assert_dropped(rig, from_server(TH_SYN | TH_ACK, 500, 102), "filter");
	assert_dropped(rig, from_server(TH_RST | TH_ACK, 0, 200), "filter");
	assert_true(passes(rig, from_server(TH_SYN | TH_ACK, 500, 101)));
	assert_true(passes(rig, from_client(TH_ACK, 101, 501)));
	assert_shows(rig, "conntrack show", "state established");
	assert_true(passes(rig, from_server(TH_ACK, 501 + 10000, 101)));
	assert_dropped(rig, from_server(TH_ACK, 501 + 30000, 101), "filter");
	assert_dropped(rig, from_server(TH_ACK, 10501, 102), "filter");
	assert_dropped(rig, from_server(TH_RST, 90000, 0), "filter");
	assert_true(passes(rig, from_server(TH_RST, 5000, 0)));
	assert_shows(rig, "conntrack show", "state established");

	assert_true(passes(rig, from_client(TH_FIN | TH_ACK, 101, 10501)));
	assert_true(passes(rig, from_server(TH_FIN | TH_ACK, 10501, 102)));
	assert_true(passes(rig, from_client(TH_ACK, 102, 10502)));
	assert_shows(rig, "conntrack show", "state time-wait");

	/* The ports are used again, and this time the two SYNs cross. */
	assert_true(passes(rig, from_client(TH_SYN, 7000000, 0)));
	assert_true(passes(rig, from_server(TH_SYN, 9000000, 0)));
	assert_true(passes(rig, from_client(TH_SYN | TH_ACK, 7000000, 9000001)));
	assert_true(passes(rig, from_server(TH_SYN | TH_ACK, 9000000, 7000001)));
	assert_true(passes(rig, from_client(TH_ACK, 7000001, 9000001)));
	assert_true(passes(rig, from_server(TH_RST, 9000001, 0)));
	assert_shows(rig, "conntrack show", "state closed");
	rig_close(rig);
}

static void a_half_closed_connection_keeps_the_long_timeout(void **state)
{
	struct rig *rig = firewall();

	assert_true(passes(rig, from_client(TH_SYN, 100, 0)) &&
		    passes(rig, from_server(TH_SYN | TH_ACK, 500, 101)) &&
		    passes(rig, from_client(TH_ACK, 101, 501)));
	/* The second FIN is a retransmission, and does not close the other direction. */
	for (unsigned n = 0; n < 2; n++)
		assert_true(passes(rig, from_client(TH_FIN | TH_ACK, 101, 501)));
	assert_true(passes(rig, from_server(TH_ACK, 501, 102)));
	assert_shows(rig, "conntrack show", "state close-wait");
	let_time_pass(connections_of(rig), 7400);
	assert_true(passes(rig, from_server(TH_FIN | TH_ACK, 501, 102)));
	assert_shows(rig, "conntrack show", "state last-ack");
	let_time_pass(connections_of(rig), 242);
	assert_dropped(rig, from_server(TH_FIN | TH_ACK, 501, 102), "filter");
	rig_close(rig);
}

static void established_connections_outlast_a_syn_flood(void **state)
{
	struct rig *rig = firewall();

	rig_run(rig, "conntrack set limit 50");
	assert_true(passes(rig, from_client(TH_SYN, 100, 0)) &&
		    passes(rig, from_server(TH_SYN | TH_ACK, 500, 101)) &&
		    passes(rig, from_client(TH_ACK, 101, 501)));
	for (unsigned round = 0; round < 100; round++) {
		for (unsigned n = 0; n < 40; n++)
			rig_feed(rig,
				 segment(packet(.protocol = IPPROTO_TCP,
						.source_port = 5000 + 40 * round + n),
					 TH_SYN, 1, 0),
				 NULL);
		rig_poll(rig);
		assert_true(passes(rig, from_server(TH_ACK, 501, 101)));
	}
	assert_int_equal(stats_of(connections_of(rig)).flows, 50);
	assert_true(stats_of(connections_of(rig)).evicted > 1000);

	rig_run(rig, "conntrack flush");
	rig_run(rig, "conntrack set limit 1");
	assert_true(passes(rig, packet(0)) && passes(rig, answer()));
	assert_dropped(rig, packet(.source_port = 9), "conntrack-full");
	rig_close(rig);
}

static void fragments_share_the_fate_of_the_first(void **state)
{
	static const unsigned orders[][3] = {{0, 1, 2}, {2, 1, 0}, {1, 0, 2}};
	struct rig *rig = firewall();
	struct frame whole, piece;

	assert_true(passes(rig, packet(0)) && passes(rig, packet(HOST6)));
	rig_run(rig, "vlan add v7 dev p0 id 7");
	rig_run(rig, "filter add v7 drop state invalid");
	for (unsigned n = 0; n < 24; n++) {
		const bool ip6 = n & 1, wanted = n & 2, batched = n & 4;
		const uint64_t before = rig_totals(rig).sent;

		frame_of(&whole, (struct packet){ip6 ? FAR6 : FAR4, ip6 ? HOST6 : HOST4, 1,
						 .id = n + 1, .source_port = 4001,
						 .destination_port = wanted ? 4000 : 22,
						 .size = 3 * 64 - 8});
		for (unsigned k = 0; k < 3; k++) {
			fragment_of(&piece, &whole, 64 * orders[n / 8][k], 64);
			if (ip6)
				put32(piece.bytes + L3 + 44, n);
			rig_feed(rig, &piece, NULL);
			if (!batched)
				rig_poll(rig);
		}
		rig_until(rig, !rig_totals(rig).held);
		assert_int_equal(rig_totals(rig).sent - before, wanted ? 3 : 0);
	}
	/* A fragment that has waited on a VLAN comes in by that VLAN again. */
	frame_of(&whole, (struct packet){.id = 99, .size = 120});
	assert_int_equal(rig_exchange(rig, tagged(fragment_of(&piece, &whole, 64, 64), 7)), 0);
	rig_feed(rig, tagged(fragment_of(&piece, &whole, 0, 64), 7), NULL);
	rig_until(rig, rig->sent_count == 2);

	for (unsigned n = 0; n < 200; n++)
		rig_exchange(rig, fragment_of(&piece, answer(.id = 1000 + n, .size = 200), 64, 64));
	assert_in_range(rig_totals(rig).held, 0, WEFT_MAX_WAITING_FRAGMENTS / 2);
	rig_until(rig, !rig_totals(rig).held);
	assert_int_equal(rig_drops(rig, "conntrack-fragment"), 24 + 200);
	rig_close(rig);
}

static void reject_answers_and_leaves_no_connection(void **state)
{
	struct rig *rig = firewall();

	rig_run(rig, "filter add p1 reject state new priority 1");
	rig_run(rig, "filter add p1 reject out dport 25");

	const struct frame *sent = rig_answer(rig, from_server(TH_SYN, 100, 0));
	assert_int_equal(sent->port, 1);
	assert_int_equal(payload_of(sent)[13], TH_RST | TH_ACK);
	sent = rig_answer(rig, answer());
	assert_int_equal(get16(payload_of(sent)), 0x0303);
	sent = rig_answer(rig, packet(.destination_port = 25));
	assert_int_equal(sent->port, 0);
	assert_int_equal(rig_drops(rig, "filter-reject"), 3);
	assert_shows(rig, "conntrack show", "");
	assert_shows(rig, "config show", "filter add p1 reject state new priority 1\n");
	rig_refuse(rig, "filter add p1 drop state new,", "not a list of states");
	rig_refuse(rig, "filter del p1 accept state established", "no such rule");
	rig_close(rig);
}

/* Past 2,047 rules a filter is never compiled, so its classifier must know the states too. */
static void long_filters_know_states(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	for (unsigned n = 0; n < 2100; n++)
		rig_run(rig, "filter add p1 accept dport %u state %s", 3000 + n,
			n % 2 ? "new" : "established");
	rig_run(rig, "filter add p1 drop");
	assert_dropped(rig, answer(), "filter");
	assert_true(passes(rig, packet(0)) && passes(rig, answer()));
	assert_true(passes(rig, packet(FAR4, HOST4, 1, .destination_port = 3001)));
	rig_close(rig);
}

static void vrfs_keep_equal_connections_apart(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "vrf add red");
	rig_run(rig, "vlan add v7 dev p1 id 7");
	rig_run(rig, "interface set v7 master red");
	rig_run(rig, "filter add p1 accept state established");
	rig_run(rig, "filter add p1 accept state new dport 9");
	rig_run(rig, "filter add p1 drop");
	assert_true(passes(rig, packet(0)) && passes(rig, answer()));
	assert_dropped(rig, tagged(answer(), 7), "filter");
	rig_exchange(rig, tagged(packet(FAR4, HOST4, 1, .destination_port = 9), 7));
	assert_shows(rig, "conntrack show vrf red", "198.18.0.9:9 state unanswered");
	rig_run(rig, "vlan del v7");
	rig_run(rig, "vrf del red");
	assert_shows(rig, "conntrack show dport 9", "");
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_answers_come_in),
		cmocka_unit_test(icmp_belongs_to_its_query_or_its_quoted_packet),
		cmocka_unit_test(tcp_is_held_to_its_states_and_windows),
		cmocka_unit_test(a_half_closed_connection_keeps_the_long_timeout),
		cmocka_unit_test(established_connections_outlast_a_syn_flood),
		cmocka_unit_test(fragments_share_the_fate_of_the_first),
		cmocka_unit_test(reject_answers_and_leaves_no_connection),
		cmocka_unit_test(long_filters_know_states),
		cmocka_unit_test(vrfs_keep_equal_connections_apart),
	};

	return cmocka_run_group_tests_name("firewall", tests, rig_eal, rig_eal_end);
}
