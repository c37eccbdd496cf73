# SPDX-License-Identifier: BSD-3-Clause
"""Hugepages by NUMA node, and the hugetlbfs mounts that DPDK finds them through."""

import contextlib
import fcntl
import re
from pathlib import Path
from typing import NamedTuple

from .machine import Machine, SetupError, read

UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10}


def parse_size(text: str) -> int:
    found = re.fullmatch(r"0+|(\d+)([KMG])(?:I?B)?", text.upper())
    if not found:
        raise SetupError(f"'{text}' is not a size: expected one such as 512M or 2G")
    return int(found[1]) * UNITS[found[2]] if found[1] else 0


def format_size(size: int) -> str:
    exact = (f"{size // unit}{name}" for name, unit in UNITS.items() if size and size % unit == 0)
    return next(exact, str(size))


class Pool(NamedTuple):
    """The pages of one size on one node."""

    node: int
    page_size: int
    path: Path

    @property
    def reserved(self) -> int:
        return int(read(self.path / "nr_hugepages")) * self.page_size

    @property
    def free(self) -> int:
        return int(read(self.path / "free_hugepages")) * self.page_size


def pools(machine: Machine) -> list[Pool]:
    nodes = {int(path.name.removeprefix("node")): path
             for path in machine.path("/sys/devices/system/node").glob("node[0-9]*")}
    return sorted(Pool(node, parse_size(path.name.removeprefix("hugepages-")), path)
                  for node, folder in (nodes or {0: machine.path("/sys/kernel/mm")}).items()
                  for path in folder.glob("hugepages/hugepages-*"))


def mounts(machine: Machine) -> dict[str, int]:
    """The page size of each hugetlbfs mount."""
    found = re.findall(r"^\S+ (\S+) hugetlbfs \S*pagesize=(\w+)",
                       read(machine.path("/proc/mounts")), re.MULTILINE)
    return {point.replace(r"\040", " "): parse_size(size) for point, size in found}


def mount(machine: Machine, page_size: int) -> str:
    """The mount point for pages of that size, made if there is none."""
    existing = mounts(machine)
    for point, size in existing.items():
        if size == page_size:
            return point
    point = "/dev/hugepages" + f"-{format_size(page_size)}" * ("/dev/hugepages" in existing)
    machine.path(point).mkdir(exist_ok=True)
    machine.run("mount", "-t", "hugetlbfs", "-o", f"pagesize={format_size(page_size)}", "nodev",
                point)
    return point


def _reclaim(machine: Machine, page_size: int) -> None:
    """Deletes the pages that ended DPDK programs left, as the EAL does: those without a lock."""
    for point in (point for point, size in mounts(machine).items() if size == page_size):
        for path in machine.path(point).glob("*map_[0-9]*"):
            if path.is_symlink() or not path.is_file():
                continue
            with contextlib.suppress(OSError), path.open("rb") as page:
                fcntl.flock(page, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()


def _choose(machine: Machine, page_size: int, nodes: list[int]) -> list[Pool]:
    available = pools(machine)
    sized = [pool for pool in available if pool.page_size == page_size]
    if not sized:
        sizes = ", ".join(map(format_size, sorted({pool.page_size for pool in available})))
        raise SetupError(f"this kernel has no {format_size(page_size)} pages; it has: "
                         + (sizes or "none"))
    if unknown := set(nodes) - {pool.node for pool in sized}:
        raise SetupError(f"there is no node {min(unknown)} with memory; there are: "
                         + ", ".join(str(pool.node) for pool in sized))
    return [pool for pool in sized if not nodes or pool.node in nodes]


def reserve(machine: Machine, size: int, page_size: int, nodes: list[int], uid: int | None) -> None:
    """Sets the reservation of each of the nodes, or of every node, and mounts it. All or none."""
    before = {pool: pool.reserved for pool in _choose(machine, page_size, nodes)}
    if size % page_size:
        raise SetupError(f"{format_size(size)} is not a whole number of {format_size(page_size)} "
                         "pages")
    _reclaim(machine, page_size)
    for pool in before:
        if (used := pool.reserved - pool.free) > size:
            raise SetupError(f"{format_size(used)} are in use on node {pool.node}: stop the "
                             "programs that use them, and empty their hugetlbfs")
    try:
        for pool in before:
            machine.write(pool.path / "nr_hugepages", str(size // page_size))
            if pool.reserved < size:
                raise SetupError(
                    f"node {pool.node} can spare only {format_size(pool.reserved)}, so nothing was "
                    "changed: ask for less, or boot with "
                    f"`hugepagesz={format_size(page_size)} hugepages=N`")
        if size:
            point = mount(machine, page_size)
            if uid is not None:
                machine.give(machine.path(point), uid)
    except (SetupError, OSError):
        for pool, reserved in before.items():
            machine.write(pool.path / "nr_hugepages", str(reserved // page_size))
        raise
