#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Four TCP streams fill a shaped port between two namespaces, with a ping beside them."""

import argparse
import contextlib
import io
import json
import re
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))
from harness import LINKS, Lab, isolate  # noqa: E402

A, B = LINKS[:2]
STREAMS, WARM_UP = 4, 2
CASES = (("fifo", False), ("fq_codel", False), ("fq_codel", True))


def measure(qdisc, ecn, args):
    with contextlib.redirect_stdout(io.StringIO()), Lab() as lab:  # it prints the router's log
        router = lab.router(A.config() + B.config()
                            + f"qdisc set {B.port} {qdisc} rate {args.mbit}mbit\n")
        sender, receiver = lab.host(A), lab.host(B)
        sender.sysctl("ipv4/tcp_ecn", int(ecn))
        sender.ping(B.host4)
        lab.spawn("iperf3 --server --forceflush", where=receiver).wait_for_output("listening")
        client = lab.spawn(f"iperf3 --json --client {B.host4} --parallel {STREAMS} "
                           f"--congestion {args.congestion} --time {WARM_UP + args.seconds}",
                           where=sender)
        pings = sender.run(f"ping -n -i 0.02 -w {WARM_UP + args.seconds} {B.host4}").stdout
        streams = json.loads(client.wait())["end"]["streams"]
        counts = router.json(f"qdisc show {B.port}")[0]

    delays = sorted(float(ms) for number, ms in re.findall(r"seq=(\d+).*time=([\d.]+)", pings)
                    if int(number) > WARM_UP / 0.02)
    rates = [stream["receiver"]["bits_per_second"] / 1e6 for stream in streams]
    fairness = sum(rates) ** 2 / (STREAMS * sum(rate ** 2 for rate in rates))  # Jain's index
    print(f"{qdisc:10}{'on' if ecn else 'off':5}{statistics.median(delays):9.2f}"
          f"{delays[len(delays) * 99 // 100]:9.2f}{sum(rates) / args.mbit:9.1%}{fairness:10.4f}"
          f"{counts['drop_full'] + counts['drop_codel']:9}{counts['marked']:8}  "
          + " ".join(f"{rate:.1f}" for rate in rates), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mbit", type=int, default=50, help="the port's rate")
    parser.add_argument("--seconds", type=int, default=6)
    parser.add_argument("--congestion", default="cubic", help="TCP's congestion control")
    args = parser.parse_args()
    isolate()
    print("qdisc     ecn     p50_ms   p99_ms  goodput  fairness  dropped  marked  mbit by stream")
    for qdisc, ecn in CASES:
        measure(qdisc, ecn, args)


if __name__ == "__main__":
    main()
