/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions check the settings of a port's or a VLAN's qdisc, and fill in the defaults. */
#include "qdisc/settings.h"

#include <inttypes.h>

#include "base/error.h"
#include "qdisc/scarcity.h"

enum {
	MOST_PACKETS = 1 << 20,
	MOST_FLOWS = 1 << 16,
	LEAST_QUANTUM = 64,
	MOST_QUANTUM = 1 << 20,
	MOST_MICROSECONDS = 10000000,
	/* At a lower rate, a jumbo frame's wait would look like a stalled device. */
	LEAST_RATE = 32000,
	FULL_FRAME = 1514,
	/* A VLAN has fewer flows by default than a port, so that thousands take little memory. */
	VLAN_FLOWS = 128,
};

static int check_fq_codel(const struct weft_qdisc_config *config, struct weft_error *error)
{
	const struct weft_qdisc_config effective = weft_qdisc_effective(config);

	if (config->flows > MOST_FLOWS)
		return weft_fail(error, ERANGE, "%u flows are too many: the most is %u",
				 config->flows, MOST_FLOWS);
	if (effective.quantum < LEAST_QUANTUM || effective.quantum > MOST_QUANTUM)
		return weft_fail(error, ERANGE, "a quantum of %u bytes is not from %u to %u",
				 config->quantum, LEAST_QUANTUM, MOST_QUANTUM);
	if (config->target_us > MOST_MICROSECONDS || config->interval_us > MOST_MICROSECONDS)
		return weft_fail(error, ERANGE, "target and interval can be %u s at most",
				 MOST_MICROSECONDS / 1000000);
	if (effective.target_us > effective.interval_us)
		return weft_fail(
			error, EINVAL,
			"the target, %u us, exceeds the interval, %u us: make it 5 to 10%% of that",
			effective.target_us, effective.interval_us);
	return 0;
}

int weft_qdisc_check(const struct weft_qdisc_config *config, struct weft_error *error)
{
	if ((unsigned)config->kind > WEFT_QDISC_FQ_CODEL)
		return weft_fail(error, EINVAL, "%d is no kind of qdisc", (int)config->kind);
	if (config->limit > MOST_PACKETS)
		return weft_fail(error, ERANGE, "a limit of %u packets is too high: the most is %u",
				 config->limit, MOST_PACKETS);
	if (config->rate && config->rate < LEAST_RATE)
		return weft_fail(error, ERANGE,
				 "a rate of %" PRIu64 " bit/s is too low: the least is %ukbit",
				 config->rate, LEAST_RATE / 1000);
	if (config->kind == WEFT_QDISC_FQ_CODEL)
		return check_fq_codel(config, error);
	if (config->target_us || config->interval_us || config->flows || config->quantum ||
	    config->no_ecn)
		return weft_fail(
			error, EINVAL,
			"target, interval, flows, quantum and noecn are for fq_codel only");
	return 0;
}

int weft_vlan_qdisc_check(const struct weft_qdisc_config *config, struct weft_error *error)
{
	if (config->kind != WEFT_QDISC_FQ_CODEL || !config->rate)
		return weft_fail(
			error, EINVAL,
			"a VLAN's qdisc is fq_codel with a rate, as in 'fq_codel rate 50mbit'");
	if (config->speed_mbps)
		return weft_fail(error, EINVAL,
				 "a VLAN has no speed of its own: give it to the port");
	if (config->limit > WEFT_VLAN_SHARED_LIMIT)
		return weft_fail(error, ERANGE,
				 "a limit of %u packets is too high: the VLANs of a port share %u",
				 config->limit, WEFT_VLAN_SHARED_LIMIT);
	return weft_qdisc_check(config, error);
}

/* The limit holds 50 ms of full frames, so that CoDel acts long before the limit does. */
static uint32_t fq_codel_limit(uint64_t rate)
{
	const uint64_t frames = rate / 8 / FULL_FRAME / 20;

	return rate ? RTE_MAX(RTE_MIN(frames, UINT64_C(10240)), UINT64_C(1024)) : 4096;
}

struct weft_qdisc_config weft_qdisc_effective(const struct weft_qdisc_config *config)
{
	struct weft_qdisc_config effective = *config;

	if (config->kind != WEFT_QDISC_FQ_CODEL) {
		effective.limit = config->limit ?: config->rate ? 1024 : WEFT_DEFAULT_LIMIT;
		return effective;
	}

	/* The target is no less than the time that a full frame takes (RFC 8290 section 5.2.2). */
	const uint32_t frame_us = config->rate ? FULL_FRAME * UINT64_C(8000000) / config->rate : 0;

	effective.limit = config->limit ?: fq_codel_limit(config->rate);
	effective.target_us = config->target_us ?: RTE_MAX(5000u, frame_us * 3 / 2);
	effective.interval_us = config->interval_us ?: effective.target_us + 95000;
	effective.flows = config->flows ?: 1024;
	effective.quantum = config->quantum ?: FULL_FRAME;
	return effective;
}

struct weft_qdisc_config weft_vlan_qdisc_effective(const struct weft_qdisc_config *config)
{
	struct weft_qdisc_config effective = weft_qdisc_effective(config);

	effective.flows = config->flows ?: VLAN_FLOWS;
	return effective;
}
