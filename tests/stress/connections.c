/* SPDX-License-Identifier: BSD-3-Clause */
/* Ten million translated connections, each with a mapping of its own, must fit 200 bytes each. */
#include "../unit/router/connections.h"

#include <unistd.h>

enum {
	CONNECTIONS = 10000000,
	PORTS_A_HOST = 200,
	MOST_BYTES = 200,
};

static size_t resident_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128], *rest;

	assert_non_null(file);
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	assert_true(strtoul(line, &rest, 10));
	return strtoul(rest, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void ten_million_connections_fit(void **state)
{
	struct rig *rig = rig_open((struct rig_options){0});
	struct frame *frame = packet("100.64.0.0");
	const size_t before = resident_bytes();

	rig_run(rig, "conntrack set limit %u timeout udp 100000", CONNECTIONS);
	rig_run(rig, "nat add snat dev p1 to 198.19.0.0/22");
	for (unsigned n = 0; n < CONNECTIONS; n++) {
		if (n % PORTS_A_HOST == 0)
			changed(changed(frame, L3 + 14, n / PORTS_A_HOST >> 8), L3 + 15,
				n / PORTS_A_HOST);
		put16(frame->bytes + L3 + 20, 1024 + n % PORTS_A_HOST);
		rig_feed(rig, frame, NULL);
		if ((n + 1) % WEFT_LANES == 0)
			assert_int_equal(rig_poll(rig), WEFT_LANES);
	}
	assert_int_equal(stats_of(connections_of(rig)).flows, CONNECTIONS);

	const size_t bytes = (resident_bytes() - before) / CONNECTIONS;
	print_message("%zu bytes a connection\n", bytes);
	assert_in_range(bytes, 64, MOST_BYTES - 1);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(ten_million_connections_fit)};

	return cmocka_run_group_tests_name("connections", tests, rig_eal, rig_eal_end);
}
