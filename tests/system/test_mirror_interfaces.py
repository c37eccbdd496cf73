"""The Linux mirror with addresses of either side, macvlans, stacked interfaces and VRFs."""

import pytest
from scapy.layers.dhcp import BOOTP
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.inet6 import ICMPv6TimeExceeded, IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether

from harness import DEADLINE, LINKS, ip, sysctl, wait_for
from harness.frames import carries, has
from harness.mirror import address_twin, mirrored_router, ports, settle, weft_table

A, B, C = LINKS[:3]
VIRTUAL_MAC = "00:00:5e:00:01:33"


def test_unnumbered_links_use_the_addresses_of_linuxs_loopback(lab):
    router = lab.router(ports(A, B))
    a, b = lab.tap(A.tap), lab.tap(B.tap)
    sysctl("ipv6/conf/p0/disable_ipv6", 0)
    sysctl("ipv6/conf/p1/disable_ipv6", 0)
    settle(router)
    ip("address add 198.19.254.1/32 dev lo scope host\n"
       "address add 198.19.255.1/32 dev lo\naddress add 2001:2:0:ff::1/128 dev lo\n" + "\n".join(
           f"route add {host} dev {link.port}" for link in (A, B)
           for host in (link.host4, link.host6))
       + f"\nneighbor add {A.host4} lladdr {A.host_mac} dev p0"
       + f"\nneighbor add {A.host6} lladdr {A.host_mac} dev p0")
    router.ctl("mirror wait")

    ether = Ether(src=A.host_mac, dst=A.router_mac)
    a.send(ether / IP(src=A.host4, dst=B.host4) / UDP())
    assert Ether(b.expect(has(ARP))).psrc == "198.19.255.1"
    ip(f"neighbor replace {B.host4} lladdr {B.host_mac} dev p1\n"
       f"neighbor replace {B.host6} lladdr {B.host_mac} dev p1")
    router.ctl("mirror wait")
    a.send(ether / IP(src=A.host4, dst=B.host4, ttl=1) / UDP())
    assert Ether(a.expect(has(ICMP)))[IP].src == "198.19.255.1"
    a.send(ether / IPv6(src=A.host6, dst=B.host6, hlim=1) / UDP())
    assert Ether(a.expect(has(ICMPv6TimeExceeded)))[IPv6].src == "2001:2:0:ff::1"

    assert "address add" not in router.ctl("config show")
    router.ctl("mirror del p0")
    router.ctl("mirror del p1")
    router.ctl("mirror wait")
    assert router.json("address show dev lo") == []


def test_a_twin_gets_the_addresses_of_its_interface(lab):
    sysctl("ipv6/conf/default/disable_ipv6", 0)
    router = lab.router(A.config() + "policy set p0 cpu\n")
    router.ctl("mirror add p0")

    def in_linux():
        router.ctl("mirror wait")
        return ip("address show dev p0")

    def answers():
        host = lab.host(A)
        for own in A.router4, A.router6:
            host.transfer(lab.net, own, size=1000)

    answers()
    ip("link set p0 down\nlink set p0 up\naddress flush dev p0")
    assert f"{A.router4}/24" in in_linux() and f"{A.router6}/64" in in_linux()
    router.ctl("address add 198.19.1.1/24 dev p0")
    assert "198.19.1.1/24" in in_linux()
    router.ctl("address del 198.19.1.1/24 dev p0")
    assert "198.19.1.1" not in in_linux() + router.ctl("address show")

    saved = router.ctl("config show")
    router.stop()
    router = lab.router(saved)
    answers()
    assert router.ctl("config show") == saved
    assert router.json("mirror show")["refusals"] == 0


def test_a_dhcp_offer_reaches_linux_unless_it_is_transit(lab):
    router = mirrored_router(lab, A, B)
    a, b, twin = lab.tap(A.tap), lab.tap(B.tap), lab.tap("p0")
    ip(f"neighbor add {B.host4} lladdr {B.host_mac} dev p1")
    router.ctl("mirror wait")
    settle(router)

    def offer(client, text):
        return (Ether(src=A.host_mac, dst=A.router_mac) / IP(src=A.host4, dst=B.host4)
                / UDP(sport=67, dport=68)
                / BOOTP(op=2, chaddr=bytes.fromhex(client.replace(":", "")), sname=text))

    assert "mirror-dhcp" not in router.ctl("stage show")
    twin.send(Ether(src=A.router_mac, dst="ff:ff:ff:ff:ff:ff")
              / IP(src="0.0.0.0", dst="255.255.255.255") / UDP(sport=68, dport=67) / BOOTP())
    a.expect(has(BOOTP))
    a.send(offer(A.router_mac, b"for Linux"), offer(B.host_mac, b"transit"))
    twin.expect(carries(b"for Linux"))
    assert not any(map(carries(b"for Linux"), b.until(carries(b"transit"))))


def test_a_macvlan_in_use_brings_its_mac_address_on_its_own_vlan(lab):
    router = mirrored_router(lab, A, B, config="vlan add v5 dev p0 id 5\nmirror add v5")
    a, b = lab.tap(A.tap), lab.tap(B.tap)
    ip(f"neighbor add {B.host4} lladdr {B.host_mac} dev p1\n" + "\n".join(
        f"link add on-{twin} link {twin} address {VIRTUAL_MAC} up type macvlan"
        for twin in ("p0", "v5")))

    def routed_after(change):
        ip(change)
        router.ctl("mirror wait")
        inner = IP(src=A.host4, dst=B.host4) / UDP()
        virtual = Ether(src=A.host_mac, dst=VIRTUAL_MAC)
        a.send(virtual / inner / b"on-p0", virtual / Dot1Q(vlan=5) / inner / b"on-v5",
               Ether(src=A.host_mac, dst=A.router_mac) / inner / b"the end")
        frames = list(b.until(carries(b"the end")))
        return [name for name in ("on-p0", "on-v5") if any(map(carries(name.encode()), frames))]

    assert routed_after("") == []
    assert routed_after("address add 198.18.0.254/32 dev on-p0") == ["on-p0"]
    assert routed_after("address add 198.18.5.254/32 dev on-v5") == ["on-p0", "on-v5"]
    assert routed_after("address flush dev on-p0") == ["on-v5"]
    assert routed_after("link set on-v5 down") == []
    assert routed_after("link set on-v5 up") == ["on-v5"]
    assert routed_after("link del on-v5") == []


@pytest.mark.parametrize("kind", ["bridge add top", "bond add top mode active-backup"])
def test_a_stacked_interface_has_a_twin(lab, kind):
    router = lab.router(f"port add p0 {A.device}\npolicy set p0 cpu\n{kind}\n"
                        "interface set p0 master top\nmirror add top\n")
    host = lab.host(A)
    address_twin(A, "top")
    settle(router)
    for own in A.router4, A.router6:
        host.transfer(lab.net, own, size=1 << 16)


def test_a_tunnel_has_a_twin(lab):
    router = mirrored_router(
        lab, A, config=f"vxlan add top id 7 local {A.router4} remote {A.host4}\nmirror add top")
    host = lab.host(A)
    host.ip(f"link add far up type vxlan id 7 remote {A.router4} dstport 4789\n"
            f"address add {C.host4}/24 dev far")
    address_twin(C, "top")
    settle(router)
    before = router.json("mirror show")["twins"][1]["to_linux"]
    host.run(f"ping -n -c 1 -i 0.2 -w {DEADLINE // 4} {C.router4}")
    wait_for(lambda: router.json("mirror show")["twins"][1]["to_linux"] > before)


def test_each_vrf_follows_its_table(lab):
    router = mirrored_router(lab, A, B, C, config="vrf add red table 10\nvrf add blue table 20\n"
                             "interface set p1 master red\ninterface set p2 master blue\n")
    ip(f"route add 198.19.1.0/24 via {A.host4}\n" + "\n".join(
        f"route add 198.19.1.0/24 via {link.host4} dev {link.port} onlink table {table}"
        for link, table in ((B, 10), (C, 20))))
    for vrf, link in ("", A), ("vrf red", B), ("vrf blue", C):
        table = weft_table(router, f"ip4 {vrf}")
        assert table["198.19.1.0/24"] == [(link.host4, link.port, 1)]
        assert {dev for paths in table.values() for _, dev, _ in paths} == {link.port}
        assert router.json(f"route get {link.router4} {vrf}")["type"] == "local"

    # The new VRF takes the number of the old one, and must not get its routes.
    ip("route add blackhole 198.19.2.0/24 table 10\nroute add blackhole 198.19.3.0/24 table 30")
    assert "198.19.2.0/24" in weft_table(router, "vrf red")
    for command in "interface set p1 nomaster", "vrf del red", "vrf add green table 30":
        router.ctl(command)
    assert weft_table(router, "vrf green") == {"198.19.3.0/24": "blackhole"}
    assert weft_table(router)["198.18.1.0/24"] == [(None, "p1", 1)]
