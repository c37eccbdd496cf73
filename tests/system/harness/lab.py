"""One test's network and processes."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from .host import Host
from .namespace import Namespace, ip, sysctl
from .process import Process, wait_for
from .router import Router
from .tap import Tap


class Lab(contextlib.ExitStack):
    """
    Inside its block the thread is in a fresh namespace, where routers run and their taps appear.
    What its methods make is undone in reverse order at the end.
    """

    def __enter__(self):
        self._numbers = itertools.count()
        self._routers = []
        # pytest's own folders are too deep for the path of a socket.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="weft-")))
        self.net = self.namespace()
        self.enter_context(self.net.entered())
        sysctl("ipv6/conf/default/disable_ipv6", 1)
        # A tap that has moved to a host would vanish with it, so hosts outlive routers.
        self._hosts = self.enter_context(contextlib.ExitStack())
        return self

    def namespace(self):
        return self.enter_context(contextlib.closing(Namespace()))

    def spawn(self, command, where=None, **options):
        """A Process, here or in the namespace `where`."""
        with (where or self.net).entered():
            return self.enter_context(Process(command, **options))

    def router(self, config="", **options):
        """A Router that is ready to forward."""
        folder = self.folder / f"router{next(self._numbers)}"
        router = Router(folder, config, **options)
        with contextlib.ExitStack() as starting:
            starting.push(router)
            router.wait_for_output(r"^ready$")
            starting.pop_all()
        self._routers.append(router)
        return self.enter_context(router)

    def tap(self, name):
        return self.enter_context(contextlib.closing(Tap(name)))

    def host(self, link, interface=None, mtu=1500):
        """A Host that takes over the link's tap, or another interface such as a veth."""
        host = Host(link, interface or link.tap, mtu)
        self._hosts.enter_context(contextlib.closing(host))
        # The move took the link down for a moment, and a router may have seen just that.
        for router in self._routers:
            wait_for(lambda: not router.running or not any(
                port["state"] == "up" and port["link"] == "down"
                for port in router.json("port show")
                if f"iface={host.interface}" in port["device"].split(",")), "the link to come up")
        return host

    def bridged_host(self, link, mtu=1500):
        """A Host behind a bridge. The tap stays here, where its PMD can still reconfigure it."""
        bridge, near, far = (f"{link.tap}-{part}" for part in ("bridge", "near", "far"))
        ip(f"link add {bridge} up type bridge mcast_snooping 0\n"
           f"link add {near} mtu {mtu} master {bridge} up type veth peer name {far}\n"
           f"link set {link.tap} address 02:00:00:00:ff:ff mtu {mtu} master {bridge} up")
        return self.host(link, far, mtu)
