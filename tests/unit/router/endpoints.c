/* SPDX-License-Identifier: BSD-3-Clause */
/* Endpoints, reassembly, GRO and GSO. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_mbuf.h>

#include "rig.h"

enum {
	PSH = 0x08,
};

struct inbox {
	unsigned calls, count;
	struct weft_datagram datagrams[WEFT_LANES];
};

static void note(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct inbox *inbox = context;

	inbox->calls++;
	weft_for_each_lane(lane, lanes)
		inbox->datagrams[inbox->count++ % WEFT_LANES] = weft_datagram_of(batch, lane);
}

static void echo(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_datagram received = weft_datagram_of(batch, lane);
		struct weft_datagram answer = weft_datagram_answer(&received);

		answer.segment_size = received.segment_size;
		weft_send(batch, &answer, weft_datagram_take(batch, lane));
	}
}

static struct weft_ip ip(const char *text)
{
	struct weft_ip parsed;

	assert_ok(weft_ip_parse(text, &parsed, &error));
	return parsed;
}

static void add(struct rig *rig, struct weft_endpoint endpoint)
{
	assert_ok(weft_endpoint_add(rig->weft, &endpoint, &error));
}

static void the_narrowest_endpoint_gets_its_lanes_at_once(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct inbox any = {0}, port = {0}, one = {0};
	const struct weft_endpoint duplicate = {"duplicate", IPPROTO_UDP, 53, .receive = note};

	add(rig, (struct weft_endpoint){"any", IPPROTO_UDP, .receive = note, .context = &any});
	add(rig,
	    (struct weft_endpoint){"port", IPPROTO_UDP, 53, .receive = note, .context = &port});
	add(rig,
	    (struct weft_endpoint){"one", IPPROTO_UDP, 53, ip(ROUTER4), ip(HOST4), 7,
				   .policy = WEFT_POLICY_BULK, .receive = note, .context = &one});
	assert_int_equal(weft_endpoint_add(rig->weft, &duplicate, NULL), -EADDRINUSE);
	rig_poll(rig);
	for (unsigned n = 0; n < 12; n++)
		rig_feed(rig,
			 packet(.to = n % 2 ? ROUTER6 : ROUTER4, .size = 5, .source_port = 7,
				.destination_port = n % 3 ? 53 : 54),
			 NULL);
	assert_int_equal(rig_poll(rig), 0);
	assert_int_equal(any.calls + port.calls + one.calls, 3);
	assert_true(any.count == 4 && port.count == 4 && one.count == 4);
	assert_int_equal(port.datagrams[0].source.family, WEFT_IP6);
	assert_int_equal(one.datagrams[0].offset, L3 + 28);
	assert_int_equal(one.datagrams[0].length, 5);
	assert_int_equal(rig_totals(rig).delivered, 12);

	assert_ok(weft_endpoint_del(rig->weft, "one", &error));
	rig_exchange(rig, packet(.to = ROUTER4, .source_port = 7, .destination_port = 53));
	assert_int_equal(port.count, 5);
	rig_close(rig);
}

static int is_urgent(const struct weft_flow_policy *flow, void *context)
{
	return flow->policy == WEFT_POLICY_LATENCY && flow->match.dport.first == 53;
}

static void an_endpoints_policy_comes_and_goes_with_it(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	add(rig, (struct weft_endpoint){"dns", IPPROTO_UDP, 53, .policy = WEFT_POLICY_LATENCY,
					.receive = echo});
	rig_refuse(rig, "policy del flow proto udp dport 53", "is an endpoint's");
	assert_true(weft_flow_policy_walk(rig->weft, is_urgent, NULL));

	char *saved = rig_ask(rig, "config show");
	assert_non_null(strstr(saved, "port add"));
	assert_null(strstr(saved, "policy add"));
	free(saved);
	assert_ok(weft_endpoint_del(rig->weft, "dns", &error));
	assert_false(weft_flow_policy_walk(rig->weft, is_urgent, NULL));
	rig_close(rig);
}

static void the_stack_picks_the_source_and_writes_the_checksums(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct weft_batch *batch = weft_worker_batch(rig->worker);

	for (unsigned ip6 = 0; ip6 < 2; ip6++) {
		const struct weft_ip source = ip(ip6 ? "2001:2:0:1::1" : "198.18.1.1");
		struct rte_mbuf *mbuf = weft_alloc(batch);

		memcpy(rte_pktmbuf_append(mbuf, 3), "odd", 3);
		weft_send(batch,
			  &(struct weft_datagram){.destination = ip(ip6 ? FAR6 : FAR4),
						  .protocol = IPPROTO_UDP,
						  .source_port = 1,
						  .destination_port = 2,
						  .traffic_class = 0xb8},
			  mbuf);
		assert_int_equal(rig_poll(rig), 1);
		assert_true(header_is_sound(rig->sent) && payload_is_sound(rig->sent));
		assert_memory_equal(rig->sent->bytes + L3 + (ip6 ? 8 : 12), source.bytes,
				    ip6 ? 16 : 4);
		assert_int_equal(get16(rig->sent->bytes + L3), ip6 ? 0x6b80 : 0x45b8);
		assert_memory_equal(payload_of(rig->sent), "\0\1\0\2\0\x0b", 6);
	}
	weft_send(batch, &(struct weft_datagram){0}, weft_alloc(batch));
	assert_int_equal(rig_drops(rig, "martian-destination"), 1);
	rig_close(rig);
}

static void large_datagrams_are_reassembled_and_fragmented(void **state)
{
	static const unsigned order[] = {3, 0, 2, 1};
	struct rig *rig = rig_open((struct rig_options){0});

	add(rig, (struct weft_endpoint){"echo", IPPROTO_UDP, 4001, .receive = echo});
	for (unsigned kind = 0; kind < 4; kind++) {
		const bool ip6 = kind % 2, ping = kind / 2;
		const struct frame *whole = packet(.to = ip6 ? ROUTER6 : ROUTER4, .size = 4991,
						   .icmp_type = ip6 ? 128 : 8,
						   .protocol = !ping ? IPPROTO_UDP
							       : ip6 ? IPPROTO_ICMPV6
								     : IPPROTO_ICMP);

		for (unsigned n = 0; n < 4; n++)
			assert_int_equal(rig_exchange(rig, fragment_of(&(struct frame){0}, whole,
								       1400 * order[n],
								       order[n] == 3 ? 799 : 1400)),
					 n == 3 ? 4 : 0);

		const struct frame *answer = joined(&(struct frame){0}, rig->sent, 4, 1500);
		assert_int_equal(packet_size(answer), packet_size(whole));
		assert_true(payload_is_sound(answer));
		assert_memory_equal(payload_of(answer) + 8, payload_of(whole) + 8, 4991);
	}
	rig_close(rig);
}

static void reassembly_is_bounded_in_space_and_time(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	for (unsigned id = 0; id < 2000; id++) {
		rig_exchange(rig, packet(.to = ROUTER4, .id = id / 10,
					 .fragment = MORE_FRAGMENTS | id % 10));
		assert_in_range(rig_totals(rig).held, 0, 256);
	}
	rig_exchange(rig, packet(.to = ROUTER4, .id = 999, .fragment = 8190, .size = 100));
	rig_until(rig, rig_drops(rig, "local-fragment") == 2001);
	rig_exchange(rig, packet(.to = ROUTER4, .fragment = MORE_FRAGMENTS));
	assert_int_equal(rig_totals(rig).held, 1);
	rig_close(rig);
}

struct segment {
	unsigned flow, sequence, size, id, ttl, flags;
};

static void feed_segments(struct rig *rig, const char *to, const struct segment *list,
			  unsigned count)
{
	for (const struct segment *at = list; at < list + count; at++)
		rig_feed(rig,
			 padded(packet(.to = to, .protocol = IPPROTO_TCP,
				       .source_port = 1 + at->flow, .sequence = at->sequence,
				       .size = at->size, .id = at->id, .ttl = at->ttl,
				       .tcp_flags = at->flags),
				0xaa),
			 NULL);
}

static const struct segment irregular[] = {
	{0, 0, 100, 1},	      {1, 0, 2, 1},
	{0, 100, 100, 2},     {1, 2, 2, 2},
	{0, 200, 100, 9}, /* another ID */
	{0, 300, 100, 10, 9}, /* another TTL */
	{0, 400, 200, 11, 9}, /* larger */
	{0, 600, 0, 12, 9}, /* a bare ACK, which nothing may pass */
	{0, 600, 100, 13, 9}, {0, 700, 50, 14, 9, PSH},
	{0, 750, 50, 15, 9},  {0, 900, 50, 16, 9}, /* a gap */
};

static void assert_merged(enum weft_gro mode, const char *to, const unsigned *sizes, unsigned count)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct inbox inbox = {0};

	add(rig, (struct weft_endpoint){"tcp", IPPROTO_TCP, .gro = mode, .receive = note,
					.context = &inbox});
	feed_segments(rig, to, irregular, RTE_DIM(irregular));
	rig_poll(rig);
	assert_int_equal(inbox.count, count);
	for (unsigned n = 0; n < count; n++)
		assert_int_equal(inbox.datagrams[n].length, 20 + sizes[n]);
	assert_int_equal(inbox.datagrams[0].segment_size, 100);
	assert_int_equal(rig_totals(rig).merged, RTE_DIM(irregular) - count);
	rig_close(rig);
}

static void each_mode_merges_what_it_may(void **state)
{
	assert_merged(WEFT_GRO_STRICT, ROUTER4, (unsigned[]){200, 4, 100, 100, 200, 0, 150, 50, 50},
		      9);
	assert_merged(WEFT_GRO_STRICT, ROUTER6, (unsigned[]){300, 4, 100, 200, 0, 150, 50, 50}, 8);
	assert_merged(WEFT_GRO_LOOSE, ROUTER4, (unsigned[]){600, 4, 0, 150, 50, 50}, 6);
}

static void what_was_merged_can_be_sent_in_segments(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct segment stream[40];

	for (unsigned n = 0; n < RTE_DIM(stream); n++)
		stream[n] = (struct segment){0, 1001 * n, 1001, n, .flags = n == 39 ? PSH : 0};
	add(rig,
	    (struct weft_endpoint){"tcp", IPPROTO_TCP, .gro = WEFT_GRO_STRICT, .receive = echo});
	feed_segments(rig, ROUTER4, stream, RTE_DIM(stream));
	assert_int_equal(rig_poll(rig), RTE_DIM(stream));
	assert_int_equal(rig_totals(rig).delivered, 1);
	for (unsigned n = 0; n < RTE_DIM(stream); n++) {
		const uint8_t *tcp = payload_of(&rig->sent[n]);

		assert_true(header_is_sound(&rig->sent[n]) && payload_is_sound(&rig->sent[n]));
		assert_int_equal(get32(tcp + 4), 1001 * n);
		assert_int_equal(tcp[13] & PSH, stream[n].flags);
		assert_int_equal(tcp[20], 1001 * n % 251);
	}
	rig_close(rig);
}

static void forwarding_gro_leaves_damage_and_oversize_alone(void **state)
{
	struct rig *rig = rig_open((struct rig_options){.mtu = {0, 1280}});

	assert_ok(weft_forward_gro_set(rig->weft, "p0", true, &error));
	for (unsigned n = 0; n < 6; n++) {
		struct frame *frame =
			packet(.protocol = IPPROTO_TCP, .id = n, .fragment = DONT_FRAGMENT,
			       .sequence = n * 1000, .size = n == 5 ? 1400 : 1000);

		rig_feed(rig, n == 2 ? damaged(frame, 100, 0xff) : frame, NULL);
	}
	assert_int_equal(rig_poll(rig), 1 + 5);
	assert_int_equal(rig_totals(rig).merged, 2);
	assert_int_equal(rig_drops(rig, "too-big"), 1);
	for (unsigned n = 0; n < 5; n++)
		assert_int_equal(payload_is_sound(&rig->sent[1 + n]), n != 2);
	rig_close(rig);
}

static void an_answer_to_a_broadcast_comes_from_the_router(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	add(rig, (struct weft_endpoint){"echo", IPPROTO_UDP, 7, .receive = echo});
	for (const char *const *to = (const char *[]){"198.18.0.255", "255.255.255.255", NULL}; *to;
	     to++) {
		const struct frame *answer =
			rig_answer(rig, packet(.to = *to, .source_port = 9, .destination_port = 7));

		assert_memory_equal(answer->bytes + L3 + 12, ip(ROUTER4).bytes, 4);
		assert_true(header_is_sound(answer) && payload_is_sound(answer));
	}
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_narrowest_endpoint_gets_its_lanes_at_once),
		cmocka_unit_test(an_endpoints_policy_comes_and_goes_with_it),
		cmocka_unit_test(the_stack_picks_the_source_and_writes_the_checksums),
		cmocka_unit_test(large_datagrams_are_reassembled_and_fragmented),
		cmocka_unit_test(reassembly_is_bounded_in_space_and_time),
		cmocka_unit_test(each_mode_merges_what_it_may),
		cmocka_unit_test(what_was_merged_can_be_sent_in_segments),
		cmocka_unit_test(forwarding_gro_leaves_damage_and_oversize_alone),
		cmocka_unit_test(an_answer_to_a_broadcast_comes_from_the_router),
	};

	return cmocka_run_group_tests_name("endpoints", tests, rig_eal, rig_eal_end);
}
