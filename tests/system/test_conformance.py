"""The same frames go to Weft, on both sets of primitives, and to Linux."""

import contextlib
import os
import select

import pytest
from scapy.layers.inet import ICMP, TCP
from scapy.layers.inet6 import ICMPv6PacketTooBig
from scapy.layers.l2 import ARP, Ether

from conformance import ADDRESSING, CASES, MTU, ROUTER_MAC, SEEDS, Tester
from conformance.cases import ip4, ip6, udp
from conformance.decisions import SETUPS, Setup, far4, far6, unnumbered
from conformance.judge import decision
from conformance.plan import ROUTER4
from harness import LINKS, Lab, ip, sysctl, wait_for

PLAIN = Setup("plain", ADDRESSING, [])


class Taps:
    def __init__(self, lab, gather):
        self.taps = [lab.tap(link.tap) for link in LINKS[:2]]
        self.gather = gather

    def send(self, frames):
        with self.gather() if len(frames) > 1 else contextlib.nullcontext():
            self.taps[0].send(*frames)

    def receive(self):
        select.select(self.taps, [], [], 1)
        return [(port, frame) for port, tap in enumerate(self.taps) for frame in tap.drain()]


def weft(lab, setup, args=()):
    ports = "".join(f"port add p{n} {LINKS[n].device} mac {ROUTER_MAC[n]} mtu {MTU[n]}\n"
                    for n in (0, 1))
    ports += f"port add p2 {LINKS[2].device}\n" * setup.dead_port
    router = lab.router(ports + setup.commands + setup.weft + "icmp rate 100000\n", args=args)
    if setup.dead_port:
        ip("link set h2 down")
        wait_for(lambda: "dead" in router.ctl("route show"), "p2's routes to die")
    assert not args or router.stats()["primitives"] == "portable"
    return Taps(lab, router.paused)


def linux(lab, setup):
    # A veth queues frames on the sender's CPU, so they keep their order only from one.
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    lab.callback(os.sched_setaffinity, 0, cpus)
    for name, value in (("ipv4/icmp_ratemask", 0), ("ipv6/icmp/ratemask", ""),
                        ("ipv4/conf/all/rp_filter", 0), ("ipv4/conf/default/rp_filter", 0),
                        ("ipv4/ip_forward", 1), ("ipv6/conf/all/forwarding", 1)):
        sysctl(name, value)
    for n, mtu in enumerate(MTU + (1500,) * setup.dead_port):
        ip(f"link add p{n} address {LINKS[n].router_mac} mtu {mtu} type veth peer name h{n}")
        sysctl(f"ipv6/conf/p{n}/accept_dad", 0)
        sysctl(f"ipv6/conf/p{n}/disable_ipv6", 0)
        ip(f"link set p{n} up")
    taps = Taps(lab, contextlib.nullcontext)
    for name, value in setup.sysctls.items():
        sysctl(name, value)
    ip(setup.commands)
    wait_for(lambda: all("inet6" in ip(f"address show dev {port} scope link -tentative")
                         and "inet6" not in ip(f"address show dev {port} tentative")
                         for port in ("p0", "p1")), "IPv6 to come up")
    return taps


@pytest.fixture(scope="module",
                params=["native", "portable",
                        pytest.param("linux", marks=[pytest.mark.slow, pytest.mark.once])])
def tester(request):
    with Lab() as lab:
        if request.param == "linux":
            yield Tester(linux(lab, PLAIN))
        else:
            yield Tester(weft(lab, PLAIN, ["--portable"] if request.param == "portable" else []))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_alone(tester, case):
    tester.check_case(case)


@pytest.mark.parametrize("seed", SEEDS)
def test_shuffled_into_full_batches(tester, seed):
    tester.check_shuffle(seed)


on_both = pytest.mark.parametrize("start", [weft, pytest.param(linux, marks=pytest.mark.once)])


@on_both
@pytest.mark.parametrize("setup", SETUPS, ids=lambda setup: setup.name)
def test_decisions(lab, start, setup):
    tester, wrong = Tester(start(lab, setup)), []
    for name, packet, *outcomes in setup.rows:
        frame, expected = bytes(packet), outcomes[-1 if start is linux else 0]
        if (result := decision(frame, tester.exchange([frame]))) != expected:
            wrong.append(f"{name}: {result}, expected {expected}")
    assert not wrong, "\n".join(wrong)


@on_both
def test_an_unnumbered_link_asks_from_the_loopback(lab, start):
    setup = unnumbered("lo")
    taps = start(lab, setup._replace(commands=f"{setup.commands}route add {far4(1)}/32 dev p1\n"))
    taps.send([ip4(dst=far4(1)) / udp()])
    request = taps.taps[1].expect(
        lambda frame: ARP in Ether(frame) and Ether(frame).pdst == far4(1))
    assert Ether(request).psrc == ROUTER4[0]


@on_both
def test_multipath_keeps_an_error_with_its_flow(lab, start):
    """Two servers share the addresses far4(1) and far6(1), and a router tells them of an MTU."""
    commands = ADDRESSING + "".join(
        f"neighbor add {net}{n} lladdr 02:00:00:00:0b:{n} dev p1\n" for n in (11, 12)
        for net in ("198.18.1.", "2001:2:0:1::")) + "".join(
        f"route add {server} nexthop via {net}11 nexthop via {net}12\n"
        for server, net in ((far4(1), "198.18.1."), (far6(1), "2001:2:0:1::")))
    tester = Tester(start(lab, Setup("multipath", commands, [])))

    def servers(packets):
        sent = tester.exchange([bytes(packet) for packet in packets])
        assert [port for port, _ in sent] == [1] * len(packets)
        return [frame[:6] for _, frame in sent]

    for header, far, too_big in ((ip4, far4, ICMP(type=3, code=4)),
                                 (ip6, far6, ICMPv6PacketTooBig())):
        flows = [(far(2 + n), 5000 + n) for n in range(32)]
        chosen = servers([header(src=client, dst=far(1)) / TCP(sport=port, dport=80)
                          for client, port in flows])
        assert len(set(chosen)) == 2
        assert chosen == servers([
            header(dst=far(1)) / too_big
            / (header(src=far(1), dst=client) / TCP(sport=80, dport=port)).payload
            for client, port in flows])
        # By default Linux hashes no ports, so one client reaches only one server.
        by_port = servers([header(dst=far(1)) / TCP(sport=port) for _, port in flows])
        assert len(set(by_port)) == (1 if start is linux else 2)
