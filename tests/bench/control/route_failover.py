#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""How long few and many prefixes take to move to their backup, once a gateway's link has failed."""

import argparse
import contextlib
import io
import ipaddress
import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))
from harness import LINKS, Lab, isolate  # noqa: E402
from harness.frames import udp  # noqa: E402
from harness.namespace import ip  # noqa: E402

A, B, C = LINKS[:3]
ROUNDS = 10
PATIENCE = 60
SAMPLES = 8
FIRST = ipaddress.ip_address("100.64.0.0")
CONFIG = "".join(link.config(static=True) for link in (A, B, C))


def resend_until_on(frames, sender, tap):
    """Returns once each frame has left by this tap."""
    missing, deadline = {frame[30:34]: frame for frame in frames}, time.monotonic() + PATIENCE
    tap.drain()
    while missing:
        if time.monotonic() > deadline:
            sys.exit(f"the traffic did not move to {tap.name}")
        sender.send(*missing.values())
        time.sleep(0.001)
        for frame in tap.drain():
            missing.pop(frame[30:34], None)


def measure(lab, prefixes):
    """Each failover lasts until a sample from the first prefix to the last has moved."""
    routes = lab.folder / "routes"
    routes.write_text("".join(f"{FIRST + n} via {B.host4}\n{FIRST + n} via {C.host4} metric 100\n"
                              for n in range(prefixes)))
    lab.router(CONFIG).weftctl("route", "load", routes, timeout=300).check_returncode()
    a, b, c = (lab.tap(link.tap) for link in (A, B, C))
    frames = [bytes(udp(A, str(FIRST + (prefixes - 1) * n // (SAMPLES - 1))))
              for n in range(SAMPLES)]
    times = []
    for _ in range(ROUNDS):
        resend_until_on(frames, a, b)
        time.sleep(0.1 + random.random() / 10)  # The link fails anywhere between two polls.
        start = time.monotonic()
        ip(f"link set {B.tap} down")
        resend_until_on(frames, a, c)
        times.append((time.monotonic() - start) * 1e3)
        ip(f"link set {B.tap} up")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefixes", type=int, nargs="+", default=[1000, 902_000])
    args = parser.parse_args()
    isolate()
    print(f"{'prefixes':>9}{'median_ms':>11}{'worst_ms':>11}")
    for prefixes in args.prefixes:
        with contextlib.redirect_stdout(io.StringIO()), Lab() as lab:  # It prints the router's log.
            times = measure(lab, prefixes)
        print(f"{prefixes:9,}{statistics.median(times):11.0f}{max(times):11.0f}", flush=True)


if __name__ == "__main__":
    main()
