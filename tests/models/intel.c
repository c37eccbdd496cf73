/* SPDX-License-Identifier: BSD-3-Clause */
#include "intel.h"

#include <sys/param.h>

#include "dma.h"

enum {
	DESCRIPTOR_DONE = 1 << 0,
	END_OF_PACKET = 1 << 1,
};

int intel_fill(struct nic *nic, unsigned queue, const struct frame *frame,
	       const struct intel_write_back *write_back)
{
	struct ring *ring = &nic->rx[queue];

	if (!ring->enabled)
		return LOST_QUEUE_OFF;
	if (ring_count(ring) * ring->buffer_size < frame->length)
		return LOST_RING_FULL;
	for (unsigned done = 0; done < frame->length;) {
		const uint64_t part = MIN(frame->length - done, ring->buffer_size);
		uint64_t *descriptor = ring_take(ring);
		uint64_t status = DESCRIPTOR_DONE | part << write_back->length_shift;

		memcpy(dma(descriptor[0], part), frame->data + done, part);
		done += part;
		if (done == frame->length)
			status |= END_OF_PACKET | write_back->status;
		descriptor[0] = write_back->info;
		nic_write_back(nic, queue, &descriptor[1], status);
	}
	return 0;
}
