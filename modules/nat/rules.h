/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread changes NAT's rules with these functions. */
#pragma once

#include "nat/nat.h"

/* The spec must have been checked. */
int weft_nat_add(struct weft_nat *nat, const struct weft_nat_spec *spec, struct weft_error *error);
/* Puts a rule in the place of the one of its kind and match, if any, whose connections end. */
int weft_nat_replace(struct weft_nat *nat, const struct weft_nat_spec *spec,
		     struct weft_error *error);
/* Moves these rules of an interface behind its others, in this order and in one step. */
int weft_nat_arrange(struct weft_nat *nat, unsigned iface, struct weft_nat_rule *const *order,
		     unsigned count, struct weft_error *error);
/* Removes one rule of an interface, or with NULL all of them, with their connections. */
int weft_nat_remove(struct weft_nat *nat, unsigned iface, struct weft_nat_rule *only,
		    struct weft_error *error);
/* Returns the rule of this kind, interface and match, or NULL. */
struct weft_nat_rule *weft_nat_find(const struct weft_nat *nat, const struct weft_nat_spec *spec);
/* No connection, mapping or worker may still refer to the rule. */
void weft_nat_free_rule(struct weft_nat *nat, struct weft_nat_rule *rule);
void weft_nat_free_interface(struct weft_nat_interface *rules);

/*
 * Ends the connections of an interface that has moved to another VRF, and routes its pools there.
 */
void weft_nat_follow_master(struct weft_nat *nat, unsigned iface);
/* Gives masquerading rules their interface's address, and ends the connections of the old one. */
void weft_nat_follow_addresses(struct weft_nat *nat);
/* Returns once the mappings of the connections that have been released are gone too. */
void weft_nat_drain(void *nat);
/* Only an interface that routes translates, so this warns if that one is in a bond or bridge. */
void weft_nat_warn_of_member(const struct weft_nat *nat, unsigned index);
