"""VXLAN, with Linux at the other end and frame by frame."""

import itertools
import struct

import pytest
from scapy.layers.inet import ICMP, IP, UDP, fragment
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from harness import LINKS, ROOT, CommandFailed, ip, run, wait_for
from harness.frames import carries, packet
from harness.mirror import address_twin, mirrored_router, settle

UNDER, OVER, SECOND = LINKS[:3]
NEAR, FAR, OTHER = (f"02:00:00:00:07:0{n}" for n in (1, 2, 3))


def test_the_sample_bridges_to_linux(lab):
    router = lab.router((ROOT / "config/vxlan.conf").read_text())
    peer, host = lab.host(UNDER, "weft0"), lab.host(OVER, "weft1")
    peer.ip(f"link add vx up type vxlan id 100 remote {UNDER.router4} dstport 4789\n"
            "address add 198.18.1.10/24 dev vx\naddress add 2001:2:0:1::10/64 dev vx nodad")
    for address in "198.18.1.10", "2001:2:0:1::10":
        host.ping(address)
        # Linux heeds the error only while ping's socket is open. The error ends ping.
        host.run(f"ping -c 1 -W 30 -s 1452 -M do {address}", check=False)
        wait_for(lambda: "mtu 1450" in host.ip(f"route get {address}"), "the path MTU")
        host.transfer(peer, address, 1 << 17)
    peer.transfer(host, OVER.host4, 1 << 17)
    assert {row["dev"] for row in router.json("fdb show dev br0")} == {"p1", "vx100"}


@pytest.mark.parametrize("version", (4, 6))
def test_a_routed_tunnel_in_vrfs_reaches_linux(lab, version):
    router = lab.router(
        UNDER.config() + OVER.config() + "vrf add under\nvrf add over\n"
        f"vxlan add vx id 7 local {UNDER.router(version)} dstport 8472 vrf under\n"
        "interface set p0 master under\ninterface set p1 master over\n"
        "interface set vx master over\naddress add 100.64.0.1/24 dev vx\n")
    peer, host = lab.host(UNDER), lab.host(OVER)
    peer.ip(f"link add vx up type vxlan id 7 remote {UNDER.router(version)} dstport 8472\n"
            "link set vx mtu 1500\naddress add 100.64.0.9/24 dev vx\n"
            "route add 198.18.1.0/24 via 100.64.0.1")
    peer.ping("100.64.0.1")  # The tunnel has no remote end until it learns this one.
    assert [row["dst"] for row in router.json("fdb show dev vx")] == [UNDER.host(version)]
    # The outer packet is fragmented on the way there, and the inner one on the way back.
    peer.ping(OVER.host4, "-s 1472 -M dont")
    host.run("ping -c 1 -W 30 -s 1472 -M do 100.64.0.9", check=False)
    wait_for(lambda: f"mtu {1450 if version == 4 else 1430}" in host.ip("route get 100.64.0.9"),
             "the path MTU")
    host.transfer(peer, "100.64.0.9", 1 << 17)


def test_linux_learns_the_path_mtu_of_a_mirrored_tunnel(lab):
    router = lab.router(UNDER.config(static=True) + "interface set p0 mtu 1400\n"
                        f"vxlan add vx id 5 local {UNDER.router4} remote {UNDER.host4}\n"
                        "interface set vx mtu 1450\nmirror add vx\n")
    lab.tap(UNDER.tap)
    address_twin(OVER, "vx")
    settle(router)
    ip(f"neighbor add {OVER.host4} lladdr {FAR} dev vx")
    run(f"ping -c 1 -w 60 -s 1400 -M do {OVER.host4}", check=False)
    assert "mtu 1350" in ip(f"route get {OVER.host4}")


def bridged(lab, more=""):
    router = lab.router(
        UNDER.config(static=True) + f"port add p1 {OVER.device}\nneighbor announce off\n"
        f"route add 198.19.0.0/16 via {UNDER.host4}\n"
        f"vxlan add vx id 100 local {UNDER.router4} remote 198.19.0.1\nbridge add br0\n"
        "interface set p1 master br0\ninterface set vx master br0\n" + more)
    taps = lab.tap(UNDER.tap), lab.tap(OVER.tap)
    wait_for(lambda: all(row["link"] for row in router.json("interface show")), "the links")
    return router, *taps


def inner(src, dst, text, sport=4000, **fields):
    return (Ether(src=src, dst=dst) / IP(src="100.64.0.1", dst="100.64.0.2", **fields)
            / UDP(sport=sport, dport=4001) / text.ljust(18))


def outer(frame, src="198.19.0.1", vni=100, flags=8, ecn=0, **udp_fields):
    headers = packet(UNDER, UNDER.router4, src)
    headers[IP].tos = ecn
    return (headers / UDP(sport=50000, dport=4789, **udp_fields)
            / (struct.pack("!B3xI", flags, vni << 8) + bytes(frame)))


def test_it_floods_then_learns_and_spreads_flows(lab):
    router, under, over = bridged(lab, "".join(
        f"fdb add 00:00:00:00:00:00 dev vx dst 198.19.0.{n}\n" for n in (2, 3))
        + f"fdb add {OTHER} dev vx dst 198.19.0.4\n")

    def ends(dst):
        over.send(inner(NEAR, dst, b"asked"))
        got = [under.expect(carries(b"asked"))]
        over.send(inner(NEAR, OTHER, b"last"))
        *more, last = under.until(carries(b"last"))
        assert Ether(last)[IP].dst == "198.19.0.4"
        assert all(each.endswith(bytes(inner(NEAR, dst, b"asked"))) for each in got + more)
        return sorted(Ether(each)[IP].dst for each in got + more)

    assert ends(FAR) == ["198.19.0.1", "198.19.0.2", "198.19.0.3"]
    for source in "198.19.0.8", "198.19.0.1":
        under.send(outer(inner(FAR, NEAR, b"hello"), source))
        assert over.receive() == bytes(inner(FAR, NEAR, b"hello"))
        assert ends(FAR) == [source]

    over.send(*(inner(NEAR, FAR, b"flow", sport=n // 2) for n in range(64)))
    ports = [Ether(under.receive())[UDP].sport for _ in range(64)]
    assert ports[::2] == ports[1::2] and len(set(ports)) > 24 and min(ports) >= 49152

    saved = router.ctl("config show")
    assert saved.count("dev vx dst") == 3
    for line, message in {
        f"vxlan add vy id 100 local {UNDER.router4}": "vx already has VNI 100",
        f"vxlan add vy id 1 local {UNDER.router4} remote 2001:2::9": "same family",
        f"vxlan add vy id 1 local {UNDER.router4} remote 239.1.1.1": "expected a unicast",
        f"fdb del {OTHER} dev vx dst 198.19.0.5": "has no entry",
    }.items():
        with pytest.raises(CommandFailed, match=message):
            router.ctl(line)
    assert router.ctl("config show") == saved
    router.stop()
    assert lab.router(saved).ctl("config show") == saved


def test_the_underlay_may_be_a_vlan(lab):
    router, under, over = bridged(
        lab, "vlan add v7 dev p0 id 7\naddress add 198.18.7.1/24 dev v7\n"
        f"neighbor add 198.18.7.9 lladdr {OTHER} dev v7\nroute add 198.19.0.1/32 via 198.18.7.9\n")
    there, back = inner(NEAR, FAR, b"there"), inner(FAR, NEAR, b"back")
    over.send(there)
    got = Ether(under.receive())
    assert (got.dst, got[Dot1Q].vlan, got[IP].src, got[IP].dst, got[VXLAN].vni) == (
        OTHER, 7, UNDER.router4, "198.19.0.1", 100)
    assert bytes(got[VXLAN].payload) == bytes(there)
    under.send(Ether(src=OTHER, dst=UNDER.router_mac) / Dot1Q(vlan=7) / outer(back)[IP])
    assert over.receive() == bytes(back)
    wait_for(lambda: [router.json("interface show v7")[0][f"{way}_packets"]
                      for way in ("rx", "tx")] == [1, 1], "the VLAN's counters")


def test_flows_spread_over_an_ecmp_underlay(lab):
    router, under, over = bridged(
        lab, SECOND.config(static=True)
        + f"route add 198.19.0.1/32 nexthop via {UNDER.host4} nexthop via {SECOND.host4}\n")
    taps = {UNDER: under, SECOND: lab.tap(SECOND.tap)}
    flows = [bytes(inner(NEAR, FAR, b"flow", sport=n)) for n in range(64)]

    def paths():
        found = {}

        def all_came():
            for link, tap in taps.items():
                for got in map(Ether, tap.drain()):
                    assert (got.dst, got[IP].dst) == (link.host_mac, "198.19.0.1")
                    found[bytes(got[VXLAN].payload)] = link.port
            return found.keys() == set(flows)

        over.send(*flows)
        wait_for(all_came, "all flows")
        return found

    first = paths()
    assert set(first.values()) == {UNDER.port, SECOND.port} and paths() == first
    router.ctl(f"interface set {UNDER.port} down")
    del taps[UNDER]
    wait_for(lambda: router.json("route show 198.19.0.1/32")[0]["nexthops"][0].get("dead"))
    assert set(paths().values()) == {SECOND.port}


def test_the_underlay_follows_a_route_from_linux(lab):
    router = mirrored_router(
        lab, UNDER, SECOND, config=f"port add p1 {OVER.device}\nbridge add br0\n"
        f"vxlan add vx id 100 local {UNDER.router4} remote 198.19.0.1\n"
        "interface set p1 master br0\ninterface set vx master br0\nneighbor announce off\n")
    over = lab.tap(OVER.tap)
    wait_for(lambda: all(row["link"] for row in router.json("interface show")), "the links")
    there, back = inner(NEAR, FAR, b"there"), inner(FAR, NEAR, b"back")
    over.send(there)
    wait_for(lambda: router.drops().get("no-route") == 1, "the frame to find no route")
    for link in UNDER, SECOND:
        under = lab.tap(link.tap)
        ip(f"neighbor add {link.host4} lladdr {link.host_mac} dev {link.port}\n"
           f"route replace 198.19.0.0/16 via {link.host4}")
        settle(router)
        over.send(there)
        got = Ether(under.expect(carries(bytes(there))))
        assert (got.dst, got[IP].src, got[IP].dst, got[VXLAN].vni) == (
            link.host_mac, UNDER.router4, "198.19.0.1", 100)
        under.send(Ether(src=link.host_mac, dst=link.router_mac) / outer(back)[IP])
        over.expect(bytes(back).__eq__)


def test_ecn_follows_rfc_6040(lab):
    router, under, over = bridged(lab)
    # Figure 4, with a row for each inner codepoint and a column for each outer one.
    table = [0, 0, 0, None], [1, 1, 1, 3], [2, 1, 2, 3], [3, 3, 3, 3]

    def marked(version, ecn, src=FAR, dst=NEAR):
        if version == 4:
            return inner(src, dst, b"ecn", tos=0x28 | ecn)
        return (Ether(src=src, dst=dst) / IPv6(src="2001:2::1", dst="2001:2::2", tc=0x28 | ecn)
                / UDP(sport=4000, dport=4001))

    for version, inside in itertools.product((4, 6), range(4)):
        over.send(marked(version, inside, NEAR, FAR))
        got = Ether(under.receive())
        assert (got[IP].tos, got[VXLAN].vni) == (inside, 100)
        for outside, result in enumerate(table[inside]):
            under.send(outer(marked(version, inside), ecn=outside))
            assert result is None or over.receive() == bytes(marked(version, result))
    assert router.drops()["tunnel-ecn"] == 2


def test_bad_datagrams_and_loops_are_counted(lab):
    router, under, over = bridged(lab)
    frame = inner(FAR, NEAR, b"good")
    under.send(outer(frame, vni=101), outer(frame, flags=0), outer(b"short"),
               outer(frame, chksum=1), outer(frame, flags=0xff, chksum=0))
    assert over.receive() == bytes(frame)
    wait_for(lambda: router.drops() == {"no-tunnel": 1, "tunnel-header": 2, "l4-checksum": 1},
             "the drops")

    router.ctl("interface set p0 mtu 1400")
    wait_for(lambda: router.json("interface show p0")[0]["link"], "the link")
    over.send(inner(NEAR, FAR, bytes(1400), flags="DF"))
    error = Ether(over.receive())
    assert (error.dst, error[IP].dst, error[ICMP].nexthopmtu) == (NEAR, "100.64.0.1", 1350)

    router.ctl(f"vxlan add self id 5 local {UNDER.router4} mac {UNDER.router_mac}")
    for _ in range(5):
        frame = outer(frame, vni=5)
    under.send(frame)
    wait_for(lambda: router.drops().get("nesting") == 1, "the bound on nesting")

    router.ctl(f"route add 198.19.0.1/32 dev self lladdr {FAR}")
    over.send(inner(NEAR, FAR, b"loop"))
    wait_for(lambda: router.drops().get("no-buffer") == 1, "the loop to end")


def test_a_packet_longer_than_a_buffer_is_dropped_whole(lab):
    router, under, _ = bridged(
        lab, f"vxlan add big id 5 local {UNDER.router4} remote 198.19.0.1\n"
        f"interface set big mtu 9000\nroute add 100.64.0.0/24 lladdr {FAR} dev big\n")
    under.send(*fragment(packet(UNDER, UNDER.router4, "100.64.0.9") / ICMP() / bytes(5000), 1400))
    wait_for(lambda: router.drops() == {"no-buffer": 1}, "the answer to be dropped")
