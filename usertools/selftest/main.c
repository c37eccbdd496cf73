/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * weft-selftest EAL-OPTIONS -- DEVICE DEVICE
 *
 * Tries two ports that a cable joins, and prints a line for each check. `weft-setup selftest`
 * runs it, and adds a description of the machine.
 */
#include <stdlib.h>

#include <rte_version.h>
#include <weft/engine.h>

#include "checks.h"

struct check {
	const char *name;
	struct result (*run)(const struct direction *way);
	bool vital; /* If it fails, the later checks would only fail too. */
};

/* Interrupts come before steering, which may make the port hand its frames over in software. */
static const struct check first_checks[] = {
	{"link", check_link, true},
	{"unicast", check_unicast},
	{"second MAC", check_secondary_mac},
	{"multicast", check_multicast},
	{"VLAN", check_vlans},
	{"jumbo", check_jumbo},
	{"RSS", check_rss},
	{"interrupts", check_interrupts},
	{"steering", check_steering},
	{NULL},
};

static const struct check checks_after_restart[] = {
	{"restart", check_link, true},
	{"rate", check_rate},
	{NULL},
};

static void print_notice(void *context, enum weft_log_level level, const char *line)
{
	printf("notice: %s\n", line);
}

static void print_port(struct weft_port *port)
{
	struct weft_port_info info;
	char firmware[64];

	weft_port_describe(port, &info);
	if (rte_eth_dev_fw_version_get(port->ethdev, firmware, sizeof(firmware)) != 0)
		snprintf(firmware, sizeof(firmware), "unknown");
	printf("%s: %s, driver %s (%s), firmware %s, node %d\n", info.config.name,
	       info.config.device, info.driver, info.pmd, firmware, info.numa_node);
	printf("   RX path %s, TX path %s; %" PRIu64 " missed, %" PRIu64 " RX errors, %" PRIu64
	       " TX errors\n",
	       info.rx_path, info.tx_path, info.rx_missed, info.rx_errors, info.tx_errors);
}

/* Adds to `failures`. Returns whether the test can go on. */
static bool run_checks(struct cable *cable, const struct check *checks, unsigned *failures)
{
	static const char *const words[] = {
		[PASSED] = "ok", [LACKING] = "n/a", [FAILED] = "FAILED"};
	bool alive = true;

	for (const struct check *check = checks; check->name && alive; check++) {
		for (unsigned i = 0; i < 2; i++) {
			const struct direction way = {cable, &cable->ports[i], &cable->ports[!i]};
			const struct result result = check->run(&way);

			printf("%-10s  %s to %s  %-6s  %s\n", check->name, way.from->config.name,
			       way.to->config.name, words[result.verdict], result.detail);
			*failures += result.verdict == FAILED;
			alive &= result.verdict != FAILED || !check->vital;
		}
	}
	return alive;
}

static unsigned fail(const char *step, const struct weft_error *error)
{
	printf("%-10s  %-6s  FAILED  %s\n", step, "", error->message);
	return 1;
}

/* Returns the number of failures. */
static unsigned test(struct cable *cable, char *const devices[2])
{
	static const struct weft_log log = {print_notice};
	struct weft_error error;
	unsigned failures = 0;

	if (cable_open(cable, devices, &log, &error) != 0)
		return fail("start", &error);
	if (run_checks(cable, first_checks, &failures)) {
		if (cable_restart(cable, &error) != 0)
			failures += fail("restart", &error);
		else
			run_checks(cable, checks_after_restart, &failures);
	}
	putchar('\n');
	for (unsigned i = 0; i < 2; i++)
		print_port(&cable->ports[i]);
	return failures;
}

int main(int argc, char **argv)
{
	static struct cable cable;
	struct weft_error error;

	if (argc < 4 || strcmp(argv[argc - 3], "--") != 0) {
		fputs("usage: weft-selftest EAL-OPTIONS -- DEVICE DEVICE\n"
		      "Run it through `weft-setup selftest`.\n",
		      stderr);
		return 2;
	}
	/* If a PMD crashes, the report must still show how far the test got. */
	setlinebuf(stdout);
	printf("Weft %s, %s\n\n", weft_version(), rte_version());
	if (weft_eal_init(argc, argv, false, &error) != 0)
		return fail("start", &error);

	unsigned failures = test(&cable, argv + argc - 2);
	if (cable_close(&cable, &error) != 0)
		failures += fail("stop", &error);
	rte_eal_cleanup();
	if (failures)
		printf("\n%u check%s failed\n", failures, failures == 1 ? "" : "s");
	else
		puts("\nno check failed");
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
