/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_ether.h>
#include <rte_ip.h>

#include "base/bytes.h"
#include "base/memory.h"

uint64_t rig_tsc_hz;

uint64_t rte_get_tsc_hz(void)
{
	return rig_tsc_hz;
}

unsigned rig_free_buffers;
static struct rte_mempool pool = {.ops_index = RTE_MEMPOOL_MAX_OPS_IDX - 1};

static unsigned count_free_buffers(const struct rte_mempool *mempool)
{
	return rig_free_buffers;
}

static struct packet *settle(struct rte_mbuf *mbuf, enum fate fate)
{
	struct packet *packet = (struct packet *)mbuf;

	if (packet->fate != WAITING)
		abort(); /* It left twice, and cmocka cannot fail on another thread. */
	packet->fate = fate;
	return packet;
}

void rte_pktmbuf_free_bulk(struct rte_mbuf **mbufs, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		settle(mbufs[i], FREED);
}

unsigned weft_txq_send(struct weft_txq *queue, struct rte_mbuf **mbufs, unsigned count,
		       struct weft_counters *counters)
{
	struct device *device = (struct device *)queue->port;
	unsigned *room = &device->room[queue->index];

	count = device->take ? device->take(queue, mbufs, count) : RTE_MIN(count, *room);
	*room -= count;
	__atomic_fetch_add(&device->bursts, 1, __ATOMIC_RELAXED);
	for (unsigned i = 0; i < count; i++) {
		struct packet *packet = settle(mbufs[i], SENT);

		packet->queue = queue->index;
		packet->rank = __atomic_fetch_add(&device->sent, 1, __ATOMIC_RELAXED);
	}
	weft_count(&counters->sent, count);
	return count;
}

struct rig *rig_create(unsigned workers, unsigned tx_queues, unsigned packets)
{
	struct rig *rig = weft_zalloc(sizeof(*rig));
	struct weft_counters *counters[RIG_WORKERS];

	assert_non_null(rig);
	rig_tsc_hz = UINT64_C(1) << 40; /* At this frequency no device seems stalled. */
	rig_free_buffers = RIG_UNLIMITED;
	rte_mempool_get_ops(pool.ops_index)->get_count = count_free_buffers;
	rig->packets = weft_zalloc(packets * sizeof(*rig->packets));
	rig->packet_room = packets;
	rig->tx_counters = (struct weft_tx_counters){&rig->counters[RIG_WORKERS], &rig->stats};
	assert_int_equal(weft_rcu_init(&rig->rcu, NULL), 0);
	rig->tx = weft_tx_create(&rig->rcu, &rig->counters[RIG_WORKERS], NULL, NULL);
	assert_true(rig->tx && rig->packets);
	for (unsigned i = 0; i < workers; i++)
		counters[i] = &rig->counters[i];
	assert_int_equal(weft_tx_start(rig->tx, workers, counters, NULL), 0);

	for (unsigned port = 0; port < RIG_PORTS; port++) {
		struct device *device = &rig->device[port];

		device->port = (struct weft_port){
			.index = port, .tx_queues = tx_queues, .txq = device->txq};
		for (unsigned i = 0; i < tx_queues; i++)
			device->txq[i] = (struct weft_txq){.port = &device->port,
							   .index = i,
							   .ring_size = RIG_RING,
							   .doorbell_size = RIG_DOORBELL};
		rig_set_room(rig, port, RIG_UNLIMITED);
		assert_int_equal(weft_tx_attach(rig->tx, &device->port, NULL), 0);
	}
	return rig;
}

void rig_destroy(struct rig *rig)
{
	uint64_t fates[FREED + 1] = {0}, sent = 0, dropped = 0;

	for (unsigned port = 0; port < RIG_PORTS; port++)
		weft_tx_detach(rig->tx, &rig->device[port].port);
	for (unsigned i = 0; i < rig->packet_count; i++)
		fates[rig->packets[i].fate]++;
	for (unsigned i = 0; i <= RIG_WORKERS; i++)
		sent += rig->counters[i].sent;
	for (unsigned i = 0; weft_qdisc_drop_names[i].name; i++)
		dropped += rig_drops(rig, WEFT_DROPS_OF_QDISC + i);
	assert_int_equal(fates[WAITING], 0);
	assert_int_equal(fates[SENT], sent);
	assert_int_equal(fates[FREED], dropped);
	assert_int_equal(rig_held(rig), 0);
	weft_tx_destroy(rig->tx);
	weft_rcu_fini(&rig->rcu);
	free(rig->packets);
	free(rig);
}

struct packet *rig_packet(struct rig *rig, unsigned flow, unsigned length)
{
	const unsigned index = __atomic_fetch_add(&rig->packet_count, 1, __ATOMIC_RELAXED);

	if (index >= rig->packet_room)
		abort();

	struct packet *packet = &rig->packets[index];
	packet->mbuf.pool = &pool;
	packet->mbuf.buf_addr = packet->frame;
	packet->mbuf.data_len = sizeof(packet->frame);
	packet->mbuf.pkt_len = length;
	packet->flow = flow;
	packet->frame[12] = 0x08;
	*(struct rte_ipv4_hdr *)(packet->frame + 14) = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = RTE_BE16(sizeof(packet->frame) - 14),
		.next_proto_id = IPPROTO_UDP,
		.src_addr = rte_cpu_to_be_32(RTE_IPV4(198u, 18, 0, 0) + flow),
	};
	return packet;
}

void rig_set_tos(struct packet *packet, uint8_t tos)
{
	packet->frame[15] = tos;
}

void rig_set_vlan(struct packet *packet, unsigned vlan)
{
	memmove(packet->frame + 16, packet->frame + 12, sizeof(packet->frame) - 16);
	weft_put16(packet->frame + 12, RTE_ETHER_TYPE_VLAN);
	weft_put16(packet->frame + 14, vlan);
}

void rig_set_room(struct rig *rig, unsigned port, unsigned room)
{
	for (unsigned i = 0; i < RIG_QUEUES; i++)
		rig->device[port].room[i] = room;
}

void rig_set_qdisc(struct rig *rig, struct weft_qdisc_config config)
{
	assert_int_equal(weft_tx_configure(rig->tx, &rig->device[0].port, &config, NULL), 0);
	assert_int_equal(weft_tx_apply(rig->tx, &rig->device[0].port, NULL), 0);
}

struct weft_qdisc_info rig_info(struct rig *rig, int worker)
{
	struct weft_qdisc_info info;

	weft_tx_describe(rig->tx, &rig->device[0].port, worker, &info);
	return info;
}

struct packet *rig_offer(struct rig *rig, unsigned worker, unsigned port, unsigned count)
{
	struct packet *first = &rig->packets[rig->packet_count];

	for (unsigned i = 0; i < count; i++)
		*weft_sender_append(weft_tx_sender(rig->tx, worker), port, 1) =
			&rig_packet(rig, worker, 60)->mbuf;
	return first;
}

bool rig_flush(struct rig *rig, unsigned worker)
{
	return weft_sender_flush(weft_tx_sender(rig->tx, worker));
}

void rig_assert_sent_in_order(const struct packet *packets, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		assert_int_equal(packets[i].fate, SENT);
		assert_true(i == 0 || packets[i].rank > packets[i - 1].rank);
	}
}

uint64_t rig_held(const struct rig *rig)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i <= RIG_WORKERS; i++)
		sum += rig->counters[i].held;
	return sum;
}

uint64_t rig_drops(const struct rig *rig, enum weft_qdisc_drop_reason reason)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i <= RIG_WORKERS; i++)
		sum += rig->counters[i].drops[reason];
	return sum;
}
