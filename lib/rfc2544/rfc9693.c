/* SPDX-License-Identifier: BSD-3-Clause */
/* The benchmarks that RFC 9693 adds for stateful devices. */
#include <math.h>

#include "rfc2544/search.h"
#include "rfc2544/stateful.h"

/* After this many guesses from what a full table held, the search only bisects. */
#define GUESSES 2

/* The device must first hold all the connections at some rate, or the search would never end. */
static int search_connection_rate(struct weft_tester *tester, void *context,
				  struct weft_finding *found)
{
	struct weft_trial safe;
	const int result = weft_stateful_establish(tester, &safe);

	return result ? result
		      : weft_search_connection_rate(tester, floor(safe.offered_fps), found);
}

int weft_measure_connection_rate(struct weft_tester *tester)
{
	struct weft_findings all;
	const int result = weft_search_repeatedly(tester, search_connection_rate, NULL, &all);

	if (!all.count)
		return result;

	const int added = weft_results_add(
		tester, "connection_rate",
		json_pack("{si so so so so so si sb}", "connections", tester->settings.connections,
			  "cps", weft_json_whole(all.median.passed), "line_fps",
			  weft_json_whole(tester->line_fps), "lost_at_cps",
			  weft_json_whole(all.median.lost_at), "min_cps",
			  weft_json_whole(all.least), "max_cps", weft_json_whole(all.most),
			  "repeats", all.count, "tester_limited", all.median.tester_limited));
	return result ? result : added;
}

static void expect(struct weft_tester *tester, bool overfills, double passes, double failures)
{
	tester->outlook =
		(struct weft_outlook){tester->outlook.searches, overfills, passes, failures};
}

/*
 * The count doubles until it fails, and then the last step is bisected. What a full table still
 * held is usually its capacity, so that count is tried first, and then one just above it.
 */
static int search_capacity(struct weft_tester *tester, void *context, struct weft_finding *found)
{
	const double most = weft_connections_most(tester->settings.ipv6);
	double count = tester->settings.connections, high = INFINITY;
	unsigned guesses = 0;
	bool guessed = false;

	*found = (struct weft_finding){.lost_at = INFINITY};
	tester->outlook = (struct weft_outlook){tester->outlook.searches + 1, .doubling = true};
	for (;;) {
		struct weft_trial trial;
		const int result = weft_stateful_fill(tester, count, &trial);

		if (result)
			return result;
		if (trial.verdict == WEFT_PASSED) {
			found->passed = count;
			found->trial = trial;
		} else {
			high = count;
		}
		if (trial.verdict == WEFT_DEVICE_LOST)
			found->lost_at = count;

		const double low = found->passed;
		const double above = low + fmax(1, floor(tester->settings.resolution * low));
		if (low >= most || high <= above) {
			found->tester_limited = found->lost_at > above;
			return 0;
		}
		if (isinf(high)) {
			count = fmin(2 * low, most);
			continue;
		}
		if (trial.verdict == WEFT_DEVICE_LOST && guesses++ < GUESSES) {
			guessed = trial.received > low;
			count = guessed ? trial.received : above;
		} else {
			count = guessed && low == count ? above : floor((low + high) / 2);
			guessed = false;
		}
		if (guessed || count == above) {
			expect(tester, !guessed, 0, guessed);
		} else {
			const double step = fmax(1, tester->settings.resolution * count);
			const double halvings = fmax(0, log2((high - count) / step));

			expect(tester, false, halvings / 2, halvings / 2);
		}
	}
}

int weft_measure_capacity(struct weft_tester *tester)
{
	struct weft_findings all;
	const int result = weft_search_repeatedly(tester, search_capacity, NULL, &all);

	if (!all.count)
		return result;

	const int added = weft_results_add(
		tester, "capacity",
		json_pack("{so so so so so si sb}", "connections",
			  weft_json_whole(all.median.passed), "lost_at_connections",
			  weft_json_whole(all.median.lost_at), "cps",
			  weft_json_whole(all.median.passed ? all.median.trial.offered_fps : NAN),
			  "min_connections", weft_json_whole(all.least), "max_connections",
			  weft_json_whole(all.most), "repeats", all.count, "tester_limited",
			  all.median.tester_limited));
	return result ? result : added;
}
