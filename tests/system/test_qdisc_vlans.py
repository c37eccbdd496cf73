# SPDX-License-Identifier: BSD-3-Clause
"""Shapers and policers for the VLANs of a trunk, on a running router."""

import time

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether

from harness import LINKS, CommandFailed, Lab, wait_for

A, B = LINKS[:2]
RED, BLUE = 10, 20


def customer(name, vlan):
    return [f"vlan add {name} dev p1 id {vlan}", f"address add 100.64.{vlan}.1/24 dev {name}",
            f"neighbor add 100.64.{vlan}.2 lladdr {B.host_mac} dev {name}"]


def numbered(head, numbers):
    template = bytes(head / bytes(1000 - len(head)))
    return [template[:-4] + number.to_bytes(4, "big") for number in numbers]


def to_customer(vlan, numbers):
    return numbered(Ether(src=A.host_mac, dst=A.router_mac)
                    / IP(src=A.host4, dst=f"100.64.{vlan}.2") / UDP(sport=9, dport=9), numbers)


def from_customer(vlan, numbers):
    return numbered(Ether(src=B.host_mac, dst=B.router_mac) / Dot1Q(vlan=vlan)
                    / IP(src=f"100.64.{vlan}.2", dst=A.host4) / UDP(sport=9, dport=9), numbers)


def receive(tap, count):
    """Returns the numbers of the next forwarded frames."""
    return [int.from_bytes(tap.expect(lambda frame: len(frame) > 900)[-4:], "big")
            for _ in range(count)]


class Trunk:
    def __init__(self, lab):
        self.router = lab.router("neighbor announce off\n" + A.config(static=True)
                                 + B.config(static=True), workers=2)
        self.uplink, self.customers = lab.tap(A.tap), lab.tap(B.tap)
        self.ctl, self.json = self.router.ctl, self.router.json

    def configured(self):
        return [line for line in self.ctl("config show").splitlines()
                if line.startswith(("qdisc", "police"))]


@pytest.fixture(scope="module")
def shared_trunk():
    with Lab() as lab:
        yield Trunk(lab)


@pytest.fixture
def trunk(shared_trunk):
    for line in customer("red", RED) + customer("blue", BLUE):
        shared_trunk.ctl(line)
    yield shared_trunk
    for line in ("vlan del red", "vlan del blue", "qdisc del p1"):
        shared_trunk.ctl(line)
    assert shared_trunk.configured() == []
    assert shared_trunk.json("qdisc show p1")[0]["mode"] != "scheduled"
    wait_for(lambda: shared_trunk.router.wait_balanced()["totals"]["held"] == 0)
    shared_trunk.customers.drain()
    shared_trunk.uplink.drain()


def test_a_slow_customer_holds_up_no_other(trunk):
    trunk.ctl("qdisc set red fq_codel rate 32kbit target 9s interval 9s")
    trunk.ctl("qdisc set blue fq_codel rate 4mbit target 9s interval 9s")
    trunk.uplink.send(*to_customer(RED, range(1000, 1300)))
    wait_for(lambda: trunk.json("qdisc show red")[0]["backlog"] > 150)

    start = time.monotonic()
    trunk.uplink.send(*to_customer(BLUE, range(101)))
    frames = trunk.customers.until(lambda frame: frame[-4:] == (100).to_bytes(4, "big"))
    assert time.monotonic() - start > 0.19  # A slow machine only adds to the time.
    assert len(frames) < 250

    # A worker counts frames after the device has taken them.
    wait_for(lambda: trunk.json("qdisc show blue")[0].items()
             >= {"packets": 101, "backlog": 0}.items(), "blue's frames to be counted")
    red, blue = (trunk.json(f"qdisc show {name}")[0] for name in ("red", "blue"))
    assert (blue["parent"], blue["rate"]) == ("p1", 4000000)
    assert red["backlog"] > 100
    assert 'weft_qdisc_sent_packets_total{port="blue"} 101\n' in trunk.ctl("metrics dump")


def test_the_rate_of_the_port_holds_above_those_of_its_vlans(trunk):
    trunk.ctl("qdisc set red fq_codel rate 1gbit target 9s interval 9s")
    trunk.ctl("qdisc set p1 fifo rate 4mbit")
    start = time.monotonic()
    trunk.uplink.send(*to_customer(RED, range(101)))
    assert receive(trunk.customers, 101) == list(range(101))
    assert time.monotonic() - start > 0.19


def test_a_backlog_survives_changes_but_not_its_vlan(trunk):
    trunk.ctl("qdisc set red fq_codel rate 32kbit target 9s interval 9s")
    trunk.uplink.send(*to_customer(RED, range(200)))
    wait_for(lambda: trunk.json("qdisc show red")[0]["backlog"] > 100)
    for line in ("qdisc set red fq_codel rate 64kbit target 9s interval 9s", "qdisc set p1 prio",
                 "qdisc del red"):
        trunk.ctl(line)
    assert receive(trunk.customers, 200) == list(range(200))

    flushed = trunk.router.drops().get("qdisc-flushed", 0)
    trunk.ctl("qdisc set red fq_codel rate 32kbit")
    trunk.uplink.send(*to_customer(RED, range(200)))
    wait_for(lambda: trunk.json("qdisc show red")[0]["backlog"] > 150)
    trunk.ctl("vlan del red")
    assert trunk.router.drops()["qdisc-flushed"] > flushed + 50
    trunk.ctl(f"vlan add red dev p1 id {RED}")
    assert trunk.configured() == ["qdisc set p1 prio"]


@pytest.mark.parametrize("command, cause", [
    ("qdisc set red prio rate 1mbit", "fq_codel with a rate"),
    ("qdisc set red fq_codel", "fq_codel with a rate"),
    ("qdisc set red fq_codel rate 1kbit", "32kbit"),
    ("qdisc set red fq_codel rate 1mbit speed 1gbit", "give it to the port"),
    ("qdisc set red fq_codel rate 1mbit limit 10241", "share 10240"),
    ("qdisc set lo fq_codel rate 1mbit", "only a port or a VLAN"),
    ("qdisc show blue", "no qdisc"),
    ("police del blue", "no policer"),
    ("police set red rate 1mbit burst 100", "at least 1518"),
    ("port set p1 mtu 9000", "burst of 2048 bytes on red"),
])
def test_a_mistake_is_named_and_changes_nothing(trunk, command, cause):
    settings = ["qdisc set red fq_codel rate 5mbit flows 16", "police set red rate 1gbit burst 2k"]
    for line in settings:
        trunk.ctl(line)
    with pytest.raises(CommandFailed, match=cause):
        trunk.ctl(command)
    assert trunk.configured() == settings


def test_each_vlan_has_its_own_policer(trunk):
    # At this rate, one more frame would pass every 8 s.
    trunk.ctl("police set red rate 1kbit burst 10000")
    trunk.ctl("police set blue rate 1kbit burst 30000")
    pairs = zip(from_customer(RED, range(50)), from_customer(BLUE, range(50)))
    with trunk.router.paused():
        trunk.customers.send(*(frame for pair in pairs for frame in pair))

    def counts():
        rows = trunk.json("police show")
        return all(row["passed"] + row["dropped"] == 50 for row in rows) and rows

    passed = {row["port"]: row["passed"] for row in wait_for(counts)}
    assert 10 <= passed["red"] < 15 and 30 <= passed["blue"] < 35
    assert len(receive(trunk.uplink, 40)) == 40


def test_a_thousand_shaped_vlans_come_back_from_the_saved_configuration(lab):
    shapers = [f"qdisc set v{n} fq_codel rate {n + 32}kbit" for n in range(1, 968)]
    shapers += [f"qdisc set v{n} fq_codel rate {n}mbit" for n in range(968, 1000)]
    shapers += ["qdisc set v1000 fq_codel rate 1gbit"]
    vlans = [f"vlan add v{n} dev p1 id {n}" for n in range(1, 1001)]
    router = lab.router(B.config() + "\n".join(vlans + shapers) + "\n")
    saved = router.ctl("config show").splitlines()
    assert [line for line in saved if line.startswith(("vlan", "qdisc"))] == vlans + shapers
    router.ctl("port set p1 queues 2")
    assert len(router.json("qdisc show")) == 1001
    router.ctl("port del p1")
    assert router.json("qdisc show") == []
