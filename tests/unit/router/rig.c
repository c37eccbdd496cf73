/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "core/core.h"
#include "iface/net.h"

enum {
	RING_SIZE = 2048,
	SEGMENT_SIZE = 2048,
	PATIENCE_TURNS = 120000,
};

static struct rte_mempool *pool;

int rig_eal(void **state)
{
	char *argv[] = {"test",
			"--no-pci",
			"--no-huge",
			"--no-shconf",
			"--no-telemetry",
			"--log-level=*:warning",
			"-m",
			"512"};
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	assert_ok(weft_eal_init(RTE_DIM(argv), argv, false, &error));
	sched_setaffinity(0, sizeof(cpus), &cpus); /* tests run side by side */
	pool = rte_pktmbuf_pool_create("fed", RING_SIZE - 1, 0, 0,
				       RTE_PKTMBUF_HEADROOM + SEGMENT_SIZE, 0);
	return !pool;
}

int rig_eal_end(void **state)
{
	rte_mempool_free(pool);
	return rte_eal_cleanup();
}

static int run(struct rig *rig, const char *line, struct weft_error *error)
{
	return weft_control_run(rig->control, &(struct weft_request){.line = line}, error);
}

void rig_run(struct rig *rig, const char *format, ...)
{
	char line[512];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	assert_ok(run(rig, line, &error));
}

char *rig_ask(struct rig *rig, const char *command)
{
	char *text;
	size_t size;
	const struct weft_request request = {command, .output = open_memstream(&text, &size)};

	assert_ok(weft_control_run(rig->control, &request, &error));
	fclose(request.output);
	return text;
}

void rig_refuse(struct rig *rig, const char *command, const char *part)
{
	struct weft_error error = {0};

	if (run(rig, command, &error) == 0 || !strstr(error.message, part))
		fail_msg("'%s' gave '%s'; expected '%s'", command, error.message, part);
}

static struct rte_ring *make_ring(void)
{
	static unsigned made;
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "ring%u", made++);

	struct rte_ring *ring = rte_ring_create(name, RING_SIZE, 0, 0);
	assert_non_null(ring);
	return ring;
}

static void add_port(struct rig *rig, unsigned n, unsigned mtu)
{
	struct rte_eth_dev_info info;

	rig->rx[n] = make_ring();
	rig->tx[n] = make_ring();

	const int ethdev = rte_eth_from_rings(rig->rx[n]->name, &rig->rx[n], 1, &rig->tx[n], 1, 0);
	assert_true(ethdev >= 0);
	assert_int_equal(rte_eth_dev_info_get(ethdev, &info), 0);
	rig->devices[n] = info.device;
	rig_run(rig, "port add p%u %d mac 02:00:00:00:01:0%u mtu %u", n, ethdev, n, mtu ?: 1500);
	rig_run(rig, "address add 198.18.%u.1/24 dev p%u", n, n);
	rig_run(rig, "address add 2001:2:0:%u::1/64 dev p%u", n, n);
	rig_run(rig, "neighbor add 198.18.%u.9 lladdr 02:00:00:00:09:0%u dev p%u", n, n, n);
	rig_run(rig, "neighbor add 2001:2:0:%u::9 lladdr 02:00:00:00:09:0%u dev p%u", n, n, n);
}

struct rig *rig_open(struct rig_options options)
{
	const struct weft_config config = {
		.portable = options.portable, .attached_workers = 1, .kept_mbufs = MAX_SENT};
	struct rig *rig = calloc(1, sizeof(*rig));

	assert_non_null(rig);
	rig->sent = malloc(MAX_SENT * sizeof(*rig->sent));
	assert_non_null(rig->sent);
	assert_ok(weft_create(&config, &rig->weft, &error));
	if (options.hash_seed)
		rig->weft->pipeline->hash_seed = rig->weft->net->hash_seed = options.hash_seed;
	if (options.module)
		assert_ok(weft_module_add(rig->weft, options.module, &error));
	assert_ok(weft_control_create(rig->weft, NULL, &rig->control, &error));
	for (unsigned n = 0; n < PORTS; n++)
		add_port(rig, n, options.mtu[n]);
	rig_run(rig, "neighbor announce off"); /* Otherwise time would decide what else is sent. */
	weft_icmp_rate_set(rig->weft, 1000000000);
	assert_ok(weft_start(rig->weft, &error));
	assert_ok(weft_worker_attach(rig->weft, &rig->worker, &error));
	return rig;
}

static void collect(struct rig *rig, unsigned port)
{
	struct rte_mbuf *mbuf;

	while (rte_ring_dequeue(rig->tx[port], (void **)&mbuf) == 0) {
		struct frame *frame = &rig->sent[rig->sent_count];

		assert_in_range(rig->sent_count++, 0, MAX_SENT - 1);
		assert_null(mbuf->next);
		assert_int_equal(mbuf->data_len, mbuf->pkt_len);
		assert_in_range(mbuf->pkt_len, 60, sizeof(frame->bytes));
		frame->port = port;
		frame->length = mbuf->pkt_len;
		memcpy(frame->bytes, rte_pktmbuf_mtod(mbuf, void *), mbuf->pkt_len);
		rte_pktmbuf_free(mbuf);
	}
}

void rig_stop(struct rig *rig)
{
	weft_worker_detach(rig->weft, rig->worker);
	rig->worker = NULL;
	for (unsigned port = 0; port < PORTS; port++)
		collect(rig, port);
	weft_control_destroy(rig->control);
	assert_ok(weft_stop(rig->weft, &error));
}

void rig_close(struct rig *rig)
{
	if (rig->worker) {
		rig_poll(rig);
		rig_stop(rig);
	}

	const struct weft_totals totals = rig_totals(rig);
	assert_int_equal(totals.held, 0);
	assert_int_equal(totals.received + totals.generated,
			 totals.sent + totals.delivered + totals.merged + totals.dropped);
	assert_true(rte_mempool_full(pool));
	weft_destroy(rig->weft);
	for (unsigned n = 0; n < PORTS; n++) {
		assert_int_equal(rte_dev_remove(rig->devices[n]), 0);
		rte_ring_free(rig->rx[n]);
		rte_ring_free(rig->tx[n]);
	}
	free(rig->sent);
	free(rig);
}

void rig_feed(struct rig *rig, const struct frame *frame, const unsigned *splits)
{
	struct rte_mbuf *first = NULL;

	for (unsigned done = 0; !first || done < frame->length;) {
		const unsigned most = splits && *splits ? *splits++ : SEGMENT_SIZE;
		const unsigned size = RTE_MIN(most, frame->length - done);
		struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);

		assert_non_null(segment);
		memcpy(rte_pktmbuf_append(segment, size), frame->bytes + done, size);
		if (first)
			assert_int_equal(rte_pktmbuf_chain(first, segment), 0);
		first = first ?: segment;
		done += size;
	}
	assert_int_equal(rte_ring_enqueue(rig->rx[frame->port], first), 0);
}

void rig_inject(struct rig *rig, enum weft_entry entry, unsigned port, const struct frame *frame)
{
	const unsigned skipped = entry == WEFT_ENTRY_ROUTE ? L3 : 0;
	struct weft_batch *batch = weft_worker_batch(rig->worker);
	struct rte_mbuf *mbuf = weft_alloc(batch);

	assert_non_null(mbuf);
	memcpy(rte_pktmbuf_append(mbuf, frame->length - skipped), frame->bytes + skipped,
	       frame->length - skipped);
	weft_inject(batch, entry, port, mbuf);
}

struct rte_mbuf *rig_hoard(struct rig *rig, unsigned spared)
{
	struct weft_batch *batch = weft_worker_batch(rig->worker);
	struct rte_mbuf *hoard = NULL;

	for (struct rte_mbuf *mbuf; (mbuf = weft_alloc(batch)); hoard = mbuf)
		mbuf->next = hoard;
	for (struct rte_mbuf *mbuf; spared-- && (mbuf = hoard);) {
		hoard = mbuf->next;
		mbuf->next = NULL;
		rte_pktmbuf_free(mbuf);
	}
	return hoard;
}

static void poll_on(struct rig *rig)
{
	for (unsigned round = 0, waiting = 1; waiting; round++) {
		if (round > 100) /* the worker gets its queues from another thread */
			usleep(1000);
		assert_in_range(round, 0, PATIENCE_TURNS);
		waiting = weft_worker_poll(rig->worker);
		for (unsigned port = 0; port < PORTS; port++)
			waiting += rte_ring_count(rig->rx[port]);
	}
	for (unsigned port = 0; port < PORTS; port++)
		collect(rig, port);
}

unsigned rig_poll(struct rig *rig)
{
	rig->sent_count = 0;
	poll_on(rig);
	return rig->sent_count;
}

void rig_wait(struct rig *rig, unsigned turn, const char *what)
{
	if (turn > PATIENCE_TURNS)
		fail_msg("it never came true that %s", what);
	usleep(1000);
	poll_on(rig);
}

unsigned rig_exchange(struct rig *rig, const struct frame *frame)
{
	rig_feed(rig, frame, NULL);
	return rig_poll(rig);
}

const struct frame *rig_answer(struct rig *rig, const struct frame *frame)
{
	assert_int_equal(rig_exchange(rig, frame), 1);
	return rig->sent;
}

static int find_reason(const struct weft_drop_stats *stats, void *context)
{
	struct weft_drop_stats *wanted = context;

	wanted->packets = stats->packets;
	return strcmp(stats->reason, wanted->reason) == 0;
}

uint64_t rig_drops(struct rig *rig, const char *reason)
{
	struct weft_drop_stats wanted = {reason};

	assert_true(weft_drop_walk(rig->weft, WEFT_ALL_WORKERS, find_reason, &wanted));
	return wanted.packets;
}

struct weft_totals rig_totals(struct rig *rig)
{
	struct weft_totals totals;

	weft_totals_get(rig->weft, &totals);
	return totals;
}
