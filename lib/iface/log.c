/* SPDX-License-Identifier: BSD-3-Clause */
/* This file logs changes of links. A link that flaps gets at most one line in QUIET_MS. */
#include <inttypes.h>

#include "core/journal.h"
#include "iface/net.h"

enum {
	QUIET_MS = 2000,
};

/* Neither a link's first coming up is logged, nor a VLAN, which only follows its parent. */
static bool has_news(const struct weft_iface *iface)
{
	return iface->kind && !iface->deleting && iface->parent == WEFT_NO_IFACE &&
	       (iface->flaps != iface->logged_flaps || (iface->logged_down && iface->link.up));
}

void weft_ifaces_log(struct weft_net *net, uint64_t now_ms)
{
	if (!net->links_unlogged)
		return;
	net->links_unlogged = false;
	for (struct weft_iface *iface = net->ifaces; iface < net->ifaces + net->iface_end;
	     iface++) {
		if (!has_news(iface))
			continue;
		if (now_ms < iface->quiet_until_ms) {
			net->links_unlogged = true;
			continue;
		}

		const struct weft_journal_event event = {WEFT_JOURNAL_LINK, WEFT_LOG_INFO,
							 iface->link.up ? "up" : "down",
							 iface->name, iface->name};
		weft_journal_add(net->weft, &event,
				 "interface %s: the link is %s (flaps: %" PRIu64 ")", iface->name,
				 event.state, iface->flaps);
		iface->logged_flaps = iface->flaps;
		iface->logged_down = !iface->link.up;
		iface->quiet_until_ms = now_ms + QUIET_MS;
	}
}
