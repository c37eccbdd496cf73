"""NAT and the firewall beside the router's own traffic, and across a leaked route."""

import socket

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Ether

from harness import LINKS, CommandFailed, ip, wait_for
from harness.frames import carries, has, packet
from harness.mirror import mirrored_router
from harness.process import DEADLINE

A, B = LINKS[:2]


def test_a_mapping_does_not_take_the_answers_to_linux(lab):
    mirrored_router(lab, B, config=A.config(static=True) + "nat add masquerade dev p1\n")
    ip(f"neighbor add {B.host4} lladdr {B.host_mac} dev p1")
    inside, outside = lab.tap(A.tap), lab.tap(B.tap)
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.settimeout(DEADLINE)
        resolver.bind((B.router4, 5000))
        resolver.sendto(b"question", (B.host4, 53))
        outside.expect(carries(b"question"))
        wait_for(lambda: inside.send(packet(A, B.host4) / UDP(sport=5000, dport=123) / b"time")
                 or any(map(carries(b"time"), outside.drain())))
        for port, payload in (53, b"name"), (123, b"noon"):
            outside.send(packet(B, B.router4) / UDP(sport=port, dport=5000) / payload)
        assert resolver.recv(100) == b"name"
        assert not any(map(carries(b"name"), inside.until(carries(b"noon"))))


def test_ping_refuses_a_source_from_a_pool(lab):
    router = lab.router(B.config(static=True) + "nat add snat dev p1 to 198.19.2.0/25\n")
    with pytest.raises(CommandFailed, match="198.19.2.1 is not an address of the router"):
        router.ctl(f"ping {B.host4} source 198.19.2.1 count 1")


def leaking(lab, more):
    router = lab.router(
        "neighbor announce off\nvrf add red\n"
        f"port add p0 {A.device} mac {A.router_mac}\ninterface set p0 master red\n"
        + A.addresses() + A.neighbors() + B.config(static=True)
        + f"route add default via {B.host4} dev p1 vrf red\n"
        "route add 198.18.0.0/24 dev p0\nfilter add p0 drop state invalid\n"
        "filter add p1 accept state established,related\n"
        "filter add p1 accept proto tcp dport 80\nfilter add p1 drop\n" + more)
    return router, lab.tap(A.tap), lab.tap(B.tap)


@pytest.mark.parametrize("nat", [False, True])
def test_firewalls_on_both_sides_of_a_leak_see_both_directions(lab, nat):
    public = B.router4 if nat else A.host4
    router, inside, outside = leaking(lab, nat * (
        f"nat add masquerade dev p1\nnat add dnat dev p1 proto tcp dport 80 to {A.host4}\n"))
    inside.send(packet(A, B.host4) / UDP(sport=5000, dport=6000) / b"question")
    assert Ether(outside.expect(carries(b"question")))[IP].src == public
    outside.send(packet(B, public) / UDP(sport=6000, dport=5000) / b"answer",
                 packet(B, public) / TCP(sport=900, dport=80, seq=1))
    inside.expect(carries(b"answer"))
    inside.expect(has(TCP))
    inside.send(packet(A, B.host4) / TCP(sport=80, dport=900, seq=9, ack=2, flags="SA"))
    assert Ether(outside.expect(has(TCP)))[IP].src == public
    assert sorted(row["state"] for row in router.json("conntrack show")) == [
        "established", "established", "syn-received", "syn-received"]


def test_a_packet_that_is_dropped_beyond_a_leak_makes_no_connection(lab):
    router, inside, outside = leaking(lab, "filter add p1 drop out proto udp dport 6000\n")
    inside.send(packet(A, B.host4) / UDP(sport=5000, dport=6000),
                packet(A, B.host4) / UDP(sport=5000, dport=7) / b"last")
    outside.expect(carries(b"last"))
    for port, entries in (7, 2), (6000, 0):
        assert len(router.json(f"conntrack show proto udp dport {port}")) == entries
