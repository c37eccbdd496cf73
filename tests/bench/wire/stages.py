#!/usr/bin/python3
"""What added stages cost on ip4-spray: a filter and an eBPF program that drop nothing."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import compare

ROOT = Path(__file__).resolve().parents[3]


def variants(build: Path, folder: Path) -> dict[str, str]:
    """The router's command line, bare and with each kind of idle stage."""
    bare = str(build / "apps/weft-l3fwd")

    def on_both_ports(command: str) -> str:
        return f"{bare} -e '{command.format('p0')}' -e '{command.format('p1')}'"

    subprocess.run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", ROOT / "include", "-c",
                    ROOT / "examples/ebpf/udp_drop.bpf.c", "-o", folder / "drop.o"], check=True)
    return {
        "nothing attached": bare,
        "one-rule filter": on_both_ports("filter add {} drop proto udp dport 9"),
        "eBPF UDP-port drop": on_both_ports(f"bpf attach {{}} {folder}/drop.o"),
    }


def compare_rates(build: Path, workload: Path, folder: Path, rounds: int) -> bool:
    routers = variants(build, folder)
    bare = routers["nothing attached"]
    reports = compare.compare(list(routers.values()), workload, rounds)
    for name, router in routers.items():
        report = reports[router]
        print(f"{name:20}{report['mpps']:6.1f} Mpps {report['cycles']:6.1f} cycles "
              f"{report['mpps'] / reports[bare]['mpps']:7.1%}")
    return any(compare.is_faulty(report, "ip4-spray") for report in reports.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("-n", "--rounds", type=int, default=5)
    args = parser.parse_args()
    workload = compare.prepared("ip4-spray")
    with tempfile.TemporaryDirectory() as folder:
        return compare_rates(args.build, workload, Path(folder), args.rounds)


if __name__ == "__main__":
    sys.exit(main())
