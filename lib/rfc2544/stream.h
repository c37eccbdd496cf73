/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A stream is the frames of one trial in one direction. Each has UDP headers, a signature, and then
 * counting bytes. A frame depends only on its sequence number, so the receiver knows what every
 * byte should be.
 */
#pragma once

#include "rfc2544/connections.h"
#include "rfc2544/host.h"

enum {
	WEFT_MAX_FRAME = 9618,
	WEFT_MAX_FLOWS = 64000,
	WEFT_WIRE_OVERHEAD = 20, /* The preamble and the inter-frame gap take this many bytes. */
	WEFT_MIX_LENGTH = 12,
	WEFT_HEAD_SIZE = 80, /* This covers the longest headers, and the signature after them. */
};

struct weft_signature {
	uint32_t tag; /* It identifies the run, the trial and, in its lowest bit, the direction. */
	uint64_t checksummed; /* weft_checksummed() makes this from the sequence number. */
} __rte_packed;

struct weft_head {
	uint8_t bytes[WEFT_HEAD_SIZE];
	uint16_t length; /* This is the length of the whole frame, without the FCS. */
	/* These are the sums of all but the four-tuple, for a stream that has `tuples`. */
	uint16_t ip_sum, udp_sum;
} __rte_aligned(16);

/* Through a stateful device, each flow is a connection. tuples.h uses these fields. */
struct weft_stream_tuples {
	const uint8_t *sent; /* It is NULL in a stateless stream. */
	uint8_t *received;
	unsigned first, stride; /* These give the order in which the flows visit the tables. */
	bool answers; /* The frames go from the responder to the initiator. */
	bool learns; /* The receiver fills `received` in. */
};

struct weft_stream {
	uint32_t tag;
	bool ipv6;
	unsigned flows;
	unsigned l3_at, signature_at;
	struct weft_head *heads; /* There is one for each flow, for each size of the mix. */
	unsigned first_head[WEFT_MIX_LENGTH];
	uint8_t filler[WEFT_MAX_FRAME]; /* It is indexed by the offset in the frame. */
	struct weft_stream_tuples tuples;
};

/* This gives a sequence number's flow, and its turn in the mix of sizes. */
struct weft_place {
	uint64_t sequence;
	unsigned flow, turn;
};

static inline struct weft_place weft_stream_seek(const struct weft_stream *stream,
						 uint64_t sequence)
{
	return (struct weft_place){sequence, sequence % stream->flows, sequence % WEFT_MIX_LENGTH};
}

static inline void weft_stream_step(const struct weft_stream *stream, struct weft_place *place)
{
	place->sequence++;
	place->flow = place->flow + 1 == stream->flows ? 0 : place->flow + 1;
	place->turn = place->turn + 1 == WEFT_MIX_LENGTH ? 0 : place->turn + 1;
}

static inline const struct weft_head *
weft_stream_head(const struct weft_stream *stream, const struct weft_place *place, bool stateful)
{
	return &stream->heads[stream->first_head[place->turn] + (stateful ? 0 : place->flow)];
}

/*
 * Returns a 48-bit sequence number with its 16-bit Internet checksum on top. The checksum shows
 * damage to the number, and keeps the UDP checksum the same for every frame of a flow.
 */
static inline uint64_t weft_checksummed(uint64_t sequence)
{
	uint32_t sum = (sequence & 0xffff) + (sequence >> 16 & 0xffff) + (sequence >> 32);

	sum += sum >> 16 | sum << 16;
	return sequence | (uint64_t)(~sum >> 16) << 48;
}

static inline uint64_t weft_sequence_of(uint64_t checksummed)
{
	return checksummed << 16 >> 16;
}

/* Returns the smallest size, with the FCS, that has room for the signature. */
unsigned weft_smallest_size(const struct weft_rfc2544_config *settings);
/* Returns the largest frame size of the whole run. */
unsigned weft_largest_of(const struct weft_rfc2544_config *settings);
/* These take WEFT_RFC2544_IMIX too. */
unsigned weft_largest_size(unsigned size);
double weft_mean_size(const struct weft_rfc2544_config *settings, unsigned size);
/* Returns the theoretical rate, in whole frames a second. */
double weft_line_fps(double line_rate, double mean_size);
/* Flows are scattered over the side's network, if it has one (RFC 2544 section 12). */
struct weft_ip weft_flow_address(const struct weft_rfc2544_side *side, unsigned flow);

/* Its buffers hold the payload already, so sending writes only headers. Returns NULL on failure. */
struct rte_mempool *weft_frame_pool_create(const char *name, unsigned count, unsigned largest_size,
					   int node);

int weft_stream_init(struct weft_stream *stream, const struct weft_rfc2544_config *settings,
		     const struct weft_host *from, const struct weft_host *to, unsigned size,
		     uint32_t tag, struct weft_error *error);
/* Puts a stream of one flow, which `side` sends, on the connections. They must outlive it. */
void weft_stream_connect(struct weft_stream *stream, const struct weft_connections *connections,
			 enum weft_trial_phase phase, unsigned side);
void weft_stream_fini(struct weft_stream *stream);
