/* SPDX-License-Identifier: BSD-3-Clause */
/* Queues, with advanced descriptors. */
#include "intel.h"
#include "ixgbe.h"

enum {
	IVAR = 0x900,
	IVAR_VALID = 1 << 7,
	SRRCTL = 0x2100,
	RXCTRL = 0x3000,
	HLREG0 = 0x4240,
	HLREG0_JUMBO = 1 << 2,
	MAXFRS = 0x4268,
	STANDARD_FRAME = 1518,

	/* Each queue has a block of registers. */
	RX_BLOCKS = 0x1000,
	BLOCK_SIZE = 0x40,
	BASE = 0x00,
	BYTES = 0x08,
	HEAD = 0x10,
	BUFFER_SIZE = 0x14,
	TAIL = 0x18,
	CONTROL = 0x28,
	CONTROL_ENABLE = 1 << 25,
	CONTROL_STRIP_VLAN = 1 << 30,

	DESCRIPTOR_SIZE = 16,
	TX_TYPE_DATA = 3,
	TX_END_OF_PACKET = 1 << 24,
	TX_REPORT_STATUS = 1 << 27,
	TX_DONE_BIT = 32,
};

/* VLAN insertion, segmentation and two checksums. */
#define TX_OFFLOADS (BIT(30) | BIT(31) | BIT(40) | BIT(41))

/* A VF has the same queues as the PF, at other addresses. */
struct layout {
	uint32_t tx_blocks, tx_packets, tx_bytes;
	unsigned legacy_queues; /* These have their buffer size in SRRCTL, outside their block. */
};

static struct layout layout_of(const struct nic *nic)
{
	return nic->model == &ixgbevf_model ? (struct layout){0x2000, 0x201c, 0x2020, 0}
					    : (struct layout){0x6000, GPTC, GOTC, 16};
}

static void switch_ring(struct nic *nic, struct ring *ring, uint32_t block, uint32_t control)
{
	if (control & CONTROL_STRIP_VLAN)
		die("%s: VLAN stripping is not modelled", nic->address);
	if (!(control & CONTROL_ENABLE))
		ring->enabled = false;
	else if (!ring->enabled)
		*ring = (struct ring){
			.enabled = true,
			.base = get_le((uint8_t *)&REG(nic, block + BASE), 8),
			.size = REG(nic, block + BYTES) / DESCRIPTOR_SIZE,
			.descriptor_size = DESCRIPTOR_SIZE,
		};
}

void ixgbe_ring_write(struct nic *nic, uint32_t offset, uint32_t value)
{
	const struct layout layout = layout_of(nic);
	unsigned queue;

	if (in_array(offset, layout.tx_blocks + TAIL, BLOCK_SIZE, IXGBE_QUEUES, &queue)) {
		nic_doorbell(nic, queue, value);
	} else if (in_array(offset, RX_BLOCKS + TAIL, BLOCK_SIZE, IXGBE_QUEUES, &queue)) {
		ring_set_tail(&nic->rx[queue], value);
	} else if (in_array(offset, layout.tx_blocks + CONTROL, BLOCK_SIZE, IXGBE_QUEUES, &queue)) {
		switch_ring(nic, &nic->tx[queue], offset - CONTROL, value);
	} else if (in_array(offset, RX_BLOCKS + CONTROL, BLOCK_SIZE, IXGBE_QUEUES, &queue)) {
		const uint32_t sizes = queue < layout.legacy_queues
					       ? SRRCTL + 4 * queue
					       : offset - CONTROL + BUFFER_SIZE;

		switch_ring(nic, &nic->rx[queue], offset - CONTROL, value);
		nic->rx[queue].buffer_size = bits(REG(nic, sizes), 0, 5) * 1024;
	}
}

static struct intel_write_back describe(const struct frame *frame,
					const struct ixgbe_verdict *verdict)
{
	static const unsigned networks[] = {[IP4] = 0x10, [IP6] = 0x40};
	static const unsigned transports[] = {[TCP] = 0x100, [UDP] = 0x200};
	const uint64_t ip4 = frame->network == IP4, l4 = transports[frame->transport] != 0;

	return (struct intel_write_back){
		.info = verdict->rss_type | networks[frame->network] | frame->ip_options << 5 |
			transports[frame->transport] | (uint64_t)verdict->hash << 32,
		.status = frame->tagged << 3 | l4 << 5 | ip4 << 6 |
			  (uint64_t)frame->bad_l4_checksum << 30 |
			  (uint64_t)frame->bad_ip_checksum << 31,
		.length_shift = 32,
	};
}

static unsigned longest_frame(const struct nic *nic, bool tagged)
{
	const bool jumbo = REG(nic, HLREG0) & HLREG0_JUMBO;

	return (jumbo ? REG(nic, MAXFRS) >> 16 : STANDARD_FRAME) + (tagged ? VLAN_TAG_SIZE : 0);
}

int ixgbe_deliver(struct nic *nic, const struct frame *frame, const struct ixgbe_verdict *verdict,
		  uint32_t ivar)
{
	const struct intel_write_back write_back = describe(frame, verdict);
	const int loss = intel_fill(nic, verdict->queue, frame, &write_back);
	const uint8_t cause = ((uint8_t *)&REG(nic, ivar))[2 * verdict->queue];

	if (!loss && cause & IVAR_VALID)
		nic->pending |= BIT(cause % MAX_VECTORS);
	return loss;
}

int ixgbe_receive(struct nic *nic, const struct frame *frame)
{
	const struct ixgbe_verdict verdict = ixgbe_steer(nic, frame);

	if (!(REG(nic, RXCTRL) & 1) || verdict.queue >= IXGBE_QUEUES)
		return LOST_QUEUE_OFF;
	if (!ixgbe_accepts(nic, frame))
		return LOST_FILTERED;
	if (frame->length + FCS_SIZE > longest_frame(nic, frame->tagged)) {
		REG(nic, ROC)++;
		return LOST_TOO_LONG;
	}

	const int loss = ixgbe_deliver(nic, frame, &verdict, IVAR);

	REG(nic, MPC) += loss == LOST_RING_FULL;
	if (loss)
		return loss;
	REG(nic, QPRC)++;
	REG(nic, QBRC) += frame->length;
	return verdict.queue;
}

void ixgbe_transmit(struct nic *nic, unsigned queue)
{
	const struct layout layout = layout_of(nic);
	struct ring *ring = &nic->tx[queue];

	while (ring_count(ring)) {
		uint64_t *descriptor = ring_take(ring);
		const uint64_t command = descriptor[1];

		if (bits(command, 20, 4) != TX_TYPE_DATA || command & TX_OFFLOADS)
			die("%s: TX offloads are not modelled", nic->address);

		const unsigned sent = nic_gather(nic, descriptor[0], bits(command, 0, 16),
						 command & TX_END_OF_PACKET);

		if (sent) {
			REG(nic, layout.tx_packets)++;
			REG(nic, layout.tx_bytes) += sent + FCS_SIZE;
		}
		if (command & TX_REPORT_STATUS)
			__atomic_store_n(&descriptor[1], BIT(TX_DONE_BIT), __ATOMIC_RELEASE);
	}
	REG(nic, layout.tx_blocks + BLOCK_SIZE * queue + HEAD) = ring->head;
}
