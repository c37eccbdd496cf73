/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A session is one running ping or traceroute. Its command's thread sends ICMP echo requests,
 * called probes. A stage on the local hook takes their answers, and passes them back through a
 * ring.
 *
 * A probe's data repeats eight bytes: the sequence number, low byte first, and a random cookie. So
 * any fragment of a reply says by itself which probe it answers, and needs no reassembly. The
 * cookie also keeps the stage from taking the replies to Linux's pings on a mirrored interface.
 */
#pragma once

#include <rte_ring.h>

#include "base/addr.h"
#include "cli/stream.h"

#define WEFT_PING_LONGEST_WAIT_US UINT64_C(3600000000)

enum {
	WEFT_PING_PATTERN = 8,
	/* So many probes may await their answers, as one byte tells them apart. */
	WEFT_PING_WINDOW = 256,
	WEFT_PING_MAX_SIZE = 10000,
};

struct weft_ping_options {
	struct weft_ip destination;
	struct weft_ip source; /* Without a family, the route decides. */
	const char *dev, *vrf;
	unsigned size; /* The data has so many bytes, without the ICMP header. */
	uint8_t dscp;
	bool dont_fragment;
	uint64_t timeout_us;
};

/* A worker makes this of an echo reply, a fragment of one, or an ICMP error about a probe. */
struct weft_ping_answer {
	uint64_t tsc;
	uint32_t detail; /* This is the second word of an error's header. */
	uint16_t bytes; /* It has so many bytes of the reply. */
	uint8_t slot; /* This is the low byte of the sequence number. */
	bool is_error;
	uint8_t type, code, ttl;
	struct weft_ip from;
};

struct weft_ping_probe {
	uint64_t number; /* It counts from 1, and its low 16 bits are the sequence number. */
	uint64_t sent_tsc, deadline_us;
	uint64_t bytes; /* So many bytes of replies have come. */
	bool waiting;
	struct weft_ip source, next_hop;
	unsigned iface; /* It left by this interface. */
};

struct weft_ping_session {
	/* Workers read these members, which do not change. */
	struct weft_ping_options options;
	uint16_t id;
	uint64_t cookie; /* It has 48 bits. */
	struct rte_ring *answers;

	/* The rest belongs to the command's thread. */
	struct weft_call *call;
	uint64_t sent;
	unsigned waiting;
	struct weft_ping_probe probes[WEFT_PING_WINDOW];
};

/* This is the module's state, and the context of its stage. */
struct weft_ping_sessions {
	struct weft_ping_session *list[WEFT_MAX_STREAMS]; /* Workers read it under RCU. */
	unsigned count;
};

/* This is what has become of a probe. */
struct weft_ping_result {
	enum {
		WEFT_PING_NOTHING_YET,
		WEFT_PING_REPLY,
		WEFT_PING_DUPLICATE,
		WEFT_PING_ERROR,
		WEFT_PING_TIMEOUT,
	} kind;
	const struct weft_ping_probe *probe;
	struct weft_ping_answer answer; /* A timeout has neither this nor a round-trip time. */
	double rtt_ms;
	char reason[128]; /* It names the error, or the cause of a timeout if that is known. */
};

/* session.c */
/* Runs `run` as a stream, with a session that lasts as long. */
int weft_ping_run(struct weft_call *call, const struct weft_ping_options *options,
		  int (*run)(struct weft_ping_session *session, const void *context),
		  const void *context);
bool weft_ping_may_send(const struct weft_ping_session *session);
/* Waits for the next result, but not past `until_us` on the clock of weft_ping_now_us(). */
int weft_ping_await(struct weft_ping_session *session, uint64_t until_us,
		    struct weft_ping_result *result);
uint64_t weft_ping_now_us(void);

static inline struct weft_ping_probe *weft_ping_probe(struct weft_ping_session *session,
						      uint64_t number)
{
	return &session->probes[number % WEFT_PING_WINDOW];
}

static inline void weft_ping_pattern(const struct weft_ping_session *session, uint16_t sequence,
				     uint8_t pattern[WEFT_PING_PATTERN])
{
	for (unsigned n = 0; n < WEFT_PING_PATTERN; n++)
		pattern[n] = (session->cookie << 16 | sequence) >> 8 * n;
}

/* send.c */
/* Sends the next probe. It fails with -EHOSTUNREACH if the router has no way to send it just now.
 */
int weft_ping_send(struct weft_ping_session *session, unsigned ttl);

/* stage.c */
/* Its context is the struct weft_ping_sessions. */
weft_lanes weft_ping_receive(struct weft_batch *batch, weft_lanes lanes, void *context);

/* answer.c */
bool weft_ping_is_ttl_exceeded(const struct weft_ping_answer *answer);
void weft_ping_name_error(const struct weft_ping_answer *answer, char *text, size_t size);
/* Describes a session whose first probe has left. */
json_t *weft_ping_start_json(struct weft_ping_session *session);
/* Adds the members that describe a result to `object`, and returns that, or NULL. */
json_t *weft_ping_describe(json_t *object, const struct weft_ping_result *result);

/* module.c */
/* Takes the destination, and returns the default options. */
struct weft_ping_options weft_ping_take_destination(struct weft_args *args);
/* Takes an option that both commands have, if one comes next. */
bool weft_ping_take_option(struct weft_args *args, struct weft_ping_options *options);

extern const struct weft_noun weft_ping_noun, weft_traceroute_noun;
