#!/usr/bin/python3
"""Run Weft in deployed configurations, beside an l3fwd that only routes the same destinations."""

import argparse
import functools
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import cases
import compare
import tables
import workloads
from workloads import NextHop, Packet, Table

STAGE_PROGRAM = "tests/bench/wire/l3fwd-idle-stage"


def write_side(folder: Path, table: Table, traffic: list[list[Packet]]) -> None:
    """l3fwd insists on routes of both families, so the other one gets the four usual routes."""
    folder.mkdir(parents=True)
    for usual, name in zip(workloads.small_tables(), ("routes4.cfg", "routes6.cfg")):
        (table if table.bits == usual.bits else usual).write(folder / name)
    for port, packets in zip(cases.INGRESS_PORTS, traffic):
        workloads.write_pcap(folder / f"port{port}.pcap", map(Packet.frame, packets))


def sides(name: str, folder: Path) -> tuple[Path, Path]:
    """The folders of Weft's inputs and of l3fwd's. compare.run() knows a full table by its name."""
    return folder / "weft", folder / ("bare-full" if name in cases.WITH_FULL_TABLE else "bare")


def write(name: str, inputs: cases.Inputs, folder: Path) -> None:
    case, (weft, bare) = cases.CASES[name](inputs), sides(name, folder)
    count = 1 << 19 if name in cases.WITH_FULL_TABLE else case.count
    traffic = [[case.packet(port) for _ in range(count)] for port in cases.INGRESS_PORTS]

    def for_l3fwd(packet: Packet) -> Packet:
        port = workloads.ANY_EGRESS if case.any_bare_egress else packet.next_hop.port
        return packet._replace(next_hop=NextHop(port), vlan=0, vni=0)

    write_side(bare, case.bare, [list(map(for_l3fwd, packets)) for packets in traffic])
    if case.egress:
        traffic = [[packet._replace(next_hop=NextHop(case.egress)) for packet in packets]
                   for packets in traffic]
    write_side(weft, Table(case.bare.bits),
               [case.extra + packets[len(case.extra):] for packets in traffic])
    for file, lines in (("setup", case.commands), ("routes", case.routes)):
        (weft / file).write_text("".join(f"{line}\n" for line in lines))


def prepared(name: str, seed: int = 1, real_tables: Path | None = None,
             real_rules: Path | None = None) -> tuple[Path, Path]:
    """The folders of Weft's inputs and of l3fwd's, which are written on first use."""
    sources = [compare.HERE / f"{module}.py"
               for module in ("deployed", "cases", "rules", "tables", "workloads")]
    if real_tables and name in cases.WITH_FULL_TABLE:
        sources.append(tables.source(32, real_tables))
    if real_rules and name == "acl":
        sources.append(real_rules)
    inputs = cases.Inputs(seed, real_tables, real_rules)
    return sides(name, compare.cached(f"{name}-{seed}", sources,
                                      functools.partial(write, name, inputs)))


def run(forwarder: str, name: str, folder: Path,
        memory: Sequence[str] = compare.HUGEPAGES) -> compare.Report:
    """One run of a weft-l3fwd. Its options come after the case's commands, and can change them."""
    program, *options = shlex.split(forwarder)
    if name == "idle-stage":  # No command attaches a forward stage.
        program = str(Path(program).resolve().parent.parent / STAGE_PROGRAM)
        if not Path(program).exists():
            sys.exit(f"idle-stage needs {program}: build the target {STAGE_PROGRAM}")
    words = [program, "-f", f"{folder}/setup", "-e", f'route load "{folder}/routes"', *options]
    return compare.run(shlex.join(words), folder, memory, cases.SETTINGS.get(name))


def is_faulty(report: compare.Report, name: str) -> bool:
    # The wire knows a flow by its destination alone, and fq_codel may let one port pass another.
    return compare.is_faulty(report | {"reordered": 0} if name == "shaped" else report, name)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="cases:\n" + "\n".join(f"  {name:12}{make.__doc__}"
                                      for name, make in cases.CASES.items()))
    parser.add_argument("-c", "--case", action="append", choices=cases.CASES, metavar="CASE",
                        help="may be repeated; all by default")
    parser.add_argument("--no-peer", action="store_true", help="do not run l3fwd")
    parser.add_argument("--rules", type=Path, metavar="FILE",
                        help="use ClassBench's rules for acl, instead of generated ones")
    compare.add_run_options(parser)
    args = parser.parse_args()
    if args.rules and not args.rules.is_file():
        parser.error(f"{args.rules} is not a file")
    compare.print_row("case", "forwarder", compare.COLUMNS)
    faults = 0
    for name in args.case or cases.CASES:
        weft, bare = prepared(name, args.seed, args.tables, args.rules)
        peer = "l3fwd-fib" if name in cases.WITH_FULL_TABLE else "l3fwd-lpm"
        runs = {} if args.no_peer else {
            peer: functools.partial(compare.run, peer, bare, args.memory)}
        runs |= {program: functools.partial(run, program, name, weft, args.memory)
                 for program in args.programs}
        for forwarder, report in compare.interleave(runs, args.rounds).items():
            compare.print_report(name, forwarder, report)
            faults += is_faulty(report, name)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
