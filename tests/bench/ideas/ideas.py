#!/usr/bin/python3
"""Measure the ideas that Weft is built on. Each prints a table in Markdown, and draws a plot."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[3]
sys.path += [str(ROOT / "tests" / folder) for folder in ("bench/wire", "bench/flow", "system")]

import compare  # noqa: E402
import figures  # noqa: E402
import stages  # noqa: E402

BATCHES = (1, 2, 4, 8, 16, 32, 64)
LINKS_GBIT = (10, 25, 100, 400)
FRAME_SIZES = {"64 bytes": 64, "IMIX": 361.8, "1518 bytes": 1518}


def rates(args, forwarders, workload, **settings):
    """Mpps by name, from interleaved rounds under the wire's `settings`."""
    wire = {f"WIRE_{name.upper()}": str(value) for name, value in settings.items()}
    with mock.patch.dict(os.environ, wire):
        reports = compare.compare(list(forwarders.values()), workload, args.rounds)
        if any(compare.is_faulty(report, "") for command, report in reports.items()
               if command not in compare.PEERS):
            sys.exit(f"packets were misrouted, reordered or lost: {reports}")
    return {name: reports[command]["mpps"] for name, command in forwarders.items()}


def with_retpolines():
    build = ROOT / "build-retpoline"
    if not (build / "build.ninja").exists():
        subprocess.run(["meson", "setup", build, ROOT, "-Dtests=disabled", "-Ddebug=false",
                        "-Dc_args=-mindirect-branch=thunk -fcf-protection=none"],
                       stdout=sys.stderr, check=True)
    subprocess.run(["ninja", "-C", build, "apps/weft-l3fwd"], stdout=sys.stderr, check=True)
    return build


def batch(args, folder):
    """Rate against batch size, with idle stages and with retpolines; doorbells are free."""
    routers = stages.variants(args.build, folder)
    routers |= {f"{name}, retpolines": command
                for name, command in stages.variants(with_retpolines(), folder).items()}
    workload = compare.prepared("ip4-spray")
    rows = {size: rates(args, routers, workload, burst=size % 64, doorbell_ns=0, seconds=0.4)
            for size in BATCHES}
    figures.table("Batch", rows)
    figures.lines(args.plots / "batch.svg", rows, "packets a batch")


def scale(args, folder):
    """Rate with two workers, with more and more routes, and without offloads, beside l3fwd."""
    weft, spray = str(args.build / "apps/weft-l3fwd"), compare.prepared("ip4-spray")

    def beside(mode):
        return {"Weft": weft, "l3fwd": mode}

    rows = {"4 routes": rates(args, beside("l3fwd-lpm"), spray),
            "two workers": rates(args, beside("l3fwd-lpm"), spray, workers=2),
            "no offloads": rates(args, beside("l3fwd-lpm"), spray, offloads=0)}
    for routes in 10_000, 100_000, 1_000_000:
        rows[f"{routes:,} routes"] = rates(args, beside("l3fwd-fib"),
                                           compare.prepared("ip4-full", routes=routes))
    figures.table("Case", rows)
    figures.bars(args.plots / "scale.svg", rows, "Mpps")


def stage_cycles(args, folder, workload):
    """The run's report, and the last `stage show` that the router answered."""
    ask = [args.build / "apps/weftctl", "--socket", folder / "control", "--json", "stage", "show"]
    answer = "[]"
    with ThreadPoolExecutor() as pool:
        run = pool.submit(compare.run, f"{args.build}/apps/weft-l3fwd --socket {folder}/control",
                          workload)
        while not run.done():
            answer = subprocess.run(ask, capture_output=True, text=True).stdout or answer
            time.sleep(0.2)
    shown = json.loads(answer)
    packets = max(stage["packets"] for stage in shown)
    return run.result(), {stage["name"]: stage["cycles_per_packet"] for stage in shown
                          if stage["packets"] > packets / 2}


def cycles(args, folder):
    """Each stage's cycles a packet, and from the totals an estimate of the cores for a link."""
    columns, mpps = {}, {}
    for name in "ip4-spray", "ip4-full", "ip6-full":
        runs = [stage_cycles(args, folder, compare.prepared(name)) for _ in range(args.rounds)]
        report, spent = min(runs, key=lambda run: run[0]["cycles"])
        columns[name] = {stage.replace("ip4-", "ip-").replace("ip6-", "ip-"): cost
                         for stage, cost in spent.items()}
        columns[name]["the wire, polling and sending"] = report["cycles"] - sum(spent.values())
        mpps[name] = report["mpps"]
    rows = {stage: {name: column[stage] for name, column in columns.items()}
            for stage in columns["ip4-spray"]}
    figures.table("Stage", rows)
    figures.bars(args.plots / "cycles.svg", rows, "TSC cycles a packet")
    print(f"\nEstimated cores for one direction, at ip4-full's {mpps['ip4-full']:.1f} Mpps:\n")
    figures.table("Link", {f"{gbit}G": {
        name: math.ceil(gbit * 1e3 / 8 / (size + 20) / mpps["ip4-full"])
        for name, size in FRAME_SIZES.items()} for gbit in LINKS_GBIT}, digits=0)


def main():
    benchmarks = {function.__name__: function for function in (batch, scale, cycles)}
    parser = argparse.ArgumentParser(description=__doc__, epilog=" ".join(
        f"{name}: {function.__doc__}" for name, function in benchmarks.items()))
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--plots", type=Path, default=ROOT / "doc/plots", metavar="DIR")
    parser.add_argument("-n", "--rounds", type=int, default=3)
    args = parser.parse_args()
    args.plots.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[args.benchmark](args, Path(folder))


if __name__ == "__main__":
    main()
