"""DPDK's virtio and vmxnet3 PMDs, through vfio-pci, on QEMU's devices and their filters."""

import itertools
import re

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import ICMPv6ND_NA, ICMPv6ND_NS, ICMPv6NDOptSrcLLAddr, IPv6
from scapy.layers.l2 import Dot1Q, Ether

from harness import LINKS, ip
from harness.guest import Guest

pytestmark = [pytest.mark.slow, pytest.mark.guest]

# Links 2 and 3 lend their addresses to a VLAN on each port.
PORTS, VLANS, IDS = LINKS[:2], LINKS[2:4], (10, 20)
numbers = itertools.count()


def link_header(side, tagged, destination=None):
    ether = Ether(src=PORTS[side].host_mac, dst=destination or PORTS[side].router_mac)
    return ether / Dot1Q(vlan=IDS[side]) if tagged else ether


def network(side, tagged):
    return (VLANS if tagged else PORTS)[side]


def solicit(taps, side, tagged):
    """A neighbour solicitation reaches the router only by multicast."""
    link = network(side, tagged)
    taps[side].send(link_header(side, tagged, "33:33:ff:00:00:01")
                    / IPv6(src=link.host6, dst="ff02::1:ff00:1") / ICMPv6ND_NS(tgt=link.router6)
                    / ICMPv6NDOptSrcLLAddr(lladdr=PORTS[side].host_mac))
    answer = Ether(taps[side].expect(
        lambda frame: ICMPv6ND_NA in Ether(frame) and Ether(frame)[IPv6].dst == link.host6))
    assert (Dot1Q in answer and answer.vlan) == (tagged and IDS[side])


def forward(taps, side, tagged_in, tagged_out, version):
    source, target = network(side, tagged_in), network(1 - side, tagged_out)
    mark = b"number %d." % next(numbers)
    header = (IP if version == 4 else IPv6)(src=source.host(version), dst=target.host(version))
    taps[side].send(link_header(side, tagged_in) / header / UDP(sport=1, dport=9) / mark)
    sent = Ether(taps[1 - side].expect(lambda frame: mark in frame))
    assert (Dot1Q in sent and sent.vlan) == (tagged_out and IDS[1 - side])
    assert (sent.ttl if version == 4 else sent.hlim) == 63


def route_everything(taps):
    for side, tagged in itertools.product((0, 1), (False, True)):
        solicit(taps, side, tagged)
    for case in itertools.product((0, 1), (False, True), (False, True), (4, 6)):
        forward(taps, *case)


def check_routing(guest, taps):
    config = ""
    for side, (port, vlan) in enumerate(zip(PORTS, VLANS)):
        config += (port.config("queues 3", guest.nics[side])
                   + f"vlan add {vlan.port} dev {port.port} id {IDS[side]}\n" + vlan.addresses()
                   + "".join(f"neighbor add {link.host(version)} lladdr {port.host_mac} "
                             f"dev {link.port}\n" for link in (port, vlan) for version in (4, 6))
                   + f"policy set {port.port} cpu\n")
    with guest.router(config) as router:
        assert [port["driver"] for port in router.json("port show")] == ["virtio-pci", "vmxnet3"]
        assert "port p1: the device takes only a power of two" in router.output
        route_everything(taps)
        router.ctl("port set p1 queues 1 rx-ring 512")
        route_everything(taps)


def check_selftest(guest):
    ip("link add cable up type bridge mcast_snooping 0")
    for link in PORTS:
        ip(f"link set {link.tap} master cable")
    report = guest.run(f"weft-setup selftest {' '.join(guest.nics)}", check=False).stdout
    print(report)
    rows = re.findall(r"^(.*?) +[AB] to ([AB]) +(\S+)", report, re.MULTILINE)
    assert len(rows) == 22
    # QEMU's vmxnet3 accepts RSS and then ignores it, and the test must find that out.
    assert [row for row in rows if row[2] != "ok"] == [
        ("RSS", "B", "FAILED"), ("interrupts", "B", "n/a")]


def test_virtio_and_vmxnet3(lab):
    """It is one test because a boot is costly."""
    guest = Guest(lab, queues=4, models=("virtio-net-pci", "vmxnet3"))
    guest.run(f"weft-setup bind {' '.join(guest.nics)}; weft-setup hugepages 1G")
    check_routing(guest, [lab.tap(link.tap) for link in PORTS])
    check_selftest(guest)
