/* SPDX-License-Identifier: BSD-3-Clause */
/* One function of an X710. Registers and commands have the names that the PMD gives them. */
#pragma once

#include "filter.h"
#include "nic.h"

enum {
	VSI_SIZE = 128,
	HMC_SEGMENTS = 8,

	PROMISCUOUS_UNICAST = 1 << 0,
	PROMISCUOUS_MULTICAST = 1 << 1,
	PROMISCUOUS_BROADCAST = 1 << 2,
};

struct i40e {
	struct nic nic;
	uint64_t segments[HMC_SEGMENTS]; /* host memory that holds the queues' contexts */
	unsigned longest_frame[MAX_QUEUES];

	/* The main VSI: the port, as the driver's queues see it. */
	uint8_t vsi[VSI_SIZE];
	unsigned promiscuous;
	struct filters addresses, flow_director;

	bool link_events;
};

struct i40e_verdict {
	unsigned queue; /* within the VSI */
	bool hashed, directed;
	uint32_t hash;
};

/* device.c */
void i40e_signal_admin_event(struct nic *nic);

/* admin.c */
void i40e_admin_write(struct i40e *i40e, uint32_t offset);
void i40e_link_changed(struct nic *nic);
unsigned i40e_first_queue(const struct i40e *i40e);
bool i40e_strips_tags(const struct i40e *i40e);

/* steer.c */
bool i40e_accepts(const struct i40e *i40e, const struct frame *frame);
struct i40e_verdict i40e_steer(const struct i40e *i40e, const struct frame *frame);
void i40e_program_filter(struct i40e *i40e, const uint64_t *descriptor, const struct frame *sample);

/* rings.c */
void i40e_ring_write(struct i40e *i40e, uint32_t offset, uint32_t value);
int i40e_receive(struct nic *nic, const struct frame *frame);
void i40e_transmit(struct nic *nic, unsigned queue);
