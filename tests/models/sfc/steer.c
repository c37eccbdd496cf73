/* SPDX-License-Identifier: BSD-3-Clause */
/* A frame comes in only if a filter wants it. The filter names a queue, or a context for RSS. */
#include <errno.h>

#include "sfc.h"

#define MATCH_SRC_IP BIT(0)
#define MATCH_DST_IP BIT(1)
#define MATCH_SRC_PORT BIT(3)
#define MATCH_DST_MAC BIT(4)
#define MATCH_DST_PORT BIT(5)
#define MATCH_ETHER_TYPE BIT(6)
#define MATCH_VLAN BIT(8)
#define MATCH_PROTOCOL BIT(9)
#define MATCH_OTHER_MULTICAST BIT(30)
#define MATCH_OTHER_UNICAST BIT(31)

#define MATCH_LISTENER (MATCH_ETHER_TYPE | MATCH_PROTOCOL | MATCH_DST_IP | MATCH_DST_PORT)
#define LISTENER_FIELDS (FIELD_ETHER_TYPE | FIELD_PROTOCOL | FIELD_DST_IP | FIELD_DST_PORT)

/* The combinations that this firmware can match, in the order in which it tries them. */
static const struct {
	uint32_t flags;
	unsigned fields;
} matches[] = {
	{MATCH_LISTENER | MATCH_SRC_IP | MATCH_SRC_PORT,
	 LISTENER_FIELDS | FIELD_SRC_IP | FIELD_SRC_PORT},
	{MATCH_LISTENER, LISTENER_FIELDS},
	{MATCH_DST_MAC | MATCH_VLAN, FIELD_DST_MAC | FIELD_VLAN},
	{MATCH_DST_MAC, FIELD_DST_MAC},
	{MATCH_OTHER_MULTICAST},
	{MATCH_OTHER_UNICAST},
};

int sfc_list_matches(struct mcdi *mcdi)
{
	enum {
		PLAIN_MATCHES = 1
	};

	if (get_le(mcdi->in, 4) != PLAIN_MATCHES)
		return -EINVAL;
	put_le(mcdi->out, 4, PLAIN_MATCHES);
	put_le(mcdi->out + 4, 4, LENGTH(matches));
	for (unsigned i = 0; i < LENGTH(matches); i++)
		put_le(mcdi->out + 8 + 4 * i, 4, matches[i].flags);
	return 8 + 4 * LENGTH(matches);
}

struct filter_request {
	uint32_t operation, handle[2], port, match;
	uint32_t destination, queue, mode, rss_context, tx[2];
	uint8_t src_mac[MAC_SIZE], src_port[2], dst_mac[MAC_SIZE], dst_port[2];
	uint8_t ether_type[2], inner_vlan[2], outer_vlan[2], protocol, reserved[9];
	uint8_t src_ip[16], dst_ip[16];
};

enum {
	INSERT,
	REMOVE,
	SUBSCRIBE,
	UNSUBSCRIBE
};
enum {
	TO_HOST = 1,
	MODE_RSS = 1
};

static int insert_filter(struct sfc *sfc, const struct filter_request *request)
{
	struct filter filter = {
		.headers.protocol = request->protocol,
		.queue = request->queue,
		.rss_context = request->mode == MODE_RSS ? request->rss_context : 0,
	};

	while (matches[filter.kind].flags != request->match)
		if (++filter.kind == LENGTH(matches))
			return -EINVAL;
	if (request->destination != TO_HOST || filter.rss_context > RSS_CONTEXTS)
		die("%s: a filter's destination is not modelled", sfc->nic.address);
	filter.fields = matches[filter.kind].fields;
	memcpy(filter.headers.src_ip, request->src_ip, 16);
	memcpy(filter.headers.dst_ip, request->dst_ip, 16);
	memcpy(filter.headers.src_port, request->src_port, 2);
	memcpy(filter.headers.dst_port, request->dst_port, 2);
	memcpy(filter.headers.ether_type, request->ether_type, 2);
	memcpy(filter.headers.dst_mac, request->dst_mac, MAC_SIZE);
	memcpy(filter.headers.vlan, request->outer_vlan, 2);
	if (request->operation == INSERT &&
	    filters_find(&sfc->filters, filter.kind, &filter.headers))
		return -EEXIST;

	const int slot = filters_add(&sfc->filters, &filter);

	return slot < 0 ? -ENOSPC : slot;
}

int sfc_filter_op(struct mcdi *mcdi)
{
	struct filter *slots = mcdi->sfc->filters.slots;
	struct filter_request request;
	int slot;

	memcpy(&request, mcdi->in, sizeof(request));
	switch (request.operation) {
	case INSERT:
	case SUBSCRIBE:
		slot = insert_filter(mcdi->sfc, &request);
		if (slot < 0)
			return slot;
		put_le(mcdi->out + 4, 8, slot);
		return 12;
	case REMOVE:
	case UNSUBSCRIBE:
		if (request.handle[0] >= MAX_FILTERS || !slots[request.handle[0]].used)
			return -ENOENT;
		slots[request.handle[0]].used = false;
		return 12;
	default:
		die("%s: unknown filter operation %u", mcdi->sfc->nic.address, request.operation);
	}
}

int sfc_rss_alloc(struct mcdi *mcdi)
{
	for (unsigned i = 0; i < RSS_CONTEXTS; i++) {
		if (!mcdi->sfc->rss[i].used) {
			mcdi->sfc->rss[i] = (struct rss_context){.used = true};
			put_le(mcdi->out, 4, i + 1);
			return 4;
		}
	}
	return -ENOSPC;
}

static struct rss_context *context_of(const struct mcdi *mcdi)
{
	const uint32_t index = get_le(mcdi->in, 4) - 1;

	if (index >= RSS_CONTEXTS || !mcdi->sfc->rss[index].used)
		die("%s: there is no RSS context %u", mcdi->sfc->nic.address, index + 1);
	return &mcdi->sfc->rss[index];
}

int sfc_rss_free(struct mcdi *mcdi)
{
	context_of(mcdi)->used = false;
	return 0;
}

int sfc_rss_set_key(struct mcdi *mcdi)
{
	struct rss_context *context = context_of(mcdi);

	memcpy(context->key, mcdi->in + 4, sizeof(context->key));
	return 0;
}

int sfc_rss_set_table(struct mcdi *mcdi)
{
	struct rss_context *context = context_of(mcdi);

	memcpy(context->table, mcdi->in + 4, sizeof(context->table));
	return 0;
}

int sfc_rss_set_flags(struct mcdi *mcdi)
{
	context_of(mcdi)->modes = get_le(mcdi->in + 4, 4);
	return 0;
}

/* Each kind of packet has four bits, which are the first four of `enum field`. */
static unsigned hashed_fields(const struct rss_context *context, const struct frame *frame)
{
	static const unsigned ip4[] = {[TCP] = 8, [UDP] = 12, [OTHER] = 16, [FRAGMENT] = 16};

	if (frame->network == NOT_IP)
		return 0;
	return bits(context->modes, ip4[frame->transport] + (frame->network == IP6 ? 12 : 0), 4);
}

int sfc_steer(const struct sfc *sfc, const struct frame *frame, uint32_t *hash)
{
	const uint32_t unfit =
		frame_is_multicast(frame) ? MATCH_OTHER_UNICAST : MATCH_OTHER_MULTICAST;
	const struct filter *filter = NULL;

	for (unsigned kind = 0; kind < LENGTH(matches) && !filter; kind++)
		if (matches[kind].flags != unfit)
			filter = filters_find(&sfc->filters, kind, &frame->headers);
	if (!filter)
		return LOST_FILTERED;
	if (!filter->rss_context)
		return filter->queue;

	const struct rss_context *context = &sfc->rss[filter->rss_context - 1];

	*hash = frame_hash(frame, hashed_fields(context, frame), context->key);
	return filter->queue + context->table[*hash % sizeof(context->table)];
}
