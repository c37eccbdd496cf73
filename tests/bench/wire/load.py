#!/usr/bin/python3
"""Measure how long weft-l3fwd takes to start, and the time and memory that full tables take."""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import compare
import workloads

FEW_ROUTES = ("address add 198.18.0.1/24 dev p0", "address add 198.18.1.1/24 dev p1",
              "address add 2001:2::1/64 dev p0", "route add 198.19.0.0/16 via 198.18.1.9",
              "route add 2001:2:0:9::/64 via 2001:2::9")


@contextlib.contextmanager
def router(program, ports, megabytes, commands=()):
    """Yields the process, its control socket, and the seconds until it was ready."""
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"port add p{n} net_null{n},no-rx=1" for n in range(ports)] + list(commands)
        start = time.monotonic()
        with subprocess.Popen(
                [program, "-l", str(max(os.sched_getaffinity(0))), "--no-pci", "--no-huge",
                 "--no-shconf", "-m", str(megabytes), "--", "--socket", f"{folder}/control",
                 *(word for line in lines for word in ("-e", line))],
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                env={**os.environ, "RUNTIME_DIRECTORY": folder}) as process:
            try:
                output = ""
                while (line := process.stdout.readline()) != "ready\n":
                    output += line or sys.exit(f"{output}{program} ended before it was ready")
                yield process, f"{folder}/control", time.monotonic() - start
            finally:
                process.terminate()
                process.communicate()


def resident_megabytes(process, field):
    """The kernel's count, not the router's. Without hugepages it includes the EAL's heap."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return sum(int(re.search(rf"{name}:\s*(\d+)", status)[1])
               for name in (field, "HugetlbPages")) * 1024 / 1e6


def measure(program, files):
    with router(program, 2, 256, FEW_ROUTES) as (_, _, start_up):
        figures = {"start-up: two ports, -m 256 (s)": start_up}
    with router(program, workloads.PORTS, 1024) as (process, socket, _):
        before, start = resident_megabytes(process, "VmRSS"), time.monotonic()
        for path in files:
            subprocess.run([program.with_name("weftctl"), "--socket", socket, "route", "load",
                            path], stdout=subprocess.DEVNULL, check=True)
        figures["load: both tables, while running (s)"] = time.monotonic() - start
        figures["memory: growth (MB)"] = resident_megabytes(process, "VmRSS") - before
        figures["memory: growth at its peak (MB)"] = resident_megabytes(process, "VmHWM") - before
        figures["memory: before the load (MB)"] = before
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="weft-l3fwd, with weftctl beside it")
    parser.add_argument("-n", "--rounds", type=int, default=5)
    compare.add_table_options(parser)
    args = parser.parse_args()
    files = [compare.prepared(f"ip{n}-full", args.tables, args.seed) / f"routes{n}.cfg"
             for n in (4, 6)]
    print("{:,} IPv4 and {:,} IPv6 routes".format(*(f.read_bytes().count(b"\n") for f in files)))
    runs = [measure(args.program.resolve(), files) for _ in range(max(args.rounds, 1))]
    print(f"{'':40}{'least':>9}{'median':>9}{'most':>9}")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"{name:40}" + "".join(f"{f(values):9.2f}" for f in (min, statistics.median, max)))


if __name__ == "__main__":
    main()
