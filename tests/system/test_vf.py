"""weft-l3fwd on DPDK's own ixgbevf PMD, over the model of a VF and of Linux's PF driver."""

import socket
import struct

import pytest
from scapy.layers.l2 import Dot1Q

from conformance import ROUTER_MAC
from conformance.cases import eth, ip6
from harness import ip, wait_for
from harness.nics import Lost
from nic_rig import Rig, packet

ASSIGNED_MAC = "00:00:5e:00:53:77"


def resets(rig):
    return rig.router.output.count("port p0: the device has recovered")


def reconfigure_pf(rig, **settings):
    before = resets(rig)
    rig.left.set_pf(**settings)
    wait_for(lambda: resets(rig) > before, "the VF to recover")
    rig.wait_link("p0", "up")


def arrives(rig, destination, vlan=None):
    header = eth(destination) / Dot1Q(vlan=vlan) if vlan else eth(destination)
    return rig.left.send(header / bytes(46))[0] >= 0


def await_filter(rig, destination, vlan=None, passes=True):
    wait_for(lambda: arrives(rig, destination, vlan) == passes, f"the filter for {destination}")


def test_an_untrusted_vf_follows_vlans_addresses_and_twins_through_resets(lab):
    rig = Rig(lab, "ixgbevf", config="vlan add early dev p0 id 10\n")
    ospf, solicited = "01:00:5e:00:00:05", "33:33:ff:12:34:56"
    # These are all-nodes, all-routers, and the groups of the global and the link-local address.
    lasting = [(group, None) for group in ("33:33:00:00:00:01", "33:33:00:00:00:02",
                                           "33:33:ff:00:00:01", "33:33:ff" + ROUTER_MAC[0][8:])]
    lasting.append((ROUTER_MAC[0], 10))
    added = [(ROUTER_MAC[0], 20), (solicited, 20), (ospf, 20)]
    for entry in lasting:
        await_filter(rig, *entry)
    assert not any(arrives(rig, *entry) for entry in [*added, (solicited, 10), (ospf, 10)])

    for command in ("vlan add late dev p0 id 20", "address add 2001:2:0:9::12:3456/64 dev late",
                    "mirror add late"):
        rig.router.ctl(command)
    ip("link set late up")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as daemon:
        daemon.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                          struct.pack("4s4si", socket.inet_aton("224.0.0.5"), bytes(4),
                                      socket.if_nametoindex("late")))
        for disturb in (lambda: None, lambda: reconfigure_pf(rig),
                        lambda: rig.router.ctl("port set p0 rx-ring 256")):
            disturb()
            for entry in lasting + added:
                await_filter(rig, *entry)
    await_filter(rig, ospf, passes=False)

    rig.router.ctl("vlan del late")
    await_filter(rig, ROUTER_MAC[0], 20, passes=False)
    await_filter(rig, solicited, passes=False)
    assert all(arrives(rig, *entry) for entry in lasting)
    assert "warning: port p0: the VF" not in rig.router.output


@pytest.mark.slow
def test_groups_beyond_the_mailbox_need_trust(lab):
    rig = Rig(lab, "ixgbevf", config="".join(f"address add 2001:2:0:9::1:{n:x}/128 dev p0\n"
                                             for n in range(40)))
    wait_for(lambda: "takes 30 of 44 multicast groups" in rig.router.output, "a warning")
    assert arrives(rig, "33:33:ff:01:00:00") and not arrives(rig, "33:33:ff:01:00:27")
    reconfigure_pf(rig, trusted=True)
    assert arrives(rig, "33:33:ff:01:00:27")


def test_three_queues_and_the_vector_paths(lab):
    rig = Rig(lab, "ixgbevf", ("queues 3", ""))
    assert rig.port("p0")["driver"] == "ixgbevf"
    assert "only a power of two of RX queues" in rig.router.output
    assert set(rig.forward(*(packet(1000 + n) for n in range(64)), packet(ip=ip6))) == {0, 1, 2, 3}
    rig.assert_vector()


def test_a_vf_outlives_its_pf_with_all_its_settings(lab):
    rig = Rig(lab, "ixgbevf", ("queues 2 mtu 9000", "mtu 9000"))
    frames = [packet(1000 + n) for n in range(32)] + [packet(size=8000)]
    queues = rig.forward(*frames)

    rig.left.set_pf(up=False)
    rig.wait_link("p0", "down")
    wait_for(lambda: "its PF may be down" in rig.router.output, "a reset to fail")
    rig.router.ctl("port set p0 rx-ring 256")
    assert rig.port("p1")["link"] == "up"

    reconfigure_pf(rig)
    assert rig.forward(*frames) == queues
    assert rig.port("p0")["rx_packets"] == 2 * len(frames)
    assert rig.router.output.count("trying again") == 1

    # The router must also be able to end while the PF is away.
    rig.left.set_pf(up=False)
    rig.wait_link("p0", "down")


def test_an_address_that_the_pf_assigns_or_refuses(lab):
    rig = Rig(lab, "ixgbevf")
    reconfigure_pf(rig, mac=ASSIGNED_MAC)
    assert rig.left.send(packet()) == [Lost.FILTERED]
    assert "for a MAC address that its PF refused" in rig.router.output

    reconfigure_pf(rig, mac=ASSIGNED_MAC, trusted=True)
    rig.forward(packet())
    assert rig.left.send(eth(ROUTER_MAC[1]) / bytes(46)) == [Lost.FILTERED]


@pytest.mark.slow
def test_a_jumbo_mtu_that_the_pf_refuses_is_an_error(lab):
    rig = Rig(lab, "ixgbevf")
    reconfigure_pf(rig, jumbo=False)
    assert "raise the PF's MTU" in rig.router.weftctl(*"port set p0 mtu 9000".split()).stderr
    rig.wait_link("p0", "up")
    rig.forward(packet())


@pytest.mark.slow
def test_a_link_that_flaps_needs_no_reset(lab):
    rig = Rig(lab, "ixgbevf")
    for up in False, True:
        rig.left.set_link(up)
        rig.wait_link("p0", "up" if up else "down")
    rig.forward(packet())
    assert resets(rig) == 0


@pytest.mark.slow
def test_bonds_and_bridges_reach_the_filters_of_their_ports(lab):
    rig = Rig(lab, "ixgbevf")
    stranger = "00:00:5e:00:53:99"
    for command in (f"bond add both mode active-backup mac {ASSIGNED_MAC}",
                    "interface set p0 master both", "vlan add guests dev both id 30"):
        rig.router.ctl(command)
    await_filter(rig, ASSIGNED_MAC, 30)
    await_filter(rig, "33:33:ff" + ASSIGNED_MAC[8:])

    rig.router.ctl("interface set p0 nomaster")
    await_filter(rig, ASSIGNED_MAC, passes=False)
    await_filter(rig, ROUTER_MAC[0], 30, passes=False)

    for command in "bridge add switch", "interface set p0 master switch":
        rig.router.ctl(command)
    wait_for(lambda: "the VF must be promiscuous" in rig.router.output, "a warning")
    assert not arrives(rig, stranger)
    reconfigure_pf(rig, trusted=True)
    assert arrives(rig, stranger)
    rig.router.ctl("interface set p0 nomaster")
    await_filter(rig, stranger, passes=False)
