/* SPDX-License-Identifier: BSD-3-Clause */
/* Applies steering rules: in the device if it takes them, and otherwise in a classifier. */
#include <stdlib.h>

#include "base/bits.h"
#include "flow/classifier.h"
#include "port/internal.h"

struct entry {
	struct weft_pattern pattern;
	struct weft_steer_rule rule;
	struct rte_flow *flow;
};

/* Workers read the classifier, and the queues of its entries. */
struct weft_steering {
	struct weft_classifier *classifier;
	struct weft_rcu *rcu;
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

void weft_steering_apply(const struct weft_port *port, struct rte_mbuf *const *mbufs,
			 unsigned count, uint8_t *targets)
{
	const struct weft_steering *steering = weft_observe(port->device->steering);
	struct weft_key keys[WEFT_MOST_POLLED];
	void *entries[WEFT_MOST_POLLED];

	if (!steering)
		return;
	for (unsigned i = 0; i < count; i++)
		weft_key_extract(&keys[i], rte_pktmbuf_mtod(mbufs[i], uint8_t *),
				 mbufs[i]->data_len);

	const uint64_t matched =
		weft_classifier_lookup(steering->classifier, keys, weft_first_bits(count), entries);
	weft_for_each_bit(i, matched)
		targets[i] = ((const struct entry *)entries[i])->rule.queue;
}

/* The classifier also gets the offloaded rules, because they may rank above the others. */
static int classify(const struct weft_port *port, struct weft_steering *steering,
		    struct weft_error *error)
{
	int status = 0;

	weft_classifier_destroy(steering->classifier);
	steering->classifier = weft_classifier_create(steering->rcu, error);
	if (!steering->classifier)
		return -ENOMEM;
	for (unsigned i = 0; i < steering->count && !status; i++) {
		struct entry *entry = &steering->entries[i];

		if (is_active(port, entry) && !entry->rule.device_only)
			status = weft_classifier_insert(steering->classifier, &entry->pattern, i,
							entry, error);
	}
	return status;
}

static void free_steering(void *unused, void *item)
{
	struct weft_steering *steering = item;

	if (steering)
		weft_classifier_destroy(steering->classifier);
	free(steering);
}

void weft_spread_if_needed(struct weft_port *port)
{
	const struct weft_steering *steering = port->device->steering;
	bool needed = port->device->software_rss;

	for (unsigned i = 0; i < rule_count(steering); i++) {
		const struct entry *entry = &steering->entries[i];

		if (entry->flow || entry->rule.device_only || !is_active(port, entry))
			continue;
		needed = true;
		weft_port_notice(port, WEFT_NOTICE_STEERING,
				 "the device cannot steer '%s', so software does",
				 weft_match_text(&entry->rule.match).s);
	}
	/* Queues must read their rings before any queue writes to one, and until the port stops. */
	if (needed)
		weft_rxqs_set_work(port, WEFT_RX_RING, true);
	weft_rxqs_set_work(port, WEFT_RX_SPREAD, needed);
}

/* Port ranges are assumed to overlap, which at worst keeps a rule in software. */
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
	if (!port->driver->flow_support || !is_active(port, entry) ||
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
		*fresh = (struct weft_steering){.rcu = rcu, .count = count};
		for (unsigned i = 0; i < count; i++)
			fresh->entries[i] =
				(struct entry){weft_pattern_of(&rules[i].match), rules[i]};

		const int status = classify(port, fresh, error);
		if (status) {
			free_steering(NULL, fresh);
			return status;
		}
	}
	weft_publish(port->device->steering, fresh);
	if (port->started) {
		for (unsigned i = 0; i < count; i++)
			if (may_offload(port, fresh, &fresh->entries[i]))
				inherit_flow(&fresh->entries[i], old);
		withdraw_rules(port, old);
		offload_rules(port, fresh);
		weft_spread_if_needed(port);
	}
	if (old)
		weft_rcu_defer(rcu, free_steering, NULL, old);
	return 0;
}

bool weft_port_rule_offloaded(const struct weft_port *port, unsigned index)
{
	const struct weft_steering *steering = port->device->steering;

	return index < rule_count(steering) && steering->entries[index].flow;
}

/* The classifier is rebuilt, because which rules apply depends on the number of queues. */
int weft_steering_prepare(struct weft_port *port, struct weft_error *error)
{
	return port->device->steering ? classify(port, port->device->steering, error) : 0;
}

void weft_steering_start(struct weft_port *port)
{
	offload_rules(port, port->device->steering);
	weft_spread_if_needed(port);
}

/* PMDs differ on whether rules outlive a stop, so all are removed before it. */
void weft_steering_stop(struct weft_port *port)
{
	withdraw_rules(port, port->device->steering);
}

void weft_steering_free(struct weft_port *port)
{
	free_steering(NULL, port->device->steering);
}
