/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions search for the highest load that the device passes. */
#pragma once

#include "rfc2544/trial.h"

/* Loads are frames a second or frames in a burst, in each direction; or they are connections. */
struct weft_finding {
	double passed; /* This is the highest load that passed, or 0 if none did. */
	double lost_at; /* The device is known to lose frames at this load. It may be INFINITY. */
	bool tester_limited; /* The device may be able to pass more than `passed`. */
	struct weft_trial trial; /* This is the trial that passed. */
};

/* These sum up repeated searches. Of an even number, the lower middle one is the median. */
struct weft_findings {
	unsigned count;
	struct weft_finding median;
	double least, most;
};

typedef int weft_search(struct weft_tester *tester, void *context, struct weft_finding *finding);

/* Searches as often as the plan says. `all` holds what was found, even after a failure. */
int weft_search_repeatedly(struct weft_tester *tester, weft_search *search, void *context,
			   struct weft_findings *all);

/* `least` is a rate that is known to pass, or 0. */
int weft_search_rate(struct weft_tester *tester, double tolerance, double least,
		     struct weft_finding *finding);
int weft_search_connection_rate(struct weft_tester *tester, double least,
				struct weft_finding *finding);
/* `guess` is the first burst to try; 0 means the longest. */
int weft_search_burst(struct weft_tester *tester, double guess, struct weft_finding *finding);
