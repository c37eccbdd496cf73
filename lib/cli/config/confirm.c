/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/config/confirm.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/time.h"
#include "cli/config/apply.h"

int weft_confirmation_end(struct weft_call *call, bool keep)
{
	struct weft_confirmation *confirmation = call->state;

	if (!confirmation->deadline_ms)
		return weft_fail(call->error, ENOENT,
				 "no change waits for confirmation; if its time ran out, it has "
				 "been rolled back");

	const int status = keep ? 0 : weft_config_restore(call, &confirmation->earlier);
	confirmation->deadline_ms = 0;
	weft_listing_free(&confirmation->earlier);
	return status;
}

static void roll_back(struct weft_confirmation *confirmation)
{
	const struct weft_log *log = &confirmation->control->weft->config.log;
	struct weft_error error;
	struct weft_invocation invocation =
		weft_invocation_init(confirmation->control, false, NULL, &error);

	invocation.call.state = confirmation;
	if (weft_confirmation_end(&invocation.call, false) == 0)
		weft_log(log, WEFT_LOG_WARNING,
			 "the configuration was not confirmed, and has been rolled back");
	else
		weft_log(log, WEFT_LOG_ERROR,
			 "the configuration was not confirmed, and its rollback failed: %s",
			 error.message);
}

/* Returns false when the thread is to end, and otherwise gives poll() its timeout. */
static bool look_at_clock(struct weft_confirmation *confirmation, int *timeout_ms)
{
	WEFT_LOCKED_BULK(confirmation->control->weft);
	const uint64_t now_ms = weft_now_ms();

	if (confirmation->stopping)
		return false;
	if (confirmation->deadline_ms && confirmation->deadline_ms <= now_ms)
		roll_back(confirmation);
	*timeout_ms = confirmation->deadline_ms ? (int)(confirmation->deadline_ms - now_ms) : -1;
	return true;
}

static void *run_timer(void *argument)
{
	struct weft_confirmation *confirmation = argument;
	eventfd_t wakes;

	for (int timeout_ms; look_at_clock(confirmation, &timeout_ms);) {
		poll(&(struct pollfd){confirmation->wake, POLLIN}, 1, timeout_ms);
		eventfd_read(confirmation->wake, &wakes);
	}
	return NULL;
}

int weft_confirmation_prepare(struct weft_call *call)
{
	struct weft_confirmation *confirmation = call->state;

	if (!call->weft->control)
		return weft_fail(call->error, EINVAL, "`confirm` needs a router that has started");
	if (confirmation->control)
		return 0;
	confirmation->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (confirmation->wake < 0)
		return weft_fail(call->error, errno, "cannot make a timer: %m");
	confirmation->control = call->weft->control;

	const int status = weft_thread_start(&confirmation->thread, "weft-confirm", run_timer,
					     confirmation, call->error);
	if (status) {
		close(confirmation->wake);
		confirmation->control = NULL;
	}
	return status;
}

void weft_confirmation_await(struct weft_call *call, struct weft_listing *earlier, unsigned seconds)
{
	struct weft_confirmation *confirmation = call->state;

	confirmation->earlier = *earlier;
	*earlier = (struct weft_listing){0};
	confirmation->deadline_ms = weft_now_ms() + seconds * UINT64_C(1000);
	eventfd_write(confirmation->wake, 1);
}

void weft_confirmation_close(struct weft *weft, void *state)
{
	struct weft_confirmation *confirmation = state;

	weft_lock(weft);
	const bool has_thread = confirmation->stopping = confirmation->control;
	weft_unlock(weft);
	if (!has_thread)
		return;
	eventfd_write(confirmation->wake, 1);
	pthread_join(confirmation->thread, NULL);

	WEFT_LOCKED(weft);
	close(confirmation->wake);
	weft_listing_free(&confirmation->earlier);
	*confirmation = (struct weft_confirmation){0};
}
