#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Latency on the synthetic wire beside l3fwd's: at a light load, and into a congested link."""

import argparse
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "wire"))
import compare  # noqa: E402

PEER, WORKLOAD = "l3fwd-lpm", "ip4-pair"
SHORT_QUEUES = [f"{noun} set {port} {setting}" for port in ("p0", "p1")
                for noun, setting in (("qdisc", "fifo limit 64"), ("policy", "latency"))]
CASES = {
    "light": ({"WIRE_PPS": "50000"}, []),
    "congested": ({"WIRE_PPS": "2000000", "WIRE_TX_GBPS": "1"}, SHORT_QUEUES),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="weft-l3fwd")
    parser.add_argument("-n", "--rounds", type=int, default=3)
    args = parser.parse_args()
    print(f"{'load':11}{'forwarder':11}{'mpps':>8}{'p50_us':>10}{'p99_us':>10}")
    faults = 0
    for name, (wire, commands) in CASES.items():
        os.environ.update(wire)
        weft = args.program + "".join(f" -e '{command}'" for command in commands)
        reports = compare.compare([PEER, weft], compare.prepared(WORKLOAD), args.rounds)
        peer, ours = reports[PEER], reports[weft]
        for label, report in ("l3fwd", peer), ("weft", ours):
            print(f"{name:11}{label:11}{report['mpps']:8.3f}{report['p50_us']:10.2f}"
                  f"{report['p99_us']:10.2f}")
        print(f"{name}: the median is {peer['p50_us'] / ours['p50_us']:.1f} times below l3fwd's, "
              f"at {ours['vs_l3fwd']:.1%} of its rate", flush=True)
        faults += compare.is_faulty(ours, WORKLOAD)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
