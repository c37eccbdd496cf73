/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sysexits.h>
#include <unistd.h>

#include "cable.h"
#include "dma.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void die(const char *format, ...)
{
	char message[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "NIC model: %s\n", message);
	_exit(EX_SOFTWARE);
}

void models_lock(void)
{
	pthread_mutex_lock(&lock);
}

void models_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static unsigned long read_id(const char *folder, const char *name)
{
	char path[512], text[16];

	snprintf(path, sizeof(path), "%s/%s", folder, name);

	FILE *file = fopen(path, "r");

	if (!file || !fgets(text, sizeof(text), file))
		die("cannot read %s", path);
	fclose(file);
	return strtoul(text, NULL, 16);
}

static const struct model *find_model(const char *folder)
{
	static const struct model *const models[] = {&ixgbe_model, &ixgbevf_model, &i40e_model,
						     &sfc_model};
	const unsigned long vendor = read_id(folder, "vendor"), device = read_id(folder, "device");

	for (unsigned i = 0; i < LENGTH(models); i++)
		if (models[i]->vendor == vendor && models[i]->device == device)
			return models[i];
	die("there is no model of %04lx:%04lx", vendor, device);
}

struct nic *nic_create(const char *address)
{
	static uint8_t serial;
	const char *tree = getenv("SYSFS_PCI_DEVICES");
	char folder[256];

	if (!tree)
		die("set SYSFS_PCI_DEVICES to the fake sysfs tree");
	snprintf(folder, sizeof(folder), "%s/%s", tree, address);

	const struct model *model = find_model(folder);
	struct nic *nic = calloc(1, model->size);

	if (!nic || !(nic->registers = calloc(1, model->bar_size)))
		die("out of memory");
	nic->model = model;
	nic->link_up = true;
	snprintf(nic->address, sizeof(nic->address), "%s", address);
	/* RFC 7042's range for documentation: sfc refuses a locally administered address. */
	memcpy(nic->mac, (uint8_t[]){0x00, 0x00, 0x5e, 0x00, 0x53, ++serial}, MAC_SIZE);
	memset(nic->eventfds, -1, sizeof(nic->eventfds));
	model->power_on(nic);
	cable_plug(nic, folder);
	return nic;
}

void nic_write_back(struct nic *nic, unsigned ring, uint64_t *word, uint64_t value)
{
	if (nic->withheld[ring].word) {
		__atomic_store_n(word, value, __ATOMIC_RELEASE);
		return;
	}
	nic->withheld[ring].word = word;
	nic->withheld[ring].value = value;
}

void nic_publish(struct nic *nic)
{
	for (unsigned ring = 0; ring < MAX_QUEUES; ring++) {
		uint64_t *word = nic->withheld[ring].word;

		if (word)
			__atomic_store_n(word, nic->withheld[ring].value, __ATOMIC_RELEASE);
		nic->withheld[ring].word = NULL;
	}

	const uint64_t firing = nic->pending & nic->armed;

	nic->pending &= ~firing;
	nic->armed &= ~firing;
	for (unsigned vector = 0; vector < MAX_VECTORS; vector++) {
		if (firing & BIT(vector) && nic->eventfds[vector] >= 0) {
			eventfd_write(nic->eventfds[vector], 1);
			nic->queue_interrupts += vector > 0;
		}
	}
}

uint32_t nic_read(struct nic *nic, uint32_t offset)
{
	if (offset % 4 || offset >= nic->model->bar_size)
		die("%s: read of %#x, which is no register", nic->address, offset);
	return nic->model->read(nic, offset);
}

void nic_write(struct nic *nic, uint32_t offset, uint32_t value)
{
	if (offset % 4 || offset >= nic->model->bar_size)
		die("%s: write to %#x, which is no register", nic->address, offset);
	REG(nic, offset) = value;
	nic->model->write(nic, offset, value);
}

int nic_receive(struct nic *nic, const uint8_t *data, unsigned length)
{
	uint8_t padded[MIN_FRAME] = {0};

	if (!nic->link_up)
		return LOST_NO_LINK;
	/* The sender's MAC would have padded it. */
	if (length < MIN_FRAME) {
		data = memcpy(padded, data, length);
		length = MIN_FRAME;
	}

	const struct frame frame = frame_parse(data, length);

	return nic->model->receive(nic, &frame);
}

void nic_doorbell(struct nic *nic, unsigned queue, unsigned tail)
{
	nic->doorbells++;
	ring_set_tail(&nic->tx[queue], tail);
	nic_drain(nic, queue);
}

void nic_drain(struct nic *nic, unsigned queue)
{
	if (!nic->link_up || nic->stalled || !ring_count(&nic->tx[queue]))
		return;
	nic->model->transmit(nic, queue);
	if (nic->outgoing_length)
		die("%s: the tail of TX queue %u is in the middle of a frame", nic->address, queue);
}

unsigned nic_gather(struct nic *nic, uint64_t buffer, unsigned length, bool last)
{
	if (length == 0 || nic->outgoing_length + length > MAX_FRAME)
		die("%s: a TX buffer of %u bytes", nic->address, length);
	memcpy(nic->outgoing + nic->outgoing_length, dma(buffer, length), length);
	nic->outgoing_length += length;
	if (!last)
		return 0;
	while (nic->outgoing_length < MIN_FRAME)
		nic->outgoing[nic->outgoing_length++] = 0;

	const unsigned sent = nic->outgoing_length;

	if (nic->captured + 2 + sent > CAPTURE_SIZE)
		die("%s: the test does not read the frames that are sent", nic->address);
	put_le(nic->capture + nic->captured, 2, sent);
	memcpy(nic->capture + nic->captured + 2, nic->outgoing, sent);
	nic->captured += 2 + sent;
	nic->outgoing_length = 0;
	return sent;
}

unsigned ring_count(const struct ring *ring)
{
	return ring->enabled ? (ring->tail + ring->size - ring->head) % ring->size : 0;
}

void ring_set_tail(struct ring *ring, unsigned tail)
{
	if (ring->enabled && tail >= ring->size)
		die("tail %u in a ring of %u descriptors", tail, ring->size);
	ring->tail = tail;
}

uint64_t *ring_peek(const struct ring *ring)
{
	return dma(ring->base + ring->head * ring->descriptor_size, ring->descriptor_size);
}

uint64_t *ring_take(struct ring *ring)
{
	uint64_t *descriptor = ring_peek(ring);

	ring->head = (ring->head + 1) % ring->size;
	return descriptor;
}
