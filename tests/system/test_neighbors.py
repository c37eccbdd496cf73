"""ARP and neighbour discovery, against a host that the test plays frame by frame."""

import pytest
from scapy.layers.inet import ICMP
from scapy.layers.inet6 import (ICMPv6DestUnreach, ICMPv6ND_NA, ICMPv6ND_NS, ICMPv6NDOptDstLLAddr,
                                ICMPv6NDOptSrcLLAddr, IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment)
from scapy.layers.l2 import ARP, Ether

from harness import LINKS, wait_for
from harness.frames import carries, has, packet, udp

A, B = LINKS[:2]
NEVER = 3600000
OTHER_MAC = "02:00:00:00:0b:02"


class Scene:
    """A's host is known to the router, and sends to B's, which is not."""

    def __init__(self, lab, version, retransmit=NEVER):
        self.version, self.target = version, B.host(version)
        self.router = lab.router(
            "neighbor announce off\n" + A.config(static=True) + B.config()
            + f"neighbor timers reachable {NEVER} retransmit {retransmit} stale {NEVER}\n")
        self.a, self.b = lab.tap(A.tap), lab.tap(B.tap)

    def send(self, *payloads):
        self.a.send(*(udp(A, self.target, payload) for payload in payloads))

    def is_solicitation(self, frame):
        frame = Ether(frame)
        if ARP in frame:
            return frame[ARP].op == 1 and frame.pdst == self.target
        return ICMPv6ND_NS in frame and frame.tgt == self.target

    def solicitation(self):
        return Ether(self.b.expect(self.is_solicitation))

    def answer(self, mac=B.host_mac):
        if self.version == 4:
            self.b.send(Ether(src=mac, dst=B.router_mac) / ARP(
                op=2, hwsrc=mac, psrc=B.host4, hwdst=B.router_mac, pdst=B.router4))
        else:
            self.b.send(packet(B, B.router6, hops=255) / ICMPv6ND_NA(tgt=B.host6, R=0, S=1, O=1)
                        / ICMPv6NDOptDstLLAddr(lladdr=mac))

    def resolve(self):
        self.send(b"first")
        self.solicitation()
        self.answer()
        self.b.expect(carries(b"first"))

    def entry(self):
        entries = self.router.json("neighbor show dev p1")
        return next((entry for entry in entries if entry["address"] == self.target), {})

    def converse_until_reachable(self):
        """With short timers any one answer may come too late, so this keeps trying."""
        def is_reachable():
            self.send(b"again")
            self.answer()
            return self.entry().get("state") == "reachable"

        wait_for(is_reachable)
        self.send(b"at last")
        self.b.expect(carries(b"at last"))


@pytest.fixture(params=[4, 6])
def scene(lab, request):
    return lambda **timers: Scene(lab, request.param, **timers)


def test_packets_wait_for_the_answer_and_leave_in_order(scene):
    s = scene()
    s.send(b"held 0", b"held 1", b"held 2")
    request = s.solicitation()
    if s.version == 4:
        assert (request.dst, request.psrc, request.hwsrc) == \
            ("ff:ff:ff:ff:ff:ff", B.router4, B.router_mac)
    else:
        assert (request.dst, request[IPv6].dst, request.hlim) == \
            ("33:33:ff:00:00:09", "ff02::1:ff00:9", 255)
        assert request[ICMPv6NDOptSrcLLAddr].lladdr == B.router_mac
    wait_for(lambda: s.router.stats()["totals"]["held"] == 3)
    assert s.entry()["state"] == "incomplete"

    s.answer()
    frames = [Ether(frame) for frame in s.b.until(carries(b"held 2"))]
    assert [frame.load for frame in frames] == [b"held 0", b"held 1", b"held 2"]
    for frame in frames:
        assert (frame.src, frame.dst) == (B.router_mac, B.host_mac)
        assert (frame.ttl if s.version == 4 else frame.hlim) == 63
    assert s.entry()["state"] == "reachable"


def test_the_hold_queue_is_capped(scene):
    s = scene()
    s.a.send(*[bytes(udp(A, s.target, b"flood"))] * 500)
    wait_for(lambda: sum(s.router.stats()["totals"][n] for n in ("held", "dropped")) == 500)
    assert 0 < s.router.stats()["totals"]["held"] < 500


def test_a_silent_host_is_asked_again_and_reported(scene):
    s = scene(retransmit=50)
    s.send(b"anyone?")
    error = Ether(s.a.expect(has(ICMP, ICMPv6DestUnreach)))
    assert (error.payload.payload.type, error.code) == ((3, 1) if s.version == 4 else (1, 3))
    assert b"anyone?" in bytes(error)
    for _ in range(3):
        s.solicitation()
    wait_for(lambda: not s.entry(), "the router to give up")
    assert s.router.wait_balanced()["totals"]["held"] == 0


def test_a_failed_host_can_come_back(scene):
    s = scene(retransmit=50)
    s.send(b"anyone?")
    s.a.expect(has(ICMP, ICMPv6DestUnreach))
    s.converse_until_reachable()


def test_an_unused_entry_ages_out(scene):
    s = scene()
    s.resolve()
    s.router.ctl("neighbor timers reachable 1 retransmit 50 stale 50")
    wait_for(lambda: not s.entry(), "the entry to go")
    assert not s.b.drain()


def test_a_stale_entry_is_used_and_then_probed(scene):
    s = scene()
    s.resolve()
    s.router.ctl("neighbor timers reachable 1 retransmit 50")
    wait_for(lambda: s.entry()["state"] == "stale")
    s.router.ctl(f"neighbor timers reachable {NEVER}")
    s.send(b"meanwhile")
    frames = s.b.until(carries(b"meanwhile"))
    probe = next((Ether(f) for f in frames if s.is_solicitation(f)), None) or s.solicitation()
    assert probe.dst == B.host_mac
    s.converse_until_reachable()


def test_a_host_that_falls_silent_is_given_up(scene):
    s = scene()
    s.resolve()
    s.router.ctl("neighbor timers reachable 1 retransmit 50")

    def is_reported():
        s.send(b"still there?")
        return any(map(has(ICMP, ICMPv6DestUnreach), s.a.drain()))

    wait_for(is_reported)


def test_a_new_mac_address_is_followed_unless_the_entry_is_permanent(scene):
    s = scene()
    s.resolve()
    s.answer(OTHER_MAC)
    wait_for(lambda: s.entry()["lladdr"] == OTHER_MAC)
    s.send(b"moved")
    assert Ether(s.b.expect(carries(b"moved"))).dst == OTHER_MAC

    s.router.ctl(f"neighbor replace {s.target} lladdr {B.host_mac} dev p1")
    s.answer(OTHER_MAC)
    # Answers are handled in order, so once this host is learnt that one has been seen.
    s.b.send(Ether(src=OTHER_MAC, dst=B.router_mac)
             / ARP(hwsrc=OTHER_MAC, psrc="198.18.1.33", pdst=B.router4))
    wait_for(lambda: "198.18.1.33" in s.router.ctl("neighbor show"))
    s.send(b"fixed")
    assert Ether(s.b.expect(carries(b"fixed"))).dst == B.host_mac


def test_a_solicitation_with_a_fragment_header_is_ignored(lab):
    router = lab.router("neighbor announce off\n" + B.config())
    tap = lab.tap(B.tap)
    question = ICMPv6ND_NS(tgt=B.router6) / ICMPv6NDOptSrcLLAddr(lladdr=B.host_mac)
    tap.send(packet(B, B.router6, hops=255) / IPv6ExtHdrFragment() / question)
    wait_for(lambda: router.drops().get("nd-malformed") == 1)
    tap.send(packet(B, B.router6, hops=255) / IPv6ExtHdrDestOpt() / question)
    tap.expect(has(ICMPv6ND_NA))
