/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <dlfcn.h>
#include <stdlib.h>

#include <rte_dev.h>
#include <rte_eth_ring.h>
#include <rte_malloc.h>

const struct weft_driver *const rig_generic[] = {&weft_generic_driver, NULL};

void (*rig_amend_info)(uint16_t ethdev, struct rte_eth_dev_info *info);

static unsigned allocations_before;

/* No virtual PMD offers fast free. DPDK's own calls come here too. */
int rte_eth_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *dev_info)
{
	const typeof(&rte_eth_dev_info_get) real = dlsym(RTLD_NEXT, "rte_eth_dev_info_get");
	const int status = real(port_id, dev_info);

	if (!status && strstr(rte_dev_name(dev_info->device), "_nic"))
		dev_info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	if (!status && rig_amend_info)
		rig_amend_info(port_id, dev_info);
	return status;
}

int rig_start_eal(void **state)
{
	char *argv[] = {"test",
			"--no-huge",
			"--no-pci",
			"--no-shconf",
			"--no-telemetry",
			"-m",
			"256",
			"--log-level=*:critical",
			"--vdev=net_null9,sise=64"};

	if (rte_eal_init(RTE_DIM(argv), argv) < 0)
		return -1;

	/* The first ethdev allocates what all share, for good. */
	uint16_t ethdev;
	struct rte_eth_dev_info info;
	return rte_dev_probe("net_null0") || rte_eth_dev_get_port_by_name("net_null0", &ethdev) ||
	       rte_eth_dev_info_get(ethdev, &info);
}

int rig_stop_eal(void **state)
{
	return rte_eal_cleanup();
}

static unsigned allocations(void)
{
	struct rte_malloc_socket_stats stats;

	assert_int_equal(rte_malloc_get_socket_stats(0, &stats), 0);
	return stats.alloc_count;
}

static void note(void *context, enum weft_log_level level, const char *line)
{
	struct rig *rig = context;
	const size_t used = strlen(rig->notices);

	snprintf(rig->notices + used, sizeof(rig->notices) - used, "%s\n", line);
}

int rig_setup(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	if (!rig)
		return -1;
	allocations_before = allocations();
	rig->log = (struct weft_log){note, rig};
	rig->pools = weft_pools_create(false, false, NULL);
	rig->foreign = rte_pktmbuf_pool_create("foreign", 2047, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	return !rig->pools || !rig->foreign || weft_rcu_init(&rig->rcu, NULL);
}

static void free_ring(struct rte_ring *ring)
{
	struct rte_mbuf *mbuf;

	while (ring && rte_ring_dequeue(ring, (void **)&mbuf) == 0)
		rte_pktmbuf_free(mbuf);
	rte_ring_free(ring);
}

static void close_end(struct rig *rig, struct end *end)
{
	struct rte_eth_dev_info info;

	weft_port_stop(&end->port, &rig->counters);
	weft_port_close(&end->port);
	if (rte_eth_dev_is_valid_port(end->ethdev) && rte_eth_dev_info_get(end->ethdev, &info) == 0)
		assert_int_equal(rte_dev_remove(info.device), 0);
	for (unsigned i = 0; i < RIG_QUEUES; i++)
		free_ring(end->in[i]);
	free_ring(end->out);
}

int rig_teardown(void **state)
{
	struct rig *rig = *state;
	const struct weft_counters *counters = &rig->counters;
	uint64_t dropped = 0;

	for (unsigned i = 0; i < rig->count; i++)
		close_end(rig, &rig->ends[i]);
	for (unsigned i = 0; i < WEFT_MAX_DROP_REASONS; i++)
		dropped += counters->drops[i];
	assert_int_equal(counters->held, 0);
	assert_int_equal(counters->received + counters->generated,
			 counters->sent + counters->delivered + dropped);
	weft_rcu_fini(&rig->rcu);
	assert_int_equal(weft_pools_destroy(rig->pools, NULL), 0);
	assert_true(rte_mempool_full(rig->foreign));
	rte_mempool_free(rig->foreign);
	assert_int_equal(allocations(), allocations_before);
	free(rig);
	return 0;
}

static struct rte_ring *new_ring(unsigned port, unsigned queue)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "wire%u.%u", port, queue);

	struct rte_ring *ring = rte_ring_create(name, 2048, 0, 0);
	assert_non_null(ring);
	return ring;
}

struct end *rig_open(struct rig *rig, const struct weft_driver *const *drivers, unsigned queues)
{
	const unsigned index = rig->count++;
	struct end *end = &rig->ends[index];
	char name[16];

	for (unsigned i = 0; i < queues; i++)
		end->in[i] = new_ring(index, i);
	end->out = new_ring(index, RIG_QUEUES);
	snprintf(name, sizeof(name), "%s%u", drivers == rig_generic ? "nic" : "end", index);
	end->ethdev = rte_eth_from_rings(name, end->in, queues, &end->out, 1, 0);
	assert_true(end->ethdev >= 0);
	end->port = (struct weft_port){.config.mtu = 1500,
				       .index = index,
				       .log = &rig->log,
				       .rx_queues = 1,
				       .tx_queues = 1};
	snprintf(end->port.config.name, WEFT_NAME_SIZE, "p%u", index);
	snprintf(end->port.config.device, WEFT_DEVICE_SIZE, "%d", end->ethdev);
	assert_int_equal(weft_port_open(&end->port, drivers, &rig->error), 0);
	return end;
}

int rig_provide(struct rig *rig, unsigned held)
{
	struct weft_port *ports[RIG_PORTS];

	for (unsigned i = 0; i < rig->count; i++)
		ports[i] = &rig->ends[i].port;
	return weft_pools_provide(rig->pools, ports, rig->count, 1, held, &rig->error);
}

void rig_start(struct rig *rig, struct end *end)
{
	weft_port_stop(&end->port, &rig->counters);
	if (rig_provide(rig, 0) || weft_port_start(&end->port, rig->pools, &rig->error))
		fail_msg("%s", rig->error.message);
}

unsigned rig_frame(uint8_t *frame, int family, int proto, unsigned length, uint16_t flow,
		   uint32_t tag)
{
	static const uint8_t addresses[32] = {0x20, 1, 0, 2, [15] = 9, 0x20, 1, 0, 2, [31] = 8};
	struct rte_ether_hdr *ether = (struct rte_ether_hdr *)frame;
	struct rte_ipv4_hdr *ip4 = (struct rte_ipv4_hdr *)(ether + 1);
	struct rte_ipv6_hdr *ip6 = (struct rte_ipv6_hdr *)(ether + 1);
	const unsigned l4_at = sizeof(*ether) + (family == 4 ? sizeof(*ip4) : sizeof(*ip6));
	struct rte_udp_hdr *udp = (struct rte_udp_hdr *)(frame + l4_at);
	struct rte_tcp_hdr *tcp = (struct rte_tcp_hdr *)udp;
	const unsigned checksum_at = l4_at + (proto == IPPROTO_TCP ? 16 : 6);
	uint16_t checksum;

	for (unsigned i = 0; i < length; i++)
		frame[i] = i < l4_at + sizeof(*tcp) ? 0 : i;
	memcpy(frame + length - sizeof(tag), &tag, sizeof(tag));
	udp->src_port = rte_cpu_to_be_16(flow);
	udp->dst_port = RTE_BE16(7);
	if (proto == IPPROTO_TCP)
		tcp->data_off = 5 << 4;
	else
		udp->dgram_len = rte_cpu_to_be_16(length - l4_at);
	if (family == 4) {
		ether->ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4);
		ip4->version_ihl = RTE_IPV4_VHL_DEF;
		ip4->total_length = rte_cpu_to_be_16(length - sizeof(*ether));
		ip4->next_proto_id = proto;
		ip4->src_addr = RTE_BE32(RTE_IPV4(198u, 18, 0, 9));
		ip4->dst_addr = RTE_BE32(RTE_IPV4(198u, 18, 1, 9));
		checksum = rte_ipv4_udptcp_cksum(ip4, udp);
	} else {
		ether->ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV6);
		ip6->vtc_flow = RTE_BE32(6 << 28);
		ip6->payload_len = rte_cpu_to_be_16(length - l4_at);
		ip6->proto = proto;
		memcpy(frame + l4_at - sizeof(addresses), addresses, sizeof(addresses));
		checksum = rte_ipv6_udptcp_cksum(ip6, udp);
	}
	memcpy(frame + checksum_at, &checksum, sizeof(checksum));
	return checksum_at;
}

struct rte_mbuf *rig_mbuf(struct rte_mempool *pool, const uint8_t *frame, unsigned length,
			  unsigned segment)
{
	struct rte_mbuf *head = NULL;

	for (unsigned at = 0; at < length; at += segment) {
		const unsigned size = RTE_MIN(segment, length - at);
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

		assert_non_null(mbuf);
		assert_non_null(rte_pktmbuf_append(mbuf, size));
		memcpy(rte_pktmbuf_mtod(mbuf, void *), frame + at, size);
		if (head)
			assert_int_equal(rte_pktmbuf_chain(head, mbuf), 0);
		head = head ?: mbuf;
	}
	return head;
}

void rig_arrive(struct rig *rig, struct end *end, unsigned queue, uint16_t flow, uint32_t tag)
{
	uint8_t frame[64];

	rig_frame(frame, 4, IPPROTO_UDP, sizeof(frame), flow, tag);
	assert_int_equal(rte_ring_enqueue(end->in[queue], rig_mbuf(end->port.device->pool, frame,
								   sizeof(frame), sizeof(frame))),
			 0);
}

unsigned rig_poll(struct rig *rig, struct end *end, unsigned queue, struct rte_mbuf **mbufs)
{
	return weft_rxq_poll(&end->port.rxq[queue], mbufs, 64, &rig->counters);
}

void rig_deliver(struct rig *rig, struct rte_mbuf **mbufs, unsigned count)
{
	rte_pktmbuf_free_bulk(mbufs, count);
	rig->counters.delivered += count;
}

uint16_t rig_flow(const struct rte_mbuf *mbuf)
{
	return rte_be_to_cpu_16(rte_pktmbuf_mtod_offset(mbuf, struct rte_udp_hdr *, 34)->src_port);
}

uint32_t rig_tag(const struct rte_mbuf *mbuf)
{
	uint32_t tag;

	memcpy(&tag, rte_pktmbuf_mtod_offset(mbuf, void *, mbuf->data_len - sizeof(tag)),
	       sizeof(tag));
	return tag;
}
