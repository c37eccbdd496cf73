#!/usr/bin/python3
"""Measure each policy beside the default, on the synthetic wire and one core."""

import argparse
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "wire"))

import compare  # noqa: E402
import workloads  # noqa: E402

URGENT_HOST = bytes([198, 18, 1, 200])
URGENT_FLOW = "policy add latency flow dst 198.18.1.200 proto udp dport 7"
FLOW_STAMP = -6  # where a frame carries its flow
Configurations = Mapping[str, Sequence[str]]


def everywhere(policy: str) -> list[str]:
    return [f"policy set p{port} {policy}" for port in range(workloads.PORTS)]


def with_commands(program: str, commands: Sequence[str]) -> str:
    return shlex.join([program, *(word for line in commands for word in ("-e", line))])


def measure(program: str, workload: Path, configurations: Configurations, rounds: int,
            **settings: float) -> dict[str, compare.Report]:
    forwarders = {name: with_commands(program, lines) for name, lines in configurations.items()}
    with mock.patch.dict(os.environ, {f"WIRE_{key}": str(n) for key, n in settings.items()}):
        reports = compare.compare(list(forwarders.values()), workload, rounds)
        if any(compare.is_faulty(report, workload.name) for report in reports.values()):
            sys.exit(f"packets were misrouted, reordered or lost: {reports}")
    return {name: reports[forwarder] for name, forwarder in forwarders.items()}


def write_workload(folder: Path, *samplers: Callable[[], bytes]) -> Path:
    folder.mkdir()
    for table, name in zip(workloads.small_tables(), ("routes4.cfg", "routes6.cfg")):
        table.write(folder / name)
    for port, sample in enumerate(samplers):
        workloads.write_pcap(folder / f"port{port}.pcap", (sample() for _ in range(4096)))
    return folder


def to_port(port: int) -> Callable[[], bytes]:
    return workloads.small_tables()[0].sampler(random.Random(port), only=port)


def idle_cores(forwarder: str, silence: Path) -> float:
    """The wire reports only once traffic flows, so this asks the kernel, of all threads but its."""
    env = {**os.environ, "LD_PRELOAD": str(compare.wire_library()), "WIRE_DIR": str(silence)}
    with subprocess.Popen(compare.command(forwarder, silence), env=env, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as router:
        def used() -> float:
            return sum(int((task / "schedstat").read_text().split()[0]) / 1e9
                       for task in Path(f"/proc/{router.pid}/task").iterdir()
                       if (task / "comm").read_text() != "wire\n")

        try:
            if not router.stdout or "ready\n" not in router.stdout:
                sys.exit(f"{forwarder} did not start")
            time.sleep(0.2)
            before, start = used(), time.monotonic()
            time.sleep(2)
            return (used() - before) / (time.monotonic() - start)
        finally:
            router.terminate()
            router.communicate()


def cpu(program: str, scratch: Path, rounds: int) -> None:
    pair = compare.prepared("ip4-pair")
    both = {"bulk": everywhere("bulk"), "cpu": everywhere("cpu")}
    silence = write_workload(scratch / "silence")
    light = measure(program, pair, both, rounds, PPS=50000)
    full = measure(program, pair, both, rounds)
    print("cpu: two queues, idle, at 50,000 packets a second each, and saturated")
    print(f"{'policy':9}{'idle_cpu':>9}{'cpu':>8}{'missed':>8}{'p50_us':>9}{'mpps':>8}{'ratio':>7}")
    for name, commands in both.items():
        print(f"{name:9}{idle_cores(with_commands(program, commands), silence):9.1%}"
              f"{light[name]['cpu']:8.1%}{light[name]['missed']:8.0f}{light[name]['p50_us']:9.1f}"
              f"{full[name]['mpps']:8.2f}{full[name]['mpps'] / full['bulk']['mpps']:7.3f}")


def latency(program: str, scratch: Path, rounds: int) -> None:
    workload = write_workload(scratch / "neighbours", to_port(2), to_port(3))
    reports = measure(program, workload,
                      {name: [f"policy set p1 {name}"] for name in ("bulk", "latency")},
                      rounds, PPS=50000, SATURATED=1)
    print("latency: 50,000 packets a second on p1, beside a saturated bulk p0 on the same core")
    print(f"{'p1':9}{'p50_us':>9}{'p99_us':>9}{'ratio':>7}{'mpps':>8}")
    for name, report in reports.items():
        print(f"{name:9}{report['p50_us']:9.2f}{report['p99_us']:9.2f}"
              f"{report['p50_us'] / reports['bulk']['p50_us']:7.3f}{report['mpps']:8.2f}")


def mix(program: str, scratch: Path, rounds: int) -> None:
    urgent = workloads.Packet(URGENT_HOST, workloads.NextHop(1), sport=5060).frame()
    anyone, rng = to_port(1), random.Random(0)

    def sample() -> bytes:
        if rng.random() < 0.01:
            return urgent
        return next(frame for frame in iter(anyone, b"") if frame[FLOW_STAMP] != urgent[FLOW_STAMP])

    policies = {name: [*everywhere(name), URGENT_FLOW] for name in ("bulk", "latency", "mix")}
    reports = measure(program, write_workload(scratch / "mixture", sample),
                      {"default": [], "cpu": everywhere("cpu"), **policies}, rounds,
                      PPS=2e6, TX_GBPS=1, FLOW=urgent[FLOW_STAMP])
    rates = {name: report["mpps"] * (1 - report["timed"] / report["checked"])
             for name, report in reports.items()}
    print("mix: 2 million packets a second, 1% of them a latency flow, to a 1 Gbit/s link")
    print(f"{'policy':9}{'bulk_mpps':>10}{'ratio':>7}{'flow_p50_us':>13}{'times_lower':>13}"
          f"{'score':>8}")
    for name, report in reports.items():
        rate = rates[name] / rates["default"]
        speed = reports["default"]["p50_us"] / report["p50_us"]
        print(f"{name:9}{rates[name]:10.3f}{rate:7.3f}{report['p50_us']:13.1f}{speed:13.2f}"
              f"{(rate + speed) / 2:8.2f}")


def main() -> None:
    benchmarks = {"cpu": cpu, "latency": latency, "mix": mix}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of weft-l3fwd")
    parser.add_argument("policy", choices=benchmarks)
    parser.add_argument("-n", "--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[args.policy](args.program, Path(scratch), args.rounds)


if __name__ == "__main__":
    main()
