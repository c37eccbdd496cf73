/* SPDX-License-Identifier: BSD-3-Clause */
/* This makes the connection keys of ICMP queries, and of the packets that ICMP errors quote. */
#include "conntrack/icmp.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ip/headers.h"

enum {
	ICMP6_NODE_QUERY = 139,
	ICMP6_NODE_REPLY = 140,
	MLD2_REPORT = 143,
	QUOTED_TRANSPORT = 8, /* An error quotes at least this many bytes of it (RFC 792). */
};

struct meaning {
	enum weft_icmp_role role;
	uint8_t request; /* This is the type that began the query. */
};

static struct meaning meaning4(uint8_t type)
{
	switch (type) {
	case ICMP_ECHO:
	case ICMP_TIMESTAMP:
	case ICMP_INFO_REQUEST:
	case ICMP_ADDRESS:
		return (struct meaning){WEFT_ICMP_REQUEST, type};
	case ICMP_ECHOREPLY:
		return (struct meaning){WEFT_ICMP_REPLY, ICMP_ECHO};
	case ICMP_TIMESTAMPREPLY:
	case ICMP_INFO_REPLY:
	case ICMP_ADDRESSREPLY:
		return (struct meaning){WEFT_ICMP_REPLY, type - 1};
	case ICMP_DEST_UNREACH:
	case ICMP_SOURCE_QUENCH:
	case ICMP_REDIRECT:
	case ICMP_TIME_EXCEEDED:
	case ICMP_PARAMETERPROB:
		return (struct meaning){WEFT_ICMP_ERROR};
	default:
		return (struct meaning){WEFT_ICMP_UNKNOWN};
	}
}

static struct meaning meaning6(uint8_t type)
{
	switch (type) {
	case ICMP6_ECHO_REQUEST:
	case ICMP6_NODE_QUERY:
		return (struct meaning){WEFT_ICMP_REQUEST, type};
	case ICMP6_ECHO_REPLY:
	case ICMP6_NODE_REPLY:
		return (struct meaning){WEFT_ICMP_REPLY, type - 1};
	case MLD_LISTENER_QUERY ... ND_REDIRECT:
	case MLD2_REPORT:
		return (struct meaning){WEFT_ICMP_UNTRACKED};
	default:
		return (struct meaning){type & ICMP6_INFOMSG_MASK ? WEFT_ICMP_UNKNOWN
								  : WEFT_ICMP_ERROR};
	}
}

enum weft_icmp_role weft_icmp_read(const uint8_t *message, struct weft_flow_key *key)
{
	const struct meaning meaning = (key->family == WEFT_IP4 ? meaning4 : meaning6)(message[0]);
	const uint16_t identifier = rte_cpu_to_be_16(weft_get16(message + WEFT_ICMP_IDENTIFIER));
	const uint16_t request = rte_cpu_to_be_16(meaning.request);

	if (meaning.role == WEFT_ICMP_REQUEST)
		key->ports = (struct weft_l4_ports){identifier, request};
	if (meaning.role == WEFT_ICMP_REPLY)
		key->ports = (struct weft_l4_ports){request, identifier};
	return meaning.role;
}

bool weft_icmp_read_quoted(const uint8_t *quoted, unsigned size, struct weft_flow_key *key)
{
	if (size < weft_ip_header_size(key->family) || quoted[0] >> 4 != key->family)
		return false;

	const struct weft_payload payload = weft_ip_payload(quoted, size);
	const struct weft_ip source = weft_ip_source(quoted);
	const struct weft_ip destination = weft_ip_destination(quoted);

	if (payload.later_fragment || payload.start < WEFT_IP4_SIZE ||
	    payload.start + (unsigned)QUOTED_TRANSPORT > size)
		return false;
	memcpy(key->src, source.bytes, sizeof(key->src));
	memcpy(key->dst, destination.bytes, sizeof(key->dst));
	key->proto = payload.protocol;
	key->ports = (struct weft_l4_ports){0};
	if (weft_proto_has_ports(key->proto))
		memcpy(&key->ports, quoted + payload.start, sizeof(key->ports));
	return !weft_key_is_icmp(key) ||
	       weft_icmp_read(quoted + payload.start, key) <= WEFT_ICMP_REPLY;
}
