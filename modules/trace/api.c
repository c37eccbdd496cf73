/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace module, and the functions of <weft/trace.h> that control it. */
#include "trace/trace.h"

#include <rte_string_fns.h>

#include "core/core.h"
#include "iface/net.h"
#include "pipeline/api/stats.h"
#include "port/port.h"
#include "trace/capture.h"

extern const struct weft_module weft_trace_module;
extern const struct weft_noun weft_trace_noun, weft_capture_noun;

struct observers {
	struct weft_trace *trace;
	struct weft_capture *capture;
	uint32_t traced; /* the packets that all traces so far have asked for */
};

/* weft_trace_walk() hands out `packet`, and the weft_traced_*() calls find the rest from it. */
struct visited {
	struct weft_traced packet;
	struct weft_traced_details details;
	const char *stages[WEFT_TRACE_STAGES + 1], *notes[WEFT_MAX_NOTES + 1];
};

static struct observers *observers_of(const struct weft *weft)
{
	return weft_module_state(weft, &weft_trace_module);
}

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
	struct weft_trace *old = observers_of(weft)->trace;

	weft_watch_replace(weft->pipeline, old ? &old->observer : NULL,
			   trace ? &trace->observer : NULL);
	observers_of(weft)->trace = trace;
	weft_trace_destroy(old);
}

int weft_trace_start(struct weft *weft, unsigned count, const char *filter,
		     struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_error own;

	error = error ?: &own;
	if (count < 1 || count > WEFT_MAX_TRACED)
		return weft_fail(error, EINVAL, "cannot trace %u packets; expected 1 to %d", count,
				 WEFT_MAX_TRACED);

	struct weft_trace *trace =
		check_running(weft, error)
			? NULL
			: weft_trace_create(count, filter, observers_of(weft)->traced, error);
	if (!trace)
		return error->code;
	observers_of(weft)->traced += count;
	replace_trace(weft, trace);
	return 0;
}

void weft_trace_clear(struct weft *weft)
{
	WEFT_LOCKED(weft);

	replace_trace(weft, NULL);
}

/* This is done soon after the packets have passed, while the tables are as they found them. */
static void name_routes(struct weft *weft)
{
	struct weft_trace *trace = observers_of(weft)->trace;

	if (!trace || !__atomic_exchange_n(&trace->has_unnamed, false, __ATOMIC_ACQ_REL))
		return;
	for (unsigned n = 0; n < trace->capacity; n++)
		if (weft_observe(trace->records[n].route.state) == WEFT_TRACE_ROUTED)
			weft_trace_route_name(&trace->records[n].route, weft->router);
}

static const char *iif_name(const struct weft *weft, const struct weft_trace_record *record)
{
	const unsigned iif = weft_observe(record->iif);

	if (iif == WEFT_NO_IFACE || iif == record->port ||
	    weft_generation(weft->pipeline, iif) != weft_observe(record->iif_generation))
		return NULL;
	return weft->net->ifaces[iif].name;
}

static void describe(const struct weft *weft, const struct weft_trace_record *record,
		     const char *verdict, struct visited *to)
{
	static const struct weft_trace_route unrouted;

	*to = (struct visited){{
		record->bytes,
		record->byte_count,
		record->length,
		to->stages,
		verdict,
		.reason = strcmp(verdict, "dropped")
				  ? NULL
				  : reason_name(weft, weft_observe(record->reason)),
		.port = port_name(weft, record->port),
		.egress = port_name(weft, weft_observe(record->egress)),
	}};
	to->details = (struct weft_traced_details){
		record->time_ns, iif_name(weft, record),
		weft_observe(record->route.state) == WEFT_TRACE_NAMED ? &record->route : &unrouted};
	for (unsigned n = 0; n < weft_observe(record->stage_count); n++)
		to->stages[n] = record->stages[n];
	for (unsigned n = 0; n < weft_observe(record->note_count); n++)
		to->notes[n] = record->notes[n];
}

int weft_trace_walk(struct weft *weft, int (*visit)(const struct weft_traced *, void *context),
		    void *context)
{
	WEFT_LOCKED_BULK(weft);
	const struct weft_trace *trace = observers_of(weft)->trace;
	int status = 0;

	for (unsigned n = 0; trace && n < trace->capacity && !status; n++) {
		const char *verdict = weft_observe(trace->records[n].verdict);
		struct visited visited;

		if (!verdict)
			continue;
		name_routes(weft);
		describe(weft, &trace->records[n], verdict, &visited);
		status = visit(&visited.packet, context);
	}
	return status;
}

const struct weft_traced_details *weft_traced_details(const struct weft_traced *packet)
{
	return &container_of(packet, const struct visited, packet)->details;
}

const char *const *weft_traced_notes(const struct weft_traced *packet)
{
	return container_of(packet, const struct visited, packet)->notes;
}

/* A NULL name stands for all interfaces. */
static int find_scope(struct weft *weft, const char *name, struct weft_capture_scope *scope,
		      struct weft_error *error)
{
	const int index = name ? weft_iface_find(weft->net, name, error) : 0;

	*scope = (struct weft_capture_scope){0};
	if (index < 0 || !name)
		return index;
	if (weft_iface_check_crossed(weft->net, index, error))
		return -EINVAL;
	rte_strscpy(scope->name, name, sizeof(scope->name));
	scope->port = weft->net->ifaces[index].port;
	scope->vlan = weft->net->ifaces[index].vlan;
	scope->iface = scope->vlan ? weft->net->ifaces[index].parent : index;
	return 0;
}

int weft_capture_start(struct weft *weft, const struct weft_capture_config *config,
		       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_capture_scope scope;
	struct weft_error own;

	error = error ?: &own;
	if (observers_of(weft)->capture)
		return weft_fail(error, EBUSY, "a capture is running; end it with `capture del`");
	if (!config->rx && !config->tx && !config->drop)
		return weft_fail(error, EINVAL, "nothing to capture; expected rx, tx or drop");
	if (check_running(weft, error) || find_scope(weft, config->port, &scope, error))
		return error->code;

	struct weft_capture *capture = weft_capture_create(config, &scope, error);
	if (!capture)
		return error->code;
	weft_watch_replace(weft->pipeline, NULL, &capture->observer);
	observers_of(weft)->capture = capture;
	return 0;
}

static void write_out(struct weft *weft, struct weft_capture *capture,
		      struct weft_capture_info *info)
{
	weft_capture_write(capture, &(struct weft_capture_names){port_name, reason_name, weft});
	if (info)
		*info = (struct weft_capture_info){capture->pcapng.written,
						   weft_counter_read(&capture->missed),
						   capture->pcapng.write_errno};
}

int weft_capture_get(struct weft *weft, struct weft_capture_info *info, struct weft_error *error)
{
	WEFT_LOCKED(weft);

	if (!observers_of(weft)->capture)
		return weft_fail(error, ENOENT, "no capture is running");
	write_out(weft, observers_of(weft)->capture, info);
	return 0;
}

int weft_capture_stop(struct weft *weft, struct weft_capture_info *info, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_capture *capture = observers_of(weft)->capture;

	if (!capture)
		return weft_fail(error, ENOENT, "no capture is running");
	weft_watch_replace(weft->pipeline, &capture->observer, NULL);
	observers_of(weft)->capture = NULL;
	write_out(weft, capture, info);
	weft_capture_destroy(capture);
	return 0;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	name_routes(weft);
	weft_capture_get(weft, NULL, NULL);
}

/* Another interface may get the same port and tag, and its frames were not asked for. */
static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	struct weft_capture *capture = observers_of(weft)->capture;

	if (event->kind == WEFT_EVENT_DELETING && capture &&
	    strcmp(capture->scope.name, event->name) == 0)
		weft_capture_end(capture);
	return 0;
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
	.state_size = sizeof(struct observers),
	.stop = stop,
	.destroy = destroy,
	.periodic = periodic,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_trace_noun, &weft_capture_noun, NULL},
};
