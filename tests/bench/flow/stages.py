#!/usr/bin/python3
"""The share of the router's rate on ip4-spray that is left with an idle filter or eBPF program."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "tests/bench/wire"))

import compare  # noqa: E402


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("router", nargs="?", default=ROOT / "build/apps/weft-l3fwd")
    parser.add_argument("-n", "--rounds", type=int, default=5)
    args = parser.parse_args()

    def on_both_ports(command: str) -> str:
        return f"{args.router} -e '{command.format('p0')}' -e '{command.format('p1')}'"

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", ROOT / "include", "-c",
                        ROOT / "examples/ebpf/udp_drop.bpf.c", "-o", f"{folder}/drop.o"],
                       check=True)
        routers = {
            "nothing attached": str(args.router),
            "one-rule filter": on_both_ports("filter add {} drop proto udp dport 9"),
            "eBPF UDP-port drop": on_both_ports(f"bpf attach {{}} {folder}/drop.o"),
        }
        reports = compare.compare(list(routers.values()), compare.prepared("ip4-spray"),
                                  args.rounds)
    bare = reports[str(args.router)]["mpps"]
    for name, router in routers.items():
        report = reports[router]
        print(f"{name:20}{report['mpps']:6.1f} Mpps {report['cycles']:6.1f} cycles "
              f"{report['mpps'] / bare:7.1%}")
    return any(compare.is_faulty(report, "ip4-spray") for report in reports.values())


if __name__ == "__main__":
    sys.exit(main())
