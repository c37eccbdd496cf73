/* SPDX-License-Identifier: BSD-3-Clause */
#include "nat/ipfix.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_byteorder.h>
#include <rte_cycles.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/ring.h"
#include "base/time.h"

enum {
	VERSION = 10,
	HEADER_SIZE = 16,
	SET_HEADER_SIZE = 4,
	TEMPLATE_SET = 2,
	TEMPLATE = 256,
	TEMPLATE_MS = 5000, /* A late collector waits at most this long (RFC 7011 8.4). */
	RECORDS_A_MESSAGE = 44, /* With the template, a message then fits IPv6's smallest MTU. */
	MESSAGES_A_TURN = 128,
	MAX_MESSAGE = 1232,
};

/* write_record() follows this order. The numbers are those of IANA's registry. */
static const struct {
	uint16_t element, size;
} fields[] = {
	{323, 8}, /* observationTimeMilliseconds */
	{230, 1}, /* natEvent */
	{4, 1}, /* protocolIdentifier */
	{8, 4}, /* sourceIPv4Address */
	{225, 4}, /* postNATSourceIPv4Address */
	{7, 2}, /* sourceTransportPort */
	{227, 2}, /* postNAPTSourceTransportPort */
	{234, 4}, /* ingressVRFID */
};

int weft_ipfix_create(const struct weft_ip *collector, uint16_t port, struct weft_ipfix **created,
		      struct weft_error *error)
{
	const int fd = socket(collector->family == WEFT_IP4 ? AF_INET : AF_INET6,
			      SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return weft_fail(error, errno, "cannot open a socket for IPFIX: %m");

	struct weft_ipfix *ipfix = weft_zalloc(sizeof(*ipfix));
	struct rte_ring *queue = weft_ring_create(sizeof(struct weft_nat_record), WEFT_IPFIX_QUEUE);
	if (!ipfix || !queue) {
		free(ipfix);
		free(queue);
		close(fd);
		return weft_fail_memory(error, "the queue of NAT events");
	}
	*ipfix = (struct weft_ipfix){queue, .collector = *collector, .port = port, .socket = fd};
	*created = ipfix;
	return 0;
}

void weft_ipfix_destroy(struct weft_ipfix *ipfix)
{
	if (!ipfix)
		return;
	while (weft_ipfix_send(ipfix, weft_now_ms()))
		;
	close(ipfix->socket);
	free(ipfix->queue);
	free(ipfix);
}

void weft_ipfix_report(struct weft_ipfix *ipfix, const struct weft_nat_record *record)
{
	if (!rte_ring_mp_enqueue_bulk_elem(ipfix->queue, record, sizeof(*record), 1, NULL))
		__atomic_add_fetch(&ipfix->lost, 1, __ATOMIC_RELAXED);
}

/* Fills in the header of the set from `start` to `end`, and returns `end`. */
static uint8_t *close_set(uint8_t *start, uint16_t id, uint8_t *end)
{
	weft_put16(start, id);
	weft_put16(start + 2, end - start);
	return end;
}

static uint8_t *write_template(uint8_t *set)
{
	uint8_t *at = set + SET_HEADER_SIZE;

	weft_put16(at, TEMPLATE);
	weft_put16(at + 2, RTE_DIM(fields));
	for (unsigned n = 0; at += 4, n < RTE_DIM(fields); n++) {
		weft_put16(at, fields[n].element);
		weft_put16(at + 2, fields[n].size);
	}
	return close_set(set, TEMPLATE_SET, at);
}

static uint8_t *write_record(uint8_t *at, const struct weft_nat_record *record, uint64_t time_ms)
{
	const rte_be64_t time = rte_cpu_to_be_64(time_ms);
	const rte_be32_t vrf = rte_cpu_to_be_32(record->vrf);
	const void *const values[RTE_DIM(fields)] = {&time,
						     &record->event,
						     &record->proto,
						     &record->inside,
						     &record->outside,
						     &record->inside_port,
						     &record->outside_port,
						     &vrf};

	for (unsigned n = 0; n < RTE_DIM(fields); n++)
		at = mempcpy(at, values[n], fields[n].size);
	return at;
}

static bool send_bytes(const struct weft_ipfix *ipfix, const uint8_t *message, size_t size)
{
	struct sockaddr_in ip4 = {AF_INET, htons(ipfix->port)};
	struct sockaddr_in6 ip6 = {AF_INET6, htons(ipfix->port)};

	memcpy(&ip4.sin_addr, ipfix->collector.bytes, sizeof(ip4.sin_addr));
	memcpy(&ip6.sin6_addr, ipfix->collector.bytes, sizeof(ip6.sin6_addr));
	if (ipfix->collector.family == WEFT_IP4)
		return sendto(ipfix->socket, message, size, 0, (void *)&ip4, sizeof(ip4)) > 0;
	return sendto(ipfix->socket, message, size, 0, (void *)&ip6, sizeof(ip6)) > 0;
}

static void send_message(struct weft_ipfix *ipfix, const struct weft_nat_record *records,
			 unsigned count, uint64_t now_ms)
{
	const bool with_template = now_ms >= ipfix->next_template_ms;
	uint8_t message[MAX_MESSAGE] = {0};
	uint8_t *set =
		with_template ? write_template(message + HEADER_SIZE) : message + HEADER_SIZE;
	uint8_t *end = set + SET_HEADER_SIZE;
	const uint64_t wall_ms = weft_clock_ns(CLOCK_REALTIME) / 1000000;
	const uint64_t tsc = rte_rdtsc();
	const int64_t cycles_a_ms = rte_get_tsc_hz() / 1000;

	for (unsigned n = 0; n < count; n++)
		end = write_record(end, &records[n],
				   wall_ms - (int64_t)(tsc - records[n].tsc) / cycles_a_ms);
	close_set(set, TEMPLATE, end);
	close_set(message, VERSION, end);
	weft_put32(message + 4, wall_ms / 1000);
	weft_put32(message + 8, ipfix->sequence);
	/* Records that fail count too, so that the collector sees the gap. */
	ipfix->sequence += count;
	if (!send_bytes(ipfix, message, end - message)) {
		__atomic_add_fetch(&ipfix->lost, count, __ATOMIC_RELAXED);
		return;
	}
	ipfix->sent += count;
	if (with_template)
		ipfix->next_template_ms = now_ms + TEMPLATE_MS;
}

bool weft_ipfix_send(struct weft_ipfix *ipfix, uint64_t now_ms)
{
	for (unsigned message = 0; message < MESSAGES_A_TURN; message++) {
		struct weft_nat_record records[RECORDS_A_MESSAGE];
		const unsigned count = rte_ring_sc_dequeue_burst_elem(
			ipfix->queue, records, sizeof(*records), RECORDS_A_MESSAGE, NULL);

		if (count)
			send_message(ipfix, records, count, now_ms);
		if (count < RECORDS_A_MESSAGE)
			return false;
	}
	return true;
}
