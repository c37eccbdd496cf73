/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/stream.h"

#include <stdarg.h>
#include <unistd.h>

#include <rte_common.h>

#include "cli/control.h"
#include "cli/server.h"
#include "core/core.h"

enum {
	/* Without a socket to wake it, a stream looks this often for the end of its control. */
	LONGEST_SLEEP_US = 100000,
};

static int check_engine(struct weft_call *call)
{
	struct weft *weft = call->weft;

	weft_lock_concurrent(weft);

	const bool running = weft->phase == WEFT_RUNNING, nested = weft->locks.hold.depth > 1;
	weft_unlock(weft);
	if (running && !nested)
		return 0;
	return weft_fail(call->error, ENOTSUP,
			 "this command is no configuration; give it to a running router");
}

int weft_stream_run(struct weft_call *call, int (*run)(struct weft_call *call, void *context),
		    void *context)
{
	int status = check_engine(call);

	if (status)
		return status;
	if (++call->control->streams <= WEFT_MAX_STREAMS)
		status = run(call, context);
	else
		status = weft_fail(call->error, EBUSY,
				   "the limit of %d monitors, pings and traceroutes is reached",
				   WEFT_MAX_STREAMS);
	call->control->streams--;
	return status;
}

static int check_wanted(struct weft_call *call, bool client_is_there)
{
	if (call->control->closing)
		return weft_fail(call->error, ECANCELED, "the router is shutting down");
	return client_is_there ? 0 : weft_fail(call->error, EPIPE, "the client has gone");
}

int weft_stream_sleep(struct weft_call *call, uint64_t us)
{
	const struct weft_invocation *invocation = weft_invocation_of(call);
	struct weft_client *client = invocation->client;

	us = RTE_MIN(us, (uint64_t)LONGEST_SLEEP_US);
	if (!client)
		usleep(us);

	const int status = check_wanted(call, !client || weft_client_sleep(client, us));
	if (!status && invocation->interruptible && weft_client_has_ended(client))
		return weft_fail(call->error, EINTR, "interrupted");
	return status;
}

int weft_stream_line(struct weft_call *call, json_t *object, const char *format, ...)
{
	const struct weft_invocation *invocation = weft_invocation_of(call);
	FILE *output = invocation->output;
	int status = object ? check_wanted(call, !invocation->client ||
							 weft_client_await_room(invocation->client))
			    : weft_fail_memory(call->error, "the answer");
	va_list values;

	if (!status && output) {
		va_start(values, format);
		if (call->json)
			json_dumpf(object, output, JSON_REAL_PRECISION(12));
		else
			vfprintf(output, format, values);
		va_end(values);
		if (putc('\n', output) == EOF || fflush(output) != 0)
			status = weft_fail(call->error, EIO, "cannot write the answer: %m");
	}
	json_decref(object);
	return status;
}
