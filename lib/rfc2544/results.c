/* SPDX-License-Identifier: BSD-3-Clause */
/* This file keeps the results as JSON, from which every report is made. */
#include <math.h>
#include <time.h>

#include <rte_version.h>

#include "base/addr.h"
#include "rfc2544/report.h"
#include "rfc2544/tester.h"

#define FORMAT "weft-rfc2544"

static json_t *size_value(unsigned size)
{
	return size == WEFT_RFC2544_IMIX ? json_string("imix") : json_integer(size);
}

static json_t *describe_side(const struct weft_host *host)
{
	const struct weft_rfc2544_side *side = &host->config;
	const struct weft_addr_text dut_mac = weft_mac_text(&side->dut_mac);
	const struct weft_addr_text network = weft_prefix_text(&side->network);
	struct weft_rig_link link;

	host->rig->inspect(host->rig, host->side, &link);
	return json_pack("{ss ss* so* ss ss ss ss* ss* so*}", "device", side->device, "pmd",
			 link.pmd, "link_mbps",
			 link.speed_mbps ? json_integer(link.speed_mbps) : NULL, "mac",
			 weft_mac_text(&host->mac).s, "address", weft_ip_text(&side->address).s,
			 "dut", weft_ip_text(&side->dut).s, "dut_mac",
			 weft_mac_is_zero(&side->dut_mac) ? NULL : dut_mac.s, "network",
			 side->network.ip.family ? network.s : NULL, "vlan",
			 side->vlan ? json_integer(side->vlan) : NULL);
}

/* Returns NULL for a stateless device. */
static json_t *describe_state(const struct weft_tester *tester)
{
	const struct weft_rfc2544_config *settings = &tester->settings;
	const double timeout = settings->connection_timeout;

	if (!settings->connections)
		return NULL;
	return json_pack("{si sb sb so}", "connections", settings->connections, "translated",
			 tester->translated, "flushed", settings->flush != NULL, "timeout",
			 weft_json_real(timeout ? timeout : NAN));
}

static json_t *describe_settings(const struct weft_tester *tester, const char *line_rate_source)
{
	const struct weft_rfc2544_config *settings = &tester->settings;

	return json_pack("{so so sf ss ss si si sb sf sf sf sf sf sf sf sf si so*}", "left",
			 describe_side(&tester->hosts[WEFT_LEFT]), "right",
			 describe_side(&tester->hosts[WEFT_RIGHT]), "line_mbps",
			 settings->line_rate / 1e6, "line_rate_source", line_rate_source,
			 "protocol", settings->ipv6 ? "UDP/IPv6" : "UDP/IPv4", "directions",
			 weft_directions(settings), "flows", settings->flows, "bridge",
			 settings->bridge, "duration", settings->duration, "search_duration",
			 tester->plan.search, "latency_duration", tester->plan.latency,
			 "burst_duration", tester->plan.burst, "drain", settings->drain, "rest",
			 tester->plan.rest, "resolution_percent", 100 * settings->resolution,
			 "loss_tolerance_percent", 100 * settings->loss_tolerance, "lcores",
			 1 + tester->rig->workers, "stateful", describe_state(tester));
}

/* Returns NULL where the kernel gives the CPU no name, as on arm64. */
static json_t *describe_cpu(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256], name[128];
	json_t *cpu = NULL;

	if (!file)
		return NULL;
	while (!cpu && fgets(line, sizeof(line), file))
		if (sscanf(line, "model name : %127[^\n]", name) == 1)
			cpu = json_string(name);
	fclose(file);
	return cpu;
}

int weft_results_begin(struct weft_tester *tester, const char *line_rate_source)
{
	const time_t now = time(NULL);
	char started[32];
	struct tm utc;

	strftime(started, sizeof(started), "%FT%TZ", gmtime_r(&now, &utc));
	tester->results = json_pack(
		"{ss si ss++ so* ss* ss sb so s[]}", "format", FORMAT, "version",
		WEFT_RESULTS_VERSION, "tester", "Weft " WEFT_VERSION, ", ", rte_version(), "cpu",
		describe_cpu(), "title", tester->settings.title, "started", started, "complete",
		false, "settings", describe_settings(tester, line_rate_source), "throughput");
	return tester->results ? 0 : weft_fail_memory(tester->error, "the results");
}

int weft_results_add(struct weft_tester *tester, const char *section, json_t *row)
{
	json_t *entry = json_pack("{so}", "frame_size", size_value(tester->size));

	if (!json_object_get(tester->results, section))
		json_object_set_new(tester->results, section, json_array());

	const bool failed =
		json_object_update(entry, row) != 0 ||
		json_array_append(json_object_get(tester->results, section), entry) != 0;
	json_decref(entry);
	json_decref(row);
	return failed ? weft_fail_memory(tester->error, "the results") : 0;
}

int weft_results_load(const char *text, json_t **results, struct weft_error *error)
{
	json_error_t syntax;
	json_t *all = json_loads(text, 0, &syntax);
	const char *format;
	json_int_t version;
	int result = 0;

	if (!all)
		return weft_fail(error, EINVAL, "not JSON: line %d: %s", syntax.line, syntax.text);
	if (json_unpack(all, "{ss sI}", "format", &format, "version", &version) != 0 ||
	    strcmp(format, FORMAT) != 0 || version < 1)
		result = weft_fail(error, EINVAL, "not results that " FORMAT " wrote");
	else if (version > WEFT_RESULTS_VERSION)
		result = weft_fail(
			error, ENOTSUP,
			"the results are of format version %lld, and this release reads up to %d; use a later Weft",
			version, WEFT_RESULTS_VERSION);
	if (result)
		json_decref(all);
	else
		*results = all;
	return result;
}

static int require_row(const json_t *row, double rate, enum weft_rfc2544_unit unit,
		       struct weft_error *error)
{
	static const struct {
		const char *field, *name;
		double scale;
	} units[] = {
		[WEFT_RFC2544_FPS] = {"fps", " fps", 1},
		[WEFT_RFC2544_BITS] = {"mbps", " Mbit/s", 1e6},
		[WEFT_RFC2544_PERCENT] = {"percent", "% of the line rate", 1},
	};
	const double fps = weft_json_number(row, "fps");
	const double shown = weft_json_number(row, units[unit].field);
	const json_int_t size = json_integer_value(json_object_get(row, "frame_size"));
	char frames[32] = "IMIX";

	/* Line rate is a whole number of frames a second, so it falls short of its bits. */
	if (shown * (unit == WEFT_RFC2544_BITS ? 1 + 1 / fmax(fps, 1) : 1) >=
	    rate / units[unit].scale)
		return 0;
	if (size)
		snprintf(frames, sizeof(frames), "%lld-byte", size);
	return weft_fail(error, ERANGE, "throughput with %s frames is %.10g%s, below %.10g%s",
			 frames, shown, units[unit].name, rate / units[unit].scale,
			 weft_json_flag(row, "tester_limited")
				 ? "; that is the tester's limit, and the device may do more"
				 : "");
}

int weft_rfc2544_require(const char *results, double rate, enum weft_rfc2544_unit unit,
			 struct weft_error *error)
{
	json_t *all, *row;
	size_t index;

	if (unit > WEFT_RFC2544_PERCENT)
		return weft_fail(error, EINVAL, "unknown unit %u", unit);

	int result = weft_results_load(results, &all, error);
	if (result)
		return result;

	const json_t *rows = json_object_get(all, "throughput");
	if (!weft_json_flag(all, "complete") || !json_array_size(rows))
		result = weft_fail(error, ERANGE, "the run did not measure throughput to the end");
	json_array_foreach(rows, index, row)
		if (!result)
			result = require_row(row, rate, unit, error);
	json_decref(all);
	return result;
}
