/* SPDX-License-Identifier: BSD-3-Clause */
/* A bond joins several ports into one interface. Sets of members are sets of port indices. */
#pragma once

#include <weft/module.h>

#include "bond/lacp.h"
#include "iface/stage.h"

#define WEFT_MAX_BONDS WEFT_MAX_PORTS
#define WEFT_BOND_SLOTS 256

enum weft_bond_mode {
	WEFT_BOND_LACP,
	WEFT_BOND_ACTIVE_BACKUP,
	WEFT_BOND_BALANCE,
};

struct weft_bond_config {
	enum weft_bond_mode mode;
	bool fast; /* The partner is asked for an LACPDU each second. */
	unsigned min_links;
	struct weft_mac mac; /* If it is all zeros, the bond takes its first member's. */
};

struct weft_bond {
	/* Workers read these members. */
	uint8_t slots[WEFT_BOND_SLOTS]; /* A flow's hash picks its port here, or WEFT_NO_PORT. */
	uint32_t collecting, distributing;
	uint16_t iface; /* It is 0 while the struct is not in use. */
	struct weft_bond_config config;

	struct weft_bonds *bonds;
	uint32_t selected; /* LACP has put these members in the aggregate. */
	struct weft_mac mac;
	uint64_t failovers; /* A member that carried traffic has stopped so often. */
	unsigned next_to_announce; /* This is an interface's index, or WEFT_MAX_INTERFACES. */
};

struct weft_bond_member {
	struct weft_bond *bond;
	struct rte_ring *inbox; /* Workers put LACP and marker frames here. */

	struct weft_lacp lacp;
	uint64_t lacpdus_received, lacpdus_sent;
	uint64_t rx_missed; /* The port had this count at the last timeout. */

	uint64_t flaps; /* It has stopped carrying traffic so many times. */
	uint64_t logged_flaps, quiet_until_ms;
	bool logged_active; /* The last line in the log says that it carries traffic. */
};

/* This is the module's state, and the context of its stages. */
struct weft_bonds {
	struct weft_net *net;
	struct weft_bond list[WEFT_MAX_BONDS];
	struct weft_bond_member members[WEFT_MAX_PORTS];
};

extern const struct weft_iface_kind weft_bond_kind;
extern const struct weft_noun weft_bond_noun;
extern const struct weft_node WEFT_VARIANTS(weft_bond_input), WEFT_VARIANTS(weft_bond_output);

static inline uint32_t weft_bond_members(const struct weft_bond *bond)
{
	return bond->bonds->net->ifaces[bond->iface].member_ports;
}

/* bond.c */
int weft_bond_add(struct weft_bonds *bonds, const char *name, const struct weft_bond_config *config,
		  struct weft_error *error);
int weft_bond_del(struct weft_bonds *bonds, const char *name, struct weft_error *error);

/* select.c */
/* Works out which members are in use, and from them the bond's link. */
void weft_bond_update(struct weft_bond *bond, uint64_t now_ms);
/* Returns why a member carries no traffic, or NULL if it does. */
const char *weft_bond_why_unused(const struct weft_bond *bond, unsigned port);

/* log.c */
/* Logs the members that have changed, as far as the rate allows. */
void weft_bond_log(struct weft_bond *bond, uint64_t now_ms);

/* announce.c */
/* Sends a slow protocol's frame by a member. Returns false if it must be tried again. */
bool weft_bond_send(struct weft_net *net, unsigned port, const uint8_t *frame);
/* Goes on teaching switches where the bond and its VLANs are after a failover. */
void weft_bond_announce(struct weft_bond *bond);
