/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes a capture as pcapng (draft-ietf-opsawg-pcapng). DPDK's rte_pcapng will not do: in 22.11 it
 * can neither give a packet a comment nor take one that came from no device.
 */
#include "trace/pcapng.h"

#include <errno.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include <weft/port.h>

#include "base/time.h"

enum {
	SECTION_BLOCK = 0x0a0d0d0a,
	INTERFACE_BLOCK = 1,
	PACKET_BLOCK = 6,
	BYTE_ORDER_MAGIC = 0x1a2b3c4d,
	LINKTYPE_ETHERNET = 1,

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

static void finish(struct weft_pcapng *pcapng, struct block *block)
{
	put_option(block, OPTION_END, "", 0);
	block->data[1] = block->data[block->words] = (block->words + 1) * 4;
	if (!pcapng->write_errno && fwrite(block->data, block->data[1], 1, pcapng->file) != 1)
		pcapng->write_errno = errno;
}

void weft_pcapng_flush(struct weft_pcapng *pcapng)
{
	if (!pcapng->write_errno && fflush(pcapng->file) != 0)
		pcapng->write_errno = errno;
}

void weft_pcapng_begin(struct weft_pcapng *pcapng)
{
	struct block block;

	pcapng->start_tsc = rte_rdtsc();
	pcapng->start_ns = weft_clock_ns(CLOCK_REALTIME);
	begin(&block, SECTION_BLOCK);
	/* The version is 1.0, and the length of the section is unknown. */
	put(&block, (uint32_t[]){BYTE_ORDER_MAGIC, 1, UINT32_MAX, UINT32_MAX}, 16);
	finish(pcapng, &block);
	weft_pcapng_flush(pcapng);
}

/* Describes a port when its first packet comes, and again if its index has gone to another. */
static unsigned interface_of(struct weft_pcapng *pcapng, unsigned port, const char *name)
{
	const unsigned index = RTE_MIN(port, (unsigned)WEFT_MAX_PORTS);
	struct block block;

	if (strcmp(pcapng->interfaces[index].name, name) != 0) {
		rte_strscpy(pcapng->interfaces[index].name, name, WEFT_NAME_SIZE);
		pcapng->interfaces[index].number = pcapng->interface_count++;
		begin(&block, INTERFACE_BLOCK);
		put(&block, (uint32_t[]){LINKTYPE_ETHERNET, pcapng->snap_length}, 8);
		put_option(&block, INTERFACE_NAME, name, strlen(name));
		put_option(&block, INTERFACE_RESOLUTION, &(uint8_t){9}, 1); /* nanoseconds */
		finish(pcapng, &block);
	}
	return pcapng->interfaces[index].number;
}

void weft_pcapng_write(struct weft_pcapng *pcapng, const struct weft_captured *packet,
		       const char *interface, const char *reason)
{
	const uint64_t ns =
		pcapng->start_ns + (int64_t)((double)(int64_t)(packet->tsc - pcapng->start_tsc) *
					     1e9 / rte_get_tsc_hz());
	const uint32_t head[] = {interface_of(pcapng, packet->port, interface), ns >> 32, ns,
				 packet->byte_count, packet->length};
	struct block block;

	begin(&block, PACKET_BLOCK);
	put(&block, head, sizeof(head));
	put(&block, packet->bytes, packet->byte_count);
	if (packet->point != WEFT_CAPTURE_DROP)
		put_option(&block, PACKET_FLAGS,
			   &(uint32_t){packet->point == WEFT_CAPTURE_RX ? INBOUND : OUTBOUND}, 4);
	else if (reason)
		put_option(&block, OPTION_COMMENT, reason, strlen(reason));
	finish(pcapng, &block);
	pcapng->written += !pcapng->write_errno;
}
