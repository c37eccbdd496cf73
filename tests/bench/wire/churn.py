#!/usr/bin/python3
"""Flap routes through `weftctl -f` while the wire saturates the router, and check the traffic."""

import argparse
import concurrent.futures
import contextlib
import ipaddress
import os
import random
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import compare

WORKLOAD = "dual-stack"
FLAPS, PRESENT = 10_000, 50  # in one file; and how many of them are in the table at once


def flaps(workload, rng):
    """Longer prefixes under the loaded ones, to the same port: traffic meets them, unchanged."""
    rules = [(ipaddress.ip_network(prefix), int(port)) for family in (4, 6) for prefix, port in
             re.findall(r"R(\S+) (\d+)", (workload / f"routes{family}.cfg").read_text())]
    for _ in range(FLAPS // PRESENT):
        routes = {}
        while len(routes) < PRESENT:
            parent, port = rng.choice(rules)
            host = parent[rng.randrange(parent.num_addresses)]
            prefix = ipaddress.ip_network((host, parent.prefixlen + rng.randint(1, 8)), False)
            routes[prefix] = f"lladdr 02:00:00:00:00:{port:02x} dev p{port}"
        yield from (f"route add {prefix} {hop}\n" for prefix, hop in routes.items())
        yield from (f"route del {prefix}\n" for prefix in routes)


def await_router(path, wire):
    """Returns its process id, or None if it has ended already."""
    while not wire.done():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED,
                                                            12))[0]
        time.sleep(0.01)
    return None


def resident_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(size) for size in re.findall(r"(?:VmRSS|HugetlbPages):\s*(\d+)", status)) / 1024


def send_until_the_end(weftctl, pid):
    """Yields the time and the router's size after each whole file."""
    while not (result := subprocess.run(weftctl, stderr=subprocess.PIPE, text=True)).returncode:
        with contextlib.suppress(OSError):
            if size := resident_megabytes(pid):
                yield time.monotonic(), size
    if not re.search("cannot connect|closed the connection", result.stderr):
        sys.exit(result.stderr)


def measure(program, memory):
    """Returns the wire's report, and what was sent while it ran for its WIRE_SECONDS."""
    workload = compare.prepared(WORKLOAD)
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor() as pool:
        path, file = f"{folder}/control", Path(folder, "flaps")
        file.write_text("".join(flaps(workload, random.Random(1))))
        wire = pool.submit(compare.run, f"{program} --socket {path}", workload, memory)
        pid, start = await_router(path, wire), time.monotonic()
        files = list(send_until_the_end(
            [program.with_name("weftctl"), "--socket", path, "-f", file], pid))
        return wire.result(), [(end - start, size) for end, size in files]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="weft-l3fwd, with weftctl beside it")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--no-huge", dest="memory", action="store_const",
                        const=compare.NO_HUGEPAGES, default=compare.HUGEPAGES)
    args = parser.parse_args()
    os.environ["WIRE_SECONDS"] = str(args.seconds)
    report, files = measure(args.program.resolve(), args.memory)
    if not files:
        sys.exit("not one file of changes was done in that time")
    count, (seconds, size) = len(files) * FLAPS, files[-1]
    print(f"{count:,} flaps, at {2 * count / seconds:,.0f} route changes a second")
    print("traffic: {mpps:g} Mpps; wrong {wrong:g}, reordered {reordered:g}, lost {lost:g}"
          .format(**report))
    print(f"memory: {files[0][1]:.1f} MB after the first {FLAPS:,} flaps, "
          f"{files[len(files) // 2][1]:.1f} MB half-way, {size:.1f} MB at the end")
    return int(compare.is_faulty(report, WORKLOAD))


if __name__ == "__main__":
    sys.exit(main())
