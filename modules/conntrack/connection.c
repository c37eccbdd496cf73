/* SPDX-License-Identifier: BSD-3-Clause */
#include "conntrack/connection.h"

#include <stdio.h>

#include <rte_byteorder.h>

#include "base/addr.h"
#include "conntrack/icmp.h"

const struct weft_state_info weft_connection_states[WEFT_CONNECTION_STATES] = {
	[WEFT_UDP_UNANSWERED] = {"unanswered", WEFT_TIMEOUT_UDP, true},
	[WEFT_UDP_ANSWERED] = {"established", WEFT_TIMEOUT_UDP},
	[WEFT_ICMP_UNANSWERED] = {"unanswered", WEFT_TIMEOUT_ICMP, true},
	[WEFT_ICMP_ANSWERED] = {"established", WEFT_TIMEOUT_ICMP},
	[WEFT_OTHER_UNANSWERED] = {"unanswered", WEFT_TIMEOUT_OTHER, true},
	[WEFT_OTHER_ANSWERED] = {"established", WEFT_TIMEOUT_OTHER},
	[WEFT_TCP_PICKED_UP] = {"unanswered", WEFT_TIMEOUT_TCP_OPENING, true},
	[WEFT_TCP_ESTABLISHED] = {"established", WEFT_TIMEOUT_TCP_ESTABLISHED},
	[WEFT_TCP_SYN_SENT] = {"syn-sent", WEFT_TIMEOUT_TCP_OPENING, true},
	[WEFT_TCP_SYN_CROSSED] = {"syn-crossed", WEFT_TIMEOUT_TCP_OPENING, true},
	[WEFT_TCP_SYN_RECEIVED] = {"syn-received", WEFT_TIMEOUT_TCP_OPENING, true},
	[WEFT_TCP_FIN_WAIT] = {"fin-wait", WEFT_TIMEOUT_TCP_ESTABLISHED},
	[WEFT_TCP_CLOSE_WAIT] = {"close-wait", WEFT_TIMEOUT_TCP_ESTABLISHED},
	[WEFT_TCP_LAST_ACK] = {"last-ack", WEFT_TIMEOUT_TCP_CLOSING},
	[WEFT_TCP_TIME_WAIT] = {"time-wait", WEFT_TIMEOUT_TCP_CLOSING, true},
	[WEFT_TCP_CLOSED] = {"closed", WEFT_TIMEOUT_TCP_CLOSING, true},
};

struct weft_endpoint_text weft_endpoint_text(const struct weft_flow_key *key,
					     enum weft_flow_end end)
{
	const struct weft_ip ip =
		weft_ip_at(key->family, end == WEFT_FLOW_SRC ? key->src : key->dst);
	const uint16_t port = end == WEFT_FLOW_SRC ? key->ports.src : key->ports.dst;
	struct weft_endpoint_text text;

	if (!weft_proto_has_ports(key->proto) && !weft_key_is_icmp(key))
		snprintf(text.s, sizeof(text.s), "%s", weft_ip_text(&ip).s);
	else
		snprintf(text.s, sizeof(text.s), key->family == WEFT_IP4 ? "%s:%u" : "[%s]:%u",
			 weft_ip_text(&ip).s, rte_be_to_cpu_16(port));
	return text;
}
