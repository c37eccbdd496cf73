/* SPDX-License-Identifier: BSD-3-Clause */
#include "ra/ra.h"

#include <netinet/icmp6.h>

#include <rte_random.h>

#include "core/core.h"
#include "ip/post.h"
#include "ip/stage.h"

/* RFC 4861 6.2.1 and 10 give these values. */
enum {
	QUICK_ADVERTISEMENTS = 3,
	QUICK_INTERVAL_MS = 16000,
	MIN_DELAY_MS = 3000,
	VALID_SECONDS = 86400, /* RFC 9096 3.4 asks for less than the month of RFC 4861. */
	PREFERRED_SECONDS = 14400,
	OPTION_RDNSS = 25,
	OPTION_UNIT = 8,
};

/* Starts an option of `size` bytes, and returns where the next one goes. */
static uint8_t *open_option(uint8_t *at, uint8_t type, unsigned size)
{
	at[0] = type;
	at[1] = size / OPTION_UNIT;
	return at + size;
}

static uint8_t *put_prefix(uint8_t *at, const struct weft_prefix *subnet, bool autonomous)
{
	at[2] = subnet->length;
	at[3] = ND_OPT_PI_FLAG_ONLINK |
		(autonomous && subnet->length == 64 ? ND_OPT_PI_FLAG_AUTO : 0);
	weft_put32(at + 4, VALID_SECONDS);
	weft_put32(at + 8, PREFERRED_SECONDS);
	memcpy(at + 16, subnet->ip.bytes, sizeof(subnet->ip.bytes));
	return open_option(at, ND_OPT_PREFIX_INFORMATION, sizeof(struct nd_opt_prefix_info));
}

static uint8_t *put_dns(uint8_t *at, const struct weft_ra_settings *settings, unsigned lifetime)
{
	weft_put32(at + 4, lifetime);
	for (unsigned n = 0; n < settings->dns_count; n++)
		memcpy(at + OPTION_UNIT + 16 * n, settings->dns[n].bytes, 16);
	return open_option(at, OPTION_RDNSS, OPTION_UNIT + 16 * settings->dns_count);
}

/* The subnets of the interface's addresses are advertised, as many as fit in one message. */
static bool advertise(struct weft_net *net, unsigned index, const struct weft_ra_settings *settings,
		      bool leaving)
{
	const struct weft_iface *iface = &net->ifaces[index];
	uint8_t message[WEFT_MAX_POSTED_MESSAGE] = {ND_ROUTER_ADVERT, [4] = WEFT_DEFAULT_TTL};
	uint8_t *at = message + sizeof(struct nd_router_advert);

	message[5] = (settings->managed ? ND_RA_FLAG_MANAGED : 0) |
		     (settings->other ? ND_RA_FLAG_OTHER : 0);
	weft_put16(message + 6, leaving ? 0 : settings->lifetime);
	memcpy(at + 2, &iface->link.mac, sizeof(iface->link.mac));
	at = open_option(at, ND_OPT_SOURCE_LINKADDR, OPTION_UNIT);
	weft_put32(at + 4, iface->link.mtu);
	at = open_option(at, ND_OPT_MTU, OPTION_UNIT);
	if (settings->dns_count) /* RFC 8106 5.1 gives the lifetime. */
		at = put_dns(at, settings, leaving ? 0 : 3 * settings->interval);
	for (unsigned n = 0; n < weft_address_count(iface->addresses); n++) {
		const struct weft_prefix subnet =
			weft_prefix_network(&iface->addresses->list[n].prefix);

		if (subnet.ip.family == WEFT_IP6 && subnet.length < 128 &&
		    !weft_ip_is_link_local(&subnet.ip) &&
		    at + sizeof(struct nd_opt_prefix_info) <= message + sizeof(message))
			at = put_prefix(at, &subnet, !settings->managed);
	}
	return weft_post_icmp6(net, index, &weft_all_nodes, message, at - message, false);
}

void weft_ra_restart(struct weft_ra *ra, unsigned iface)
{
	ra->links[iface]->quick_left = QUICK_ADVERTISEMENTS;
	ra->links[iface]->due_ms = ra->due_ms = 0;
}

void weft_ra_withdraw(struct weft_ra *ra, unsigned iface)
{
	if (ra->weft->phase == WEFT_RUNNING && ra->weft->net->ifaces[iface].link.up)
		advertise(ra->weft->net, iface, &ra->links[iface]->settings, true);
}

/* The interval varies, so that the routers of a link do not fall into step (RFC 4861 6.2.4). */
static uint64_t next_interval_ms(struct weft_ra_link *link)
{
	const uint64_t longest = link->settings.interval * 1000ull;
	const uint64_t interval = longest - rte_rand_max(longest / 4);

	link->quick_left -= !!link->quick_left;
	return link->quick_left ? RTE_MIN(interval, (uint64_t)QUICK_INTERVAL_MS) : interval;
}

/* Returns when the link is next due. */
static uint64_t serve(struct weft_ra *ra, unsigned iface, uint64_t now_ms)
{
	struct weft_ra_link *link = ra->links[iface];

	if (__atomic_exchange_n(&ra->solicited[iface], false, __ATOMIC_ACQ_REL)) {
		link->solicitations++;
		link->due_ms = 0;
	}
	if (!ra->weft->net->ifaces[iface].link.up)
		return UINT64_MAX;
	if (link->sent)
		link->due_ms = RTE_MAX(link->due_ms, link->sent_ms + MIN_DELAY_MS);
	if (now_ms >= link->due_ms && advertise(ra->weft->net, iface, &link->settings, false)) {
		link->sent++;
		link->sent_ms = now_ms;
		link->due_ms = now_ms + next_interval_ms(link);
	}
	return link->due_ms;
}

void weft_ra_send_due(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_ra *ra = state;
	const bool readdressed = ra->address_changes != weft->net->address_changes;

	if (!__atomic_exchange_n(&ra->any_solicited, false, __ATOMIC_ACQ_REL) &&
	    now_ms < ra->due_ms && !readdressed)
		return;
	ra->address_changes = weft->net->address_changes;
	ra->due_ms = UINT64_MAX;
	for (unsigned iface = 0; iface < weft->net->iface_end; iface++) {
		struct weft_ra_link *link = ra->links[iface];
		const unsigned addresses = weft_address_count(weft->net->ifaces[iface].addresses);

		if (!link)
			continue;
		if (addresses > link->addresses) /* A new subnet is advertised at once. */
			link->due_ms = 0;
		link->addresses = addresses;
		ra->due_ms = RTE_MIN(ra->due_ms, serve(ra, iface, now_ms));
	}
}

/* RFC 4861 6.1.1 says which solicitations are valid. Each is answered to all nodes. */
bool weft_ra_hear(struct weft_batch *batch, unsigned lane, void *context)
{
	struct weft_ra *ra = context;
	const unsigned iface = weft_ingress_interfaces(batch)[lane];
	const uint8_t *ip = batch->frame[lane] + WEFT_L3;
	const struct weft_payload payload = weft_ip_first_payload(ip);

	if (!weft_observe(ra->links[iface]) || weft_is_ip4(ip) ||
	    payload.protocol != IPPROTO_ICMPV6 ||
	    payload.end < payload.start + sizeof(struct nd_router_solicit) ||
	    weft_get16(ip + payload.start) != ND_ROUTER_SOLICIT << 8 ||
	    ip[WEFT_IP6_HOPS] != UINT8_MAX ||
	    weft_payload_checksum(batch->mbuf[lane], ip, &payload) != 0)
		return true;
	weft_publish(ra->solicited[iface], true);
	weft_publish(ra->any_solicited, true);
	weft_consume(batch, weft_bit(lane));
	return false;
}
