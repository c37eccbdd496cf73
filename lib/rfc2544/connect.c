/* SPDX-License-Identifier: BSD-3-Clause */
/* This file checks that the device under test can be reached, and says why if it cannot. */
#include <math.h>

#include "base/addr.h"
#include "rfc2544/stateful.h"

#define RETRY_SECONDS 0.1
#define LINK_SECONDS 8 /* 10GBASE-T takes several seconds to negotiate. */
#define RESOLVE_SECONDS 3
#define PROBE_FPS 100
#define PROBE_FRAMES 10
#define PROBE_DRAIN_SECONDS 2

int weft_tester_wait(struct weft_tester *tester, double seconds)
{
	const uint64_t end = weft_tester_now(tester) + (uint64_t)(seconds * WEFT_SECOND);
	struct weft_receiver receivers[WEFT_SIDES] = {{&tester->hosts[WEFT_LEFT]},
						      {&tester->hosts[WEFT_RIGHT]}};

	for (;;) {
		for (unsigned side = 0; side < WEFT_SIDES; side++) {
			weft_receiver_poll(&receivers[side]);
			weft_host_flush(&tester->hosts[side]);
		}

		const uint64_t now = weft_tester_now(tester);
		const int result = weft_tester_tick(tester, now);
		if (result || now >= end)
			return result;
	}
}

static int check_links(struct weft_tester *tester)
{
	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		struct weft_rig_link link;

		tester->rig->inspect(tester->rig, side, &link);
		if (!link.up)
			return weft_fail(
				tester->error, ENETDOWN,
				"the %s link (%s) is down; check the cable, and that the device's port is up",
				weft_side_name(side), tester->hosts[side].config.device);
	}
	return 0;
}

static int check_resolved(struct weft_tester *tester, unsigned side)
{
	const struct weft_host *host = &tester->hosts[side];
	const char *protocol = tester->settings.ipv6 ? "neighbour discovery" : "ARP";

	if (!weft_mac_is_zero(&host->config.dut_mac))
		return 0;
	if (tester->settings.bridge)
		return weft_fail(
			tester->error, EHOSTUNREACH,
			"%s from the %s port (%s) is not answered by the other; check that the device bridges the two",
			protocol, weft_side_name(side), host->config.device);
	return weft_fail(
		tester->error, EHOSTUNREACH,
		"the device does not answer %s for %s on the %s port (%s), where %s; check %s, or give its MAC address",
		protocol, weft_ip_text(&host->config.dut).s, weft_side_name(side),
		host->config.device,
		host->heard ? "other frames do arrive" : "nothing arrives at all",
		host->heard ? "its address and VLAN, and that left and right are not swapped"
			    : "that the link is up and that the device has this address");
}

/* A side that only receives need not know the device. */
static int solicit(struct weft_tester *tester)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	const unsigned senders = settings->connections ? WEFT_SIDES : weft_directions(settings);
	int result = 0;

	for (unsigned side = 0; side < WEFT_SIDES; side++)
		weft_host_solicit(&tester->hosts[side]);
	for (unsigned side = 0; side < senders && !result; side++)
		result = check_resolved(tester, side);
	return result;
}

static int retry(struct weft_tester *tester, int (*check)(struct weft_tester *), double seconds)
{
	for (unsigned tries = seconds / RETRY_SECONDS;; tries--) {
		int result = check(tester);

		if (!result || !tries)
			return result;
		result = weft_tester_wait(tester, RETRY_SECONDS);
		if (result)
			return result;
	}
}

int weft_tester_connect(struct weft_tester *tester)
{
	snprintf(tester->activity, sizeof(tester->activity), "waiting for the links");

	const int result = retry(tester, check_links, LINK_SECONDS);
	if (result)
		return result;
	snprintf(tester->activity, sizeof(tester->activity), "looking for the device");
	return retry(tester, solicit, RESOLVE_SECONDS);
}

static int explain_silence(struct weft_tester *tester, const struct weft_trial *trial,
			   unsigned side)
{
	const struct weft_path *path = &trial->paths[side];
	const struct weft_rfc2544_side *to = &tester->hosts[!side].config;
	const struct weft_addr_text target =
		to->network.ip.family ? weft_prefix_text(&to->network) : weft_ip_text(&to->address);
	const unsigned mtu = trial->size - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;
	const int result = check_links(tester);

	if (result)
		return result;
	if (!path->sent)
		weft_error_set(
			tester->error, -ENETDOWN,
			"the port refuses them; check that its interface is up and has an MTU of %u",
			RTE_MAX(mtu, (unsigned)RTE_ETHER_MTU));
	else if (path->corrupted && tester->settings.connections)
		weft_error_set(
			tester->error, -EBADMSG,
			"they arrive cut short, or with a wrong checksum, address or port; check the MTUs and the NAT");
	else if (path->corrupted)
		weft_error_set(
			tester->error, -EBADMSG,
			"they arrive changed or cut short; check the MTUs, and test a NAT with a number of connections");
	else if (path->returned)
		weft_error_set(
			tester->error, -EHOSTUNREACH,
			"they come back to the port that sent them; check the device's routes");
	else if (trial->size > weft_smallest_size(&tester->settings))
		weft_error_set(tester->error, -EMSGSIZE,
			       "smaller ones do; the device and its links need an MTU of %u", mtu);
	else if (trial->phase == WEFT_TRIAL_VALIDATE)
		weft_error_set(
			tester->error, -EHOSTUNREACH,
			"they are answers to frames that did get through; check that the device lets answers in, and has a route to %s",
			target.s);
	else if (trial->phase == WEFT_TRIAL_OPEN)
		weft_error_set(
			tester->error, -EHOSTUNREACH,
			"check that the device is running, has its inside on the left, has room for connections, and has a route to %s",
			target.s);
	else if (check_resolved(tester, !side) == 0)
		weft_error_set(tester->error, -EHOSTUNREACH,
			       "check that the device is running, forwards, and has a route to %s",
			       target.s);
	weft_error_prefix(tester->error, "no %u-byte frame gets from the %s port to the %s",
			  trial->size, weft_side_name(side), weft_side_name(!side));
	return tester->error->code;
}

static struct weft_trial probe_trial(const struct weft_tester *tester, unsigned size,
				     enum weft_trial_phase phase)
{
	const bool stateful = phase != WEFT_TRIAL_TRAFFIC;
	const double frames = stateful ? tester->connections.count : PROBE_FRAMES;

	return (struct weft_trial){WEFT_GOAL_DELAY,
				   size,
				   {PROBE_FPS, frames / PROBE_FPS, .patient = stateful},
				   .phase = phase};
}

static int probe_phase(struct weft_tester *tester, unsigned size, enum weft_trial_phase phase)
{
	struct weft_trial trial = probe_trial(tester, size, phase);
	double drain = tester->settings.drain;

	tester->settings.drain = fmax(drain, PROBE_DRAIN_SECONDS);

	int result = weft_trial_run(tester, &trial);
	for (unsigned side = 0; side < WEFT_SIDES && !result; side++) {
		/* Frames that are only slow must not be taken for lost. */
		drain = fmax(drain, 2 * trial.paths[side].delays.min);
		if (weft_side_sends(&tester->settings, phase, side) && !trial.paths[side].received)
			result = explain_silence(tester, &trial, side);
	}
	tester->settings.drain = drain;
	return result;
}

static int probe_size(struct weft_tester *tester, unsigned size)
{
	if (!tester->settings.connections)
		return probe_phase(tester, size, WEFT_TRIAL_TRAFFIC);

	int result = weft_stateful_draw(tester,
					RTE_MIN(tester->settings.connections, 1U * PROBE_FRAMES));
	if (!result)
		result = probe_phase(tester, size, WEFT_TRIAL_OPEN);
	if (result)
		return result;
	weft_connections_prune(&tester->connections);
	tester->translated = weft_connections_translated(&tester->connections);
	return probe_phase(tester, size, WEFT_TRIAL_VALIDATE);
}

/*
 * A device that has just come up may answer before it forwards. And a sender that loses its core
 * for the length of a probe sends nothing.
 */
static int probe_or_retry(struct weft_tester *tester, unsigned size)
{
	const int result = probe_size(tester, size);

	return result == -EHOSTUNREACH || result == -ENETDOWN ? probe_size(tester, size) : result;
}

int weft_tester_probe(struct weft_tester *tester, unsigned size)
{
	const unsigned smallest = weft_smallest_size(&tester->settings);
	int result = weft_stateful_empty(tester);

	if (!result)
		result = probe_or_retry(tester, smallest);
	return result || size == smallest ? result : probe_or_retry(tester, size);
}

/*
 * Checks that the device's table of connections can be emptied. If it cannot, the validation would
 * prove nothing, and phase 1 would open nothing new.
 */
int weft_tester_probe_state(struct weft_tester *tester)
{
	struct weft_trial trial =
		probe_trial(tester, weft_smallest_size(&tester->settings), WEFT_TRIAL_VALIDATE);

	snprintf(tester->activity, sizeof(tester->activity),
		 "checking that the table can be emptied");

	int result = weft_stateful_empty(tester);
	if (!result)
		result = weft_trial_rest(tester);
	if (!result)
		result = weft_trial_run(tester, &trial);
	if (result || !trial.received)
		return result;
	return weft_fail(
		tester->error, EPROTO,
		"answers still get in after the device's table should have been emptied; check %s, and that the device refuses frames from the right that belong to no connection",
		tester->settings.flush ? "the flush command" : "its timeout");
}
