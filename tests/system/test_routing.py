"""VLANs, multipath routes, several workers and the ICMP rate, in raw frames."""

import collections
import select
import time

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.inet6 import ICMPv6ND_NA, ICMPv6ND_NS, ICMPv6TimeExceeded, IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether

from harness import LINKS, ip, wait_for
from harness.frames import carries, has, packet, udp

A, B, C, TEN, TWENTY = LINKS[:5]  # the last two lend their addresses to VLANs
FAR = {4: "198.19.0.1", 6: "2001:2:0:99::1"}
both_families = pytest.mark.parametrize("version", [4, 6])


def numbered(tag, flow, number=0):
    return b"%s %03d %03d" % (tag, flow, number)


def collect(taps, tag, count):
    """The (tap name, flow, number) of `count` numbered frames, in their order on each tap."""
    found = []

    def complete():
        select.select(taps, [], [], 0.1)
        found.extend((tap.name, *map(int, frame.split(tag)[1][:8].split()))
                     for tap in taps for frame in tap.drain() if tag in frame)
        return len(found) >= count

    wait_for(complete, f"{count} frames of {tag}")
    return found


@pytest.fixture
def vlans(lab):
    router = lab.router("neighbor announce off\n" + A.config(static=True) + B.config(static=True)
                        + f"vlan add {TEN.port} dev p0 id 10\n" + TEN.addresses() + TEN.neighbors()
                        + f"vlan add {TWENTY.port} dev p0 id 20\n" + TWENTY.addresses()
                        + TWENTY.neighbors())
    return router, lab.tap(A.tap), lab.tap(B.tap)


def vlan_of(frame):
    frame = Ether(frame)
    return frame[Dot1Q].vlan if Dot1Q in frame else None


@both_families
def test_routing_adds_changes_and_removes_tags(vlans, version):
    _, trunk, plain = vlans
    places = [(A, None, trunk), (TEN, 10, trunk), (TWENTY, 20, trunk), (B, None, plain)]
    for source, tag, tap in places:
        for target, target_tag, target_tap in places:
            if target is source:
                continue
            full_size = f"{source.port} to {target.port}".encode().ljust(1472 - 20 * (version == 6))
            tap.send(udp(B if tap is plain else A, target.host(version), full_size,
                         src=source.host(version), vlan=tag))
            frame = target_tap.expect(carries(full_size))
            assert (vlan_of(frame), Ether(frame).dst) == (target_tag, target.host_mac)
            assert len(frame) == 1514 + 4 * bool(target_tag)


def test_the_router_speaks_on_the_vlan_concerned(vlans):
    _, trunk, plain = vlans
    exchanges = [
        (trunk, Ether(src=TEN.host_mac, dst="ff:ff:ff:ff:ff:ff") / Dot1Q(vlan=10)
         / ARP(hwsrc=TEN.host_mac, psrc=TEN.host4, pdst=TEN.router4), ARP, 10),
        (trunk, packet(A, TEN.router6, TEN.host6, 255, vlan=10) / ICMPv6ND_NS(tgt=TEN.router6),
         ICMPv6ND_NA, 10),
        (trunk, packet(A, TWENTY.router4, TWENTY.host4, vlan=20) / ICMP(), ICMP, 20),
        (trunk, udp(A, B.host6, src=TWENTY.host6, hops=1, vlan=20), ICMPv6TimeExceeded, 20),
        (plain, udp(B, "198.18.3.77"), ARP, 10),
        (plain, udp(B, "2001:2:0:4::77"), ICMPv6ND_NS, 20),
    ]
    for tap, frame, answer, vlan in exchanges:
        trunk.drain()
        tap.send(frame)
        assert vlan_of(trunk.expect(has(answer))) == vlan, frame.summary()


def test_a_deleted_vlan_no_longer_receives(vlans):
    router, trunk, plain = vlans
    router.ctl(f"vlan del {TEN.port}")
    trunk.send(udp(A, B.host4, b"deleted", vlan=10), udp(A, B.host4, b"last"))
    assert not any(map(carries(b"deleted"), plain.until(carries(b"last"))))
    assert sum(router.wait_balanced()["drops"].values()) == 1


@both_families
@pytest.mark.parametrize("kill, revive", [
    (lambda router: ip("link set h1 down"), lambda router: ip("link set h1 up")),
    (lambda router: router.ctl("port set p1 down"), lambda router: router.ctl("port set p1 up")),
], ids=["link", "port"])
def test_multipath_spreads_flows_and_avoids_a_dead_link(lab, version, kill, revive):
    router = lab.router("".join(link.config(static=True) for link in (A, B, C))
                        + f"route add {FAR[version]} nexthop via {B.host(version)} "
                          f"nexthop via {C.host(version)}\n")
    a, b, c = (lab.tap(link.tap) for link in (A, B, C))

    def paths(tag, *taps):
        a.send(*(udp(A, FAR[version], numbered(tag, flow), sport=5000 + flow)
                 for flow in range(100)))
        return {flow: name for name, flow, _ in collect(taps, tag, 100)}

    def is_dead():
        return router.json(f"route get {FAR[version]}")["nexthops"][0].get("dead")

    before = paths(b"before", b, c)
    assert min(collections.Counter(before.values())[name] for name in ("h1", "h2")) >= 25
    assert paths(b"again", b, c) == before

    kill(router)
    wait_for(is_dead)
    assert set(paths(b"during", c).values()) == {"h2"}

    revive(router)
    wait_for(lambda: not is_dead())
    assert paths(b"after", b, c) == before


def test_flows_keep_their_order_across_workers(lab):
    lab.router(A.config("queues 4", static=True) + B.config("queues 4", static=True), workers=3)
    a, b = lab.tap(A.tap), lab.tap(B.tap)
    flows, rounds = range(32), range(5)
    a.send(*[bytes(udp(A, B.host(4 + flow % 2 * 2), numbered(b"ordered", flow, number),
                       sport=5000 + flow)) for number in rounds for flow in flows])
    arrived = collect([b], b"ordered", len(flows) * len(rounds))
    for flow in flows:
        assert [number for _, of, number in arrived if of == flow] == list(rounds)


@both_families
@pytest.mark.parametrize("rate", [0, 5])
def test_icmp_errors_are_rate_limited_but_echo_is_not(lab, version, rate):
    start = time.monotonic()
    router = lab.router(A.config(static=True) + B.config(static=True) + f"icmp rate {rate}\n")
    a = lab.tap(A.tap)
    a.send(*[bytes(udp(A, B.host(version), b"expired", hops=1))] * 900)
    wait_for(lambda: router.stats()["totals"]["received"] == 900)
    a.send(*(packet(A, A.router4) / ICMP() / numbered(b"echo", n) for n in range(50)))
    frames = a.until(carries(numbered(b"echo", 49)))
    assert sum(map(carries(b"echo"), frames)) == 50

    errors = [Ether(frame) for frame in frames if b"expired" in frame]
    assert min(rate, 1) <= len(errors) <= rate * (time.monotonic() - start + 1)
    assert all(error[IP if version == 4 else IPv6].src == A.router(version) for error in errors)


def test_a_dead_route_does_not_hide_a_live_one_from_route_load(lab):
    (lab.folder / "routes").write_text(f"{FAR[4]} via {C.host4} dev p2 metric 10 dead linkdown\n"
                                       f"{FAR[4]} via {B.host4} dev p1 metric 20\n")
    router = lab.router("".join(link.config(static=True) for link in (A, B, C)))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    router.ctl("port set p2 down")
    router.ctl(f"route load {lab.folder}/routes")
    near.send(udp(A, FAR[4], b"by the live route"))
    far.expect(carries(b"by the live route"))
