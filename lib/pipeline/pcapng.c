/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes a capture as pcapng (draft-ietf-opsawg-pcapng). Not with rte_pcapng: in 22.11 it can
 * neither give a packet a comment nor take one that came from no device.
 */
#include <time.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include <weft/port.h>

#include "pipeline/capture.h"

enum {
	SECTION_BLOCK = 0x0a0d0d0a,
	INTERFACE_BLOCK = 1,
	PACKET_BLOCK = 6,
	BYTE_ORDER_MAGIC = 0x1a2b3c4d,

	OPTION_END = 0,
	OPTION_COMMENT = 1,
	INTERFACE_NAME = 2,
	INTERFACE_RESOLUTION = 9,
	PACKET_FLAGS = 2,
	INBOUND = 1,
	OUTBOUND = 2,
};

struct block {
	unsigned words;
	uint32_t data[(WEFT_MAX_MTU + 1024) / 4];
};

static void put(struct block *block, const void *bytes, size_t size)
{
	block->data[block->words + size / 4] = 0; /* the padding */
	memcpy(&block->data[block->words], bytes, size);
	block->words += (size + 3) / 4;
}

static void put_option(struct block *block, uint16_t code, const void *value, uint16_t size)
{
	put(block, (uint16_t[]){code, size}, 4);
	put(block, value, size);
}

static void begin(struct block *block, uint32_t type)
{
	block->data[0] = type;
	block->words = 2;
}

static void finish(struct weft_capture *capture, struct block *block)
{
	put_option(block, OPTION_END, "", 0);
	block->data[1] = block->data[block->words] = (block->words + 1) * 4;
	if (!capture->write_errno && fwrite(block->data, block->data[1], 1, capture->file) != 1)
		capture->write_errno = errno;
}

static void flush(struct weft_capture *capture)
{
	if (!capture->write_errno && fflush(capture->file) != 0)
		capture->write_errno = errno;
}

void weft_capture_begin_file(struct weft_capture *capture)
{
	struct timespec now;
	struct block block;

	clock_gettime(CLOCK_REALTIME, &now);
	capture->start_tsc = rte_rdtsc();
	capture->start_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	begin(&block, SECTION_BLOCK);
	/* Version 1.0, and a section of unknown length. */
	put(&block, (uint32_t[]){BYTE_ORDER_MAGIC, 1, UINT32_MAX, UINT32_MAX}, 16);
	finish(capture, &block);
	flush(capture);
}

/* Describes a port when its first packet comes, and again if its index has gone to another. */
static unsigned interface_of(struct weft_capture *capture, unsigned port,
			     const struct weft_capture_names *names)
{
	const char *name = names->port(names->context, port) ?: "weft";
	const unsigned index = RTE_MIN(port, (unsigned)WEFT_MAX_PORTS);
	struct block block;

	if (strcmp(capture->interfaces[index].name, name) != 0) {
		rte_strscpy(capture->interfaces[index].name, name, WEFT_NAME_SIZE);
		capture->interfaces[index].number = capture->interface_count++;
		begin(&block, INTERFACE_BLOCK);
		put(&block, (uint32_t[]){DLT_EN10MB, capture->snap_length}, 8);
		put_option(&block, INTERFACE_NAME, name, strlen(name));
		put_option(&block, INTERFACE_RESOLUTION, &(uint8_t){9}, 1); /* nanoseconds */
		finish(capture, &block);
	}
	return capture->interfaces[index].number;
}

static void write_packet(struct weft_capture *capture, const struct weft_captured *packet,
			 const struct weft_capture_names *names)
{
	const uint64_t ns =
		capture->start_ns + (int64_t)((double)(int64_t)(packet->tsc - capture->start_tsc) *
					      1e9 / rte_get_tsc_hz());
	const uint32_t head[] = {interface_of(capture, packet->port, names), ns >> 32, ns,
				 packet->byte_count, packet->length};
	const char *reason = names->reason(names->context, packet->reason);
	struct block block;

	begin(&block, PACKET_BLOCK);
	put(&block, head, sizeof(head));
	put(&block, packet->bytes, packet->byte_count);
	if (packet->point != WEFT_CAPTURE_DROP)
		put_option(&block, PACKET_FLAGS,
			   &(uint32_t){packet->point == WEFT_CAPTURE_RX ? INBOUND : OUTBOUND}, 4);
	else if (reason)
		put_option(&block, OPTION_COMMENT, reason, strlen(reason));
	finish(capture, &block);
	capture->written += !capture->write_errno;
}

void weft_capture_write(struct weft_capture *capture, const struct weft_capture_names *names)
{
	void *slot;

	for (unsigned left = rte_ring_count(capture->full);
	     left && rte_ring_dequeue(capture->full, &slot) == 0; left--) {
		write_packet(capture, slot, names);
		rte_ring_enqueue(capture->empty, slot);
	}
	flush(capture);
}
