/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Bridges a port into a VXLAN segment. The file of commands sets up that port and the underlay,
 * which is routed as by weft-l3fwd; weftctl works too.
 *
 *	vxlan-gateway [EAL options] -- FILE ACCESS-PORT VNI PEER...
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <rte_eal.h>

#include "gateway.h"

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

static void write_log(void *context, enum weft_log_level level, const char *line)
{
	warnx("%s", line);
}

static void read_segment(struct gateway *gateway, const char *vni, char **peers)
{
	struct weft_error error;
	char *end;
	const unsigned long number = strtoul(vni, &end, 10);

	if (*end || end == vni || number > MAX_VNI)
		errx(2, "'%s' is not a VNI; expected 0 to %d", vni, MAX_VNI);
	gateway->vni = number;
	while (*peers) {
		if (gateway->peer_count == MAX_PEERS)
			errx(2, "too many peers; expected at most %d", MAX_PEERS);
		if (weft_ip_parse(*peers++, &gateway->peers[gateway->peer_count++], &error))
			errx(2, "%s", error.message);
	}
}

int main(int argc, char **argv)
{
	static struct gateway gateway;
	int own = 1;

	while (own < argc && strcmp(argv[own++], "--") != 0)
		;
	if (argc - own < 4)
		errx(2, "expected: [EAL options] -- FILE ACCESS-PORT VNI PEER...");
	read_segment(&gateway, argv[own + 2], argv + own + 3);

	const struct weft_config config = {.log.write = write_log};
	const struct weft_request configuration = {.file = argv[own]};
	struct weft_control *control;
	struct weft_error error;

	if (weft_create(&config, &weft, &error) ||
	    weft_control_create(weft, NULL, &control, &error) ||
	    weft_control_run(control, &configuration, &error) ||
	    gateway_attach(&gateway, weft, argv[own + 1], &error) ||
	    weft_eal_init(argc, argv, false, &error) || weft_start(weft, &error) ||
	    weft_control_start(control, &error) || weft_control_listen(control, NULL, &error))
		errx(1, "%s", error.message);

	on_signals(interrupt);
	fputs("ready\n", stderr);
	weft_run(weft);

	on_signals(SIG_IGN);
	weft_control_destroy(control);
	if (weft_stop(weft, &error))
		errx(1, "%s", error.message);
	weft_destroy(weft);
	return rte_eal_cleanup();
}
