#!/usr/bin/python3
"""What added stages cost on ip4-spray: one that does nothing, an idle filter, and idle eBPF."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "tests/bench/wire"))

import compare  # noqa: E402


def count_instructions(build: Path, workload: Path, folder: Path) -> None:
    """Callgrind counts inside the pipeline alone, so the traffic may come from a pcap port."""
    (folder / "commands").write_text(
        f"port add p0 net_pcap0,rx_pcap={workload}/port0.pcap,infinite_rx=1 mac 02:00:00:00:00:00\n"
        + "".join(f"port add p{n} net_null{n},no-rx=1\n" for n in (1, 2, 3))
        + f"route load {workload}/routes4.cfg\n")
    cost = {}
    for mode in ("without", "with"):
        received, sent = map(int, subprocess.check_output(
            ["valgrind", "-q", "--tool=callgrind", "--toggle-collect=weft_runner_receive",
             f"--callgrind-out-file={folder}/counts", build / "tests/bench/bench-noop", mode,
             folder / "commands"], timeout=300).split())
        if not 0 < received == sent:
            sys.exit(f"{sent} of {received} packets were forwarded")
        total = re.findall(r"^summary: (\d+)", (folder / "counts").read_text(), re.MULTILINE)
        cost[mode] = int(total[0]) / received
    print(f"instructions a packet in the pipeline: {cost['without']:.2f}; "
          f"a no-op stage adds {cost['with'] - cost['without']:.2f}")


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
    parser.add_argument("what", choices=("rates", "instructions"))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("-n", "--rounds", type=int, default=5)
    args = parser.parse_args()
    workload = compare.prepared("ip4-spray")
    with tempfile.TemporaryDirectory() as folder:
        if args.what == "rates":
            return compare_rates(args.build, workload, Path(folder), args.rounds)
        count_instructions(args.build, workload, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
