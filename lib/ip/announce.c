/* SPDX-License-Identifier: BSD-3-Clause */
#include "ip/announce.h"

#include <netinet/icmp6.h>

#include "base/time.h"
#include "core/core.h"
#include "ip/post.h"
#include "ip/stage.h"

enum {
	MESSAGES = 2, /* An address gets two ARP announcements, or a probe and an advertisement. */
	ARP_INTERVAL_MS = 2000, /* RFC 5227 1.1 gives this time. */
	MLD_ROBUSTNESS = 2, /* RFC 3810 9 gives this count, and the next two times. */
	MLD_INTERVAL_MS = 1000,
	MLD1_QUERIER_MS = 260000,
	MLD2_REPORT = 143,
	MLD2_IS_EXCLUDE = 2,
	MLD2_TO_EXCLUDE = 4,
	MLD_HEADER_SIZE = 8,
	MLD2_RECORD_SIZE = 20,
};

static const struct weft_ip mld2_routers = {WEFT_IP6, {0xff, 2, [15] = 0x16}};

static bool is_own_ip6(const struct weft_iface_address *address)
{
	return !address->routeless && address->prefix.ip.family == WEFT_IP6;
}

/* An interface that was given no IPv6 address announces nothing, not even its link-local one. */
static bool speaks_ip6(const struct weft_iface *iface)
{
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++)
		if (is_own_ip6(&iface->addresses->list[n]))
			return true;
	return false;
}

/* Returns the number of groups that the interface listens to. */
static unsigned list_groups(const struct weft_iface *iface, struct weft_ip *groups)
{
	const struct weft_ip link_local = weft_iface_link_local(iface);
	unsigned count = 0;

	groups[count++] = weft_all_routers;
	groups[count++] = weft_solicited_node(&link_local);
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++)
		if (is_own_ip6(&iface->addresses->list[n]))
			groups[count++] = weft_solicited_node(&iface->addresses->list[n].prefix.ip);
	return count;
}

/* Each of these two sends one report, and returns how many groups it covered, or 0 on failure. */
static unsigned report_mld1(struct weft_net *net, unsigned iface, const struct weft_ip *group)
{
	uint8_t message[MLD_HEADER_SIZE + sizeof(group->bytes)] = {MLD_LISTENER_REPORT};

	memcpy(message + MLD_HEADER_SIZE, group->bytes, sizeof(group->bytes));
	return weft_post_icmp6(net, iface, group, message, sizeof(message), true);
}

static unsigned report_mld2(struct weft_net *net, unsigned iface, const struct weft_ip *groups,
			    unsigned count, bool is_answer)
{
	uint8_t message[WEFT_MAX_POSTED_MESSAGE] = {MLD2_REPORT},
		*record = message + MLD_HEADER_SIZE;

	count = RTE_MIN(count, (sizeof(message) - MLD_HEADER_SIZE) / MLD2_RECORD_SIZE);
	weft_put16(record - 2, count);
	for (unsigned n = 0; n < count; n++, record += MLD2_RECORD_SIZE) {
		record[0] = is_answer ? MLD2_IS_EXCLUDE : MLD2_TO_EXCLUDE;
		memcpy(record + 4, groups[n].bytes, sizeof(groups->bytes));
	}
	return weft_post_icmp6(net, iface, &mld2_routers, message, record - message, true) ? count
											   : 0;
}

/* Returns when the link's next MLD report is due. */
static uint64_t report_groups(struct weft_router *router, unsigned iface, uint64_t now_ms)
{
	struct weft_announced_link *link = &router->announcer->links[iface];
	struct weft_ip groups[WEFT_MAX_ADDRESSES + 2];

	if (!link->reports_left || now_ms < link->report_due_ms)
		return link->reports_left ? link->report_due_ms : UINT64_MAX;
	for (const unsigned count = list_groups(&router->net.ifaces[iface], groups);
	     link->groups_reported < count;) {
		const struct weft_ip *next = &groups[link->groups_reported];
		const unsigned sent =
			now_ms < link->mld1_until_ms
				? report_mld1(&router->net, iface, next)
				: report_mld2(&router->net, iface, next,
					      count - link->groups_reported, link->queried);

		if (!sent)
			return now_ms;
		link->groups_reported += sent;
	}
	link->groups_reported = 0;
	link->report_due_ms = now_ms + MLD_INTERVAL_MS;
	return --link->reports_left ? link->report_due_ms : UINT64_MAX;
}

/* Returns when the address's next message is due. */
static uint64_t announce_address(struct weft_router *router, unsigned index,
				 struct weft_iface_address *address, uint64_t now_ms)
{
	const struct weft_iface *iface = &router->net.ifaces[index];
	const struct weft_ip *ip = &address->prefix.ip;

	if (address->routeless || address->duplicate || address->announced == MESSAGES)
		return UINT64_MAX;
	if (address->announced && now_ms < address->due_ms)
		return address->due_ms;

	struct rte_mbuf *mbuf = weft_post_alloc(&router->net, false);
	if (!mbuf)
		return now_ms;
	if (ip->family == WEFT_IP4)
		weft_arp_announce(iface, mbuf, ip);
	else if (address->announced || address->no_dad)
		weft_nd_announce(iface, mbuf, ip);
	else
		weft_nd_probe(iface, mbuf, ip);
	weft_post(&router->net, index, mbuf);
	address->due_ms =
		now_ms + (ip->family == WEFT_IP4 ? ARP_INTERVAL_MS : router->timers.retransmit_ms);
	return ++address->announced < MESSAGES ? address->due_ms : UINT64_MAX;
}

/*
 * A new IPv6 address joins its solicited-node group before it is probed. Otherwise a switch with
 * MLD snooping could hide the answer.
 */
static void join_new_groups(struct weft_announced_link *link, const struct weft_iface *iface)
{
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++) {
		struct weft_iface_address *address = &iface->addresses->list[n];

		if (!is_own_ip6(address) || address->joined)
			continue;
		address->joined = true;
		link->queried = false;
		link->reports_left = MLD_ROBUSTNESS;
		link->report_due_ms = link->groups_reported = 0;
	}
}

/* Returns when the interface's next message is due. */
static uint64_t announce_link(struct weft_router *router, unsigned index, uint64_t now_ms)
{
	struct weft_announced_link *link = &router->announcer->links[index];
	const struct weft_iface *iface = &router->net.ifaces[index];
	uint64_t due_ms = UINT64_MAX;

	if (speaks_ip6(iface)) {
		join_new_groups(link, iface);
		due_ms = report_groups(router, index, now_ms);
		if (due_ms <= now_ms)
			return due_ms;
		link->link_local.prefix.ip = weft_iface_link_local(iface);
		due_ms =
			RTE_MIN(due_ms, announce_address(router, index, &link->link_local, now_ms));
	}
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++)
		due_ms = RTE_MIN(due_ms, announce_address(router, index, &iface->addresses->list[n],
							  now_ms));
	return due_ms;
}

void weft_announce(struct weft_router *router, uint64_t now_ms)
{
	struct weft_announcer *announcer = router->announcer;

	if (announcer->off || now_ms < announcer->due_ms)
		return;
	announcer->due_ms = UINT64_MAX;
	for (unsigned index = 0; index < router->net.iface_end && announcer->due_ms > now_ms;
	     index++) {
		const struct weft_iface *iface = &router->net.ifaces[index];

		if (iface->kind && !iface->loopback && iface->link.up &&
		    !weft_mac_is_zero(&iface->link.mac))
			announcer->due_ms =
				RTE_MIN(announcer->due_ms, announce_link(router, index, now_ms));
	}
}

void weft_announce_soon(struct weft_router *router)
{
	router->announcer->due_ms = 0;
}

/* As in Linux, an address that was a duplicate is tried again when its link comes back. */
void weft_announce_follow_link(struct weft_router *router, unsigned index)
{
	struct weft_announced_link *link = &router->announcer->links[index];
	const struct weft_iface *iface = &router->net.ifaces[index];

	weft_announce_soon(router);
	if (iface->link.up && weft_mac_equal(&iface->link.mac, &link->mac))
		return;
	*link = (struct weft_announced_link){iface->link.mac};
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++) {
		struct weft_iface_address *address = &iface->addresses->list[n];

		address->announced = address->joined = 0;
		weft_publish(address->duplicate, false);
	}
}

/* An address is in use while it is probed (RFC 4429), and is given up if the probe is answered. */
static void note_duplicate(struct weft_router *router, struct weft_iface_address *address,
			   const struct weft_neighbor_report *report)
{
	if (!weft_ip_equal(&address->prefix.ip, &report->ip) || address->announced != 1 ||
	    address->no_dad || address->duplicate)
		return;
	weft_publish(address->duplicate, true);
	weft_log(&router->net.weft->config.log, WEFT_LOG_WARNING,
		 "%s: %s has the address %s too; give one of them another",
		 router->net.ifaces[report->iface].name, weft_mac_text(&report->mac).s,
		 weft_ip_text(&report->ip).s);
}

void weft_announce_hear(struct weft_router *router, const struct weft_neighbor_report *report)
{
	struct weft_announced_link *link = &router->announcer->links[report->iface];
	struct weft_addresses *addresses = router->net.ifaces[report->iface].addresses;

	if (report->kind == WEFT_HEARD_DUPLICATE) {
		note_duplicate(router, &link->link_local, report);
		for (unsigned n = 0; n < weft_address_count(addresses); n++)
			note_duplicate(router, &addresses->list[n], report);
		return;
	}
	if (report->kind == WEFT_HEARD_MLD1_QUERY)
		link->mld1_until_ms = weft_now_ms() + MLD1_QUERIER_MS;
	/* A report follows the last by a second at least, however fast queries come. */
	if (!link->reports_left) {
		link->reports_left = 1;
		link->queried = true;
		weft_announce_soon(router);
	}
}
