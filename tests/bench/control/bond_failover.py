#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""How long a flow takes to move to a bond's other member, after its own has lost its link."""

import contextlib
import io
import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))
from harness import LINKS, Lab, isolate, wait_for  # noqa: E402
from harness.frames import udp  # noqa: E402
from harness.namespace import ip  # noqa: E402

A, B, C = LINKS[:3]
ROUNDS = 20
LIMIT_MS = 100
CONFIG = (f"port add {A.port} {A.device}\nport add {B.port} {B.device}\n" + C.config(static=True)
          + "bond add bond0 mode balance\n"
          + f"interface set {A.port} master bond0\ninterface set {B.port} master bond0\n"
          + f"address add {A.router4}/24 dev bond0\n"
          + f"neighbor add {A.host4} lladdr {A.host_mac} dev bond0\n")


def arrives(frame, sender, member):
    sender.send(frame)
    return (member.receive(0.001) or b"")[26:] == frame[26:]


def main():
    isolate()
    times = []
    with contextlib.redirect_stdout(io.StringIO()), Lab() as lab:  # it prints the router's log
        lab.router(CONFIG)
        a, b, c = (lab.tap(link.tap) for link in (A, B, C))
        frames = [bytes(udp(C, A.host4, bytes(32), sport=port)) for port in range(1024, 1056)]
        for _ in range(ROUNDS):
            time.sleep(0.2 + random.random() / 10)  # Both members are then in use again.
            b.drain()
            frame = wait_for(lambda: next((each for each in frames if arrives(each, c, a)), None))
            start = time.monotonic()
            ip(f"link set {A.tap} down")
            while not arrives(frame, c, b):
                if time.monotonic() > start + 10:
                    sys.exit("the flow did not move")
            times.append((time.monotonic() - start) * 1e3)
            ip(f"link set {A.tap} up")
    print(f"failover: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
    if max(times) > LIMIT_MS:
        sys.exit(f"a failover took {max(times):.1f} ms; the limit is {LIMIT_MS} ms")


if __name__ == "__main__":
    main()
