"""Frames sent through a router from one tap to another, to see which of them get across."""

from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from .link import LINKS

A, B = LINKS[:2]


def ip_packet(version=4, **fields):
    """Ethernet and IP headers, from the first link's host to the second's."""
    return (Ether(src=A.host_mac, dst=A.router_mac)
            / (IP if version == 4 else IPv6)(**{"src": A.host(version), "dst": B.host(version),
                                                **fields}))


class Crossing:
    """It follows the frames with one from and to UDP port 7, which must get across."""

    def __init__(self, lab, config="", **options):
        # Announcements would come at any time, and show in traces, captures and counters.
        self.router = lab.router("neighbor announce off\n" + A.config(static=True)
                                 + B.config(static=True) + config, **options)
        self.near, self.far = lab.tap(A.tap), lab.tap(B.tap)

    def arrivals(self, *frames):
        with self.router.paused():
            self.near.send(*frames, ip_packet() / UDP(sport=7, dport=7) / b"the end")
        return [frame for frame in self.far.until(lambda frame: b"the end" in frame)[:-1]
                if frame[:6] == bytes.fromhex(B.host_mac.replace(":", ""))]

    def passes(self, frame):
        return len(self.arrivals(frame)) == 1
