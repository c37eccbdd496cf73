#!/usr/bin/python3
"""Run forwarders in turn on the synthetic wire and print their figures side by side."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import tables
import workloads

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft/wire"
EXAMPLES = Path("/usr/share/dpdk/examples")
L3FWD_MODES = ("l3fwd-lpm", "l3fwd-fib")
PEERS = ("floor", *L3FWD_MODES, "l3fwd-graph")
COLUMNS = ("mpps", "vs_l3fwd", "cycles", "per_doorbell", "wrong", "reordered", "lost", "missed",
           "p50_us", "p99_us", "cpu")
ACROSS_ROUNDS = {"mpps": max, "cycles": min, "wrong": max, "reordered": max, "lost": max}
HUGEPAGES, NO_HUGEPAGES = ("--in-memory",), ("--no-huge", "--no-shconf", "-m", "2048")
Report = dict[str, float]


def cached(name: str, inputs: list[Path], make: Callable[[Path], object]) -> Path:
    """What `make` writes, made again only when an input differs. Safe for concurrent runs."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    folder = CACHE / f"{name}-{digest[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            make(draft / name)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
    return folder / name


def compile_once(output: str, inputs: list[Path], *flags: str) -> Path:
    def pkg_config(*options: str) -> list[str]:
        return shlex.split(subprocess.check_output(["pkg-config", *options, "libdpdk"], text=True))

    def make(target: Path) -> None:
        subprocess.run(["cc", "-O3", "-DALLOW_EXPERIMENTAL_API", "-o", target,
                        *(path for path in inputs if path.suffix == ".c"), *flags,
                        *pkg_config("--cflags", "--libs"), "-march=native"], check=True)

    return cached(output, [*inputs, Path(*pkg_config("--path"))], make)


def example(name: str) -> Path:
    """DPDK's own example, from Debian's dpdk-doc, built for this CPU."""
    sources = [path for path in (EXAMPLES / name).glob("*.c") if not path.stem.endswith("_parse")]
    if not sources:
        sys.exit(f"the sources of {name} are missing: run `usertools/install.sh bench`")
    return compile_once(name, sorted(sources), f"-I{EXAMPLES}/common")


def wire_library() -> Path:
    return compile_once("libwire.so", sorted(HERE.glob("*.[ch]")), "-D_GNU_SOURCE", "-shared",
                        "-fPIC")


def command(forwarder: str, workload: Path, memory: Sequence[str] = HUGEPAGES) -> list[str]:
    first, core = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    eal = ["--no-pci", *memory, "--no-telemetry",
           *(f"--vdev=net_null{n}" for n in range(workloads.PORTS)), "--"]
    two_lcores = f"--lcores=0@{first},1@{core}"
    # The lcore of port 0's queue. Port 1's is always on the last.
    other = first if os.environ.get("WIRE_WORKERS") == "2" else core
    l3fwd = ["-l", ",".join(map(str, sorted({other, core}))), *eal, "-p", "0xf", "-P",
             f"--config=(0,0,{other}),(1,0,{core})",
             f"--rule_ipv4={workload}/routes4.cfg", f"--rule_ipv6={workload}/routes6.cfg"]
    if forwarder == "floor":
        return ["dpdk-testpmd", two_lcores, *eal, "--portmask=3", "--total-num-mbufs=16384",
                "--rxd=1024", "--txd=1024", "--burst=64", "--no-flush-rx", "--stats-period=1"]
    if forwarder == "l3fwd-graph":
        return [str(example(forwarder)), two_lcores, *eal, "-p", "0xf", "-P",
                "--config=(0,0,1),(1,0,1)"]
    if forwarder in L3FWD_MODES:
        unaided = ["--parse-ptype"] if os.environ.get("WIRE_OFFLOADS") == "0" else []
        return [str(example("l3fwd")), *l3fwd, f"--lookup={forwarder[-3:]}", *unaided]
    program, *options = shlex.split(forwarder)
    return [program, *l3fwd, *options]


def can_run(forwarder: str, workload: str) -> bool:
    if forwarder == "l3fwd-graph":  # IPv4 only, with its routes compiled in
        return workload in ("ip4-pair", "ip4-spray")
    # rte_lpm loads in quadratic time
    return not (forwarder == "l3fwd-lpm" and workload.endswith("-full"))


def run(forwarder: str, workload: Path, memory: Sequence[str] = HUGEPAGES,
        settings: Mapping[str, str] | None = None) -> Report:
    """One run, in a network namespace of its own. The environment overrides the WIRE_ settings."""
    with tempfile.NamedTemporaryFile("r") as report:
        env = {"WIRE_ROUTED": str(int(forwarder != "floor")), **(settings or {}), **os.environ,
               "WIRE_DIR": str(workload), "WIRE_REPORT": report.name}
        if forwarder == "l3fwd-fib" and "-full" in workload.name:
            env["WIRE_FIB_ROUTES"] = "1400000"
        isolated = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else []),
                    "env", f"LD_PRELOAD={wire_library()}"]
        done = subprocess.run(isolated + command(forwarder, workload, memory), env=env, timeout=300,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True, check=False)
        text = report.read()
    if not text or (done.returncode and forwarder not in PEERS):
        sys.exit(f"{done.stderr[-4000:]}\n{forwarder} ended with status {done.returncode}"
                 + ("" if text else " and no report"))
    return json.loads(text)


def compare(forwarders: list[str], workload: Path, rounds: int,
            memory: Sequence[str] = HUGEPAGES) -> dict[str, Report]:
    return interleave({name: functools.partial(run, name, workload, memory)
                       for name in forwarders}, rounds)


def interleave(forwarders: Mapping[str, Callable[[], Report]], rounds: int) -> dict[str, Report]:
    """Over interleaved rounds: the best rate, the worst faults, the median of the rest."""
    runs = [{name: once() for name, once in forwarders.items()} for _ in range(rounds)]
    reports = {name: {key: ACROSS_ROUNDS.get(key, statistics.median)([r[name][key] for r in runs])
                      for key in runs[0][name]} for name in forwarders}
    if best := max((reports[mode]["mpps"] for mode in L3FWD_MODES if mode in reports), default=0):
        for report in reports.values():
            report["vs_l3fwd"] = round(report["mpps"] / best, 3)
    return reports


def is_faulty(report: Report, workload: str) -> bool:
    """Misrouted or reordered anything, or lost more than the workload's invalid frames."""
    allowed_loss = 0.015 if workload == "ip4-dirty" else 0.001
    congested = "WIRE_TX_GBPS" in os.environ
    return not report["checked"] or bool(report["wrong"] or report["reordered"]) or (
        report["lost"] > allowed_loss and not congested)


def prepared(name: str, real_tables: Path | None = None, seed: int = 1,
             routes: int | None = None) -> Path:
    """The folder of a workload's routes and traffic. `routes` resizes a full table."""
    inputs = [HERE / "workloads.py", HERE / "tables.py"]
    if real_tables and name.endswith("-full"):
        inputs.append(tables.source(32 if name == "ip4-full" else 128, real_tables))
    return cached(f"{name}-{seed}-{routes or 0}", inputs,
                  lambda folder: workloads.write(name, folder, real_tables, seed, routes))


def add_table_options(parser: argparse.ArgumentParser) -> None:
    def folder(text: str) -> Path:
        if not all(tables.source(bits, text).exists() for bits in tables.FILES):
            parser.error(f"{text} must hold {' and '.join(tables.FILES.values())}, or their .gz")
        return Path(text)

    parser.add_argument("--tables", type=folder, metavar="DIR",
                        help="use real full tables instead of generated ones")
    parser.add_argument("--seed", type=int, default=1)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    def count(text: str) -> int:
        if int(text) < 1:
            parser.error("--rounds must be at least 1")
        return int(text)

    parser.add_argument("programs", nargs="*",
                        help="programs that take l3fwd's command line, each with its options")
    parser.add_argument("-n", "--rounds", type=count, default=5)
    parser.add_argument("--no-huge", dest="memory", action="store_const", const=NO_HUGEPAGES,
                        default=HUGEPAGES, help="do without hugepages, at a cost in speed")
    add_table_options(parser)


def print_report(workload: str, forwarder: str, report: Report) -> None:
    print_row(workload, forwarder,
              [f"{report[key]:g}" if key in report else "-" for key in COLUMNS])


def print_row(workload: str, forwarder: str, cells: Sequence[str]) -> None:
    print(f"{workload:12}{forwarder[-27:]:28}" + "".join(
        cell.rjust(max(len(column), 7) + 2) for column, cell in zip(COLUMNS, cells)), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-w", "--workload", action="append", choices=workloads.NAMES)
    parser.add_argument("-p", "--peer", action="append", choices=(*PEERS, "none"))
    add_run_options(parser)
    args = parser.parse_args()
    print_row("workload", "forwarder", COLUMNS)
    faults = 0
    for name in args.workload or workloads.NAMES:
        peers = [peer for peer in args.peer or PEERS if peer != "none" and can_run(peer, name)]
        workload = prepared(name, args.tables, args.seed)
        reports = compare(peers + args.programs, workload, args.rounds, args.memory)
        for forwarder, report in reports.items():
            print_report(name, forwarder, report)
            faults += forwarder in args.programs and is_faulty(report, name)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
