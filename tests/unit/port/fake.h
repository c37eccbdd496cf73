/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A test device for the PMDs that have no model. It wraps a virtual ethdev, takes the real PMD's
 * name and capabilities, and refuses or lies where that PMD's source does. It proves how Weft
 * answers that behaviour, and nothing about the real device.
 */
#pragma once

#include "rig.h"

#define FAKE_TABLE 128

struct fake_pmd {
	const char *name;
	uint16_t queues, reta_size; /* These are advertised. */
	uint64_t rx_offloads;
	bool passive_errors, removal_event;

	uint16_t granted_queues; /* If not 0, rte_eth_dev_configure() refuses more. */
	uint16_t vectors; /* If not 0, it refuses RX interrupts on more queues. */
	bool power_of_two_queues, power_of_two_rings;
	bool late_reta; /* It advertises its RSS table only after a start. */
	bool no_modes; /* It has neither all-multicast nor promiscuous mode. */
	bool untrusted; /* It reports success for both modes, and enters neither. */
	unsigned groups, unicast, vlans; /* Its filters hold this many. 0: it has no such filter. */
};

struct fake {
	struct fake_pmd pmd;
	int ethdev;

	/* What the port has asked of the device. */
	struct rte_eth_conf conf;
	struct rte_eth_txconf tx_conf;
	uint16_t rx_queues, tx_queues, rx_ring, mtu;
	bool closed, promiscuous, all_multicast;
	struct weft_mac groups[FAKE_TABLE], unicast[FAKE_TABLE];
	unsigned group_count, unicast_count, vlan_count;
	bool vlans[WEFT_VLAN_IDS];
	uint16_t highest_reta_entry;
	unsigned reta_updates, list_updates, resets, starts;

	/* What the test makes of the device. */
	bool silent; /* Its counters cannot be read, until it is reset. */
	bool recovering; /* Any call to control it fails the test. */
	bool removed;

	struct {
		rte_eth_dev_cb_fn call;
		void *argument;
	} callbacks[RTE_ETH_EVENT_MAX];
};

/* There is one test device at a time. */
extern struct fake fake;

/* Probes `net_null_fake`, or wraps `ethdev` if that is not negative. */
void fake_create(const struct fake_pmd *pmd, int ethdev);
void fake_destroy(void);
void fake_raise(enum rte_eth_event_type event);
/* Whether the device's filters pass a frame for this address, with this tag (-1 for none). */
bool fake_accepts(const struct weft_mac *mac, int vlan);
