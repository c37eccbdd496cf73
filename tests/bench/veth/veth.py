#!/usr/bin/python3
"""
Compare Linux, an XDP program and Weft as routers between two veths. Run it as root.

testpmd floods the left veth with 64-byte frames from the first CPU, and an XDP program counts and
drops what leaves the right one. The router and that sink run on the last CPU. The kernel's receive
work for the left veth runs there too, except in the rows "on its own core": there it has the second
CPU, or shares the generator's if the machine has only two.
"""

import argparse
import collections
import contextlib
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
sys.path.append(str(ROOT / "tests/system"))

from harness import Lab, ip, isolate, run  # noqa: E402
from harness.linux_router import linux_router  # noqa: E402

CPUS = sorted(os.sched_getaffinity(0))
ROUTER_MAC, SINK_MAC, SINK = "02:00:00:00:01:00", "02:00:00:00:09:01", "198.19.0.2"
EAL = ["--no-pci", "--in-memory", "--no-telemetry"]
ROUTES = f"""
address add 198.18.0.1/24 dev left
address add 198.19.0.1/24 dev right
neighbor add {SINK} lladdr {SINK_MAC} dev right
"""


def place_receive_work(namespace, cpu):
    """Gives `left` a NAPI thread on this CPU. Without one, its work runs in the generator's."""
    def threads():
        return set(run("pgrep ^napi/left-", check=False).stdout.split())

    before = threads()
    namespace.run(["unshare", "--mount", "sh", "-ec",
                   "mount -t sysfs sysfs /sys; echo 1 > /sys/class/net/left/threaded"])
    started = threads() - before
    assert started, "this kernel gives a veth no NAPI thread"
    for thread in started:
        os.sched_setaffinity(int(thread), {cpu})
        os.setpriority(os.PRIO_PROCESS, int(thread), os.getpriority(os.PRIO_PROCESS, 0))


def enable_napi(lab, namespace):
    """A veth without an XDP program has a NAPI only if GRO is on, and its peer's TSO is off."""
    namespace.run("ethtool -K left gro on")
    lab.net.run("ethtool -K to-left tso off")


def start_linux(lab, namespace, args):
    enable_napi(lab, namespace)
    place_receive_work(namespace, CPUS[-1])


def start_xdp(lab, namespace, args):
    namespace.ip(f"link set dev left xdpdrv obj {args.program} program route")
    place_receive_work(namespace, CPUS[-1])


def start_weft(lab, namespace, args, pmd, own_core):
    config = "".join(f"port add {side} net_{pmd}{n},iface={side}\n"
                     for n, side in enumerate(("left", "right"))) + ROUTES
    command = [args.build / "apps/weft-l3fwd"]
    if not own_core:
        # A worker that never sleeps would keep the NAPI thread off the core. One that cannot
        # preempt that thread lets it spend whole time slices on frames that overflow the ring.
        config += "policy set left cpu\npolicy set right cpu\n"
        command = ["chrt", "--rr", "1", *command]
    namespace.ip("address flush dev left\naddress flush dev right")
    namespace.sysctl("ipv4/ip_forward", 0)
    with namespace.entered():
        lab.router(config, command=command, eal=[*EAL, "-l", CPUS[-1]])
    if not own_core or len(CPUS) > 2:
        if pmd != "af_xdp":
            enable_napi(lab, namespace)
        place_receive_work(namespace, CPUS[1] if own_core else CPUS[-1])


ROUTERS = {"Linux": start_linux, "XDP": start_xdp} | {
    f"Weft, {pmd}{', on its own core' * own_core}":
    functools.partial(start_weft, pmd=pmd, own_core=own_core)
    for pmd in ("af_xdp", "af_packet") for own_core in (False, True)}


def counts():
    """Returns the time, the frames that were offered, and those that reached the sink."""
    links = {link["ifname"]: link["stats64"] for link in json.loads(run("ip -j -s link").stdout)}
    offered = links["to-left"]["tx"]["packets"] + links["to-left"]["tx"]["dropped"]
    return time.monotonic(), offered, links["to-right"]["rx"]["packets"]


# A sample in the kernel counts for the first of these parts whose function is on its stack.
PARTS = {"Sink": "net_rx_action", "Receive": "napi_threaded_poll", "Transmit": "sys_sendto"}


def profile(samples):
    """Returns the share of the last CPU's time that each part took."""
    shares = dict.fromkeys(["Receive", "User space", "Transmit", "Sink", "Other"], 0.0)
    stacks = run(f"perf script -F comm,ip,sym -i {samples}").stdout.strip().split("\n\n")
    for stack in stacks:
        part = next((part for part, function in PARTS.items() if function in stack), "Other")
        if re.match(r"\s*weft-l3fwd\s+(?!\s|ffff)", stack):
            part = "User space"
        shares[part] += 1 / len(stacks)
    return shares


def trial(start, args):
    """Returns the rates in Mpps, and with --profile each part's nanoseconds a forwarded frame."""
    with Lab() as lab:
        namespace = linux_router(lab)
        ip(f"link set to-right address {SINK_MAC} xdpdrv obj {args.program} program sink")
        namespace.ip(f"link set dev left address {ROUTER_MAC}\n"
                     f"neighbor add {SINK} lladdr {SINK_MAC} dev right")
        start(lab, namespace, args)
        testpmd = lab.spawn([
            "stdbuf", "-oL", "dpdk-testpmd", *EAL, "--lcores", f"(0,1)@{CPUS[0]}",
            "--vdev=net_af_xdp0,iface=to-left,busy_budget=0", "--", "--forward-mode=txonly",
            "--txpkts=60", "--total-num-mbufs=16384", "--stats-period=3600",
            f"--eth-peer=0,{ROUTER_MAC}", f"--tx-ip=198.18.0.2,{SINK}"])
        testpmd.wait_for_output("txonly packet forwarding")
        time.sleep(0.2)
        if args.profile:
            run(f"perf record -B -N -g -F 4000 -C {CPUS[-1]} -o {args.samples} sleep 0.5")
        before = counts()
        time.sleep(args.seconds)
        seconds, offered, sunk = (now - then for now, then in zip(counts(), before))
    assert sunk, "nothing was forwarded"
    shares = profile(args.samples) if args.profile else {}
    return {"Offered": offered / seconds / 1e6, "Forwarded": sunk / seconds / 1e6} | {
        part: round(share * seconds / sunk * 1e9) for part, share in shares.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routers", nargs="?", default="", help="a pattern for the rows to measure")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("-n", "--rounds", type=int, default=2, help="the best round is shown")
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--profile", action="store_true", help="sample the last CPU with perf")
    args = parser.parse_args()
    args.build = args.build.resolve()
    if len(CPUS) < 2:
        sys.exit("this takes two cores")
    isolate()
    chosen = {name: start for name, start in ROUTERS.items() if re.search(args.routers, name)}
    if not chosen:
        parser.error(f"no router matches; expected one of {list(ROUTERS)}")
    results = collections.defaultdict(list)
    # The harness prints each router's log.
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        args.program, args.samples = Path(folder, "veth.o"), Path(folder, "perf.data")
        machine = subprocess.check_output(["cc", "-dumpmachine"], text=True).strip()
        run(["clang", "-O2", "-g", "-target", "bpf", f"-I/usr/include/{machine}",
             "-c", HERE / "veth.bpf.c", "-o", args.program])
        for name, start in list(chosen.items()) * args.rounds:
            results[name].append(trial(start, args))
    rows = {name: max(runs, key=lambda row: row["Forwarded"]) for name, runs in results.items()}
    columns = next(iter(rows.values()))
    print("| Router |", " | ".join(columns), "|\n|---|" + "---:|" * len(columns))
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(str(round(value, 2)) for value in row.values()), "|")


if __name__ == "__main__":
    main()
