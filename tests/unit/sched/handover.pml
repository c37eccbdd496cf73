/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hand-over of lib/sched/handover.c and the loop of lib/sched/worker.c, for spin: one queue
 * that is moved for ever between two workers, and each worker's own TX backlog. Memory is
 * sequentially consistent, and the drain never times out.
 *
 * Checked: one poller at a time, packets leave in order and none is skipped, and no worker sleeps
 * on a queue that it owns.
 * Each -DWITHOUT_* takes one step out, and must make a check fail.
 */
#define PACKETS 3

bool list[2]; /* whether the published list has the queue */
bool woken[2]; /* the eventfd */
bool online[2];
bool lagging[2]; /* online since before the grace period began */
chan backlog[2] = [PACKETS] of { byte };
byte pollers, received, sent;

active [2] proctype worker()
{
	bool mine;
	byte packet;

	online[_pid] = true;
	do
	:: mine = list[_pid];
		if
		:: mine ->
			atomic { pollers++; assert(pollers == 1) };
			if
			:: received < PACKETS -> packet = received; received++; backlog[_pid]!packet
			:: true /* the ring is empty */
			fi;
			pollers--
		:: else
		fi;

		/* The flush: the device takes any number. */
		do
		:: atomic { backlog[_pid]?packet -> assert(packet == sent); sent++; packet = 0 }
		:: break
		od;

		if
		:: !mine && len(backlog[_pid]) == 0 ->
			atomic { online[_pid] = false; lagging[_pid] = false };
end_asleep:		atomic { woken[_pid] -> woken[_pid] = false };
			online[_pid] = true
		:: else
		fi;
		lagging[_pid] = false /* quiescent */
	od
}

inline publish(to, value)
{
	list[to] = value;
#ifndef WITHOUT_WAKE
	woken[to] = true
#endif
}

active proctype control()
{
	bit owner;

	publish(owner, true);
	do
	:: publish(owner, false);
#ifndef WITHOUT_GRACE
		atomic { lagging[0] = online[0]; lagging[1] = online[1] };
		!lagging[0] && !lagging[1];
#endif
#ifndef WITHOUT_DRAIN
		len(backlog[owner]) == 0;
#endif
		owner = 1 - owner;
		publish(owner, true)
	:: break
	od;

	/* A worker that slept through its wake-up would leave this waiting: an invalid end state. */
	sent == PACKETS
}
