/* SPDX-License-Identifier: BSD-3-Clause */
#include "script.h"

#include <string.h>

#include <rte_ip.h>

enum {
	MEND_HEADER = 1,
	MEND_PAYLOAD = 2,
	RESIZED = 4,
	COPIED = 8,
	ENDS_BATCH = 16,
	OTHER_PORT = 32,
	LONGEST = 1600,
};

static struct frame models[128];
static unsigned model_count;

static void add(const struct frame *frame)
{
	assert_in_range(model_count, 0, RTE_DIM(models) - 1);
	models[model_count++] = *frame;
}

static void add_fragments(const struct frame *whole)
{
	for (unsigned offset = 0; offset < 3000; offset += 1000)
		add(fragment_of(&(struct frame){0}, whole, offset, 1000));
}

/* The samples stand alone; these go together. */
static void make_models(void)
{
	unsigned count;
	const struct sample *all = samples(&count);

	for (unsigned n = 0; n < count; n++)
		add(&all[n].frame);
	add_fragments(
		packet(.to = ROUTER4, .protocol = IPPROTO_ICMP, .icmp_type = 8, .size = 2992));
	add_fragments(
		packet(.to = ROUTER6, .protocol = IPPROTO_ICMPV6, .icmp_type = 128, .size = 2992));
	for (unsigned n = 0; n < 3; n++) {
		add(packet(FAR4, "198.18.2.9", 1, IPPROTO_TCP, .id = n, .sequence = n * 99,
			   .size = 99));
		add(packet(FAR6, HOST6, 1, IPPROTO_TCP, .sequence = n * 99, .size = 99));
	}
	add(packet(.to = "198.18.1.77"));
	add(packet(.to = "198.19.5.1"));
	add(packet(.options = "\x44\x0c\5\1\0\0\0\0\0\0\0", .options_size = 12));
	add(arp_from(&(struct frame){0}, 1, 2, "198.18.1.77", "198.18.1.1"));
}

uint8_t script_byte(struct script *script)
{
	return script->at < script->end ? *script->at++ : 0;
}

static void mend_payload(struct frame *frame)
{
	uint8_t *ip = frame->bytes + L3, *payload = ip + header_size(frame);
	const unsigned protocol = ip[is_ip4(frame) ? 9 : 6];
	uint8_t *field = payload + (protocol == IPPROTO_TCP ? 16 : protocol == IPPROTO_UDP ? 6 : 2);

	if (packet_size(frame) < header_size(frame) || packet_size(frame) > LONGEST)
		return;
	put16(field, 0);

	const unsigned size = packet_size(frame) - header_size(frame);
	const uint16_t pseudo[] = {htons(protocol), htons(size),
				   is_ip4(frame) ? rte_raw_cksum(ip + 12, 8)
						 : rte_raw_cksum(ip + 8, 32)};
	const uint16_t parts[] = {rte_raw_cksum(payload, size),
				  protocol == IPPROTO_ICMP ? 0
							   : rte_raw_cksum(pseudo, sizeof(pseudo))};
	const uint16_t sum = ~rte_raw_cksum(parts, sizeof(parts));
	memcpy(field, &sum, sizeof(sum));
}

bool script_next(struct script *script, struct script_step *step)
{
	struct frame *frame = &step->frame;

	if (script->at == script->end)
		return false;
	if (!model_count)
		make_models();
	*frame = models[script_byte(script) % model_count];

	const uint8_t flags = script_byte(script);
	step->copies = flags & COPIED ? script_byte(script) % WEFT_LANES + 1 : 1;
	step->ends_batch = flags & ENDS_BATCH;
	if (flags & OTHER_PORT)
		frame->port = frame->bytes[5] = script_byte(script) % PORTS;
	if (flags & RESIZED)
		frame->length = script_byte(script) * 7u % LONGEST + flags / 64;
	for (unsigned patches = script_byte(script) % 8; patches; patches--) {
		uint8_t *to = frame->bytes + script_byte(script) % 128;

		for (unsigned size = script_byte(script) % 32 + 1; size; size--)
			*to++ = script_byte(script);
	}
	if (flags & MEND_PAYLOAD)
		mend_payload(frame);
	if (flags & MEND_HEADER)
		changed(frame, L3, frame->bytes[L3]);
	return true;
}
