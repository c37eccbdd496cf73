/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "base/flow_hash.h"
#include "flow/pattern.h"
#include "port/internal.h"

/* Unlike ECMP's, or the flows of one queue would all take one path. */
#define RSS_SEED 0x52535321

struct entry {
	struct weft_pattern pattern;
	struct weft_steer_rule rule;
	struct rte_flow *flow;
};

/* Workers read `count`, and each entry's pattern and queue; those never change. */
struct weft_steering {
	unsigned count;
	struct entry entries[];
};

static unsigned rule_count(const struct weft_steering *steering)
{
	return steering ? steering->count : 0;
}

static bool is_active(const struct weft_port *port, const struct entry *entry)
{
	return port->rx_queues > 1 && entry->rule.queue < port->rx_queues;
}

static const struct entry *first_match(const struct weft_port *port,
				       const struct weft_steering *steering,
				       const struct rte_mbuf *mbuf)
{
	struct weft_key key;

	weft_key_extract(&key, rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len);
	for (const struct entry *entry = steering->entries;
	     entry < steering->entries + steering->count; entry++)
		if (weft_pattern_test(&entry->pattern, &key) && is_active(port, entry))
			return entry;
	return NULL;
}

/* It tests the rules that the device holds as well, for they may rank above the others. */
void weft_steering_choose(const struct weft_rxq *queue, struct rte_mbuf *const *mbufs,
			  unsigned count, uint8_t *targets)
{
	const struct weft_device *device = queue->port->device;
	const struct weft_steering *steering = weft_observe(device->steering);
	const bool hashes = weft_observe(device->software_rss);

	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		const struct entry *entry =
			steering ? first_match(queue->port, steering, mbuf) : NULL;

		targets[i] = queue->index;
		if (hashes) {
			mbuf->hash.rss = weft_flow_hash(rte_pktmbuf_mtod(mbuf, uint8_t *),
							mbuf->data_len, RSS_SEED);
			targets[i] =
				weft_observe(device->rss.queue[mbuf->hash.rss % WEFT_RSS_BUCKETS]);
		}
		if (entry)
			targets[i] = entry->rule.queue;
	}
}

static void spread_if_needed(struct weft_port *port)
{
	const struct weft_steering *steering = port->device->steering;
	bool needed = port->device->software_rss;

	for (unsigned i = 0; i < rule_count(steering); i++) {
		const struct entry *entry = &steering->entries[i];

		if (entry->flow || !is_active(port, entry))
			continue;
		needed = true;
		weft_port_notice(port, WEFT_NOTICE_STEERING,
				 "the device cannot steer '%s', so software does",
				 weft_match_text(&entry->rule.match).s);
	}
	/* Every ring has a reader before any has a writer, and keeps it until the port stops. */
	if (needed)
		weft_rxqs_set_work(port, WEFT_RX_RING, true);
	weft_rxqs_set_work(port, WEFT_RX_SPREAD, needed);
}

static struct weft_rss_table even_table(unsigned queues)
{
	struct weft_rss_table table;

	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		table.queue[i] = i % RTE_MAX(queues, 1u);
	return table;
}

static void apply_rss(struct weft_port *port)
{
	struct weft_device *device = port->device;
	const struct weft_rss_table even = even_table(port->rx_queues);
	const bool enough = device->setup.rx_queues >= port->rx_queues;
	/* A device without a table still spreads evenly, in some way of its own. */
	const bool by_device = port->rx_queues <= 1 || (enough && weft_offload_rss(port)) ||
			       (enough && memcmp(&device->rss, &even, sizeof(even)) == 0);

	weft_publish(device->software_rss, !by_device);
	if (!by_device)
		weft_port_notice(port, WEFT_NOTICE_RSS,
				 "software spreads flows over %u queues, as %s", port->rx_queues,
				 enough ? "the device takes no RSS table"
					: "the device's RSS does not reach that many");
}

const struct weft_rss_table *weft_port_rss(const struct weft_port *port)
{
	return &port->device->rss;
}

bool weft_port_hashes(const struct weft_port *port)
{
	const struct weft_device *device = port->device;

	return device->software_rss ||
	       (device->setup.reta && device->info.reta_size % WEFT_RSS_BUCKETS == 0);
}

int weft_port_set_rss(struct weft_port *port, const struct weft_rss_table *table,
		      struct weft_error *error)
{
	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		if (table->queue[i] >= port->rx_queues)
			return weft_fail(error, EINVAL, "port %s has no RX queue %u",
					 port->config.name, table->queue[i]);
	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		weft_publish(port->device->rss.queue[i], table->queue[i]);
	apply_rss(port);
	spread_if_needed(port);
	return 0;
}

/* Ranges are taken to overlap, which errs on the safe side. */
static bool may_overlap(const struct weft_pattern *a, const struct weft_pattern *b)
{
	for (unsigned i = 0; i < WEFT_KEY_WORDS; i++)
		if ((a->value.words[i] ^ b->value.words[i]) & a->mask.words[i] & b->mask.words[i])
			return false;
	return true;
}

/* A NIC ranks rules in its own way, so it gets none that an earlier rule could overrule. */
static bool may_offload(const struct weft_port *port, const struct weft_steering *steering,
			const struct entry *entry)
{
	if (!port->driver->dialect || !is_active(port, entry) ||
	    entry->rule.queue >= port->device->setup.rx_queues)
		return false;
	for (const struct entry *earlier = steering->entries; earlier < entry; earlier++)
		if (earlier->rule.queue != entry->rule.queue &&
		    may_overlap(&earlier->pattern, &entry->pattern))
			return false;
	return true;
}

static void offload_rules(const struct weft_port *port, struct weft_steering *steering)
{
	for (unsigned i = 0; i < rule_count(steering); i++) {
		struct entry *entry = &steering->entries[i];

		if (!entry->flow && may_offload(port, steering, entry))
			entry->flow = weft_offload_rule(port, &entry->rule);
	}
}

static void withdraw_rules(const struct weft_port *port, struct weft_steering *steering)
{
	for (unsigned i = 0; i < rule_count(steering); i++) {
		struct rte_flow_error ignored;

		if (steering->entries[i].flow)
			rte_flow_destroy(port->ethdev, steering->entries[i].flow, &ignored);
		steering->entries[i].flow = NULL;
	}
}

static void inherit_flow(struct entry *entry, struct weft_steering *old)
{
	for (unsigned i = 0; i < rule_count(old) && !entry->flow; i++) {
		struct entry *same = &old->entries[i];

		if (same->flow && same->rule.queue == entry->rule.queue &&
		    weft_pattern_equal(&same->pattern, &entry->pattern))
			RTE_SWAP(entry->flow, same->flow);
	}
}

int weft_port_steer(struct weft_port *port, const struct weft_steer_rule *rules, unsigned count,
		    struct weft_rcu *rcu, struct weft_error *error)
{
	struct weft_steering *old = port->device->steering, *fresh = NULL;

	if (count) {
		fresh = malloc(sizeof(*fresh) + count * sizeof(*fresh->entries));
		if (!fresh)
			return weft_fail_memory(error, "steering rules");
		fresh->count = count;
	}
	for (unsigned i = 0; i < count; i++) {
		fresh->entries[i] = (struct entry){weft_pattern_of(&rules[i].match), rules[i]};
		if (port->started && may_offload(port, fresh, &fresh->entries[i]))
			inherit_flow(&fresh->entries[i], old);
	}
	weft_publish(port->device->steering, fresh);
	if (port->started) {
		withdraw_rules(port, old);
		offload_rules(port, fresh);
		spread_if_needed(port);
	}
	if (old)
		weft_rcu_free(rcu, old);
	return 0;
}

bool weft_port_rule_offloaded(const struct weft_port *port, unsigned index)
{
	const struct weft_steering *steering = port->device->steering;

	return index < rule_count(steering) && steering->entries[index].flow;
}

void weft_steering_start(struct weft_port *port)
{
	struct weft_device *device = port->device;

	if (device->rss_queues != port->rx_queues)
		device->rss = even_table(port->rx_queues);
	device->rss_queues = port->rx_queues;
	apply_rss(port);
	offload_rules(port, device->steering);
	spread_if_needed(port);
}

/* PMDs differ on whether rules outlive a stop, so none is left to. */
void weft_steering_stop(struct weft_port *port)
{
	withdraw_rules(port, port->device->steering);
}

void weft_steering_free(struct weft_port *port)
{
	free(port->device->steering);
}
