/* SPDX-License-Identifier: BSD-3-Clause */
#include "samples.h"

static struct sample all[64];
static unsigned made;

static void add(const char *reason, const struct frame *frame)
{
	assert_in_range(made, 0, sizeof(all) / sizeof(*all) - 1);
	all[made++] = (struct sample){reason, *frame};
}

static struct frame *solicitation(struct frame *frame, const char *target, uint8_t hops)
{
	*frame = *packet(.to = ROUTER6, .protocol = IPPROTO_ICMPV6, .icmp_type = 135, .ttl = hops,
			 .size = 16);

	uint8_t *message = frame->bytes + L3 + 40;
	struct weft_ip ip;

	assert_int_equal(weft_ip_parse(target, &ip, NULL), 0);
	for (unsigned at = 0; at < 16; at++)
		message[8 + at] = ip.bytes[at];
	for (unsigned checksum = 0; !payload_is_sound(frame); checksum++)
		put16(message + 2, checksum);
	return frame;
}

static void add_good(void)
{
	add(NULL, packet(.size = 18));
	add(NULL, packet(HOST6, .size = 18));
	add(NULL, arp_from(&(struct frame){0}, 0, 1, HOST4, ROUTER4));
	add(NULL, packet(.protocol = IPPROTO_TCP));
	add(NULL, packet(.to = "198.18.2.9", .size = 1400));
	add(NULL, packet(.to = "198.19.4.200"));
	add(NULL, tagged(packet(HOST6), 7));
	add(NULL, packet(.options = "\1\1\1\0", .options_size = 4));
	add(NULL, packet(HOST6, .options = "\x11\0\1\4\0\0\0", .options_size = 8));
	add(NULL, packet(.to = ROUTER4, .protocol = IPPROTO_ICMP, .icmp_type = 8));
	add(NULL, packet(.to = ROUTER6, .protocol = IPPROTO_ICMPV6, .icmp_type = 128));
	add(NULL, solicitation(&(struct frame){0}, ROUTER6, 255));
}

static void add_bad(void)
{
	add("runt", cut_to(packet(0), 13));
	add("runt", cut_to(tagged(packet(0), 7), 16));
	add("other-mac", damaged(packet(0), 5, 9));
	add("ethertype", damaged(packet(0), 12, 0x88));
	add("unknown-vlan", tagged(packet(0), 8));
	add("arp-malformed", arp_from(&(struct frame){0}, 0, 3, HOST4, ROUTER4));
	add("arp-other-host", arp_from(&(struct frame){0}, 0, 1, HOST4, "198.18.0.2"));
	add("ip4-header", changed(packet(0), L3, 0x44));
	add("ip4-checksum", damaged(packet(.size = 18), L3 + 4, 1));
	add("ip4-length", changed(packet(.size = 18), L3 + 2, 1));
	add("ip4-option", packet(.options = "\7\x09\4", .options_size = 4));
	add("source-route", packet(.options = "\x83\3\4", .options_size = 4));
	add("source-route", packet(.to = ROUTER6, .extension = IPPROTO_ROUTING,
				   .options = "\x11\0\0\1\0\0\0", .options_size = 8));
	add("ip6-header", damaged(packet(HOST6), L3, 0x40));
	add("ip6-length", damaged(packet(HOST6), L3 + 4, 1));
	add("ip6-option", packet(HOST6, .options = "\x11\0\x9e\4\0\0\0", .options_size = 8));
	add("martian-source", packet("127.0.0.1"));
	add("martian-source", packet("::1"));
	add("martian-destination", packet(.to = "240.0.0.1"));
	add("martian-destination", packet(.to = "fe80::77"));
	add("beyond-scope", packet("fe80::9"));
	add("broadcast", packet(.to = "198.18.1.255"));
	add("broadcast", damaged(packet(HOST6), 0, 0x33));
	add("no-route", packet(.to = "198.19.9.9"));
	add("blackhole", packet(.to = "198.19.1.1"));
	add("unreachable", packet(.to = "198.19.2.1"));
	add("prohibited", packet(.to = "198.19.3.1"));
	add("ttl-exceeded", packet(.ttl = 1));
	add("too-big", packet(.to = "2001:2:0:2::9", .size = 1400));
	add("local-fragment", packet(.to = "198.18.0.255", .fragment = MORE_FRAGMENTS));
	add("l4-malformed", damaged(packet(.to = ROUTER4), L3 + 25, 99));
	add("l4-checksum", damaged(packet(.to = ROUTER6, .size = 1), L3 + 48, 99));
	add("closed-port", packet(.to = ROUTER4));
	add("protocol", packet(.to = ROUTER4, .protocol = 253));
	add("icmp-ignored", packet(.to = ROUTER4, .protocol = IPPROTO_ICMP, .size = 4));
	add("nd-malformed", solicitation(&(struct frame){0}, ROUTER6, 64));
	add("nd-other-host", solicitation(&(struct frame){0}, "2001:2::2", 255));
}

const struct sample *samples(unsigned *count)
{
	if (!made) {
		add_good();
		add_bad();
	}
	*count = made;
	return all;
}

void samples_configure(struct rig *rig)
{
	rig_run(rig, "port set p2 mtu 1280");
	rig_run(rig, "vlan add v7 dev p0 id 7");
	rig_run(rig, "neighbor add fe80::9 lladdr 02:00:00:00:09:00 dev p0");
	rig_run(rig, "route add blackhole 198.19.1.0/24");
	rig_run(rig, "route add unreachable 198.19.2.0/24");
	rig_run(rig, "route add prohibit 198.19.3.0/24");
	rig_run(rig, "route add 198.19.4.128/25 lladdr 02:00:00:00:09:00 dev v7");
}
