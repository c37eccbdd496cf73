/* SPDX-License-Identifier: BSD-3-Clause */
#include "rfc2544/stream.h"

#include <math.h>
#include <stdlib.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "base/addr.h"
#include "base/memory.h"
#include "rfc2544/tuples.h"

enum {
	/* RFC 2544 appendix C gives these ports for its UDP echo request. */
	SOURCE_PORT = 0xc020,
	ECHO_PORT = 7,
	FIRST_USER_PORT = 1024,
	HOP_LIMIT = 64,
	POOL_CACHE = 256,
};

static const unsigned imix_sizes[] = {64, 594, 1518};
static const uint8_t imix_order[WEFT_MIX_LENGTH] = {0, 1, 0, 0, 1, 0, 2, 0, 1, 0, 0, 1};

static unsigned signature_offset(const struct weft_rfc2544_side *side, bool ipv6)
{
	return weft_host_l2_length(side) +
	       (ipv6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr)) +
	       sizeof(struct rte_udp_hdr);
}

unsigned weft_smallest_size(const struct weft_rfc2544_config *settings)
{
	const struct weft_rfc2544_side *longer =
		settings->left.vlan ? &settings->left : &settings->right;
	const unsigned size = signature_offset(longer, settings->ipv6) +
			      sizeof(struct weft_signature) + RTE_ETHER_CRC_LEN;

	return RTE_MAX(size, (unsigned)RTE_ETHER_MIN_LEN);
}

unsigned weft_largest_size(unsigned size)
{
	return size == WEFT_RFC2544_IMIX ? imix_sizes[RTE_DIM(imix_sizes) - 1] : size;
}

unsigned weft_largest_of(const struct weft_rfc2544_config *settings)
{
	unsigned largest = 0;

	for (unsigned i = 0; i < WEFT_RFC2544_MAX_SIZES && settings->sizes[i]; i++)
		largest = RTE_MAX(largest, weft_largest_size(settings->sizes[i]));
	return largest;
}

static unsigned size_in_mix(const struct weft_rfc2544_config *settings, unsigned size,
			    unsigned kind)
{
	if (size != WEFT_RFC2544_IMIX)
		return size;
	return RTE_MAX(imix_sizes[kind], weft_smallest_size(settings));
}

double weft_mean_size(const struct weft_rfc2544_config *settings, unsigned size)
{
	double sum = 0;

	for (unsigned turn = 0; turn < WEFT_MIX_LENGTH; turn++)
		sum += size_in_mix(settings, size, imix_order[turn]);
	return sum / WEFT_MIX_LENGTH;
}

double weft_line_fps(double line_rate, double mean_size)
{
	return floor(line_rate / (8 * (mean_size + WEFT_WIRE_OVERHEAD)));
}

static void fill(uint8_t *frame, unsigned length)
{
	for (unsigned at = 0; at < length; at++)
		frame[at] = at;
}

static void fill_buffer(struct rte_mempool *pool, void *context, void *object, unsigned index)
{
	struct rte_mbuf *mbuf = object;

	fill(rte_pktmbuf_mtod(mbuf, uint8_t *), rte_pktmbuf_tailroom(mbuf));
}

struct rte_mempool *weft_frame_pool_create(const char *name, unsigned count, unsigned largest_size,
					   int node)
{
	const unsigned room =
		RTE_PKTMBUF_HEADROOM + RTE_MAX(largest_size, sizeof(struct weft_head));
	struct rte_mempool *pool = rte_pktmbuf_pool_create(name, count, POOL_CACHE, 0, room, node);

	if (pool)
		rte_mempool_obj_iter(pool, fill_buffer, NULL);
	return pool;
}

struct weft_ip weft_flow_address(const struct weft_rfc2544_side *side, unsigned flow)
{
	if (!side->network.ip.family)
		return side->address;

	const uint64_t scattered = (flow + 1) * UINT64_C(0x9e3779b97f4a7c15);
	struct weft_ip ip = weft_prefix_network(&side->network).ip;
	for (unsigned bit = side->network.length, n = 0; bit < weft_family_bits(ip.family);
	     bit++, n++)
		ip.bytes[bit / 8] |= (scattered << n % 64 >> 63) << (7 - bit % 8);
	return ip;
}

static struct rte_udp_hdr *put_ip4(const struct weft_host *from, struct rte_ipv4_hdr *ip,
				   const struct weft_ip *to, unsigned payload_length)
{
	*ip = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(sizeof(*ip) + payload_length),
		/* A device with too small an MTU should drop the frames, not fragment them. */
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = HOP_LIMIT,
		.next_proto_id = IPPROTO_UDP,
	};
	memcpy(&ip->src_addr, from->config.address.bytes, sizeof(ip->src_addr));
	memcpy(&ip->dst_addr, to->bytes, sizeof(ip->dst_addr));
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	return (void *)(ip + 1);
}

/* `frame` holds the filler. */
static void put_headers(const struct weft_stream *stream, uint8_t *frame, unsigned length,
			const struct weft_host *from, const struct weft_ip *to, unsigned flow)
{
	const unsigned udp_length = length - stream->signature_at + sizeof(struct rte_udp_hdr);
	const unsigned port = FIRST_USER_PORT + (SOURCE_PORT - FIRST_USER_PORT + flow) %
							(UINT16_MAX + 1 - FIRST_USER_PORT);
	void *ip = weft_host_put_ethernet(from, frame, &from->config.dut_mac,
					  stream->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
	struct rte_udp_hdr *udp = stream->ipv6
					  ? weft_host_put_ip6(from, ip, to, IPPROTO_UDP, udp_length)
					  : put_ip4(from, ip, to, udp_length);

	*udp = (struct rte_udp_hdr){
		.src_port = rte_cpu_to_be_16(port),
		.dst_port = RTE_BE16(ECHO_PORT),
		.dgram_len = rte_cpu_to_be_16(udp_length),
	};
	*(struct weft_signature *)(udp + 1) =
		(struct weft_signature){stream->tag, weft_checksummed(0)};
	udp->dgram_cksum =
		stream->ipv6 ? rte_ipv6_udptcp_cksum(ip, udp) : rte_ipv4_udptcp_cksum(ip, udp);
}

int weft_stream_init(struct weft_stream *stream, const struct weft_rfc2544_config *settings,
		     const struct weft_host *from, const struct weft_host *to, unsigned size,
		     uint32_t tag, struct weft_error *error)
{
	const bool mixed = size == WEFT_RFC2544_IMIX;
	const unsigned flows = settings->flows, count = flows * (mixed ? RTE_DIM(imix_sizes) : 1);
	uint8_t frame[WEFT_MAX_FRAME] __rte_aligned(8);

	*stream = (struct weft_stream){
		.tag = tag,
		.ipv6 = settings->ipv6,
		.flows = flows,
		.l3_at = weft_host_l2_length(&from->config),
		.signature_at = signature_offset(&from->config, settings->ipv6),
		.heads = weft_zalloc(count * sizeof(*stream->heads)),
	};
	if (!stream->heads)
		return weft_fail_memory(error, "the flows");
	for (unsigned turn = 0; mixed && turn < WEFT_MIX_LENGTH; turn++)
		stream->first_head[turn] = imix_order[turn] * flows;
	fill(stream->filler, sizeof(stream->filler));
	fill(frame, sizeof(frame));
	for (unsigned i = 0; i < count; i++) {
		struct weft_head *head = &stream->heads[i];
		const struct weft_ip ip = weft_flow_address(&to->config, i % flows);

		head->length = size_in_mix(settings, size, i / flows) - RTE_ETHER_CRC_LEN;
		put_headers(stream, frame, head->length, from, &ip, i % flows);
		memcpy(head->bytes, frame, sizeof(head->bytes));
	}
	return 0;
}

/* Takes the words that a checksum covers out of it, and returns the sum of the rest. */
static uint16_t sum_without(const uint8_t *checksum, const uint8_t *words, size_t size)
{
	uint16_t value;

	memcpy(&value, checksum, sizeof(value));
	return ~weft_fold(value + weft_sum_words(words, size));
}

/* Returns a step that visits each of `count` places once, and scatters neighbours widely. */
static unsigned scattering_stride(unsigned count)
{
	for (unsigned stride = count * 0.618 + 1;; stride++) {
		unsigned divisor = stride;

		for (unsigned rest = count, next; rest; rest = next) {
			next = divisor % rest;
			divisor = rest;
		}
		if (divisor == 1)
			return stride;
	}
}

/*
 * Phase 2 must not use the connections in the order in which the device stored them, nor use one
 * in both directions at once, or the device's caches would flatter it. Phase 2 is the faster, so it
 * is the one that reads the tables in sequence.
 */
void weft_stream_connect(struct weft_stream *stream, const struct weft_connections *connections,
			 enum weft_trial_phase phase, unsigned side)
{
	const bool answers = side == WEFT_RIGHT, traffic = phase == WEFT_TRIAL_TRAFFIC;
	const size_t size = connections->tuple_size, ports_at = size - WEFT_PORTS_SIZE;

	stream->flows = connections->count;
	stream->tuples = (struct weft_stream_tuples){
		.sent = answers ? connections->outside : connections->inside,
		.received = answers ? connections->inside : connections->outside,
		.first = traffic && answers ? connections->count / 2 : 0,
		.stride = traffic ? 1 : scattering_stride(connections->count),
		.answers = answers,
		.learns = phase == WEFT_TRIAL_OPEN,
	};
	for (unsigned turn = 0; turn < WEFT_MIX_LENGTH; turn++) {
		struct weft_head *head = &stream->heads[stream->first_head[turn]];
		const uint8_t *ip = head->bytes + stream->l3_at;
		const uint8_t *tuple = ip + weft_tuple_at(stream->ipv6);

		head->udp_sum = sum_without(
			tuple + ports_at + offsetof(struct rte_udp_hdr, dgram_cksum), tuple, size);
		if (!stream->ipv6)
			head->ip_sum = sum_without(ip + offsetof(struct rte_ipv4_hdr, hdr_checksum),
						   tuple, ports_at);
	}
}

void weft_stream_fini(struct weft_stream *stream)
{
	free(stream->heads);
}
