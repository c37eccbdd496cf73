"""weft-l3fwd on DPDK's own ixgbevf PMD, over the model of a VF and of Linux's PF driver."""

import pytest

from conformance import ROUTER_MAC
from conformance.cases import eth, ip6
from harness import wait_for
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
