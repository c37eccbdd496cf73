/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills a batch's columns of parsed headers and flow hashes, for the lanes that lack them. */
#include "flow/columns.h"

#include "base/flow_hash.h"
#include "base/parse.h"
#include "pipeline/runner.h"

/* How much of a lane's frame lies in its first segment. */
static uint32_t readable(const struct weft_batch *batch, size_t lane)
{
	const struct rte_mbuf *mbuf = batch->mbuf[lane];

	return batch->length[lane] - (mbuf->pkt_len - mbuf->data_len);
}

static void parse_lane(const struct weft_batch *batch, size_t lane, struct weft_headers *headers)
{
	const struct weft_parsed parsed =
		weft_parse_frame(batch->frame[lane], readable(batch, lane));

	if (!parsed.ip)
		return;
	headers->ip4 |= (weft_lanes)!parsed.ip6 << lane;
	headers->ip6 |= (weft_lanes)parsed.ip6 << lane;
	headers->has_ports |= (weft_lanes)parsed.has_ports << lane;
	headers->fragments |= (weft_lanes)parsed.payload.fragment << lane;
	headers->later_fragments |= (weft_lanes)parsed.payload.later_fragment << lane;
	headers->truncated |= (weft_lanes)parsed.truncated << lane;

	const uint8_t *source = weft_parsed_source(&parsed);
	const unsigned size = weft_parsed_address_size(&parsed);
	const uint32_t ports = weft_parsed_ports(&parsed);

	headers->ip[lane] = (uint8_t *)parsed.ip;
	headers->fields[lane] = (struct weft_ip_fields){
		parsed.payload.start, weft_parsed_dscp(&parsed), parsed.payload.protocol};
	memcpy(&headers->ports[lane], &ports, sizeof(ports));
	for (unsigned at = 0; at < size; at += 4) {
		headers->src[at / 4][lane] = weft_get_word(source + at);
		headers->dst[at / 4][lane] = weft_get_word(source + size + at);
	}
}

static __rte_noinline void parse_uncommon(const struct weft_batch *batch, weft_lanes lanes,
					  struct weft_headers *headers)
{
	weft_for_each_lane(lane, lanes)
		parse_lane(batch, lane, headers);
}

/* Parses these lanes, and may overwrite the columns of all others. */
static void parse_afresh(const struct weft_runner *runner, weft_lanes lanes,
			 struct weft_headers *headers)
{
	(*WEFT_PICK(weft_parse_common, runner->pipeline->avx2))(&runner->batch, lanes, headers);
	/* The vector parser takes only plain TCP and UDP, so all that it has parsed have ports. */
	headers->has_ports = headers->ip4 | headers->ip6;
	headers->fragments = headers->later_fragments = headers->truncated = 0;
	if (unlikely(lanes & ~headers->has_ports))
		parse_uncommon(&runner->batch, lanes & ~headers->has_ports, headers);
}

/* The vector parser would overwrite the lanes that are parsed already, so it works on a copy. */
static __rte_noinline void parse_more(struct weft_runner *runner, weft_lanes lanes)
{
	struct weft_headers *to = &runner->headers, more;

	parse_afresh(runner, lanes, &more);
	to->ip4 = (to->ip4 & ~lanes) | more.ip4;
	to->ip6 = (to->ip6 & ~lanes) | more.ip6;
	to->has_ports = (to->has_ports & ~lanes) | more.has_ports;
	to->fragments = (to->fragments & ~lanes) | more.fragments;
	to->later_fragments = (to->later_fragments & ~lanes) | more.later_fragments;
	to->truncated = (to->truncated & ~lanes) | more.truncated;
	weft_for_each_lane(lane, more.ip4 | more.ip6) {
		to->ip[lane] = more.ip[lane];
		to->fields[lane] = more.fields[lane];
		to->ports[lane] = more.ports[lane];
		to->src[0][lane] = more.src[0][lane];
		to->dst[0][lane] = more.dst[0][lane];
	}
	weft_for_each_lane(lane, more.ip6)
		for (unsigned word = 1; word < 4; word++) {
			to->src[word][lane] = more.src[word][lane];
			to->dst[word][lane] = more.dst[word][lane];
		}
}

const struct weft_headers *weft_parse(struct weft_batch *batch, weft_lanes lanes)
{
	struct weft_runner *runner = weft_runner(batch);
	const weft_lanes missing = lanes & ~runner->marks.parsed;

	if (!missing)
		return &runner->headers;
	if (likely(!runner->marks.parsed))
		parse_afresh(runner, missing, &runner->headers);
	else
		parse_more(runner, missing);
	runner->marks.parsed |= missing;
	return &runner->headers;
}

/* Hashes these lanes, and may overwrite the hashes of all others. */
static void hash_afresh(struct weft_batch *batch, weft_lanes lanes, uint32_t *hashes)
{
	const struct weft_pipeline *pipeline = weft_runner(batch)->pipeline;
	const struct weft_headers *headers = weft_parse(batch, lanes);
	const weft_lanes whole = lanes & (headers->ip4 | headers->ip6) & ~headers->fragments;

	(*WEFT_PICK(weft_hash_columns, pipeline->avx2))(headers, whole, pipeline->hash_seed,
							hashes);
	weft_for_each_lane(lane, lanes & ~whole)
		hashes[lane] = weft_flow_hash(batch->frame[lane], readable(batch, lane),
					      pipeline->hash_seed);
	/* An ICMP error takes the hash of the replies to the packet that it quotes. */
	weft_for_each_lane(lane, whole & ~headers->has_ports)
		if (weft_proto_is_icmp(headers->fields[lane].proto))
			hashes[lane] = weft_flow_hash_by_quote(
				batch->frame[lane], readable(batch, lane), pipeline->hash_seed);
}

const uint32_t *weft_flow_hashes(struct weft_batch *batch, weft_lanes lanes)
{
	struct weft_runner *runner = weft_runner(batch);
	const weft_lanes missing = lanes & ~runner->marks.hashed;
	uint32_t more[WEFT_LANES];

	if (!missing)
		return runner->hashes;
	hash_afresh(batch, missing, runner->marks.hashed ? more : runner->hashes);
	weft_for_each_lane(lane, runner->marks.hashed ? missing : 0)
		runner->hashes[lane] = more[lane];
	runner->marks.hashed |= missing;
	return runner->hashes;
}
