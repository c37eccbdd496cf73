"""Frames for either family, and tests of them for Tap.expect()."""

from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether


def packet(link, dst, src=None, hops=64, vlan=None):
    """The headers with which the link's host sends to `dst` through the router."""
    frame = Ether(src=link.host_mac, dst=link.router_mac)
    if vlan is not None:
        frame /= Dot1Q(vlan=vlan)
    if ":" in dst:
        return frame / IPv6(src=src or link.host6, dst=dst, hlim=hops)
    return frame / IP(src=src or link.host4, dst=dst, ttl=hops)


def udp(link, dst, payload=b"", sport=4000, **options):
    return packet(link, dst, **options) / UDP(sport=sport, dport=4001) / payload


def has(*layers):
    return lambda frame: any(layer in Ether(frame) for layer in layers)


def carries(payload):
    return lambda frame: payload in frame
