"""A Linux host at the far end of a link."""

import concurrent.futures
import random
import socket

from .namespace import Namespace, ip
from .process import DEADLINE


class Host(Namespace):
    def __init__(self, link, interface, mtu):
        """Takes `interface` out of the current namespace. Its default routes go to the router."""
        super().__init__()
        self.link, self.interface = link, interface
        self.sysctl("ipv6/conf/default/accept_dad", 0)
        ip(f"link set {interface} netns {self.path}")
        # A new tap has the MAC address of the router's port.
        self.ip(f"link set {interface} address {link.host_mac} mtu {mtu} up\n"
                f"address add {link.host4}/24 dev {interface}\n"
                f"address add {link.host6}/64 dev {interface} nodad\n"
                f"route add default via {link.router4}\n"
                f"route add default via {link.router6}")

    def ping(self, address, options=""):
        """Demands an answer, asking until there is one. Returns what ping printed."""
        return self.run(f"ping -n -c 1 -i 0.2 -w {DEADLINE // 2} {options} {address}").stdout

    def transfer(self, peer, address, size=1 << 20):
        """Demands that `size` bytes reach `peer`, at `address`, unchanged over TCP."""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        data = random.Random(size).randbytes(size)
        with peer.socket(family) as listener, self.socket(family) as client:
            listener.bind((address, 0))
            listener.listen()
            listener.settimeout(DEADLINE)
            client.settimeout(DEADLINE)
            client.connect(listener.getsockname())
            with concurrent.futures.ThreadPoolExecutor() as pool, listener.accept()[0] as server:
                server.settimeout(DEADLINE)
                sending = pool.submit(client.sendall, data)
                with server.makefile("rb") as stream:
                    intact = stream.read(size) == data
                sending.result()
        assert intact, f"the stream to {address} arrived altered"
