"""Ordinary and odd frames arriving on port p0, each with the outcomes a router may give."""

from typing import NamedTuple

from scapy.layers.inet import (ICMP, IP, UDP, IPOption_LSRR, IPOption_NOP, IPOption_Router_Alert,
                               IPOption_RR)
from scapy.layers.inet6 import (HBHOptUnknown, ICMPv6DestUnreach, ICMPv6EchoRequest, ICMPv6ND_NS,
                                ICMPv6NDOptSrcLLAddr, IPv6, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop)
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.packet import Raw
from scapy.utils import checksum

from .plan import HOST4, HOST6, HOST_MAC, ROUTER4, ROUTER6, ROUTER_MAC


class Case(NamedTuple):
    name: str
    frame: bytes
    allowed: list


def eth(dst=ROUTER_MAC[0], **fields):
    return Ether(src=HOST_MAC[0], dst=dst, **fields)


def ip4(**fields):
    return eth() / IP(**{"src": HOST4[0], "dst": HOST4[1], **fields})


def ip6(**fields):
    return eth() / IPv6(**{"src": HOST6[0], "dst": HOST6[1], **fields})


def udp(size=30):
    return UDP(sport=4000, dport=4001) / Raw(bytes(n % 251 for n in range(size)))


def with_checksum(value, written=None):
    """A packet whose identification field makes its header checksum `value`."""
    ident = (checksum(bytes(ip4(id=0, chksum=0) / udp())[14:34]) - value) % 0xFFFF
    return ip4(id=ident, chksum=value if written is None else written) / udp()


FORWARD, DROP, FRAGMENT = "forward", "drop", "fragment"
BROADCAST = "ff:ff:ff:ff:ff:ff"

# Name, frame, then the allowed outcomes; the first is Weft's aim.
_TABLE = [
    ("plain", ip4() / udp(), FORWARD),
    ("TTL 2", ip4(ttl=2) / udp(), FORWARD),
    ("TTL 1", ip4(ttl=1) / udp(), "icmp 11/0"),
    ("TTL 0", ip4(ttl=0) / udp(), "icmp 11/0"),
    ("TTL 1, long", ip4(ttl=1) / udp(1300), "icmp 11/0"),
    ("TTL 1, an ICMP error",
     ip4(ttl=1) / ICMP(type=3) / IP(src=HOST4[1], dst=HOST4[0]) / udp(), DROP),
    ("TTL 1, later fragment", ip4(ttl=1, frag=10, proto=17) / Raw(bytes(32)), DROP),
    ("bad header checksum", ip4(chksum=0x1234) / udp(), DROP),
    ("bad UDP checksum", ip4() / UDP(chksum=1) / Raw(bytes(30)), FORWARD),
    ("no UDP checksum", ip4() / UDP(chksum=0) / Raw(bytes(30)), FORWARD),
    *((f"checksum {value:#06x}", with_checksum(value), FORWARD)
      for value in (0xFEFE, 0xFEFF, 0xFF00, 0xFFFE, 0)),
    ("checksum 0xffff", with_checksum(0, 0xFFFF), FORWARD),
    ("options: padding", ip4(options=[IPOption_NOP()] * 4) / udp(), FORWARD),
    ("options: router alert", ip4(options=[IPOption_Router_Alert()]) / udp(), FORWARD),
    ("options: source route", ip4(options=[IPOption_LSRR(routers=["198.18.1.7"])]) / udp(), DROP),
    ("options: bad length",
     ip4(options=[IPOption_RR(length=32, routers=["0.0.0.0"])]) / udp(), "icmp 12/0", DROP),
    ("version 5", eth(type=0x800) / IP(version=5, src=HOST4[0], dst=HOST4[1]) / udp(), DROP),
    ("header length 4", ip4(ihl=4) / udp(), DROP),
    ("header longer than packet", ip4(ihl=15) / udp(), DROP),
    ("total length 10", ip4(len=10) / udp(), DROP),
    ("total length 0", ip4(len=0) / udp(), DROP),
    ("total length below frame", ip4(len=40) / udp(100), FORWARD),
    ("total length past frame", ip4(len=500) / udp(), DROP, "icmp 12/0"),
    ("Ethernet padding", bytes(ip4() / udp(0)) + b"\xee" * 18, FORWARD),
    ("first fragment", ip4(flags="MF", id=71) / udp(32), FORWARD),
    ("last fragment", ip4(frag=10, proto=17, id=72) / Raw(bytes(32)), FORWARD),
    ("exactly the MTU", ip4(flags="DF") / udp(1372), FORWARD),
    ("over the MTU, DF", ip4(flags="DF") / udp(1373), "icmp 3/4 mtu 1400"),
    ("over the MTU", ip4(id=73) / udp(1472), FRAGMENT),
    ("over the MTU, a fragment",
     ip4(id=74, flags="MF", frag=185, proto=17) / Raw(bytes(udp(1472))), FRAGMENT),
    ("over the MTU, options", ip4(id=75, options=[IPOption_Router_Alert()]) / udp(1460), FRAGMENT),
    ("unknown VLAN", eth() / Dot1Q(vlan=10) / (ip4() / udp()).payload, DROP),
    ("priority tag", eth() / Dot1Q(vlan=0, prio=5) / (ip4() / udp()).payload, FORWARD),
    *((f"to MAC {mac}", eth(mac) / (ip4() / udp()).payload, DROP)
      for mac in ("02:00:00:00:99:99", BROADCAST, "01:00:5e:01:01:01")),
    ("to 239.1.1.1", eth("01:00:5e:01:01:01") / (ip4(dst="239.1.1.1") / udp()).payload, DROP),
    ("to 255.255.255.255", eth(BROADCAST) / (ip4(dst="255.255.255.255") / udp()).payload, DROP),
    *((f"to {dst}", ip4(dst=dst) / udp(), DROP)
      for dst in ("198.18.1.255", "127.0.0.1", "0.0.0.0")),
    *((f"from {src}", ip4(src=src) / udp(), DROP)
      for src in ("127.0.0.1", "0.0.0.0", "224.0.0.5", "255.255.255.255")),
    ("no route", ip4(dst="198.19.9.9") / udp(), "icmp 3/0"),
    ("ping the router", ip4(dst=ROUTER4[0]) / ICMP() / Raw(b"abc"), "icmp 0/0"),
    ("ping, padded", bytes(ip4(dst=ROUTER4[0]) / ICMP()) + b"\xaa" * 18, "icmp 0/0"),
    ("closed UDP port", ip4(dst=ROUTER4[0]) / udp(), "icmp 3/3"),
    ("ARP request",
     eth(BROADCAST) / ARP(psrc=HOST4[0], hwsrc=HOST_MAC[0], pdst=ROUTER4[0]), "arp reply"),
    ("ARP for another",
     eth(BROADCAST) / ARP(psrc=HOST4[0], hwsrc=HOST_MAC[0], pdst="198.18.0.77"), DROP),
    ("LLDP", eth("01:80:c2:00:00:0e", type=0x88CC) / Raw(bytes(46)), DROP),
    ("cut inside the header", bytes(ip4() / udp())[:24], DROP),
    ("Ethernet header only", eth(type=0x800), DROP),
    ("v6 typed as v4", eth(type=0x800) / (ip6() / udp()).payload, DROP),
    ("v6 plain", ip6() / udp(), FORWARD),
    ("v6 hop limit 1", ip6(hlim=1) / udp(), "icmp6 3/0"),
    ("v6 hop limit 0", ip6(hlim=0) / udp(), "icmp6 3/0"),
    ("v6 hop limit 1, an ICMP error",
     ip6(hlim=1) / ICMPv6DestUnreach() / (ip6() / udp()).payload, DROP),
    ("v6 from link-local", ip6(src="fe80::9") / udp(), "icmp6 1/2", DROP),
    *((f"v6 from {src}", ip6(src=src) / udp(), DROP) for src in ("::", "::1", "ff02::1")),
    ("v6 to ff02::1", eth("33:33:00:00:00:01") / (ip6(dst="ff02::1") / udp()).payload, DROP),
    ("v6 hop-by-hop padding", ip6() / IPv6ExtHdrHopByHop() / udp(), FORWARD),
    ("v6 hop-by-hop unknown",
     ip6() / IPv6ExtHdrHopByHop(options=[HBHOptUnknown(otype=0x9E, optdata=b"ab")]) / udp(),
     "icmp6 4/2", FORWARD),
    ("v6 fragment", ip6() / IPv6ExtHdrFragment(m=1, id=5) / udp(32), FORWARD),
    ("v6 exactly the MTU", ip6() / udp(1352), FORWARD),
    ("v6 over the MTU", ip6() / udp(1353), "icmp6 2/0 mtu 1400"),
    ("v6 no route", ip6(dst="2001:2:0:99::9") / udp(), "icmp6 1/0"),
    ("v6 length past frame", ip6(plen=500) / udp(), DROP),
    ("v6 length below frame", ip6(plen=18) / udp(100), FORWARD),
    ("v6 cut inside the header", bytes(ip6() / udp())[:34], DROP),
    ("v6 version 4", ip6(version=4) / udp(), DROP),
    ("v6 ping the router", ip6(dst=ROUTER6[0]) / ICMPv6EchoRequest(data=b"abc"), "icmp6 129/0"),
    *((f"v6 solicitation, hop limit {hops}",
       eth("33:33:ff:00:00:01") / IPv6(src=HOST6[0], dst="ff02::1:ff00:1", hlim=hops)
       / ICMPv6ND_NS(tgt=ROUTER6[0]) / ICMPv6NDOptSrcLLAddr(lladdr=HOST_MAC[0]), outcome)
      for hops, outcome in ((255, "icmp6 136/0"), (64, DROP))),
]
CASES = [Case(name, bytes(frame), allowed) for name, frame, *allowed in _TABLE]
