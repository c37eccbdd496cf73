"""What the router says on its links of its own accord, and which sources it believes."""

import ipaddress
import json

import pytest
from scapy.layers.inet import ICMP
from scapy.layers.inet6 import (ICMPv6MLQuery, ICMPv6MLQuery2, ICMPv6MLReport, ICMPv6MLReport2,
                                ICMPv6ND_NA, ICMPv6ND_NS, IPv6, IPv6ExtHdrHopByHop, RouterAlert)
from scapy.layers.l2 import ARP, Ether

from harness import LINKS, wait_for
from harness.frames import carries, has, packet, udp
from harness.namespace import ip

A, B, C = LINKS[:3]
NEW_MAC = "02:00:00:00:01:77"
LONG_PROBE = "neighbor timers retransmit 3600000\n"


def about(layer, address):
    def wanted(frame):
        frame = Ether(frame)
        return layer in frame and address == (frame.pdst if layer is ARP else frame[layer].tgt)
    return wanted


def records_of(frame):
    """The (type, group) pairs of an MLDv2 report. Scapy gives each as the payload of the last."""
    data = bytes(frame[ICMPv6MLReport2])[8:] if ICMPv6MLReport2 in frame else b""
    return {(data[at], str(ipaddress.ip_address(data[at + 4:at + 20])))
            for at in range(0, len(data), 20)}


def test_a_new_address_is_announced(lab):
    router = lab.router(A.config() + "neighbor timers retransmit 10\n")
    tap = lab.tap(A.tap)
    router.ctl("address add 198.19.0.1/24 dev p0")
    assert Ether(tap.expect(about(ARP, "198.19.0.1"))).psrc == "198.19.0.1"

    router.ctl("address add 2001:2:0:9::abc/64 dev p0")
    *before, probe = map(Ether, tap.until(about(ICMPv6ND_NS, "2001:2:0:9::abc")))
    assert (probe[IPv6].src, probe[IPv6].dst, probe[IPv6].plen) == ("::", "ff02::1:ff00:abc", 24)
    assert any((4, "ff02::1:ff00:abc") in records_of(frame) for frame in before)
    advertisement = Ether(tap.expect(about(ICMPv6ND_NA, "2001:2:0:9::abc")))
    assert (advertisement.R, advertisement.S, advertisement.O) == (1, 0, 1)


@pytest.mark.parametrize("before, change", [("up", f"mac {NEW_MAC}"), ("down", "up")])
def test_a_host_learns_of_a_new_mac_address_or_link(lab, before, change):
    router = lab.router(A.config() + "neighbor timers retransmit 10\n")
    host = lab.bridged_host(A)
    for version in 4, 6:
        host.ping(A.router(version))
    router.ctl(f"port set p0 {before}")
    host.ip("\n".join(f"neighbor replace {A.router(version)} lladdr 02:00:00:00:00:66 nud stale "
                      f"dev {host.interface}" for version in (4, 6)))
    router.ctl(f"port set p0 {change}")
    mac = NEW_MAC if NEW_MAC in change else A.router_mac
    wait_for(lambda: [mac, mac] == [
        entry.get("lladdr") for entry in json.loads(host.run("ip -json neighbor show").stdout)
        if entry["dst"] in (A.router4, A.router6)])


@pytest.mark.parametrize("option", ["", "nodad"])
def test_an_address_that_a_host_has_is_given_up(lab, option):
    def give_to_host(address):
        """Linux joins the address's group in the background, and then adds its local route."""
        host.ip(f"address add {address}/64 dev {host.interface} nodad")
        wait_for(lambda: host.run(f"ip -6 route show table local {address}").stdout)

    router = lab.router(A.config() + LONG_PROBE)
    host = lab.host(A)
    host.ping(A.router6)
    give_to_host("2001:2::77")
    router.ctl(f"address add 2001:2::77/64 dev p0 {option}")
    router.ctl("address add 2001:2::78/64 dev p0")
    give_to_host("2001:2::79")
    router.ctl("address add 2001:2::79/64 dev p0")

    def failed():
        return {row["address"] for row in router.json("address show") if row.get("dadfailed")}

    wait_for(lambda: "2001:2::79/64" in failed())
    assert failed() == {"2001:2::79/64"} | (set() if option else {"2001:2::77/64"})
    router.wait_for_output(f"p0: {A.host_mac} has the address 2001:2::79 too")
    host.ping("2001:2::78", f"-I {A.host6}")


@pytest.mark.parametrize("query, report", [(ICMPv6MLQuery2, ICMPv6MLReport2),
                                           (ICMPv6MLQuery, ICMPv6MLReport)])
def test_a_query_gets_a_report_of_its_version(lab, query, report):
    def answers():
        tap.send(Ether(src=A.host_mac, dst="33:33:00:00:00:01")
                 / IPv6(src="fe80::9", dst="ff02::1", hlim=1)
                 / IPv6ExtHdrHopByHop(options=[RouterAlert()]) / query())
        for frame in map(Ether, tap.drain()):
            if report is ICMPv6MLReport and report in frame:
                groups.add(frame.mladdr)
            elif report in frame:
                groups.update(group for kind, group in records_of(frame) if kind == 2)
        return groups == {"ff02::2", "ff02::1:ff00:1", "ff02::1:ff00:100"}

    router = lab.router(A.config())
    tap, groups = lab.tap(A.tap), set()
    wait_for(answers)
    assert "icmp-ignored" not in router.drops()


def test_a_linux_host_configures_itself(lab):
    router = lab.router(A.config("mtu 1400") + B.config() + "ra set p0 dns 2001:2::53\n")
    far, host = lab.host(B), lab.namespace()
    ip(f"link set {A.tap} netns {host.path}")
    host.ip(f"link set {A.tap} address {A.host_mac} up")

    def default_route():
        return host.run("ip -6 route show default").stdout

    wait_for(lambda: "2001:2::ff:fe00:a01/64" in host.run("ip -6 address show -tentative").stdout)
    assert "via fe80::ff:fe00:100" in default_route() and "mtu 1400" in default_route()
    far.ping("2001:2::ff:fe00:a01")
    assert "ra set p0 interval 600 lifetime 1800 dns 2001:2::53" in router.ctl("config show")
    router.ctl("ra del p0")
    wait_for(lambda: not default_route())


SOURCES = {  # Whether a packet from each passes a strict check, and a loose one.
    A.host4: (True, True), A.host6: (True, True),
    C.host4: (False, True), C.host6: (False, True),
    "198.19.1.1": (True, True),  # p0 is one of its equal paths.
    "198.19.2.1": (False, False),  # It has no route.
    "198.19.3.1": (False, False),  # Its route drops.
    B.router4: (False, False),
}


@pytest.mark.parametrize("mode", ["strict", "loose"])
def test_a_reverse_path_check(lab, mode):
    router = lab.router(A.config(static=True) + B.config(static=True) + C.config(static=True)
                        + f"route add 198.19.1.0/24 nexthop via {C.host4} nexthop via {A.host4}\n"
                        + f"route add blackhole 198.19.3.0/24\nrpf set p0 {mode}\n")
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    near.send(*(udp(A, B.host(6 if ":" in source else 4), f"<{source}>".encode(), src=source)
                for source in SOURCES), udp(A, B.host4, b"last"))
    passed = b"".join(far.until(carries(b"last")))
    expected = {source for source, passes in SOURCES.items() if passes[mode == "loose"]}
    assert {source for source in SOURCES if f"<{source}>".encode() in passed} == expected
    assert router.json("rpf show") == [
        {"dev": "p0", "mode": mode, "dropped": len(SOURCES) - len(expected)}]


def test_link_local_ip4_stays_on_its_link(lab):
    router = lab.router(A.config(static=True) + B.config(static=True)
                        + f"route add default via {B.host4}\naddress add 169.254.0.1/30 dev p0\n"
                        + f"neighbor add 169.254.0.2 lladdr {A.host_mac} dev p0\n")
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    near.send(udp(A, "169.254.7.7", b"odd" * 9), udp(A, B.host4, b"odd" * 9, src="169.254.0.2"),
              packet(A, "169.254.0.1", src="169.254.0.2") / ICMP(), udp(A, B.host4, b"last"))
    assert not any(map(carries(b"odd"), far.until(carries(b"last"))))
    assert Ether(near.expect(has(ICMP)))[ICMP].type == 0
    assert router.drops()["beyond-scope"] == 2
