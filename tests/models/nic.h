/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the devices have in common. A model runs only inside a
 * register access or a request from the test, under models_lock().
 */
#pragma once

#include <stddef.h>

#include "frame.h"

enum {
	MAX_NICS = 8,
	MAX_QUEUES = 72,
	MAX_VECTORS = 64,
	CAPTURE_SIZE = 4 << 20,
};

/* What became of a frame that reached no queue. */
enum loss {
	LOST_NO_LINK = -1,
	LOST_FILTERED = -2,
	LOST_TOO_LONG = -3,
	LOST_QUEUE_OFF = -4,
	LOST_RING_FULL = -5,
};

/* The device owns the descriptors from `head` up to `tail`. */
struct ring {
	bool enabled;
	uint64_t base;
	unsigned size, descriptor_size;
	unsigned head, tail;
	unsigned buffer_size; /* RX */
};

struct nic;

struct model {
	uint16_t vendor, device;
	size_t bar_size;
	size_t size; /* of the model's own struct, which starts with a `struct nic` */

	void (*power_on)(struct nic *nic);
	uint32_t (*read)(struct nic *nic, uint32_t offset);
	/* The value is already in the register. */
	void (*write)(struct nic *nic, uint32_t offset, uint32_t value);
	/* Returns the port's RX queue, or an `enum loss`. */
	int (*receive)(struct nic *nic, const struct frame *frame);
	/* Takes the descriptors of a TX ring that has some. */
	void (*transmit)(struct nic *nic, unsigned queue);
	void (*link_changed)(struct nic *nic);
	/* Only a VF has this. The test has changed `pf`. */
	void (*pf_changed)(struct nic *nic);
};

extern const struct model ixgbe_model, ixgbevf_model, i40e_model, sfc_model;

struct nic {
	const struct model *model;
	char address[16];
	uint8_t mac[MAC_SIZE];
	uint32_t *registers;
	struct ring rx[MAX_QUEUES], tx[MAX_QUEUES];

	/* MSI-X, a bit a vector. One that is both pending and armed fires, and is then neither. */
	uint64_t pending, armed;
	int eventfds[MAX_VECTORS];

	/* See nic_write_back(). */
	struct {
		uint64_t *word, value;
	} withheld[MAX_QUEUES];

	/* The frame being gathered from TX descriptors. */
	uint8_t outgoing[MAX_FRAME];
	unsigned outgoing_length;

	/* What the test sets and sees. */
	int cable;
	bool link_up, stalled;
	struct pf_settings {
		bool down, trusted, standard_mtu;
		uint8_t assigned_mac[MAC_SIZE]; /* Zeros leave the VF to choose. */
	} pf;
	uint64_t doorbells, queue_interrupts;
	uint8_t capture[CAPTURE_SIZE]; /* sent frames, each after a 16-bit length */
	size_t captured;
};

#define REG(nic, offset) ((nic)->registers[(offset) / 4])

/* Whether `offset` is one of `count` registers that lie `stride` apart, and which. */
static inline bool in_array(uint32_t offset, uint32_t first, unsigned stride, unsigned count,
			    unsigned *index)
{
	*index = (offset - first) / stride;
	return offset >= first && (offset - first) % stride == 0 && *index < count;
}

/* Ends the process: the driver did something that is wrong, or that the model does not know. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The device at a PCI address of the fake sysfs tree. */
struct nic *nic_create(const char *address);

/* One lock covers all devices and the DMA table. */
void models_lock(void);
void models_unlock(void);

/* Lets the driver see the work done since models_lock(): descriptors first, then interrupts. */
void nic_publish(struct nic *nic);

uint32_t nic_read(struct nic *nic, uint32_t offset);
void nic_write(struct nic *nic, uint32_t offset, uint32_t value);
int nic_receive(struct nic *nic, const uint8_t *data, unsigned length);

/*
 * Stores the word that hands a received frame to the driver. The first such word of each ring
 * waits for nic_publish(), so that a poll finds the whole of a burst or none of it.
 */
void nic_write_back(struct nic *nic, unsigned ring, uint64_t *word, uint64_t value);

/* A write to a TX tail register. */
void nic_doorbell(struct nic *nic, unsigned queue, unsigned tail);
/* Sends what a TX ring holds, unless the port is stalled or has no link. */
void nic_drain(struct nic *nic, unsigned queue);
/* Adds a buffer to the outgoing frame. The last sends it, and returns its length; others 0. */
unsigned nic_gather(struct nic *nic, uint64_t buffer, unsigned length, bool last);

unsigned ring_count(const struct ring *ring);
void ring_set_tail(struct ring *ring, unsigned tail);
uint64_t *ring_peek(const struct ring *ring);
uint64_t *ring_take(struct ring *ring);
