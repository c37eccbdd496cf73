/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This discipline has a class for each shaped VLAN of a port, and one for the other traffic. A
 * VLAN's class is an fq_codel behind a token bucket. The classes that may send are in a list, the
 * round, and share the port by deficit round robin. Those out of tokens wait in a timing wheel.
 */
#include "qdisc/vlan_shaper.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/bits.h"
#include "base/memory.h"
#include "qdisc/fq_codel.h"
#include "qdisc/shaper.h"

enum {
	QUANTUM = 1514, /* A class may send this many bytes in each round. */
	WHEEL_SLOTS = 1024,
	SLOTS_PER_SECOND = 16384, /* A class that is out of tokens wakes at most 61 us late. */
	RANKS = 33,
};

TAILQ_HEAD(class_list, weft_vlan_class);

struct weft_vlan_class {
	/* A class that has packets is in the round, or else in a slot of the timing wheel. */
	TAILQ_ENTRY(weft_vlan_class) link;
	struct class_list *list;
	struct weft_discipline *queue;
	struct weft_vlan_qdisc *qdisc; /* This is NULL for the class of the other traffic. */
	int64_t deficit;
	struct weft_token_bucket bucket;
	struct weft_shaper_rates rates;

	/* A VLAN's rank is the number of bits in the length of its queue. */
	LIST_ENTRY(weft_vlan_class) rank_link;
	unsigned rank;
};

struct vlan_shaper {
	struct weft_discipline base;
	uint64_t ticks_per_second;
	struct weft_slot_pool *pool;
	struct class_list round;
	struct weft_vlan_class others;

	uint64_t slot_ticks;
	uint64_t next_slot; /* The wheel has been emptied up to this slot, counted from time 0. */
	uint64_t used_ranks; /* Bit N is set if by_rank[N] has a class. */
	LIST_HEAD(, weft_vlan_class) by_rank[RANKS];
	struct class_list wheel[WHEEL_SLOTS];
	struct weft_vlan_class *classes[WEFT_VLAN_IDS];
};

/* Takes a class off its list, if any, and puts it at the end of another, if any. */
static void move(struct weft_vlan_class *class, struct class_list *list)
{
	if (class->list)
		TAILQ_REMOVE(class->list, class, link);
	if (list)
		TAILQ_INSERT_TAIL(list, class, link);
	class->list = list;
}

static void update_rank(struct vlan_shaper *shaper, struct weft_vlan_class *class)
{
	const unsigned rank = rte_fls_u32(class->queue->backlog);

	if (rank == class->rank)
		return;
	if (class->rank) {
		LIST_REMOVE(class, rank_link);
		if (LIST_EMPTY(&shaper->by_rank[class->rank]))
			shaper->used_ranks &= ~weft_bit(class->rank);
	}
	if (rank) {
		LIST_INSERT_HEAD(&shaper->by_rank[rank], class, rank_link);
		shaper->used_ranks |= weft_bit(rank);
	}
	class->rank = rank;
}

/* Call this after any operation on a class's queue, which held `before` packets until then. */
static void update_backlog(struct vlan_shaper *shaper, struct weft_vlan_class *class,
			   unsigned before)
{
	shaper->base.backlog += class->queue->backlog - before;
	if (!class->queue->backlog)
		move(class, NULL);
	shaper->base.throttled = TAILQ_EMPTY(&shaper->round);
	if (class->qdisc) {
		__atomic_store_n(&class->qdisc->backlog, class->queue->backlog, __ATOMIC_RELAXED);
		update_rank(shaper, class);
	}
}

static struct weft_tx_counters counters_of(const struct weft_vlan_class *class,
					   const struct weft_tx_counters *counters)
{
	return (struct weft_tx_counters){counters->thread, counters->port,
					 class->qdisc ? &class->qdisc->stats : NULL};
}

/* Returns a VLAN whose queue is more than half as long as the longest, or NULL if all are empty. */
static struct weft_vlan_class *longest_vlan(struct vlan_shaper *shaper)
{
	return shaper->used_ranks
		       ? LIST_FIRST(&shaper->by_rank[weft_bits_end(shaper->used_ranks) - 1])
		       : NULL;
}

static void shed_class(struct vlan_shaper *shaper, struct weft_vlan_class *class,
		       const struct weft_tx_counters *counters)
{
	const struct weft_tx_counters own = counters_of(class, counters);
	const unsigned before = class->queue->backlog;

	class->queue->shed(class->queue, &own);
	update_backlog(shaper, class, before);
}

static void shaper_shed(struct weft_discipline *self, const struct weft_tx_counters *counters)
{
	struct vlan_shaper *shaper = (struct vlan_shaper *)self;
	struct weft_vlan_class *longest = longest_vlan(shaper);

	if (!longest || longest->queue->backlog < shaper->others.queue->backlog)
		longest = &shaper->others;
	shed_class(shaper, longest, counters);
}

/* A class that went idle during its turn resumes it at once, so light traffic rarely waits. */
static void activate(struct vlan_shaper *shaper, struct weft_vlan_class *class, uint64_t now)
{
	if (class->qdisc)
		weft_shaper_leave_idle(&class->bucket, &class->rates, now);
	if (class->deficit > 0) {
		TAILQ_INSERT_HEAD(&shaper->round, class, link);
	} else {
		class->deficit += QUANTUM;
		TAILQ_INSERT_TAIL(&shaper->round, class, link);
	}
	class->list = &shaper->round;
}

static void enqueue_class(struct vlan_shaper *shaper, struct weft_vlan_class *class,
			  const struct weft_qdisc_packet *packets, unsigned count, uint64_t now,
			  const struct weft_tx_counters *counters)
{
	const struct weft_tx_counters own = counters_of(class, counters);

	/*
	 * The VLANs share one pool of packet slots. When it runs out, the longest queue drops some.
	 */
	while (class->qdisc && shaper->base.backlog - shaper->others.queue->backlog + count >
				       WEFT_VLAN_SHARED_LIMIT)
		shed_class(shaper, longest_vlan(shaper), counters);
	if (!class->list)
		activate(shaper, class, now);

	const unsigned before = class->queue->backlog;
	class->queue->enqueue(class->queue, packets, count, now, &own);
	update_backlog(shaper, class, before);
}

static void shaper_enqueue(struct weft_discipline *self, const struct weft_qdisc_packet *packets,
			   unsigned count, uint64_t now, const struct weft_tx_counters *counters)
{
	struct vlan_shaper *shaper = (struct vlan_shaper *)self;

	for (unsigned first = 0, end = 0; first < count; first = end) {
		const unsigned vlan = packets[first].vlan;

		while (end < count && packets[end].vlan == vlan)
			end++;
		enqueue_class(shaper, shaper->classes[vlan] ?: &shaper->others, packets + first,
			      end - first, now, counters);
	}
}

/* A class that must wait longer than a turn of the wheel wakes early, and is put back. */
static void throttle(struct vlan_shaper *shaper, struct weft_vlan_class *class)
{
	const uint64_t slot = weft_token_bucket_empty_at(&class->bucket) / shaper->slot_ticks + 1;

	move(class, &shaper->wheel[RTE_MAX(slot, shaper->next_slot) % WHEEL_SLOTS]);
}

/* Returns the classes in the next `slots` slots of the wheel to the round. */
static void wake(struct vlan_shaper *shaper, uint64_t slots)
{
	for (uint64_t i = 0; i < slots && i < WHEEL_SLOTS; i++) {
		struct class_list *slot = &shaper->wheel[(shaper->next_slot + i) % WHEEL_SLOTS];

		while (!TAILQ_EMPTY(slot))
			move(TAILQ_FIRST(slot), &shaper->round);
	}
}

static void turn_wheel(struct vlan_shaper *shaper, uint64_t now)
{
	const uint64_t end = now / shaper->slot_ticks + 1;

	if (now == WEFT_FLUSH_TIME) {
		wake(shaper, WHEEL_SLOTS);
	} else if (end > shaper->next_slot) {
		wake(shaper, end - shaper->next_slot);
		shaper->next_slot = end;
	}
}

/* Lets the first class of the round send within its deficit, its tokens and the port's budget. */
static unsigned serve(struct vlan_shaper *shaper, struct weft_vlan_class *class,
		      struct weft_qdisc_packet *packets, unsigned room,
		      struct weft_tx_budget *budget, uint64_t now,
		      const struct weft_tx_counters *counters)
{
	const struct weft_tx_counters own = counters_of(class, counters);
	const struct weft_token_rate *rate = &class->rates.backlogged;
	const bool shaped = class->qdisc && now != WEFT_FLUSH_TIME;
	const int64_t tokens =
		shaped ? weft_whole_tokens(weft_token_bucket_level(&class->bucket, rate, now))
		       : WEFT_NO_LIMIT;
	const int64_t turn = RTE_MIN(class->deficit, budget->bytes);
	const int64_t allowed = RTE_MIN(turn, tokens);
	const unsigned before = class->queue->backlog;
	struct weft_tx_budget left = {allowed, budget->wire_bytes};
	const unsigned count = class->queue->dequeue(class->queue, packets, room, &left, now, &own);
	const int64_t spent = allowed - left.bytes;

	*budget = (struct weft_tx_budget){budget->bytes - spent, left.wire_bytes};
	class->deficit -= spent;
	if (shaped && count) {
		weft_token_bucket_charge(&class->bucket, rate, now, spent);
		weft_count(&own.vlan->packets, count);
	}
	if (class->queue->backlog && spent >= tokens) {
		throttle(shaper, class);
	} else if (class->queue->backlog && class->deficit <= 0) {
		class->deficit += QUANTUM;
		move(class, &shaper->round);
	}
	update_backlog(shaper, class, before);
	return count;
}

static unsigned shaper_dequeue(struct weft_discipline *self, struct weft_qdisc_packet *packets,
			       unsigned room, struct weft_tx_budget *budget, uint64_t now,
			       const struct weft_tx_counters *counters)
{
	struct vlan_shaper *shaper = (struct vlan_shaper *)self;
	unsigned count = 0;

	turn_wheel(shaper, now);
	while (count < room && weft_budget_allows(budget) && !TAILQ_EMPTY(&shaper->round))
		count += serve(shaper, TAILQ_FIRST(&shaper->round), packets + count, room - count,
			       budget, now, counters);
	self->throttled = TAILQ_EMPTY(&shaper->round);
	return count;
}

static void shaper_destroy(struct weft_discipline *self)
{
	struct vlan_shaper *shaper = (struct vlan_shaper *)self;

	for (unsigned vlan = 0; vlan < WEFT_VLAN_IDS; vlan++)
		weft_vlan_class_destroy(shaper->classes[vlan]);
	shaper->others.queue->destroy(shaper->others.queue);
	free(shaper->pool);
	free(shaper);
}

struct weft_discipline *weft_vlan_shaper_create(struct weft_discipline *others,
						uint64_t ticks_per_second)
{
	struct vlan_shaper *shaper = weft_zalloc(sizeof(*shaper));

	if (!shaper) {
		others->destroy(others);
		return NULL;
	}
	shaper->base = (struct weft_discipline){shaper_enqueue, shaper_dequeue, shaper_shed,
						shaper_destroy};
	shaper->ticks_per_second = ticks_per_second;
	shaper->slot_ticks = ticks_per_second / SLOTS_PER_SECOND ?: 1;
	shaper->others.queue = others;
	TAILQ_INIT(&shaper->round);
	for (unsigned slot = 0; slot < WHEEL_SLOTS; slot++)
		TAILQ_INIT(&shaper->wheel[slot]);
	shaper->pool = weft_slot_pool_create(WEFT_VLAN_SHARED_LIMIT);
	if (shaper->pool)
		return &shaper->base;
	shaper_destroy(&shaper->base);
	return NULL;
}

struct weft_vlan_class *weft_vlan_class_create(struct weft_discipline *self,
					       struct weft_vlan_qdisc *qdisc)
{
	const struct vlan_shaper *shaper = (struct vlan_shaper *)self;
	const struct weft_qdisc_config config = weft_vlan_qdisc_effective(&qdisc->config);
	struct weft_vlan_class *class = weft_zalloc(sizeof(*class));

	if (!class)
		return NULL;
	class->qdisc = qdisc;
	class->deficit = QUANTUM;
	weft_token_bucket_fill(&class->bucket);
	class->rates = weft_shaper_rates(config.rate, shaper->ticks_per_second);
	class->queue = weft_fq_codel_create(&config, shaper->ticks_per_second, shaper->pool);
	if (class->queue)
		return class;
	free(class);
	return NULL;
}

void weft_vlan_class_destroy(struct weft_vlan_class *class)
{
	if (class)
		class->queue->destroy(class->queue);
	free(class);
}

struct weft_vlan_class *weft_vlan_shaper_replace(struct weft_discipline *self, unsigned vlan,
						 struct weft_vlan_class *class, bool discard,
						 uint64_t now,
						 const struct weft_tx_counters *counters)
{
	struct vlan_shaper *shaper = (struct vlan_shaper *)self;
	struct weft_vlan_class *old = shaper->classes[vlan];
	struct weft_qdisc_packet packets[WEFT_QDISC_BURST];

	shaper->classes[vlan] = class;
	while (old && old->queue->backlog) {
		const unsigned before = old->queue->backlog;
		const unsigned count = weft_discipline_flush(old->queue, packets, counters);

		update_backlog(shaper, old, before);
		if (!discard)
			shaper_enqueue(self, packets, count, now, counters);
		for (unsigned i = 0; i < count && discard; i++)
			weft_qdisc_drop(counters, &packets[i].mbuf, 1, WEFT_DROP_QDISC_FLUSHED);
	}
	return old;
}
