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
	if (mirror_of(weft))
		weft_mirror_follow_macs(mirror_of(weft), now_ms);
}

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
};
