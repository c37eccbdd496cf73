/* SPDX-License-Identifier: BSD-3-Clause */
#include "mirror/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/nexthop.h>
#include <linux/rtnetlink.h>

#include "base/addr.h"

enum verdict {
	WANTED,
	UNWANTED,
	MALFORMED
};

enum {
	ATTRIBUTES = IFLA_LINK_NETNSID + 1, /* No attribute that is read has a higher type. */
	MAX_ERRNO = 4095,
};

/* As in struct weft_args, the first fault is kept, so that one check at the end will do. */
struct attributes {
	const struct nlattr *of[ATTRIBUTES];
	bool malformed;
};

static struct attributes index_attributes(const void *start, size_t size)
{
	struct attributes all = {0};

	for (size_t at = 0; at < size && !all.malformed;) {
		const struct nlattr *attribute = (const void *)((const char *)start + at);

		all.malformed = !mnl_attr_ok(attribute, size - at);
		if (all.malformed)
			break;
		if (mnl_attr_get_type(attribute) < ATTRIBUTES)
			all.of[mnl_attr_get_type(attribute)] = attribute;
		at += MNL_ALIGN(mnl_attr_get_len(attribute));
	}
	return all;
}

/* Indexes the attributes behind a fixed header, which may be read only if they are well formed. */
static struct attributes attributes_of(const struct nlmsghdr *header, size_t fixed)
{
	const size_t size = mnl_nlmsg_get_payload_len(header);

	if (size < fixed)
		return (struct attributes){.malformed = true};
	return index_attributes(mnl_nlmsg_get_payload_offset(header, fixed), size - fixed);
}

static const void *bytes_at(struct attributes *all, unsigned type, size_t size)
{
	if (!all->of[type])
		return NULL;
	if (mnl_attr_get_payload_len(all->of[type]) == size)
		return mnl_attr_get_payload(all->of[type]);
	all->malformed = true;
	return NULL;
}

static uint32_t number_at(struct attributes *all, unsigned type, uint32_t otherwise)
{
	const uint32_t *number = bytes_at(all, type, sizeof(*number));

	return number ? *number : otherwise;
}

/* The result has no family if the attribute is absent. */
static struct weft_ip ip_at(struct attributes *all, unsigned type, enum weft_family family)
{
	const void *bytes = bytes_at(all, type, weft_family_bits(family) / 8);

	return bytes ? weft_ip_at(family, bytes) : (struct weft_ip){0};
}

static enum weft_family family_of(unsigned family)
{
	return family == AF_INET ? WEFT_IP4 : family == AF_INET6 ? WEFT_IP6 : WEFT_NO_FAMILY;
}

/* RTA_VIA is for a gateway of the other family (RFC 8950). */
static struct weft_ip gateway_in(struct attributes *all, enum weft_family family)
{
	const struct nlattr *attribute = all->of[RTA_VIA];

	if (!attribute)
		return ip_at(all, RTA_GATEWAY, family);

	const struct rtvia *via = mnl_attr_get_payload(attribute);
	family = mnl_attr_get_payload_len(attribute) < sizeof(*via) ? WEFT_NO_FAMILY
								    : family_of(via->rtvia_family);
	if (family && bytes_at(all, RTA_VIA, sizeof(*via) + weft_family_bits(family) / 8))
		return weft_ip_at(family, via->rtvia_addr);
	all->malformed = true;
	return (struct weft_ip){0};
}

static void add_path(struct weft_kernel_message *message, struct attributes *all, uint32_t link,
		     unsigned weight, unsigned flags)
{
	struct weft_kernel_route *route = &message->route;
	const struct weft_ip via = gateway_in(all, message->prefix.ip.family);

	route->unsupported |= all->of[RTA_ENCAP] != NULL;
	if (route->path_count < WEFT_MAX_NEXTHOPS)
		route->paths[route->path_count++] =
			(struct weft_kernel_path){link, weight, flags & RTNH_F_DEAD, via};
}

static bool add_paths(struct weft_kernel_message *message, const struct nlattr *multipath)
{
	const char *start = mnl_attr_get_payload(multipath);
	const size_t size = mnl_attr_get_payload_len(multipath);

	for (size_t at = 0; at < size;) {
		const struct rtnexthop *hop = (const void *)(start + at);

		if (size - at < sizeof(*hop) || hop->rtnh_len < sizeof(*hop) ||
		    hop->rtnh_len > size - at)
			return false;

		struct attributes all = index_attributes(hop + 1, hop->rtnh_len - sizeof(*hop));
		add_path(message, &all, hop->rtnh_ifindex, hop->rtnh_hops + 1, hop->rtnh_flags);
		if (all.malformed)
			return false;
		at += MNL_ALIGN(hop->rtnh_len);
	}
	return true;
}

/* Returns -1 for the types that do not decide where a unicast packet goes. */
static int route_type_of(unsigned type)
{
	switch (type) {
	case RTN_UNICAST:
		return WEFT_ROUTE_UNICAST;
	case RTN_LOCAL:
	case RTN_ANYCAST:
		return WEFT_ROUTE_LOCAL;
	case RTN_BROADCAST:
		return WEFT_ROUTE_BROADCAST;
	case RTN_BLACKHOLE:
		return WEFT_ROUTE_BLACKHOLE;
	case RTN_UNREACHABLE:
	case RTN_THROW: /* There is no further table to try. */
		return WEFT_ROUTE_UNREACHABLE;
	case RTN_PROHIBIT:
		return WEFT_ROUTE_PROHIBIT;
	default:
		return -1;
	}
}

static enum verdict parse_route(const struct nlmsghdr *header, struct weft_kernel_message *message)
{
	const struct rtmsg *fixed = mnl_nlmsg_get_payload(header);
	struct attributes all = attributes_of(header, sizeof(*fixed));
	struct weft_kernel_route *route = &message->route;

	if (all.malformed)
		return MALFORMED;

	const enum weft_family family = family_of(fixed->rtm_family);
	const int type = route_type_of(fixed->rtm_type);
	if (!family || type < 0 || (fixed->rtm_flags & RTM_F_CLONED))
		return UNWANTED;
	message->prefix = (struct weft_prefix){ip_at(&all, RTA_DST, family), fixed->rtm_dst_len};
	message->prefix.ip.family = family; /* A default route has no RTA_DST. */
	route->type = type;
	route->table = number_at(&all, RTA_TABLE, fixed->rtm_table);
	route->metric = number_at(&all, RTA_PRIORITY, 0);
	if (family == WEFT_IP4)
		route->origin = (fixed->rtm_protocol << 8 | fixed->rtm_scope) ^
				number_at(&all, RTA_PREFSRC, 0);
	route->nexthop_id = number_at(&all, RTA_NH_ID, 0);
	route->from_address = fixed->rtm_protocol == RTPROT_KERNEL;
	route->selective = fixed->rtm_src_len || fixed->rtm_tos;
	route->solitary = all.of[RTA_NH_ID] || fixed->rtm_protocol == RTPROT_RA;
	if (all.of[RTA_MULTIPATH])
		all.malformed |= !add_paths(message, all.of[RTA_MULTIPATH]);
	else if (all.of[RTA_OIF])
		add_path(message, &all, number_at(&all, RTA_OIF, 0), 1, fixed->rtm_flags);
	route->unsupported |= type == WEFT_ROUTE_UNICAST && !route->path_count;
	return all.malformed || fixed->rtm_dst_len > weft_family_bits(family) ? MALFORMED : WANTED;
}

static enum verdict parse_address(const struct nlmsghdr *header,
				  struct weft_kernel_message *message)
{
	const struct ifaddrmsg *fixed = mnl_nlmsg_get_payload(header);
	struct attributes all = attributes_of(header, sizeof(*fixed));

	if (all.malformed)
		return MALFORMED;

	const enum weft_family family = family_of(fixed->ifa_family);
	if (!family)
		return UNWANTED;
	/* Where there are both, IFA_ADDRESS is the peer's. */
	message->prefix.ip = ip_at(&all, all.of[IFA_LOCAL] ? IFA_LOCAL : IFA_ADDRESS, family);
	message->prefix.length = fixed->ifa_prefixlen;
	message->link = fixed->ifa_index;
	message->host_scope = fixed->ifa_scope == RT_SCOPE_HOST;
	message->gone |=
		(fixed->ifa_flags & (IFA_F_TENTATIVE | IFA_F_OPTIMISTIC)) == IFA_F_TENTATIVE;
	return message->prefix.ip.family && fixed->ifa_prefixlen <= weft_family_bits(family)
		       ? WANTED
		       : MALFORMED;
}

static enum verdict parse_neighbor(const struct nlmsghdr *header,
				   struct weft_kernel_message *message)
{
	const struct ndmsg *fixed = mnl_nlmsg_get_payload(header);
	struct attributes all = attributes_of(header, sizeof(*fixed));

	if (all.malformed)
		return MALFORMED;

	const enum weft_family family = family_of(fixed->ndm_family);
	if (!family || (fixed->ndm_flags & NTF_PROXY))
		return UNWANTED;

	const struct weft_mac *mac = bytes_at(&all, NDA_LLADDR, sizeof(*mac));
	message->prefix =
		(struct weft_prefix){ip_at(&all, NDA_DST, family), weft_family_bits(family)};
	message->mac = mac ? *mac : (struct weft_mac){0};
	message->link = fixed->ndm_ifindex;
	message->state = fixed->ndm_state;
	/* Tunnels have neighbours too, with addresses of other lengths. */
	return message->prefix.ip.family && !all.malformed ? WANTED : UNWANTED;
}

static struct attributes nested_at(const struct attributes *all, unsigned type)
{
	const struct nlattr *nest = all->of[type];

	return nest ? index_attributes(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest))
		    : (struct attributes){0};
}

static bool is_kind(const struct attributes *info, const char *name)
{
	const struct nlattr *kind = info->of[IFLA_INFO_KIND];

	return kind && mnl_attr_get_payload_len(kind) == strlen(name) + 1 &&
	       memcmp(mnl_attr_get_payload(kind), name, strlen(name) + 1) == 0;
}

static enum verdict parse_link(const struct nlmsghdr *header, struct weft_kernel_message *message)
{
	const struct ifinfomsg *fixed = mnl_nlmsg_get_payload(header);
	struct attributes all = attributes_of(header, sizeof(*fixed));
	const struct attributes info = nested_at(&all, IFLA_LINKINFO);

	if (all.malformed)
		return MALFORMED;
	if (fixed->ifi_family != AF_UNSPEC) /* This is a bridge's view of one of its ports. */
		return UNWANTED;
	message->link = fixed->ifi_index;
	message->state = fixed->ifi_flags;
	message->changed = fixed->ifi_change;
	if (is_kind(&info, "vrf")) {
		struct attributes data = nested_at(&info, IFLA_INFO_DATA);

		message->info.vrf_table = number_at(&data, IFLA_VRF_TABLE, 0);
	} else if (is_kind(&info, "macvlan") && !all.of[IFLA_LINK_NETNSID]) {
		const struct weft_mac *mac = bytes_at(&all, IFLA_ADDRESS, sizeof(*mac));

		if (mac)
			message->info = (struct weft_kernel_link){number_at(&all, IFLA_LINK, 0),
								  .mac = *mac};
	}
	return all.malformed ? MALFORMED : WANTED;
}

static enum verdict parse_nexthop(const struct nlmsghdr *header,
				  struct weft_kernel_message *message)
{
	struct attributes all = attributes_of(header, sizeof(struct nhmsg));

	message->nexthop_id = number_at(&all, NHA_ID, 0);
	return all.malformed ? MALFORMED : WANTED;
}

static enum verdict parse_done(const struct nlmsghdr *header, struct weft_kernel_message *message)
{
	const int *error = mnl_nlmsg_get_payload(header);

	if (mnl_nlmsg_get_payload_len(header) < sizeof(*error) || *error < -MAX_ERRNO)
		return MALFORMED;
	message->error = *error < 0 ? *error : 0;
	return WANTED;
}

static const struct kind {
	uint16_t new, gone; /* These are types of message. */
	enum verdict (*parse)(const struct nlmsghdr *, struct weft_kernel_message *);
} kinds[] = {
	[WEFT_KERNEL_LINK] = {RTM_NEWLINK, RTM_DELLINK, parse_link},
	[WEFT_KERNEL_ADDRESS] = {RTM_NEWADDR, RTM_DELADDR, parse_address},
	[WEFT_KERNEL_NEIGHBOR] = {RTM_NEWNEIGH, RTM_DELNEIGH, parse_neighbor},
	[WEFT_KERNEL_ROUTE] = {RTM_NEWROUTE, RTM_DELROUTE, parse_route},
	[WEFT_KERNEL_NEXTHOP] = {RTM_NEWNEXTHOP, RTM_DELNEXTHOP, parse_nexthop},
	[WEFT_KERNEL_DONE] = {NLMSG_DONE, NLMSG_ERROR, parse_done},
};

static enum verdict parse(const struct nlmsghdr *header, struct weft_kernel_message *message)
{
	memset(message, 0, offsetof(struct weft_kernel_message, route.paths));
	message->flags = header->nlmsg_flags;
	for (; message->subject <= WEFT_KERNEL_DONE; message->subject++) {
		const struct kind *kind = &kinds[message->subject];

		message->gone = header->nlmsg_type == kind->gone;
		if (message->gone || header->nlmsg_type == kind->new)
			return kind->parse(header, message);
	}
	return UNWANTED;
}

int weft_netlink_parse(const void *buffer, size_t size, weft_kernel_visit *visit, void *context)
{
	for (size_t at = 0; at < size;) {
		const struct nlmsghdr *header = (const void *)((const char *)buffer + at);
		struct weft_kernel_message message;

		/* mnl_nlmsg_ok() would take a length above INT_MAX for a short one. */
		if (size - at < sizeof(*header) || header->nlmsg_len < sizeof(*header) ||
		    header->nlmsg_len > size - at)
			return -EBADMSG;

		const enum verdict verdict = parse(header, &message);
		if (verdict == MALFORMED)
			return -EBADMSG;
		if (verdict == WANTED)
			visit(&message, context);
		at += MNL_ALIGN(header->nlmsg_len);
	}
	return 0;
}
