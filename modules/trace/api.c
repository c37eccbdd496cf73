/* SPDX-License-Identifier: BSD-3-Clause */
/* <weft/trace.h> */
#include "pipeline/trace.h"

#include "core/core.h"
#include "pipeline/capture.h"
#include "port/port.h"

extern const struct weft_module weft_trace_module;
extern const struct weft_noun weft_trace_noun, weft_capture_noun;

static const char *port_name(const void *context, unsigned index)
{
	const struct weft *weft = context;

	return index < WEFT_MAX_PORTS && weft->ports[index] ? weft->ports[index]->config.name
							    : NULL;
}

static const char *reason_name(const void *weft, unsigned reason)
{
	const struct weft_drop_name *known = weft_engine_drop_name(weft, reason);

	return known ? known->name : NULL;
}

static int check_running(const struct weft *weft, struct weft_error *error)
{
	if (weft->phase != WEFT_RUNNING)
		return weft_fail(error, EAGAIN,
				 "there are no packets to see; expected this once the router runs");
	return 0;
}

static void replace_trace(struct weft *weft, struct weft_trace *trace)
{
	struct weft_trace *old = weft->pipeline->watch.trace;

	weft_watch_set(weft->pipeline, trace, weft->pipeline->watch.capture);
	weft_trace_destroy(old);
}

int weft_trace_start(struct weft *weft, unsigned count, const char *filter,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_error own;

	uint32_t *traced = weft_module_state(weft, &weft_trace_module);

	error = error ?: &own;
	if (count < 1 || count > WEFT_MAX_TRACED)
		return weft_fail(error, EINVAL, "cannot trace %u packets; expected 1 to %d", count,
				 WEFT_MAX_TRACED);

	struct weft_trace *trace = check_running(weft, error)
					   ? NULL
					   : weft_trace_create(count, filter, *traced, error);
	if (!trace)
		return error->code;
	*traced += count;
	replace_trace(weft, trace);
	return 0;
}

void weft_trace_clear(struct weft *weft)
{
	WEFT_LOCKED(weft);

	replace_trace(weft, NULL);
}

int weft_trace_walk(struct weft *weft, int (*visit)(const struct weft_traced *, void *context),
		    void *context)
{
	WEFT_LOCKED(weft);
	const struct weft_trace *trace = weft->pipeline->watch.trace;
	int status = 0;

	for (unsigned n = 0; trace && n < trace->capacity && !status; n++) {
		const struct weft_trace_record *record = &trace->records[n];
		const char *verdict = weft_observe(record->verdict);
		const char *stages[WEFT_TRACE_STAGES + 1] = {NULL};

		if (!verdict)
			continue;
		for (unsigned stage = 0; stage < weft_observe(record->stage_count); stage++)
			stages[stage] = record->stages[stage];
		status = visit(
			&(struct weft_traced){
				record->bytes,
				record->byte_count,
				record->length,
				stages,
				verdict,
				.reason = strcmp(verdict, "dropped")
						  ? NULL
						  : reason_name(weft, record->reason),
				.port = port_name(weft, record->port),
				.egress = port_name(weft, weft_observe(record->egress)),
			},
			context);
	}
	return status;
}

int weft_capture_start(struct weft *weft, const struct weft_capture_config *config,
		       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *port = NULL;
	struct weft_error own;

	error = error ?: &own;
	if (weft->pipeline->watch.capture)
		return weft_fail(error, EBUSY, "a capture is running; end it with `capture del`");
	if (!config->rx && !config->tx && !config->drop)
		return weft_fail(error, EINVAL, "nothing to capture; expected rx, tx or drop");
	if (check_running(weft, error) ||
	    (config->port && !(port = weft_engine_port(weft, config->port, error))))
		return error->code;

	struct weft_capture *capture =
		weft_capture_create(config, port ? port->index : WEFT_NO_PORT, error);
	if (!capture)
		return error->code;
	weft_watch_set(weft->pipeline, weft->pipeline->watch.trace, capture);
	return 0;
}

static void write_out(struct weft *weft, struct weft_capture *capture,
		      struct weft_capture_info *info)
{
	weft_capture_write(capture, &(struct weft_capture_names){port_name, reason_name, weft});
	if (info)
		*info = (struct weft_capture_info){capture->written,
						   weft_counter_read(&capture->missed),
						   capture->write_errno};
}

int weft_capture_get(struct weft *weft, struct weft_capture_info *info, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	if (!weft->pipeline->watch.capture)
		return weft_fail(error, ENOENT, "no capture is running");
	write_out(weft, weft->pipeline->watch.capture, info);
	return 0;
}

int weft_capture_stop(struct weft *weft, struct weft_capture_info *info, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_capture *capture = weft->pipeline->watch.capture;

	if (!capture)
		return weft_fail(error, ENOENT, "no capture is running");
	weft_watch_set(weft->pipeline, weft->pipeline->watch.trace, NULL);
	write_out(weft, capture, info);
	weft_capture_destroy(capture);
	return 0;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	weft_capture_get(weft, NULL, NULL);
}

static void stop(struct weft *weft, void *state)
{
	weft_capture_stop(weft, NULL, NULL);
}

static void destroy(struct weft *weft, void *state)
{
	weft_trace_clear(weft);
}

const struct weft_module weft_trace_module = {
	.name = "trace",
	.state_size = sizeof(uint32_t),
	.stop = stop,
	.destroy = destroy,
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_trace_noun, &weft_capture_noun, NULL},
};
