# SPDX-License-Identifier: BSD-3-Clause
"""Finds what would keep the calling user from starting Weft on some NICs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import hugepages
from .binding import iommu_cure
from .machine import Machine, read, user_name
from .pci import BIFURCATED_DRIVERS, VFIO, Device

CAP_IPC_LOCK = 14
# What to allow for when no hugepages are free yet to tell how much DPDK may pin.
LEAST_MEMLOCK = 256 << 20


class Problem(NamedTuple):
    cause: str
    cure: str


def _setup(machine: Machine, arguments: str) -> str:
    if machine.is_root():
        return f"weft-setup {arguments}"
    return f"sudo weft-setup {arguments} --user {user_name()}"


def shared_group(nic: Device) -> Iterator[Problem]:
    if blockers := nic.blockers():
        names = ", ".join(f"{device} ({device.driver})" for device in blockers)
        cure = (_setup(nic.machine, "bind " + " ".join(map(str, blockers)))
                if all(device.is_nic for device in blockers)
                else "move the NIC to another slot, or enable ACS in the firmware")
        yield Problem(f"IOMMU group {nic.group} also holds {names}", cure)


def _nic_problems(nic: Device) -> Iterator[Problem]:
    machine = nic.machine
    if nic.driver in BIFURCATED_DRIVERS:
        return
    if not nic.group:
        yield Problem(f"the IOMMU is off for {nic}", iommu_cure(machine))
    yield from shared_group(nic)
    if nic.driver != VFIO:
        yield Problem(f"{nic} is on {nic.driver or 'no driver'}, not {VFIO}",
                      _setup(machine, f"bind {nic}"))
        return
    if not machine.can_use(machine.path("/dev/vfio/vfio")):
        yield Problem("no permission to open /dev/vfio/vfio", "sudo chmod 666 /dev/vfio/vfio")
    if not machine.can_use(nic.vfio_file):
        yield Problem(f"no permission to open {nic.vfio_file}", _setup(machine, f"bind {nic}"))
    for user in machine.users_of(nic.vfio_file):
        yield Problem(f"{user} has {nic} open", "stop it")


def _hugepage_problems(machine: Machine, nics: list[Device]) -> Iterator[Problem]:
    usable = [pool for pool in hugepages.pools(machine) if pool.free]
    if not usable:
        yield Problem("no hugepages are free", _setup(machine, "hugepages 1G"))
        return
    for nic in nics:
        if nic.node is not None and all(pool.node != nic.node for pool in usable):
            yield Problem(f"no hugepages are free on node {nic.node}, where {nic} is",
                          _setup(machine, f"hugepages 1G --node {nic.node}"))
    if not any(pool.page_size == size and machine.can_use(machine.path(point))
               for point, size in hugepages.mounts(machine).items() for pool in usable):
        pool = usable[0]
        again = (f"hugepages {hugepages.format_size(pool.reserved)} --node {pool.node} "
                 f"--page-size {hugepages.format_size(pool.page_size)}")
        yield Problem("no hugetlbfs mount is writable",
                      f"{_setup(machine, again)} (or give the EAL --in-memory)")


def _memlock_problems(machine: Machine) -> Iterator[Problem]:
    """Over the limit the EAL only logs, and ports start with memory that the NIC cannot reach."""
    capabilities = re.search(r"CapEff:\s*(\w+)", read(machine.path("/proc/self/status")))
    if capabilities and int(capabilities[1], 16) >> CAP_IPC_LOCK & 1:
        return
    limit = re.search(r"Max locked memory\s+(\d+)", read(machine.path("/proc/self/limits")))
    needed = sum(pool.free for pool in hugepages.pools(machine)) or LEAST_MEMLOCK
    if limit and int(limit[1]) < needed:
        yield Problem(f"the memlock limit is {hugepages.format_size(int(limit[1]))}, but VFIO may "
                      f"pin {hugepages.format_size(needed)}",
                      f"put `{user_name()} - memlock unlimited` in /etc/security/limits.d/weft.conf"
                      " and log in again; for a service, set LimitMEMLOCK=infinity")


def problems(machine: Machine, nics: list[Device]) -> list[Problem]:
    found = [problem for nic in nics for problem in _nic_problems(nic)]
    if not nics:
        if not any(machine.path("/sys/kernel/iommu_groups").glob("*")):
            found.append(Problem("the IOMMU is off", iommu_cure(machine)))
        found.append(Problem(f"no NIC is on {VFIO}", _setup(machine, "bind NIC")))
    found += [*_hugepage_problems(machine, nics), *_memlock_problems(machine)]
    return list(dict.fromkeys(found))
