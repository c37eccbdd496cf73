/* SPDX-License-Identifier: BSD-3-Clause */
#include "mirror/request.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "base/addr.h"

enum {
	BUFFER_WORDS = 4096,
};

struct answer {
	struct weft_kernel_message *link;
	int status;
};

static void take(const struct weft_kernel_message *message, void *context)
{
	struct answer *answer = context;

	answer->status = message->error;
	if (answer->link)
		*answer->link = *message;
}

/* The header starts a buffer of BUFFER_WORDS, which the answer then overwrites. */
static int transact(struct nlmsghdr *header, struct weft_kernel_message *link)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	struct answer answer = {link, -EBADMSG};
	ssize_t size = -1;

	if (!socket)
		return -errno;
	header->nlmsg_flags |= NLM_F_REQUEST | (link ? 0 : NLM_F_ACK);
	if (mnl_socket_sendto(socket, header, header->nlmsg_len) >= 0)
		size = mnl_socket_recvfrom(socket, header, BUFFER_WORDS * sizeof(uint32_t));

	const int status = size < 0 ? -errno : weft_netlink_parse(header, size, take, &answer);
	mnl_socket_close(socket);
	return status ?: answer.status;
}

static int change_address(uint16_t type, uint16_t flags, uint32_t link,
			  const struct weft_prefix *address)
{
	uint32_t buffer[BUFFER_WORDS];
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
	struct ifaddrmsg *fixed = mnl_nlmsg_put_extra_header(header, sizeof(*fixed));
	const bool is_ip6 = address->ip.family == WEFT_IP6;
	const size_t size = weft_family_bits(address->ip.family) / 8;

	header->nlmsg_type = type;
	header->nlmsg_flags = flags;
	*fixed = (struct ifaddrmsg){is_ip6 ? AF_INET6 : AF_INET, address->length,
				    is_ip6 ? IFA_F_NODAD : 0, .ifa_index = link};
	mnl_attr_put(header, IFA_LOCAL, size, address->ip.bytes);
	mnl_attr_put(header, IFA_ADDRESS, size, address->ip.bytes);
	return transact(header, NULL);
}

int weft_linux_add_address(uint32_t link, const struct weft_prefix *address)
{
	return change_address(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL, link, address);
}

int weft_linux_del_address(uint32_t link, const struct weft_prefix *address)
{
	return change_address(RTM_DELADDR, 0, link, address);
}

static struct nlmsghdr *put_link(uint32_t *buffer, uint16_t type, struct ifinfomsg fixed)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);

	header->nlmsg_type = type;
	*(struct ifinfomsg *)mnl_nlmsg_put_extra_header(header, sizeof(fixed)) = fixed;
	return header;
}

int weft_linux_get_link(const char *name, struct weft_kernel_message *link)
{
	uint32_t buffer[BUFFER_WORDS];
	struct nlmsghdr *header = put_link(buffer, RTM_GETLINK, (struct ifinfomsg){0});

	mnl_attr_put_strz(header, IFLA_IFNAME, name);
	return transact(header, link);
}

int weft_linux_add_vrf(const char *name, uint32_t table)
{
	uint32_t buffer[BUFFER_WORDS];
	struct nlmsghdr *header = put_link(
		buffer, RTM_NEWLINK, (struct ifinfomsg){.ifi_flags = IFF_UP, .ifi_change = IFF_UP});

	header->nlmsg_flags = NLM_F_CREATE | NLM_F_EXCL;
	mnl_attr_put_strz(header, IFLA_IFNAME, name);

	struct nlattr *info = mnl_attr_nest_start(header, IFLA_LINKINFO);
	mnl_attr_put_strz(header, IFLA_INFO_KIND, "vrf");

	struct nlattr *data = mnl_attr_nest_start(header, IFLA_INFO_DATA);
	mnl_attr_put_u32(header, IFLA_VRF_TABLE, table);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
	return transact(header, NULL);
}

int weft_linux_set_master(uint32_t link, uint32_t master)
{
	uint32_t buffer[BUFFER_WORDS];
	struct nlmsghdr *header =
		put_link(buffer, RTM_SETLINK, (struct ifinfomsg){.ifi_index = link});

	mnl_attr_put_u32(header, IFLA_MASTER, master);
	return transact(header, NULL);
}
