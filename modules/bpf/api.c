/* SPDX-License-Identifier: BSD-3-Clause */
/* These are the calls of <weft/bpf.h>, and the module's descriptor. */
#include "bpf/bpf.h"

#include <stdlib.h>

#include "core/core.h"
#include "pipeline/hook.h"
#include "port/api/ports.h"
#include "port/port.h"

#define STAGE_NAME "bpf"

extern const struct weft_module weft_bpf_module;
extern const struct weft_noun weft_bpf_noun;

struct weft_bpf {
	struct weft_bpf_program *programs[WEFT_MAX_PORTS];
	struct weft_bpf_host host;
};

static struct weft_bpf *bpf_of(const struct weft *weft)
{
	return weft_module_state(weft, &weft_bpf_module);
}

/* The drop reasons are listed only once a program has been attached. */
static int add_reasons(struct weft *weft, struct weft_error *error)
{
	const int by_verdict = weft_drop_reason(weft, "bpf", "an eBPF program dropped it", error);
	const int aborted = weft_drop_reason(
		weft, "bpf-aborted", "an eBPF program divided by zero, or gave no known verdict",
		error);

	if (by_verdict < 0 || aborted < 0)
		return RTE_MIN(by_verdict, aborted);
	bpf_of(weft)->host.drop_by_verdict = by_verdict;
	bpf_of(weft)->host.drop_aborted = aborted;
	return 0;
}

static int install(struct weft *weft, unsigned port, struct weft_bpf_program *program,
		   struct weft_error *error)
{
	struct weft_bpf_program **place = &bpf_of(weft)->programs[port], *old = *place;
	const struct weft_stage stage = {STAGE_NAME, weft_bpf_run, .context = place,
					 .priority = WEFT_BPF_STAGE_PRIORITY};

	weft_publish(*place, program);
	if (old) {
		weft_rcu_synchronize(&weft->rcu);
		weft_bpf_program_destroy(old);
		return 0;
	}

	const int status = weft_hook_attach(weft->pipeline, WEFT_HOOK_INGRESS, port, &stage, error);
	if (status) {
		*place = NULL;
		weft_bpf_program_destroy(program);
	}
	return status;
}

int weft_bpf_attach(struct weft *weft, const struct weft_bpf_attachment *attachment,
		    struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	const struct weft_port *port = weft_engine_port(weft, attachment->port, error);
	struct weft_bpf_program *program;

	if (!port)
		return -ENODEV;
	if (!attachment->path)
		return weft_fail(error, EINVAL, "an attachment needs the path of an object file");
	return add_reasons(weft, error) ?:
		weft_bpf_program_load(&bpf_of(weft)->host, attachment->path, attachment->section, &program, error) ?:
		install(weft, port->index, program, error);
}

static struct weft_bpf_program *program_of(const struct weft *weft, unsigned port)
{
	return bpf_of(weft)->programs[port];
}

static void forget(struct weft *weft, unsigned port)
{
	if (!program_of(weft, port))
		return;
	weft_hook_detach(weft->pipeline, WEFT_HOOK_INGRESS, port, STAGE_NAME);
	weft_bpf_program_destroy(bpf_of(weft)->programs[port]);
	bpf_of(weft)->programs[port] = NULL;
}

int weft_bpf_detach(struct weft *weft, const char *port, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	const struct weft_port *found = weft_engine_port(weft, port, error);

	if (!found)
		return -ENODEV;
	if (!program_of(weft, found->index))
		return weft_fail(error, ENOENT, "port %s has no eBPF program; see 'bpf show'",
				 port);
	forget(weft, found->index);
	return 0;
}

int weft_bpf_walk(struct weft *weft,
		  int (*visit)(const struct weft_bpf_attachment *, void *context), void *context)
{
	WEFT_LOCKED(weft);
	int status = 0;

	for (unsigned port = 0; port < WEFT_MAX_PORTS && !status; port++) {
		const struct weft_bpf_program *program = program_of(weft, port);

		if (!program)
			continue;

		struct weft_bpf_attachment found = {weft->ports[port]->config.name, program->path,
						    program->section, program->length};
		for (unsigned worker = 0; worker < weft->workers; worker++) {
			const struct weft_bpf_counters *counters = &program->counters[worker];

			found.packets += weft_counter_read(&counters->packets);
			found.dropped += weft_counter_read(&counters->dropped);
			found.aborted += weft_counter_read(&counters->aborted);
			found.redirected += weft_counter_read(&counters->redirected);
			found.marked += weft_counter_read(&counters->marked);
		}
		status = visit(&found, context);
	}
	return status;
}

static struct weft_bpf_table *first_table(const struct weft *weft)
{
	return TAILQ_FIRST(&bpf_of(weft)->host.tables);
}

static void regroup(struct weft *weft, void *state, uint64_t now_ms)
{
	for (struct weft_bpf_table *at = first_table(weft); at; at = TAILQ_NEXT(at, link))
		if (at->classifier)
			weft_classifier_regroup(at->classifier);
}

int weft_bpf_table_set(struct weft *weft, const struct weft_bpf_entry *entry,
		       struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_bpf_table *table = weft_bpf_table_find(first_table(weft), entry->table, error);

	return table ? weft_bpf_table_store(table, entry, error) : -ENOENT;
}

int weft_bpf_table_flush(struct weft *weft, const char *table, struct weft_error *error)
{
	WEFT_LOCKED(weft);
	struct weft_bpf_table *found = weft_bpf_table_find(first_table(weft), table, error);

	if (!found)
		return -ENOENT;
	weft_bpf_table_clear(found);
	return 0;
}

int weft_bpf_table_walk(struct weft *weft,
			int (*visit)(const struct weft_bpf_table_info *, void *context),
			void *context)
{
	WEFT_LOCKED_BULK(weft);
	int status = 0;

	for (struct weft_bpf_table *at = first_table(weft); at && !status;
	     at = TAILQ_NEXT(at, link))
		status = visit(&at->info, context);
	return status;
}

int weft_bpf_entry_walk(struct weft *weft, const char *table,
			int (*visit)(const struct weft_bpf_entry *, void *context), void *context,
			struct weft_error *error)
{
	WEFT_LOCKED_BULK(weft);
	const struct weft_bpf_table *found = weft_bpf_table_find(first_table(weft), table, error);

	return found ? weft_bpf_table_visit(found, visit, context) : -ENOENT;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_bpf *bpf = state;

	bpf->host = (struct weft_bpf_host){weft, &weft->rcu};
	TAILQ_INIT(&bpf->host.tables);
	return 0;
}

static void destroy_all(struct weft *weft, void *state)
{
	for (unsigned port = 0; port < WEFT_MAX_PORTS; port++)
		forget(weft, port);
	weft_bpf_host_fini(&bpf_of(weft)->host);
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	if (event->kind == WEFT_EVENT_DELETING && event->interface < WEFT_MAX_PORTS)
		forget(weft, event->interface);
	return 0;
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"bpf show", NULL, {{"port", "port"}}, (const struct weft_metric[]){
		{"packets", "bpf_packets_total", "Packets that the port's eBPF program ran on."},
		{"dropped", "bpf_dropped_packets_total", "Packets that an eBPF program dropped."},
		{"aborted", "bpf_aborted_packets_total", "Packets with no known eBPF verdict."},
		{"redirected", "bpf_redirected_packets_total", "Packets that eBPF sent to a port."},
		{"marked", "bpf_marked_packets_total", "Packets that an eBPF program marked."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_bpf_module = {
	.name = "bpf",
	.state_size = sizeof(struct weft_bpf),
	.create = create,
	.destroy = destroy_all,
	.periodic = regroup,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_bpf_noun, NULL},
	.metrics = metrics,
};
