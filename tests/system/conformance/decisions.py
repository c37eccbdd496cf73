"""
What a router decides about a frame on p0, under several configurations. Each row gives the outcome
on Weft, then the one on Linux if that differs. doc/routing.md has the reason for each difference.
"""

from typing import NamedTuple

from scapy.layers.inet import ICMP, IP, TCP
from scapy.layers.inet6 import (ICMPv6DestUnreach, ICMPv6EchoRequest, IPv6ExtHdrDestOpt,
                                IPv6ExtHdrFragment, IPv6ExtHdrRouting)
from scapy.layers.l2 import ARP
from scapy.packet import Raw

from harness import LINKS

from .cases import BROADCAST, DROP, FORWARD, eth, ip4, ip6, udp
from .plan import ADDRESSING, HOST4, HOST6, HOST_MAC, ROUTER4, ROUTER6


class Setup(NamedTuple):
    name: str
    commands: str  # for both routers
    rows: list
    weft: str = ""
    sysctls: dict = {}
    dead_port: bool = False  # whether there is a port p2, whose link is down


def framed(mac, packet):
    return eth(mac) / packet.payload


def error4(kind, size=30, **fields):
    return ip4(**fields) / ICMP(type=kind) / IP(src=HOST4[1], dst=HOST4[0]) / udp(size)


def error6(size=30):
    return ICMPv6DestUnreach() / (ip6(src=HOST6[1], dst=HOST6[0]) / udp(size)).payload


def arp(address, sender=HOST4[0]):
    return eth(BROADCAST) / ARP(psrc=sender, hwsrc=HOST_MAC[0], pdst=address)


def icmp4(message, port=0):
    return f"icmp {message} from {ROUTER4[port]}"


def icmp6(message, port=0):
    return f"icmp6 {message} from {ROUTER6[port]}"


def far4(n):
    return f"198.19.{n}.7"


def far6(n):
    return f"2001:2:1:{n}::7"


def via(n, port, metric=10):
    """Routes to far4(n) and far6(n), by the host on a port."""
    return (f"route add 198.19.{n}.0/24 via {LINKS[port].host4} metric {metric}\n"
            f"route add 2001:2:1:{n}::/64 via {LINKS[port].host6} metric {metric}\n")


def refuse(n, kind):
    return f"route add {kind} 198.19.{n}.0/24\nroute add {kind} 2001:2:1:{n}::/64\n"


def towards(name, n, *outcomes):
    return [(name, ip4(dst=far4(n)) / udp(), *outcomes),
            (f"v6 {name}", ip6(dst=far6(n)) / udp(), *outcomes)]


# With default routes, only a check can keep a packet from being forwarded.
DEFAULTS = f"route add 0.0.0.0/0 via {HOST4[1]}\nroute add ::/0 via {HOST6[1]}\n"
REFUSALS = refuse(1, "blackhole") + refuse(2, "unreachable") + refuse(3, "prohibit")
ALL_NODES = "33:33:00:00:00:01"

MARTIANS = Setup("martians", ADDRESSING + DEFAULTS, [
    *towards("by the default route", 9, FORWARD),
    *((f"from {src}", ip4(src=src) / udp(), DROP)
      for src in ("0.0.0.0", "127.9.9.9", "224.0.0.1", "239.1.1.1", "255.255.255.255")),
    *((f"to {dst}", ip4(dst=dst) / udp(), DROP)
      for dst in ("0.0.0.0", "127.9.9.9", "224.0.0.99", "239.1.1.1", "255.255.255.255")),
    *((f"{end} {address}", ip4(**{end: address}) / udp(), DROP, FORWARD)
      for end in ("src", "dst") for address in ("0.1.2.3", "240.0.0.1", "169.254.7.7")),
    *((f"from our own {src}", ip4(src=src) / udp(), FORWARD, DROP) for src in ROUTER4),
    ("from our own, TTL 1", ip4(src=ROUTER4[1], ttl=1) / udp(), DROP),
    ("ping from our own", ip4(src=ROUTER4[0], dst=ROUTER4[0]) / ICMP(), DROP),
    ("from a directed broadcast", ip4(src="198.18.0.255") / udp(), FORWARD),
    ("from a directed broadcast, TTL 1", ip4(src="198.18.0.255", ttl=1) / udp(), DROP),
    ("ping from a directed broadcast", ip4(src="198.18.0.255", dst=ROUTER4[0]) / ICMP(), DROP,
     icmp4("0/0")),
    *((f"{name} to {dst}", ip4(dst=dst, ttl=ttl) / payload, DROP)
      for dst in ("198.18.0.255", "198.18.1.255", "255.255.255.255", "224.0.0.1")
      for name, ttl, payload in (("UDP", 64, udp()), ("TTL 1", 1, udp()), ("ping", 64, ICMP()))),
    ("to a distant subnet's broadcast", ip4(dst="198.19.9.255") / udp(), FORWARD),
    *((f"v6 from {src}", ip6(src=src) / udp(), DROP) for src in ("::", "::1", "ff0e::1")),
    *((f"v6 to {dst}", ip6(dst=dst) / udp(), DROP)
      for dst in ("::1", "ff00::1", "ff01::1", "ff02::99", "ff0e::1")),
    ("v6 to ::", ip6(dst="::") / udp(), DROP, FORWARD),
    *((f"v6 {end} {address}", ip6(**{end: address}) / udp(), FORWARD)
      for end in ("src", "dst") for address in ("::ffff:198.19.9.7", "fec0::7", "fd00::7")),
    ("v6 from our own", ip6(src=ROUTER6[1]) / udp(), FORWARD),
    ("v6 from link-local", ip6(src="fe80::9") / udp(), "icmp6 1/2 from fe80::ff:fe00:100"),
    ("v6 to another's link-local", ip6(dst="fe80::9") / udp(), DROP,
     "icmp6 137/0 from fe80::ff:fe00:100 + sent back"),
    ("v6 ping of all nodes", framed(ALL_NODES, ip6(dst="ff02::1") / ICMPv6EchoRequest()),
     icmp6("129/0")),
    ("v6 closed port of all nodes", framed(ALL_NODES, ip6(dst="ff02::1") / udp()), DROP),
    ("v6 ping of the subnet's routers", ip6(dst="2001:2::") / ICMPv6EchoRequest(), icmp6("129/0")),
    ("v6 closed port of the subnet's routers", ip6(dst="2001:2::") / udp(),
     "icmp6 1/4 from 2001:2::"),
    ("v6 routing header in transit", ip6() / IPv6ExtHdrRouting(addresses=[far6(9)]) / udp(),
     FORWARD),
    *((f"{name} to MAC {mac}", framed(mac, packet), *outcomes)
      for mac in (BROADCAST, ALL_NODES)
      for name, packet, *outcomes in (
          ("transit", ip4() / udp(), DROP),
          ("TTL 1", ip4(ttl=1) / udp(), DROP),
          ("closed port", ip4(dst=ROUTER4[0]) / udp(), DROP),
          ("ping", ip4(dst=ROUTER4[0]) / ICMP(), DROP, icmp4("0/0")),
          ("v6 transit", ip6() / udp(), DROP),
          ("v6 hop limit 1", ip6(hlim=1) / udp(), DROP),
          ("v6 closed port", ip6(dst=ROUTER6[0]) / udp(), DROP),
          ("v6 ping", ip6(dst=ROUTER6[0]) / ICMPv6EchoRequest(), DROP, icmp6("129/0")))),
])

LOOPBACK = f"address add {far4(255)}/32 dev lo\n"
ERRORS = Setup("errors", ADDRESSING + LOOPBACK + REFUSALS + via(4, 0) + via(5, 1), [
    *towards("blackhole", 1, DROP),
    ("unreachable", ip4(dst=far4(2)) / udp(), icmp4("3/1")),
    ("prohibit", ip4(dst=far4(3)) / udp(), icmp4("3/13")),
    ("v6 unreachable", ip6(dst=far6(2)) / udp(), icmp6("1/0")),
    ("v6 prohibit", ip6(dst=far6(3)) / udp(), icmp6("1/1")),
    ("TTL 1, no route", ip4(dst=far4(9), ttl=1) / udp(), icmp4("3/0")),
    ("TTL 1, blackhole", ip4(dst=far4(1), ttl=1) / udp(), DROP),
    ("TTL 1, too big", ip4(ttl=1, flags="DF") / udp(1400), icmp4("11/0")),
    ("TTL 1, first fragment", ip4(ttl=1, flags="MF") / udp(32), icmp4("11/0")),
    ("TTL 1, for the router", ip4(dst=ROUTER4[1], ttl=1) / ICMP(), icmp4("0/0", 1)),
    ("TTL 1, no route back", ip4(src=far4(9), ttl=1) / udp(), DROP),
    ("TTL 1, route back by p1", ip4(src=far4(5), ttl=1) / udp(), icmp4("11/0") + " by p1",
     icmp4("11/0", 1) + " by p1"),
    ("v6 hop limit 1, no route", ip6(dst=far6(9), hlim=1) / udp(), icmp6("1/0")),
    ("v6 hop limit 1, too big", ip6(hlim=1) / udp(1400), icmp6("3/0")),
    ("v6 hop limit 1, later fragment",
     ip6(hlim=1) / IPv6ExtHdrFragment(offset=9, nh=17) / Raw(bytes(32)), icmp6("3/0")),
    ("v6 hop limit 1, route back by p1", ip6(src=far6(5), hlim=1) / udp(), icmp6("3/0") + " by p1"),
    *((f"TTL 1, ICMP type {kind}", error4(kind, ttl=1), DROP) for kind in (3, 4, 5, 11, 12, 99)),
    *((f"TTL 1, ICMP type {kind}", ip4(ttl=1) / ICMP(type=kind), icmp4("11/0"))
      for kind in (0, 8, 13)),
    ("an error in transit", error4(3), FORWARD),
    ("an error with no route", error4(3, dst=far4(9)), DROP),
    ("an error that is too big", error4(3, 1400, flags="DF"), DROP),
    ("v6 an error in transit", ip6() / error6(), FORWARD),
    ("v6 an error with no route", ip6(dst=far6(9)) / error6(), DROP),
    ("v6 an error that is too big", ip6() / error6(1340), DROP),
    ("v6 an error behind options", ip6(hlim=1) / IPv6ExtHdrDestOpt() / error6(), DROP),
    ("closed port on p1", ip4(dst=ROUTER4[1]) / udp(), icmp4("3/3", 1)),
    ("v6 closed port on p1", ip6(dst=ROUTER6[1]) / udp(), icmp6("1/4", 1)),
    ("closed TCP port", ip4(dst=ROUTER4[0]) / TCP(), icmp4("3/3"), "sent back"),
    ("v6 closed TCP port", ip6(dst=ROUTER6[0]) / TCP(), icmp6("1/4"), "sent back"),
    ("unknown protocol", ip4(dst=ROUTER4[0], proto=253) / Raw(bytes(30)), icmp4("3/2")),
    ("v6 unknown protocol", ip6(dst=ROUTER6[0], nh=253) / Raw(bytes(30)), icmp6("4/1")),
    ("timestamp request", ip4(dst=ROUTER4[0]) / ICMP(type=13), DROP, icmp4("14/0")),
    ("back out of p0", ip4(dst=far4(4)) / udp(), "sent back", icmp4("5/1") + " + sent back"),
    ("v6 back out of p0", ip6(dst=far6(4)) / udp(), "sent back"),
    ("ARP for p1's address", arp(ROUTER4[1]), DROP, "arp reply"),
    ("ARP for lo's address", arp(far4(255)), DROP, "arp reply"),
])


def reverse_path(mode, rp_filter):
    elsewhere = FORWARD if mode == "loose" else DROP
    multipath = f"route add 198.19.6.0/24 nexthop via {HOST4[1]} nexthop via {HOST4[0]}\n"
    commands = ADDRESSING + REFUSALS + via(4, 0) + via(5, 1) + multipath + via(7, 1) + via(7, 0, 20)
    return Setup(mode, commands, [
        ("a route by p0", ip4(src=far4(4)) / udp(), FORWARD),
        ("a route by p1", ip4(src=far4(5)) / udp(), elsewhere),
        ("one path of two by p0", ip4(src=far4(6)) / udp(), FORWARD),
        ("a backup route by p0", ip4(src=far4(7)) / udp(), FORWARD, elsewhere),
        *((f"from {src}", ip4(src=src) / udp(), DROP)
          for src in (far4(1), far4(2), far4(9), *ROUTER4, "198.18.0.255")),
        ("ping with a route by p1", ip4(src=far4(5), dst=ROUTER4[0]) / ICMP(),
         icmp4("0/0") + " by p1" if mode == "loose" else DROP),
        ("v6 a route by p0", ip6(src=far6(4)) / udp(), FORWARD),
        ("v6 a route by p1", ip6(src=far6(5)) / udp(), elsewhere, FORWARD),
        ("v6 no route", ip6(src=far6(9)) / udp(), DROP, FORWARD),
        ("v6 ping from link-local", ip6(src="fe80::9", dst=ROUTER6[0]) / ICMPv6EchoRequest(),
         icmp6("129/0")),
    ], weft=f"rpf set p0 {mode}\n", sysctls={"ipv4/conf/p0/rp_filter": rp_filter})


def unnumbered(*owners):
    """The links have no subnets, and each of `owners` has the router's only addresses."""
    commands = "".join(f"address add {ROUTER4[0]}/32 dev {dev}\n"
                       f"address add {ROUTER6[0]}/128 dev {dev}\n" for dev in owners)
    commands += "".join(f"route add {link.host4}/32 dev {link.port}\n"
                        f"route add {link.host6}/128 dev {link.port}\n" + link.neighbors()
                        for link in LINKS[:2])
    return Setup("addresses on " + " and ".join(owners), commands, [
        ("v6 transit", ip6() / udp(), FORWARD),
        ("TTL 1", ip4(ttl=1) / udp(), icmp4("11/0")),
        ("too big", ip4(flags="DF") / udp(1400), icmp4("3/4 mtu 1400")),
        ("no route", ip4(dst=far4(9)) / udp(), icmp4("3/0")),
        ("v6 hop limit 1", ip6(hlim=1) / udp(), icmp6("3/0")),
        ("v6 too big", ip6() / udp(1400), icmp6("2/0 mtu 1400")),
        ("v6 ping", ip6(dst=ROUTER6[0]) / ICMPv6EchoRequest(), icmp6("129/0")),
        ("ARP", arp(ROUTER4[0]), DROP if owners == ("p1",) else "arp reply", "arp reply"),
        *[("another router's announcement", arp(ROUTER4[0], ROUTER4[0]), DROP)] * ("lo" in owners),
    ])


def metrics(ignore_linkdown):
    commands = (ADDRESSING + LINKS[2].addresses() + LINKS[2].neighbors() + DEFAULTS
                + via(1, 0, 20) + via(1, 1) + via(2, 2) + via(2, 1, 20) + via(3, 2)
                + "route add blackhole 198.19.4.0/24 metric 20\n" + via(4, 1))
    on_linux = FORWARD if ignore_linkdown else DROP
    return Setup(f"metrics, ignore_routes_with_linkdown {ignore_linkdown}", commands, [
        *towards("the lower metric", 1, FORWARD),
        *towards("the backup of a dead route", 2, FORWARD, on_linux),
        *towards("a dead route under a default", 3, DROP, on_linux),
        *towards("a route before a blackhole", 4, FORWARD),
    ], dead_port=True, sysctls={f"{family}/conf/p2/ignore_routes_with_linkdown": ignore_linkdown
                                for family in ("ipv4", "ipv6")})


SETUPS = [MARTIANS, ERRORS, reverse_path("strict", 1), reverse_path("loose", 2), unnumbered("lo"),
          unnumbered("p0", "p1"), unnumbered("p1"), metrics(0), metrics(1)]
