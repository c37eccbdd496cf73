/* SPDX-License-Identifier: BSD-3-Clause */
/* The module's state is a pointer to the mirror, which the first `mirror` command creates. */
#include "ip/router.h"
#include "ip/vrf.h"
#include "mirror/state.h"

extern const struct weft_module weft_mirror_module;
extern const struct weft_noun weft_mirror_noun;

static struct weft_mirror *mirror_of(const struct weft *weft)
{
	return *(struct weft_mirror **)weft_module_state(weft, &weft_mirror_module);
}

static bool is_learnt_neighbor(const struct weft *weft, const struct weft_neighbor *neighbor)
{
	return weft_mirror_has_neighbor(mirror_of(weft), neighbor);
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	weft->is_learnt_neighbor = is_learnt_neighbor;
	return 0;
}

static int open_twins(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_mirror *mirror = mirror_of(weft);
	int status = 0;

	if (!mirror)
		return 0;
	mirror->log = &weft->control->config.log;
	weft_for_each_twin(twin, mirror) {
		status = status ?: weft_twin_open(mirror, twin, error);
	}
	return status;
}

/* The mirror gets events until its threads have ended, since they use interfaces and VRFs. */
static void destroy(struct weft *weft, void *state)
{
	struct weft_mirror **place = state;

	weft_lock(weft);
	struct weft_mirror *mirror = *place;
	weft_unlock(weft);
	weft_mirror_stop(mirror);

	WEFT_LOCKED(weft);
	*place = NULL;
	weft_mirror_destroy(mirror);
}

static int on_event(struct weft *weft, void *state, const struct weft_event *event,
		    struct weft_error *error)
{
	struct weft_mirror *mirror = mirror_of(weft);

	if (!mirror)
		return 0;

	const struct weft_iface *iface = &weft->net->ifaces[event->interface];
	const bool is_vrf = iface->kind == &weft_vrf_kind;
	struct weft_twin *twin;

	switch (event->kind) {
	case WEFT_EVENT_ADDED:
		if (event->interface < WEFT_MAX_PORTS) /* A new port starts with an empty filter. */
			mirror->macs[event->interface].count = 0;
		if (is_vrf && mirror->open_twins && weft->router->vrfs[iface->vrf]->table)
			weft_mirror_ask_resync(mirror);
		break;
	case WEFT_EVENT_DELETING:
		if (is_vrf)
			weft_mirror_forget_vrf(mirror, iface->vrf);
		else if ((twin = weft_twin_of_dev(mirror, event->name)))
			weft_twin_del(mirror, twin);
		break;
	case WEFT_EVENT_MASTER:
		if ((twin = mirror->by_iface[event->interface])) {
			weft_twin_follow_vrf(mirror, twin);
			weft_mirror_ask_resync(mirror);
		}
		break;
	default:
		break;
	}
	return 0;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_mirror *mirror = mirror_of(weft);

	if (!mirror)
		return;
	weft_mirror_follow_macs(mirror, now_ms);
	weft_journal_watch(weft, &mirror->watch, "mirror", NULL, mirror->over_limits, now_ms);
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"mirror counters show", .metrics = (const struct weft_metric[]){
		{"routes", "mirror_routes", "Linux's prefixes that are in force."},
		{"routes_left_out", "mirror_routes_left_out", "Linux's prefixes not in force."},
		{"resyncing", "mirror_resyncing", "1 while Linux's tables are being read again."},
		{"resyncs", "mirror_resyncs_total", "Times that all of Linux's tables were read."},
		{"overflows", "mirror_overflows_total", "Times that Linux's notifications were lost."},
		{"refusals", "mirror_refusals_total", "Changes that could not be followed."},
		{0}}},
	{"mirror counters show", "twins", {{"interface", "dev"}, {"twin", "name"}}, (const struct weft_metric[]){
		{"state", "mirror_twin_up", "1 while the twin is up and has a carrier."},
		{"to_linux", "mirror_to_linux_packets_total", "Frames given to Linux."},
		{"from_linux", "mirror_from_linux_packets_total", "Frames taken from Linux."},
		{"errors", "mirror_errors_total", "Frames lost between the twin and the router."},
		{0}}},
	{"mirror counters show", "classes", {{"class", "class"}}, (const struct weft_metric[]){
		{"passed", "mirror_passed_packets_total", "Frames for Linux within their rate."},
		{"limited", "mirror_limited_packets_total", "Frames for Linux above their rate."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_mirror_module = {
	.name = "mirror",
	.state_size = sizeof(struct weft_mirror *),
	.create = create,
	.open = open_twins,
	.close = destroy,
	.destroy = destroy,
	.periodic = periodic,
	.event = on_event,
	.nouns = (const struct weft_noun *const[]){&weft_mirror_noun, NULL},
	.metrics = metrics,
};
