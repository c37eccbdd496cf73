/* SPDX-License-Identifier: BSD-3-Clause */
/* This file fills in the defaults, and makes the checks that need no port. */
#include <math.h>

#include "base/addr.h"
#include "port/port.h"
#include "rfc2544/stream.h"
#include "rfc2544/tester.h"

#define RFC_DURATION 60
#define ALL_TESTS (2 * WEFT_RFC2544_CAPACITY - 1)
#define NEED_THROUGHPUT (WEFT_RFC2544_LATENCY | WEFT_RFC2544_RECOVERY | WEFT_RFC2544_RESET)

static const unsigned rfc_sizes[] = {64, 128, 256, 512, 1024, 1280, 1518};

static const struct weft_ip default_addresses[2][WEFT_SIDES] = {
	{{WEFT_IP4, {198, 18, 0, 2}}, {WEFT_IP4, {198, 19, 0, 2}}},
	{{WEFT_IP6, {0x20, 1, 0, 2, [15] = 2}}, {WEFT_IP6, {0x20, 1, 0, 2, [7] = 1, [15] = 2}}},
};

static bool is_text(const char *text)
{
	json_t *string = json_string(text);

	json_decref(string);
	return string != NULL;
}

static int check_side(const struct weft_rfc2544_side *side, unsigned family,
		      struct weft_error *error)
{
	const struct weft_ip *ips[] = {&side->address, &side->dut, &side->network.ip};

	if (!side->device || !is_text(side->device))
		return weft_fail(error, EINVAL,
				 "needs a device, like 0000:03:00.0 or net_tap0,iface=t0");
	for (unsigned i = 0; i < RTE_DIM(ips); i++)
		if (ips[i]->family && ips[i]->family != family)
			return weft_fail(error, EINVAL,
					 "%s is not an IPv%u address, as the rest are",
					 weft_ip_text(ips[i]).s, family);
	if (!weft_ip_is_unicast(&side->address) || !weft_ip_is_unicast(&side->dut) ||
	    weft_ip_equal(&side->address, &side->dut))
		return weft_fail(error, EINVAL,
				 "the tester (%s) and the device (%s) need a unicast address each",
				 weft_ip_text(&side->address).s, weft_ip_text(&side->dut).s);
	if (side->network.length > weft_family_bits(family))
		return weft_fail(error, EINVAL, "the network's prefix is too long");
	if (side->vlan >= RTE_ETHER_MAX_VLAN_ID)
		return weft_fail(error, EINVAL, "VLAN %u is not from 1 to 4094", side->vlan);
	return weft_port_check_device(side->device, error);
}

static int complete_sides(struct weft_rfc2544_config *settings, struct weft_error *error)
{
	struct weft_rfc2544_side *sides[] = {&settings->left, &settings->right};

	for (unsigned side = 0; side < WEFT_SIDES; side++)
		settings->ipv6 |= sides[side]->address.family == WEFT_IP6;
	for (unsigned side = 0; side < WEFT_SIDES; side++)
		if (!sides[side]->address.family)
			sides[side]->address = default_addresses[settings->ipv6][side];

	const unsigned family = settings->ipv6 ? WEFT_IP6 : WEFT_IP4;
	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		struct weft_rfc2544_side *own = sides[side];

		if (!own->dut.family && settings->bridge) {
			own->dut = sides[!side]->address;
		} else if (!own->dut.family) {
			own->dut = own->address;
			own->dut.bytes[weft_family_bits(family) / 8 - 1] = 1;
		}

		const int result = check_side(own, family, error);
		if (result) {
			weft_error_prefix(error, "%s port", weft_side_name(side));
			return result;
		}
	}
	if (strcmp(settings->left.device, settings->right.device) == 0)
		return weft_fail(error, EINVAL,
				 "left and right are both '%s'; two ports are needed",
				 settings->left.device);
	return 0;
}

static int complete_sizes(struct weft_rfc2544_config *settings, struct weft_error *error)
{
	const unsigned smallest = weft_smallest_size(settings);
	unsigned *sizes = settings->sizes;

	if (!sizes[0]) {
		memset(settings->sizes, 0, sizeof(settings->sizes));
		memcpy(sizes, rfc_sizes, sizeof(rfc_sizes));
		sizes[0] = smallest;
	}
	for (unsigned i = 0; i < WEFT_RFC2544_MAX_SIZES && sizes[i]; i++) {
		if (sizes[i] != WEFT_RFC2544_IMIX &&
		    (sizes[i] < smallest || sizes[i] > WEFT_MAX_FRAME))
			return weft_fail(error, EINVAL,
					 "frame size %u is not from %u to %u bytes, with the FCS%s",
					 sizes[i], smallest, WEFT_MAX_FRAME,
					 settings->ipv6
						 ? "; IPv6 needs that much for a sequence number"
						 : "");
		for (unsigned earlier = 0; earlier < i; earlier++)
			if (sizes[earlier] == sizes[i])
				return weft_fail(error, EINVAL, "a frame size is given twice");
	}
	return 0;
}

static int check_ranges(const struct weft_rfc2544_config *config, struct weft_error *error)
{
	const struct {
		const char *name, *unit;
		double value, least, most;
	} ranges[] = {
		{"line rate", " Mbit/s", config->line_rate / 1e6, 0.1, 1e7},
		{"duration", " s", config->duration, 0.01, 86400},
		{"drain time", " s", config->drain, 0.001, 3600},
		{"reset timeout", " s", config->reset_timeout, 1, 86400},
		{"resolution", "%", config->resolution * 100, 0.001, 50},
		{"loss tolerance", "%", config->loss_tolerance * 100, 0, 50},
		{"number of repeats", "", config->repeats, 1, 1000},
		{"number of flows", "", config->flows, 1, WEFT_MAX_FLOWS},
		{"number of connections", "", config->connections, 1, WEFT_MAX_CONNECTIONS},
		{"connection timeout", " s", config->connection_timeout, 0.1, 86400},
	};

	for (unsigned i = 0; i < RTE_DIM(ranges); i++) {
		const double value = ranges[i].value;

		if (value != 0 && !(value >= ranges[i].least && value <= ranges[i].most))
			return weft_fail(error, EINVAL,
					 "the %s, %.10g%s, is not from %.10g to %.10g%s",
					 ranges[i].name, value, ranges[i].unit, ranges[i].least,
					 ranges[i].most, ranges[i].unit);
	}
	if (config->tests & ~ALL_TESTS)
		return weft_fail(error, EINVAL, "unknown tests 0x%x", config->tests & ~ALL_TESTS);
	if (config->title && !is_text(config->title))
		return weft_fail(error, EINVAL, "the title is not UTF-8");
	return 0;
}

static int check_stateful(const struct weft_rfc2544_config *settings, struct weft_error *error)
{
	const bool empties = settings->flush || settings->connection_timeout;
	const unsigned most = weft_connections_most(settings->ipv6);

	if (!settings->connections && settings->tests & WEFT_CONNECTION_TESTS)
		return weft_fail(error, EINVAL,
				 "connection-rate and capacity need a number of connections");
	if (!settings->connections && empties)
		return weft_fail(
			error, EINVAL,
			"a flush command or a connection timeout needs a number of connections");
	if (!settings->connections)
		return 0;
	if (settings->connections > most)
		return weft_fail(error, EINVAL, "this machine has memory for only %u connections",
				 most);
	if (settings->flows > 1)
		return weft_fail(error, EINVAL,
				 "each connection is a flow; give connections or flows, not both");
	if (settings->tests & WEFT_RFC2544_RESET)
		return weft_fail(error, EINVAL,
				 "a reset cannot be timed with connections, because it ends them");
	if (settings->tests & WEFT_CONNECTION_TESTS && !empties)
		return weft_fail(
			error, EINVAL,
			"connection-rate and capacity must empty the device's table; give a flush command or its connection timeout, or choose other tests");
	return 0;
}

int weft_settings_complete(const struct weft_rfc2544_config *config,
			   struct weft_rfc2544_config *settings, struct weft_error *error)
{
	*settings = *config;
	if (!settings->tests && settings->connections)
		settings->tests = WEFT_RFC2544_LATENCY | WEFT_CONNECTION_TESTS;
	if (!settings->tests)
		settings->tests = WEFT_RFC2544_RECOVERY - 1;
	if (settings->tests & NEED_THROUGHPUT)
		settings->tests |= WEFT_RFC2544_THROUGHPUT;
	if (!settings->duration)
		settings->duration = RFC_DURATION;
	if (!settings->drain)
		settings->drain = fmin(2, fmax(0.2, settings->duration / 4));
	if (!settings->reset_timeout)
		settings->reset_timeout = fmax(30, 10 * fmin(settings->duration, RFC_DURATION));
	if (!settings->resolution)
		settings->resolution = 0.005;
	if (!settings->flows)
		settings->flows = 1;

	int result = check_ranges(config, error);
	if (!result)
		result = complete_sides(settings, error);
	if (!result)
		result = check_stateful(settings, error);
	return result ? result : complete_sizes(settings, error);
}

int weft_rfc2544_check(const struct weft_rfc2544_config *config, struct weft_error *error)
{
	struct weft_rfc2544_config settings;

	return weft_settings_complete(config, &settings, error);
}

/* The numbers are those of RFC 2544 sections 23 and 26, which leaves recovery's repeats open. */
struct weft_plan weft_settings_plan(const struct weft_rfc2544_config *settings)
{
	const double duration = settings->duration, scale = fmin(1, duration / RFC_DURATION);
	const unsigned repeats = settings->repeats;

	return (struct weft_plan){
		.search = fmin(duration, fmax(1, duration / 20)),
		.latency = 2 * duration,
		.burst = fmin(duration, 2),
		.rest = 5 * scale,
		.learn = fmax(0.02, 2 * scale),
		.linger = fmin(settings->drain, fmax(0.02, 2 * scale)),
		.steady = fmax(1, 10 * scale),
		.opening = fmin(duration, fmax(0.25, scale)),
		.throughput_repeats = repeats ? repeats : 1,
		.latency_repeats = repeats ? repeats : ceil(20 * scale),
		.burst_repeats = repeats ? repeats : ceil(50 * scale),
		.recovery_repeats = repeats ? repeats : ceil(3 * scale),
	};
}
