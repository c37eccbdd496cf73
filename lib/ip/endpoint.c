/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This hash table finds the endpoint, which is like a bound socket, for a local packet. An
 * endpoint's shape is the set of fields that it matches on: address, port and peer.
 */
#include "ip/endpoint.h"

#include <netinet/in.h>
#include <stdlib.h>

#include <rte_hash_crc.h>
#include <rte_string_fns.h>

#include "base/addr.h"

static struct weft_endpoint_key key_of(unsigned vrf, const struct weft_datagram *datagram,
				       unsigned shape)
{
	struct weft_endpoint_key key = {vrf, .protocol = datagram->protocol, .shape = shape};

	if (shape & WEFT_BY_ADDRESS)
		key.address = datagram->destination;
	if (shape & WEFT_BY_PORT)
		key.port = datagram->destination_port;
	if (shape & WEFT_BY_PEER) {
		key.peer = datagram->source;
		key.peer_port = datagram->source_port;
	}
	return key;
}

static unsigned bucket_of(const void *key, size_t size)
{
	uint64_t words[(sizeof(struct weft_endpoint_key) + 7) / 8] = {0};

	memcpy(words, key, size);
	return rte_hash_crc(words, sizeof(words), 0) % WEFT_ENDPOINT_BUCKETS;
}

static struct weft_endpoint_entry *find(const struct weft_endpoints *table,
					const struct weft_endpoint_key *key)
{
	struct weft_endpoint_entry *entry =
		weft_observe(table->buckets[bucket_of(key, sizeof(*key))]);

	while (entry && memcmp(&entry->key, key, sizeof(*key)) != 0)
		entry = weft_observe(entry->next);
	return entry;
}

/* Returns the link that points at the entry of this name, or at NULL. */
static struct weft_endpoint_entry **find_name(struct weft_endpoints *table, const char *name)
{
	struct weft_endpoint_entry **link =
		&table->by_name[bucket_of(name, strnlen(name, WEFT_NAME_SIZE))];

	while (*link && strcmp((*link)->name, name) != 0)
		link = &(*link)->next_by_name;
	return link;
}

const struct weft_endpoint *weft_endpoints_match(const struct weft_endpoints *table, unsigned vrf,
						 const struct weft_datagram *datagram)
{
	for (unsigned shape = WEFT_ENDPOINT_SHAPES; shape--;) {
		if (!weft_observe(table->counts[shape]))
			continue;

		const struct weft_endpoint_key key = key_of(vrf, datagram, shape);
		const struct weft_endpoint_entry *entry = find(table, &key);
		if (entry)
			return &entry->endpoint;
	}
	return NULL;
}

static int check(const struct weft_endpoint *endpoint, struct weft_error *error)
{
	const bool has_ports =
		endpoint->protocol == IPPROTO_UDP || endpoint->protocol == IPPROTO_TCP;
	const bool has_peer = endpoint->peer.family || endpoint->peer_port;

	if (!endpoint->name || !*endpoint->name || strlen(endpoint->name) >= WEFT_NAME_SIZE)
		return weft_fail(error, EINVAL, "an endpoint needs a name of 1 to %d characters",
				 WEFT_NAME_SIZE - 1);
	if (!endpoint->receive)
		return weft_fail(error, EINVAL, "endpoint %s needs a `receive`", endpoint->name);
	if (endpoint->port && !has_ports)
		return weft_fail(error, EINVAL, "endpoint %s has a port; expected UDP or TCP",
				 endpoint->name);
	if (endpoint->gro && (endpoint->protocol != IPPROTO_TCP || endpoint->gro > WEFT_GRO_LOOSE))
		return weft_fail(error, EINVAL,
				 "endpoint %s has GRO; expected TCP, and a known mode",
				 endpoint->name);
	if (has_peer && (!endpoint->peer_port || !endpoint->port || !endpoint->address.family ||
			 endpoint->peer.family != endpoint->address.family))
		return weft_fail(error, EINVAL,
				 "endpoint %s has a peer; expected both ports, and both addresses "
				 "of one family",
				 endpoint->name);
	if (has_peer && weft_ip_check(&endpoint->peer, error) != 0)
		return -EINVAL;
	return endpoint->address.family ? weft_ip_check(&endpoint->address, error) : 0;
}

int weft_endpoints_add(struct weft_endpoints *table, unsigned vrf,
		       const struct weft_endpoint *endpoint, struct weft_error *error)
{
	const int status = check(endpoint, error);

	if (status)
		return status;

	const struct weft_endpoint_key key = key_of(
		vrf,
		&(struct weft_datagram){endpoint->peer, endpoint->address, endpoint->protocol,
					endpoint->peer_port, endpoint->port},
		(endpoint->address.family ? WEFT_BY_ADDRESS : 0) |
			(endpoint->port ? WEFT_BY_PORT : 0) |
			(endpoint->peer_port ? WEFT_BY_PEER : 0));
	struct weft_endpoint_entry **named = find_name(table, endpoint->name);
	struct weft_endpoint_entry **bucket = &table->buckets[bucket_of(&key, sizeof(key))];
	struct weft_endpoint_entry *entry = find(table, &key);

	if (*named)
		return weft_fail(error, EEXIST, "endpoint %s exists", endpoint->name);
	if (entry)
		return weft_fail(error, EADDRINUSE, "endpoint %s already gets the traffic of %s",
				 entry->name, endpoint->name);
	entry = malloc(sizeof(*entry));
	if (!entry)
		return weft_fail_memory(error, "an endpoint");
	*entry = (struct weft_endpoint_entry){*bucket, key, *endpoint};
	rte_strscpy(entry->name, endpoint->name, sizeof(entry->name));
	entry->endpoint.name = entry->name;
	entry->endpoint.vrf = NULL; /* The caller's string need not last. */
	*named = entry;
	weft_publish(*bucket, entry);
	weft_publish(table->counts[key.shape], table->counts[key.shape] + 1);
	return 0;
}

struct weft_endpoint_entry *weft_endpoints_remove(struct weft_endpoints *table, const char *name)
{
	struct weft_endpoint_entry **link = find_name(table, name), *entry = *link;

	if (!entry)
		return NULL;
	*link = entry->next_by_name;
	link = &table->buckets[bucket_of(&entry->key, sizeof(entry->key))];
	while (*link != entry)
		link = &(*link)->next;
	weft_publish(*link, entry->next);
	weft_publish(table->counts[entry->key.shape], table->counts[entry->key.shape] - 1);
	return entry;
}

void weft_endpoints_clear(struct weft_endpoints *table)
{
	for (unsigned bucket = 0; bucket < WEFT_ENDPOINT_BUCKETS; bucket++)
		while (table->buckets[bucket])
			free(weft_endpoints_remove(table, table->buckets[bucket]->name));
}
