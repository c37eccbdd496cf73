#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Measure one worker and two beside l3fwd, also through a shaper or a NAT that they share."""

import argparse
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "wire"))

import compare  # noqa: E402
import deployed  # noqa: E402

PEER = "l3fwd-lpm"


def with_workers(workers: int, run: Callable[[], compare.Report]) -> compare.Report:
    with mock.patch.dict(os.environ, WIRE_WORKERS=str(workers)):
        return run()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="a weft-l3fwd")
    parser.add_argument("-n", "--rounds", type=int, default=7)
    args = parser.parse_args()
    runs = {PEER: functools.partial(compare.run, PEER, deployed.prepared("gateways")[1])}
    for case in "gateways", "shaped", "nat":
        runs[case] = functools.partial(deployed.run, args.program, case, deployed.prepared(case)[0])
    reports = compare.interleave(
        {f"{name}/{workers}": functools.partial(with_workers, workers, run)
         for name, run in runs.items() for workers in (1, 2)}, args.rounds)

    print(f"{'':12}{'1 worker':>10}{'vs l3fwd':>10}{'2 workers':>11}{'vs l3fwd':>10}"
          f"{'speed-up':>10}")
    peer_one, peer_two = (reports[f"{PEER}/{workers}"]["mpps"] for workers in (1, 2))
    faults = 0
    for name in runs:
        both = [reports[f"{name}/{workers}"] for workers in (1, 2)]
        one, two = (report["mpps"] for report in both)
        faulty = name != PEER and any(deployed.is_faulty(report, name) for report in both)
        print(f"{name:12}{one:10.1f}{one / peer_one:10.2f}{two:11.1f}{two / peer_two:10.2f}"
              f"{two / one:10.2f}" + "  FAULTY" * faulty)
        faults += faulty
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
