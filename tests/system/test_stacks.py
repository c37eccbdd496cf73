"""Filters, policers, captures, counters and the mirror, at each level of a stack of interfaces."""

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from harness import LINKS, CommandFailed, Lab, ip, wait_for
from harness.frames import carries, has, udp
from harness.mirror import address_twin, settle

# The way from the host on p0 to the tunnel. Answers go the other way.
STACK = "p0", "bond0", "v7", "br0"
NEAR, UNDER, OTHER = LINKS[:3]


@pytest.fixture(scope="module")
def stack():
    with Lab() as lab:
        router = lab.router(f"""
            port add p0 {NEAR.device} mac {NEAR.router_mac}
            {UNDER.config(static=True)}
            neighbor announce off
            bond add bond0 mode balance
            interface set p0 master bond0
            vlan add v7 dev bond0 id 7
            bridge add br0
            interface set v7 master br0
            vxlan add vx id 1 local {UNDER.router4} remote {UNDER.host4} mac {NEAR.router_mac}
            address add {NEAR.router4}/24 dev br0
            neighbor add {NEAR.host4} lladdr {NEAR.host_mac} dev br0
            route add 100.64.0.0/24 lladdr {UNDER.host_mac} dev vx
        """)
        taps = lab.tap(NEAR.tap), lab.tap(UNDER.tap)
        wait_for(lambda: all(row["link"] for row in router.json("interface show")), "the links")
        yield router, *taps


def crossing(stack, payloads):
    """Sends each payload there and back, from its own port number. Returns those that return."""
    _, near, under = stack
    for sport, payload in enumerate((*payloads, b"last")):
        near.send(udp(NEAR, "100.64.0.9", payload.ljust(18), 5000 + sport, vlan=7))
    for got in under.until(carries(b"last")):
        inner = udp(NEAR, NEAR.host4, got[-18:], Ether(got[50:])[UDP].sport, src="100.64.0.9")
        outer = udp(UNDER, UNDER.router4, got[42:50] + bytes(inner))
        outer[UDP].dport = 4789
        under.send(outer)
    return [got[-18:].strip() for got in near.until(carries(b"last"))[:-1]]


def test_fragments_cross_in_order_and_meet_the_filters(stack):
    router, near, under = stack
    inner = udp(NEAR, NEAR.host4, bytes(1300), src="100.64.0.9")
    big, last = (udp(UNDER, UNDER.router4, b"\x08\0\0\0\0\0\1\0" + bytes(each))
                 for each in (inner, udp(NEAR, NEAR.host4, b"last", src="100.64.0.8")))
    big[UDP].dport = last[UDP].dport = 4789
    router.ctl("interface set br0 mtu 600")
    with router.paused():
        under.send(big, last)
    assert [Ether(got).frag for got in near.until(carries(b"last"))] == [0, 72, 144, 0]
    for dev in STACK:
        router.ctl(f"filter add {dev} drop out src 100.64.0.9/32")
        under.send(big, last)
        assert len(near.until(carries(b"last"))) == 1
        router.ctl(f"filter flush {dev}")
    router.ctl("interface set br0 mtu default")


@pytest.mark.parametrize("direction", ("", "out"))
@pytest.mark.parametrize("dev", (*STACK, "vx"))
def test_a_filter_holds(stack, dev, direction):
    stack[0].ctl(f"filter add {dev} drop {direction} proto udp sport 5000")
    assert crossing(stack, [b"stopped", b"passed"]) == [b"passed"]
    stack[0].ctl(f"filter flush {dev}")


@pytest.mark.parametrize("dev", (*STACK[1:], "vx"))
def test_counters_and_a_capture_see_both_ways(stack, dev):
    router, path = stack[0], stack[0].folder / f"{dev}.pcapng"
    before = router.json(f"interface show {dev}")[0]
    router.ctl(f"capture add {path} dev {dev} rx tx")
    assert crossing(stack, [b"one"]) == [b"one"]
    router.ctl("capture del")
    after = router.json(f"interface show {dev}")[0]
    assert [after[key] - before[key] for key in ("rx_packets", "tx_packets")] == [2, 2]
    assert [frame[UDP].sport for frame in rdpcap(str(path))] == [5000, 5001] * 2


@pytest.mark.parametrize("dev", (*STACK[1:], "vx"))
def test_a_policer_counts(stack, dev):
    stack[0].ctl(f"police set {dev} rate 1gbit")
    crossing(stack, [b"one"])
    assert stack[0].json(f"police show {dev}")[0]["passed"] == 2
    stack[0].ctl(f"police del {dev}")


def test_linux_speaks_through_twins_of_a_bond_a_tunnel_and_a_bridge(lab):
    router = lab.router(f"""
        port add p1 {UNDER.device} mac {UNDER.router_mac}
        bond add bond0 mode active-backup
        interface set p1 master bond0
        vxlan add routed id 1 local {UNDER.router4} remote {UNDER.host4}
        vxlan add bridged id 2 local {UNDER.router4} remote {UNDER.host4}
        bridge add br0
        interface set bridged master br0
        mirror add bond0
        mirror add routed
        mirror add br0
    """)
    peer = lab.host(UNDER)
    address_twin(UNDER, "bond0")
    for vni, twin in (1, "routed"), (2, "br0"):
        ip(f"address add 100.64.{vni}.1/24 dev {twin}")
        peer.ip(f"link add vx{vni} up type vxlan id {vni} remote {UNDER.router4} dstport 4789\n"
                f"address add 100.64.{vni}.9/24 dev vx{vni}")
    settle(router)
    for address in UNDER.router4, "100.64.1.1", "100.64.2.1":
        peer.ping(address)
        peer.transfer(lab.net, address, 1 << 16)


@pytest.mark.parametrize("direction", ("", "out"))
@pytest.mark.parametrize("dev", STACK[:3])
def test_a_rule_sees_the_tag_at_each_level_that_has_it(stack, dev, direction):
    router = stack[0]
    for vlan, number in (7, 5000), (0, 5001), (8, 5002):
        router.ctl(f"filter add {dev} drop {direction} vlan {vlan} proto udp sport {number}")
    assert crossing(stack, [b"its", b"none", b"other"]) == [b"none", b"other"]
    router.ctl(f"filter flush {dev}")


@pytest.mark.parametrize("command", ("filter add {} drop", "police set {} rate 1mbit",
                                     "capture add {path} dev {}"))
def test_what_would_see_no_packet_is_refused(lab, command):
    router = lab.router("vrf add red\n")
    for dev in "lo", "red":
        with pytest.raises(CommandFailed, match=f"no packet crosses {dev}"):
            router.ctl(command.format(dev, path=lab.folder / "capture"))


def bridged_to_tunnel(lab, more=""):
    """Bridges p0, p2 and a tunnel. Returns the router, and the taps of the two ports."""
    router = lab.router(
        UNDER.config(static=True) + "neighbor announce off\nbridge add br0\n"
        f"port add p0 {NEAR.device}\nport add p2 {OTHER.device}\n"
        f"vxlan add vx id 1 local {UNDER.router4} remote {UNDER.host4}\n"
        + "".join(f"interface set {dev} master br0\n" for dev in ("p0", "p2", "vx")) + more)
    near, _, other = (lab.tap(link.tap) for link in (NEAR, UNDER, OTHER))
    wait_for(lambda: all(row["link"] for row in router.json("interface show")), "the links")
    return router, near, other


def switched(payload, vlan=None):
    frame = udp(NEAR, "100.64.0.9", payload, vlan=vlan)
    frame.dst, frame[IP].flags = OTHER.host_mac, "DF"
    return frame


@pytest.mark.parametrize("rule", ("p0 drop", "p2 drop out"))
def test_a_rule_sees_the_tag_of_a_bridged_frame(lab, rule):
    _, near, other = bridged_to_tunnel(lab, f"filter add {rule} vlan 7\n")
    near.send(switched(b"frame 7", 7), switched(b"frame 8", 8))
    assert b"frame 8" in other.expect(carries(b"frame"))


def test_a_tunnels_error_teaches_the_bridge_nothing(lab):
    router, near, other = bridged_to_tunnel(lab)
    near.send(switched(bytes(1472)))
    assert Ether(near.expect(has(ICMP))).src == OTHER.host_mac
    near.send(switched(b"small"))
    other.expect(carries(b"small"))
    assert OTHER.host_mac not in router.ctl("fdb show dev br0")


def test_icmp_rate_limits_a_tunnels_errors(lab):
    router, near, _ = bridged_to_tunnel(lab, "icmp rate 0\n")
    near.send(switched(b"first".ljust(1472)))
    wait_for(lambda: router.drops().get("too-big"))
    router.ctl("icmp rate 10")
    near.send(switched(b"second".ljust(1472)))
    assert b"second" in near.expect(has(ICMP))
