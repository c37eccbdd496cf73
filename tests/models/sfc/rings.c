/* SPDX-License-Identifier: BSD-3-Clause */
/* Queues. Descriptors are never written back: the device reports on event queues instead. */
#include <net/ethernet.h>
#include <sys/param.h>

#include "dma.h"
#include "sfc.h"

#define EMPTY_EVENT UINT64_MAX
#define EVENT_TX (UINT64_C(2) << 60)
#define EVENT_STARTED (UINT64_C(5) << 60 | UINT64_C(2) << 56)
#define EVENT_FIRMWARE (UINT64_C(12) << 60)

#define TX_OPTION BIT(63)
#define TX_CONTINUES BIT(62)

enum {
	DESCRIPTOR_SIZE = 8,
	EVQ_INTERRUPTS = 1 << 0,
	RXQ_NO_SCATTER = 1 << 9,
	TX_FLUSHED = 0x0c,
	RX_FLUSHED = 0x10,
	RX_CONTINUES = 1 << 14,
	PREFIX_SIZE = 14,
};

static unsigned queue_number(const struct mcdi *mcdi, unsigned at)
{
	const unsigned queue = get_le(mcdi->in + at, 4);

	if (queue >= SFC_QUEUES)
		die("%s: there is no queue %u", mcdi->sfc->nic.address, queue);
	return queue;
}

/* The request lists each page of the ring. DPDK's are contiguous, so the first will do. */
static struct ring new_ring(const struct mcdi *mcdi, unsigned pages_at)
{
	return (struct ring){
		.enabled = true,
		.base = get_le(mcdi->in + pages_at, 8),
		.size = get_le(mcdi->in, 4),
		.descriptor_size = DESCRIPTOR_SIZE,
	};
}

static void post(struct sfc *sfc, unsigned event_queue, uint64_t event)
{
	struct event_queue *queue = &sfc->events[event_queue];

	if (!queue->ring.enabled || *ring_peek(&queue->ring) != EMPTY_EVENT)
		die("%s: event queue %u is stopped or full", sfc->nic.address, event_queue);
	nic_write_back(&sfc->nic, event_queue, ring_take(&queue->ring), event);
	if (queue->vector >= 0)
		sfc->nic.pending |= BIT(queue->vector);
}

void sfc_post_firmware_event(struct sfc *sfc, unsigned event_queue, uint64_t code, uint32_t data)
{
	post(sfc, event_queue, EVENT_FIRMWARE | code << 44 | data);
}

/* Asks for one interrupt, as soon as there is an event that the driver has not read. */
void sfc_prime(struct sfc *sfc, unsigned event_queue, unsigned read_pointer)
{
	const struct event_queue *queue = &sfc->events[event_queue];

	if (!queue->ring.enabled || queue->vector < 0)
		return;
	sfc->nic.armed |= BIT(queue->vector);
	if (read_pointer == queue->ring.head)
		sfc->nic.pending &= ~BIT(queue->vector);
	else
		sfc->nic.pending |= BIT(queue->vector);
}

int sfc_init_evq(struct mcdi *mcdi)
{
	const unsigned queue = queue_number(mcdi, 4);

	mcdi->sfc->events[queue] = (struct event_queue){
		.ring = new_ring(mcdi, 36),
		.vector = mcdi->in[16] & EVQ_INTERRUPTS ? (int)queue_number(mcdi, 24) : -1,
	};
	post(mcdi->sfc, queue, EVENT_STARTED);
	return 8;
}

static int init_queue(const struct mcdi *mcdi, struct ring *rings, struct binding *bindings)
{
	const unsigned queue = queue_number(mcdi, 12);

	rings[queue] = new_ring(mcdi, 28);
	bindings[queue] = (struct binding){
		.event_queue = queue_number(mcdi, 4),
		.label = get_le(mcdi->in + 8, 4),
		.scatter = !(get_le(mcdi->in + 16, 4) & RXQ_NO_SCATTER),
	};
	return 0;
}

int sfc_init_rxq(struct mcdi *mcdi)
{
	return init_queue(mcdi, mcdi->sfc->nic.rx, mcdi->sfc->rx);
}

int sfc_init_txq(struct mcdi *mcdi)
{
	return init_queue(mcdi, mcdi->sfc->nic.tx, mcdi->sfc->tx);
}

int sfc_fini_evq(struct mcdi *mcdi)
{
	mcdi->sfc->events[queue_number(mcdi, 0)].ring.enabled = false;
	return 0;
}

static int flush_queue(const struct mcdi *mcdi, struct ring *rings, const struct binding *bindings,
		       unsigned event)
{
	const unsigned queue = queue_number(mcdi, 0);

	if (rings[queue].enabled)
		sfc_post_firmware_event(mcdi->sfc, bindings[queue].event_queue, event, queue);
	rings[queue].enabled = false;
	return 0;
}

int sfc_fini_rxq(struct mcdi *mcdi)
{
	return flush_queue(mcdi, mcdi->sfc->nic.rx, mcdi->sfc->rx, RX_FLUSHED);
}

int sfc_fini_txq(struct mcdi *mcdi)
{
	return flush_queue(mcdi, mcdi->sfc->nic.tx, mcdi->sfc->tx, TX_FLUSHED);
}

static unsigned buffer_length(uint64_t descriptor)
{
	return bits(descriptor, 48, 14);
}

static uint64_t describe(const struct frame *frame)
{
	static const uint64_t whole[] = {[IP4] = 1, [IP6] = 2}, part[] = {[IP4] = 4, [IP6] = 6};
	static const uint64_t transports[] = {[TCP] = 1, [UDP] = 2};
	uint64_t network = (frame->transport == FRAGMENT ? part : whole)[frame->network];

	if (get_be16(frame->headers.ether_type) == ETHERTYPE_ARP)
		network = 5;
	return frame->bad_ip_checksum << 25 | frame->bad_l4_checksum << 26 |
	       (uint64_t)frame_is_multicast(frame) << 35 | (uint64_t)frame->tagged << 39 |
	       network << 42 | transports[frame->transport] << 45;
}

/* The first buffer starts with a prefix. Each buffer has an event of its own. */
static int fill(struct sfc *sfc, unsigned queue, const struct frame *frame, uint32_t hash)
{
	struct ring *ring = &sfc->nic.rx[queue];
	const struct binding *binding = &sfc->rx[queue];
	const unsigned total = PREFIX_SIZE + frame->length;
	const unsigned buffer_size = ring_count(ring) ? buffer_length(*ring_peek(ring)) : 0;
	uint8_t prefixed[PREFIX_SIZE + MAX_FRAME] = {0};

	if (ring_count(ring) * buffer_size < total)
		return LOST_RING_FULL;
	if (total > sizeof(prefixed) || (total > buffer_size && !binding->scatter))
		return LOST_TOO_LONG;
	put_le(prefixed, 4, hash);
	put_le(prefixed + 8, 2, frame->length);
	memcpy(prefixed + PREFIX_SIZE, frame->data, frame->length);
	for (unsigned done = 0; done < total;) {
		const unsigned part = MIN(total - done, buffer_size);

		memcpy(dma(bits(*ring_take(ring), 0, 48), part), prefixed + done, part);
		done += part;
		post(sfc, binding->event_queue,
		     describe(frame) | part | (done < total ? RX_CONTINUES : 0) |
			     binding->label << 16 | bits(ring->head, 0, 4) << 48);
	}
	return 0;
}

int sfc_receive(struct nic *nic, const struct frame *frame)
{
	struct sfc *sfc = (struct sfc *)nic;
	uint32_t hash = 0;
	const int queue = sfc_steer(sfc, frame, &hash);

	if (queue < 0)
		return queue;
	if (queue >= SFC_QUEUES || !nic->rx[queue].enabled)
		return LOST_QUEUE_OFF;

	const bool too_long = frame->length + FCS_SIZE > sfc->longest_frame;
	const int loss = too_long ? LOST_TOO_LONG : fill(sfc, queue, frame, hash);

	sfc_count(sfc, STAT_RX_PACKETS, 1);
	sfc_count(sfc, STAT_RX_BYTES, frame->length + FCS_SIZE);
	if (loss)
		sfc_count(sfc, loss == LOST_TOO_LONG ? STAT_RX_TOO_LONG : STAT_RX_NO_DESCRIPTOR, 1);
	return loss ? loss : queue;
}

void sfc_transmit(struct nic *nic, unsigned queue)
{
	struct sfc *sfc = (struct sfc *)nic;
	struct ring *ring = &nic->tx[queue];
	unsigned last = 0;

	while (ring_count(ring)) {
		last = ring->head;

		const uint64_t descriptor = *ring_take(ring);

		/* A queue starts with an option descriptor that turns its checksums on or off. */
		if (descriptor == TX_OPTION)
			continue;
		if (descriptor & TX_OPTION)
			die("%s: TX offloads are not modelled", nic->address);

		const unsigned sent =
			nic_gather(nic, bits(descriptor, 0, 48), buffer_length(descriptor),
				   !(descriptor & TX_CONTINUES));

		if (sent) {
			sfc_count(sfc, STAT_TX_PACKETS, 1);
			sfc_count(sfc, STAT_TX_BYTES, sent + FCS_SIZE);
		}
	}
	post(sfc, sfc->tx[queue].event_queue, EVENT_TX | sfc->tx[queue].label << 16 | last);
}
