#!/usr/bin/python3
"""The tester's benchmarks. Each prints a table in Markdown, and wants an idle machine."""

import argparse
import json
import os
import re
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from harness import BUILD, Lab, isolate, program, run, wait_for  # noqa: E402
from harness.linux_router import PORTS, linux_router  # noqa: E402

CPUS = sorted(os.sched_getaffinity(0))
EAL = ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry", "-m", 512]


def table(*rows):
    for row in rows[0], ["---"] * len(rows[0]), *rows[1:]:
        print("|", " | ".join(map(str, row)), "|")


def measure(lab, command):
    results = lab.folder / "results.json"
    run([*command, "--json", results], timeout=600)
    return json.loads(results.read_text())


def generator(lab):
    """64-byte frames into a null port on one core, beside testpmd's txonly."""
    eal = ["--no-pci", "--in-memory", "--no-telemetry"]
    ours, theirs = [], []

    def rates(output):
        return [int(rate) for rate in re.findall(r"Tx-pps: +(\d+)", output)]

    for _ in range(3):
        ours += rates(run([BUILD / "tests/bench/bench-rfc2544-generator", *eal,
                           "-l", CPUS[-1]]).stdout)
        testpmd = lab.spawn(["stdbuf", "-oL", "dpdk-testpmd", *eal, "-l", f"{CPUS[0]},{CPUS[-1]}",
                             "--vdev=net_null0,no-rx=1", "--", "--forward-mode=txonly",
                             "--txpkts=60", "--total-num-mbufs=8192", "--stats-period=1"])
        wait_for(lambda: len(rates(testpmd.output)) > 3, "testpmd's rates")
        theirs += rates(testpmd.stop(signal.SIGINT))
    table(["Sender", "Mfps, best second of 9", "Ratio"],
          ["testpmd txonly", f"{max(theirs) / 1e6:.1f}", "1.00"],
          ["weft-rfc2544", f"{max(ours) / 1e6:.1f}", f"{max(ours) / max(theirs):.2f}"])
    return max(ours) >= 0.9 * max(theirs)


def accuracy(lab):
    """Linux routing between two veths, behind a token bucket of known rate."""
    mbit, bucket, seconds = 20, 12000, 2
    linux_router(lab).run(f"tc qdisc add dev right root tbf rate {mbit}mbit burst {bucket} "
                          f"limit {bucket}")
    results = measure(lab, [program("weft-rfc2544"), *EAL, "-l", CPUS[-1], "--", *PORTS,
                            "--one-way", "--tests=throughput", "--sizes=64,512,1518",
                            "--line-rate=1gbit", "--duration", seconds])
    rows, good = [], True
    for row in results["throughput"]:
        # The bucket does not count the FCS.
        expected = mbit * 1e6 / 8 / (row["frame_size"] - 4)
        error = row["fps"] / expected - 1
        good &= abs(error) <= 0.03 and not row["tester_limited"]
        rows.append([row["frame_size"], f"{expected:,.0f}", fps(row), f"{error:+.2%}"])
    table(["Size", "The bucket's frames/s", "Measured", "Error"], *rows)
    return good


def fps(row):
    return f"{row['fps']:,}" + (" (tester-limited)" if row["tester_limited"] else "")


def main():
    benchmarks = {function.__name__: function for function in (generator, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__, epilog=" ".join(
        f"{name}: {function.__doc__}" for name, function in benchmarks.items()))
    parser.add_argument("benchmark", choices=benchmarks)
    chosen = benchmarks[parser.parse_args().benchmark]
    isolate()
    with Lab() as lab:
        os.environ["RUNTIME_DIRECTORY"] = str(lab.folder)
        return 0 if chosen(lab) else 1


if __name__ == "__main__":
    sys.exit(main())
