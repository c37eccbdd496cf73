"""Clearing the statistics, and the cycle counts of stages."""

import re

from scapy.layers.inet import UDP
from scapy.layers.l2 import ARP

from harness import wait_for
from harness.crossing import B, Crossing, ip_packet
from harness.frames import has


def counters(router):
    return dict(re.findall(r"^(weft_\w+_total\S*) (\d+)$", router.ctl("metrics dump"), re.M))


def test_a_clear_starts_the_counts_again_but_not_the_metrics(lab):
    way = Crossing(lab, "route add blackhole 198.19.0.0/16\n")
    router, lost = way.router, ip_packet(dst="198.19.0.1") / UDP()
    way.arrivals(lost, lost)
    router.wait_balanced()
    before = counters(router)
    router.ctl("stats clear")
    assert counters(router) == before and before["weft_received_packets_total"] == "3"
    assert not any(router.stats()["totals"].values()) and router.stats()["workers"] == 1
    assert "blackhole" not in router.ctl("stats show")
    way.arrivals(lost)
    assert router.wait_balanced()["ports"]["p0"]["rx_packets"] == 2
    assert router.drops() == {"blackhole": 1}
    assert sum(reason["packets"] for reason in router.json("stats drops")) == 1
    assert router.json("stats show absolute")["drops"]["blackhole"] == 3


def test_the_totals_balance_after_a_clear_with_a_packet_held(lab):
    way = Crossing(lab, "neighbor timers retransmit 3600000\n")
    way.near.send(ip_packet(dst="198.18.1.7") / UDP() / b"held")
    way.far.expect(has(ARP))  # The request too counts as held, until a worker takes it.
    way.router.wait_balanced()
    way.router.ctl("stats clear")
    assert way.router.wait_balanced()["totals"]["held"] == 1
    way.router.ctl(f"neighbor add 198.18.1.7 lladdr {B.host_mac} dev p1")
    way.far.expect(lambda frame: b"held" in frame)
    assert way.router.wait_balanced()["totals"]["held"] == 0


def test_the_totals_balance_after_a_clear_under_traffic(lab):
    router = lab.router("port add p0 net_null0\n")
    wait_for(lambda: router.stats()["totals"]["received"])
    router.ctl("stats clear")
    router.ctl("port del p0")
    router.wait_balanced()
    router.ctl("port add p0 net_null0")
    earlier = wait_for(lambda: router.json("stats show absolute")["ports"]["p0"]["rx_packets"])
    assert router.stats()["ports"]["p0"]["rx_packets"] >= earlier  # The new port counts from 0.
    router.ctl("port del p0")


def test_cycles_are_shown_only_with_enough_samples(lab):
    way = Crossing(lab)
    way.arrivals()
    assert {stage["cycles_per_packet"] for stage in way.router.json("stage show")} == {0.0}
    assert {line.split()[-1] for line in way.router.ctl("stage show").splitlines()[1:]} == {"-"}
    way.router.ctl("port add busy net_null0")
    wait_for(lambda: re.search(r"^eth-input .* \d+\.\d\d$", way.router.ctl("stage show"), re.M))
    way.router.ctl("port del busy")
