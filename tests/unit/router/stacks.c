/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Builds random stacks of VLANs, bonds, bridges, tunnels and VRFs on two ports, and changes them
 * between batches. A naive model says exactly which frames must leave, so none can cross tenants
 * unseen. The third port is the tunnels' underlay.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#define OWN_MAC "02:00:00:00:01:02"

enum kind {
	PORT,
	BOND,
	BRIDGE,
	TUNNEL,
	VLAN,
	VRF
};

enum {
	NONE = -1,
	UNDERLAY = 2,
	MOST_TAGS = 8,
	PROBES = 24,
	OUTER_SIZE = 50,
	EXPERIMENTAL = 0x88b5,
};

/* Interface N is called pN. Its route is 100.64.N.0/24, and a tunnel's VNI is N. */
static const enum kind kinds[] = {PORT,	  PORT,	  PORT, BOND, BOND, BRIDGE, BRIDGE, BRIDGE, TUNNEL,
				  TUNNEL, TUNNEL, VLAN, VLAN, VLAN, VLAN,   VLAN,   VRF,    VRF};
#define IFACES ((int)(sizeof(kinds) / sizeof(*kinds)))

static struct iface {
	bool exists, down;
	int master, parent;
	unsigned id;
} ifaces[IFACES];

/* A probe is a broadcast, or an IP packet for the route of `target`. */
struct probe {
	unsigned number, vni, tag_count, tags[MOST_TAGS]; /* The outermost tag is the last. */
	int target;
};

static struct expected {
	struct probe probe;
	unsigned ports; /* It may leave by any port of this set. */
} expected[MAX_SENT];
static unsigned expected_count, seed, routed, tunnelled;

static unsigned draw(unsigned limit)
{
	return rand_r(&seed) % limit;
}

static bool has_master(int n, enum kind kind)
{
	return ifaces[n].master != NONE && kinds[ifaces[n].master] == kind;
}

static bool routes(int n)
{
	return ifaces[n].exists && kinds[n] != VRF && n != UNDERLAY &&
	       (ifaces[n].master == NONE || has_master(n, VRF));
}

static bool is_up(int n)
{
	bool up =
		kinds[n] == VLAN ? is_up(ifaces[n].parent) : kinds[n] == PORT || kinds[n] == TUNNEL;

	for (int member = 0; member < IFACES; member++)
		up |= ifaces[member].exists && ifaces[member].master == n && is_up(member);
	return up && !ifaces[n].down;
}

static void model_send(int n, struct probe probe, int except)
{
	unsigned ports = kinds[n] == PORT ? 1u << n : kinds[n] == TUNNEL ? 1u << UNDERLAY : 0;

	if (!is_up(n))
		return;
	probe.vni = kinds[n] == TUNNEL ? n : 0;
	if (kinds[n] == VLAN) {
		probe.tags[probe.tag_count++] = ifaces[n].id;
		model_send(ifaces[n].parent, probe, NONE);
	}
	for (int member = 0; member < IFACES; member++) {
		if (!ifaces[member].exists || ifaces[member].master != n || member == except)
			continue;
		if (kinds[n] == BOND)
			ports |= 1u << member;
		else
			model_send(member, probe, NONE);
	}
	assert_in_range(expected_count, 0, MAX_SENT - 1);
	if (ports)
		expected[expected_count++] = (struct expected){probe, ports};
}

static void model_receive(int n, struct probe probe)
{
	if (!ifaces[n].exists || !is_up(n))
		return;
	for (int vlan = 0; probe.tag_count && vlan < IFACES; vlan++) {
		if (ifaces[vlan].exists && ifaces[vlan].parent == n &&
		    ifaces[vlan].id == probe.tags[probe.tag_count - 1]) {
			probe.tag_count--;
			model_receive(vlan, probe);
			return;
		}
	}
	if (has_master(n, BRIDGE) && probe.target == NONE)
		model_send(ifaces[n].master, probe, n);
	if (has_master(n, BRIDGE) || has_master(n, BOND))
		model_receive(ifaces[n].master, probe);
	else if (probe.target != NONE && !probe.tag_count && routes(probe.target) &&
		 ifaces[probe.target].master == ifaces[n].master)
		model_send(probe.target, probe, NONE);
}

static bool attempt(struct rig *rig, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A command may be refused, but must then change nothing. */
static bool attempt(struct rig *rig, const char *format, ...)
{
	struct weft_error error;
	char line[256], *before = rig_ask(rig, "config show");
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	const bool done = weft_control_run(rig->control, &(struct weft_request){line}, &error) == 0;
	char *after = rig_ask(rig, "config show");

	if (!done)
		assert_string_equal(before, after);
	free(before);
	free(after);
	return done;
}

static void add_route(struct rig *rig, int n)
{
	char vrf[32] = "";

	if (has_master(n, VRF))
		snprintf(vrf, sizeof(vrf), "vrf p%d", ifaces[n].master);
	if (routes(n))
		rig_run(rig, "route add 100.64.%d.0/24 lladdr 02:00:00:00:0e:0e dev p%d %s", n, n,
			vrf);
}

static void create(struct rig *rig, int n)
{
	struct iface iface = {true, false, NONE, NONE};

	if (kinds[n] == BOND) {
		rig_run(rig, "bond add p%d mode balance mac " OWN_MAC, n);
	} else if (kinds[n] == BRIDGE) {
		rig_run(rig, "bridge add p%d mac " OWN_MAC, n);
	} else if (kinds[n] == TUNNEL) {
		rig_run(rig, "vxlan add p%d id %d local 198.18.2.1 remote 198.18.2.9 mac " OWN_MAC,
			n, n);
	} else if (kinds[n] == VRF) {
		rig_run(rig, "vrf add p%d", n);
	} else {
		iface.parent = draw(8);
		iface.id = 1 + draw(2);
		if (iface.parent == UNDERLAY ||
		    !attempt(rig, "vlan add p%d dev p%d id %u", n, iface.parent, iface.id))
			return;
	}
	ifaces[n] = iface;
	add_route(rig, n);
}

static void change(struct rig *rig)
{
	static const char *const nouns[] = {NULL, "bond", "bridge", "vxlan", "vlan"};
	const int n = draw(IFACES), master = draw(IFACES), choice = draw(20);
	struct iface *iface = &ifaces[n];

	if (!iface->exists) {
		create(rig, n);
	} else if (n == UNDERLAY || kinds[n] == VRF) {
		return;
	} else if (choice == 0 && kinds[n] != PORT) {
		iface->exists = !attempt(rig, "%s del p%d", nouns[kinds[n]], n);
	} else if (kinds[n] != PORT && (choice == 1 || iface->down)) {
		iface->down = !iface->down;
		rig_run(rig, "interface set p%d %s", n, iface->down ? "down" : "up");
	} else if (choice < 4 && iface->master != NONE) {
		rig_run(rig, "interface set p%d nomaster", n);
		iface->master = NONE;
		add_route(rig, n);
	} else if (master != iface->master &&
		   attempt(rig, "interface set p%d master p%d", n, master)) {
		iface->master = master;
		add_route(rig, n);
	}
}

static void feed(struct rig *rig, unsigned port, const struct probe *probe)
{
	static struct frame inner, outer;
	char to[32];

	snprintf(to, sizeof(to), "100.64.%d.1", probe->target == NONE ? 0 : probe->target);
	frame_of(&inner, (struct packet){.to = to, .id = probe->number + 1, .size = 18});
	inner.bytes[5] = UNDERLAY;
	if (probe->target == NONE) {
		memset(inner.bytes, 0xff, 6);
		put16(inner.bytes + 12, EXPERIMENTAL);
	}
	for (unsigned n = 0; n < probe->tag_count; n++)
		tagged(&inner, probe->tags[n]);
	inner.port = port;
	if (port == UNDERLAY) {
		frame_of(&outer,
			 (struct packet){"198.18.2.9", "198.18.2.1", UNDERLAY,
					 .destination_port = 4789, .size = 8 + inner.length});
		memcpy(outer.bytes + OUTER_SIZE - 10, (uint8_t[10]){[2] = 8, [8] = probe->vni}, 10);
		memcpy(outer.bytes + OUTER_SIZE, inner.bytes, inner.length);
	}
	rig_feed(rig, port == UNDERLAY ? &outer : &inner, NULL);
}

static bool matches(const struct frame *frame, const struct expected *wanted)
{
	const struct probe *probe = &wanted->probe;
	const uint8_t *type = frame->bytes + 12 + (frame->port == UNDERLAY ? OUTER_SIZE : 0);

	if (!(wanted->ports >> frame->port & 1) ||
	    (frame->port == UNDERLAY && get32(frame->bytes + OUTER_SIZE - 4) >> 8 != probe->vni))
		return false;
	for (unsigned n = probe->tag_count; n--; type += 4)
		if (get16(type) != 0x8100 || (get16(type + 2) & 0xfff) != probe->tags[n])
			return false;
	return get16(type) == (probe->target == NONE ? EXPERIMENTAL : 0x0800) &&
	       get16(type + 2 + 4) == probe->number + 1;
}

static void send_probes(struct rig *rig)
{
	for (unsigned n = 0; n < PROBES; n++) {
		const unsigned port = draw(PORTS);
		const struct probe probe = {n,
					    port == UNDERLAY ? 8 + draw(3) : 0,
					    draw(5) / 2,
					    {1 + draw(2), 1 + draw(2)},
					    draw(3) ? (int)draw(IFACES) : NONE};

		feed(rig, port, &probe);
		model_receive(port == UNDERLAY ? probe.vni : port, probe);
	}
	rig_poll(rig);
	for (const struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++) {
		unsigned n = 0;

		while (n < expected_count && !matches(frame, &expected[n]))
			n++;
		if (n == expected_count)
			fail_msg("port %u sent an unexpected frame, with\n%s", frame->port,
				 rig_ask(rig, "config show"));
		routed += expected[n].probe.target != NONE;
		tunnelled += frame->port == UNDERLAY;
		expected[n] = expected[--expected_count];
	}
	if (expected_count)
		fail_msg("probe %u for %d did not leave by the ports %#x, with\n%s",
			 expected->probe.number, expected->probe.target, expected->ports,
			 rig_ask(rig, "config show"));
}

static void random_stacks_behave_as_the_model(void **state)
{
	for (unsigned run = 0; run < 4; run++) {
		struct rig *rig = rig_open((struct rig_options){.portable = run % 2});

		seed = run + 1;
		routed = tunnelled = 0;
		rig_run(rig, "icmp rate 0");
		for (int n = 0; n < IFACES; n++)
			ifaces[n] = (struct iface){kinds[n] == PORT, false, NONE, NONE};
		for (int n = 0; n < UNDERLAY; n++) {
			rig_run(rig, "port set p%d mac " OWN_MAC, n);
			add_route(rig, n);
		}
		for (unsigned step = 0; step < 1500; step++) {
			change(rig);
			send_probes(rig);
		}
		assert_true(routed > 500 && tunnelled > 500);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(random_stacks_behave_as_the_model)};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
