# SPDX-License-Identifier: BSD-3-Clause
"""PCI devices, and what the kernel is using them for."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from .machine import Machine, SetupError, link_name, read

VFIO = "vfio-pci"
# Drivers that do no DMA of their own, so that VFIO accepts them in a group.
HARMLESS_DRIVERS = ("", VFIO, "pci-stub", "pcieport")
# Their PMDs work through the kernel's driver, and stop working without it.
BIFURCATED_DRIVERS = ("mlx4_core", "mlx5_core", "mana")
NETWORK_CLASS = "0x0200"


class Device:
    def __init__(self, machine: Machine, address: str) -> None:
        self.machine, self.address = machine, address
        self.path = machine.path("/sys/bus/pci/devices") / address

    def __str__(self) -> str:
        return self.address

    @property
    def is_nic(self) -> bool:
        return read(self.path / "class").startswith(NETWORK_CLASS)

    @property
    def driver(self) -> str:
        return link_name(self.path / "driver")

    @property
    def node(self) -> int | None:
        node = int(read(self.path / "numa_node") or -1)
        return node if node >= 0 else None

    @property
    def group(self) -> str:
        return link_name(self.path / "iommu_group")

    @property
    def vfio_file(self) -> Path:
        unprotected = read(self.path / "iommu_group/name") == "vfio-noiommu"
        return self.machine.path("/dev/vfio") / ("noiommu-" * unprotected + self.group)

    @property
    def model(self) -> str:
        vendor, device = (read(self.path / name)[2:] for name in ("vendor", "device"))
        names = read(self.machine.path("/usr/share/misc/pci.ids"))
        found = re.search(rf"^{vendor}  .*\n(?:[\t#].*\n)*?\t{device}  (.*)", names, re.MULTILINE)
        return found[1] if found else f"{vendor}:{device}"

    def _net_folders(self) -> list[Path]:
        return [*self.path.glob("net"), *self.path.glob("virtio*/net")]

    def interfaces(self) -> list[Path]:
        return sorted(path for folder in self._net_folders() for path in folder.iterdir())

    def blockers(self) -> list["Device"]:
        """The other members of its IOMMU group that keep VFIO from opening the group."""
        members = (Device(self.machine, path.name)
                   for path in sorted(self.path.glob("iommu_group/devices/*")))
        return [member for member in members
                if member.address != self.address and member.driver not in HARMLESS_DRIVERS]

    def uses(self) -> Iterator[str]:
        """What would break if the device lost its present driver."""
        if self.driver == VFIO:
            yield from (f"{user} has it open" for user in self.machine.users_of(self.vfio_file))
        if int(read(self.path / "sriov_numvfs") or 0):
            yield "it has virtual functions"
        if self._net_folders() and not self.interfaces():
            yield "its interface is in another network namespace"
        for interface in self.interfaces():
            yield from _interface_uses(self.machine, interface)


def _interface_uses(machine: Machine, interface: Path) -> Iterator[str]:
    """Leaves out what every interface gets just by being up: its IPv6 link-local address."""
    name = interface.name
    for upper in sorted(interface.glob("upper_*")):
        yield f"{name} carries {upper.name.removeprefix('upper_')}"
    # /sys shows the network namespace that mounted it, which need not be ours.
    links = {(link["ifname"], link.get("address")): link
             for link in json.loads(machine.run("ip", "-json", "address", "show"))}
    link = links.get((name, read(interface / "address")))
    if not link:
        yield f"{name} is in another network namespace"
        return
    for address in link["addr_info"]:
        if (address["family"], address["scope"]) != ("inet6", "link"):
            yield f"{name} has the address {address['local']}/{address['prefixlen']}"
    # No filter by device: it would miss the next hops of IPv6 multipath routes.
    routes = json.loads(machine.run("ip", "-json", "route", "show", "table", "all"))
    targets = [route["dst"] for route in routes if route.get("protocol") != "kernel"
               and any(hop.get("dev") == name for hop in (route, *route.get("nexthops", ())))]
    if "default" in targets:
        yield f"{name} carries the default route"
    elif targets:
        yield f"{name} carries the route to {targets[0]}" + " and others" * (len(targets) > 1)


def nics(machine: Machine) -> list[Device]:
    devices = (Device(machine, path.name)
               for path in sorted(machine.path("/sys/bus/pci/devices").glob("*")))
    return [device for device in devices if device.is_nic]


def find(machine: Machine, names: list[str]) -> list[Device]:
    """By PCI address, with or without its domain, or by interface. Each NIC comes once."""
    known = {alias: nic for nic in nics(machine)
             for alias in (nic.address, nic.address.removeprefix("0000:"),
                           *(interface.name for interface in nic.interfaces()))}
    found = []
    for name in names:
        nic = known.get(name) or known.get(name.lower())
        if not nic:
            raise SetupError(f"{name} is not a PCI NIC: `weft-setup status` lists them")
        found.append(nic)
    return list(dict.fromkeys(found))
