/* SPDX-License-Identifier: BSD-3-Clause */
/* An 82599 with a passive SFP+ cable. Registers have the names that the PMD gives them. */
#pragma once

#include "nic.h"

enum {
	IXGBE_QUEUES = 64
};

/* Counters, which a read clears. */
enum {
	QPRC = 0x1030,
	QBRC = 0x1034,
	MPC = 0x3fa0,
	GPTC = 0x4080,
	GOTC = 0x4090,
	ROC = 0x40ac,
};

/* The module's side of the I2C bus. */
struct i2c {
	bool clock, data; /* as the driver last drove them */
	unsigned pulses; /* since the start condition */
	uint8_t shifted, offset;
	bool reading;
};

struct ixgbe {
	struct nic nic;
	struct i2c i2c;
	uint32_t unmasked; /* interrupt causes other than queues */
};

struct ixgbe_verdict {
	unsigned queue;
	unsigned rss_type; /* 0: not hashed */
	uint32_t hash;
};

/* rom.c */
uint16_t ixgbe_eeprom(unsigned word);
void ixgbe_i2c_drive(struct i2c *bus, uint32_t lines);
uint32_t ixgbe_i2c_sense(const struct i2c *bus);

/* steer.c */
void ixgbe_reset_address(struct nic *nic);
bool ixgbe_accepts(const struct nic *nic, const struct frame *frame);
struct ixgbe_verdict ixgbe_steer(const struct nic *nic, const struct frame *frame);
void ixgbe_refuse_unknown_filters(const struct nic *nic, uint32_t offset, uint32_t value);

/* rings.c */
void ixgbe_ring_write(struct nic *nic, uint32_t offset, uint32_t value);
/* Fills a queue and raises the vector that the table at `ivar` names. Returns 0 or a loss. */
int ixgbe_deliver(struct nic *nic, const struct frame *frame, const struct ixgbe_verdict *verdict,
		  uint32_t ivar);
int ixgbe_receive(struct nic *nic, const struct frame *frame);
void ixgbe_transmit(struct nic *nic, unsigned queue);
