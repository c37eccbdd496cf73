/* SPDX-License-Identifier: BSD-3-Clause */
/* These tests plan placements for made-up machines. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <rte_common.h>

#include "sched/plan.h"

#define PERCENT (WEFT_FULL_LOAD / 100)

static struct weft_sched_plan plan;

/* Workers are numbered node by node, with SMT siblings side by side. */
static void machine(unsigned nodes, unsigned per_node, unsigned threads)
{
	memset(&plan, 0, sizeof(plan));
	plan.eager = true;
	plan.worker_count = nodes * per_node;
	for (unsigned i = 0; i < plan.worker_count; i++)
		plan.workers[i] = (struct weft_plan_worker){
			.cpu = {.id = i, .node = i / per_node, .core = i - i % threads},
			.available = true,
		};
}

static struct weft_plan_queue *add(int node, enum weft_policy policy, uint32_t load)
{
	plan.queues[plan.queue_count] = (struct weft_plan_queue){
		.node = node,
		.policy = policy,
		.load = load,
		.pin = WEFT_NOBODY,
		.worker = WEFT_NOBODY,
	};
	return &plan.queues[plan.queue_count++];
}

/* Returns the number of moves. */
static unsigned replan(bool eager)
{
	static int before[WEFT_TOTAL_QUEUES];
	unsigned moves = 0;

	for (unsigned i = 0; i < plan.queue_count; i++)
		before[i] = plan.queues[i].worker;
	plan.eager = eager;
	weft_plan_make(&plan);
	for (unsigned i = 0; i < plan.queue_count; i++)
		moves += before[i] != plan.queues[i].worker;
	return moves;
}

static unsigned queues_on(int worker)
{
	unsigned count = 0;

	for (unsigned i = 0; i < plan.queue_count; i++)
		count += plan.queues[i].worker == worker;
	return count;
}

static unsigned workers_in_use(void)
{
	unsigned count = 0;

	for (unsigned worker = 0; worker < plan.worker_count; worker++)
		count += queues_on(worker) > 0;
	return count;
}

static void stays_on_its_node_while_it_can(void **state)
{
	machine(2, 2, 1);
	for (unsigned i = 0; i < 4; i++)
		add(1, WEFT_POLICY_NONE, 90 * PERCENT);
	replan(true);
	assert_int_equal(queues_on(2), 2);
	assert_int_equal(queues_on(3), 2);

	plan.workers[2].available = plan.workers[3].available = false;
	replan(true);
	assert_int_equal(queues_on(0), 2);
	assert_int_equal(queues_on(1), 2);
	assert_string_equal(plan.queues[0].reason, "no worker on its NUMA node");

	plan.workers[0].available = plan.workers[1].available = false;
	replan(true);
	assert_int_equal(queues_on(WEFT_NOBODY), 4);
}

static void prefers_whole_and_isolated_cores(void **state)
{
	machine(1, 8, 2);
	plan.workers[2].cpu.isolated = true;
	add(0, WEFT_POLICY_NONE, 0);
	replan(true);
	assert_int_equal(plan.queues[0].worker, 2);

	for (unsigned i = 0; i < 3; i++)
		add(0, WEFT_POLICY_NONE, 0);
	replan(true);
	for (unsigned core = 0; core < 8; core += 2)
		assert_int_equal(queues_on(core) + queues_on(core + 1), 1);
}

static void a_pin_wins_while_its_worker_is_there(void **state)
{
	machine(2, 1, 1);

	struct weft_plan_queue *queue = add(0, WEFT_POLICY_CPU, 0);
	queue->pin = 1;
	replan(true);
	assert_int_equal(queue->worker, 1);
	assert_string_equal(queue->reason, "pinned");
	plan.workers[1].available = false;
	replan(true);
	assert_int_equal(queue->worker, 0);
	plan.workers[1].available = true;
	replan(false);
	assert_int_equal(queue->worker, 1);
}

static void latency_gets_its_own_cores_but_at_most_half(void **state)
{
	machine(1, 4, 1);
	for (unsigned i = 0; i < 4; i++)
		add(0, WEFT_POLICY_NONE, 50 * PERCENT);
	replan(true);

	const struct weft_plan_queue *first = add(0, WEFT_POLICY_LATENCY, 0);
	replan(true);
	assert_int_equal(queues_on(first->worker), 1);

	for (unsigned i = 0; i < 3; i++)
		add(0, WEFT_POLICY_LATENCY, 0);
	replan(true);
	for (unsigned i = 0; i < 8; i++)
		assert_int_equal(queues_on(plan.queues[i].worker), 2);
	for (unsigned i = 0; i < 16; i++)
		assert_int_not_equal(plan.queues[i / 4].worker, plan.queues[4 + i % 4].worker);
	assert_int_equal(replan(true), 0);
}

static void latency_shares_the_only_core(void **state)
{
	machine(1, 1, 1);
	add(0, WEFT_POLICY_BULK, 0);
	add(0, WEFT_POLICY_LATENCY, 0);
	replan(true);
	assert_int_equal(queues_on(0), 2);
	assert_string_equal(plan.queues[1].reason, "no core to spare for latency");
}

static void queues_go_to_workers_of_their_policy(void **state)
{
	machine(1, 3, 1);
	plan.workers[0].policy = WEFT_POLICY_LATENCY;
	plan.workers[1].policy = WEFT_POLICY_CPU;
	add(0, WEFT_POLICY_LATENCY, 0);
	add(0, WEFT_POLICY_CPU, 0);
	add(0, WEFT_POLICY_BULK, 0);
	replan(true);
	for (int i = 0; i < 3; i++)
		assert_int_equal(plan.queues[i].worker, i);
}

static unsigned cores_at(unsigned percent)
{
	for (unsigned i = 0; i < plan.queue_count; i++)
		plan.queues[i].load = percent * PERCENT;
	replan(false);
	assert_int_equal(replan(false), 0);
	return workers_in_use();
}

static void cpu_packs_and_unpacks_with_hysteresis(void **state)
{
	machine(1, 4, 1);
	for (unsigned i = 0; i < 4; i++)
		add(0, WEFT_POLICY_CPU, 0);
	assert_int_equal(cores_at(1), 1);
	assert_int_equal(cores_at(20), 1);
	assert_int_equal(cores_at(25), 2);
	assert_int_equal(cores_at(20), 2);
	assert_int_equal(cores_at(50), 4);
	assert_int_equal(cores_at(40), 4);
	assert_int_equal(cores_at(25), 2);
	assert_int_equal(cores_at(10), 1);
}

static unsigned between(unsigned low, unsigned high)
{
	return high > low ? low + lrand48() % ((uint64_t)high - low + 1) : low;
}

/* Makes ports on random nodes, with loads from even to heavy-tailed that fill the busiest node. */
static void random_case(unsigned most_per_node, unsigned most_ports, unsigned most_queues)
{
	const unsigned nodes = between(1, 2), per_node = between(1, most_per_node);
	const double skew = drand48() * 1.5;
	static double loads[WEFT_TOTAL_QUEUES];
	double sums[2] = {0}, largest = 0;

	machine(nodes, per_node, between(1, 2));
	for (unsigned ports = between(1, most_ports); ports; ports--) {
		const int node = between(0, nodes - 1);
		const double rate = exp(skew * 2 * drand48());

		for (unsigned queues = between(1, most_queues); queues; queues--) {
			const double load = rate * pow(1 - 0.99 * drand48(), -skew);

			loads[plan.queue_count] = load;
			sums[node] += load;
			largest = fmax(largest, load);
			add(node, WEFT_POLICY_NONE, 0);
		}
	}
	largest = fmax(largest, fmax(sums[0], sums[1]) / per_node);
	for (unsigned i = 0; i < plan.queue_count; i++) {
		const unsigned full = 80 * PERCENT;

		plan.queues[i].load = loads[i] / largest * full;
	}
}

static int descending(const void *a, const void *b)
{
	return (int)*(const uint32_t *)b - (int)*(const uint32_t *)a;
}

static uint64_t search(const uint32_t *loads, unsigned count, uint64_t *cores, unsigned core_count,
		       uint64_t peak, uint64_t best)
{
	if (!count || peak >= best)
		return RTE_MIN(peak, best);
	for (unsigned core = 0; core < core_count; core++) {
		cores[core] += *loads;
		best = search(loads + 1, count - 1, cores, core_count,
			      cores[core] > peak ? cores[core] : peak, best);
		cores[core] -= *loads;
		if (!cores[core])
			break;
	}
	return best;
}

static uint64_t optimum(const uint32_t *loads, unsigned count, unsigned cores)
{
	return search(loads, count, (uint64_t[WEFT_MAX_WORKERS]){0}, cores, 0, UINT64_MAX);
}

/*
 * The fewest cores that could hold the loads, heaviest first, with `room` each. Martello and
 * Toth's bound: loads above half the room need a core each, and those of at least `small` fit
 * only beside some of them, by volume and by number.
 */
static unsigned cores_needed(const uint32_t *loads, unsigned count, uint64_t room)
{
	unsigned needed = 0;

	for (unsigned last = 0; last < count; last++) {
		const int64_t small = loads[last] ?: 1, each = room / small;
		int64_t volume = 0, number = 0, large = 0;

		for (unsigned i = 0; i <= last; i++) {
			const int64_t left = room - loads[i];

			if (2 * (uint64_t)loads[i] > room) {
				large++;
				volume -= left >= small ? left : 0;
				number -= left / small;
			} else {
				volume += loads[i];
				number += loads[i] / small;
			}
		}

		const double more =
			fmax((double)volume / (double)room, (double)number / (double)each);
		needed = fmax(needed, (double)large + ceil(fmax(more, 0)));
	}
	return needed;
}

static uint64_t lower_bound(const uint32_t *loads, unsigned count, unsigned cores)
{
	uint64_t bound = count ? loads[0] : 0;

	for (uint64_t step = WEFT_FULL_LOAD; count && step > 100; step /= 2)
		if (cores_needed(loads, count, bound + step) > cores)
			bound += step;

	/* Of the n heaviest, the n % cores fullest cores hold at least n / cores + 1 each. */
	for (unsigned n = cores + 1; n <= count; n++) {
		const unsigned fullest = n % cores;
		uint64_t sum = 0;

		for (unsigned i = 0; i < fullest * (n / cores + 1); i++)
			sum += loads[n - 1 - i];
		if (fullest)
			bound = RTE_MAX(bound, sum / fullest);
	}
	return bound;
}

/*
 * Returns the load of the plan's busiest core, over the least that NUMA-local placement allows by
 * `judge`.
 */
static double excess(uint64_t (*judge)(const uint32_t *, unsigned, unsigned))
{
	uint64_t cores[WEFT_MAX_WORKERS] = {0}, busiest = 0, best = 0;

	for (int node = 0; node < 2; node++) {
		unsigned count = 0, workers = 0;
		uint32_t loads[WEFT_TOTAL_QUEUES];

		for (unsigned i = 0; i < plan.worker_count; i++)
			workers += plan.workers[i].cpu.node == node;
		for (unsigned i = 0; i < plan.queue_count; i++) {
			const struct weft_plan_queue *queue = &plan.queues[i];

			if (queue->node != node)
				continue;
			assert_int_equal(plan.workers[queue->worker].cpu.node, node);
			loads[count++] = queue->load;
			cores[queue->worker] += queue->load;
			busiest = RTE_MAX(busiest, cores[queue->worker]);
		}
		qsort(loads, count, sizeof(*loads), descending);
		best = RTE_MAX(best, judge(loads, count, workers));
	}
	assert_true(busiest >= best);
	return (double)busiest / (double)best;
}

/* Lets the loads wander by 1% around their values. */
static void assert_steady(void)
{
	static uint32_t loads[WEFT_TOTAL_QUEUES];

	assert_int_equal(replan(false), 0);
	for (unsigned i = 0; i < plan.queue_count; i++)
		loads[i] = plan.queues[i].load;
	for (unsigned round = 0; round < 3; round++) {
		for (unsigned i = 0; i < plan.queue_count; i++)
			plan.queues[i].load = loads[i] * (0.99 + 0.02 * drand48());
		assert_int_equal(replan(false), 0);
	}
	for (unsigned i = 0; i < plan.queue_count; i++)
		plan.queues[i].load = loads[i];
}

/* Each case is planned from nothing, and then corrected from a placement that ignored the loads. */
static void assert_near_best(unsigned cases, unsigned per_node, unsigned ports, unsigned queues,
			     uint64_t (*judge)(const uint32_t *, unsigned, unsigned))
{
	double worst = 0;

	for (unsigned seed = 0; seed < cases; seed++) {
		srand48(seed);
		random_case(per_node, ports, queues);
		replan(true);
		worst = fmax(worst, excess(judge));
		assert_steady();

		for (unsigned i = 0; i < plan.queue_count; i++)
			plan.queues[i].worker = between(0, plan.worker_count - 1);
		replan(false);
		worst = fmax(worst, excess(judge));
		assert_int_equal(replan(false), 0);
		if (worst > 1.1)
			fail_msg("seed %u: the busiest core has %.3f times the best", seed, worst);
	}
	print_message("%u cases: at worst %.3f times the best\n", cases, worst);
}

static void small_plans_are_near_the_optimum(void **state)
{
	assert_near_best(5000, 5, 4, 3, optimum);
}

static void large_plans_are_near_a_lower_bound(void **state)
{
	assert_near_best(300, 64, 8, 64, lower_bound);
}

static void any_mixture_settles_at_once(void **state)
{
	for (unsigned seed = 0; seed < 3000; seed++) {
		srand48(seed);
		random_case(8, 8, 4);
		for (unsigned i = 0; i < plan.worker_count; i++) {
			plan.workers[i].available = !i || between(0, 7);
			plan.workers[i].policy =
				between(0, 3) ? 0 : between(1, WEFT_POLICY_LATENCY);
		}
		for (unsigned i = 0; i < plan.queue_count; i++) {
			plan.queues[i].policy = between(0, WEFT_POLICY_LATENCY);
			plan.queues[i].node = between(0, 7) ? plan.queues[i].node : -1;
			if (!between(0, 7))
				plan.queues[i].pin = between(0, plan.worker_count - 1);
		}
		replan(true);
		for (unsigned i = 0; i < plan.queue_count; i++)
			assert_true(plan.workers[plan.queues[i].worker].available);
		if (replan(false))
			fail_msg("seed %u: queues move under steady load", seed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stays_on_its_node_while_it_can),
		cmocka_unit_test(prefers_whole_and_isolated_cores),
		cmocka_unit_test(a_pin_wins_while_its_worker_is_there),
		cmocka_unit_test(latency_gets_its_own_cores_but_at_most_half),
		cmocka_unit_test(latency_shares_the_only_core),
		cmocka_unit_test(queues_go_to_workers_of_their_policy),
		cmocka_unit_test(cpu_packs_and_unpacks_with_hysteresis),
		cmocka_unit_test(small_plans_are_near_the_optimum),
		cmocka_unit_test(large_plans_are_near_a_lower_bound),
		cmocka_unit_test(any_mixture_settles_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
