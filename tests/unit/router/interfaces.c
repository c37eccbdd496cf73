/* SPDX-License-Identifier: BSD-3-Clause */
/* Interfaces: their counters, their settings, their stages, the loopback and VRFs. */
#include <stdlib.h>
#include <string.h>

#include <rte_mbuf.h>

#include "rig.h"

#define RED_HOST "100.64.0.9"

/* VLAN `red` is on p1, and has a known host. */
static struct rig *open_with_red(void)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "vlan add red dev p1 id 10");
	rig_run(rig, "address add 100.64.0.1/24 dev red");
	rig_run(rig, "neighbor add " RED_HOST " lladdr 02:00:00:00:64:09 dev red");
	return rig;
}

#define from_red(...) tagged(padded(packet(.port = 1, .from = RED_HOST, __VA_ARGS__), 0), 10)

static struct weft_interface info_of(struct rig *rig, const char *name)
{
	struct weft_interface info;

	assert_ok(weft_interface_get(rig->weft, name, &info, &error));
	return info;
}

static void a_held_packet_does_not_outlive_its_interface(void **state)
{
	struct rig *rig = open_with_red();

	rig_exchange(rig, packet(.to = "100.64.0.7"));
	assert_int_equal(rig_totals(rig).held > 0, true);

	const unsigned index = info_of(rig, "red").index;
	rig_run(rig, "vlan del red");
	rig_run(rig, "vlan add blue dev p1 id 20");
	assert_int_equal(info_of(rig, "blue").index, index);
	rig_run(rig, "neighbor add 100.64.0.7 lladdr 02:00:00:00:64:07 dev blue");
	rig_until(rig, !rig_totals(rig).held);
	assert_int_equal(rig->sent_count, 0);
	assert_true(rig_drops(rig, "interface-gone") > 0);
	rig_close(rig);
}

/* The indices of v1 and v65 are equal modulo 64. */
static void a_deleted_vlan_takes_only_its_own_paths(void **state)
{
	static const char *const left[] = {
		("198.19.2.0/24 dev v65\n"
		 "198.19.3.0/24 nexthop dev v2 weight 1 nexthop dev v65 weight 1\n"
		 "198.19.4.0/24 dev v65 metric 9\n"),
		"198.19.3.0/24 dev v2\n", ""};
	struct rig *rig = rig_open((struct rig_options){0});

	for (unsigned id = 1; id <= 65; id++)
		rig_run(rig, "vlan add v%u dev p1 id %u", id, 100 + id);
	rig_run(rig, "route add 198.19.1.0/24 dev v1");
	rig_run(rig, "route add 198.19.2.0/24 dev v65");
	rig_run(rig, "route add 198.19.3.0/24 nexthop dev v1 nexthop dev v2 nexthop dev v65");
	rig_run(rig, "route add 198.19.4.0/24 dev v1");
	rig_run(rig, "route add 198.19.4.0/24 dev v65 metric 9");
	rig_run(rig, "route add 198.19.5.0/24 nexthop via 198.18.9.1 dev v1 "
		     "nexthop via 198.18.9.2 dev v1");
	for (unsigned n = 0; n < 3; n++) {
		rig_run(rig, "vlan del v%u", (unsigned[]){1, 65, 2}[n]);

		char *shown = rig_ask(rig, "route show 198.19.0.0/21");

		assert_string_equal(shown, left[n]);
		free(shown);
	}
	rig_close(rig);
}

static void a_vlan_counts_its_packets_bytes_and_drops(void **state)
{
	struct rig *rig = open_with_red();

	rig_run(rig, "icmp rate 0");
	rig_run(rig, "interface set red mtu 1000");
	rig_answer(rig, from_red(.to = HOST4, .size = 100));
	rig_answer(rig, packet(.to = RED_HOST, .size = 200));
	rig_answer(rig, packet(.to = FAR4, .size = 1200));
	rig_exchange(rig, from_red(.to = "198.19.0.1"));
	rig_exchange(rig, packet(.to = RED_HOST, .size = 1200, .fragment = DONT_FRAGMENT));

	const struct weft_interface red = info_of(rig, "red"), p1 = info_of(rig, "p1");
	assert_int_equal(red.rx_packets, 2);
	assert_int_equal(red.rx_bytes, 142 + 60);
	assert_int_equal(red.tx_packets, 1);
	assert_int_equal(red.tx_bytes, 242);
	assert_int_equal(red.rx_dropped, 1);
	assert_int_equal(red.tx_dropped, 1);
	assert_int_equal(p1.rx_packets, 2);
	assert_int_equal(p1.tx_packets, 2);
	assert_int_equal(p1.rx_dropped + p1.tx_dropped + info_of(rig, "p0").rx_dropped, 0);
	rig_run(rig, "vlan del red");
	rig_run(rig, "vlan add blue dev p1 id 20");
	assert_int_equal(info_of(rig, "blue").rx_packets + info_of(rig, "blue").tx_dropped, 0);
	rig_close(rig);
}

static void a_vlan_has_a_state_and_an_mtu_of_its_own(void **state)
{
	struct rig *rig = open_with_red();

	rig_refuse(rig, "interface set red down mtu 1600", "p1's 1500");
	assert_true(info_of(rig, "red").link_up);
	rig_run(rig, "interface set red down");
	assert_int_equal(rig_exchange(rig, packet(.to = RED_HOST)), 0);
	assert_int_equal(rig_drops(rig, "link-down"), 1);
	rig_answer(rig, packet(0));
	rig_run(rig, "interface set red up mtu 1400");
	assert_int_equal(rig_exchange(rig, packet(.to = RED_HOST, .size = 1400)), 2);
	rig_run(rig, "interface set p1 mtu 1300");
	assert_int_equal(info_of(rig, "red").mtu, 1300);
	rig_run(rig, "interface set red mtu default");
	rig_run(rig, "interface set p1 mtu 1500");
	assert_int_equal(info_of(rig, "red").mtu, 1500);
	rig_close(rig);
}

struct stage_view {
	unsigned packets, ingress, egress;
};

static void watch(const struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct stage_view *seen = context;

	weft_for_each_lane(lane, lanes) {
		assert_ptr_equal(batch->frame[lane], rte_pktmbuf_mtod(batch->mbuf[lane], void *));
		assert_int_equal(batch->length[lane], batch->mbuf[lane]->pkt_len);
		assert_int_equal(get32(batch->frame[lane]), 0x02000000);
		assert_int_equal(get16(batch->frame[lane] + 6), 0x0200);
		seen->packets++;
		seen->ingress = weft_ingress_interfaces(batch)[lane];
		seen->egress = weft_egress_interfaces((struct weft_batch *)batch)[lane];
	}
}

/* Sends one packet each way through p1 and through `red`, and returns how many a stage saw. */
static struct stage_view seen_on(struct rig *rig, enum weft_hook hook, const char *dev)
{
	struct stage_view seen = {0};
	const struct weft_stage stage = {"watch", .tap = watch, .context = &seen};

	assert_ok(weft_stage_attach(rig->weft, hook, dev, &stage, &error));
	rig_answer(rig, packet(.port = 1, .from = FAR4, .to = HOST4));
	rig_answer(rig, packet(0));
	assert_int_equal(rig_answer(rig, from_red(.to = HOST4))->length, 60);
	assert_int_equal(get32(rig_answer(rig, packet(.to = RED_HOST))->bytes + 12), 0x8100000a);
	assert_int_equal(get32(rig_answer(rig, from_red(.to = RED_HOST))->bytes + 12), 0x8100000a);
	assert_ok(weft_stage_detach(rig->weft, hook, dev, "watch", &error));
	return seen;
}

static void a_stage_sees_the_packets_of_its_interface(void **state)
{
	static const struct {
		enum weft_hook hook;
		unsigned on_port, on_vlan;
	} expected[] = {
		{WEFT_HOOK_INGRESS, 3, 2}, {WEFT_HOOK_PREROUTING, 1, 2},  {WEFT_HOOK_FORWARD, 3, 2},
		{WEFT_HOOK_EGRESS, 3, 2},  {WEFT_HOOK_POSTROUTING, 1, 2}, {WEFT_HOOK_NON_IP, 0, 0},
	};
	struct rig *rig = open_with_red();
	const unsigned red = info_of(rig, "red").index;

	rig_run(rig, "vlan add idle dev p1 id 11");
	for (unsigned n = 0; n < sizeof(expected) / sizeof(*expected); n++) {
		assert_int_equal(seen_on(rig, expected[n].hook, "p1").packets, expected[n].on_port);
		assert_int_equal(seen_on(rig, expected[n].hook, "red").packets,
				 expected[n].on_vlan);
		assert_int_equal(seen_on(rig, expected[n].hook, "idle").packets, 0);
	}
	assert_int_equal(seen_on(rig, WEFT_HOOK_PREROUTING, "red").ingress, red);
	assert_int_equal(seen_on(rig, WEFT_HOOK_POSTROUTING, "red").egress, red);
	assert_int_equal(seen_on(rig, WEFT_HOOK_POSTROUTING, "p1").egress, 1);
	rig_close(rig);
}

static bool translate(struct weft_batch *batch, unsigned lane, void *column)
{
	struct weft_scratch_column *notes = weft_scratch(batch, *(int *)column);

	assert_false(notes->lanes >> lane & 1);
	notes->lanes |= UINT64_C(1) << lane;
	notes->words[lane] = get32(batch->frame[lane] + L3 + 16);
	return weft_set_address(batch, lane, WEFT_FLOW_DST, (uint8_t[]){100, 64, 0, 9});
}

static bool has_note(struct weft_batch *batch, unsigned lane, void *column)
{
	const struct weft_scratch_column *notes = weft_scratch(batch, *(int *)column);

	return (notes->lanes >> lane & 1) && notes->words[lane] == 0xc6120001;
}

/* The IDs run through every value of the header checksum, including those that rewrite must avoid.
 */
static void a_prerouting_stage_changes_the_route(void **state)
{
	struct rig *rig = open_with_red();
	int column = weft_scratch_add(rig->weft, NULL);
	const struct weft_stage before = {"before", .packet = translate, .context = &column};
	const struct weft_stage after = {"after", .packet = has_note, .context = &column};

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_PREROUTING, "p0", &before, &error));
	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_POSTROUTING, "red", &after, &error));
	for (unsigned id = 0; id < 65536;) {
		for (unsigned lane = 0; lane < WEFT_LANES; lane++)
			rig_feed(rig, padded(packet(.to = ROUTER4, .id = id++), 0), NULL);
		assert_int_equal(rig_poll(rig), WEFT_LANES);
		for (struct frame *frame = rig->sent; frame < rig->sent + WEFT_LANES; frame++) {
			memmove(frame->bytes + 12, frame->bytes + 16, frame->length - 16);
			assert_true(header_is_sound(frame) && payload_is_sound(frame));
		}
	}
	assert_int_equal(rig_exchange(rig, from_red(.to = RED_HOST)), 0);
	rig_close(rig);
}

static weft_lanes reject(struct weft_batch *batch, weft_lanes lanes, void *answer)
{
	weft_reject(batch, lanes, 0, *(enum weft_rejection *)answer);
	return 0;
}

static void a_stage_rejects_with_icmp_or_a_reset(void **state)
{
	struct rig *rig = open_with_red();
	enum weft_rejection answer = WEFT_REJECT_TCP_RESET;
	const struct weft_stage stage = {"reject", reject, .context = &answer};

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_INGRESS, NULL, &stage, &error));
	for (unsigned ip6 = 0; ip6 < 2; ip6++) {
		struct frame syn =
			*packet(.to = ip6 ? FAR6 : FAR4, .protocol = IPPROTO_TCP, .sequence = 100,
				.source_port = 5, .destination_port = 6);
		uint8_t *tcp = syn.bytes + L3 + header_size(&syn);

		assert_int_equal(payload_of(rig_answer(rig, &syn))[13],
				 4); /* It is an ACK so far. */
		tcp[13] = 2;
		for (unsigned checksum = 0; !payload_is_sound(&syn); checksum++)
			put16(tcp + 16, checksum);

		const struct frame *reset = rig_answer(rig, &syn);
		assert_true(reset->port == 0 && payload_is_sound(reset));
		assert_memory_equal(payload_of(reset), "\0\6\0\5\0\0\0\0\0\0\0\x65\x50\x14", 14);
	}
	assert_int_equal(rig_exchange(rig, packet(.protocol = IPPROTO_TCP, .tcp_flags = 4)), 0);
	assert_int_equal(rig_exchange(rig, damaged(packet(0), L3 + 8, 9)), 0);
	assert_int_equal(rig_exchange(rig, damaged(packet(0), 5, 0x77)), 0);
	assert_int_equal(rig_exchange(rig, packet(.to = "224.0.0.5")), 0);
	assert_memory_equal(payload_of(rig_answer(rig, packet(0))), "\3\3", 2);
	answer = WEFT_REJECT_PROHIBITED;

	const struct frame *icmp = rig_answer(rig, from_red(.to = HOST4));
	assert_int_equal(get32(icmp->bytes + 12), 0x8100000a);
	assert_memory_equal(icmp->bytes + L3 + 4 + 12, "\x64\x40\0\1\x64\x40\0\x09\3\x0d", 10);
	rig_close(rig);
}

static void an_unnumbered_link_speaks_from_the_loopback(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "address del 198.18.0.1/24 dev p0");
	rig_run(rig, "address del 2001:2::1/64 dev p0");
	rig_run(rig, "route add " HOST4 "/32 dev p0");
	rig_run(rig, "route add " HOST6 "/128 dev p0");
	rig_run(rig, "address add 198.19.255.1/32 dev lo");
	rig_run(rig, "address add 198.19.255.1/32 dev p2");
	rig_run(rig, "address add 2001:2:0:ff::1/128 dev lo");
	assert_int_equal(get32(rig_answer(rig, packet(.ttl = 1))->bytes + L3 + 12), 0xc613ff01);
	assert_int_equal(get16(rig_answer(rig, packet(.to = FAR6, .ttl = 1))->bytes + L3 + 14),
			 0xff);
	rig_run(rig, "address del 198.19.255.1/32 dev p2");
	assert_int_equal(
		*payload_of(rig_answer(rig, packet(.to = "198.19.255.1", .protocol = IPPROTO_ICMP,
						   .icmp_type = 8))),
		0);
	rig_refuse(rig, "vlan add lo dev p0 id 5", "exists");
	rig_close(rig);
}

static void count(struct weft_batch *batch, weft_lanes lanes, void *received)
{
	*(unsigned *)received += __builtin_popcountll(lanes);
}

/* p2 gets the address and the host of p0, in a VRF. */
static void two_vrfs_keep_the_same_addresses_apart(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned received = 0;
	struct frame piece;

	rig_run(rig, "vrf add blue");
	rig_run(rig, "interface set p2 master blue");
	rig_run(rig, "address add " ROUTER4 "/24 dev p2");
	rig_run(rig, "neighbor add " HOST4 " lladdr 02:00:00:00:09:02 dev p2");
	assert_ok(weft_endpoint_add(rig->weft,
				    &(struct weft_endpoint){"e", IPPROTO_UDP, 7, .receive = count,
							    .context = &received, .vrf = "blue"},
				    &error));

	const struct frame *icmp = rig_answer(rig, packet(.port = 2, .from = HOST4, .to = FAR4));
	assert_true(icmp->port == 2 && *payload_of(icmp) == 3);
	assert_int_equal(rig_answer(rig, packet(.to = ROUTER4, .destination_port = 7))->port, 0);

	struct frame whole = *packet(.port = 2, .from = HOST4, .to = ROUTER4, .destination_port = 7,
				     .size = 100, .id = 1);
	rig_exchange(rig, fragment_of(&piece, &whole, 0, 56));
	rig_exchange(rig,
		     fragment_of(&piece,
				 packet(.to = ROUTER4, .destination_port = 7, .size = 100, .id = 1),
				 56, 52));
	assert_int_equal(received + rig->sent_count, 0);
	rig_exchange(rig, fragment_of(&piece, &whole, 56, 52));
	assert_int_equal(received, 1);

	rig_run(rig, "route add " FAR4 "/32 dev p1 vrf blue");
	assert_int_equal(rig_answer(rig, packet(.port = 2, .from = HOST4, .to = FAR4))->port, 1);
	rig_refuse(rig, "vrf del blue", "1 member");
	rig_refuse(rig, "interface set p0 master p1", "cannot be a master");
	rig_refuse(rig, "interface set blue master blue", "cannot have a master");
	rig_run(rig, "interface set p2 nomaster");
	rig_refuse(rig, "vrf del blue", "endpoints");
	assert_ok(weft_endpoint_del(rig->weft, "e", &error));
	rig_run(rig, "vrf del blue");
	rig_close(rig);
}

static int next_route(struct weft_route *route, void *context, struct weft_error *error)
{
	static const struct weft_nexthop hops[] = {{"p1", .lladdr = {{2, 0, 0, 0, 0, 1}}},
						   {"p1", .lladdr = {{2, 0, 0, 0, 0, 2}}}};
	unsigned *left = context;

	if (!*left)
		return 0;
	--*left;
	*route = (struct weft_route){
		{{WEFT_IP4, {100, 64 + *left / 512, *left / 2, *left % 2 * 128}}, 25},
		.nexthop_count = 1,
		.nexthops = &hops[*left % 2],
		.vrf = "v0"};
	return 1;
}

static void small_vrfs_stay_small_and_a_large_one_works(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct weft_route_usage before, after;
	unsigned left = 20000;

	weft_route_usage_get(rig->weft, WEFT_NO_FAMILY, &before);
	for (unsigned n = 0; n < 1024; n++) {
		rig_run(rig, "vrf add v%u", n);
		rig_run(rig, "address add 198.18.9.1/24 dev v%u", n);
		rig_run(rig, "route add default dev p1 vrf v%u", n);
	}
	weft_route_usage_get(rig->weft, WEFT_NO_FAMILY, &after);
	assert_in_range((after.bytes - before.bytes) / 1024, 1, 8192);
	rig_run(rig, "interface set p0 master v0");
	assert_ok(weft_route_load(rig->weft, next_route, &left, &error));
	assert_int_equal(rig_answer(rig, packet(.to = "100.70.3.127"))->bytes[5], 1);
	assert_int_equal(rig_answer(rig, packet(.to = "100.70.3.128"))->bytes[5], 2);
	assert_int_equal(rig_answer(rig, packet(.to = FAR4))->port, 1);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_held_packet_does_not_outlive_its_interface),
		cmocka_unit_test(a_deleted_vlan_takes_only_its_own_paths),
		cmocka_unit_test(a_vlan_counts_its_packets_bytes_and_drops),
		cmocka_unit_test(a_vlan_has_a_state_and_an_mtu_of_its_own),
		cmocka_unit_test(a_stage_sees_the_packets_of_its_interface),
		cmocka_unit_test(a_prerouting_stage_changes_the_route),
		cmocka_unit_test(a_stage_rejects_with_icmp_or_a_reset),
		cmocka_unit_test(an_unnumbered_link_speaks_from_the_loopback),
		cmocka_unit_test(two_vrfs_keep_the_same_addresses_apart),
		cmocka_unit_test(small_vrfs_stay_small_and_a_large_one_works),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
