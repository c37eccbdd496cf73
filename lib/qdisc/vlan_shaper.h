/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The VLAN shaper is a discipline with a class for each shaped VLAN of a port, and one for all its
 * other traffic. A VLAN's class is an fq_codel behind a token bucket. Classes that have packets and
 * tokens share the port by deficit round robin. No step takes longer when there are more classes.
 */
#pragma once

#include "qdisc/discipline.h"
#include "qdisc/settings.h"

struct weft_vlan_class;

/*
 * `others` queues the packets of no shaped VLAN. It takes ownership of that, even on failure, and
 * returns NULL when memory runs out.
 */
struct weft_discipline *weft_vlan_shaper_create(struct weft_discipline *others,
						uint64_t ticks_per_second);

/*
 * Makes a class for the shaper `self`, with its settings and counts in `qdisc`. A worker may be
 * running the shaper meanwhile. It returns NULL when memory runs out.
 */
struct weft_vlan_class *weft_vlan_class_create(struct weft_discipline *self,
					       struct weft_vlan_qdisc *qdisc);
/* The class must not be in a shaper. NULL is allowed. */
void weft_vlan_class_destroy(struct weft_vlan_class *class);

/*
 * Gives a VLAN a new class, or none, and returns the old one or NULL. The old class's packets are
 * dropped if `discard` is set, and are otherwise queued again in order.
 */
struct weft_vlan_class *weft_vlan_shaper_replace(struct weft_discipline *self, unsigned vlan,
						 struct weft_vlan_class *class, bool discard,
						 uint64_t now,
						 const struct weft_tx_counters *counters);
