/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/connections.h"

#include <stdlib.h>
#include <unistd.h>

#include "rfc2544/stream.h"

enum {
	/* A NAT with one outside address has a port for each of these. */
	FIRST_SOURCE_PORT = 1024,
	SOURCE_PORTS = 64000,
	/* No common application-level gateway watches the ports from here on. */
	FIRST_DESTINATION_PORT = 20000,
};

unsigned weft_connections_most(bool ipv6)
{
	/* Each of the two receivers also keeps a sequence number for each connection. */
	const uint64_t each = 2 * (weft_tuple_size(ipv6) + sizeof(uint64_t));
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	return RTE_MIN(memory / 2 / each, (uint64_t)WEFT_MAX_CONNECTIONS);
}

void weft_connections_fini(struct weft_connections *connections)
{
	free(connections->inside);
	free(connections->outside);
}

int weft_connections_clear(struct weft_connections *connections, bool ipv6, unsigned room,
			   struct weft_error *error)
{
	const size_t size = weft_tuple_size(ipv6);

	if (room > connections->room) {
		weft_connections_fini(connections);
		connections->inside = malloc(room * size);
		connections->outside = malloc(room * size);
		connections->room = connections->inside && connections->outside ? room : 0;
	}
	connections->count = 0;
	connections->tuple_size = size;
	return connections->room ? 0 : weft_fail_memory(error, "the connections");
}

static uint8_t *entry(const struct weft_connections *connections, uint8_t *table, size_t index)
{
	return table + index * connections->tuple_size;
}

/* This is a linear congruential generator with Knuth's constants. Only its high bits are good. */
static unsigned random_below(struct weft_connections *connections, unsigned end)
{
	connections->random =
		connections->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (connections->random >> 32) * end >> 32;
}

/* This is one step of a Fisher-Yates shuffle. The ports alone make a four-tuple unique. */
void weft_connections_add(struct weft_connections *connections,
			  const struct weft_rfc2544_config *settings)
{
	const unsigned number = connections->count++, source = number % SOURCE_PORTS;
	const struct weft_ip from = weft_flow_address(&settings->left, source);
	const struct weft_ip to = weft_flow_address(&settings->right, number);
	const size_t size = connections->tuple_size, address_size = size / 2 - sizeof(uint16_t);
	uint8_t *last = entry(connections, connections->inside, number);
	uint8_t *tuple =
		entry(connections, connections->inside, random_below(connections, number + 1));

	memmove(last, tuple, size);
	memcpy(tuple, from.bytes, address_size);
	memcpy(tuple + address_size, to.bytes, address_size);
	weft_put16(tuple + 2 * address_size, FIRST_SOURCE_PORT + source);
	weft_put16(tuple + 2 * address_size + 2, FIRST_DESTINATION_PORT + number / SOURCE_PORTS);
	memset(entry(connections, connections->outside, number), 0, size);
}

void weft_connections_prune(struct weft_connections *connections)
{
	const size_t size = connections->tuple_size;
	unsigned kept = 0;

	for (unsigned i = 0; i < connections->count; i++) {
		const uint8_t *outside = entry(connections, connections->outside, i);

		if (!weft_get_word(outside + size - 2 * sizeof(uint16_t)))
			continue;
		if (kept < i) {
			memcpy(entry(connections, connections->outside, kept), outside, size);
			memcpy(entry(connections, connections->inside, kept),
			       entry(connections, connections->inside, i), size);
		}
		kept++;
	}
	connections->count = kept;
}

bool weft_connections_translated(const struct weft_connections *connections)
{
	return memcmp(connections->inside, connections->outside,
		      (size_t)connections->count * connections->tuple_size) != 0;
}
