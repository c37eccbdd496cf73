/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The least that makes a router, with ARP, neighbour discovery and ICMP:
 *
 *	forwarder [EAL options] -- DEVICE ADDRESS/LENGTH DEVICE ADDRESS/LENGTH...
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include <rte_eal.h>

#include <weft/weft.h>

static struct weft *weft;

static void interrupt(int number)
{
	weft_interrupt(weft);
}

static void on_signals(void (*handler)(int))
{
	const struct sigaction action = {.sa_handler = handler};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static int add_port(int number, const char *device, const char *prefix, struct weft_error *error)
{
	struct weft_port_config port = {0};
	struct weft_address address = {.dev = port.name};

	snprintf(port.name, sizeof(port.name), "p%d", number);
	snprintf(port.device, sizeof(port.device), "%s", device);
	return weft_prefix_parse(prefix, &address.prefix, error) ||
	       weft_port_add(weft, &port, error) || weft_address_add(weft, &address, error);
}

int main(int argc, char **argv)
{
	struct weft_error error;
	int own = 1;

	while (own < argc && strcmp(argv[own++], "--") != 0)
		;
	if (own == argc || (argc - own) % 2)
		errx(2, "expected: [EAL options] -- DEVICE ADDRESS/LENGTH...");

	if (weft_create(NULL, &weft, &error))
		errx(1, "%s", error.message);
	for (int n = 0; own < argc; n++, own += 2)
		if (add_port(n, argv[own], argv[own + 1], &error))
			errx(1, "%s", error.message);
	if (weft_eal_init(argc, argv, false, &error) || weft_start(weft, &error))
		errx(1, "%s", error.message);

	on_signals(interrupt);
	fputs("ready\n", stderr);
	weft_run(weft);

	on_signals(SIG_IGN);
	weft_destroy(weft);
	return rte_eal_cleanup();
}
