/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Router advertisements (RFC 4861 6.2) let hosts configure their addresses and routes themselves.
 */
#pragma once

#include <weft/module.h>

#define WEFT_RA_MAX_DNS 3

struct weft_ra_settings {
	unsigned interval; /* This is the longest time between two advertisements, in seconds. */
	unsigned lifetime; /* Hosts use the router as their default for this many seconds. */
	bool managed,
		other; /* These tell hosts to ask DHCPv6 for addresses, or for other settings. */
	unsigned dns_count;
	struct weft_ip dns[WEFT_RA_MAX_DNS];
};

struct weft_ra_link {
	struct weft_ra_settings settings;
	unsigned quick_left; /* This many initial advertisements remain, at short intervals. */
	unsigned addresses; /* The interface had this many addresses when it was last looked at. */
	uint64_t due_ms, sent_ms;
	uint64_t sent, solicitations;
};

struct weft_ra {
	struct weft *weft;
	uint64_t due_ms; /* No link is due before this time. */
	uint64_t address_changes; /* The advertisements so far know of this many changes. */
	struct weft_ra_link *links[WEFT_MAX_INTERFACES];
	/* A worker sets its interface's flag, and then the one for all. */
	bool solicited[WEFT_MAX_INTERFACES], any_solicited;
};

/* Makes a link advertise at once, and a few more times soon after. */
void weft_ra_restart(struct weft_ra *ra, unsigned iface);
/* Tells the link's hosts to stop using the router. */
void weft_ra_withdraw(struct weft_ra *ra, unsigned iface);
void weft_ra_send_due(struct weft *weft, void *state, uint64_t now_ms);

/* This stage takes solicitations on the local hook. Its context is the struct weft_ra. */
bool weft_ra_hear(struct weft_batch *batch, unsigned lane, void *context);
