/* SPDX-License-Identifier: BSD-3-Clause */
/* Logs the changes of members. One that flaps gets one line for all the changes of a while. */
#include <inttypes.h>

#include "bond/bond.h"
#include "core/journal.h"

enum {
	QUIET_MS = 2000,
};

void weft_bond_log(struct weft_bond *bond, uint64_t now_ms)
{
	const struct weft_net *net = bond->bonds->net;

	weft_for_each_bit(port, weft_bond_members(bond)) {
		struct weft_bond_member *member = &bond->bonds->members[port];
		const bool active = bond->distributing & weft_bit(port);

		if (now_ms < member->quiet_until_ms ||
		    (active == member->logged_active && member->flaps == member->logged_flaps))
			continue;

		const struct weft_journal_event event = {
			WEFT_JOURNAL_BOND, active ? WEFT_LOG_INFO : WEFT_LOG_WARNING,
			active ? "up" : "down", net->ifaces[port].name,
			net->ifaces[bond->iface].name};

		weft_journal_add(net->weft, &event,
				 "bond %s: member %s is %s%s (flaps: %" PRIu64 ")", event.dev,
				 event.name, active ? "in use" : "out of use, as ",
				 active ? "" : weft_bond_why_unused(bond, port), member->flaps);
		member->logged_active = active;
		member->logged_flaps = member->flaps;
		member->quiet_until_ms = now_ms + QUIET_MS;
	}
}
