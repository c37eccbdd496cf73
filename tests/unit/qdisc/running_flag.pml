/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The running flag of lib/qdisc/backlog.c, with workers as in lib/qdisc/sender.c. A worker that
 * owns no backlog may go away for ever; one that does must retry, or else have it abandoned.
 * A change of configuration may borrow the flag meanwhile, and drains nothing.
 * The model checks that there is one drainer, that it commits what it peeked, and that no packet
 * is left.
 *
 * Each of these macros breaks the protocol, and the check must then fail:
 * NO_SECOND_LOOK, NO_OWNER, NO_EXCHANGE, NO_LOOK_ON_ABANDON and NO_RETRY_AFTER_BORROWER.
 */
#define WORKERS 3
#define PACKETS 3 /* The workers send this many between them. */
#define PASSES 2
#define NOBODY WORKERS

bool running, borrowed;
byte drainer = NOBODY;
byte prod_head, prod_tail, cons_tail, enqueuing; /* The ring never wraps here. */

byte made, inside, gone;
byte configuring; /* The engine's lock keeps abandoning and borrowing apart. */

/* With relaxed tail sync, the last of the producers that overlap moves the tail for them all. */
inline enqueue() {
	atomic { prod_head++; enqueuing++ }
	atomic { enqueuing--; prod_tail = (enqueuing -> prod_tail : prod_head) }
}

inline win_flag() {
#ifdef NO_EXCHANGE
	won = !running;
	running = running || won;
#else
	atomic { won = !running; lost_to_borrower = borrowed; running = true }
#endif
	if
	:: won -> atomic { drainer = _pid; inside++; assert(inside == 1) }
	:: else
	fi
}

inline release_flag() {
	atomic { inside--; running = false }
#ifdef NO_SECOND_LOOK
	more = false
#else
	more = prod_tail != cons_tail
#endif
}

/* The device takes all that was peeked, or any part of it. */
inline send_from_ring() {
	atomic { first = cons_tail; last = prod_tail }
	atomic {
		select(next : first .. last);
		assert(cons_tail == first);
		cons_tail = next;
		blocked = next != last;
		first = 0; next = 0; last = 0
	}
}

inline drain() {
	pass = 0;
	do
	:: pass == PASSES -> owned = true; break
	:: else ->
		win_flag();
		if
#ifdef NO_RETRY_AFTER_BORROWER
		:: !won -> owned = false; break
#else
		:: !won -> owned = lost_to_borrower; break
#endif
		:: else
		fi;
		send_from_ring();
		release_flag();
		if
		:: blocked || !more -> owned = blocked; break
		:: else -> pass++
		fi
	od;
#ifdef NO_OWNER
	owned = false;
#endif
	atomic { pass = 0; won = false; blocked = false; more = false; lost_to_borrower = false }
}

inline abandon() {
	if
	:: drainer == _pid || drainer == NOBODY ->
		do
		:: win_flag();
			if
			:: !won -> break
			:: else
			fi;
			last = prod_tail;
			atomic { cons_tail = last; last = 0 }
			release_flag();
#ifdef NO_LOOK_ON_ABANDON
			more = false;
#endif
			if
			:: !more -> break
			:: else
			fi
		od
	:: else
	fi
}

active [WORKERS] proctype worker() {
	byte pass, first, next, last;
	bool owned, won, blocked, more, lost_to_borrower;

	do
	:: atomic { made < PACKETS -> made++ } enqueue(); drain()
	:: owned -> drain()
	:: atomic { owned && !borrowed -> configuring++ }
		/* As in weft_sched_leave(), a worker retries once more before it gives up. */
		drain();
		if
		:: owned -> abandon()
		:: else
		fi;
		configuring--;
		break
	:: !owned -> break
	od;
	atomic {
		gone++;
		assert(gone < WORKERS || cons_tail == prod_head)
	}
}

active proctype borrower() {
	atomic { !running && !configuring -> running = true; borrowed = true; inside++; assert(inside == 1) }
	atomic { inside--; running = false; borrowed = false }
}
