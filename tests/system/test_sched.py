"""The scheduler's commands, on a router between taps."""

import os
from pathlib import Path

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from harness import LINKS, CommandFailed, eal_options, program, run, wait_for
from test_nics import Rig, every_pmd, packet

A, B = LINKS[:2]
PORTS = A.config("queues 2", static=True) + B.config(static=True)


def datagram(sport=1000, dport=9):
    return bytes(Ether(src=A.host_mac, dst=A.router_mac) / IP(src=A.host4, dst=B.host4)
                 / UDP(sport=sport, dport=dport))


class Bench:
    def __init__(self, lab, config="", ports=PORTS, **options):
        self.router = lab.router(ports + config, **{"workers": 2, **options})
        self.ctl, self.json = self.router.ctl, self.router.json
        self.left, self.right = lab.tap(A.tap), lab.tap(B.tap)

    def forward(self, *frames):
        self.left.send(*frames)
        for _ in frames:
            self.right.expect(lambda frame: frame[12:14] == b"\x08\x00" and frame[23] == 17)

    def queues(self, key, port="p0"):
        return [queue[key] for queue in self.json("queue show") if queue["port"] == port]

    def workers(self, key):
        return [worker[key] for worker in self.json("worker show")]

    def spread(self, *frames):
        """How many of the frames each of p0's queues got."""
        before = self.queues("packets")
        self.forward(*frames)
        return [now - then for now, then in zip(self.queues("packets"), before)]


FLOWS = [datagram(sport) for sport in range(1000, 1064)]


def test_queues_spread_and_follow_pins_and_workers(lab):
    bench = Bench(lab, "sched set rebalance off\n")
    assert sorted(bench.workers("queues")) == [1, 2]
    for queue in 0, 1:
        bench.ctl(f"queue pin p0 {queue} lcore 1")
    assert bench.queues("lcore") == [1, 1] and bench.queues("lcore", "p1") == [0]
    assert bench.queues("reason") == ["pinned"] * 2
    assert "pinned" in bench.ctl("sched show")
    bench.forward(*FLOWS)

    bench.ctl("worker del 1")
    assert bench.queues("lcore") == [0, 0] and bench.workers("state") == ["polling", "disabled"]
    bench.forward(*FLOWS)
    with pytest.raises(CommandFailed, match="no worker would be left"):
        bench.ctl("worker del 0")
    bench.ctl("worker add 1")
    assert bench.queues("lcore") == [1, 1]
    bench.forward(*FLOWS)


def test_cpu_packs_and_sleeps_and_wakes(lab):
    bench = Bench(lab)
    assert bench.workers("state") == ["polling"] * 2
    for port in "p0", "p1":
        bench.ctl(f"policy set {port} cpu")
    assert sorted(bench.workers("state")) == ["idle", "napping"]
    for frame in FLOWS[:4]:
        sleeps = sum(bench.workers("sleeps"))
        wait_for(lambda: sum(bench.workers("sleeps")) > sleeps + 2, "the worker to sleep")
        bench.forward(frame)
    bench.ctl("policy set p0 bulk")
    assert bench.workers("state") == ["polling"] * 2
    bench.forward(*FLOWS)


def test_latency_gets_a_core_of_its_own(lab):
    bench = Bench(lab, "policy set p1 latency\n")
    [own] = bench.queues("lcore", "p1")
    assert bench.queues("lcore") == [1 - own] * 2
    assert bench.queues("policy", "p1") == ["latency"]
    bench.forward(*FLOWS)


def test_the_narrowest_policy_wins(lab):
    bench = Bench(lab, "policy set p0 latency\npolicy set lcore 0 cpu\n", workers=1,
                  ports=A.config(static=True) + B.config(static=True))
    assert bench.queues("policy") == ["cpu"]
    bench.ctl("policy add latency flow proto udp")
    bench.ctl("policy add bulk flow proto udp dport 7")

    def settles_on(policy, frame):
        wait_for(lambda: bench.forward(frame) or bench.queues("policy") == [policy], policy)

    settles_on("latency", datagram(dport=9))
    settles_on("bulk", datagram(dport=7))
    wait_for(lambda: bench.queues("policy") == ["cpu"], "the flows to be forgotten")


@pytest.mark.parametrize("policy, overtakes", [("mix", True), ("bulk", False)])
def test_a_latency_flow_passes_the_backlog(lab, policy, overtakes):
    bench = Bench(lab, f"policy set p1 {policy}\npolicy add latency flow proto udp dport 7\n"
                  "qdisc set p1 fifo rate 1mbit\n", workers=1,
                  ports=A.config(static=True) + B.config(static=True))
    bulk, urgent = datagram() + bytes(500), datagram(dport=7)
    with bench.router.paused():
        bench.left.send(*[bulk] * 50, urgent)
    frames = bench.right.until(lambda frame: frame[34:38] == urgent[34:38])
    passed = 50 - sum(frame[34:38] == bulk[34:38] for frame in frames)
    assert (passed > 0) == overtakes


@every_pmd
def test_mix_splits_off_a_queue_for_what_the_nic_matches(lab, pmd):
    rig = Rig(lab, pmd, ("queues 3", ""), "policy set p0 mix\n")
    others = [packet(1000 + n) for n in range(48)]
    exact = f"src {A.host4} dst {B.host4} proto udp sport 5000 dport 7"

    def policies():
        return [queue["policy"] for queue in rig.router.json("queue show")[:3]]

    def assert_whole():
        wait_for(lambda: policies() == ["bulk"] * 3, "every queue to be bulk")
        assert set(rig.forward(*others)) == {0, 1, 2}

    rig.router.ctl("policy add latency flow proto tcp dport 1-1023")
    assert_whole()
    rig.router.ctl(f"policy add latency flow {exact}")
    assert [flow["offloaded"] for flow in rig.router.json("policy show")["flows"]] == [[], ["p0"]]
    assert policies() == ["bulk", "bulk", "latency"]
    assert rig.forward(packet(5000)) == [2] and set(rig.forward(*others)) == {0, 1}
    rig.router.ctl("policy set p0 bulk")
    assert_whole()


def test_a_flow_is_steered_to_a_queue_or_an_lcore(lab):
    bench = Bench(lab, "queue pin p0 0 lcore 0\nqueue pin p0 1 lcore 1\n")
    assert all(bench.spread(*FLOWS))
    bench.ctl("steer add p0 proto udp dport 9 queue 1")
    assert bench.spread(*FLOWS) == [0, 64]
    bench.ctl("steer del p0 proto udp dport 9")

    bench.ctl("steer add p0 proto udp dport 9 lcore 0")
    assert bench.spread(*FLOWS) == [64, 0]
    bench.ctl("queue pin p0 1 lcore 0")
    assert bench.spread(*FLOWS) == [64, 0]
    bench.ctl("queue pin p0 0 lcore 1")
    assert bench.spread(*FLOWS) == [0, 64]
    assert [(flow["lcore"], flow["queue"]) for flow in bench.json("steer show")] == [(0, 1)]


def test_ports_and_queue_counts_change_while_running(lab):
    bench = Bench(lab, "policy set p0 latency\nsteer add p0 dport 7 queue 1\n")
    for count in 4, 1, 3:
        bench.ctl(f"port set p0 queues {count}")
        assert bench.queues("policy") == ["latency"] * count
        assert all(bench.spread(*FLOWS))
    assert bench.spread(datagram(dport=7)) == [0, 1, 0]
    assert bench.router.output.count("no RX queue 1, so 'dport 7' is not steered") == 1

    bench.ctl("queue pin p0 2 lcore 0")
    with pytest.raises(CommandFailed, match="pin on queue 2"):
        bench.ctl("port set p0 queues 2")
    assert len(bench.spread(*FLOWS)) == 3

    bench.ctl(f"port add p2 {LINKS[2].device}")
    bench.ctl("queue pin p2 0 lcore 1")
    bench.ctl("policy set p2 cpu")
    bench.ctl("port del p2")
    bench.ctl(f"port add p2 {LINKS[2].device}")
    assert bench.queues("policy", "p2") == ["bulk"] and bench.queues("reason", "p2") != ["pinned"]
    bench.forward(*FLOWS)


def test_a_worker_is_pinned_again(lab):
    cpus = os.sched_getaffinity(0)
    router = lab.router(PORTS, eal=[*eal_options()[:-1], f"0@{max(cpus)}"])
    [worker] = router.json("worker show")
    assert worker["cpu"] == max(cpus)
    assert Path(f"/sys/devices/system/cpu/cpu{worker['cpu']}/node{worker['numa_node']}").exists()
    os.sched_setaffinity(router.pid, cpus)
    wait_for(lambda: os.sched_getaffinity(router.pid) == {max(cpus)}, "the pinning to return")


SETTINGS = ["sched set rebalance off", "sched set age 500", "worker del 1",
            "queue pin p0 1 lcore 0", "policy set p0 mix", "policy set lcore 0 cpu",
            "policy add latency flow proto udp dport 5060", "steer add p0 dscp 46 lcore 0"]


def test_settings_are_shown_and_mistakes_change_nothing(lab):
    router = lab.router(PORTS + "\n".join(SETTINGS), workers=2)
    config = router.ctl("config show")
    assert set(SETTINGS) <= set(config.splitlines())
    assert router.json("policy show") == {
        "ports": [{"port": "p0", "policy": "mix"}, {"port": "p1", "policy": "bulk"}],
        "lcores": [{"lcore": 0, "policy": "cpu"}],
        "flows": [{"match": "proto udp dport 5060", "policy": "latency", "offloaded": []}]}
    for command, complaint in [
        ("policy set p9 cpu", "p9"),
        ("policy set p0 fast", "latency"),
        ("policy set lcore 0 mix", "mix"),
        ("policy set lcore 7 cpu", "use one of 0,1"),
        ("policy add cpu flow", "expected a match"),
        ("policy add cpu flow dport 5060 proto udp", "has a policy"),
        ("policy del flow dport 1", "has no policy"),
        ("queue pin p0 2 lcore 0", "needs 3 RX queues"),
        ("queue pin p0 0 lcore 5000", "no lcore 5000"),
        ("queue unpin p0 0", "not pinned"),
        ("steer add p0 dport 1", "queue"),
        ("steer add p0 dport 1 queue 2", "no RX queue 2"),
        ("steer add p0 dscp 46 queue 0", "already steers"),
        ("steer del p1 dscp 46", "does not steer"),
        ("sched set pinned-only on", "before the start"),
        ("worker add 9", "lcore 9 has no worker"),
    ]:
        with pytest.raises(CommandFailed, match=complaint):
            router.ctl(command)
    assert router.ctl("config show") == config


@pytest.mark.parametrize("line", ["policy add cpu flow dport {}", "steer add p0 dport {} queue 0"])
def test_the_caps_are_stated(lab, line):
    path = lab.folder / "many.conf"
    path.write_text(f"port add p0 {A.device}\n"
                    + "".join(line.format(n) + "\n" for n in range(1, 258)))
    result = run([program("weft-l3fwd"), "--check", "-f", path], check=False)
    assert result.returncode and "many.conf:258: " in result.stderr and "256" in result.stderr


@pytest.mark.parametrize("line, culprit", [
    ("queue pin p0 0 lcore 3", "queue 0 of port p0"),
    ("steer add p0 dport 7 lcore 3", "port p0 steers 'dport 7'"),
])
def test_a_missing_lcore_stops_the_start(lab, line, culprit):
    result = run([program("weft-l3fwd"), *eal_options(), "--", "-e", f"port add p0 {A.device}",
                  "-e", line], check=False, env={"RUNTIME_DIRECTORY": lab.folder})
    assert result.returncode and f"{culprit}: lcore 3 has no worker" in result.stderr
