"""Sends the cases to a router, and knows without a clock when it has finished with them."""

import itertools
import random
import time

from scapy.layers.inet import ICMP, UDP

from harness import DEADLINE

from .cases import CASES, ip4
from .judge import datagram, is_announcement, outcome
from .plan import ROUTER4

SEEDS = range(3)
MARK = b"end of exchange "


class Tester:
    """
    A transport has two methods. send(frames) delivers frames to p0, as one burst if it can.
    receive() returns the (port, frame) pairs that have left since; it may wait, and return none.
    """

    __test__ = False

    def __init__(self, transport):
        self.transport = transport
        self._marks = (MARK + b"%08d" % n for n in itertools.count())
        self._alone = {}

    def _flush(self):
        """Sends a sentinel out of each port, and returns what left until both had."""
        mark = next(self._marks)
        self.transport.send([bytes(ip4() / UDP(sport=4000, dport=4001) / mark)])
        self.transport.send([bytes(ip4(dst=ROUTER4[0]) / ICMP() / mark)])
        sent, silent, deadline = [], {0, 1}, time.monotonic() + DEADLINE
        while silent:
            assert time.monotonic() < deadline, f"no sentinel left by ports {silent}"
            for port, frame in self.transport.receive():
                if mark in frame:
                    silent.discard(port)
                elif not is_announcement(frame):
                    sent.append((port, frame))
        return sent

    def exchange(self, frames):
        """The (port, frame) pairs that `frames` cause."""
        self.transport.send(frames)
        # An answer may trail a sentinel of its own poll round, but not one of a later round.
        return self._flush() + self._flush()

    def _sent_alone(self, case):
        if case.name not in self._alone:
            self._alone[case.name] = self.exchange([case.frame])
        return self._alone[case.name]

    def check_case(self, case):
        assert outcome(case.frame, self._sent_alone(case)) in case.allowed, case.name

    def check_shuffle(self, seed, cases=CASES):
        """In full batches, packets must leave as they did alone, and in order."""
        cases = random.Random(seed).sample(cases, len(cases))
        alone = [pair for case in cases for pair in self._sent_alone(case)]
        together = self.exchange([case.frame for case in cases])
        assert _onward(together) == _onward(alone)


def _onward(sent):
    return [datagram(frame) for port, frame in sent if port == 1]
