/* SPDX-License-Identifier: BSD-3-Clause */
/* The EAL's interrupt thread is made slow, as on a busy machine. */
#include "port/interrupt_thread.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "rig.h"

#define DELAY_US 50000

static unsigned rebuilds;

/* The thread calls this whenever a callback has come or gone. */
int epoll_create(int size)
{
	usleep(DELAY_US);
	__atomic_add_fetch(&rebuilds, 1, __ATOMIC_SEQ_CST);
	return epoll_create1(0);
}

static void do_nothing(void *unused)
{
}

/* A later rebuild could read memory that rte_eal_cleanup() has unmapped. */
static void the_thread_is_idle_once_a_port_is_closed(void **state)
{
	for (unsigned round = 0; round < 2; round++) {
		struct end *end = rig_open(*state, rig_generic, 1);
		const unsigned before = __atomic_load_n(&rebuilds, __ATOMIC_SEQ_CST);

		assert_true(weft_on_interrupt_thread(do_nothing, NULL));
		weft_port_close(&end->port);

		const unsigned closed = __atomic_load_n(&rebuilds, __ATOMIC_SEQ_CST);

		assert_true(closed > before);
		usleep(4 * DELAY_US);
		assert_int_equal(__atomic_load_n(&rebuilds, __ATOMIC_SEQ_CST), closed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {rig_test(the_thread_is_idle_once_a_port_is_closed)};

	return rig_run(tests);
}
