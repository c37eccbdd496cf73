/* SPDX-License-Identifier: BSD-3-Clause */
/* The same traffic must fare alike untagged and tagged, by gateway and to connected hosts. */
#include <stdlib.h>
#include <string.h>

#include "rig.h"

enum {
	HOSTS = 8,
	IN_VLAN = 10,
	OUT_VLAN = 20,
	MAX_REASONS = 256,
};

struct setup {
	bool tagged_in, tagged_out, by_gateway, portable;
};

struct verdicts {
	uint64_t digests[PORTS], sent[PORTS];
	uint64_t drops[MAX_REASONS];
	unsigned reasons, reasons_seen;
};

static struct rig *open_setup(struct setup setup)
{
	struct rig *rig =
		rig_open((struct rig_options){setup.portable, .mtu = {0, 1280}, .hash_seed = 1});
	const char *in = setup.tagged_in ? "in" : "p0", *out = setup.tagged_out ? "out" : "p1";

	rig_run(rig, "vlan add in dev p0 id %d", IN_VLAN);
	rig_run(rig, "vlan add out dev p1 id %d", OUT_VLAN);
	rig_run(rig, "address add 100.65.0.1/24 dev %s", in);
	rig_run(rig, "address add 2001:2:0:65::1/64 dev %s", in);
	rig_run(rig, "neighbor add 100.65.0.9 lladdr 02:00:00:00:65:09 dev %s", in);
	rig_run(rig, "neighbor add 2001:2:0:65::9 lladdr 02:00:00:00:65:09 dev %s", in);
	/* Without these, errors come from the same source in every set-up. */
	rig_run(rig, "address del 198.18.0.1/24 dev p0");
	rig_run(rig, "address del 2001:2::1/64 dev p0");
	for (unsigned host = 1; host <= HOSTS; host++) {
		rig_run(rig, "neighbor add 100.%d.0.%u lladdr 02:00:00:00:64:%02u dev %s",
			setup.by_gateway ? 66 : 64, host, host, out);
		rig_run(rig, "neighbor add 2001:2:0:%d::%u lladdr 02:00:00:00:64:%02u dev %s",
			setup.by_gateway ? 66 : 64, host, host, out);
		if (!setup.by_gateway)
			continue;
		rig_run(rig, "route add 100.64.0.%u/32 via 100.66.0.%u dev %s", host, host, out);
		rig_run(rig, "route add 2001:2:0:64::%u/128 via 2001:2:0:66::%u dev %s", host, host,
			out);
	}
	rig_run(rig, "address add 100.%d.0.254/24 dev %s", setup.by_gateway ? 66 : 64, out);
	rig_run(rig, "address add 2001:2:0:%d::fe/64 dev %s", setup.by_gateway ? 66 : 64, out);
	return rig;
}

static struct frame random_frame(unsigned short *seed)
{
	const bool ip6 = nrand48(seed) % 2;
	const unsigned kind = nrand48(seed) % 16;
	struct frame frame = {0};
	char to[48];

	sprintf(to, ip6 ? "2001:2:0:%s::%ld" : "100.%s.0.%ld",
		kind == 0   ? "99"
		: kind == 1 ? "65"
			    : "64",
		kind == 1 ? 1 : 1 + nrand48(seed) % HOSTS);
	frame_of(&frame,
		 (struct packet){
			 .from = ip6 ? "2001:2:0:65::9" : "100.65.0.9",
			 .to = to,
			 .protocol = kind == 2 ? IPPROTO_TCP : IPPROTO_UDP,
			 .ttl = kind == 3 ? 1 : 2 + nrand48(seed) % 254,
			 .id = nrand48(seed),
			 .fragment = !ip6 && nrand48(seed) % 2 ? DONT_FRAGMENT : 0,
			 .size = kind == 4 ? 1225 + nrand48(seed) % 200 : nrand48(seed) % 100,
			 .options = kind == 5 && !ip6 ? "\1\1\1\0" : NULL,
			 .options_size = kind == 5 && !ip6 ? 4 : 0,
		 });
	padded(&frame, 0);
	/* These changes spare the addresses, so every set-up has a route for the packet, or none
	 * has. */
	if (kind == 6 || kind == 7)
		(kind == 6 ? changed : damaged)(&frame, L3 + nrand48(seed) % 8, nrand48(seed));
	return frame;
}

static void note_sent(struct rig *rig, struct setup setup, struct verdicts *verdicts)
{
	for (struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++) {
		const unsigned vlan =
			frame->port ? setup.tagged_out * OUT_VLAN : setup.tagged_in * IN_VLAN;
		uint64_t *digest = &verdicts->digests[frame->port];

		if (vlan) {
			assert_int_equal(get32(frame->bytes + 12), 0x8100u << 16 | vlan);
			memmove(frame->bytes + 12, frame->bytes + 16, frame->length - 16);
		}
		assert_true(header_is_sound(frame));
		for (unsigned at = 0; at < L3 + packet_size(frame); at++)
			*digest = *digest * 1000003 + frame->bytes[at] + 1;
		verdicts->sent[frame->port]++;
	}
}

static int note_drops(const struct weft_drop_stats *stats, void *context)
{
	struct verdicts *verdicts = context;

	verdicts->drops[verdicts->reasons++] = stats->packets;
	verdicts->reasons_seen += stats->packets > 0;
	return 0;
}

static struct verdicts play(struct setup setup)
{
	struct rig *rig = open_setup(setup);
	struct verdicts verdicts = {0};
	unsigned short seed[3] = {13};

	for (unsigned round = 0; round < 3 * WEFT_LANES; round++) {
		for (unsigned lane = 0; lane <= round % WEFT_LANES; lane++) {
			struct frame frame = random_frame(seed);

			rig_feed(rig, setup.tagged_in ? tagged(&frame, IN_VLAN) : &frame, NULL);
		}
		rig_poll(rig);
		note_sent(rig, setup, &verdicts);
	}
	weft_drop_walk(rig->weft, WEFT_ALL_WORKERS, note_drops, &verdicts);
	rig_close(rig);
	return verdicts;
}

static void every_set_up_gives_the_same_verdicts(void **state)
{
	const struct verdicts expected = play((struct setup){0});

	assert_true(expected.sent[0] > 500 && expected.sent[1] > 4000);
	assert_in_range(expected.reasons_seen, 8, MAX_REASONS);
	for (unsigned bits = 1; bits < 16; bits++) {
		const struct verdicts got =
			play((struct setup){bits & 1, bits & 2, bits & 4, bits & 8});

		if (memcmp(&got, &expected, sizeof(got)) != 0)
			fail_msg("set-up %u differs", bits);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(every_set_up_gives_the_same_verdicts)};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
