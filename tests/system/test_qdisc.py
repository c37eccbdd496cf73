# SPDX-License-Identifier: BSD-3-Clause
"""Qdiscs and policers on a running router."""

import itertools
import time

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from harness import LINKS, CommandFailed, Lab, wait_for

A, B = LINKS[:2]
CONFIG = "neighbor announce off\n" + A.config(static=True) + B.config(static=True)
EF, ECT0, CE = 46 << 2, 2, 3


def frames(numbers, size=1000, tos=0, port=1000, version=4):
    """UDP frames from A's host to B's, each ending in its number."""
    header = (IP(src=A.host4, dst=B.host4, tos=tos) if version == 4
              else IPv6(src=A.host6, dst=B.host6, tc=tos))
    head = Ether(src=A.host_mac, dst=A.router_mac) / header / UDP(sport=port, dport=9)
    template = bytes(head / bytes(size - len(head)))
    return [template[:-4] + number.to_bytes(4, "big") for number in numbers]


def number_of(frame):
    return int.from_bytes(frame[-4:], "big")


class Bench:
    def __init__(self, lab, **options):
        self.router = lab.router(CONFIG, **options)
        self.left, self.right = lab.tap(A.tap), lab.tap(B.tap)
        self.ctl = self.router.ctl

    def qdisc(self):
        return self.router.json(f"qdisc show {B.port}")[0]

    def receive(self, count):
        return [self.right.expect(bool) for _ in range(count)]

    def configured(self):
        return [line for line in self.ctl("config show").splitlines()
                if line.startswith(("qdisc", "police"))]


@pytest.fixture(scope="module")
def shared_bench():
    with Lab() as lab:
        yield Bench(lab, workers=2)


@pytest.fixture
def bench(shared_bench):
    yield shared_bench
    for line in shared_bench.configured():
        shared_bench.ctl(line.replace(" set ", " del "))
    assert shared_bench.configured() == []
    wait_for(lambda: shared_bench.router.wait_balanced()["totals"]["held"] == 0)
    shared_bench.right.drain()


@pytest.mark.parametrize("given, shown", [
    ("qdisc set p1 fifo limit 64", None),
    ("qdisc set p1 prio rate 2.5Gbit speed 10gbit", "qdisc set p1 prio rate 2500mbit speed 10gbit"),
    ("qdisc set p1 fq_codel rate 1544kbit limit 100 target 1500us interval 1s flows 64 "
     "quantum 300 noecn", None),
    ("police set p0 rate 10mbit", None),
    ("police set p0 burst 65536 rate 1gbit", "police set p0 rate 1gbit burst 64k"),
])
def test_settings_come_back_as_commands(bench, given, shown):
    bench.ctl(given)
    assert bench.configured() == [shown or given]


@pytest.mark.parametrize("command, cause", [
    ("qdisc set p9 fifo", "p9"),
    ("qdisc set p1 red", "fq_codel"),
    ("qdisc set p1 fifo rate 100", "100mbit"),
    ("qdisc set p1 fifo rate 10mbps", "100mbit"),
    ("qdisc set p1 fifo rate 0mbit", "from 1bit"),
    ("qdisc set p1 fifo rate 99999999999999999999gbit", "to 1tbit"),
    ("qdisc set p1 fifo rate 1kbit", "32kbit"),
    ("qdisc set p1 fifo limit 2000000", "1048576"),
    ("qdisc set p1 prio limit 1000000", "no room for .* buffers"),
    ("qdisc set p1 fifo target 5ms", "target"),
    ("qdisc set p1 fq_codel target 50ms interval 10ms", "exceeds the interval"),
    ("qdisc set p1 fq_codel quantum 1", "from 64"),
    ("police set p0 burst 64k", "rate"),
    ("police set p0 rate 1mbit burst 100", "at least 1518"),
    ("police del p1", "no policer"),
])
def test_a_mistake_is_named_and_changes_nothing(bench, command, cause):
    settings = ["qdisc set p1 prio limit 10", "police set p0 rate 1gbit"]
    for line in settings:
        bench.ctl(line)
    with pytest.raises(CommandFailed, match=cause):
        bench.ctl(command)
    assert bench.configured() == settings


def test_a_rate_is_not_exceeded_and_strands_nothing(bench):
    bench.ctl("qdisc set p1 fifo rate 4mbit")
    start = time.monotonic()
    bench.left.send(*frames(range(101)))
    assert list(map(number_of, bench.receive(101))) == list(range(101))
    assert time.monotonic() - start > 0.19  # a slow machine only adds to it
    assert bench.qdisc()["mode"] == "scheduled"


def test_overflow_is_counted(bench):
    before, dropped = bench.qdisc(), bench.router.drops().get("qdisc-full", 0)
    bench.ctl("qdisc set p1 fifo rate 1mbit limit 10")
    with bench.router.paused():
        bench.left.send(*frames(range(200)))

    def added(field):
        return bench.qdisc()[field] - before[field]

    wait_for(lambda: added("packets") + added("drop_full") >= 200)
    assert 0 < added("drop_full") == bench.router.drops()["qdisc-full"] - dropped


@pytest.mark.parametrize("qdisc, options", [("prio", {"tos": EF}), ("fq_codel", {"port": 2000})])
def test_a_backlog_is_passed(bench, qdisc, options):
    bench.ctl(f"qdisc set p1 {qdisc} rate 100kbit"
              + (" flows 65536 target 9s interval 9s" if qdisc == "fq_codel" else ""))
    bench.left.send(*frames(range(500)))
    wait_for(lambda: bench.qdisc()["backlog"] > 250)
    bench.left.send(*frames([1000], size=100, **options))
    assert len(bench.right.until(lambda frame: number_of(frame) == 1000)) < 400


@pytest.mark.parametrize("version", [4, 6])
def test_fq_codel_marks_what_it_can_and_drops_the_rest(bench, version):
    before = bench.qdisc()
    bench.ctl("qdisc set p1 fq_codel rate 8mbit target 1ms interval 10ms")
    with bench.router.paused():
        bench.left.send(*frames(range(200), tos=ECT0, version=version))
    headers = [Ether(frame).payload for frame in bench.receive(200)]
    marked = [header for header in headers if (header.tos if version == 4 else header.tc) == CE]
    assert 0 < len(marked) == bench.qdisc()["marked"] - before["marked"]
    assert bench.qdisc()["drop_codel"] == before["drop_codel"]

    with bench.router.paused():
        bench.left.send(*frames(range(200), version=version))
    wait_for(lambda: bench.qdisc()["drop_codel"] > before["drop_codel"])


def test_replacement_under_traffic_loses_and_reorders_nothing(bench):
    qdiscs = ["fifo rate 100kbit", "prio rate 100kbit", "fifo limit 500",
              "fq_codel rate 100kbit target 9s interval 9s", "fifo rate 1mbit", "fifo"]
    numbers = itertools.count()
    for qdisc in qdiscs * 3:
        bench.left.send(*frames(itertools.islice(numbers, 12)))
        bench.ctl(f"qdisc set p1 {qdisc}")
    assert list(map(number_of, bench.receive(216))) == list(range(216))


def test_the_default_bypasses_and_counts_by_worker(bench):
    before = bench.qdisc()["packets"]
    for number in range(20):
        bench.left.send(*frames([number]))
        bench.receive(1)
    wait_for(lambda: bench.qdisc()["packets"] >= before + 20)
    qdisc = bench.qdisc()
    assert sum(worker["packets"] for worker in qdisc["workers"]) == qdisc["packets"]
    assert [worker["lcore"] for worker in qdisc["workers"]] == [0, 1]
    assert qdisc["mode"] == "shared" or 1 < qdisc["bypassed"] <= qdisc["packets"]


def test_a_policer_passes_its_burst(bench):
    dropped = bench.router.drops().get("policed", 0)
    bench.ctl("police set p0 rate 1kbit burst 90000")  # a frame more every 8 s
    bench.left.send(*frames(range(100)))

    def counts():
        policer = bench.router.json("police show")[0]
        return policer["passed"] + policer["dropped"] == 100 and policer

    policer = wait_for(counts)
    assert 90 <= policer["passed"] < 100
    assert list(map(number_of, bench.receive(90))) == list(range(90))
    wait_for(lambda: bench.router.drops().get("policed", 0) == dropped + policer["dropped"])


def test_settings_outlive_a_restart_but_not_the_port(lab):
    settings = ["qdisc set p1 fq_codel rate 32kbit", "police set p1 rate 1mbit"]
    router = lab.router(CONFIG + "\n".join(settings) + "\n")
    lab.tap(A.tap).send(*frames(range(300)))
    wait_for(lambda: router.json("qdisc show p1")[0]["backlog"] > 100)
    router.ctl("port set p1 queues 2")
    assert router.drops()["qdisc-flushed"] > 0
    assert set(settings) <= set(router.ctl("config show").splitlines())
    router.ctl("port del p1")
    router.ctl(f"port add p1 {B.device}")
    assert router.json("qdisc show p1")[0]["qdisc"] == "fifo"
    assert router.json("police show") == []


def test_a_limit_beyond_the_pool_starves_no_port(lab):
    bench = Bench(lab)
    bench.ctl("qdisc set p1 fifo rate 32kbit limit 30000")
    bench.router.wait_for_output("buffer pool")
    flood = frames(range(900), size=100)

    def overflowing():
        bench.left.send(*flood)
        return bench.qdisc()["drop_full"]

    wait_for(overflowing)
    assert bench.qdisc()["backlog"] < 30000
    reply = (Ether(src=B.host_mac, dst=B.router_mac) / IP(src=B.host4, dst=A.host4) / UDP()
             / (12345).to_bytes(40, "big"))
    bench.right.send(reply)
    bench.left.expect(lambda frame: number_of(frame) == 12345)
