/* SPDX-License-Identifier: BSD-3-Clause */
/* NAT, with the inside behind ports 0 and 2, and the outside behind port 1. */
#include "nat/nat.h"
#include "connections.h"
#include "nat/module.h"

#define OUTSIDE "198.18.1.1"
#define SERVER "198.18.2.9"

/* Checks a packet's ends, given as "A:P > B:Q", and its checksums. */
static const struct frame *expect(const struct frame *frame, const char *ends)
{
	char from[INET_ADDRSTRLEN], to[INET_ADDRSTRLEN], text[64];

	inet_ntop(AF_INET, frame->bytes + L3 + 12, from, sizeof(from));
	inet_ntop(AF_INET, frame->bytes + L3 + 16, to, sizeof(to));
	sprintf(text, "%s:%u > %s:%u", from, get16(payload_of(frame)), to,
		get16(payload_of(frame) + 2));
	assert_string_equal(text, ends);
	assert_true(header_is_sound(frame) && payload_is_sound(frame));
	return frame;
}

/* Checks that an ICMP error is sound, goes to the sender of `cause`, and quotes it. */
static void expect_error(const struct frame *error, const struct frame *cause)
{
	struct frame quoted = *cause;

	memcpy(quoted.bytes + L3, payload_of(error) + 8, packet_size(cause));
	assert_true(header_is_sound(error) && payload_is_sound(error) && header_is_sound(&quoted));
	assert_memory_equal(error->bytes + L3 + 16, cause->bytes + L3 + 12, 4);
	assert_memory_equal(quoted.bytes + L3 + 12, cause->bytes + L3 + 12,
			    packet_size(cause) - 12);
}

static void assert_refused(struct rig *rig, const struct frame *frame, const char *reason)
{
	const uint64_t before = rig_drops(rig, reason);

	expect_error(rig_answer(rig, frame), frame);
	assert_int_equal(get16(payload_of(rig->sent)), 0x0301); /* host unreachable */
	assert_int_equal(rig_drops(rig, reason), before + 1);
}

static struct frame *inbound(struct frame *frame, const char *to, unsigned from_port,
			     unsigned to_port)
{
	return frame_of(frame, (struct packet){FAR4, to, 1, .source_port = from_port,
					       .destination_port = to_port});
}

#define inbound(...) inbound(&(struct frame){0}, __VA_ARGS__)

static unsigned port_for(struct rig *rig, const struct frame *frame)
{
	return get16(payload_of(rig_answer(rig, frame)));
}

static struct rig *masquerading(const char *options)
{
	struct rig *rig = rig_open((struct rig_options){.mtu = {[2] = 1280}});

	rig_run(rig, "nat add masquerade dev p1 %s", options);
	return rig;
}

static void a_mapping_serves_all_remote_ends_and_admits_only_them(void **state)
{
	struct rig *rig = masquerading("");

	expect(rig_answer(rig, packet(0)), OUTSIDE ":4000 > " FAR4 ":4001");
	expect(rig_answer(rig, inbound(OUTSIDE, 4001, 4000)), FAR4 ":4001 > " HOST4 ":4000");
	assert_dropped(rig, inbound(OUTSIDE, 53, 4000), "nat-unsolicited");
	assert_dropped(rig, inbound(HOST4, 4001, 4000), "nat-unsolicited");

	const unsigned other = port_for(rig, packet(SERVER, .port = 2, .destination_port = 53));
	assert_true(other >= 1024 && other != 4000);
	assert_int_equal(port_for(rig, packet(SERVER, .port = 2)), other);
	assert_int_equal(port_for(rig, packet(.destination_port = 53)), 4000);
	assert_int_equal(port_for(rig, segment(packet(SERVER, .port = 2, .protocol = IPPROTO_TCP),
					       TH_SYN, 1, 0)),
			 4000);
	assert_true(passes(rig, packet(HOST6)));
	assert_shows(rig, "conntrack show src " HOST4 " dport 53", "snat " OUTSIDE ":4000");
	assert_shows(rig, "nat lookup " OUTSIDE " 4000", HOST4);

	/* The router itself is still reachable. */
	assert_int_equal(
		rig_answer(rig, echo(packet(FAR4, OUTSIDE, 1, IPPROTO_ICMP), 8, 4000))->port, 1);
	rig_close(rig);

	rig = masquerading("filtering endpoint-independent");
	assert_true(passes(rig, packet(0)));
	expect(rig_answer(rig, inbound(OUTSIDE, 53, 4000)), FAR4 ":53 > " HOST4 ":4000");
	expect(rig_answer(rig, packet(.destination_port = 53)), OUTSIDE ":4000 > " FAR4 ":53");
	rig_close(rig);
}

/* Whole batches go by the vector path, with every kind of carry in their checksums. */
static void checksums_stay_right_in_batches(void **portable)
{
	struct rig *rig = rig_open((struct rig_options){.portable = *portable});
	unsigned short seed[3] = {3};
	char host[32];

	rig_run(rig, "nat add snat dev p1 src 100.64.0.0/10 to 198.19.0.0/20");
	rig_run(rig, "route add 100.64.0.0/10 via " HOST4);
	for (unsigned round = 0; round < 300; round++) {
		static struct frame frames[WEFT_LANES], answers[WEFT_LANES];

		for (unsigned n = 0; n < WEFT_LANES; n++) {
			const bool tcp = n % 3 == 0;

			sprintf(host, "100.%ld.%ld.%ld", 64 + nrand48(seed) % 64,
				nrand48(seed) % 256, nrand48(seed) % 256);
			frame_of(&frames[n],
				 (struct packet){
					 n % 7 ? host : HOST4, .protocol = tcp ? IPPROTO_TCP : 0,
					 .source_port = nrand48(seed), .id = nrand48(seed),
					 .options = "\1\1\1\1", .options_size = n % 5 ? 0 : 4});
		}
		for (unsigned pass = 0; pass < 6; pass++) {
			for (unsigned n = 0; n < WEFT_LANES; n++)
				rig_feed(rig, pass % 2 ? &answers[n] : &frames[n], NULL);
			assert_int_equal(rig_poll(rig), WEFT_LANES);
			for (unsigned n = 0; n < WEFT_LANES; n++) {
				const struct frame *sent = &rig->sent[n];
				const uint8_t *ip = sent->bytes + L3;

				assert_true(header_is_sound(sent) && payload_is_sound(sent));
				if (pass % 2) {
					assert_memory_equal(ip + 16, frames[n].bytes + L3 + 12, 4);
					assert_memory_equal(payload_of(sent) + 2,
							    payload_of(&frames[n]), 2);
					continue;
				}
				assert_int_equal(get16(ip + 12), 198 << 8 | (n % 7 ? 19 : 18));
				frame_of(&answers[n],
					 (struct packet){
						 FAR4,
						 inet_ntop(AF_INET, ip + 12, host, sizeof(host)), 1,
						 ip[9], .source_port = 4001,
						 .destination_port = get16(payload_of(sent))});
			}
		}
	}
	rig_close(rig);
}

static void no_inside_address_leaves(void **state)
{
	static const uint8_t flags[] = {TH_FIN | TH_PUSH | TH_URG, TH_RST, TH_FIN | TH_ACK,
					TH_SYN | TH_ACK, 0};
	struct rig *rig = masquerading("");
	struct frame frame;

	for (unsigned n = 0; n < sizeof(flags); n++)
		assert_dropped(rig, segment(packet(.protocol = IPPROTO_TCP), flags[n], 1, 1),
			       "nat-invalid");
	assert_dropped(rig, echo(packet(.protocol = IPPROTO_ICMP), 0, 7), "nat-invalid");
	assert_dropped(rig, error_about(&frame, inbound(HOST4, 1, 2), HOST4, 0), "nat-invalid");
	assert_shows(rig, "conntrack show", "");

	/* An uplink that loses its address takes its connections along. */
	assert_true(passes(rig, packet(0)));
	rig_run(rig, "route add " FAR4 "/32 lladdr 02:00:00:00:09:01 dev p1");
	rig_run(rig, "address del " OUTSIDE "/24 dev p1");
	rig_until(rig, !stats_of(connections_of(rig)).flows);
	assert_dropped(rig, packet(0), "nat-no-address");
	rig_run(rig, "address add 198.18.1.2/24 dev p1");
	for (unsigned turn = 0; !passes(rig, packet(0)); turn++)
		rig_wait(rig, turn, "the new address was in use");
	assert_int_equal(rig->sent->bytes[L3 + 15], 2);

	rig_run(rig, "nat del masquerade dev p1");
	assert_shows(rig, "conntrack show", "");
	expect(rig_answer(rig, packet(0)), HOST4 ":4000 > " FAR4 ":4001");
	rig_close(rig);
}

static void errors_are_translated_with_what_they_quote(void **state)
{
	const struct frame *const causes[] = {
		packet(SERVER, .port = 2, .source_port = 9, .size = 11),
		segment(packet(SERVER, .port = 2, .protocol = IPPROTO_TCP, .source_port = 9),
			TH_SYN, 1, 0),
		echo(packet(SERVER, .port = 2, .protocol = IPPROTO_ICMP), 8, 9),
	};
	struct rig *rig = masquerading("");
	struct frame error, reply;

	for (unsigned n = 0; n < 3; n++) {
		error_about(&error, rig_answer(rig, causes[n]), "198.19.0.1", 1);
		expect_error(rig_answer(rig, &error), causes[n]);
	}

	/* These come from the inside host, from an inside router, and from the router itself. */
	const unsigned port = port_for(rig, causes[0]);
	const struct frame *cause = inbound(OUTSIDE, 4001, port);
	reply = *rig_answer(rig, cause);
	expect_error(rig_answer(rig, error_about(&error, &reply, SERVER, 2)), cause);
	expect_error(rig_answer(rig, error_about(&error, &reply, "198.18.2.7", 2)), cause);
	assert_memory_equal(rig->sent->bytes + L3 + 12, cause->bytes + L3 + 16, 4);
	cause = packet(FAR4, OUTSIDE, 1, .ttl = 1, .source_port = 4001, .destination_port = port);
	expect_error(rig_answer(rig, cause), cause);
	cause = packet(SERVER, .port = 2, .ttl = 1, .source_port = 9);
	expect_error(rig_answer(rig, cause), cause);

	rig_run(rig, "filter add p1 reject out dport 25");
	cause = packet(.source_port = 9, .destination_port = 25);
	expect_error(rig_answer(rig, cause), cause);
	rig_close(rig);
}

/* RFC 5508 asks for these in REQ-3 and REQ-6. */
static void errors_are_checked_and_neither_end_nor_refresh_a_mapping(void **state)
{
	struct rig *rig = masquerading("");
	const struct frame *cause = packet(.options = "\1\1\1\1", .options_size = 4);
	struct frame left = *rig_answer(rig, cause), error, other;

	error_about(&error, &left, "198.19.0.1", 1);
	expect_error(rig_answer(rig, &error), cause);
	assert_true(passes(rig, inbound(OUTSIDE, 4001, 4000)));

	/* This error gets no further than the router's own stack, which ignores it. */
	damaged(&left, L3 + 8, 1);
	assert_dropped(rig, error_about(&other, &left, "198.19.0.1", 1), "icmp-ignored");

	let_time_pass(connections_of(rig), 290);
	assert_true(passes(rig, &error));
	let_time_pass(connections_of(rig), 12);
	assert_false(passes(rig, inbound(OUTSIDE, 4001, 4000)));
	rig_close(rig);
}

static void a_port_is_free_as_soon_as_its_last_connection_is(void **state)
{
	struct rig *rig = masquerading("");

	assert_int_equal(port_for(rig, packet(0)), 4000);
	let_time_pass(connections_of(rig), 400);
	/* The mapping ends here, but housekeeping gets no turn to release it. */
	weft_lock(rig->weft);
	weft_flow_table_drain(connections_of(rig));

	const struct weft_nat *nat = weft_module_state(rig->weft, &weft_nat_module);
	const uint64_t *udp_ports = nat->rules[1]->ports + 65536 / 64;

	assert_int_equal(udp_ports[4000 / 64], 0);
	weft_unlock(rig->weft);
	assert_int_equal(port_for(rig, packet(0)), 4000);
	assert_int_not_equal(udp_ports[4000 / 64], 0);
	rig_close(rig);
}

/* RFC 4787 asks for this in REQ-9, and RFC 5508 in REQ-7. */
static void mappings_and_their_errors_are_hairpinned(void **state)
{
	struct rig *rig = masquerading("filtering endpoint-independent");
	const struct frame *cause = packet(.to = OUTSIDE, .destination_port = 5000);
	struct frame arrived, error;

	assert_true(passes(rig, packet(SERVER, .port = 2, .source_port = 5000)));
	arrived = *expect(rig_answer(rig, cause), OUTSIDE ":4000 > " SERVER ":5000");
	expect_error(rig_answer(rig, error_about(&error, &arrived, SERVER, 2)), cause);
	assert_memory_equal(rig->sent->bytes + L3 + 12, cause->bytes + L3 + 16, 4);
	rig_close(rig);
}

/* RFC 5382 asks for this in REQ-2 and REQ-4. The filter is the one that the manual gives. */
static void a_simultaneous_open_survives_an_early_syn(void **state)
{
	struct rig *rig = masquerading("");
	struct frame *out = packet(.protocol = IPPROTO_TCP);
	struct frame *in = packet(FAR4, OUTSIDE, 1, IPPROTO_TCP, .source_port = 4001,
				  .destination_port = 4000);

	rig_run(rig, "filter add p1 drop proto tcp dport 1024-65535 state new");
	assert_dropped(rig, segment(in, TH_SYN, 500, 0), "filter");
	expect(rig_answer(rig, segment(out, TH_SYN, 100, 0)), OUTSIDE ":4000 > " FAR4 ":4001");
	expect(rig_answer(rig, in), FAR4 ":4001 > " HOST4 ":4000");
	assert_true(passes(rig, segment(out, TH_SYN | TH_ACK, 100, 501)));
	assert_true(passes(rig, segment(in, TH_SYN | TH_ACK, 500, 101)));
	assert_true(passes(rig, segment(out, TH_ACK, 101, 501)));
	assert_shows(rig, "conntrack show", "state established");
	rig_close(rig);
}

/* RFC 4787 asks for this in REQ-13. */
static void long_packets_are_fragmented_or_reported(void **state)
{
	struct rig *rig = rig_open((struct rig_options){.mtu = {[1] = 1280}});
	const struct frame *cause = packet(.size = 1400, .fragment = DONT_FRAGMENT);
	struct frame joint;

	rig_run(rig, "nat add masquerade dev p1");
	assert_int_equal(rig_exchange(rig, packet(.size = 1400)), 2);
	expect(joined(&joint, rig->sent, 2, 1280), OUTSIDE ":4000 > " FAR4 ":4001");

	const uint8_t *error = payload_of(rig_answer(rig, cause));
	assert_int_equal(get16(error), 0x0304);
	assert_int_equal(get16(error + 6), 1280);
	assert_memory_equal(error + 8 + 12, cause->bytes + L3 + 12, 16);
	rig_close(rig);
}

static void excluded_destinations_are_only_routed(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct frame left, error;

	rig_run(rig, "route add 198.19.0.0/16 via " FAR4);
	rig_run(rig, "nat add exclude dev p1 dst " FAR4);
	rig_run(rig, "nat add masquerade dev p1");
	left = *expect(rig_answer(rig, packet(0)), HOST4 ":4000 > " FAR4 ":4001");
	expect(rig_answer(rig, inbound(HOST4, 53, 54)), FAR4 ":53 > " HOST4 ":54");
	expect_error(rig_answer(rig, error_about(&error, &left, "198.19.0.1", 1)), &left);

	expect(rig_answer(rig, packet(.to = "198.19.0.9")), OUTSIDE ":4000 > 198.19.0.9:4001");
	assert_dropped(rig, packet("198.19.0.9", HOST4, 1), "nat-unsolicited");
	assert_dropped(rig, error_about(&error, packet(.source_port = 9), "198.19.0.1", 1),
		       "nat-unsolicited");
	assert_shows(rig, "config show", "nat add exclude dev p1 dst " FAR4);
	rig_refuse(rig, "nat add exclude dev p1 dport 25", "only 'src' and 'dst'");

	rig_run(rig, "nat del exclude dev p1 dst " FAR4);
	assert_dropped(rig, inbound(HOST4, 53, 54), "nat-unsolicited");
	expect(rig_answer(rig, packet(0)), OUTSIDE ":4000 > " FAR4 ":4001");
	rig_close(rig);
}

static void servers_are_reached_from_outside_and_from_inside(void **state)
{
	struct rig *rig = masquerading("");

	rig_run(rig, "nat add dnat dev p1 proto udp dport 80 to " SERVER ":8080");
	for (unsigned firewalled = 0; firewalled < 2; firewalled++) {
		expect(rig_answer(rig, inbound(OUTSIDE, 5000, 80)), FAR4 ":5000 > " SERVER ":8080");
		expect(rig_answer(rig, packet(SERVER, .port = 2, .source_port = 8080,
					      .destination_port = 5000)),
		       OUTSIDE ":80 > " FAR4 ":5000");
		expect(rig_answer(rig, packet(.to = OUTSIDE, .destination_port = 80)),
		       OUTSIDE ":4000 > " SERVER ":8080");
		assert_int_equal(rig->sent->bytes[L3 + 8], 63);
		expect(rig_answer(rig, packet(SERVER, OUTSIDE, 2, .source_port = 8080,
					      .destination_port = 4000)),
		       OUTSIDE ":80 > " HOST4 ":4000");
		if (firewalled)
			break;
		rig_run(rig, "conntrack flush");
		for (unsigned port = 0; port < PORTS; port++) {
			rig_run(rig, "filter add p%u accept state established,related", port);
			rig_run(rig, "filter add p%u accept dst " OUTSIDE " dport 80 state new",
				port);
			rig_run(rig, "filter add p%u drop", port);
			rig_run(rig, "filter add p%u drop out state invalid", port);
		}
		rig_run(rig, "filter add p0 drop out state new");
	}

	/* The answer to a packet that is rejected after translation must be translated back. */
	rig_run(rig, "filter add p2 reject out sport 6000");

	const struct frame *cause = inbound(OUTSIDE, 6000, 80);
	expect_error(rig_answer(rig, cause), cause);
	rig_close(rig);
}

static void a_packet_that_waits_for_its_neighbour_is_still_translated(void **state)
{
	struct rig *rig = masquerading("");
	struct frame frame;

	rig_run(rig, "nat add dnat dev p1 proto udp dport 80 to 198.18.2.77");
	rig_run(rig, "filter add p2 accept out state new dport 80");
	rig_run(rig, "filter add p2 drop out");
	rig_feed(rig, inbound(OUTSIDE, 5000, 80), NULL);
	rig_feed(rig, packet(.to = "198.18.1.77"), NULL);
	rig_until(rig, rig->sent_count >= 2);
	rig_feed(rig, arp_from(&frame, 2, 2, "198.18.2.77", "198.18.2.1"), NULL);
	rig_until(rig, rig->sent_count && is_ip4(&rig->sent[rig->sent_count - 1]));
	expect(&rig->sent[rig->sent_count - 1], FAR4 ":5000 > 198.18.2.77:80");
	rig_feed(rig, arp_from(&frame, 1, 2, "198.18.1.77", OUTSIDE), NULL);
	rig_until(rig, rig->sent_count && is_ip4(&rig->sent[rig->sent_count - 1]));
	expect(&rig->sent[rig->sent_count - 1], OUTSIDE ":4000 > 198.18.1.77:4001");
	rig_close(rig);
}

static void fragments_are_translated_in_any_order(void **state)
{
	struct rig *rig = masquerading("");
	struct frame whole, pieces[3], joint;

	for (unsigned n = 0; n < 8; n++) {
		const bool inwards = n & 1, backwards = n & 2, batched = n & 4;
		const uint16_t port = 5000 + n / 2;

		whole = inwards ? *packet(FAR4, OUTSIDE, 1, .id = n, .source_port = 4001,
					  .destination_port = port, .size = 184)
				: *packet(.id = n, .source_port = port, .size = 184);
		for (unsigned k = 0; k < 3; k++) {
			rig_feed(rig, fragment_of(pieces, &whole, 64 * (backwards ? 2 - k : k), 64),
				 NULL);
			if (!batched && backwards && k < 2)
				assert_int_equal(rig_poll(rig), 0);
		}
		rig_until(rig, rig->sent_count == 3);
		for (unsigned k = 0; k < 3; k++)
			pieces[(get16(rig->sent[k].bytes + L3 + 6) & 0x1fff) / 8] = rig->sent[k];

		char ends[64];
		sprintf(ends, inwards ? FAR4 ":4001 > " HOST4 ":%u" : OUTSIDE ":%u > " FAR4 ":4001",
			port);
		expect(joined(&joint, pieces, 3, 1500), ends);
	}
	rig_close(rig);
}

static void subscribers_keep_to_their_ports(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "nat add snat dev p1 src 100.64.0.0/18 to 198.19.0.0/30 block 10");
	rig_run(rig, "nat add snat dev p1 to 198.19.1.0/30 port-limit 3");
	rig_run(rig, "route add 100.64.0.0/10 via " HOST4);
	for (unsigned round = 0; round < 2; round++) {
		unsigned used = 0;

		/* An outside address has 6,451 blocks, and this is subscriber 6,453. */
		for (unsigned n = 1; n <= 10; n++) {
			used |= 1u
				<< (port_for(rig, packet("100.64.25.53", .source_port = n)) - 1044);
			assert_int_equal(rig->sent->bytes[L3 + 15], 1);
		}
		assert_int_equal(used, 0x3ff);
		assert_refused(rig, packet("100.64.25.53", .source_port = 11), "nat-port-limit");
		for (unsigned n = 1; n <= 3; n++)
			assert_true(passes(rig, packet(.source_port = n)));
		assert_refused(rig, packet(.source_port = 4), "nat-port-limit");
		assert_true(passes(rig, packet(.source_port = 3, .destination_port = 9)));
		assert_true(passes(rig, packet(SERVER, .port = 2)));
		rig_run(rig, "conntrack flush");
	}
	assert_shows(rig, "nat lookup 198.19.0.1 1053", "100.64.25.53");
	assert_shows(rig, "nat lookup 198.19.0.1 1054", "100.64.25.54");
	assert_shows(rig, "nat lookup 198.19.0.3 1054", "");
	assert_dropped(rig, inbound("198.19.0.1", 53, 1053), "nat-unsolicited");
	assert_shows(rig, "config show",
		     "nat add snat dev p1 src 100.64.0.0/18 to 198.19.0.0/30 block 10\n");
	rig_refuse(rig, "nat add snat dev p1 src 100.64.0.0/10 to 198.19.0.0/30 block 10",
		   "larger pool");
	rig_refuse(rig, "nat add snat dev p1 src 100.65.0.0/24 to 198.19.0.2", "two owners");
	rig_refuse(rig, "nat add snat dev p1 src 100.65.0.0/24 to 198.19.1.0/24 block 9",
		   "two owners");
	rig_run(rig, "nat add snat dev p1 src 100.64.0.0/18 proto tcp to 198.19.0.0/30 block 10");
	rig_refuse(rig, "nat add snat dev p2 to 198.18.2.0/24", "covers the link");
	rig_refuse(rig, "nat add dnat dev p1 to " SERVER ":80", "proto tcp");
	rig_refuse(rig, "nat add masquerade dev p1 ip6", "IPv4 only");
	rig_close(rig);
}

static void every_port_can_be_used_once(void **state)
{
	static bool used[65536];
	struct rig *rig = masquerading("");

	for (unsigned n = 0; n < 64512; n += WEFT_LANES) {
		for (unsigned k = n; k < n + WEFT_LANES; k++)
			rig_feed(rig,
				 packet(k % 2 ? HOST4 : "198.18.0.8", .source_port = 1 + k / 2),
				 NULL);
		assert_int_equal(rig_poll(rig), WEFT_LANES);
		for (unsigned k = 0; k < WEFT_LANES; k++) {
			const unsigned port = get16(payload_of(&rig->sent[k]));

			assert_true(port >= 1024 && !used[port]);
			used[port] = true;
		}
	}
	assert_refused(rig, packet(.source_port = 60000), "nat-no-port");
	assert_int_equal(stats_of(connections_of(rig)).flows, 64512);
	let_time_pass(connections_of(rig), 301);
	for (unsigned turn = 0; !passes(rig, packet(.source_port = 60000)); turn++)
		rig_wait(rig, turn, "a port was free");
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapping_serves_all_remote_ends_and_admits_only_them),
		cmocka_unit_test(checksums_stay_right_in_batches),
		cmocka_unit_test_prestate(checksums_stay_right_in_batches, "portable"),
		cmocka_unit_test(no_inside_address_leaves),
		cmocka_unit_test(errors_are_translated_with_what_they_quote),
		cmocka_unit_test(errors_are_checked_and_neither_end_nor_refresh_a_mapping),
		cmocka_unit_test(a_port_is_free_as_soon_as_its_last_connection_is),
		cmocka_unit_test(mappings_and_their_errors_are_hairpinned),
		cmocka_unit_test(a_simultaneous_open_survives_an_early_syn),
		cmocka_unit_test(long_packets_are_fragmented_or_reported),
		cmocka_unit_test(excluded_destinations_are_only_routed),
		cmocka_unit_test(servers_are_reached_from_outside_and_from_inside),
		cmocka_unit_test(a_packet_that_waits_for_its_neighbour_is_still_translated),
		cmocka_unit_test(fragments_are_translated_in_any_order),
		cmocka_unit_test(subscribers_keep_to_their_ports),
		cmocka_unit_test(every_port_can_be_used_once),
	};

	return cmocka_run_group_tests_name("nat", tests, rig_eal, rig_eal_end);
}
