/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding the highest load that the device passes. */
#pragma once

#include "rfc2544/trial.h"

/* Loads are frames a second, or frames in a burst, in each direction. */
struct weft_finding {
	double passed; /* 0: nothing did */
	double lost_at; /* the lowest load at which the device is known to lose; or INFINITY */
	bool tester_limited; /* the device may pass more than `passed` */
	struct weft_trial trial; /* the one that passed */
};

/* `least` is a rate that is known to pass, or 0. */
int weft_search_rate(struct weft_tester *tester, double tolerance, double least,
		     struct weft_finding *finding);
/* `guess` is the first burst to try; 0 means the longest. */
int weft_search_burst(struct weft_tester *tester, double guess, struct weft_finding *finding);
