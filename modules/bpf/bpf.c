/* SPDX-License-Identifier: BSD-3-Clause */
/* The eBPF stage, and the helpers that programs call. */
#include "bpf/bpf.h"

#include <weft/qdisc.h>
#include <weft/route.h>
#include <weft/trace.h>

#include "base/addr.h"
#include "base/counters.h"
#include "base/vector.h"
#include "pipeline/runner.h"

/* DPDK's x86 JIT does not align the stack before a call. */
#ifdef __x86_64__
#define CALLED_BY_JIT __attribute__((force_align_arg_pointer))
#else
#define CALLED_BY_JIT
#endif

static uint64_t lookup(uint64_t handle, enum weft_family family, uint64_t address)
{
	const struct weft_bpf_table *table = (const void *)handle;

	return table->classifier ? weft_bpf_table_longest(table, family, (const void *)address) : 0;
}

/* A helper gets no argument for the packet, so the stage leaves it here while a program runs. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
	struct weft_batch *batch;
	unsigned lane;
} running;

static uint64_t route(uint64_t handle, enum weft_family family, uint64_t address, uint32_t flow,
		      uint64_t hop)
{
	const struct weft_bpf_table *table = (const void *)handle;
	const struct weft_ip ip = weft_ip_at(family, (const void *)address);
	enum weft_route_type type = WEFT_ROUTE_UNREACHABLE;
	struct weft_route_path path = {0};

	if (!table->classifier)
		type = weft_route_lookup(running.batch, running.lane, &ip, flow, &path);

	struct weft_bpf_hop found = {.port = path.port, .vlan = path.vlan, .mtu = path.mtu};
	memcpy(found.src_mac, &path.source, sizeof(found.src_mac));
	memcpy(found.dst_mac, &path.destination, sizeof(found.dst_mac));
	memcpy((void *)hop, &found, sizeof(found));
	if (type == WEFT_ROUTE_UNICAST)
		return path.resolved ? WEFT_BPF_ROUTE_FOUND : WEFT_BPF_ROUTE_UNRESOLVED;
	return type >= WEFT_ROUTE_LOCAL ? WEFT_BPF_ROUTE_LOCAL : WEFT_BPF_ROUTE_NONE;
}

static CALLED_BY_JIT uint64_t lookup4(uint64_t r1, uint64_t r2, uint64_t r3, uint64_t r4,
				      uint64_t r5)
{
	return lookup(r1, WEFT_IP4, r2);
}

static CALLED_BY_JIT uint64_t lookup6(uint64_t r1, uint64_t r2, uint64_t r3, uint64_t r4,
				      uint64_t r5)
{
	return lookup(r1, WEFT_IP6, r2);
}

static CALLED_BY_JIT uint64_t route4(uint64_t r1, uint64_t r2, uint64_t r3, uint64_t r4,
				     uint64_t r5)
{
	return route(r1, WEFT_IP4, r2, r3, r4);
}

static CALLED_BY_JIT uint64_t route6(uint64_t r1, uint64_t r2, uint64_t r3, uint64_t r4,
				     uint64_t r5)
{
	return route(r1, WEFT_IP6, r2, r3, r4);
}

/* clang-format off */
#define HANDLE {WEFT_BPF_HANDLE}
#define BYTES(size) {RTE_BPF_ARG_PTR, size}
#define NUMBER {RTE_BPF_ARG_RAW, sizeof(uint64_t)}
#define HOP BYTES(sizeof(struct weft_bpf_hop))

const struct rte_bpf_xsym weft_bpf_helpers[WEFT_BPF_HELPERS] = {
	{"weft_lookup4", RTE_BPF_XTYPE_FUNC, .func = {lookup4, 2, {HANDLE, BYTES(4)}, NUMBER}},
	{"weft_lookup6", RTE_BPF_XTYPE_FUNC, .func = {lookup6, 2, {HANDLE, BYTES(16)}, NUMBER}},
	{"weft_route4", RTE_BPF_XTYPE_FUNC,
	 .func = {route4, 4, {HANDLE, BYTES(4), NUMBER, HOP}, NUMBER}},
	{"weft_route6", RTE_BPF_XTYPE_FUNC,
	 .func = {route6, 4, {HANDLE, BYTES(16), NUMBER, HOP}, NUMBER}},
};
/* clang-format on */

/* Acts on a verdict other than a plain pass. */
static __rte_noinline void apply_verdict(struct weft_bpf_program *program, struct weft_batch *batch,
					 unsigned lane, uint32_t verdict)
{
	struct weft_bpf_counters *counters = &program->counters[batch->worker];
	const uint8_t action = verdict, port = verdict >> 8;

	if (unlikely(weft_runner(batch)->watched))
		weft_trace_note(batch, lane, "returned %#x", verdict);
	if (action == WEFT_BPF_DROP) {
		weft_count(&counters->dropped, 1);
		weft_drop(batch, weft_bit(lane), program->host->drop_by_verdict);
		return;
	}
	if (action == WEFT_BPF_TX || action == WEFT_BPF_REDIRECT) {
		batch->egress[lane] = action == WEFT_BPF_TX ? batch->port : port;
		weft_count(&counters->redirected, 1);
		weft_redirect(batch, weft_bit(lane));
	} else if (action != WEFT_BPF_PASS) {
		weft_count(&counters->aborted, 1);
		weft_drop(batch, weft_bit(lane), program->host->drop_aborted);
		return;
	}
	if (verdict >> WEFT_BPF_MARK_SHIFT) {
		weft_count(&counters->marked, 1);
		weft_mark_set(batch->mbuf[lane], verdict >> WEFT_BPF_MARK_SHIFT);
	}
}

static __rte_always_inline void run_lane(struct weft_bpf_program *program, struct weft_batch *batch,
					 size_t lane, uint64_t (*run)(void *))
{
	running.lane = lane;

	const uint32_t verdict = run(batch->mbuf[lane]);
	if (unlikely(verdict != WEFT_BPF_PASS))
		apply_verdict(program, batch, lane, verdict);
}

weft_lanes weft_bpf_run(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	struct weft_bpf_program *program = weft_observe(*(struct weft_bpf_program **)context);
	uint64_t (*const run)(void *) = program->run;

	running.batch = batch;
	weft_map_lanes(lane, lanes, run_lane(program, batch, lane, run));
	weft_count(&program->counters[batch->worker].packets, weft_count_bits(lanes));
	/* The hook takes out the lanes that were dropped or redirected. */
	return lanes;
}
