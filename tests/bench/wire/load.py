#!/usr/bin/python3
"""Measure how long weft-l3fwd takes to start, and the time and memory that full tables take."""

import argparse
import contextlib
import os
import random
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


def ip4(n):
    return f"{1 + (n >> 16) % 223}.{n >> 8 & 255}.{n & 255}"


def vlan(n):
    routes = (f"route add {ip4(n + (k << 12))}.0/24 via {ip4(n)}.9" for k in range(1, 51))
    return "\n".join([f"vlan add v{n} dev p0 id {n + 1}", f"address add {ip4(n)}.1/24 dev v{n}",
                      *routes])


def rule(n):
    return f"drop src {ip4(n)}.0/24 proto udp dport {n % 1000}"


def prefix6(n):
    return f"2001:2:0:{n >> 12:x}:{n & 0xfff:x}0::/76"


# Each has the sizes to try, the command that loads a file, the file's Nth entry, and the command
# that deletes that entry. Nothing is sent.
GROWTH = {
    "IPv4 routes": ((10**5, 10**6, 10**7), "route load {}", lambda n: f"R{ip4(n)}.0/24 {n % 2}",
                    lambda n: f"route del {ip4(n)}.0/24"),
    "IPv6 routes": ((10**5, 10**6, 10**7), "route load {}", lambda n: f"R{prefix6(n)} {n % 2}",
                    lambda n: f"route del {prefix6(n)}"),
    "filter rules": ((10**4, 10**5, 10**6), "filter load p0 {}", rule,
                     lambda n: f"filter del p0 {rule(n)}"),
    "neighbours": ((10**3, 10**4, 2**17), None,
                   lambda n: f"neighbor add {ip4(n)}.1 lladdr 02:00:00:00:00:09 dev p0",
                   lambda n: f"neighbor del {ip4(n)}.1 dev p0"),
    "VLANs, 50 routes each": ((1000, 2000, 4000), None, vlan, lambda n: f"vlan del v{n}"),
}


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


def cost_of_check(program, *arguments):
    """The CPU seconds and the peak megabytes of a run that only loads."""
    with tempfile.NamedTemporaryFile("r") as report:
        subprocess.run(["/usr/bin/time", "-o", report.name, "-f", "%U %S %M", program, "--check",
                        "-e", "port add p0 net_null0", "-e", "port add p1 net_null1", *arguments],
                       check=True)
        user, system, kilobytes = map(float, report.read().split())
    return user + system, kilobytes * 1024 / 1e6


def show_growth(program, most, seed):
    """The lines come in random order, which is the worst for the caches."""
    print(f"{'':22}{'entries':>12}{'CPU s':>9}{'us to add':>11}{'to delete':>11}{'peak MB':>9}")
    for name, (sizes, command, entry, deletion) in GROWTH.items():
        for size in (size for size in sizes if size <= most):
            order = list(range(size))
            random.Random(seed).shuffle(order)
            with tempfile.TemporaryDirectory() as folder:
                entries, deletions = Path(folder, "entries"), Path(folder, "deletions")
                entries.write_text("".join(entry(n) + "\n" for n in order))
                deletions.write_text("".join(deletion(n) + "\n" for n in order))
                load = ("-e", command.format(entries)) if command else ("-f", entries)
                seconds, megabytes = cost_of_check(program, *load)
                deleting = cost_of_check(program, *load, "-f", deletions)[0] - seconds
            print(f"{name:22}{size:12,}{seconds:9.2f}{seconds / size * 1e6:11.2f}"
                  f"{deleting / size * 1e6:11.2f}{megabytes:9.0f}", flush=True)
    show_load_beside_vlans(program, min(most, 10**5))


def show_load_beside_vlans(program, size):
    """Each gateway must be found among the addresses, however many there are."""
    with tempfile.TemporaryDirectory() as folder:
        routes, links = Path(folder, "routes"), Path(folder, "links")
        routes.write_text("".join(f"{ip4(n)}.0/24 via 198.18.1.{2 + n % 250}\n"
                                  for n in range(size)))
        for name, vlans in (("routes, alone", 0), ("routes, by 4,000 VLANs", 4000)):
            links.write_text("".join(f"vlan add v{n} dev p0 id {n + 1}\n"
                                     f"address add 100.{64 + (n >> 8)}.{n & 255}.1/24 dev v{n}\n"
                                     for n in range(vlans)) + "address add 198.18.1.1/24 dev p1\n")
            seconds, megabytes = cost_of_check(program, "-f", links, "-e", f"route load {routes}")
            seconds -= cost_of_check(program, "-f", links)[0]
            print(f"{name:22}{size:12,}{seconds:9.2f}{seconds / size * 1e6:11.2f}"
                  f"{'':11}{megabytes:9.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="weft-l3fwd, with weftctl beside it")
    parser.add_argument("-n", "--rounds", type=int, default=5)
    parser.add_argument("--growth", type=int, nargs="?", const=10**7, metavar="LINES",
                        help="instead, load and delete ever more entries, up to ten million")
    compare.add_table_options(parser)
    args = parser.parse_args()
    if args.growth:
        return show_growth(args.program.resolve(), args.growth, args.seed)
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
