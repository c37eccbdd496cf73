"""
Routers between two veths. testpmd on the first core floods the left link. The router, the kernel's
receive work for it, and a sink that counts and drops, all run on the last core.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from harness import Lab, ip, isolate, run
from harness.linux_router import linux_router

HERE = Path(__file__).resolve().parent
CPUS = sorted(os.sched_getaffinity(0))
ROUTER_MAC, SINK_MAC, SINK = "02:00:00:00:01:00", "02:00:00:00:09:01", "198.19.0.2"
SECONDS = 2
EAL = ["--no-pci", "--in-memory", "--no-telemetry"]
WEFT = f"""
address add 198.18.0.1/24 dev left
address add 198.19.0.1/24 dev right
neighbor add {SINK} lladdr {SINK_MAC} dev right
policy set left cpu  # a busy poll would keep the kernel's receive thread off the core
policy set right cpu
"""


def flood(lab):
    """Millions of frames a second that testpmd sent, and that reached the sink."""
    def counts():
        links = {link["ifname"]: link["stats64"]
                 for link in json.loads(run("ip -j -s link show").stdout)}
        offered = links["to-left"]["tx"]["packets"] + links["to-left"]["tx"]["dropped"]
        return time.monotonic(), offered, links["to-right"]["rx"]["packets"]

    testpmd = lab.spawn([
        "stdbuf", "-oL", "dpdk-testpmd", *EAL, "--lcores", f"(0,1)@{CPUS[0]}",
        "--vdev=net_af_xdp0,iface=to-left,busy_budget=0", "--", "--forward-mode=txonly",
        "--txpkts=60", "--total-num-mbufs=16384", "--stats-period=3600",
        f"--eth-peer=0,{ROUTER_MAC}", f"--tx-ip=198.18.0.2,{SINK}"])
    testpmd.wait_for_output("txonly packet forwarding")
    time.sleep(0.5)
    before = counts()
    time.sleep(SECONDS)
    seconds, offered, sunk = (now - then for now, then in zip(counts(), before))
    return {"offered, Mpps": offered / seconds / 1e6, "forwarded, Mpps": sunk / seconds / 1e6}


def receive_on_the_last_core(namespace):
    """Gives `left` a receive thread, or its work would run in the generator's."""
    def threads():
        return set(run("pgrep ^napi/left-", check=False).stdout.split())

    before = threads()
    namespace.run(["unshare", "--mount", "sh", "-ec",
                   "mount -t sysfs sysfs /sys; echo 1 > /sys/class/net/left/threaded"])
    started = threads() - before
    assert started, "this kernel gives a veth no receive thread"
    for thread in started:
        os.sched_setaffinity(int(thread), {CPUS[-1]})


def start_linux(lab, namespace, build, program):
    namespace.run("ethtool -K left gro on")  # which gives a veth a receive queue
    lab.net.run("ethtool -K to-left tso off")


def start_xdp(lab, namespace, build, program):
    namespace.ip(f"link set dev left xdpdrv obj {program} program route")


def start_weft(lab, namespace, build, program):
    namespace.ip("address flush dev left\naddress flush dev right")
    # Linux and XDP finish each frame that they take. Unless Weft preempts the receive thread, that
    # runs on for a whole time slice, and spends it on frames that overflow the socket's ring.
    with namespace.entered():
        lab.router("".join(f"port add {side} net_af_xdp{n},iface={side}\n"
                           for n, side in enumerate(("left", "right"))) + WEFT,
                   command=["chrt", "--fifo", "1", build / "apps/weft-l3fwd"],
                   eal=[*EAL, "-l", CPUS[-1]])


def trial(start, build, folder):
    with Lab() as lab:
        namespace, program = linux_router(lab), folder / "veth.o"
        machine = subprocess.check_output(["cc", "-dumpmachine"], text=True).strip()
        run(["clang", "-O2", "-g", "-target", "bpf", f"-I/usr/include/{machine}",
             "-c", HERE / "veth.bpf.c", "-o", program])
        ip(f"link set to-right address {SINK_MAC} xdpdrv obj {program} program sink")
        namespace.ip(f"link set dev left address {ROUTER_MAC}\n"
                     f"neighbor add {SINK} lladdr {SINK_MAC} dev right")
        start(lab, namespace, build, program)
        receive_on_the_last_core(namespace)
        return flood(lab)


def measure(build, folder, rounds):
    if len(CPUS) < 2:
        sys.exit("this takes two cores")
    isolate()
    routers = {"Linux": start_linux, "XDP": start_xdp, "Weft on af_xdp": start_weft}
    runs = [{name: trial(start, build, folder) for name, start in routers.items()}
            for _ in range(rounds)]
    return {name: max((run[name] for run in runs), key=lambda row: row["forwarded, Mpps"])
            for name in routers}
