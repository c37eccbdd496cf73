# SPDX-License-Identifier: BSD-3-Clause
"""
Moves NICs to vfio-pci and back, all or none.

dpdk-devbind.py is not used: it does not remember a NIC's driver, and can refuse with status 0.
"""

import contextlib
from pathlib import Path

from .machine import Machine, SetupError, read
from .pci import BIFURCATED_DRIVERS, VFIO, Device


def iommu_cure(machine: Machine) -> str:
    if "GenuineIntel" in read(machine.path("/proc/cpuinfo")):
        return "enable VT-d in the firmware, and boot with `intel_iommu=on iommu=pt`"
    return "enable the IOMMU in the firmware, and boot with `iommu=pt`"


def _record(nic: Device) -> Path:
    """Holds the driver to go back to. Like the binding, it lasts until the next boot."""
    return nic.machine.path("/run/weft-setup") / nic.address


def original_driver(nic: Device) -> str:
    return read(_record(nic))


def _attach(nic: Device, driver: str) -> None:
    """Gives the NIC to `driver`, or with "" to whichever the kernel chooses, if any."""
    machine = nic.machine
    machine.write(nic.path / "driver_override", driver)
    if nic.driver:
        machine.write(nic.path / "driver/unbind", nic.address)
    with contextlib.suppress(OSError):  # the outcome is read back below
        machine.write(machine.path("/sys/bus/pci/drivers_probe"), nic.address)
    if driver != VFIO:
        machine.write(nic.path / "driver_override", "")
    if driver and nic.driver != driver:
        raise SetupError(f"{driver} did not accept {nic}: `dmesg` tells why")


def _move(moves: dict[Device, str]) -> None:
    for machine, driver in {(nic.machine, driver) for nic, driver in moves.items() if driver}:
        if not (machine.path("/sys/bus/pci/drivers") / driver).exists():
            machine.run("modprobe", driver)
    before: dict[Device, str] = {}
    try:
        for nic, driver in moves.items():
            before[nic] = nic.driver
            _attach(nic, driver)
    except (SetupError, OSError) as error:
        for nic, driver in before.items():
            with contextlib.suppress(SetupError, OSError):
                _attach(nic, driver)
        drivers = ", ".join(f"{nic} on {nic.driver or 'no driver'}" for nic in before)
        raise SetupError(f"{error}. Went back to {drivers}") from None


def _refuse_if_in_use(nics: list[Device]) -> None:
    if uses := [f"\n  {nic}: {use}" for nic in nics for use in nic.uses()]:
        raise SetupError("refused, and nothing was changed:" + "".join(uses)
                         + "\nEnd those uses, or break them with --force.")


def bind(machine: Machine, nics: list[Device], force: bool, uid: int | None) -> None:
    moving = [nic for nic in nics if nic.driver != VFIO]
    if not force:
        _refuse_if_in_use(moving)
    no_iommu_mode = machine.path("/sys/module/vfio/parameters/enable_unsafe_noiommu_mode")
    for nic in moving:
        if nic.driver in BIFURCATED_DRIVERS and not force:
            raise SetupError(f"{nic} needs no binding: DPDK drives it through {nic.driver}")
        if not nic.group and read(no_iommu_mode) != "Y":
            raise SetupError(f"the IOMMU is off for {nic}: {iommu_cure(machine)}")
    for nic in moving:
        _record(nic).parent.mkdir(parents=True, exist_ok=True)
        _record(nic).write_text(nic.driver)
    _move({nic: VFIO for nic in moving})
    if uid is not None:
        for nic in nics:
            machine.give(nic.vfio_file, uid)


def unbind(nics: list[Device], force: bool) -> None:
    moving = [nic for nic in nics if nic.driver in (VFIO, "")]
    if not force:
        _refuse_if_in_use(moving)
    _move({nic: original_driver(nic) for nic in moving})
    for nic in moving:
        _record(nic).unlink(missing_ok=True)
