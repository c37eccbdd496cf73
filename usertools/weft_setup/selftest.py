# SPDX-License-Identifier: BSD-3-Clause
"""Runs weft-selftest on two cabled ports, and makes a report of it for a bug tracker."""

import os
import platform
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import hugepages, pci
from .machine import Machine, SetupError, read

PROGRAM = "weft-selftest"
# With every check failing the test takes about 90 seconds. Beyond this, a PMD has hung.
TIME_LIMIT = 300
PCI_ADDRESS = re.compile(r"([0-9a-f]+:)?[0-9a-f]+:[0-9a-f]+\.[0-7]", re.IGNORECASE)
LOG_LINES = 40


def _program() -> str:
    """The one on the PATH, or else the one that was built in this source tree."""
    built = Path(__file__).resolve().parents[2] / "build/usertools"
    found = shutil.which(PROGRAM, path=f"{os.environ.get('PATH', os.defpath)}:{built}")
    if not found:
        raise SetupError(f"the program {PROGRAM} is missing: run usertools/build.sh")
    return found


def _resolve(machine: Machine, device: str, force: bool) -> tuple[str, pci.Device | None]:
    """The device as DPDK names it, and its NIC if the machine has one of that name."""
    name, comma, arguments = device.partition(",")
    try:
        nic, = pci.find(machine, [name])
    except SetupError:
        return device, None
    # A NIC that stays with the kernel, as Mellanox's do, could be carrying live traffic.
    if not force and (use := next(nic.uses(), None)):
        raise SetupError(f"{nic} is in use, as {use}: the test would disturb it; "
                         "give --force to test it all the same")
    return nic.address + comma + arguments, nic


def _eal_options(machine: Machine, devices: list[str]) -> list[str]:
    on_pci = any(PCI_ADDRESS.fullmatch(device.partition(",")[0]) for device in devices)
    free = any(pool.free for pool in hugepages.pools(machine))
    memory = ["--in-memory"] if on_pci and free else ["--no-huge", "-m", "512", "--no-shconf"]
    return [*memory, "--no-telemetry", *([] if on_pci else ["--no-pci"])]


def _describe(machine: Machine, nics: list[pci.Device]) -> Iterator[str]:
    cpu = re.search(r"^model name\s*: (.*)", read(machine.path("/proc/cpuinfo")), re.MULTILINE)
    yield f"Linux {platform.release()} on {platform.machine()}" + (f", {cpu[1]}" if cpu else "")
    for nic in nics:
        ids = ":".join(read(nic.path / name)[2:] for name in ("vendor", "device"))
        model = ids if nic.model == ids else f"{nic.model} [{ids}]"
        speed, width = (read(nic.path / f"current_link_{name}") for name in ("speed", "width"))
        yield (f"{nic}: {model} on {nic.driver or 'no driver'}, "
               f"IOMMU group {nic.group or 'none'}" + f", {speed} x{width}" * bool(speed))


def run(machine: Machine, names: list[str], eal: list[str], force: bool) -> int:
    """Prints the report as the test goes, and returns the exit status."""
    devices, nics = zip(*(_resolve(machine, name, force) for name in names))
    if devices[0] == devices[1]:
        raise SetupError(f"{devices[0]} is named twice: give the ports at both ends of a cable")
    command = [_program(), *(eal or _eal_options(machine, list(devices))), "--", *devices]
    print(*_describe(machine, [nic for nic in nics if nic]), sep="\n")
    print("EAL options:", *command[1:-3], flush=True)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            status = subprocess.run(command, stderr=log, timeout=TIME_LIMIT,
                                    check=False).returncode
        except subprocess.TimeoutExpired:
            print(f"\nthe test hung, and was stopped after {TIME_LIMIT} seconds")
            status = 1
        if status < 0:
            print(f"\nthe test was ended by a signal: {signal.strsignal(-status)}")
        log.seek(0)
        if status and (lines := log.read().splitlines()):
            print("\nThe end of DPDK's log:", *lines[-LOG_LINES:], sep="\n")
    return int(status != 0)
