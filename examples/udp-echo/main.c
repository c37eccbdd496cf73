/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The echo service of RFC 862, in an application that has its own EAL and its own loop on each
 * lcore:
 *
 *	udp-echo [EAL options] -- DEVICE ADDRESS/LENGTH...
 *
 * As in any DPDK program, the EAL probes every device unless it is given -a or --no-pci.
 */
#include <err.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_launch.h>
#include <rte_lcore.h>

#include <weft/weft.h>

#define ECHO_PORT 7

static atomic_bool stopping;
static int loop_reason;

/* Each worker writes only its own, so these need no lock. */
static struct {
	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t bytes;
} seen[WEFT_MAX_WORKERS];

static void stop(int number)
{
	stopping = true;
}

static void count_bytes(const struct weft_batch *batch, weft_lanes lanes, void *context)
{
	weft_for_each_lane(lane, lanes)
		seen[batch->worker].bytes += batch->length[lane];
}

static void echo(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	weft_for_each_lane(lane, lanes) {
		const struct weft_datagram received = weft_datagram_of(batch, lane);
		const struct weft_datagram answer = weft_datagram_answer(&received);

		/* Two services would answer each other for ever. */
		if (received.source_port < IPPORT_RESERVED)
			weft_drop(batch, (weft_lanes)1 << lane, loop_reason);
		else
			weft_send(batch, &answer, weft_datagram_take(batch, lane));
	}
}

static int add_service(struct weft *weft, struct weft_error *error)
{
	const struct weft_endpoint endpoint = {
		.name = "echo", .protocol = IPPROTO_UDP, .port = ECHO_PORT, .receive = echo};
	const struct weft_stage meter = {.name = "meter", .tap = count_bytes};

	loop_reason = weft_drop_reason(weft, "echo-loop", "it came from another service", error);
	return loop_reason < 0 || weft_endpoint_add(weft, &endpoint, error) ||
	       weft_stage_attach(weft, WEFT_HOOK_LOCAL, NULL, &meter, error);
}

static int add_port(struct weft *weft, const char *device, char **addresses,
		    struct weft_error *error)
{
	struct weft_port_config port = {.name = "p0"};
	struct weft_address address = {.dev = port.name};

	snprintf(port.device, sizeof(port.device), "%s", device);

	int status = weft_port_add(weft, &port, error);
	while (*addresses && !status)
		status = weft_prefix_parse(*addresses++, &address.prefix, error) ||
			 weft_address_add(weft, &address, error);
	return status;
}

static int loop(void *weft)
{
	struct weft_worker *worker;
	struct weft_error error;

	if (weft_worker_attach(weft, &worker, &error))
		errx(1, "%s", error.message);
	while (!stopping) {
		weft_worker_poll(worker);
		/* The application's other work goes here. */
	}
	weft_worker_detach(weft, worker);
	return 0;
}

int main(int argc, char **argv)
{
	const int used = rte_eal_init(argc, argv);

	if (used < 0)
		errx(1, "the EAL did not start: %s", rte_strerror(rte_errno));
	if (argc - used < 3)
		errx(2, "expected: [EAL options] -- DEVICE ADDRESS/LENGTH...");

	const struct weft_config config = {.attached_workers = rte_lcore_count()};
	struct weft_error error;
	struct weft *weft;

	if (weft_create(&config, &weft, &error) || add_service(weft, &error) ||
	    add_port(weft, argv[used + 1], argv + used + 2, &error) || weft_start(weft, &error))
		errx(1, "%s", error.message);

	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	fputs("ready\n", stderr);
	rte_eal_mp_remote_launch(loop, weft, CALL_MAIN);
	rte_eal_mp_wait_lcore();

	for (unsigned worker = 0; worker < config.attached_workers; worker++)
		printf("worker %u: %" PRIu64 " bytes\n", worker, seen[worker].bytes);
	if (weft_stop(weft, &error))
		errx(1, "%s", error.message);
	weft_destroy(weft);
	return rte_eal_cleanup();
}
