"""Placement and hotplug on a QEMU machine with two NUMA nodes, SMT and NICs under vfio."""

import itertools

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from harness import LINKS, wait_for
from harness.guest import GUEST_DEADLINE, Guest

pytestmark = [pytest.mark.slow, pytest.mark.guest]

A, B = LINKS[:2]
BESIDE_A = "198.18.0.10"  # so that p0 can forward without p1


def test_numa_placement_and_hotplug(lab):
    guest = Guest(lab, numa=True)
    guest.run(f"weft-setup bind {' '.join(guest.nics)}; weft-setup hugepages 512M")
    config = "".join(link.config(device=nic, static=True) for link, nic in zip((A, B), guest.nics))
    config += (f"neighbor add {BESIDE_A} lladdr {A.host_mac} dev p0\n"
               "policy set p0 cpu\npolicy set p1 cpu\n")
    taps, numbers = {link: lab.tap(link.tap) for link in (A, B)}, itertools.count()

    def until(what, condition):
        wait_for(condition, what, GUEST_DEADLINE)

    def forwards(source, destination, address=None):
        mark = b"number %d." % next(numbers)
        taps[source].send(Ether(src=source.host_mac, dst=source.router_mac)
                          / IP(src=source.host4, dst=address or destination.host4)
                          / UDP(sport=1, dport=9) / mark)
        taps[destination].expect(lambda frame: mark in frame and frame[22] == 63, GUEST_DEADLINE)

    def both_ways():
        forwards(A, B)
        forwards(B, A)

    def places():
        return {queue["port"]: queue["lcore"] for queue in router.json("queue show")}

    def affinities():
        return guest.run(f"sed -n 's/^Cpus_allowed_list:.//p' /proc/{router.pid}/task/*/status"
                         ).stdout.split()

    def set_online(cpu, online):
        guest.run(f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online")

    with guest.router(config, eal="") as router:
        assert [(worker["cpu"], worker["core"], worker["numa_node"])
                for worker in router.json("worker show")] == [
            (0, 0, 0), (1, 0, 0), (2, 2, 1), (3, 2, 1)]
        assert places()["p0"] in (0, 1) and places()["p1"] in (2, 3)
        both_ways()

        router.ctl("queue pin p1 0 lcore 3")
        set_online(3, False)
        until("p1 to move within its node", lambda: places()["p1"] == 2)
        both_ways()
        set_online(2, False)
        until("p1 to leave its node", lambda: places()["p1"] in (0, 1))
        both_ways()
        assert not {"2", "3"} & set(affinities())
        for cpu in 2, 3:
            set_online(cpu, True)
        until("p1 to come back", lambda: places()["p1"] == 3)
        until("the pinning to return", lambda: {"2", "3"} <= set(affinities()))
        both_ways()

        def deleted():
            forwards(A, A, BESIDE_A)
            guest.qmp("query-status")
            return any(event["event"] == "DEVICE_DELETED" and event["data"].get("device") == "nic1"
                       for event in guest.events)

        guest.qmp("device_del", id="nic1")
        until("the NIC to be released", deleted)
        assert "p1" not in places()
        forwards(A, A, BESIDE_A)

        guest.qmp("device_add", driver="virtio-net-pci", id="nic1", bus="rp1", netdev="net1",
                  romfile="", mac=B.router_mac, iommu_platform="on", **{"disable-legacy": "on"})
        until("the NIC to appear", lambda: guest.run(
            f"test -e /sys/bus/pci/devices/{guest.nics[1]}/driver", check=False).returncode == 0)
        guest.run(f"weft-setup bind {guest.nics[1]}")
        until("p1 to start", lambda: forwards(A, A, BESIDE_A) or places().get("p1") == 3)
        both_ways()
    assert "never came back" not in router.output
