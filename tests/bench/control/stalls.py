#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""How long housekeeping, scrapes and SIGTERM wait while a bulk command runs."""

import argparse
import contextlib
import io
import ipaddress
import itertools
import re
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))
from harness import LINKS, Lab, isolate, program  # noqa: E402
from harness.frames import udp  # noqa: E402
from harness.namespace import ip  # noqa: E402

A, B, C, D = LINKS[:4]
PATIENCE = 300
NEW_HOST_LIMIT_MS, FAILOVER_LIMIT_MS = 100, 200
SHARED = "198.19.0.1"  # reached through C and D
CONFIG = (A.config(static=True) + B.config() + C.config(static=True) + D.config(static=True)
          + f"address add 100.127.0.1/16 dev {B.port}\n"
          + f"route add {SHARED} nexthop via {C.host4} nexthop via {D.host4}\n"
          + f"vlan add bulk dev {A.port} id 7\naddress add 100.126.0.1/24 dev bulk\n")
VLANS = 50
TRUNK = "port add trunk net_null0,no-rx=1\n" + "".join(
    f"vlan add v{n} dev trunk id {n + 1}\naddress add 100.125.{n}.1/24 dev v{n}\n"
    for n in range(VLANS))


def timed(action):
    start = time.monotonic()
    action()
    return (time.monotonic() - start) * 1e3


class Probes:
    def __init__(self, lab, router):
        self.router = router
        self.a, self.b, self.c, self.d = (lab.tap(link.tap) for link in (A, B, C, D))
        self.hosts = ipaddress.ip_network("100.127.0.0/16").hosts()
        next(self.hosts)
        self.shared_flow = next(
            frame for frame in (bytes(udp(A, SHARED, sport=port)) for port in range(1024, 1124))
            if self.a.send(frame) or self.c.receive(0.2))

    def scrape(self):
        def ask():
            with socket.socket(socket.AF_UNIX) as client:
                client.settimeout(PATIENCE)
                client.connect(str(self.router.socket))
                client.sendall(b"metrics dump\n")
                client.shutdown(socket.SHUT_WR)
                assert client.makefile("rb").read().endswith(b"\0ok\n")
        return timed(ask)

    def new_host(self):
        """The first packet for a host that must be resolved. Like any host, it answers retries."""
        host = next(self.hosts)
        frame, mac = bytes(udp(A, str(host))), bytes.fromhex(B.host_mac.replace(":", ""))

        def exchange():
            self.a.send(frame)
            for _ in range(PATIENCE * 10):
                got = self.b.receive(0.1) or b""
                if got[12:14] == b"\x08\x06" and got[38:42] == host.packed:
                    self.b.send(got[6:12] + mac + got[12:20] + struct.pack("!H", 2) + mac
                                + host.packed + got[22:32])
                elif got[30:34] == host.packed:
                    return
                elif not got:
                    self.a.send(frame)  # The first may have been dropped as it waited.
            raise TimeoutError("the new host got no packet")
        return timed(exchange)

    def resend_until_on(self, tap):
        tap.drain()
        for _ in range(PATIENCE * 500):
            self.a.send(self.shared_flow)
            if tap.receive(0.002):
                return
        raise TimeoutError(f"the flow did not move to {tap.name}")

    def failover(self):
        ip(f"link set {C.tap} down")
        took = timed(lambda: self.resend_until_on(self.d))
        ip(f"link set {C.tap} up")
        self.resend_until_on(self.c)
        return took


def resident_mb(router):
    status = Path(f"/proc/{router.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def begin(router, command):
    return subprocess.Popen([program("weftctl"), "--socket", router.socket, *command.split()],
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def measure(router, probes, command):
    """Takes turns at the probes for as long as the command runs, and keeps the worst of each."""
    worst = dict.fromkeys((probes.new_host, probes.scrape, probes.failover), float("nan"))
    before = most = resident_mb(router)
    start = time.monotonic()
    with begin(router, command) as client:
        for probe in itertools.cycle(worst):
            if client.poll() is not None:
                break
            worst[probe] = max(probe(), worst[probe])
            most = max(most, resident_mb(router))
            time.sleep(0.01)
        assert client.returncode == 0, client.stderr.read()
    return [time.monotonic() - start, *worst.values(), most - before]


def excesses(name, new_host_ms, failover_ms):
    """A probe that had no turn has the time NaN, which exceeds nothing."""
    if new_host_ms >= NEW_HOST_LIMIT_MS:
        yield (f"{name}: a new host waited {new_host_ms:.1f} ms; "
               f"it must wait under {NEW_HOST_LIMIT_MS} ms")
    if failover_ms > FAILOVER_LIMIT_MS:
        yield f"{name}: a failover took {failover_ms:.1f} ms; the limit is {FAILOVER_LIMIT_MS} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--routes", type=int, default=902_000)
    parser.add_argument("--rules", type=int, default=500_000)
    args = parser.parse_args()
    isolate()
    report, failures = sys.stdout, []
    with contextlib.redirect_stdout(io.StringIO()), Lab() as lab:  # it prints the router's log
        first = ipaddress.ip_address("100.64.0.0")
        routes, rules = lab.folder / "routes", lab.folder / "rules"
        routes.write_text("".join(f"{first + n} via 100.126.0.9\n" for n in range(args.routes)))
        rules.write_text("".join(f"drop src {first + n} proto tcp\n" for n in range(args.rules)))
        spread = lab.folder / "spread"
        spread.write_text("".join(f"{first + n} via 100.125.{n % VLANS}.9\n"
                                  for n in range(args.routes)))
        router = lab.router(CONFIG + TRUNK)
        probes = Probes(lab, router)
        print(f"{'command':14}{'seconds':>9}{'new_host_ms':>13}{'scrape_ms':>13}"
              f"{'failover_ms':>13}{'added_mb':>13}", file=report)
        for command in (f"route load {routes}", f"filter load {A.port} {rules}", "route show",
                        "filter show", "config show", "vlan del bulk", f"route load {spread}",
                        f"filter load trunk {rules}", "port del trunk"):
            name = " ".join(command.split()[:2])
            seconds, new_host, scrape, failover, added = measure(router, probes, command)
            print(f"{name:14}{seconds:9.1f}{new_host:13.0f}{scrape:13.0f}{failover:13.0f}"
                  f"{added:13.0f}", file=report, flush=True)
            failures += excesses(name, new_host, failover)
        with begin(router, "filter show"):
            time.sleep(0.1)
            print(f"SIGTERM during filter show: {timed(router.stop):.0f} ms to exit", file=report)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
