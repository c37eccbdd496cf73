/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Plays conversations, with changes, through the firewall and NAT. No inside address may leave,
 * sound packets must stay sound, and nothing may remain once the connections have been flushed.
 */
#include "../unit/router/connections.h"

#include "core/core.h"
#include "fuzz.h"
#include "nat/module.h"
#include "script.h"

enum {
	MAX_STEPS = 48,
	OUTSIDE_PORT = 1,
};

static struct rig *rigs[2];

/* The second router has the portable primitives, and no firewall in front of its NAT. */
void fuzz_prepare(void)
{
	static const char *const commands[] = {
		"conntrack set limit 12",
		"route add default via 198.18.1.9",
		"nat add dnat dev p1 dst 198.18.1.1 proto udp dport 1025 to 198.18.2.9:1024",
		"nat add dnat dev p1 dst 198.18.1.1 proto tcp dport 1025 to 198.18.2.9",
		"nat add snat dev p1 src 198.18.2.8/31 to 198.19.0.1 block 2 filtering endpoint-independent",
		"nat add masquerade dev p1 port-limit 3",
		"filter add p1 accept state established,related,new",
		"filter add p1 drop",
		"filter add p2 reject out dport 1027",
		"filter add p0 drop state invalid",
	};

	rig_eal(NULL);
	for (unsigned n = 0; n < 2; n++) {
		rigs[n] = rig_open((struct rig_options){.portable = n});
		for (unsigned k = 0; k < RTE_DIM(commands); k++)
			if (!n || strncmp(commands[k], "filter", 6) != 0)
				rig_run(rigs[n], "%s", commands[k]);
	}
}

static void make_packet(struct script *script, struct frame *frame)
{
	static const char *const hosts[2][PORTS] = {{HOST4, FAR4, "198.18.2.9"},
						    {HOST6, FAR6, "2001:2:0:2::9"}};
	static const char *const outside[] = {"198.18.1.1", "198.19.0.1"};
	static const uint8_t protocols[] = {IPPROTO_UDP, IPPROTO_TCP, IPPROTO_ICMP, IPPROTO_GRE};
	const uint8_t ends = script_byte(script), kind = script_byte(script);
	const unsigned port = ends % PORTS, to = ends / PORTS % 5;
	const bool ip6 = ends >= 225 && to < PORTS;
	const uint8_t protocol = protocols[kind % 4];

	frame_of(frame, (struct packet){hosts[ip6][port],
					to < PORTS ? hosts[ip6][to] : outside[to - PORTS], port,
					ip6 && protocol == IPPROTO_ICMP ? IPPROTO_ICMPV6 : protocol,
					.source_port = 1024 + kind / 4 % 4,
					.destination_port = 1024 + kind / 16 % 4,
					.icmp_type = ip6 ? 128 + kind / 128 : kind / 128 * 8,
					.size = kind & 64 ? 40 : 0});
	if (protocol == IPPROTO_TCP) {
		const uint8_t flags = script_byte(script), numbers = script_byte(script);

		segment(frame, flags, numbers % 8 << (numbers & 8 ? 14 : 0), numbers / 16);
	}
}

/* Returns false if the frame may no longer have sound checksums. */
static bool make_step(struct script *script, const struct frame *last_sent, struct frame *frame)
{
	const uint8_t how = script_byte(script);
	struct frame whole;

	if (how % 8 == 1 && last_sent->length && is_ip4(last_sent) && last_sent->length < 500) {
		error_about(frame, last_sent, last_sent->port == OUTSIDE_PORT ? FAR4 : HOST4,
			    last_sent->port);
	} else if (how % 8 == 2) {
		make_packet(script, &whole);
		if (packet_size(&whole) - header_size(&whole) >= 48)
			fragment_of(frame, &whole, how & 8 ? 24 : 0, 24);
		else
			*frame = whole;
	} else {
		make_packet(script, frame);
	}
	if (how < 192)
		return true;
	for (unsigned changes = 1 + how / 8 % 4; changes; changes--) {
		const unsigned at = L3 + script_byte(script) % (frame->length - L3);

		changed(frame, at, script_byte(script));
	}
	if (how >= 240)
		cut_to(frame, frame->length - script_byte(script) % (frame->length - L3));
	return false;
}

static void check_sent(const struct frame *frame, bool sound)
{
	const uint8_t *ip = frame->bytes + L3;

	if (!is_ip4(frame))
		return;
	demand(header_is_sound(frame), "an IP checksum is wrong");
	if (!sound)
		return;
	if (!(get16(ip + 6) & ~DONT_FRAGMENT) && ip[9] != IPPROTO_GRE)
		demand(payload_is_sound(frame), "a transport checksum is wrong");
	if (frame->port == OUTSIDE_PORT)
		demand(ip[13] == 19 || ip[14] == 1 || ip[15] == 1,
		       "an inside host's address has left");
}

static void discard_and_balance(struct rig *rig)
{
	/* Without the lock, the control thread could queue an ARP request after the discard. */
	WEFT_LOCKED(rig->weft);
	weft_pipeline_discard(rig->weft->pipeline);

	const struct weft_totals totals = rig_totals(rig);
	demand(!totals.held, "%lu packets are still held", totals.held);
	demand(totals.received + totals.generated ==
		       totals.sent + totals.delivered + totals.merged + totals.dropped,
	       "the counters do not balance");
}

static void forget(struct rig *rig)
{
	const struct weft_nat *nat = weft_module_state(rig->weft, &weft_nat_module);

	discard_and_balance(rig);
	rig_run(rig, "conntrack flush");
	let_time_pass(nat->tracker->datagrams, 10);
	demand(!stats_of(connections_of(rig)).flows && !stats_of(nat->mappings).flows,
	       "a connection or a mapping remains");
}

void fuzz(const uint8_t *data, size_t size)
{
	struct script script = {data, data + size};
	const uint8_t mode = script_byte(&script);
	struct rig *rig = rigs[mode % 2];
	static struct frame frame, last_sent;
	bool sound = true;

	last_sent.length = 0;
	for (unsigned step = 1; script.at < script.end && step <= MAX_STEPS; step++) {
		sound &= make_step(&script, &last_sent, &frame);
		rig_feed(rig, &frame, NULL);
		if (step % (1 + mode / 2 % 8))
			continue;
		for (unsigned n = 0, count = rig_poll(rig); n < count; n++) {
			check_sent(&rig->sent[n], sound);
			last_sent = rig->sent[n];
		}
	}
	rig_poll(rig);
	forget(rig);
}
