"""A router between two modelled NICs, for test_nics.py and test_vf.py."""

import collections
import re
import time

from scapy.layers.inet import UDP

from conformance import ADDRESSING, ROUTER_MAC
from conformance.cases import ip4
from conformance.judge import datagram, is_announcement
from harness import wait_for
from harness.nics import modelled

PMD_LOGS = ["--log-level=pmd.net.ixgbe.init:debug", "--log-level=pmd.net.i40e.init:debug"]


def packet(sport=4000, size=18, ip=ip4, transport=UDP):
    return bytes(ip() / transport(sport=sport, dport=7) / bytes(n % 251 for n in range(size)))


def content(frame):
    """What forwarding leaves alone: all that follows the IP header."""
    return datagram(frame)[20 if frame[12:14] == b"\x08\x00" else 40:]


class Rig:
    """A router between two modelled NICs. Leaving it demands an exit with every mbuf freed."""

    def __init__(self, lab, pmds, ports=("", ""), config="", workers=1, eal=()):
        pmds = (pmds, pmds) if isinstance(pmds, str) else pmds
        self.nics, options = lab.enter_context(modelled(*pmds, workers=workers))
        self.left, self.right = self.nics
        added = "".join(f"port add p{n} {nic.address} mac {ROUTER_MAC[n]} {ports[n]}\n"
                        for n, nic in enumerate(self.nics))
        self.router = lab.router(added + ADDRESSING + config, env=options["env"],
                                 eal=[*options["eal"], *PMD_LOGS, *eal])
        self.wait_link("p0", "up")
        self.wait_link("p1", "up")

    def port(self, name):
        return self.router.json(f"port show {name}")[0]

    def wait_link(self, name, state):
        wait_for(lambda: self.port(name)["link"] == state, f"the link of {name} to be {state}")

    def polled(self, total):
        """The packets that Weft took from each RX queue of p0, once it has counted `total`."""
        def counted():
            counts = collections.Counter({queue["queue"]: queue["packets"]
                                          for queue in self.router.json("queue show")
                                          if queue["port"] == "p0"})
            return counts.total() >= total and counts
        return wait_for(counted, f"{total} packets to be counted")

    def expect(self, frames):
        """Waits until exactly these have been forwarded to the right."""
        sent = self.right.collect(len(frames), lambda frame: not is_announcement(frame))
        assert sorted(map(content, sent)) == sorted(map(content, frames))

    def forward(self, *frames):
        """Sends frames across the router. Returns the RX queues that the NIC chose for them."""
        queues = self.left.send(*frames)
        assert min(queues) >= 0, queues
        self.expect(frames)
        return queues

    def interrupts(self, frame):
        """Whether forwarding a frame raises an interrupt, once the worker has had time to sleep."""
        time.sleep(0.02)
        before = self.left.counts().interrupts
        self.forward(frame)
        return self.left.counts().interrupts > before

    def pmd_choices(self, direction):
        """Every choice of an "rx" or "tx" function so far, as the PMD itself has logged it."""
        # ixgbe announces the simple TX path on its way to the vector one.
        log = re.sub(r".*simple tx code path\n(?=.*Vector tx enabled)", "", self.router.output)
        return re.findall(rf"_set_{direction}_function\(\): (.*)", log)

    def on_vector_path(self, direction):
        """Whether no port has ever left it. Weft's report must agree with the PMD's."""
        choices = self.pmd_choices(direction)
        assert choices
        vector = all(re.match(r"(Using (\w+ )?)?Vector", choice) for choice in choices)
        for name in ("p0", "p1"):
            assert ("vector" in self.port(name)[f"{direction}_path"]) == vector, choices
        return vector

    def assert_vector(self):
        assert self.on_vector_path("rx") and self.on_vector_path("tx")

    # The transport of a conformance Tester.

    def send(self, frames):
        self.left.send(*frames)

    def receive(self):
        time.sleep(0.001)
        return [(port, frame) for port, nic in enumerate(self.nics) for frame in nic.drain()]
