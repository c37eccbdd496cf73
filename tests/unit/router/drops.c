/* SPDX-License-Identifier: BSD-3-Clause */
/* For each drop reason: a packet that meets it shows in the counters, and in a trace. */
#include <string.h>
#include <unistd.h>

#include <rte_ring.h>

#include "core/core.h"
#include "pipeline/runner.h"
#include "port/port.h"
#include "port/queue.h"
#include "samples.h"

/* tests/system/test_tracing.py has these, which take a kernel on the other side. */
static const char *const on_kernel_ports[] = {"rx-outgoing", "tx-refused"};

static void feed(struct rig *rig, const struct frame *frame, unsigned count)
{
	while (count--)
		rig_feed(rig, frame, NULL);
	rig_poll(rig);
}

static void attach(struct rig *rig, bool (*function)(struct weft_batch *, unsigned, void *))
{
	const struct weft_stage stage = {"test", .packet = function};

	assert_ok(weft_stage_attach(rig->weft, WEFT_HOOK_INGRESS, "p0", &stage, &error));
}

static bool refuse(struct weft_batch *batch, unsigned lane, void *context)
{
	return false;
}

static bool redirect_to_an_absent_port(struct weft_batch *batch, unsigned lane, void *context)
{
	batch->egress[lane] = PORTS;
	weft_redirect(batch, UINT64_C(1) << lane);
	return false;
}

static bool redirect_a_chain(struct weft_batch *batch, unsigned lane, void *context)
{
	assert_int_equal(rte_pktmbuf_chain(batch->mbuf[lane], weft_alloc(batch)), 0);
	return redirect_to_an_absent_port(batch, lane, context);
}

static void refuse_in_a_stage(struct rig *rig)
{
	attach(rig, refuse);
	feed(rig, packet(0), 1);
}

static void chain(struct rig *rig)
{
	attach(rig, redirect_a_chain);
	feed(rig, packet(0), 1);
}

static void send_one(struct rig *rig)
{
	feed(rig, packet(0), 1);
}

static void send_many(struct rig *rig)
{
	feed(rig, packet(.size = 1400), 200);
}

static void send_too_much(struct rig *rig)
{
	feed(rig, packet(.size = 1600), 1);
}

static void send_to_nobody(struct rig *rig)
{
	feed(rig, packet(.to = "198.18.1.7"), 100);
}

static void send_a_tiny_fragment(struct rig *rig)
{
	feed(rig, packet(.protocol = IPPROTO_TCP, .fragment = 1), 1);
}

static void send_and_stop(struct rig *rig)
{
	send_many(rig);
	send_to_nobody(rig);
	rig_stop(rig);
}

static void inject_too_many(struct rig *rig)
{
	for (unsigned n = 0; n < 600; n++)
		rig_inject(rig, WEFT_ENTRY_RECEIVE, 0, packet(0));
}

static void inject_out_of_range(struct rig *rig)
{
	rig_inject(rig, WEFT_ENTRY_TRANSMIT, 99, packet(0));
}

static void redirect(struct rig *rig)
{
	attach(rig, redirect_to_an_absent_port);
	feed(rig, packet(0), 1);
}

static void send_with_buffers(struct rig *rig, unsigned buffers)
{
	struct rte_mbuf *hoard = rig_hoard(rig, buffers);

	feed(rig, packet(.size = 1400), 1);
	rte_pktmbuf_free(hoard);
}

static void send_with_no_buffer(struct rig *rig)
{
	send_with_buffers(rig, 0);
}

static void send_with_one_buffer(struct rig *rig)
{
	send_with_buffers(rig, 1);
}

/* A ring port has no fast free, so it is given the handling of a NIC that has. */
static void send_between_pools(struct rig *rig)
{
	struct rte_mempool *own =
		rte_pktmbuf_pool_create("own", 1, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(own), *hoard = rig_hoard(rig, 0);

	assert_non_null(mbuf);
	memcpy(rte_pktmbuf_append(mbuf, 100), packet(.size = 58)->bytes, 100);
	rig->weft->ports[1]->txq[0].work |= WEFT_TX_ONE_POOL;
	weft_inject(weft_worker_batch(rig->worker), WEFT_ENTRY_TRANSMIT, 1, mbuf);
	rig_poll(rig);
	rte_pktmbuf_free(hoard);
	assert_true(rte_mempool_full(own));
	rte_mempool_free(own);
}

static void stall(struct rig *rig)
{
	for (unsigned n = 0; n < 3000; n++) {
		rig_feed(rig, packet(0), NULL);
		weft_worker_poll(rig->worker);
	}
	assert_true(rte_ring_full(rig->tx[1]));
	for (unsigned ms = 0; ms < 60000 && !rig_drops(rig, "tx-stalled"); ms++, usleep(1000))
		weft_worker_poll(rig->worker);
	for (struct rte_mbuf *mbuf; rte_ring_dequeue(rig->tx[1], (void **)&mbuf) == 0;)
		rte_pktmbuf_free(mbuf);
}

/* Queue 0 spreads flows over both queues, and nobody reads the second. */
static void neglect_a_queue(struct rig *rig)
{
	struct rte_mbuf *mbufs[WEFT_LANES];
	struct weft_counters *counters = weft_runner_counters(rig->weft->pipeline->runners[0]);

	for (unsigned n = 0; n < 9000 && !rig_drops(rig, "rx-ring-full"); n++) {
		rig_feed(rig, packet(.source_port = n + 1), NULL);

		const unsigned count =
			weft_rxq_poll(rig->weft->ports[0]->rxq, mbufs, WEFT_LANES, counters);
		weft_count(&counters->delivered, count);
		rte_pktmbuf_free_bulk(mbufs, count);
	}
	rig_stop(rig);
}

static void send_to_a_disabled_vlan(struct rig *rig)
{
	rig_run(rig, "interface set v down");
	rig_exchange(rig, tagged(packet(0), 7));
}

static void delete_while_held(struct rig *rig)
{
	rig_run(rig, "address add 198.19.0.1/24 dev v");
	rig_exchange(rig, packet(.to = "198.19.0.9"));
	rig_run(rig, "vlan del v");
}

static void bridge_from_a_group(struct rig *rig)
{
	rig_run(rig, "interface set p0 master br0");
	feed(rig, damaged(packet(0), 6, 1), 1);
}

static void bridge_alone(struct rig *rig)
{
	rig_run(rig, "interface set p0 master br0");
	feed(rig, damaged(packet(0), 5, 0x77), 1);
}

static void send_to_a_bond(struct rig *rig)
{
	rig_run(rig, "interface set p0 master bond0");
	feed(rig, packet(0), 1);
	feed(rig, damaged(damaged(damaged(packet(0), 12, 0x88), 13, 0x09), L3, 1), 1);
}

/* Puts a frame into VNI 1, without a UDP checksum. */
static struct frame *tunnelled(struct frame *frame)
{
	const struct frame inner = *frame;

	frame_of(frame, (struct packet){
				.to = ROUTER4, .destination_port = 4789, .size = 8 + inner.length});
	memcpy(frame->bytes + L3 + 26, (uint8_t[10]){[2] = 8, [8] = 1}, 10);
	memcpy(frame->bytes + L3 + 36, inner.bytes, inner.length);
	return frame;
}

static void send_bad_datagrams(struct rig *rig)
{
	feed(rig, damaged(tunnelled(packet(0)), L3 + 28, 0), 1);
	feed(rig, damaged(tunnelled(packet(0)), L3 + 34, 2), 1);
	feed(rig, changed(tunnelled(packet(0)), L3 + 1, 3), 1);
	feed(rig, tunnelled(tunnelled(tunnelled(tunnelled(tunnelled(packet(0)))))), 1);
}

static void route_into_a_tunnel(struct rig *rig)
{
	rig_run(rig, "route add 198.19.0.0/24 lladdr 02:00:00:00:00:07 dev vx");
	feed(rig, packet(.to = "198.19.0.1"), 1);
}

#define ADD_TUNNEL "vxlan add vx id 1 local " ROUTER4 " mac 02:00:00:00:01:00"

static void send_from_afar(struct rig *rig)
{
	rig_exchange(rig, packet(.from = "198.18.2.9"));
}

static const struct cause {
	const char *reason;
	void (*act)(struct rig *rig);
	const char *command; /* run first */
} causes[] = {
	{"rx-port-down", send_one, "port set p0 down"},
	{"rx-too-long", send_too_much},
	{"rx-no-buffer", send_with_no_buffer},
	{"rx-ring-full", neglect_a_queue, "port set p0 queues 2"},
	{"tx-no-buffer", send_between_pools},
	{"qdisc-full", send_many, "qdisc set p1 fifo rate 32kbit limit 4"},
	{"qdisc-codel", send_many, "qdisc set p1 fq_codel rate 1mbit target 1ms interval 2ms"},
	{"tx-stalled", stall},
	{"qdisc-flushed", send_and_stop, "qdisc set p1 fifo rate 32kbit"},
	{"tx-closed", redirect},
	{"stage", refuse_in_a_stage},
	{"inject-full", inject_too_many},
	{"no-such-port", inject_out_of_range},
	{"chained", chain},
	{"shutdown", send_and_stop, "neighbor timers retransmit 1000000"},
	{"link-down", send_one, "port set p1 down"},
	{"interface-down", send_to_a_disabled_vlan, "vlan add v dev p0 id 7"},
	{"interface-gone", delete_while_held, "vlan add v dev p1 id 7"},
	{"hold-full", send_to_nobody},
	{"no-neighbor", send_to_nobody, "neighbor timers retransmit 10"},
	{"no-buffer", send_with_one_buffer, "port set p1 mtu 1280"},
	{"source-mac", bridge_from_a_group, "bridge add br0"},
	{"no-member", bridge_alone, "bridge add br0"},
	{"inactive-member", send_to_a_bond, "bond add bond0 mode lacp"},
	{"slow-protocol", send_to_a_bond, "bond add bond0 mode lacp"},
	{"tunnel-header", send_bad_datagrams, ADD_TUNNEL},
	{"no-tunnel", send_bad_datagrams, ADD_TUNNEL},
	{"tunnel-ecn", send_bad_datagrams, ADD_TUNNEL},
	{"nesting", send_bad_datagrams, ADD_TUNNEL},
	{"no-remote", route_into_a_tunnel, ADD_TUNNEL},
	{"reverse-path", send_from_afar, "rpf set p0 strict"},
	{"policed", send_many, "police set p0 rate 32kbit"},
	{"filter", send_one, "filter add p0 drop proto udp"},
	{"filter-evasive", send_a_tiny_fragment, "filter add p0 drop proto tcp dport 1"},
};

struct search {
	const char *reason;
	uint64_t found;
};

static int count_dropped(const struct weft_traced *traced, void *context)
{
	struct search *search = context;

	assert_int_equal(traced->reason != NULL, strcmp(traced->verdict, "dropped") == 0);
	search->found += traced->reason && strcmp(traced->reason, search->reason) == 0;
	return 0;
}

static uint64_t traced_drops(struct rig *rig, const char *reason)
{
	struct search search = {reason};

	weft_trace_walk(rig->weft, count_dropped, &search);
	return search.found;
}

static void a_bad_frame_shows_its_reason(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	unsigned count;
	const struct sample *sample = samples(&count);

	samples_configure(rig);
	for (; count--; sample++) {
		if (!sample->reason)
			continue;

		const uint64_t before = rig_drops(rig, sample->reason);
		rig_run(rig, "trace add 10");
		rig_exchange(rig, &sample->frame);
		if (rig_drops(rig, sample->reason) != before + 1 ||
		    traced_drops(rig, sample->reason) != 1)
			fail_msg("%s is not counted and traced once", sample->reason);
	}
	rig_close(rig);
}

static void a_state_of_the_router_shows_its_reason(void **state)
{
	for (const struct cause *cause = causes; cause < causes + RTE_DIM(causes); cause++) {
		struct rig *rig = rig_open((struct rig_options){0});

		print_message("%s\n", cause->reason);
		if (cause->command)
			rig_run(rig, "%s", cause->command);
		rig_run(rig, "trace add 10000");
		cause->act(rig);
		if (rig->worker)
			rig_until(rig, rig_drops(rig, cause->reason));
		assert_true(rig_drops(rig, cause->reason) > 0);
		assert_int_equal(traced_drops(rig, cause->reason), rig_drops(rig, cause->reason));
		rig_close(rig);
	}
}

static int check_tested(const struct weft_drop_stats *stats, void *context)
{
	unsigned count, tests = 0;
	const struct sample *all = samples(&count);

	for (unsigned n = 0; n < count; n++)
		tests += all[n].reason && strcmp(all[n].reason, stats->reason) == 0;
	for (unsigned n = 0; n < RTE_DIM(causes); n++)
		tests += strcmp(causes[n].reason, stats->reason) == 0;
	for (unsigned n = 0; n < RTE_DIM(on_kernel_ports); n++)
		tests += strcmp(on_kernel_ports[n], stats->reason) == 0;
	if (!tests)
		fail_msg("nothing here causes %s", stats->reason);
	return 0;
}

static void no_reason_is_left_out(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});

	weft_drop_walk(rig->weft, WEFT_ALL_WORKERS, check_tested, NULL);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_frame_shows_its_reason),
		cmocka_unit_test(a_state_of_the_router_shows_its_reason),
		cmocka_unit_test(no_reason_is_left_out),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
