# SPDX-License-Identifier: BSD-3-Clause
"""The command line, and all that is printed."""

import argparse
import pwd
import sys

from . import binding, check, hugepages, pci, selftest
from .hugepages import format_size, parse_size
from .machine import Machine, SetupError


def _print_table(*rows: tuple[object, ...]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    for row in rows:
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths)).rstrip())


def _print_nics(nics: list[pci.Device]) -> None:
    _print_table(("NIC", "DRIVER", "INTERFACE", "NODE", "GROUP", "IN USE", "MODEL"), *(
        (nic, nic.driver or "-", ",".join(path.name for path in nic.interfaces()) or "-",
         "-" if nic.node is None else nic.node, nic.group or "-",
         "yes" if any(nic.uses()) else "no", nic.model) for nic in nics))


def _print_hugepages(machine: Machine) -> None:
    mounts = hugepages.mounts(machine)
    _print_table(("NODE", "PAGE", "RESERVED", "FREE", "MOUNT"), *(
        (pool.node, *map(format_size, (pool.page_size, pool.reserved, pool.free)),
         ",".join(point for point, size in mounts.items() if size == pool.page_size) or "-")
        for pool in hugepages.pools(machine)))


def _print_problems(label: str, problems: list[check.Problem]) -> None:
    for problem in dict.fromkeys(problems):
        print(f"{label}: {problem.cause}\n   cure: {problem.cure}")


def _uid(user: str | None) -> int | None:
    if user is None:
        return None
    try:
        return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
    except KeyError:
        raise SetupError(f"there is no user '{user}': give a name or a number") from None


def _status(machine: Machine, args: argparse.Namespace) -> int:
    _print_nics(pci.nics(machine))
    print()
    _print_hugepages(machine)
    return 0


def _bind(machine: Machine, args: argparse.Namespace) -> int:
    nics = pci.find(machine, args.nics)
    binding.bind(machine, nics, args.force, _uid(args.user))
    _print_nics(nics)
    _print_problems("warning", [problem for nic in nics for problem in check.shared_group(nic)])
    return 0


def _unbind(machine: Machine, args: argparse.Namespace) -> int:
    nics = pci.find(machine, args.nics)
    binding.unbind(nics, args.force)
    _print_nics(nics)
    if orphans := " ".join(str(nic) for nic in nics if not nic.driver):
        raise SetupError(f"no driver took {orphans}: load the kernel's module with modprobe")
    return 0


def _hugepages(machine: Machine, args: argparse.Namespace) -> int:
    hugepages.reserve(machine, parse_size(args.size), parse_size(args.page_size), args.node,
                      _uid(args.user))
    _print_hugepages(machine)
    return 0


def _check(machine: Machine, args: argparse.Namespace) -> int:
    nics = pci.find(machine, args.nics) or [nic for nic in pci.nics(machine)
                                            if nic.driver == pci.VFIO]
    problems = check.problems(machine, nics)
    _print_problems("problem", problems)
    if not problems:
        print("ready:", *nics)
    return int(bool(problems))


def _selftest(machine: Machine, args: argparse.Namespace) -> int:
    return selftest.run(machine, args.devices, args.eal.split(), args.force)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="weft-setup",
                                     description="Prepares NICs and memory for Weft.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = {}
    for name, action, needs_root, summary in (
            ("status", _status, False, "list NICs and hugepages"),
            ("bind", _bind, True, "move NICs from the kernel to vfio-pci"),
            ("unbind", _unbind, True, "give NICs back to the driver that they had"),
            ("hugepages", _hugepages, True, "reserve and mount hugepages"),
            ("check", _check, False, "find what would keep this user from starting Weft"),
            ("selftest", _selftest, False, "try two ports that a cable joins, and report")):
        parsers[name] = commands.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(action=action, needs_root=needs_root)
    for name in "bind", "unbind":
        parsers[name].add_argument("nics", nargs="+", metavar="NIC",
                                   help="a PCI address or an interface")
        parsers[name].add_argument("--force", action="store_true", help="even if it is in use")
    for name in "bind", "hugepages":
        parsers[name].add_argument("--user", help="let this ordinary user use them")
    parsers["check"].add_argument("nics", nargs="*", metavar="NIC",
                                  help="default: those on vfio-pci")
    parsers["hugepages"].add_argument("size", metavar="SIZE",
                                      help="for each node, such as 1G; 0 releases them")
    parsers["hugepages"].add_argument("--node", type=int, action="append", default=[],
                                      help="only this NUMA node; may be repeated")
    parsers["hugepages"].add_argument("--page-size", default="2M", help="2M (default) or 1G")
    parsers["selftest"].add_argument("devices", nargs=2, metavar="DEVICE",
                                     help="a NIC, or a virtual device as for `port add`")
    parsers["selftest"].add_argument("--eal", default="", metavar="OPTIONS",
                                     help="replaces the EAL's options, as in --eal='-l 2'")
    parsers["selftest"].add_argument("--force", action="store_true", help="even if it is in use")
    return parser


def main(arguments: list[str], machine: Machine) -> int:
    args = _parser().parse_args(arguments)
    try:
        if args.needs_root and not machine.is_root():
            raise SetupError("this command needs root: run it with sudo")
        return int(args.action(machine, args))
    except (SetupError, OSError) as error:
        print(f"weft-setup: {error}", file=sys.stderr)
        return 1
