"""The conformance cases over taps, on both sets of primitives. Linux checks the cases."""

import contextlib
import os
import select

import pytest

from conformance import ADDRESSING, CASES, MTU, ROUTER_MAC, SEEDS, Tester
from harness import LINKS, Lab, ip, sysctl, wait_for


class Taps:
    def __init__(self, lab, gather):
        self.taps = [lab.tap(link.tap) for link in LINKS[:2]]
        self.gather = gather

    def send(self, frames):
        with self.gather() if len(frames) > 1 else contextlib.nullcontext():
            self.taps[0].send(*frames)

    def receive(self):
        select.select(self.taps, [], [], 1)
        return [(port, frame) for port, tap in enumerate(self.taps) for frame in tap.drain()]


def weft(lab, args):
    ports = "".join(f"port add p{n} {LINKS[n].device} mac {ROUTER_MAC[n]} mtu {MTU[n]}\n"
                    for n in (0, 1))
    router = lab.router(ports + ADDRESSING + "icmp rate 100000\n", args=args)
    assert not args or router.stats()["primitives"] == "portable"
    return Taps(lab, router.paused)


def linux(lab):
    # A veth queues frames on the sender's CPU, so they keep their order only from one.
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    lab.callback(os.sched_setaffinity, 0, cpus)
    for name, value in (("ipv4/icmp_ratemask", 0), ("ipv6/icmp/ratemask", ""),
                        ("ipv4/ip_forward", 1), ("ipv6/conf/all/forwarding", 1)):
        sysctl(name, value)
    for n in (0, 1):
        ip(f"link add p{n} address {ROUTER_MAC[n]} mtu {MTU[n]} type veth peer name h{n}")
        sysctl(f"ipv6/conf/p{n}/accept_dad", 0)
        sysctl(f"ipv6/conf/p{n}/disable_ipv6", 0)
        ip(f"link set p{n} up")
    taps = Taps(lab, contextlib.nullcontext)
    ip(ADDRESSING)
    wait_for(lambda: ip("address show scope link -tentative").count("inet6") == 2
             and not ip("address show tentative").count("inet6"), "IPv6 to come up")
    return taps


@pytest.fixture(scope="module",
                params=["native", "portable",
                        pytest.param("linux", marks=[pytest.mark.slow, pytest.mark.once])])
def tester(request):
    with Lab() as lab:
        if request.param == "linux":
            yield Tester(linux(lab))
        else:
            yield Tester(weft(lab, ["--portable"] if request.param == "portable" else []))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_alone(tester, case):
    tester.check_case(case)


@pytest.mark.parametrize("seed", SEEDS)
def test_shuffled_into_full_batches(tester, seed):
    tester.check_shuffle(seed)
