/* SPDX-License-Identifier: BSD-3-Clause */
/* Which frames come in, and to which queue: MAC filters, then the flow director, then RSS. */
#include <inttypes.h>

#include "i40e.h"

enum {
	PFQF_CTL_0 = 0x1c0ac0,
	CTL_0_LARGE_TABLE = 1 << 16,
	CTL_0_FLOW_DIRECTOR = 1 << 17,

	/* The words of these three lie STRIDE apart. */
	PFQF_HLUT = 0x240000,
	PFQF_HKEY = 0x244800,
	PFQF_HENA = 0x245900,
	STRIDE = 128,
	KEY_WORDS = 13,

	PRTQF_FD_INSET = 0x250000,
	GLQF_HASH_INSET = 0x267600,

	FILTER_ADD = 1,
	FILTER_REMOVE = 2,
	FILTER_TO_QUEUE = 1,
};

/* Hashes and filters are set up for each of these "packet classifier types" apart. */
static unsigned pctype(const struct frame *frame)
{
	static const unsigned ip4[] = {[UDP] = 31, [TCP] = 33, [OTHER] = 35, [FRAGMENT] = 36};

	if (frame->network == NOT_IP)
		return 63;
	return ip4[frame->transport] + (frame->network == IP6 ? 10 : 0);
}

/* An input set, in two registers, has a bit for each 16-bit word of the parsed headers. */
static unsigned input_fields(const struct nic *nic, uint32_t low, uint32_t high,
			     enum network network)
{
	static const struct {
		enum field field;
		uint64_t words[3];
	} places[] = {
		{FIELD_SRC_IP, {[IP4] = 0x0001800000000000, [IP6] = 0x0007f80000000000}},
		{FIELD_DST_IP, {[IP4] = 0x0000001800000000, [IP6] = 0x000007f800000000}},
		{FIELD_PROTOCOL, {[IP4] = 0x0004000000000000, [IP6] = 0x0008000000000000}},
		{FIELD_SRC_PORT, {[IP4] = 0x0000000400000000, [IP6] = 0x0000000400000000}},
		{FIELD_DST_PORT, {[IP4] = 0x0000000200000000, [IP6] = 0x0000000200000000}},
	};
	uint64_t set = (uint64_t)REG(nic, high) << 32 | REG(nic, low);
	unsigned fields = 0;

	for (unsigned i = 0; i < LENGTH(places); i++) {
		const uint64_t words = places[i].words[network];

		if (words && (set & words) == words) {
			fields |= places[i].field;
			set &= ~words;
		}
	}
	if (set)
		die("%s: input set %#" PRIx64 " is not modelled", nic->address, set);
	return fields;
}

bool i40e_accepts(const struct i40e *i40e, const struct frame *frame)
{
	unsigned mode = frame_is_multicast(frame) ? PROMISCUOUS_MULTICAST : PROMISCUOUS_UNICAST;

	if (frame_is_broadcast(frame))
		mode = PROMISCUOUS_BROADCAST;
	return i40e->promiscuous & mode || filters_find(&i40e->addresses, 0, &frame->headers);
}

static struct i40e_verdict spread(const struct nic *nic, const struct frame *frame)
{
	const unsigned type = pctype(frame), inset = GLQF_HASH_INSET + 8 * type;
	uint32_t key[KEY_WORDS];

	if (frame->network == NOT_IP ||
	    !(REG(nic, PFQF_HENA + type / 32 * STRIDE) & BIT(type % 32)))
		return (struct i40e_verdict){0};
	for (unsigned i = 0; i < KEY_WORDS; i++)
		key[i] = REG(nic, PFQF_HKEY + i * STRIDE);

	const unsigned fields = input_fields(nic, inset, inset + 4, frame->network);
	const uint32_t hash = frame_hash(frame, fields, (uint8_t *)key);
	const unsigned entry = hash % (REG(nic, PFQF_CTL_0) & CTL_0_LARGE_TABLE ? 512 : 128);

	return (struct i40e_verdict){
		.queue = bits(REG(nic, PFQF_HLUT + entry / 4 * STRIDE), entry % 4 * 8, 6),
		.hashed = true,
		.hash = hash,
	};
}

struct i40e_verdict i40e_steer(const struct i40e *i40e, const struct frame *frame)
{
	struct i40e_verdict verdict = spread(&i40e->nic, frame);
	const struct filter *filter =
		filters_find(&i40e->flow_director, pctype(frame), &frame->headers);

	if (filter && REG(&i40e->nic, PFQF_CTL_0) & CTL_0_FLOW_DIRECTOR) {
		verdict.queue = filter->queue;
		verdict.directed = true;
	}
	return verdict;
}

/* The sample is a packet of the flow as it would be sent: the other way round. */
void i40e_program_filter(struct i40e *i40e, const uint64_t *descriptor, const struct frame *sample)
{
	const unsigned type = bits(descriptor[0], 17, 6), command = bits(descriptor[1], 4, 3);
	const uint32_t inset = PRTQF_FD_INSET + 64 * type;
	const struct headers *sent = &sample->headers;
	struct filter filter = {
		.kind = type,
		.fields = input_fields(&i40e->nic, inset, inset + 32, sample->network),
		.headers.protocol = sent->protocol,
		.queue = bits(descriptor[0], 0, 11),
	};

	memcpy(filter.headers.src_ip, sent->dst_ip, sizeof(sent->dst_ip));
	memcpy(filter.headers.dst_ip, sent->src_ip, sizeof(sent->src_ip));
	memcpy(filter.headers.src_port, sent->dst_port, sizeof(sent->dst_port));
	memcpy(filter.headers.dst_port, sent->src_port, sizeof(sent->src_port));
	filters_remove(&i40e->flow_director, &filter);
	if (command == FILTER_REMOVE)
		return;
	if (command != FILTER_ADD || bits(descriptor[1], 7, 2) != FILTER_TO_QUEUE ||
	    filters_add(&i40e->flow_director, &filter) < 0)
		die("%s: cannot take the filter %#" PRIx64, i40e->nic.address, descriptor[1]);
}
