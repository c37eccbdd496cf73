"""The filter commands, under real frames."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from scapy.layers.inet import ICMP, TCP, UDP, IPOption_NOP, fragment
from scapy.layers.inet6 import IPv6ExtHdrDestOpt, IPv6ExtHdrFragment
from scapy.layers.l2 import Dot1Q, Ether

from harness import CommandFailed, Lab, wait_for
from harness.crossing import A, B, Crossing, ip_packet


@pytest.fixture(scope="module")
def shared():
    with Lab() as lab:
        yield Crossing(lab, "vlan add v7 dev p0 id 7\naddress add 198.19.7.1/24 dev v7\n"
                       "vlan add v8 dev p0 id 8\naddress add 198.19.8.1/24 dev v8\n"
                       "vlan add v9 dev p1 id 9\naddress add 198.19.9.1/24 dev v9\n"
                       f"neighbor add 198.19.9.9 lladdr {B.host_mac} dev v9\n")


@pytest.fixture
def way(shared):
    yield shared
    for dev in {row["dev"] for row in shared.router.json("filter summary show")}:
        shared.router.ctl(f"filter flush {dev}")


def udp(port, version=4):
    return ip_packet(version) / UDP(sport=1024, dport=port)


def on_vlan(vlan, packet):
    return Ether(src=A.host_mac, dst=A.router_mac) / Dot1Q(vlan=vlan) / packet.payload


def to_v9(port):
    return ip_packet(dst="198.19.9.9") / UDP(sport=1024, dport=port)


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


def test_a_packet_passes_the_filters_of_its_port_and_its_vlan(way):
    for rule in ("p0 drop dport 50", "p0 accept dport 51", "v7 drop dport 50-51",
                 "v8 drop vlan 8 dport 52", "v8 drop vlan 0"):
        way.router.ctl(f"filter add {rule}")
    frames = {(vlan, port, version): on_vlan(vlan, udp(port, version)) if vlan
              else udp(port, version)
              for vlan in (0, 7, 8) for port in (50, 51, 52) for version in (4, 6)}
    arrived = way.arrivals(*(frame / repr(key).encode() for key, frame in frames.items()))
    assert {key for key in frames if any(repr(key).encode() in frame for frame in arrived)} == {
        (vlan, port, version) for vlan, port in ((0, 51), (0, 52), (7, 52), (8, 51))
        for version in (4, 6)}
    assert rules(way, "port", "packets") == [("p0", 6), ("p0", 6), ("v7", 2), ("v8", 2), ("v8", 0)]


def test_out_rules_see_only_what_leaves(way):
    added = ["p0 drop out proto udp", "p1 drop dport 50", "p1 drop out dport 51",
             "p1 drop out vlan 9 dport 52", "p1 drop out dport 53", "v9 drop out dport 53-54"]
    for rule in added:
        way.router.ctl(f"filter add {rule}")
    ports = range(50, 55)
    assert [port for port in ports if way.passes(udp(port))] == [50, 52, 54]
    assert [port for port in ports if way.passes(udp(port, 6))] == [50, 52, 54]
    assert [port for port in ports if way.passes(to_v9(port))] == [50]
    assert rules(way, "direction", "packets") == [
        ("out", 0), ("in", 0), ("out", 3), ("out", 1), ("out", 2), ("out", 2)]
    assert "".join(f"filter add {rule}\n" for rule in added) in way.router.ctl("config show")
    assert [(row["direction"], row["rules"], row["dropped"])
            for row in way.router.json("filter summary show p1")] == [("in", 1, 0), ("out", 3, 6)]
    assert 'weft_filter_dropped_packets_total{interface="v9",direction="out"} 2\n' \
        in way.router.ctl("metrics dump")
    way.router.ctl("filter del p1 drop out dport 51")
    assert way.passes(udp(51))


def test_out_rules_see_the_routers_own_packets(way):
    way.router.ctl("filter add p0 drop out proto icmp icmp-type 11")
    assert not way.passes(ip_packet(ttl=1) / UDP())
    wait_for(lambda: rules(way, "packets") == [(1,)])


def test_a_file_holds_both_directions(way, tmp_path):
    path = tmp_path / "rules"
    way.router.ctl("filter add v9 drop out dport 9")
    path.write_text("drop dport 1\nfilter add v9 drop out dport 2\ndrop dport 70000\n")
    with pytest.raises(CommandFailed, match="rules:3"):
        way.router.ctl(f"filter replace v9 {path}")
    assert rules(way, "direction", "match") == [("out", "dport 9")]
    path.write_text("drop dport 1\nfilter add v9 drop out dport 2\n")
    way.router.ctl(f"filter replace v9 {path}")
    assert rules(way, "direction", "match") == [("in", "dport 1"), ("out", "dport 2")]
    assert way.passes(to_v9(9)) and not way.passes(to_v9(2))
    way.router.ctl("filter flush v9")
    assert way.router.json("filter summary show") == []


def test_rules_added_one_by_one_get_compiled(way, tmp_path):
    (tmp_path / "adds").write_text("".join(f"filter add v7 drop dport {2 * n}\n"
                                           for n in range(100)))
    assert way.router.weftctl("-f", tmp_path / "adds").returncode == 0
    wait_for(lambda: way.router.json("filter summary show")[0]["search"] == "bit-vectors")
    assert [way.passes(on_vlan(7, udp(port))) for port in (0, 1, 198, 200)] \
        == [False, True, False, True]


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
    ("filter add lo drop", "loopback"),
    ("filter del p0 drop out dport 9", "no such rule"),
    ("filter add p0 deny", "drop, accept or reject"),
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
        way.router.ctl("vlan add child dev spare id 5")
        for rule in ("spare drop", "spare drop out", "child drop", "child drop out"):
            way.router.ctl(f"filter add {rule}")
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
