"""The filter commands, under real frames."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from scapy.layers.inet import ICMP, TCP, UDP, IPOption_NOP, fragment
from scapy.layers.inet6 import IPv6ExtHdrDestOpt, IPv6ExtHdrFragment
from scapy.layers.l2 import Dot1Q, Ether

from harness import CommandFailed, Lab
from harness.crossing import A, B, Crossing, ip_packet


@pytest.fixture(scope="module")
def shared():
    with Lab() as lab:
        yield Crossing(lab, "vlan add v7 dev p0 id 7\naddress add 198.19.7.1/24 dev v7\n")


@pytest.fixture
def way(shared):
    yield shared
    shared.router.ctl("filter flush p0")


def udp(port, version=4):
    return ip_packet(version) / UDP(sport=1024, dport=port)


def rules(way, *members):
    return [tuple(rule[member] for member in members) for rule in way.router.json("filter show")]


def test_priority_then_arrival_decides_and_rules_count(way):
    way.router.ctl("filter add p0 drop proto udp dport 50-60")
    way.router.ctl("filter add p0 accept dport 55")
    way.router.ctl(f"filter add p0 accept dst {B.host6} dport 53 priority 5")
    before = way.router.drops().get("filter", 0)
    assert [way.passes(udp(port, version)) for version in (4, 6) for port in (49, 53, 55, 61)] \
        == [True, False, False, True, True, True, False, True]
    assert way.passes(ip_packet() / TCP(dport=55))
    assert rules(way, "priority", "action", "packets", "bytes") == [
        (5, "accept", 1, 62), (1000, "drop", 3, 42 + 42 + 62), (1000, "accept", 1, 54)]
    assert way.router.drops()["filter"] == before + 3

    way.router.ctl("filter del p0 drop dport 50-60 proto 17")
    assert way.passes(udp(53))
    assert "filter add p0 accept dst 2001:2:0:1::9/128 dport 53 priority 5\n" \
        "filter add p0 accept dport 55\n" in way.router.ctl("config show")


def test_no_disguise_gets_past_a_port_rule(way):
    def disguises(port):
        header = TCP(dport=port)
        return [
            Ether(src=A.host_mac, dst=A.router_mac) / Dot1Q(vlan=7) / ip_packet().payload / header,
            ip_packet(options=[IPOption_NOP()] * 8) / header,
            ip_packet(6) / IPv6ExtHdrDestOpt() / IPv6ExtHdrFragment(m=1) / header / bytes(4),
            fragment(ip_packet() / header / bytes(100), 24)[0],
        ]

    evasive = [*fragment(ip_packet() / TCP(dport=22), 8)[:2],
               ip_packet(6) / IPv6ExtHdrFragment(m=1) / IPv6ExtHdrDestOpt(nh=6)]
    assert len(way.arrivals(*disguises(22), *evasive)) == 7
    way.router.ctl("filter add p0 drop proto tcp dport 22")
    assert way.arrivals(*disguises(22), *evasive) == []
    assert way.router.drops()["filter-evasive"] == 3
    assert len(way.arrivals(*disguises(23))) == 4
    assert way.passes(ip_packet(proto=6, frag=3) / TCP(dport=22))
    assert way.passes(ip_packet() / ICMP())


def test_load_is_all_or_nothing(way, tmp_path):
    path = tmp_path / "rules"
    lines = ["# mixed", "accept dport 1005", "filter add p0 drop ip6 priority 3",
             *(f"@{A.host4}/{32 - n % 9}\t0.0.0.0/0\t0 : 65535\t{n} : {n}\t0x11/0xFF\t0x0/0x0"
               for n in range(1000, 3000))]
    way.router.ctl("filter add p0 drop dport 99")
    for mistake, message in (("drop dport 70000", "70000"), ("filter add p1 drop", "for p1"),
                             ("@198.18.0.0/24 0.0.0.0/0", "ClassBench")):
        path.write_text("\n".join([*lines, mistake, ""]))
        with pytest.raises(CommandFailed, match=f"rules:2004: .*{message}"):
            way.router.ctl(f"filter load p0 {path}")
        assert rules(way, "match") == [("dport 99",)]

    path.write_text("\n".join(lines))
    for _ in range(2):
        way.router.ctl(f"filter load p0 {path}")
        assert len(rules(way)) == 2003
    assert [way.passes(udp(port)) for port in (99, 999, 1000, 1005, 2999, 3000)] \
        == [False, True, False, True, False, True]
    way.router.ctl(f"filter replace p0 {path}")
    assert way.passes(udp(99)) and not way.passes(udp(1000))


@pytest.mark.parametrize("command, message", [
    ("filter add p9 drop", "p9"),
    ("filter add p0 deny", "drop or accept"),
    ("filter add p0 drop dprot 53", "did you mean 'dport'"),
    ("filter add p0 drop dport 9", "already has"),
    ("filter del p0 accept dport 9", "no such rule"),
    ("filter del p0 drop dport 9 priority 1", "no such rule"),
    ("filter load p0 /nonexistent", "nonexistent"),
])
def test_mistakes_change_nothing(way, command, message):
    way.router.ctl("filter add p0 drop dport 9")
    with pytest.raises(CommandFailed, match=message):
        way.router.ctl(command)
    assert rules(way, "match") == [("dport 9",)]


def test_rules_go_with_their_port(way):
    for _ in range(2):
        way.router.ctl("port add spare net_null0,no-rx=1")
        way.router.ctl("filter add spare drop")
        way.router.ctl("port del spare")
    assert rules(way) == []


def test_a_lasting_rule_holds_while_others_change(way, tmp_path):
    path = tmp_path / "rules"
    path.write_text("drop dport 53\n"
                    + "".join(f"drop src 198.19.0.0/{n}\n" for n in range(16, 33)))
    way.router.ctl("filter add p0 drop dport 53")
    (tmp_path / "changes").write_text(40 * (
        f"filter add p0 drop dport 54\nfilter load p0 {path}\nfilter replace p0 {path}\n"
        + "".join(f"filter del p0 drop src 198.19.0.0/{n}\n" for n in range(24, 33))))
    frames = [bytes(udp(port, version) / (b"%d" % port * 9))
              for port in (53, 55) for version in (4, 6)] * 16
    with ThreadPoolExecutor() as pool:
        changes = pool.submit(way.router.weftctl, "-f", tmp_path / "changes")
        while not changes.done():
            way.near.send(*frames)
            for _ in range(len(frames) // 2):
                assert way.far.expect(lambda frame: frame[-2:] in (b"53", b"55"))[-2:] == b"55"
    assert changes.result().returncode == 0, changes.result().stderr
