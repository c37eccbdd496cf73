/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A mapping gives an inside address and port the same outside ones for every remote end (RFC 4787
 * REQ-1). It is an entry of a flow table, with a key for each side, and lasts while a connection
 * refers to it. A subscriber is one inside address.
 */
#include "nat/mapping.h"

#include <rte_cycles.h>

#include "nat/ipfix.h"

enum {
	ATTEMPTS = 64, /* Another attempt is needed only if another rule has mapped the port. */
	PORT_WORDS = 65536 / 64,
};

/* The table also has a flow for each subscriber with a port limit, which counts its mappings. */
struct mapping {
	uint32_t references; /* Once this is 0, it stays 0. */
	uint32_t subscriber; /* This is the number of the subscriber's flow, or 0. */
	uint16_t rule; /* It is 0 in a subscriber. */
};

/* These are the ports that one inside address may have. */
struct range {
	uint64_t *bits;
	unsigned first, count;
};

static struct mapping *mapping_of(const struct weft_flow *flow)
{
	return weft_flow_state(flow);
}

static struct weft_flow_key inside_key(const struct weft_nat_rule *rule,
				       const struct weft_flow_key *key)
{
	return (struct weft_flow_key){{key->src[0]}, {rule->number}, {key->ports.src, 0},
				      key->proto,    WEFT_IP4,	     key->zone};
}

static struct weft_flow_key outside_key(const struct weft_flow_key *key,
					struct weft_nat_endpoint outside)
{
	return (struct weft_flow_key){{0},	  {outside.address}, {0, outside.port},
				      key->proto, WEFT_IP4,	     key->zone};
}

static uint32_t subscriber_number(const struct weft_nat_rule *rule, uint32_t inside)
{
	return rte_be_to_cpu_32(inside) - weft_get32(rule->spec.match.src.ip.bytes);
}

static uint32_t place_in_pool(const struct weft_nat_rule *rule, uint32_t inside)
{
	const uint32_t address = rte_be_to_cpu_32(inside), last = rule->addresses - 1;

	if (rule->spec.block)
		return subscriber_number(rule, inside) / (WEFT_NAT_PORTS / rule->spec.block);
	/*
	 * Adjacent hosts get different addresses, and so do the first hosts of different subnets.
	 */
	return (address + ((address & ~last) * 0x9e3779b1 >> 16)) & last;
}

uint32_t weft_nat_paired_address(const struct weft_nat_rule *rule, uint32_t inside)
{
	const uint32_t first = weft_observe(rule->first_address);

	return first ? rte_cpu_to_be_32(first + place_in_pool(rule, inside)) : 0;
}

uint32_t weft_nat_block_owner(const struct weft_nat_rule *rule, struct weft_nat_endpoint outside)
{
	const uint32_t place = rte_be_to_cpu_32(outside.address) - rule->first_address;
	const uint32_t blocks = WEFT_NAT_PORTS / rule->spec.block;
	const uint32_t block =
		(uint32_t)(rte_be_to_cpu_16(outside.port) - WEFT_FIRST_NAT_PORT) / rule->spec.block;
	const uint64_t number = (uint64_t)place * blocks + block;

	if (place >= rule->addresses || block >= blocks ||
	    number >> (32 - rule->spec.match.src.length))
		return 0;
	return rte_cpu_to_be_32(weft_get32(rule->spec.match.src.ip.bytes) + number);
}

static struct range range_of(const struct weft_nat_rule *rule, uint32_t inside, uint8_t proto)
{
	const unsigned protocol = proto == IPPROTO_TCP ? 0 : proto == IPPROTO_UDP ? 1 : 2;
	const size_t bitmap = (size_t)protocol * rule->addresses + place_in_pool(rule, inside);
	const unsigned block = rule->spec.block;
	const unsigned before =
		block ? subscriber_number(rule, inside) % (WEFT_NAT_PORTS / block) * block : 0;

	return (struct range){rule->ports + bitmap * PORT_WORDS, WEFT_FIRST_NAT_PORT + before,
			      block ?: WEFT_NAT_PORTS};
}

static bool claim_port(const struct range *range, unsigned port)
{
	uint64_t *word = &range->bits[port / 64];
	const uint64_t bit = weft_bit(port % 64);

	return !(weft_observe(*word) & bit) &&
	       !(__atomic_fetch_or(word, bit, __ATOMIC_ACQ_REL) & bit);
}

static void free_port(const struct range *range, unsigned port)
{
	__atomic_and_fetch(&range->bits[port / 64], ~weft_bit(port % 64), __ATOMIC_RELEASE);
}

/* Claims the first free port from `port` up to but not including `end`. Returns it, or 0. */
static unsigned claim_next_port(const struct range *range, unsigned port, unsigned end)
{
	while (port < end) {
		const uint64_t vacant = ~weft_observe(range->bits[port / 64]) >> port % 64;

		port = vacant ? port + __builtin_ctzll(vacant) : (port | 63) + 1;
		if (vacant && port < end && claim_port(range, port))
			return port;
	}
	return 0;
}

/* The search starts at a place that no outsider can predict (RFC 6056 3.3.1). */
static unsigned claim_random_port(const struct weft_nat *nat, const struct range *range,
				  const struct weft_flow_key *inside)
{
	struct weft_flow_key salted = *inside;

	salted.dst[0] = rte_rdtsc();

	const unsigned start =
		range->first + weft_flow_key_hash(nat->mappings, &salted) % range->count;
	return claim_next_port(range, start, range->first + range->count)
		       ?: claim_next_port(range, range->first, start);
}

/* Returns 0 on success, -ENOENT if the flow has ended, and -EDQUOT if it has `most` already. */
static int hold(struct weft_flow *flow, uint32_t most)
{
	for (uint32_t count; (count = weft_observe(mapping_of(flow)->references));) {
		if (count >= most)
			return -EDQUOT;
		if (__sync_bool_compare_and_swap(&mapping_of(flow)->references, count, count + 1))
			return 0;
	}
	return -ENOENT;
}

bool weft_mapping_hold(struct weft_flow *mapping)
{
	return !hold(mapping, UINT32_MAX);
}

static void report(struct weft_nat *nat, const struct weft_flow *mapping, enum weft_nat_event event)
{
	struct weft_ipfix *ipfix = weft_observe(nat->ipfix);
	const struct weft_nat_endpoint inside = weft_mapping_inside(mapping);
	const struct weft_nat_endpoint outside = weft_mapping_outside(mapping);

	if (ipfix)
		weft_ipfix_report(ipfix, &(struct weft_nat_record){
						 rte_rdtsc(), inside.address, outside.address,
						 inside.port, outside.port, weft_flow_zone(mapping),
						 weft_flow_proto(mapping), event});
}

/* The port is free as soon as the mapping ends, so that its last owner can have it again. */
void weft_mapping_put(struct weft_nat *nat, struct weft_flow *mapping)
{
	if (__atomic_sub_fetch(&mapping_of(mapping)->references, 1, __ATOMIC_ACQ_REL))
		return;
	weft_flow_remove(nat->mappings, mapping);

	const struct weft_nat_rule *rule = weft_mapping_rule(nat, mapping);
	if (!rule)
		return;

	const struct range range =
		range_of(rule, weft_mapping_inside(mapping).address, weft_flow_proto(mapping));
	/* The event comes first, so that it is ahead of the one for the port's next owner. */
	report(nat, mapping, WEFT_NAT_MAPPING_DELETED);
	free_port(&range, rte_be_to_cpu_16(weft_mapping_outside(mapping).port));
	if (mapping_of(mapping)->subscriber)
		weft_mapping_put(nat, weft_flow_at(nat->mappings, mapping_of(mapping)->subscriber));
}

/* Counts one more mapping against an inside address's limit (RFC 6888 REQ-4). */
static int charge_subscriber(struct weft_nat *nat, struct weft_batch *batch,
			     const struct weft_nat_rule *rule, struct weft_flow_key key,
			     uint32_t *number)
{
	struct weft_flow *flow = NULL;
	int status = -ENOENT;

	key.ports = (struct weft_l4_ports){UINT16_MAX, UINT16_MAX};
	for (unsigned attempt = 0; status == -ENOENT && attempt < ATTEMPTS; attempt++) {
		status = weft_flow_insert(nat->mappings, batch, &key, NULL, 0, &(struct mapping){1},
					  &flow);
		if (status == -EEXIST && (status = hold(flow, rule->spec.port_limit)) == -ENOENT)
			weft_flow_remove(nat->mappings, flow);
	}
	*number = status ? 0 : weft_flow_number(nat->mappings, flow);
	return status;
}

/* Keeps the inside port if it can. Fails with -EADDRINUSE if there is no free port. */
static int insert(struct weft_nat *nat, struct weft_batch *batch, const struct weft_nat_rule *rule,
		  const struct weft_flow_key *inside, uint32_t address, const struct mapping *state,
		  struct weft_flow **flow)
{
	const struct range range = range_of(rule, inside->src[0], inside->proto);
	const unsigned own = rte_be_to_cpu_16(inside->ports.src);
	int status = -EADDRINUSE;

	for (unsigned attempt = 0; status == -EADDRINUSE && attempt < ATTEMPTS; attempt++) {
		const bool keeps =
			!attempt && own - range.first < range.count && claim_port(&range, own);
		const unsigned port = keeps ? own : claim_random_port(nat, &range, inside);
		const struct weft_flow_key outside = outside_key(
			inside, (struct weft_nat_endpoint){address, rte_cpu_to_be_16(port)});

		if (!port)
			break;
		status = weft_flow_insert(nat->mappings, batch, inside, &outside, 0, state, flow);
		if (status)
			free_port(&range, port);
	}
	return status;
}

static int create(struct weft_nat *nat, struct weft_batch *batch, struct weft_nat_rule *rule,
		  const struct weft_flow_key *inside, uint32_t address, struct weft_flow **flow)
{
	struct mapping state = {1, .rule = rule->number};
	int status = rule->spec.port_limit
			     ? charge_subscriber(nat, batch, rule, *inside, &state.subscriber)
			     : 0;

	status = status ?: insert(nat, batch, rule, inside, address, &state, flow);
	if (!status) {
		weft_counter_add(batch, rule->mapped, 1);
		report(nat, *flow, WEFT_NAT_MAPPING_CREATED);
	} else if (state.subscriber) {
		weft_mapping_put(nat, weft_flow_at(nat->mappings, state.subscriber));
	}
	return status;
}

void weft_mapping_prefetch(const struct weft_nat *nat, const struct weft_nat_rule *rule,
			   const struct weft_flow_key *key)
{
	const struct weft_nat_endpoint likely = {weft_nat_paired_address(rule, key->src[0]),
						 key->ports.src};
	const struct weft_flow_key inside = inside_key(rule, key),
				   outside = outside_key(key, likely);
	struct weft_flow_key reply = weft_flow_key_reverse(key);

	reply.dst[0] = likely.address;
	weft_flow_prefetch(nat->mappings, &inside);
	weft_flow_prefetch(nat->mappings, &outside);
	weft_flow_prefetch(nat->tracker->connections, key);
	weft_flow_prefetch(nat->tracker->connections, &reply);
	weft_prefetch_to_write(&range_of(rule, key->src[0], key->proto)
					.bits[rte_be_to_cpu_16(key->ports.src) / 64]);
}

struct weft_flow *weft_mapping_get(struct weft_nat *nat, struct weft_batch *batch,
				   struct weft_nat_rule *rule, const struct weft_flow_key *key,
				   unsigned *reason)
{
	const struct weft_flow_key inside = inside_key(rule, key);
	const uint32_t address = weft_nat_paired_address(rule, key->src[0]);
	int status = -EEXIST;

	for (unsigned attempt = 0; address && status == -EEXIST && attempt < ATTEMPTS; attempt++) {
		struct weft_flow *flow = weft_flow_find(nat->mappings, &inside, NULL);

		if (flow && weft_mapping_outside(flow).address == address &&
		    weft_mapping_hold(flow))
			return flow;
		/*
		 * The mapping has lost its last connection, or the interface has lost its address.
		 */
		if (flow && !weft_observe(mapping_of(flow)->references))
			weft_flow_remove(nat->mappings, flow);
		else if (flow)
			break;
		status = create(nat, batch, rule, &inside, address, &flow);
		if (!status)
			return flow;
	}
	*reason = status == -EEXIST	  ? nat->drops[WEFT_NAT_DROP_NO_ADDRESS]
		  : status == -EADDRINUSE ? nat->drops[rule->spec.block ? WEFT_NAT_DROP_PORT_LIMIT
									: WEFT_NAT_DROP_NO_PORT]
		  : status == -EDQUOT	  ? nat->drops[WEFT_NAT_DROP_PORT_LIMIT]
					  : nat->tracker->drop_full;
	if (*reason == nat->drops[WEFT_NAT_DROP_NO_PORT])
		weft_counter_add(batch, rule->exhausted, 1);
	return NULL;
}

struct weft_flow *weft_mapping_find(const struct weft_nat *nat, const struct weft_flow_key *key)
{
	const struct weft_flow_key outside =
		outside_key(key, (struct weft_nat_endpoint){key->dst[0], key->ports.dst});

	return weft_flow_find(nat->mappings, &outside, NULL);
}

struct weft_nat_rule *weft_mapping_rule(const struct weft_nat *nat, const struct weft_flow *mapping)
{
	return weft_observe(nat->rules[mapping_of(mapping)->rule]);
}

static void release(struct weft_flow *flow, void *context)
{
	struct weft_nat *nat = context;
	struct weft_nat_rule *rule = weft_mapping_rule(nat, flow);

	if (!rule)
		return;
	rule->unmapped++;
	/* Only at shutdown does a mapping go while connections refer to it. */
	if (weft_observe(mapping_of(flow)->references))
		report(nat, flow, WEFT_NAT_MAPPING_DELETED);
}

/* There is room for subscribers, and for the mappings of connections that have just ended. */
static uint32_t limit_for(uint32_t connections)
{
	return connections + connections / 8 + WEFT_FLOW_SLACK;
}

int weft_mappings_create(struct weft_nat *nat, struct weft_error *error)
{
	const struct weft_flow_table_config config = {
		limit_for(nat->tracker->limit), limit_for(WEFT_MAX_CONNECTIONS),
		sizeof(struct mapping), .release = release, .context = nat};

	return weft_flow_table_create(nat->weft, &config, &nat->mappings, error);
}

int weft_mappings_set_limit(struct weft_nat *nat, uint32_t connections, struct weft_error *error)
{
	/* Mappings end with their connections, so this limit need never fall. */
	if (limit_for(connections) <= nat->mappings->limit)
		return 0;
	return weft_flow_table_set_limit(nat->mappings, limit_for(connections), error);
}
