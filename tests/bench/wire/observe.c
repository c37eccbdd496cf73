/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures from a thread of its own, and writes the report. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "wire.h"

struct totals {
	uint64_t rx, missed, tx, doorbells, checked, wrong, reordered, tsc;
	double cpu_seconds;
	uint64_t latency[BUCKETS];
};

static void snapshot(struct totals *t)
{
	struct rusage use;

	getrusage(RUSAGE_SELF, &use);
	*t = (struct totals){.tsc = rte_rdtsc()};
	t->cpu_seconds = use.ru_utime.tv_sec + use.ru_stime.tv_sec +
			 (use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1e6;
	for (unsigned i = 0; i < PORTS * QUEUES; i++) {
		const volatile struct rxq *rx = ports[i / QUEUES].rx[i % QUEUES];
		const volatile struct txq *tx = ports[i / QUEUES].tx[i % QUEUES];

		if (rx) {
			t->rx += rx->packets;
			t->missed += rx->missed;
		}
		if (!tx)
			continue;
		t->tx += tx->packets;
		t->doorbells += tx->doorbells;
		t->checked += tx->checked;
		t->wrong += tx->wrong;
		t->reordered += tx->reordered;
		for (unsigned b = 0; b < BUCKETS; b++)
			t->latency[b] += tx->latency[b];
	}
}

static uint64_t timed(const struct totals *a, const struct totals *b)
{
	uint64_t all = 0;

	for (unsigned i = 0; i < BUCKETS; i++)
		all += b->latency[i] - a->latency[i];
	return all;
}

static double latency_us(const struct totals *a, const struct totals *b, double quantile)
{
	const uint64_t all = timed(a, b);
	uint64_t seen = 0;

	for (unsigned i = 0; all && i < BUCKETS; i++)
		if ((seen += b->latency[i] - a->latency[i]) >= quantile * all)
			return cycles_of(i) * 1e6 / rte_get_tsc_hz();
	return 0;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void report(const struct totals *first, const struct totals *last, double mpps)
{
	const double hz = rte_get_tsc_hz();
	const char *path = getenv("WIRE_REPORT");
	FILE *out = path ? fopen(path, "w") : stdout;
	if (!out)
		die(path, "cannot write");
#define DELTA(field) (last->field - first->field)
	fprintf(out,
		"{\"mpps\": %.3f, \"cycles\": %.1f, \"rx\": %lu, \"lost\": %.4f, \"missed\": %lu, "
		"\"per_doorbell\": %.1f, \"checked\": %lu, \"wrong\": %lu, \"reordered\": %lu, "
		"\"p50_us\": %.2f, \"p99_us\": %.2f, \"cpu\": %.3f, \"timed\": %lu}\n",
		mpps, hz / 1e6 / RTE_MAX(mpps, 1e-6), DELTA(rx),
		RTE_MAX(0.0, 1 - (double)DELTA(tx) / RTE_MAX(DELTA(rx), 1ul)), DELTA(missed),
		(double)DELTA(tx) / RTE_MAX(DELTA(doorbells), 1ul), DELTA(checked), DELTA(wrong),
		DELTA(reordered), latency_us(first, last, 0.5), latency_us(first, last, 0.99),
		DELTA(cpu_seconds) * hz / DELTA(tsc), timed(first, last));
	fflush(out);
}

void *observe(void *unused)
{
	static struct totals first, previous, last;
	const double hz = rte_get_tsc_hz();
	const unsigned windows = RTE_MAX(1.0, setting("WIRE_SECONDS", 1) * 1000 / WINDOW_MS);
	double *mpps = calloc(windows, sizeof(*mpps));
	cpu_set_t anywhere;

	if (!mpps)
		die("WIRE_SECONDS", "out of memory");
	memset(&anywhere, 0xff, sizeof(anywhere));
	sched_setaffinity(0, sizeof(anywhere), &anywhere);
	for (snapshot(&first); first.tx < 1000; snapshot(&first))
		usleep(10000);
	usleep(setting("WIRE_WARMUP", 0.3) * 1e6);
	snapshot(&first);
	last = first;
	for (unsigned i = 0; i < windows; i++) {
		previous = last;
		usleep(WINDOW_MS * 1000);
		snapshot(&last);
		mpps[i] = (last.tx - previous.tx) * hz / (last.tsc - previous.tsc) / 1e6;
	}
	qsort(mpps, windows, sizeof(*mpps), ascending);

	/* Neighbours on a shared machine only ever slow a window down, so take a fast one. */
	report(&first, &last, mpps[wire.cycles_per_arrival ? windows / 2 : windows * 9 / 10]);
	free(mpps);
	kill(getpid(), SIGINT);
	return unused;
}
