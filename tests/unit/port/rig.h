/* SPDX-License-Identifier: BSD-3-Clause */
/* Ports on net_ring devices, whose far ends the test holds. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "drivers/drivers.h"
#include "port/driver.h"
#include "port/pools.h"

#define RIG_PORTS 3
#define RIG_QUEUES 4

struct end {
	struct weft_port port;
	int ethdev;
	struct rte_ring *in[RIG_QUEUES], *out;
};

struct rig {
	struct end ends[RIG_PORTS];
	unsigned count;
	struct weft_pools *pools;
	struct rte_mempool *foreign; /* the test's own buffers, of 2 KiB */
	struct weft_counters counters;
	struct weft_rcu rcu;
	struct weft_error error;
	struct weft_log log;
	char notices[4096];
};

/* A table with the generic driver alone. It takes a ring for a NIC that offers fast free. */
extern const struct weft_driver *const rig_generic[];

/* If set, it changes what rte_eth_dev_info_get() says. */
extern void (*rig_amend_info)(uint16_t ethdev, struct rte_eth_dev_info *info);

int rig_start_eal(void **state);
int rig_stop_eal(void **state);
int rig_setup(void **state);
/* Closes all, and demands that no buffer, packet or byte of DPDK's heap is missing. */
int rig_teardown(void **state);

#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)
#define rig_run(tests) cmocka_run_group_tests(tests, rig_start_eal, rig_stop_eal)
#define assert_says(text, part)                                  \
	do {                                                     \
		if (!strstr(text, part))                         \
			fail_msg("'%s' lacks '%s'", text, part); \
	} while (0)

/* An open port, on a device with this many RX queues and one TX queue. */
struct end *rig_open(struct rig *rig, const struct weft_driver *const *drivers, unsigned queues);
int rig_provide(struct rig *rig, unsigned held);
/* Provides buffers, and starts or restarts the port. */
void rig_start(struct rig *rig, struct end *end);

/* Writes a UDP or TCP frame from port `flow`, with right checksums, and `tag` at its end. */
unsigned rig_frame(uint8_t *frame, int family, int proto, unsigned length, uint16_t flow,
		   uint32_t tag);
/* In as many segments of `segment` bytes as it takes. */
struct rte_mbuf *rig_mbuf(struct rte_mempool *pool, const uint8_t *frame, unsigned length,
			  unsigned segment);
/* Has a 64-byte UDP frame arrive on one of the device's queues. */
void rig_arrive(struct rig *rig, struct end *end, unsigned queue, uint16_t flow, uint32_t tag);
unsigned rig_poll(struct rig *rig, struct end *end, unsigned queue, struct rte_mbuf **mbufs);
/* Frees polled frames, as delivered. */
void rig_deliver(struct rig *rig, struct rte_mbuf **mbufs, unsigned count);
uint16_t rig_flow(const struct rte_mbuf *mbuf);
uint32_t rig_tag(const struct rte_mbuf *mbuf);
