/* SPDX-License-Identifier: BSD-3-Clause */
/* One neighbour or one link must not starve another. */
#include <stdlib.h>
#include <string.h>

#include "core/core.h"
#include "ip/reachability.h"
#include "rig.h"

static struct rig *open_patient(void)
{
	struct rig *rig = rig_open((struct rig_options){0});

	rig_run(rig, "neighbor timers retransmit 1000000 stale 86400000");
	return rig;
}

static bool was_forwarded(const struct rig *rig, uint16_t source_port)
{
	for (const struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++)
		if (get16(frame->bytes + 12) == 0x0800 && get16(payload_of(frame)) == source_port)
			return true;
	return false;
}

static bool was_solicited(const struct rig *rig, unsigned host)
{
	for (const struct frame *frame = rig->sent; frame < rig->sent + rig->sent_count; frame++)
		if (frame->port == 1 && get16(frame->bytes + 12) == 0x0806 &&
		    get32(frame->bytes + L3 + 24) == (0xc6120100 | host))
			return true;
	return false;
}

/* Forgets what was sent so far, since a scan's solicitations may be more than the rig can keep. */
static bool seen(struct rig *rig, bool found)
{
	rig->sent_count = 0;
	return found;
}

/* Sends a first packet to a new host on p1, with `noise` before the host answers. */
static void reach_new_host(struct rig *rig, unsigned host, void (*noise)(struct rig *))
{
	char address[16];

	sprintf(address, "198.18.1.%u", host);
	noise(rig);
	rig_feed(rig, packet(.to = address, .source_port = host), NULL);
	rig_until(rig, seen(rig, was_solicited(rig, host)));
	noise(rig);
	rig_feed(rig, arp_from(&(struct frame){0}, 1, 2, address, "198.18.1.1"), NULL);
	rig_until(rig, seen(rig, was_forwarded(rig, host)));
}

static void send_to_dead_hosts(struct rig *rig)
{
	static const char *const dead[] = {"198.18.1.241", "198.18.1.242", "198.18.1.243",
					   "198.18.1.244"};

	for (unsigned n = 0; n < 200; n++)
		rig_feed(rig, packet(.to = dead[n % 4], .source_port = 999), NULL);
	rig_poll(rig);
}

static void dead_hosts_do_not_keep_a_live_one_waiting(void **state)
{
	struct rig *rig = open_patient();

	send_to_dead_hosts(rig);
	for (unsigned host = 10; host < 40; host++)
		reach_new_host(rig, host, send_to_dead_hosts);
	assert_true(rig_drops(rig, "hold-full") > 10000);
	rig_close(rig);
}

static void read_reports(struct rig *rig)
{
	WEFT_LOCKED(rig->weft);

	weft_router_read_reports(rig->weft->router);
}

static const char *next_address(char text[16])
{
	static unsigned used;

	used++;
	sprintf(text, "100.%u.%u.%u", 64 + used / 65536 % 64, used / 256 % 256, used % 256);
	return text;
}

static void scan_another_link(struct rig *rig)
{
	char text[16];

	for (unsigned n = 0; n < 600; n++)
		rig_feed(rig, packet(.to = next_address(text), .source_port = 999), NULL);
	rig_poll(rig);
	read_reports(rig);
}

static void a_scan_of_one_link_spares_another(void **state)
{
	struct rig *rig = open_patient();

	rig_run(rig, "route add 100.64.0.0/10 dev p2");
	for (unsigned turn = 0; !rig->weft->router->neighbors_evicted; turn++) {
		scan_another_link(rig);
		rig_wait(rig, turn, "the incomplete entries were at their limit");
	}
	for (unsigned host = 10; host < 14; host++)
		reach_new_host(rig, host, scan_another_link);
	rig_close(rig);
}

static void solicit_from_new_sources(struct rig *rig)
{
	char text[16];

	for (unsigned n = 0; n < 500; n++)
		rig_feed(rig, arp_from(&(struct frame){0}, 0, 1, next_address(text), ROUTER4),
			 NULL);
	rig_poll(rig);
	read_reports(rig);
}

static void a_flood_of_sources_on_one_link_spares_another(void **state)
{
	struct rig *rig = open_patient();

	for (unsigned n = 0; n < 70000 / 500; n++)
		solicit_from_new_sources(rig);
	for (unsigned host = 10; host < 20; host++)
		reach_new_host(rig, host, solicit_from_new_sources);

	char *summary = rig_ask(rig, "neighbor summary");
	assert_non_null(strstr(summary, "65536"));
	assert_true(rig->weft->router->neighbors_evicted >= 70000 - WEFT_MAX_LEARNT);
	free(summary);
	/* The hosts of the quiet link are still known. */
	rig_exchange(rig, packet(.to = "198.18.1.10", .source_port = 10));
	assert_true(was_forwarded(rig, 10));
	rig_run(rig, "neighbor flush dev p0");
	assert_int_equal(rig->weft->net->learnt_count, 10);
	rig_close(rig);
}

static void other_errors_do_not_silence_too_big(void **state)
{
	struct rig *rig = rig_open((struct rig_options){.mtu = {0, 1280}});

	rig_run(rig, "icmp rate 2");
	for (unsigned n = 0; n < 100; n++)
		rig_feed(rig, packet(.to = "198.19.0.1"), NULL);
	assert_in_range(rig_poll(rig), 1, 50);
	assert_memory_equal(
		payload_of(rig_answer(rig, packet(.size = 1400, .fragment = DONT_FRAGMENT))),
		"\3\4", 2);
	assert_int_equal(*payload_of(rig_answer(rig, packet(.to = FAR6, .size = 1400))), 2);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dead_hosts_do_not_keep_a_live_one_waiting),
		cmocka_unit_test(a_scan_of_one_link_spares_another),
		cmocka_unit_test(a_flood_of_sources_on_one_link_spares_another),
		cmocka_unit_test(other_errors_do_not_silence_too_big),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
