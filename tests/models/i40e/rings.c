/* SPDX-License-Identifier: BSD-3-Clause */
/* Queues. The driver describes each in a context, in host memory that it lends to the device. */
#include "dma.h"
#include "i40e.h"
#include "intel.h"

enum {
	QINT_RQCTL = 0x3a000,
	RQCTL_ENABLE = 1 << 30,

	PFHMC_SDCMD = 0xc0000,
	PFHMC_SDDATALOW = 0xc0100,
	PFHMC_SDDATAHIGH = 0xc0200,
	GLHMC_LANTXBASE = 0xc6200,
	GLHMC_LANRXBASE = 0xc6400,
	SEGMENT_SIZE = 2 << 20,
	TX_CONTEXT_SIZE = 128,
	RX_CONTEXT_SIZE = 32,

	QTX_ENA = 0x100000,
	QTX_TAIL = 0x108000,
	QRX_ENA = 0x120000,
	QRX_TAIL = 0x128000,
	ENABLE_REQUEST = 1 << 0,
	ENABLE_STATUS = 1 << 2,

	/* Counters of the port and of the main VSI. Every frame counts as unicast. */
	GLPRT_ROC = 0x300120,
	GLPRT_GOTC = 0x300680,
	GLPRT_UPTC = 0x3009c0,
	GLV_RDPC = 0x310000,
	GLV_GORC = 0x358000,
	GLV_UPRC = 0x36c000,

	TX_TYPE_DATA = 0,
	TX_TYPE_FILTER = 8,
	TX_TYPE_DONE = 15,
	TX_END_OF_PACKET = 1 << 4,
	TX_REPORT_STATUS = 1 << 5,
	TX_OFFLOADS = 1 << 7 | 3 << 9 | 3 << 12, /* VLAN insertion and two checksums */
};

static const uint8_t *context_of(const struct i40e *i40e, uint32_t base_register, unsigned size,
				 unsigned queue)
{
	const uint64_t at = bits(REG(&i40e->nic, base_register), 0, 24) * 512 + queue * size;

	return dma(i40e->segments[at / SEGMENT_SIZE % HMC_SEGMENTS] + at % SEGMENT_SIZE, size);
}

static uint64_t context_field(const uint8_t *context, unsigned low, unsigned width)
{
	return bits(get_le(context + low / 8, 8), low % 8, width);
}

static void start_tx(struct i40e *i40e, unsigned queue)
{
	const uint8_t *context = context_of(i40e, GLHMC_LANTXBASE, TX_CONTEXT_SIZE, queue);

	i40e->nic.tx[queue] = (struct ring){
		.enabled = true,
		.base = context_field(context, 32, 57) * 128,
		.size = context_field(context, 161, 13),
		.descriptor_size = 16,
	};
}

static void start_rx(struct i40e *i40e, unsigned queue)
{
	const uint8_t *context = context_of(i40e, GLHMC_LANRXBASE, RX_CONTEXT_SIZE, queue);

	i40e->nic.rx[queue] = (struct ring){
		.enabled = true,
		.base = context_field(context, 32, 57) * 128,
		.size = context_field(context, 89, 13),
		.buffer_size = context_field(context, 102, 7) * 128,
		.descriptor_size = context_field(context, 116, 1) ? 32 : 16,
		.tail = REG(&i40e->nic, QRX_TAIL + 4 * queue),
	};
	i40e->longest_frame[queue] = context_field(context, 174, 14);
}

/* Returns whether the ring is to be started. */
static bool switch_ring(struct ring *ring, uint32_t *control)
{
	const bool wanted = *control & ENABLE_REQUEST;

	*control = wanted ? ENABLE_REQUEST | ENABLE_STATUS : 0;
	ring->enabled &= wanted;
	return wanted && !ring->enabled;
}

void i40e_ring_write(struct i40e *i40e, uint32_t offset, uint32_t value)
{
	struct nic *nic = &i40e->nic;
	unsigned queue;

	if (in_array(offset, QTX_TAIL, 4, MAX_QUEUES, &queue)) {
		nic_doorbell(nic, queue, value);
		/* The flow director's queue leads to no wire, so nothing holds it up. */
		if (queue < i40e_first_queue(i40e))
			i40e_transmit(nic, queue);
	} else if (in_array(offset, QRX_TAIL, 4, MAX_QUEUES, &queue)) {
		ring_set_tail(&nic->rx[queue], value);
	} else if (in_array(offset, QTX_ENA, 4, MAX_QUEUES, &queue)) {
		if (switch_ring(&nic->tx[queue], &REG(nic, offset)))
			start_tx(i40e, queue);
	} else if (in_array(offset, QRX_ENA, 4, MAX_QUEUES, &queue)) {
		if (switch_ring(&nic->rx[queue], &REG(nic, offset)))
			start_rx(i40e, queue);
	} else if (offset == PFHMC_SDCMD && value >> 31) {
		i40e->segments[value % HMC_SEGMENTS] = (uint64_t)REG(nic, PFHMC_SDDATAHIGH) << 32 |
						       (REG(nic, PFHMC_SDDATALOW) & -4096);
	}
}

static void count(struct nic *nic, uint32_t counter, unsigned amount)
{
	*(uint64_t *)&REG(nic, counter) += amount;
}

static struct intel_write_back describe(const struct frame *frame,
					const struct i40e_verdict *verdict)
{
	static const uint64_t packet_types[][4] = {
		[NOT_IP] = {[OTHER] = 1},
		[IP4] = {[FRAGMENT] = 22, [OTHER] = 23, [UDP] = 24, [TCP] = 26},
		[IP6] = {[FRAGMENT] = 88, [OTHER] = 89, [UDP] = 90, [TCP] = 92},
	};
	const bool checked = frame->network != NOT_IP;

	return (struct intel_write_back){
		.info = (uint64_t)verdict->hash << 32,
		.status = checked << 3 | verdict->directed << 11 | (verdict->hashed ? 3 << 12 : 0) |
			  frame->bad_ip_checksum << 22 | frame->bad_l4_checksum << 23 |
			  packet_types[frame->network][frame->transport] << 30,
		.length_shift = 38,
	};
}

int i40e_receive(struct nic *nic, const struct frame *frame)
{
	const struct i40e *i40e = (struct i40e *)nic;
	const struct i40e_verdict verdict = i40e_steer(i40e, frame);
	const struct intel_write_back write_back = describe(frame, &verdict);
	const unsigned queue = i40e_first_queue(i40e) + verdict.queue;

	if (queue >= MAX_QUEUES || !nic->rx[queue].enabled)
		return LOST_QUEUE_OFF;
	if (!i40e_accepts(i40e, frame))
		return LOST_FILTERED;
	if (frame->tagged && i40e_strips_tags(i40e))
		die("%s: VLAN stripping is not modelled", nic->address);
	if (frame->length + FCS_SIZE > i40e->longest_frame[queue]) {
		count(nic, GLPRT_ROC, 1);
		return LOST_TOO_LONG;
	}

	const int loss = intel_fill(nic, queue, frame, &write_back);
	const uint32_t cause = REG(nic, QINT_RQCTL + 4 * queue);

	count(nic, GLV_UPRC, 1);
	count(nic, GLV_GORC, frame->length + FCS_SIZE);
	count(nic, GLV_RDPC, loss != 0);
	if (!loss && cause & RQCTL_ENABLE)
		nic->pending |= BIT(cause % MAX_VECTORS);
	return loss ? loss : (int)verdict.queue;
}

static unsigned buffer_length(const uint64_t *descriptor)
{
	return bits(descriptor[1], 34, 14);
}

/* A filter is a descriptor of its own, and then a sample packet, which is not sent. */
static uint64_t *take_filter(struct nic *nic, struct ring *ring, const uint64_t *filter)
{
	uint64_t *packet = ring_count(ring) ? ring_take(ring) : NULL;

	if (!packet || buffer_length(packet) < MIN_FRAME)
		die("%s: a filter comes without its sample packet", nic->address);

	const unsigned length = buffer_length(packet);
	const struct frame sample = frame_parse(dma(packet[0], length), length);

	i40e_program_filter((struct i40e *)nic, filter, &sample);
	return packet;
}

void i40e_transmit(struct nic *nic, unsigned queue)
{
	struct ring *ring = &nic->tx[queue];

	while (ring_count(ring)) {
		uint64_t *descriptor = ring_take(ring);
		const unsigned type = bits(descriptor[1], 0, 4);
		unsigned sent = 0;

		if (type == TX_TYPE_FILTER)
			descriptor = take_filter(nic, ring, descriptor);
		else if (type == TX_TYPE_DATA && !(descriptor[1] & TX_OFFLOADS))
			sent = nic_gather(nic, descriptor[0], buffer_length(descriptor),
					  descriptor[1] & TX_END_OF_PACKET);
		else
			die("%s: TX offloads are not modelled", nic->address);
		if (sent) {
			count(nic, GLPRT_UPTC, 1);
			count(nic, GLPRT_GOTC, sent + FCS_SIZE);
		}
		if (descriptor[1] & TX_REPORT_STATUS)
			__atomic_or_fetch(&descriptor[1], TX_TYPE_DONE, __ATOMIC_RELEASE);
	}
}
