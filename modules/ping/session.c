/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a session, and the results of its probes. */
#include "ping/session.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>

#include <rte_cycles.h>

#include "base/ring.h"
#include "base/time.h"
#include "core/core.h"
#include "iface/neighbor.h"
#include "ip/headers.h"

#define STAGE_NAME "ping"

enum {
	RING_SIZE = 4096,
	/* Workers wake nobody, so the ring is polled. They take the time of arrival themselves. */
	LOOK_US = 2000,
};

struct job {
	const struct weft_ping_options *options;
	int (*run)(struct weft_ping_session *session, const void *context);
	const void *context;
};

uint64_t weft_ping_now_us(void)
{
	return weft_now_ns() / 1000;
}

static struct weft_ping_session **place_of(struct weft_ping_sessions *sessions,
					   const struct weft_ping_session *session)
{
	unsigned n = 0;

	while (sessions->list[n] != session)
		n++;
	return &sessions->list[n];
}

/* The stage is there only while a session is. It runs just before the mirror's, which is last. */
static int enter(struct weft_call *call, struct weft_ping_session *session)
{
	struct weft_ping_sessions *sessions = call->state;
	const struct weft_stage stage = {STAGE_NAME, weft_ping_receive, .context = sessions,
					 .priority = INT_MAX - 1,
					 .flags = WEFT_STAGE_KEEPS_HEADERS};
	int status = 0;

	weft_lock_concurrent(call->weft);
	if (sessions->count == WEFT_MAX_STREAMS)
		status = weft_fail(call->error, EBUSY, "the limit of %d pings is reached",
				   WEFT_MAX_STREAMS);
	else if (!sessions->count)
		status = weft_stage_attach(call->weft, WEFT_HOOK_LOCAL, NULL, &stage, call->error);
	if (!status) {
		weft_publish(*place_of(sessions, NULL), session);
		sessions->count++;
	}
	weft_unlock(call->weft);
	return status;
}

static void free_session(void *memory)
{
	struct weft_ping_session *session = memory;

	free(session->answers);
	free(session);
}

static void leave(struct weft_call *call, struct weft_ping_session *session)
{
	struct weft_ping_sessions *sessions = call->state;

	weft_lock_concurrent(call->weft);
	weft_publish(*place_of(sessions, session), NULL);
	weft_defer(call->weft, free_session, session);
	if (!--sessions->count)
		weft_stage_detach(call->weft, WEFT_HOOK_LOCAL, NULL, STAGE_NAME, NULL);
	weft_unlock(call->weft);
}

static int run_job(struct weft_call *call, void *context)
{
	const struct job *job = context;
	struct weft_ping_session *session = calloc(1, sizeof(*session));
	uint64_t random;

	if (session)
		session->answers = weft_ring_create(sizeof(struct weft_ping_answer), RING_SIZE);
	if (!session || !session->answers) {
		free(session);
		return weft_fail_memory(call->error, "a ping");
	}
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = weft_now_ns();
	session->options = *job->options;
	session->id = random;
	session->cookie = random >> 16;
	session->call = call;

	int status = enter(call, session);
	if (status) {
		free_session(session);
		return status;
	}
	status = job->run(session, job->context);
	leave(call, session);
	return status;
}

static int check(const struct weft_ping_options *options, struct weft_error *error)
{
	const struct weft_ip *destination = &options->destination;

	if (!weft_ip_is_unicast(destination))
		return weft_fail(error, EINVAL, "%s is not the address of one host on a network",
				 weft_ip_text(destination).s);
	if (options->source.family && options->source.family != destination->family)
		return weft_fail(error, EINVAL, "the addresses are of two families; expected one");
	if (weft_ip_is_link_local(destination) && !options->dev)
		return weft_fail(error, EINVAL, "%s is link-local; expected dev DEV",
				 weft_ip_text(destination).s);
	return 0;
}

int weft_ping_run(struct weft_call *call, const struct weft_ping_options *options,
		  int (*run)(struct weft_ping_session *session, const void *context),
		  const void *context)
{
	return check(options, call->error)
		       ?: weft_stream_run(call, run_job, &(struct job){options, run, context});
}

bool weft_ping_may_send(const struct weft_ping_session *session)
{
	return !session->probes[(session->sent + 1) % WEFT_PING_WINDOW].waiting;
}

static void settle(struct weft_ping_session *session, struct weft_ping_probe *probe,
		   struct weft_ping_result *result)
{
	session->waiting -= probe->waiting;
	probe->waiting = false;
	result->probe = probe;
}

/* Returns false if the answer is only a part of a reply, or is to no probe that has left. */
static bool take_answer(struct weft_ping_session *session, struct weft_ping_result *result)
{
	const struct weft_ping_answer *answer = &result->answer;
	struct weft_ping_probe *probe = weft_ping_probe(session, answer->slot);
	const unsigned whole = WEFT_ICMP_SIZE + session->options.size;
	const uint64_t replies = probe->bytes / whole;

	if (!probe->sent_tsc || (answer->is_error && !probe->waiting))
		return false;
	if (answer->is_error) {
		result->kind = WEFT_PING_ERROR;
		weft_ping_name_error(answer, result->reason, sizeof(result->reason));
	} else if ((probe->bytes += answer->bytes) / whole > replies) {
		result->kind = replies ? WEFT_PING_DUPLICATE : WEFT_PING_REPLY;
	} else {
		return false;
	}

	const uint64_t cycles = answer->tsc > probe->sent_tsc ? answer->tsc - probe->sent_tsc : 0;
	const uint64_t us = (uint64_t)((double)cycles * US_PER_S / (double)rte_get_tsc_hz());

	result->rtt_ms = (double)us / 1000;
	settle(session, probe, result);
	return true;
}

/* A probe that waits for its neighbour in vain brings no ICMP error, so the table is asked. */
static void explain_timeout(struct weft *weft, struct weft_ping_result *result)
{
	const struct weft_ping_probe *probe = result->probe;

	weft_lock_concurrent(weft);

	const struct weft_iface *iface = &weft->net->ifaces[probe->iface];
	const uint32_t neighbor = weft_neighbor_find(weft->net, probe->iface, &probe->next_hop);

	if (iface->kind && probe->next_hop.family &&
	    !(neighbor && weft_neighbor_is_resolved(weft_neighbor_at(weft->net, neighbor))))
		snprintf(result->reason, sizeof(result->reason), "%s on %s does not answer %s",
			 weft_ip_text(&probe->next_hop).s, iface->name,
			 probe->next_hop.family == WEFT_IP4 ? "ARP" : "neighbour discovery");
	weft_unlock(weft);
}

/* Returns the oldest probe that is still waiting, or NULL. */
static struct weft_ping_probe *oldest_waiting(struct weft_ping_session *session)
{
	for (unsigned n = 1; session->waiting && n <= WEFT_PING_WINDOW; n++)
		if (weft_ping_probe(session, session->sent + n)->waiting)
			return weft_ping_probe(session, session->sent + n);
	return NULL;
}

int weft_ping_await(struct weft_ping_session *session, uint64_t until_us,
		    struct weft_ping_result *result)
{
	for (;;) {
		const uint64_t now_us = weft_ping_now_us();
		struct weft_ping_probe *oldest = oldest_waiting(session);

		*result = (struct weft_ping_result){WEFT_PING_NOTHING_YET};
		while (!rte_ring_sc_dequeue_elem(session->answers, &result->answer,
						 sizeof(result->answer)))
			if (take_answer(session, result))
				return 0;
		if (oldest && now_us >= oldest->deadline_us) {
			result->kind = WEFT_PING_TIMEOUT;
			settle(session, oldest, result);
			explain_timeout(session->call->weft, result);
			return 0;
		}
		if (now_us >= until_us)
			return 0;

		const uint64_t longest_us = oldest ? LOOK_US : UINT64_MAX;
		const int status =
			weft_stream_sleep(session->call, RTE_MIN(until_us - now_us, longest_us));
		if (status)
			return status;
	}
}
