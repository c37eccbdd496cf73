#!/usr/bin/python3
"""Flap routes through `weftctl -f` while the wire saturates the router, and check the traffic."""

import argparse
import concurrent.futures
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
FLAPS, PRESENT = 50_000, 50  # in one file; and how many of them are in the table at once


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
    """Returns its process id."""
    while not wire.done():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED,
                                                            12))[0]
        time.sleep(0.01)
    wire.result()
    sys.exit("the router ended before it had a control socket")


def resident_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(size) for size in re.findall(r"(?:VmRSS|HugetlbPages):\s*(\d+)", status)) / 1024


def measure(program, seconds, memory):
    workload = compare.prepared(WORKLOAD)
    os.environ["WIRE_SECONDS"] = str(seconds)
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor() as pool:
        path, file = f"{folder}/control", Path(folder, "flaps")
        file.write_text("".join(flaps(workload, random.Random(1))))
        wire = pool.submit(compare.run, f"{program} --socket {path}", workload, memory)
        pid, start, sizes = await_router(path, wire), time.monotonic(), []
        # Only whole files count, so stop while another still fits in the wire's time.
        while not sizes or (time.monotonic() - start) * (1 + 2 / len(sizes)) < seconds:
            subprocess.run([program.with_name("weftctl"), "--socket", path, "-f", file], check=True)
            sizes.append(resident_megabytes(pid))
        elapsed = time.monotonic() - start
        return {"flaps": len(sizes) * FLAPS, "changes_per_second": 2 * len(sizes) * FLAPS / elapsed,
                "first_mb": sizes[0], "last_mb": sizes[-1], **wire.result()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="weft-l3fwd, with weftctl beside it")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--no-huge", dest="memory", action="store_const",
                        const=compare.NO_HUGEPAGES, default=compare.HUGEPAGES)
    args = parser.parse_args()
    report = measure(args.program.resolve(), args.seconds, args.memory)
    print("{flaps:,} flaps, at {changes_per_second:,.0f} route changes a second\n"
          "traffic: {mpps:g} Mpps; wrong {wrong:g}, reordered {reordered:g}, lost {lost:g}\n"
          "memory: {first_mb:.1f} MB after the first file, {last_mb:.1f} MB after the last"
          .format(**report))
    return int(compare.is_faulty(report, WORKLOAD))


if __name__ == "__main__":
    sys.exit(main())
